"""Tune the constants of `counter` with CMA-ES, against `threshold` and against its own earlier versions.

Prints the constants for tsap_env/_bots/tuning.py. It starts from those that are there.
"""

import argparse
import itertools

import cma
import numpy as np

from tsap_agents._evaluation.duplicate import arena_size, of_heroes, start_deals
from tsap_env import Rules
from tsap_env._games.arena import Arena
from tsap_env._support.seeds import derive_seed
from tsap_env.bots import Tuning
from tsap_env.bots._compiled import CompiledBot, Kind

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


def edge(tuning: Tuning, rivals: list[tuple[Kind, Tuning]], seed: int) -> float:
    """The win share above a fair one, over all the games."""
    edges: list[np.ndarray] = []
    for (players, deals), (kind, rival_tuning) in itertools.product(TABLES.items(), rivals):
        rules = Rules(players=players)
        lineup = [CompiledBot(Kind.COUNTER, rules, tuning=tuning)]
        lineup += [CompiledBot(kind, rules, tuning=rival_tuning)] * (players - 1)
        arena = Arena(rules, arena_size(deals, players), lineup)
        for rows in start_deals(arena, deals, derive_seed(seed, len(edges))):
            edges.append(of_heroes(arena, rows, "win_shares").ravel() - 1 / players)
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
        # The candidates of a generation share their deals, which no evaluation ever uses.
        seed = derive_seed(generation, "tune")
        # Against its latest self alone, it drifts into bluffs that fool nobody else.
        rivals = [(Kind.COUNTER, Tuning(*mean)) for mean in random.choice(means, EARLIER_SELVES)]
        rivals.append((Kind.THRESHOLD, Tuning()))
        candidates = search.ask()
        edges = [edge(Tuning(*candidate), rivals, seed) for candidate in candidates]
        search.tell(candidates, np.negative(edges))
        means.append(search.result.xfavorite)
        print(f"generation {generation}: mean edge {np.mean(edges):+.2%}", flush=True)
    for name, value in zip(Tuning._fields, np.mean(means[-max(generations // 4, 1) :], axis=0), strict=True):
        print(f"    {name}: float = {value:.3f}")


if __name__ == "__main__":
    main()
