"""Duplicate deals: each is played once from every seat, so that much of its luck cancels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from tsap_env._games.arena import Arena
from tsap_env._support.checks import whole_number

GAMES_AT_ONCE = 4_096
MAX_GAMES = 10**10


class Estimate(NamedTuple):
    """A mean with its 95% interval."""

    mean: float
    low: float
    high: float


@dataclass
class Tally:
    """Running sums over independent samples, such as deals."""

    count: int = 0
    total: float = 0.0
    squares: float = 0.0

    def add(self, samples: np.ndarray) -> "Tally":
        self.count += len(samples)
        self.total += float(np.sum(samples))
        self.squares += float(np.sum(np.square(samples)))
        return self

    def estimate(self, floor: float = -math.inf, ceiling: float = math.inf) -> Estimate:
        """Student's interval, cut to the range that the mean can have."""
        mean = self.total / self.count
        if self.count == 1:
            return Estimate(mean, floor, ceiling)
        variance = max(self.squares - self.total * mean, 0.0) / (self.count - 1)
        reach = float(stdtrit(self.count - 1, 0.975)) * math.sqrt(variance / self.count)
        return Estimate(mean, max(mean - reach, floor), min(mean + reach, ceiling))


def deals_for(games: int, players: int) -> int:
    """Games are rounded up to whole deals."""
    return math.ceil(whole_number("games", games, 1, MAX_GAMES) / players)


def arena_size(deals: int, players: int) -> int:
    return min(deals, GAMES_AT_ONCE // players) * players


def start_deals(arena: Arena, deals: int, seed: int) -> Iterator[np.ndarray]:
    """Start the deals an arenaful at a time, and yield the rows in use: a deal's games are neighbours."""
    players = arena.rules.players
    arena.seats[:] = arena.everywhere % players
    at_once = len(arena.games) // players
    for first in range(0, deals, at_once):
        rows = arena.everywhere[: min(at_once, deals - first) * players]
        arena.seed(rows, seed, first + rows // players)
        arena.start(rows)
        yield rows


def of_heroes(arena: Arena, rows: np.ndarray, field: str) -> np.ndarray:
    """One column of the score sheet, for the hero of each game, with a row for each deal."""
    return arena.games[field][rows, arena.heroes[rows]].reshape(-1, arena.rules.players)
