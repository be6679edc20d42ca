"""Pictures, drawn without pyplot so that no window or global state is involved."""

import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tsap_agents._support.shell import printable
from tsap_env._support.files import write_atomically

FORMATS = ("png", "svg", "pdf")
_START = 0.2
_TRUE_TYPE = 42  # Publishers refuse Matplotlib's own kind of embedded font, Type 3.


class Picture(Figure):
    """A notebook draws a plain `Figure` only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        return _encoded(self, "png")


def new_figure(width: float = 6.4, height: float = 4.0) -> Figure:
    return Picture((width, height), dpi=110, layout="constrained")


def save_figure(figure: Figure, path: Path) -> None:
    """As PNG, or as SVG or PDF if the name says so. It replaces the file."""
    kind = path.suffix.lower()[1:]
    write_atomically(path, _encoded(figure, kind if kind in FORMATS else "png"))


def _encoded(figure: Figure, kind: str) -> bytes:
    picture = io.BytesIO()
    with warnings.catch_warnings(), rc_context({"pdf.fonttype": _TRUE_TYPE}):
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # It is drawn as a box.
        figure.savefig(picture, format=kind)
    return picture.getvalue()


class Curve(NamedTuple):
    """A line, in a band unless `low` and `high` are empty. Each of `seeds` is a thin line like `y`."""

    label: str
    x: Sequence[float]
    y: Sequence[float]
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    seeds: Sequence[Sequence[float]] = ()


def draw_curves(
    axes: Any, curves: Sequence[Curve], references: Mapping[str, float], start: float = 0.0
) -> list[Any]:
    """Returns the line of each curve and then of each reference. `start` is the share of a curve left out."""
    lines = []
    for number, curve in enumerate(curves):
        colour, style = f"C{number % 10}", ("-", "--", ":", "-.")[number // 10 % 4]
        first = int(np.searchsorted(curve.x, start * curve.x[-1]))
        x, y, low, high = (values[first:] for values in curve[1:5])
        lines += axes.plot(x, y, color=colour, linestyle=style, marker="." if len(curve.x) <= 50 else "")
        for seed in curve.seeds:
            axes.plot(x, seed[first:], color=colour, linestyle=style, linewidth=0.5, alpha=0.6)
        if len(low):
            axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
    for number, level in enumerate(references.values()):
        lines.append(axes.axhline(level, color="0.3", linewidth=1, linestyle=(":", "--", "-.")[number % 3]))
    return lines


def curves_figure(
    curves: Sequence[Curve],
    x_label: str,
    y_label: str,
    *,
    shares: bool,
    references: Mapping[str, float] | None = None,
) -> Figure:
    """The whole of each curve, and beside it all but the start, whose steep climb would flatten the rest."""
    references = references or {}
    labels = [printable(label) for label in (*(curve.label for curve in curves), *references)]
    figure = new_figure(10.0, 4.0 + 0.2 * len(labels))
    whole, late = figure.subplots(1, 2)
    lines = draw_curves(whole, curves, references)
    draw_curves(late, curves, {}, _START)
    late.set_ylim(late.get_ylim())  # A far reference must not flatten it either.
    draw_curves(late, [], references)
    for axes, title in (whole, "the whole run"), (late, f"after its first {_START:.0%}"):
        axes.set(title=title, xlabel=x_label)
        axes.grid(alpha=0.3)
        if shares:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    whole.set_ylabel(y_label, parse_math=False)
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
