"""Where the learner plays: against itself in every seat, or in one seat against fixed opponents."""

from typing import Protocol

import numpy as np

from tsap_agents._players.loading import load_opponents
from tsap_agents._training.config import TrainConfig, games_by_rules
from tsap_env import Batch, Rules
from tsap_env._games.arena import Arena
from tsap_env._support.seeds import derive_seed


class Table(Protocol):
    rules: Rules
    size: int

    def look(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The observations, the masks, and the learning seats that they belong to."""

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rewards by game and seat, and which games ended. Those restart at once."""


class SelfPlayTable:
    def __init__(self, rules: Rules, size: int, seed: int, config: TrainConfig) -> None:
        self._batch = Batch(rules, size, seed, config.memory, config.reward)
        self.rules, self.size = rules, size

    def look(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self._batch.observations, self._batch.masks, self._batch.players

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._batch.step(actions)[:2]


class OpponentTable:
    def __init__(self, rules: Rules, size: int, seed: int, config: TrainConfig) -> None:
        lineup = [None, *load_opponents(config.opponents, rules, seed, config.opponent_memory)]
        self._arena = arena = Arena(rules, size, lineup, config.memory, config.opponent_memory, config.reward)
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


def open_tables(config: TrainConfig, steps_taken: int) -> list[Table]:
    """The deals depend on the steps taken so far, so a resumed run replays none."""
    tables: list[Table] = []
    for rules, games in games_by_rules(config).items():
        seed = derive_seed(config.seed, "train", rules.players, steps_taken)
        alone = games if config.opponents is None else round(games * config.self_play)
        if alone:
            tables.append(SelfPlayTable(rules, alone, seed, config))
        if games - alone:
            tables.append(OpponentTable(rules, games - alone, derive_seed(seed, "opponents"), config))
    return tables
