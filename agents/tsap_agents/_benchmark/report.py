"""A benchmark's tables and pictures: a user's results, and beside them the shipped baselines."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tsap_agents._benchmark.protocol import CEILING, FLOOR
from tsap_agents._benchmark.results import Result, Scale, scored
from tsap_agents._support.csv import write_csv
from tsap_agents._support.figures import Curve, draw_curves, new_figure, save_figure
from tsap_agents._support.notebooks import html_table
from tsap_agents._support.shell import printable
from tsap_env import TASKS
from tsap_env._support.files import write_atomically

HEADER = ("task", "network", "score", "95% interval", "win share", "seeds", "parameters", "CPU s a run")
_ALIGNMENT = "llrrrrrr"
_ROLES = {FLOOR: "floor", CEILING: "ceiling"}
_LATEX_WORDS = {
    "\\": "backslash",
    "~": "asciitilde",
    "^": "asciicircum",
    "<": "less",
    ">": "greater",
    "|": "bar",
}


class Scores(list[dict[str, Any]]):
    """A list of rows, which a notebook shows as a table."""

    def _repr_html_(self) -> str:
        return html_table("A score is 0 with no memory and 1 with a perfect one.", HEADER, map(cells, self))


def write_report(folder: Path, results: Sequence[Result], baselines: Sequence[Result]) -> None:
    """Write the tables and the pictures. Baselines are marked as such, unless they are the results."""
    newest_code = {result.network: result.code for result in results}
    shown = [
        result if result.code == newest_code[result.network] else _marked(result, "earlier code")
        for result in results
    ]
    shown += [_marked(base, _ROLES.get(base.network, "shipped")) for base in baselines if base not in results]
    tasks = [task for task in TASKS if any(result.task == task for result in results)]
    by_task = {task: [result for result in shown if result.task == task] for task in tasks}
    rows = [scored(result, baselines) for task in tasks for result in by_task[task]]
    write_csv(folder / "scores.csv", rows)
    write_atomically(folder / "scores.md", _markdown(rows))
    write_atomically(folder / "scores.tex", _latex(rows))
    scales = {task: Scale.of(task, baselines) for task in by_task}
    figures = {"scores": _scores_figure(by_task, scales), "curves": _curves_figure(by_task, scales)}
    for name, figure in figures.items():
        for suffix in "png", "pdf":
            save_figure(figure, folder / f"{name}.{suffix}")


def _marked(result: Result, note: str) -> Result:
    return result._replace(network=f"{result.network}, {note}")


def cells(row: Mapping[str, Any]) -> list[str]:
    """A row under `HEADER`."""
    return [
        row["task"],
        printable(row["network"]),
        f"{row['score']:z.2f}",
        f"{row['ci_low']:z.2f} to {row['ci_high']:z.2f}",
        f"{row['win_share']:.1%}",
        str(row["seeds"]),
        f"{row['parameters']:,}",
        f"{row['cpu_seconds']:.0f}",
    ]


def _markdown(rows: Sequence[Mapping[str, Any]]) -> str:
    def line(texts: Sequence[str]) -> str:
        return "| " + " | ".join(re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", text) for text in texts) + " |\n"

    rule = line(["---" if side == "l" else "--:" for side in _ALIGNMENT])
    return "".join([line(HEADER), rule, *(line(cells(row)) for row in rows)])


def _latex(rows: Sequence[Mapping[str, Any]]) -> str:
    def escaped(found: re.Match[str]) -> str:
        return rf"\text{_LATEX_WORDS[found[0]]}{{}}" if found[0] in _LATEX_WORDS else "\\" + found[0]

    def line(texts: Sequence[str]) -> str:
        return " & ".join(re.sub(r"[\\~^<>|&%$#_{}]", escaped, text) for text in texts) + r" \\"

    body = [line(HEADER), r"\hline", *(line(cells(row)) for row in rows)]
    return "\n".join(
        [rf"\begin{{tabular}}{{{_ALIGNMENT}}}", r"\hline", *body, r"\hline", r"\end{tabular}", ""]
    )


def _panels(tasks: Sequence[str], height: float) -> tuple[Figure, list[Any]]:
    columns = min(len(tasks), 2)
    rows = -(-len(tasks) // columns)
    figure = new_figure(5.6 * columns, height * rows)
    return figure, [figure.add_subplot(rows, columns, at, title=task) for at, task in enumerate(tasks, 1)]


def _scores_figure(by_task: Mapping[str, list[Result]], scales: Mapping[str, Scale]) -> Figure:
    figure, panels = _panels(list(by_task), 1.0 + 0.3 * max(map(len, by_task.values())))
    for axes, (task, results) in zip(panels, by_task.items(), strict=True):
        for place, result in enumerate(results):
            mean, low, high = map(scales[task].score, result.win_share())
            seeds = [scales[task].score(run.win_share) for run in result.runs]
            axes.plot(seeds, [place] * len(seeds), "|", color="0.4")
            axes.errorbar(mean, place, xerr=[[mean - low], [high - mean]], fmt="o", color=f"C{place % 10}")
        for level, style in (0, ":"), (1, "--"):
            axes.axvline(level, color="0.3", linewidth=1, linestyle=style)
        labels = [printable(result.network) for result in results]
        axes.set_yticks(range(len(results)), labels, parse_math=False)
        axes.invert_yaxis()
    figure.supxlabel("score and its 95% interval, with a tick for each seed", fontsize="medium")
    return figure


def _curves_figure(by_task: Mapping[str, list[Result]], scales: Mapping[str, Scale]) -> Figure:
    figure, panels = _panels(list(by_task), 3.6 + 0.1 * max(map(len, by_task.values())))
    for axes, (task, results) in zip(panels, by_task.items(), strict=True):
        references = scales[task]._asdict()
        lines = draw_curves(axes, list(map(_curve, results)), references)
        labels = [*(printable(result.network) for result in results), *references]
        below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.18), "ncols": 2, "frameon": False}
        for text in axes.legend(lines, labels, fontsize="small", **below).get_texts():
            text.set_parse_math(False)
        axes.set(xlabel="million steps", ylabel="win share, with a thin line for each seed")
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def _curve(result: Result) -> Curve:
    seeds = [run.curve for run in result.runs]
    millions = [steps / 1e6 for steps in result.curve_steps]
    return Curve(result.network, millions, np.mean(seeds, axis=0).tolist(), seeds=seeds)
