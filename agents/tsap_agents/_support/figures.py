"""Pictures, drawn without pyplot so that no window or global state is involved."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tsap_env._support.files import write_atomically


def new_figure(width: float = 6.4, height: float = 4.0) -> Figure:
    return Figure((width, height), dpi=110, layout="constrained")


def save_figure(figure: Figure, path: Path) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    write_atomically(path, picture.getvalue())


def plot_shares(
    axes: Any, x: Sequence[float], rows: Sequence[Mapping[str, Any]], label: str, **style: Any
) -> None:
    """A line of win shares in the band of their intervals."""
    (line,) = axes.plot(x, [row["win_share"] for row in rows], label=label, **{"marker": "."} | style)
    axes.fill_between(
        x,
        [row["ci_low"] for row in rows],
        [row["ci_high"] for row in rows],
        color=line.get_color(),
        alpha=0.2,
        linewidth=0,
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylabel("win share, with its 95% interval")
    axes.grid(alpha=0.3)


def learning_curve(metrics: Sequence[Mapping[str, Any]], against: str, players: int) -> Figure:
    rows = [row for row in metrics if "win_share" in row]
    figure = new_figure()
    axes = figure.subplots()
    plot_shares(axes, [row["steps"] / 1e6 for row in rows], rows, f"against {against}")
    axes.axhline(1 / players, color="grey", linestyle="--", label="a fair share")
    axes.set_xlabel("million steps")
    for text in axes.legend(loc="lower right").get_texts():
        text.set_parse_math(False)
    return figure


def heat_map(names: Sequence[str], shares: np.ndarray, fair: float) -> Figure:
    side = 2.5 + 0.7 * len(names)
    figure = new_figure(side + 1, side)
    axes = figure.subplots()
    reach = max(float(np.abs(shares - fair).max()), 0.01)
    axes.imshow(shares, cmap="RdBu", vmin=fair - reach, vmax=fair + reach)
    axes.set_xticks(range(len(names)), names, rotation=30, ha="right", parse_math=False)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if abs(share - fair) > 0.6 * reach else "black"
        axes.text(column, row, f"{share:.1%}", ha="center", va="center", color=colour)
    axes.set_title("Win share of the row against the column")
    return figure
