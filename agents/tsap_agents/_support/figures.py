"""Pictures, drawn without pyplot so that no window or global state is involved."""

import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tsap_agents._support.shell import printable
from tsap_env._support.files import write_atomically

FORMATS = ("png", "svg", "pdf")
_START = 0.2


def new_figure(width: float = 6.4, height: float = 4.0) -> Figure:
    return Figure((width, height), dpi=110, layout="constrained")


def save_figure(figure: Figure, path: Path) -> None:
    """As PNG, or as SVG or PDF if the name says so."""
    picture, kind = io.BytesIO(), path.suffix.lower()[1:]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # It is drawn as a box.
        figure.savefig(picture, format=kind if kind in FORMATS else "png")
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


class Curve(NamedTuple):
    """A line, in a band unless `low` and `high` are empty."""

    label: str
    x: Sequence[float]
    y: Sequence[float]
    low: Sequence[float] = ()
    high: Sequence[float] = ()


def curves_figure(curves: Sequence[Curve], x_label: str, y_label: str, *, shares: bool) -> Figure:
    """The whole of each curve, and beside it all but the start, whose steep climb would flatten the rest."""
    figure = new_figure(10.0, 4.0 + 0.2 * len(curves))
    whole, late = figure.subplots(1, 2)
    lines = []
    for number, curve in enumerate(curves):
        style = {"color": f"C{number % 10}", "linestyle": ("-", "--", ":", "-.")[number // 10 % 4]}
        for axes, first in (late, int(np.searchsorted(curve.x, _START * curve.x[-1]))), (whole, 0):
            x, y, low, high = (values[first:] for values in curve[1:])
            (line,) = axes.plot(x, y, marker="." if len(curve.x) <= 50 else "", **style)
            if len(low):
                axes.fill_between(x, low, high, color=style["color"], alpha=0.2, linewidth=0)
        lines.append(line)
    for axes, title in (whole, "the whole run"), (late, f"after its first {_START:.0%}"):
        axes.set(title=title, xlabel=x_label)
        axes.grid(alpha=0.3)
        if shares:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    whole.set_ylabel(y_label, parse_math=False)
    labels = [printable(curve.label) for curve in curves]
    for text in figure.legend(lines, labels, loc="outside lower center", frameon=False).get_texts():
        text.set_parse_math(False)
    return figure


def heat_map(names: Sequence[str], shares: np.ndarray, fair: float) -> Figure:
    names = [printable(name) for name in names]
    side = 2.5 + 0.7 * len(names)
    figure = new_figure(side + 1, side)
    axes = figure.subplots()
    reach = max(float(np.nanmax(np.abs(shares - fair), initial=0)), 0.01)
    axes.imshow(shares, cmap="RdBu", vmin=fair - reach, vmax=fair + reach)
    axes.set_xticks(range(len(names)), names, rotation=30, ha="right", parse_math=False)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    for (row, column), share in np.ndenumerate(shares):
        if np.isnan(share):  # A pair that was not played stays blank.
            continue
        colour = "white" if abs(share - fair) > 0.6 * reach else "black"
        axes.text(column, row, f"{share:.1%}", ha="center", va="center", color=colour)
    axes.set_title("Win share of the row against the column")
    return figure
