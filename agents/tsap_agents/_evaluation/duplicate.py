"""Duplicate deals: each is played once from every seat, so that much of its luck cancels."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from tsap_agents._luck.luck import LEAST_POINTS_A_ROUND
from tsap_env import Batch, Rules
from tsap_env._support.checks import whole_number

GAMES_AT_ONCE = 4_096
MAX_GAMES = 10**10
_ROUNDS_AT_ONCE = 2**17  # Where their events are kept.


def deals_for(games: int, players: int, most: int = MAX_GAMES) -> int:
    """Games are rounded up to whole deals."""
    return math.ceil(whole_number("games", games, 1, most) / players)


def likely_rounds(rules: Rules) -> int:
    """A generous guess at the length of a game, for choosing how many to hold in memory."""
    if rules.target_points:
        return min(rules.round_limit, math.ceil(rules.target_points / LEAST_POINTS_A_ROUND))
    return min(rules.round_limit, (rules.target_wins or rules.round_limit) * rules.players)


def duplicate_batch(rules: Rules, deals: int, history: bool = False, **options: Any) -> Batch:
    games = min(GAMES_AT_ONCE, _ROUNDS_AT_ONCE // likely_rounds(rules)) if history else GAMES_AT_ONCE
    size = min(deals, games // rules.players) * rules.players
    # In seat 0 we move first, so no opponent is asked about the deals that the batch is made with.
    return Batch(rules, size, seat=0, history=history, autoreset=False, **options)


def deal_numbers(batch: Batch, deals: int) -> Iterator[np.ndarray]:
    """The deal of each game, one batch at a time. A deal's games are neighbours."""
    players = batch.rules.players
    at_once = batch.size // players
    for first in range(0, deals, at_once):
        yield np.arange(first, min(first + at_once, deals)).repeat(players)
