"""Resampling games and their logs together, for `Game` and `Batch`."""

from typing import Any

import numpy as np

from tsap_env._engine.resample import resample, resample_history, rewrite_log
from tsap_env._rules import CODES, MAX_PLAYERS, SLOTS
from tsap_env._support.jit import kernel


@kernel
def _redeal(
    games: np.ndarray,
    logs: np.ndarray,
    rows: np.ndarray,
    seats: np.ndarray,
    seeds: np.ndarray,
    weights: np.ndarray,
    pool: np.ndarray,
    hands: np.ndarray,
) -> None:
    for position, row in enumerate(rows):
        if len(weights):
            own_weights = weights[position if len(weights) > 1 else 0]
            resample_history(games[row], seats[position], seeds[position], pool, own_weights)
        else:
            resample(games[row], seats[position], seeds[position], pool)
        rewrite_log(games[row], seats[position], logs[row], hands)


def redeal(
    games: np.ndarray,
    logs: np.ndarray,
    rows: np.ndarray,
    seats: np.ndarray,
    seeds: np.ndarray,
    fit_history: bool,
    weights: Any,
) -> None:
    shape = int(games["rules"]["players"][0]), SLOTS, CODES
    if weights is None:
        weights = np.ones((1 if fit_history else 0, *shape))
    else:
        weights = np.array(weights, float, order="C")
        if not fit_history:
            raise ValueError("weights need fit_history=True")
        shapes = shape, (len(rows), *shape)
        if weights.shape not in shapes or not ((weights >= 1e-100) & (weights <= 1e100)).all():
            raise ValueError(
                f"weights must be positive numbers by seat, slot and card, of shape {shape}, "
                f"or {shapes[1]} with one set for each game"
            )
        weights = weights.reshape(-1, *shape)
    scratch = np.zeros(CODES, np.int64), np.zeros((MAX_PLAYERS, SLOTS), np.int8)
    _redeal(games, logs, rows, seats, seeds, weights, *scratch)
