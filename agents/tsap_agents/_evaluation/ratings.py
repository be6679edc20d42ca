"""Elo ratings fitted to the results of pairs."""

import math
from collections.abc import Sequence

import numpy as np

_ELO_PER_LOG_ODDS = 400 / math.log(10)
_MARKOV = 40  # A mean is this many times its expectation at most 2.5% of the time.
_NO_CHANCE = 1e-6  # After a clean sweep the games set no limit, and this stands in for one.


def rate(entries: np.ndarray, pairs: Sequence[tuple[int, int]], players: int, games: int) -> np.ndarray:
    """Ratings with a mean of 0, and the ends of their intervals, as [3, agents].

    `entries[row, column]` is a win share and its interval. A seat wins in proportion to 10 ** (rating / 400),
    and the fit is least squares on log-odds. All is NaN if the pairs do not link every agent to the others.
    """
    agents = len(entries)
    rows, columns = np.array(pairs, int).reshape(-1, 2).T
    design = np.eye(agents)[rows] - np.eye(agents)[columns]
    if not len(pairs) or np.linalg.matrix_rank(design) < agents - 1:
        return np.full((3, agents), np.nan)
    shares, low, high = entries[rows, columns].T
    low = np.maximum(low, np.maximum(shares / _MARKOV, _NO_CHANCE / games))
    high = 1 - np.maximum(1 - high, np.maximum((1 - shares) / _MARKOV, _NO_CHANCE / games))
    shares = shares.clip(0.5 / games, 1 - 0.5 / games)  # A clean sweep counts as half a game short of one.
    log_odds, low, high = (np.log(share * (players - 1) / (1 - share)) for share in (shares, low, high))
    solver = np.linalg.pinv(design) * _ELO_PER_LOG_ODDS
    # Log-odds have lopsided intervals, so each pair lends the side of its own that pulls the same way.
    below, above = np.maximum(log_odds - low, 0), np.maximum(high - log_odds, 0)
    down = np.linalg.norm(solver * np.where(solver > 0, below, above), axis=1)
    up = np.linalg.norm(solver * np.where(solver > 0, above, below), axis=1)
    rating = solver @ log_odds
    return np.array([rating, rating - down, rating + up])
