"""Where the learner plays: against itself in every seat, or in one seat against fixed opponents."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from tsap_agents._network.features import centred
from tsap_env import Batch, Rules
from tsap_env._agent import Agent
from tsap_env._arena import Arena
from tsap_env._engine.jit import kernel
from tsap_env._engine.piles import is_number
from tsap_env._rules import SLOTS


class Table(Protocol):
    rules: Rules
    size: int
    games: np.ndarray

    def look(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The observations, the masks, and the learning seats that they belong to."""

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rewards by game and seat, and which games ended. Those restart at once."""


class SelfPlayTable:
    def __init__(self, rules: Rules, size: int, seed: int, memory: str, reward: str) -> None:
        self._batch = Batch(rules, size, seed, memory, reward)
        self.rules, self.size = rules, size

    @property
    def games(self) -> np.ndarray:
        return self._batch._games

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

    @property
    def games(self) -> np.ndarray:
        return self._arena.games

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


@kernel
def _write_true_cards(games: np.ndarray, cards: np.ndarray) -> None:
    for row in range(len(games)):
        game = games[row]
        for offset in range(game.rules.players):
            for slot in range(SLOTS):
                card = game.hands[(game.player + offset) % game.rules.players, slot]
                cards[slot, offset, row, 0] = centred(card) if is_number(card) else 0.0


def true_cards(table: Table) -> np.ndarray:
    """The referee's view, for the critic and the losses alone: [slot, seat, game, 1], from the seat to move."""
    cards = np.empty((SLOTS, table.rules.players, table.size, 1), np.float32)
    _write_true_cards(table.games, cards)
    return cards
