"""Finding an equilibrium."""

import warnings
from typing import Any

import numpy as np

from tsap_agents._solving.cfr import RegretMinimizer, iterate
from tsap_agents._solving.responses import (
    FAIR_SHARE,
    SEATS,
    best_response_share,
    exploitability_of,
    resolve_game,
    sequence_values,
    tree_of,
)
from tsap_agents._solving.solution import Solution, Strategy
from tsap_env import GameTree, Rules
from tsap_env._support.checks import check_seed, real_number, whole_number
from tsap_env._support.progress import tqdm

_MEASURE_EVERY = 10  # Iterations.


def solve(
    rules: Rules | str | None = None,
    *,
    target: float = 0.001,
    iterations: int = 10_000,
    seed: int = 0,
    progress: bool = True,
    **rule_fields: Any,
) -> Solution:
    """Find an equilibrium of a small two-player game, by discounted CFR over its whole tree.

    Args:
        rules: the game, or its name: see `small_game`.
        target: stop once the exact exploitability is under this.
        iterations: the most iterations. If they run out first, it warns and returns what it has.
        seed: for the solution's draws when it plays. The solving uses no chance.
        progress: show the iterations and the exploitability on standard error.
        **rule_fields: fields of `Rules` to change, such as `max_turns=1`.

    Returns:
        The average strategy, as an agent, with its `exploitability` and the game's `value`.

    Raises:
        ValueError: the game is too large, or not for two players.

    Example:
        >>> solve(small_game("tiny"), progress=False).exploitability < 0.001
        True
    """
    rules, seed = resolve_game(rules, rule_fields), check_seed(seed)
    target = real_number("target", target, 1e-12, FAIR_SHARE)
    iterations = whole_number("iterations", iterations, 1, 10**9)
    tree = tree_of(rules, progress)
    minimizers = [RegretMinimizer(tree, seat) for seat in SEATS]
    with tqdm(desc="solving", unit=" iterations", disable=not progress) as bar:
        for iteration in range(1, iterations + 1):
            iterate(tree, minimizers, iteration)
            bar.update()
            if iteration % _MEASURE_EVERY == 0 or iteration == iterations:
                plans = [minimizer.average_plan() for minimizer in minimizers]
                reached = exploitability_of([best_response_share(tree, s, plans[1 - s]) for s in SEATS])
                bar.set_postfix_str(f"exploitability {reached:.2g}, target {target:g}", refresh=False)
                if reached < target:
                    break
    if reached >= target:
        warnings.warn(
            f"the exploitability is {reached:.2g} after {iterations:,} iterations, short of the target of "
            f"{target:g}: allow more iterations",
            stacklevel=2,
        )
    value = FAIR_SHARE + float(plans[0] @ sequence_values(tree, 0, plans[1]))
    return Solution(rules, _joint_strategy(tree, minimizers), reached, value, iteration, seed)


def _joint_strategy(tree: GameTree, minimizers: list[RegretMinimizer]) -> Strategy:
    """Both seats' average strategies, without their empty sequences."""
    return Strategy(
        keys=np.concatenate([sets.keys for sets in tree.information_sets]),
        counts=np.concatenate([np.diff(sets.starts) for sets in tree.information_sets]).astype(np.uint8),
        actions=np.concatenate([sets.actions[1:] for sets in tree.information_sets]),
        probabilities=np.concatenate([minimizer.average_strategy()[1:] for minimizer in minimizers]),
    )
