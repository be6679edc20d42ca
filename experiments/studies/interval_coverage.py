"""How often each kind of 95% interval contains the truth, from the smallest sizes up.

`--games` is the size of the runs that stand for the truth. Each figure is of `--repeats` intervals.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.stats import binom

from study import SEED, Study, mean_over_deals
from tsap_agents import call_values, compare, evaluate, mean_interval, tournament
from tsap_env import Action, Rules

SIZES = (2, 10, 50, 300)
Interval = Callable[[int, int], tuple[Any, Any]]  # From the games and a seed to the two ends.


def exact_worst_case(samples: int, rare: float) -> float:
    """The least coverage, over all probabilities, when each sample is 0 or `rare`."""
    counts, chances = np.arange(samples + 1)[:, None], np.linspace(1e-4, 1 - 1e-4, 5_000)
    ends = np.array([mean_interval([rare] * k + [0] * (samples - k), 0, 1)[1:] for k in range(samples + 1)])
    covers = (ends[:, :1] <= rare * chances) & (rare * chances <= ends[:, 1:])
    return (binom.pmf(counts, samples, chances) * covers).sum(axis=0).min()


class Run:
    """Stands for one run of a method: it only calls, with a chance that varies with its seed."""

    def __init__(self, generator: np.random.Generator, rashness: float) -> None:
        self.generator, self.rashness = generator, rashness

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        calls = masks[:, Action.CALL] & (self.generator.random(len(masks)) < self.rashness)
        discards = np.where(masks[:, Action.DISCARD], Action.DISCARD, Action.DRAW)
        return np.where(calls, Action.CALL, np.where(masks[:, Action.END], Action.END, discards))


def ends(result: Any) -> tuple[Any, Any]:
    return result.ci_low, result.ci_high


def interval_of(measure: Callable[..., Any]) -> Interval:
    return lambda games, seed: ends(measure(games=games, seed=seed))


def cases(games: int) -> Iterator[tuple[str, Any, Interval]]:
    """Each kind of interval, with its truth."""
    for agent, against, players, luck in [
        ("random", "counter", 6, False),
        ("counter", "random", 2, False),
        ("counter", "threshold", 2, True),
        ("random", "counter", 6, True),
    ]:
        play = functools.partial(evaluate, agent, against, players=players, correct_luck=luck)
        name = f"win share of {agent} against {against}, {players} players{', corrected' * luck}"
        yield name, play(games=games, seed=SEED).win_share, interval_of(play)

    paired = functools.partial(compare, "hasty", "threshold")
    yield "difference", paired(games=games, seed=SEED).difference, interval_of(paired)

    def groups(count: int, seed: int, runs: int = 2) -> Any:
        generator = np.random.default_rng(seed)
        one, other = (
            [Run(generator, generator.uniform(*span)) for _ in range(runs)] for span in ((0.1, 1), (0, 0.1))
        )
        return compare(one, other, "threshold", games=count, seed=seed)

    truth = np.mean([groups(games // 400, SEED + part, 20).difference for part in range(10)])
    yield "difference of two runs a side", truth, lambda n, seed: ends(groups(n, seed))

    cup = functools.partial(tournament, ["random", "hasty", "counter"], Rules(players=4))

    def ratings(count: int, seed: int) -> tuple[Any, Any]:
        result = cup(games=count, seed=seed)
        return result.rating_low, result.rating_high

    yield "ratings, 4 players", np.array(cup(games=games // 4, seed=SEED).rating), ratings

    def call_gain(count: int, seed: int) -> tuple[float, float, float]:
        chances = call_values("threshold", "hasty", games=count, seed=seed)
        return mean_over_deals((chances["if_called"] - chances["if_not"]) / 2, chances["deal"])

    yield "gain from calling", call_gain(games // 4, SEED)[0], lambda n, seed: call_gain(n, seed)[1:]


def main() -> None:
    study = Study(__doc__, games=100_000, repeats=200)
    rows = []
    for rare in 1.0, 0.5:
        worst = {f"size_{size}": exact_worst_case(size, rare) for size in SIZES}
        rows.append({"interval": f"samples of 0 or {rare:g}, at the worst probability"} | worst)
        print(*rows[-1].values(), flush=True)
    for name, truth, interval in cases(study.games):
        row: dict[str, Any] = {"interval": name}
        for size in SIZES:
            lows, highs = np.array([interval(size, seed) for seed in range(study.options.repeats)]).swapaxes(
                0, 1
            )
            row[f"size_{size}"] = ((lows <= truth) & (truth <= highs)).mean(axis=0).min()
        rows.append(row)
        print(*row.values(), flush=True)
    study.table("interval_coverage", rows)


if __name__ == "__main__":
    main()
