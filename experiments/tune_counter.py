"""Tune the constants of `counter` with CMA-ES, against `threshold` and against itself.

Prints the constants for tsap_env/_bots/tuning.py. It starts from those that are there.
"""

import argparse

import cma
import numpy as np

from tsap_agents._duplicate import arena_size, of_heroes, start_deals
from tsap_env import Rules
from tsap_env._arena import Arena
from tsap_env._bots.compiled import CompiledBot, Kind
from tsap_env._bots.tuning import Tuning
from tsap_env._engine.streams import derive_seed

# Players, opponent, deals.
MATCHES = [(2, Kind.THRESHOLD, 5_000), (2, Kind.COUNTER, 6_000), (4, Kind.THRESHOLD, 600), (4, Kind.COUNTER, 1_000)]
# A typical step for each constant, by the start of its name.
STEPS = {"tilt_seen_per_turn": 0.02, "tilt": 0.08, "call_lead_per_point": 0.1, "call_lead_per_rival": 1, "call_lead_per": 0.25, "swap_share": 0.2, "": 0.5}


def win_share(tuning: Tuning, rival_tuning: Tuning, seed: int) -> float:
    """The mean edge over a fair share, across the matches."""
    edges = []
    for players, rival, deals in MATCHES:
        rules = Rules(players=players)
        rivals = [CompiledBot(rival, rules, tuning=rival_tuning)] * (players - 1)
        arena = Arena(rules, arena_size(deals, players), [CompiledBot(Kind.COUNTER, rules, tuning=tuning), *rivals])
        shares = [of_heroes(arena, rows, "win_shares") for rows in start_deals(arena, deals, seed)]
        edges.append(np.concatenate(shares).mean() - 1 / players)
    return float(np.average(edges, weights=[players * deals for players, _, deals in MATCHES]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generations", type=int, default=80)
    generations = parser.parse_args().generations

    steps = [next(step for start, step in STEPS.items() if name.startswith(start)) for name in Tuning._fields]
    search = cma.CMAEvolutionStrategy(Tuning(), 1.0, {"CMA_stds": steps, "popsize": 20, "seed": 1, "verbose": -9})
    means = []
    for generation in range(generations):
        # The candidates of a generation share their deals, which no evaluation ever uses.
        seed = derive_seed(generation, "tune")
        rival = Tuning(*search.result.xfavorite)
        candidates = search.ask()
        edges = [win_share(Tuning(*candidate), rival, seed) for candidate in candidates]
        search.tell(candidates, [-edge for edge in edges])
        means.append(search.result.xfavorite)
        print(f"generation {generation}: mean edge {np.mean(edges):+.2%}", flush=True)
    for name, value in zip(Tuning._fields, np.mean(means[-max(generations // 4, 1) :], axis=0), strict=True):
        print(f"    {name}: float = {value:.3f}")


if __name__ == "__main__":
    main()
