"""Measure the memory benchmark's floors, ceilings and baselines, for the package and the manual.

    python experiments/benchmarks/memory_baselines.py

After a change to the protocol, first empty the list "results" in the package's weights/benchmark.json.
"""

import argparse
import shutil
from pathlib import Path

import tsap_agents

# The floor and the ceiling come first.
ENTRANTS = [
    ("mlp", None),
    ("mlp", "perfect"),
    ("gru", None),
    ("lstm", None),
    ("transformer", None),
    ("recurrent", None),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/memory"))
    parser.add_argument("--tasks", nargs="+", default=["medium", "hard", "easy", "crowd"])
    parser.add_argument("--out", type=Path, default=Path("docs/data"))
    options = parser.parse_args()
    for task in options.tasks:
        for network, memory in ENTRANTS:
            (row,) = tsap_agents.benchmark(network, options.runs, task, memory=memory, progress=False)
            print(f"{task}, {row['network']}: {row['win_share']:.1%} of wins", flush=True)
    shutil.copy(options.runs / "benchmark.json", Path(tsap_agents.__file__).with_name("weights"))
    tsap_agents.benchmark("mlp", options.runs, options.tasks[0])  # It only draws again, on the new scale.
    for name in "scores.csv", "scores.png", "curves.png":
        shutil.copy(options.runs / name, options.out / f"benchmark_{name}")


if __name__ == "__main__":
    main()
