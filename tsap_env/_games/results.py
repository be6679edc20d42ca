"""What a batch reports."""

from typing import NamedTuple

import numpy as np


class StepResult(NamedTuple):
    """What one step brought: fresh arrays, with a row for every game of the batch.

    Attributes:
        rewards: float32, [size, players]: what each seat earned.
        dones: bool, [size]: the games that ended.
        totals: int32, [size, players]: the final points of those games, and zero elsewhere.
        win_shares: float64, [size, players]: each seat's share of the win in those games, and zero elsewhere.
    """

    rewards: np.ndarray
    dones: np.ndarray
    totals: np.ndarray
    win_shares: np.ndarray


class Scores(NamedTuple):
    """Each game's score sheet so far. Arrays are [size, players] unless said.

    Attributes:
        rounds: [size]: the rounds scored.
        totals: points.
        wins: rounds won.
        calls: calls made.
        right_calls: those made with the lowest sum, ties included.
        call_turns: the sum, over a seat's calls, of its own turn on which it called, from 1.
        win_shares: shares of the win; zero until the game is over.
        round_scores: the points of the last round scored; zero before the first.
        caller: [size]: who has called in the present round, or in a finished game's last; -1 if nobody.
        call_turn: [size]: on which of its turns, from 1; 0 if nobody.
        rewards: the sum of the rewards earned.
    """

    rounds: np.ndarray
    totals: np.ndarray
    wins: np.ndarray
    calls: np.ndarray
    right_calls: np.ndarray
    call_turns: np.ndarray
    win_shares: np.ndarray
    round_scores: np.ndarray
    caller: np.ndarray
    call_turn: np.ndarray
    rewards: np.ndarray


class Showdowns(NamedTuple):
    """The rounds that the last step ended, as they stood when the cards were turned over.

    Attributes:
        rows: [count]: in which games.
        hands: [count, players, 4]: the cards, before any special was replaced.
        numbers: [count, 10]: how many of each number the deck held. The specials' replacements are drawn from
            these, unless they are too few and the discards are reshuffled.
        caller: [count]: who had called, or -1.
        round: [count]: the round's number, from 0.
        totals: [count, players]: the points before that round.
        wins: [count, players]: the rounds won before it.
    """

    rows: np.ndarray
    hands: np.ndarray
    numbers: np.ndarray
    caller: np.ndarray
    round: np.ndarray
    totals: np.ndarray
    wins: np.ndarray
