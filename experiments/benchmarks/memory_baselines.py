"""Tune and score the stock networks on the memory benchmark's short and long tracks.

    python experiments/benchmarks/memory_baselines.py
    python tools/ship_baselines.py runs/memory/*

Each network has a folder of its own, so several copies of this script can share the `--networks` among them.
"""

import argparse
from pathlib import Path
from typing import Any

import tsap_agents
from tsap_env import TASKS

NAMES = "mlp", "gru", "lstm", "mingru", "lru", "deltanet", "transformer", "recurrent"
NETWORKS: dict[str, dict[str, Any]] = {name: {"network": name} for name in NAMES} | {
    "deltanet-negative": {"network": "deltanet", "network_options": {"negative_eigenvalues": True}}
}
TRACKS: dict[str, dict[str, Any]] = {
    "short": {"tasks": list(TASKS), "steps": 2**20, "seeds": range(5)},
    "long": {"tasks": ["swaps", "medium"], "steps": 2**23, "seeds": range(3)},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--tracks", nargs="+", choices=TRACKS, default=list(TRACKS))
    parser.add_argument("--runs", type=Path, default=Path("runs/memory"))
    options = parser.parse_args()
    for track in options.tracks:
        for name in options.networks:
            for row in tsap_agents.benchmark(
                out=options.runs / name, tune=True, **NETWORKS[name], **TRACKS[track]
            ):
                print(f"{track}, {row['task']}, {row['network']}: {row['win_share']:.1%} of wins", flush=True)


if __name__ == "__main__":
    main()
