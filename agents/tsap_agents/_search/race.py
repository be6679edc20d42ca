"""Choosing among moves from a policy's preference and noisy playouts.

A move's worth is counted in logits. The policy gives a Gaussian prior, playouts on common deals update it,
and moves that can hardly be the best any more are dropped. To follow the playouts alone would lose: among
close moves, the one that leads is mostly the lucky one.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_LOGIT = 0.006  # What one is worth, in standard deviations of the outcome.
_SPREAD, _SPREAD_BY_GAP = 3.0, 0.3  # The prior's, and what each logit behind the favourite adds to it.
_BLIND_GAP, _BLIND_SPREAD = 6.0, 12.0  # The prior of the other moves, where an agent only names its own.
_DROP = 1.5  # Standard deviations behind the leader,
_NEGLIGIBLE = 0.3  # with so many logits for the leader's benefit.
_FIRST_DEALS = 32


class Prior(NamedTuple):
    """[..., actions]: each move's worth, 0 for the agent's favourite and -inf if ruled out, and the doubt."""

    means: np.ndarray
    spreads: np.ndarray

    @classmethod
    def of(cls, probabilities: np.ndarray, masks: np.ndarray, is_policy: bool) -> "Prior":
        """Without `is_policy`, the probabilities only mark the moves that the agent would make."""
        ratios = probabilities.astype(float) / probabilities.max(axis=-1, keepdims=True)
        if not is_policy:
            means = np.where(masks, _BLIND_GAP * (ratios - 1), -np.inf)
            return cls(means, np.full(masks.shape, _BLIND_SPREAD))
        gaps = -np.log(np.maximum(ratios, 1e-30))
        return cls(np.where(masks, -gaps, -np.inf), _SPREAD + _SPREAD_BY_GAP * gaps)

    def of_row(self, row: int) -> "Prior":
        return Prior(self.means[row], self.spreads[row])

    def contenders(self) -> np.ndarray:
        """Flags for the moves that are worth playouts. A lone one needs none."""
        return -self.means + _NEGLIGIBLE < _DROP * np.hypot(self.spreads, _SPREAD)


def race(play_out: Callable[[np.ndarray, int], np.ndarray], prior: Prior, playouts: int) -> np.ndarray:
    """Each move's worth after at most so many playouts. The best has 0, and all others less.

    `play_out(actions, count)` gives the outcomes [count, actions] on fresh deals.
    """
    worths = prior.means.copy()
    ranked = np.argsort(-worths, kind="stable")
    moves = ranked[prior.contenders()[ranked]][: max(playouts // 8, 1)]
    deals, sums, products = 0, np.zeros(len(moves)), np.zeros((len(moves), len(moves)))
    while len(moves) > 1 and playouts >= len(moves):
        count = min(max(deals // 2, _FIRST_DEALS), 4_096, playouts // len(moves))
        outcomes = play_out(moves, count)
        playouts, deals = playouts - outcomes.size, deals + count
        sums, products = sums + outcomes.sum(axis=0), products + outcomes.T @ outcomes
        means, covariance = _posterior(prior.means[moves], prior.spreads[moves], sums, products, deals)
        leader = means.argmax()
        worths[moves] = means - means[leader]
        doubts = np.diag(covariance) + covariance[leader, leader] - 2 * covariance[leader]
        stays = -worths[moves] + _NEGLIGIBLE < _DROP * np.sqrt(np.maximum(doubts, 0))
        stays[leader] = True
        moves, sums, products = moves[stays], sums[stays], products[np.ix_(stays, stays)]
    worths[np.arange(len(worths)) != moves[worths[moves].argmax()]] -= 1e-3
    return worths


def _posterior(
    means: np.ndarray, spreads: np.ndarray, sums: np.ndarray, products: np.ndarray, deals: int
) -> tuple[np.ndarray, np.ndarray]:
    """The means and covariance of the worths. Only their differences are learnt."""
    observed = sums / deals
    noise = products / deals - np.outer(observed, observed)
    variance = max(np.diag(noise).mean(), 1e-6)  # It sets the scale, as less is at stake in a match's round.
    # A few deals may all agree by chance, so one on which the moves differ is added.
    noise = (noise / variance + np.eye(len(sums)) / deals) / deals / _LOGIT**2
    observed = (observed - observed.mean()) / np.sqrt(variance) / _LOGIT
    before = np.diag(spreads**2) + 1e6  # Nothing is known of what the moves are worth together.
    gain = np.linalg.solve(before + noise, before).T
    return means + gain @ (observed - means), before - gain @ before
