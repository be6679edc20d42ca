"""What the study scripts share: their flags, their deals, and where their runs, data and pictures go."""

import argparse
import csv
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tsap_agents import Evaluation, TrainConfig, mean_interval, resume, train

SEED = 2026  # Of the deals that figures are measured on. No setting or weight was chosen on them.
FROZEN = "champion-v2"  # Studies of the game itself use it, so that a new champion does not outdate them.


class Study:
    def __init__(self, description: str | None, games: int, **more: Any) -> None:
        parser = argparse.ArgumentParser(description=description)
        for name, default in {"agent": "champion", "games": games, "out": Path("docs/data"), **more}.items():
            flag = "--" + name.replace("_", "-")
            parser.add_argument(flag, type=type(default), default=default, help="default: %(default)s")
        self.options = parser.parse_args()
        self.agent: str = self.options.agent
        self.games: int = self.options.games
        self.options.out.mkdir(parents=True, exist_ok=True)

    def trained(self, name: str, config: TrainConfig) -> Path:
        """A run under `--runs`. One that an earlier call left is finished, not begun again."""
        run = self.options.runs / f"{name}-{config.steps}"
        if run.exists():
            resume(run, trust=True)  # It may name a network of this study.
        else:
            train(config, run)
        return run

    def table(self, name: str, rows: Iterable[Mapping[str, Any]]) -> None:
        path, rows = self.options.out / f"{name}.csv", list(rows)
        with path.open("w", encoding="utf-8", newline="") as file:
            columns = list(dict.fromkeys(key for row in rows for key in row))
            writer = csv.DictWriter(file, columns, lineterminator="\n")
            writer.writeheader()
            writer.writerows({key: _cell(value) for key, value in row.items()} for row in rows)
        print(f"Wrote {path}")

    def picture(self, name: str, figure: Figure) -> None:
        path = self.options.out / f"{name}.png"
        figure.savefig(path)
        print(f"Wrote {path}")


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@")):
        return f"'{value}"  # Or a spreadsheet would run it as a formula.
    return f"{value:.6g}" if isinstance(value, float) else value


def measured(result: Evaluation, **labels: Any) -> dict[str, Any]:
    """A row of a table, which is also printed."""
    row = labels | {name: value for name, value in asdict(result).items() if name not in labels}
    print(
        *labels.values(), f"{result.win_share:.2%} ({result.ci_low:.2%} to {result.ci_high:.2%})", flush=True
    )
    return {name: value for name, value in row.items() if value is not None or not name.startswith("luck")}


def mean_over_deals(values: np.ndarray, deals: np.ndarray, limit: float = 1.0) -> tuple[float, float, float]:
    """The mean of values from -limit to limit, with its 95% interval.

    The values of one deal are not independent, so each deal gives one sample: its pull on the mean.
    """
    mean, deals = values.mean(), np.unique(deals, return_inverse=True)[1]
    pulls = np.bincount(deals, values - mean)
    samples = mean + pulls * len(pulls) / len(values)
    limit = max(limit, np.abs(samples).max())
    return mean_interval(samples, -limit, limit)


def new_figure(width: float = 6.4, height: float = 4.0) -> Figure:
    return Figure((width, height), dpi=110, layout="constrained")


def plot_shares(axes: Any, x: Sequence[float], rows: Sequence[Mapping[str, Any]], label: str) -> None:
    """A line of win shares in the band of their intervals."""
    shares, lows, highs = ([row[name] for row in rows] for name in ("win_share", "ci_low", "ci_high"))
    axes.plot(x, shares, marker=".", label=label)
    axes.fill_between(x, lows, highs, alpha=0.2)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylabel("win share, with its 95% interval")
    axes.grid(alpha=0.3)
