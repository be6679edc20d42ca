"""Reading an agent as a policy: the probability of each action, from the position alone."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from tsap_env._actions import illegal_action
from tsap_env._games.batch import Batch
from tsap_env._rules import Rules
from tsap_env.bots import as_agent, ask, needs_history
from tsap_env.bots._compiled import CompiledBot
from tsap_env.bots._search import SearchBot

_TRIAL_GAMES, _TRIAL_STEPS = 64, 24
_TOLERANCE = 1e-4  # Of a probability: networks compute in float32.
_NO_COINCIDENCE = 1e-9


class Positions(NamedTuple):
    """The arguments of an agent's `act`."""

    observations: np.ndarray
    masks: np.ndarray
    ids: np.ndarray
    starts: np.ndarray
    histories: np.ndarray | None

    @classmethod
    def apart(cls, observations: np.ndarray, masks: np.ndarray, histories: np.ndarray | None) -> "Positions":
        """Each as the first decision of a game of its own."""
        return cls(observations, masks, np.arange(len(masks)), np.ones(len(masks), bool), histories)


class Policy:
    """An agent, read through `assess` if it samples and through `act` if it does not.

    An agent may say which it does with `sample`, and whether it has a memory of its own with `recurrent`.
    What it leaves unsaid is found by trying it on random games.
    """

    def __init__(self, player: Any, rules: Rules) -> None:
        self._agent: Any = as_agent(player, rules)
        self._rules = rules
        self.needs_histories = needs_history(self._agent)
        sample, recurrent = (getattr(self._agent, name, None) for name in ("sample", "recurrent"))
        self.recurrent = recurrent is True
        self.probabilities: Callable[[Positions], np.ndarray]
        if isinstance(self._agent, CompiledBot | SearchBot):
            self.probabilities = self._uniform if repr(self._agent) == "random" else self._acted
        elif isinstance(sample, bool) and isinstance(recurrent, bool) and hasattr(self._agent, "assess"):
            self.probabilities = self._assessed if sample else self._acted
        else:
            trial = self._random_positions()
            if self.recurrent:  # With its memory cleared, it too must repeat itself.
                trial = [Positions.apart(*positions[:2], positions.histories) for positions in trial]
            self.probabilities = self._assessed if self._samples(trial) else self._acted
            self._check_repeats(trial)

    def _call(self, method: str, positions: Positions) -> Any:
        asked: Any = SimpleNamespace(act=getattr(self._agent, method))
        return ask(asked, positions.observations.copy(), positions.masks.copy(), *positions[2:])

    def _uniform(self, positions: Positions) -> np.ndarray:
        return positions.masks / positions.masks.sum(axis=1, keepdims=True)

    def _acted(self, positions: Positions) -> np.ndarray:
        masks, actions = positions.masks, np.asarray(self._call("act", positions))
        if actions.shape != (len(masks),) or actions.dtype.kind not in "iu":
            raise ValueError(
                f"{self._agent!r} must return {len(masks)} whole actions, not {actions.dtype} of shape "
                f"{actions.shape}"
            )
        chosen = (np.arange(masks.shape[1]) == actions[:, None]) & masks
        for row in np.flatnonzero(~chosen.any(axis=1))[:1]:
            raise illegal_action(int(actions[row]), masks[row], repr(self._agent))
        return chosen.astype(np.float64)

    def _assessed(self, positions: Positions) -> np.ndarray:
        given = np.asarray(self._call("assess", positions).probabilities, np.float64)
        if given.shape == positions.masks.shape and (given >= 0).all():
            allowed = given * positions.masks
            totals = allowed.sum(axis=1, keepdims=True)
            if np.allclose(totals, 1, 0, _TOLERANCE) and np.allclose(given, allowed, 0, _TOLERANCE):
                return allowed / totals
        raise ValueError(
            f"{self._agent!r}: assess must give probabilities of shape {positions.masks.shape}, which are 0 "
            "for masked actions and sum to 1 in each row"
        )

    def _random_positions(self) -> list[Positions]:
        batch = Batch(self._rules, _TRIAL_GAMES, history=self.needs_histories)
        mover, steps = as_agent("random", self._rules), []
        for _ in range(_TRIAL_STEPS):
            histories = batch.histories if self.needs_histories else None
            steps.append(
                Positions(batch.observations.copy(), batch.masks, batch.ids, batch.starts, histories)
            )
            batch.step(batch.ask(mover))
        return steps

    def _samples(self, trial: list[Positions]) -> bool:
        if not hasattr(self._agent, "assess"):
            return False
        if isinstance(sample := getattr(self._agent, "sample", None), bool):
            return sample
        # It does not sample if it repeats its choices, when a sampler could hardly have done so.
        coincidence = 1.0
        for positions in trial:
            chosen = self._acted(positions)
            if not np.array_equal(chosen, self._acted(positions)):
                return True
            coincidence *= np.prod((chosen * self._assessed(positions)).sum(axis=1))
        return coincidence > _NO_COINCIDENCE

    def _check_repeats(self, trial: list[Positions]) -> None:
        in_play = [self.probabilities(positions) for positions in trial]
        for positions, first in zip(trial, in_play, strict=True):
            again = self.probabilities(Positions.apart(*positions[:2], positions.histories))
            if not np.allclose(first, again, 0, _TOLERANCE):
                raise ValueError(
                    f"{self._agent!r} answers differently in the same position, so it has a memory of its "
                    "own or draws at random. If it has a memory, set `recurrent = True` and clear it at "
                    "`starts`, or let act take `histories` in its place. If it draws at "
                    "random, give it assess(observations, masks), whose result has `probabilities`"
                )
