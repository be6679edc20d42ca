"""The benchmark's pictures, with a panel for each task and budget."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tsap_agents._benchmark.protocol import SCALES
from tsap_agents._benchmark.results import Result
from tsap_agents._benchmark.tables import flagged
from tsap_agents._support.figures import Curve, draw_curves, new_figure

Panels = Sequence[Sequence[Result]]


def scores_figure(panels: Panels) -> Figure:
    figure, placed = _laid_out(panels, 1.0 + 0.3 * max(map(len, panels)))
    for axes, results in placed:
        score = SCALES[results[0].task].score
        for place, result in enumerate(results):
            mean, low, high = map(score, result.win_share())
            seeds = [score(run.win_share) for run in result.runs]
            axes.plot(seeds, [place] * len(seeds), "|", color="0.4")
            axes.errorbar(mean, place, xerr=[[mean - low], [high - mean]], fmt="o", color=f"C{place % 10}")
        for level, style in (0, ":"), (1, "--"):
            axes.axvline(level, color="0.3", linewidth=1, linestyle=style)
        axes.set_yticks(range(len(results)), _labels(results), parse_math=False)
        axes.invert_yaxis()
        axes.locator_params("x", nbins=5)
    legend = "score and its 95% interval, with a tick for each seed; 0 is the floor, and 1 the ceiling"
    figure.supxlabel(legend, fontsize="medium")
    return figure


def curves_figure(panels: Panels) -> Figure:
    figure, placed = _laid_out(panels, 3.6 + 0.1 * max(map(len, panels)))
    for axes, results in placed:
        references = SCALES[results[0].task]._asdict()
        lines = draw_curves(axes, list(map(_curve, results)), references)
        below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.18), "ncols": 2, "frameon": False}
        for text in axes.legend(
            lines, [*_labels(results), *references], fontsize="small", **below
        ).get_texts():
            text.set_parse_math(False)
        axes.set(xlabel="million steps", ylabel="win share, with a thin line for each seed")
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def _laid_out(panels: Panels, height: float) -> tuple[Figure, Iterator[tuple[Any, Sequence[Result]]]]:
    columns = min(len(panels), 2)
    rows = -(-len(panels) // columns)
    figure = new_figure(7.0 * columns, height * rows)
    titles = (f"{first.task}, {first.steps:,} steps" for first, *_ in panels)
    axes = [figure.add_subplot(rows, columns, at, title=title) for at, title in enumerate(titles, 1)]
    return figure, zip(axes, panels, strict=True)


def _labels(results: Sequence[Result]) -> list[str]:
    return [flagged(result.network, result.reads_features) for result in results]


def _curve(result: Result) -> Curve:
    seeds = [run.curve for run in result.runs]
    millions = [steps / 1e6 for steps in result.curve_steps]
    return Curve(result.network, millions, np.mean(seeds, axis=0).tolist(), seeds=seeds)
