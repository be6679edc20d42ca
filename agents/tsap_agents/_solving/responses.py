"""Passes over a `GameTree`: what sequences earn, and best responses.

A plan is a realization plan: for each of a seat's sequences, the chance that the seat plays all of it.
Payoffs are win shares less a half, so they sum to zero.
"""

import numpy as np

from tsap_agents._support.small_games import small_game
from tsap_env import GameTree, Rules
from tsap_env._support.jit import kernel

SEATS = (0, 1)
FAIR_SHARE = 0.5


def resolve_game(rules: Rules | str | None, rule_fields: dict) -> Rules:
    return Rules.resolve(small_game(rules) if isinstance(rules, str) else rules, **rule_fields)


_last_tree: dict[Rules, GameTree] = {}


def tree_of(rules: Rules, progress: bool) -> GameTree:
    """The last tree is kept, as one game is usually asked about many times."""
    if rules not in _last_tree:
        _last_tree.clear()
        _last_tree[rules] = GameTree(rules, progress=progress)
    return _last_tree[rules]


@kernel
def _add_rows(
    starts: np.ndarray, columns: np.ndarray, payoffs: np.ndarray, plan: np.ndarray, values: np.ndarray
) -> None:
    for row in range(len(plan)):
        weight = plan[row]
        if weight:  # Most of a good plan is zero, which a library's product would not skip.
            for entry in range(starts[row], starts[row + 1]):
                values[columns[entry]] += weight * payoffs[entry]


def sequence_values(tree: GameTree, seat: int, other_plan: np.ndarray) -> np.ndarray:
    """For each of the seat's sequences, the payoff of the games that end before it decides again."""
    conceded = tree.payoffs[1 - seat]
    values = np.zeros(conceded.shape[1])
    _add_rows(conceded.indptr, conceded.indices, conceded.data, -other_plan, values)
    return values


@kernel
def _back_up_best(parents: np.ndarray, starts: np.ndarray, values: np.ndarray) -> None:
    for index in range(len(parents) - 1, -1, -1):
        values[parents[index]] += max(values[starts[index] : starts[index + 1]])


def best_response_share(tree: GameTree, seat: int, other_plan: np.ndarray) -> float:
    """The most that `seat` can win against the other seat's plan."""
    sets, values = tree.information_sets[seat], sequence_values(tree, seat, other_plan)
    _back_up_best(sets.parents, sets.starts, values)
    return FAIR_SHARE + float(values[0])


def exploitability_of(shares: list[float]) -> float:
    """From a best response's win share in each seat. Rounding may leave an equilibrium just below zero."""
    return max(sum(shares) / len(shares) - FAIR_SHARE, 0.0)
