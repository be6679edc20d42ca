"""Discounted counterfactual regret minimization in sequence form, with alternating updates."""

import numpy as np

from tsap_agents._solving.responses import SEATS, sequence_values
from tsap_env import GameTree
from tsap_env._support.jit import kernel

# The exponents of DCFR: for positive regrets, for negative ones, and for the average.
ALPHA, BETA, GAMMA = 1.5, 0.0, 4.0


@kernel
def _normalize(weights: np.ndarray, start: int, stop: int, strategy: np.ndarray) -> None:
    """Probabilities in proportion to the positive weights, or uniform if there are none."""
    total = 0.0
    for sequence in range(start, stop):
        total += max(weights[sequence], 0.0)
    for sequence in range(start, stop):
        strategy[sequence] = max(weights[sequence], 0.0) / total if total else 1 / (stop - start)


@kernel
def _match_regrets(
    parents: np.ndarray,
    starts: np.ndarray,
    values: np.ndarray,
    regrets: np.ndarray,
    strategy: np.ndarray,
    discounts: tuple[float, float],
) -> None:
    for index in range(len(parents) - 1, -1, -1):
        start, stop = starts[index], starts[index + 1]
        expected = 0.0
        for sequence in range(start, stop):
            expected += strategy[sequence] * values[sequence]
        values[parents[index]] += expected
        for sequence in range(start, stop):
            regret = regrets[sequence] + values[sequence] - expected
            regrets[sequence] = regret * (discounts[0] if regret > 0 else discounts[1])
        _normalize(regrets, start, stop, strategy)


@kernel
def _realize(parents: np.ndarray, starts: np.ndarray, strategy: np.ndarray, plan: np.ndarray) -> None:
    plan[0] = 1.0
    for index in range(len(parents)):
        for sequence in range(starts[index], starts[index + 1]):
            plan[sequence] = plan[parents[index]] * strategy[sequence]


@kernel
def _normalize_all(starts: np.ndarray, weights: np.ndarray, strategy: np.ndarray) -> None:
    for index in range(len(starts) - 1):
        _normalize(weights, starts[index], starts[index + 1], strategy)


class RegretMinimizer:
    """One seat's side of CFR. Every array has an entry for each of the seat's sequences."""

    def __init__(self, tree: GameTree, seat: int) -> None:
        self._sets = tree.information_sets[seat]
        self._regrets, self._plan_sum, self.plan = np.zeros((3, len(self._sets.actions)))
        self._strategy = self._normalized(self._regrets)
        _realize(self._sets.parents, self._sets.starts, self._strategy, self.plan)

    def update(self, values: np.ndarray, iteration: int) -> None:
        discounts = tuple(iteration**power / (iteration**power + 1) for power in (ALPHA, BETA))
        parents, starts = self._sets.parents, self._sets.starts
        _match_regrets(parents, starts, values, self._regrets, self._strategy, discounts)
        _realize(parents, starts, self._strategy, self.plan)
        self._plan_sum += iteration**GAMMA * self.plan

    def average_plan(self) -> np.ndarray:
        return self._plan_sum / self._plan_sum[0]

    def average_strategy(self) -> np.ndarray:
        return self._normalized(self._plan_sum)

    def _normalized(self, weights: np.ndarray) -> np.ndarray:
        strategy = np.ones_like(weights)
        _normalize_all(self._sets.starts, weights, strategy)
        return strategy


def iterate(tree: GameTree, minimizers: list[RegretMinimizer], iteration: int) -> None:
    """Update each seat in turn against the other's latest plan. Iterations count from 1."""
    for seat in SEATS:
        minimizers[seat].update(sequence_values(tree, seat, minimizers[1 - seat].plan), iteration)
