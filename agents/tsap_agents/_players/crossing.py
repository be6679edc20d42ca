"""One agent's card play with another's calling."""

import copy
from typing import Any

import numpy as np

from tsap_agents._players.loading import to_agent
from tsap_env import Action, Agent, Rules
from tsap_env.bots import ask, checked_batch, with_own_memory
from tsap_env.bots._search import SearchBot


class _Crossed:
    def __init__(self, cards: Agent, calls: Agent, rules: Rules) -> None:
        self._cards, self._calls, self._rules = cards, calls, rules

    def act(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        ids: np.ndarray | None = None,
        starts: np.ndarray | None = None,
    ) -> np.ndarray:
        observations, masks = checked_batch(observations, masks, self._rules.players)
        without_call = masks.copy()
        without_call[:, Action.CALL] = False
        actions = np.array(ask(self._cards, observations, without_call, ids, starts))
        # Where the turn is about to end, an extra move is no way for the caller to put off its answer.
        choices = masks.copy()
        choices[actions == Action.END, : Action.END] = False
        # The caller sees every decision, in case it has a memory to keep. Search has none, and is slow.
        if isinstance(self._calls, SearchBot):
            rows = np.flatnonzero(masks[:, Action.CALL])
            actions[rows[self._calls.act(observations[rows], choices[rows]) == Action.CALL]] = Action.CALL
        else:
            answers = np.asarray(ask(self._calls, observations, choices, ids, starts))
            actions[answers == Action.CALL] = Action.CALL
        return actions

    def _with_own_memory(self) -> "_Crossed":
        return _Crossed(with_own_memory(self._cards), with_own_memory(self._calls), self._rules)

    def __repr__(self) -> str:
        return f"cards of {self._cards!r} with calls of {self._calls!r}"


def cross(cards: Any, calls: Any, rules: Rules | None = None, seed: int = 0) -> Agent:
    """An agent that calls when `calls` would, and otherwise plays as `cards` does."""
    rules = Rules.resolve(rules)
    return _Crossed(to_agent(cards, rules, seed), copy.deepcopy(to_agent(calls, rules, seed)), rules)
