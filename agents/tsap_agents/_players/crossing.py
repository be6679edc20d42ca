"""One agent's card play with another's calling."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from tsap_agents._players.conditions import choose_rules
from tsap_agents._players.loading import to_agent
from tsap_agents._players.names import baseline_name, built_in, label_of
from tsap_agents._players.policies import choice_probabilities, one_hot, uses_chance
from tsap_agents.networks._assessment import Assessment
from tsap_env import Action, Agent, Rules
from tsap_env._support.seeds import derive_seed
from tsap_env.bots import ask, checked_batch, needs_history, with_own_memory


def _without_call(masks: np.ndarray) -> np.ndarray:
    masks = masks.copy()
    masks[:, Action.CALL] = False
    return masks


def _callers_choices(masks: np.ndarray, is_ending: np.ndarray) -> np.ndarray:
    """Where the card player ends the turn, the caller must call or end it too, and not take an extra move."""
    choices = masks.copy()
    choices[is_ending, : Action.END] = False
    return choices


class _Crossed:
    def __init__(self, cards: Agent, calls: Agent, rules: Rules) -> None:
        self._cards, self._calls, self._rules = cards, calls, rules

    @property
    def needs_history(self) -> bool:
        return needs_history(self._cards) or needs_history(self._calls)

    @property
    def recurrent(self) -> bool:
        return any(getattr(part, "recurrent", False) for part in (self._cards, self._calls))

    @property
    def sample(self) -> bool:
        return uses_chance(self._cards) or uses_chance(self._calls)

    def act(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        ids: np.ndarray | None = None,
        starts: np.ndarray | None = None,
        histories: np.ndarray | None = None,
    ) -> np.ndarray:
        observations, masks = checked_batch(observations, masks, self._rules.players)
        actions = np.array(ask(self._cards, observations, _without_call(masks), ids, starts, histories))
        choices = _callers_choices(masks, actions == Action.END)
        # The caller sees every decision, in case it has a memory to keep. Search has none, and is slow.
        if baseline_name(self._calls) == "search":
            rows = np.flatnonzero(masks[:, Action.CALL])
            actions[rows[self._calls.act(observations[rows], choices[rows]) == Action.CALL]] = Action.CALL
        else:
            answers = np.asarray(ask(self._calls, observations, choices, ids, starts, histories))
            actions[answers == Action.CALL] = Action.CALL
        return actions

    @property
    def assess(self) -> Callable[..., Assessment]:
        """It exists if the card player has `assess`, whose values it gives, or if either agent samples."""
        if not (hasattr(self._cards, "assess") or self.sample):
            raise AttributeError(f"{self!r} has no assess, as {label_of(self._cards)} has none")
        return self._assess

    def _assess(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        ids: np.ndarray | None = None,
        starts: np.ndarray | None = None,
        histories: np.ndarray | None = None,
    ) -> Assessment:
        observations, masks = checked_batch(observations, masks, self._rules.players)
        context = ids, starts, histories
        cards = choice_probabilities(self._cards, observations, _without_call(masks), *context, soft=True)
        shown = cards.probabilities
        played = shown if uses_chance(self._cards) else one_hot(shown.argmax(axis=1), masks)
        ending = played[:, Action.END]

        def chance_of_call(caller: Agent, choices: np.ndarray) -> np.ndarray:
            return choice_probabilities(caller, observations, choices, *context).probabilities[:, Action.CALL]

        # A copy answers the first question, so that the caller's memory moves on only once.
        if_ending = chance_of_call(copy.deepcopy(self._calls), _callers_choices(masks, masks[:, Action.END]))
        if_not = chance_of_call(self._calls, masks)
        calling = ending * if_ending + (1 - ending) * if_not
        if self.sample:
            probabilities = played * (1 - if_not[:, None])
            probabilities[:, Action.END] = ending * (1 - if_ending)
        else:
            probabilities = shown * (1 - calling[:, None])
        probabilities[:, Action.CALL] = calling
        return cards._replace(probabilities=probabilities)

    def _crossed_agents(self) -> list[Agent]:
        return [self._cards, self._calls]

    def _with_own_memory(self) -> "_Crossed":
        return _Crossed(with_own_memory(self._cards), with_own_memory(self._calls), self._rules)

    def __repr__(self) -> str:
        return f"cards of {label_of(self._cards)} with calls of {label_of(self._calls)}"


def cross(cards: Any, calls: Any, rules: Rules | None = None, seed: int = 0, **rule_fields: Any) -> Agent:
    """Make an agent that calls when one agent would, and otherwise plays as another does.

    Args:
        cards: the agent that plays the cards, as `evaluate` takes it.
        calls: the agent that decides when to call.
        rules: the rules that it will play under. By default, those that the agents were trained for.
        seed: for agents that use chance.
        **rule_fields: fields of `Rules`, such as `players=4`.

    Returns:
        An `Agent`. If `cards` has `assess`, so has it, with the values of `cards`.

    Raises:
        ValueError: an agent cannot be loaded.

    Example:
        >>> evaluate(cross(cards="counter", calls="champion"), games=1_000).win_share
    """
    rules = choose_rules([cards, calls], rules, rule_fields)
    # With one seed, the two would draw the same numbers, and the call would depend on the card play.
    calls_seed = derive_seed(seed, "calls") if built_in(cards) == built_in(calls) == "random" else seed
    return _Crossed(to_agent(cards, rules, seed), copy.deepcopy(to_agent(calls, rules, calls_seed)), rules)
