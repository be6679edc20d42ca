"""Tune the constants of `counter` with CMA-ES, against `threshold` and against its own earlier versions.

Prints the constants for tsap_env/bots/_tuning.py. It starts from those that are there.
"""

import argparse
import itertools

import cma
import numpy as np

from tsap_env import Batch, Rules, bots
from tsap_env.bots import Tuning

# Players, and deals against each rival.
TABLES = {2: 2_500, 4: 400}
EARLIER_SELVES = 3
# A typical step for each constant, by the start of its name.
STEPS = {
    "tilt_seen_per_turn": 0.02,
    "tilt": 0.08,
    "call_lead_per_point": 0.1,
    "call_lead_per_rival": 1,
    "call_lead_per": 0.25,
    "swap_share": 0.2,
    "": 0.5,
}


def edge(tuning: Tuning, rivals: list[Tuning | None], seed: int) -> float:
    """The win share above a fair one, over all the games. A rival of None is `threshold`."""
    edges: list[np.ndarray] = []
    for (players, deals), rival in itertools.product(TABLES.items(), rivals):
        rules, games = Rules(players=players), np.arange(deals * players)
        opponent = bots.make("threshold" if rival is None else "counter", rules, tuning=rival)
        batch = Batch(rules, len(games), opponents=opponent, autoreset=False)
        # Each deal is played from every seat, and no two rivals get the same deals.
        numbers = len(edges) * max(TABLES.values()) + games // players
        batch.play(
            bots.make("counter", rules, tuning=tuning), seed=seed, deals=numbers, seats=games % players
        )
        edges.append(batch.scores.win_shares[games, batch.seats] - 1 / players)
    return float(np.concatenate(edges).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generations", type=int, default=50)
    generations = parser.parse_args().generations

    steps = [next(step for start, step in STEPS.items() if name.startswith(start)) for name in Tuning._fields]
    search = cma.CMAEvolutionStrategy(
        Tuning(), 1.0, {"CMA_stds": steps, "popsize": 20, "seed": 1, "verbose": -9}
    )
    means, random = [np.array(Tuning())], np.random.default_rng(0)
    for generation in range(generations):
        # The candidates of a generation share their deals. Evaluations hash their seeds, so never use these.
        seed = generation
        # Against its latest self alone, it drifts into bluffs that fool nobody else.
        rivals = [*(Tuning(*mean) for mean in random.choice(means, EARLIER_SELVES)), None]
        candidates = search.ask()
        edges = [edge(Tuning(*candidate), rivals, seed) for candidate in candidates]
        search.tell(candidates, np.negative(edges))
        means.append(search.result.xfavorite)
        print(f"generation {generation}: mean edge {np.mean(edges):+.2%}", flush=True)
    for name, value in zip(Tuning._fields, np.mean(means[-max(generations // 4, 1) :], axis=0), strict=True):
        print(f"    {name}: float = {value:.3f}")


if __name__ == "__main__":
    main()
