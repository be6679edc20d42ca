"""Draw how each baseline of the memory benchmark forgets, from the runs that memory_baselines.py made.

python experiments/benchmarks/memory_probe.py
"""

import argparse
import csv
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

import tsap_agents
from tsap_env import TASKS

NETWORKS = ("gru", "lstm", "transformer", "recurrent")
KINDS = {"own": "its own cards", "swapped": "cards that a Swap has moved"}
SHORT_TRACK = 2**20
LEAST_GAMES = 100  # Fewer make a point too noisy to draw.


def measure(runs: Path, task: str) -> list[dict]:
    rows = []
    for run in sorted(run for network in NETWORKS for run in runs.glob(f"{network}/{task}/runs/*")):
        config = json.loads((run / "run.json").read_text("utf-8"))["config"]
        if config["steps"] == SHORT_TRACK:
            labels = {"network": config["network"], "seed": config["seed"]}
            found = tsap_agents.probe(run, TASKS[task].rules, seed=config["seed"])
            rows += [labels | row for row in found if row["games"] >= LEAST_GAMES]
    return rows


def over_seeds(rows: list[dict]) -> list[dict]:
    """The points that all five seeds have."""
    groups = defaultdict(list)
    for row in rows:
        groups[row["network"], row["cards"], row["turns"]].append(row)
    return [
        dict(zip(("network", "cards", "turns"), key, strict=True))
        | dict(
            zip(
                ("recall", "ci_low", "ci_high"),
                tsap_agents.mean_interval([one["recall"] for one in group]),
                strict=True,
            )
        )
        | {"chance": np.mean([one["chance"] for one in group])}
        for key, group in sorted(groups.items())
        if len(group) == 5
    ]


def draw(points: list[dict]) -> Figure:
    figure = Figure((10, 4.2), dpi=110, layout="constrained")
    for axes, (kind, title) in zip(figure.subplots(1, 2, sharey=True), KINDS.items(), strict=True):
        for number, network in enumerate(NETWORKS):
            line = [point for point in points if (point["network"], point["cards"]) == (network, kind)]
            turns, recall, low, high, chance = (
                [point[name] for point in line] for name in ("turns", "recall", "ci_low", "ci_high", "chance")
            )
            axes.plot(turns, recall, ".-", color=f"C{number}", label=network)
            axes.plot(turns, chance, ":", color=f"C{number}", linewidth=1)
            axes.fill_between(turns, low, high, color=f"C{number}", alpha=0.2, linewidth=0)
        axes.set(title=title, xlabel="turns since the card was shown", ylim=(0, 1.02))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("cards named by a linear readout (dotted: chance)")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/memory"))
    parser.add_argument("--task", default="hard", choices=TASKS)
    parser.add_argument("--out", type=Path, default=Path("docs/data"))
    options = parser.parse_args()
    points = over_seeds(measure(options.runs, options.task))
    draw(points).savefig(options.out / "benchmark_probe.png")
    with (options.out / "benchmark_probe.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(points[0])
        writer.writerows(
            [f"{x:.4f}" if isinstance(x, float) else x for x in point.values()] for point in points
        )


if __name__ == "__main__":
    main()
