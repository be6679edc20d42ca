"""Where the learner plays: against itself in every seat, or in one seat against fixed opponents."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from tsap_env import Batch, Rules
from tsap_env._agent import Agent
from tsap_env._arena import Arena


class Table(Protocol):
    rules: Rules
    size: int

    def look(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The observations, the masks, and the learning seats that they belong to."""

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rewards by game and seat, and which games ended. Those restart at once."""


class SelfPlayTable:
    def __init__(self, rules: Rules, size: int, seed: int, memory: str, reward: str) -> None:
        self._batch = Batch(rules, size, seed, memory, reward)
        self.rules, self.size = rules, size

    def look(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self._batch.observations, self._batch.masks, self._batch.players

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._batch.step(actions)[:2]


class OpponentTable:
    def __init__(
        self,
        rules: Rules,
        size: int,
        seed: int,
        memory: str,
        reward: str,
        opponents: Sequence[Agent],
        opponent_memory: str,
    ) -> None:
        self._arena = arena = Arena(rules, size, [None, *opponents], memory, opponent_memory, reward)
        self.rules, self.size = rules, size
        arena.seed(arena.everywhere, seed, arena.everywhere)
        arena.start(arena.everywhere)

    def look(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self._arena.observations, self._arena.masks, self._arena.heroes

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        arena = self._arena
        arena.step(arena.everywhere, arena.check(arena.everywhere, actions, "the learner"))
        rewards = np.zeros((self.size, self.rules.players), np.float32)
        rewards[arena.everywhere, arena.heroes] = arena.collect_rewards()
        dones = arena.dones
        arena.start(np.flatnonzero(dones))
        return rewards, dones
