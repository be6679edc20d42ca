"""The files of a benchmark's folder: a user's results, and beside them the shipped baselines."""

from collections.abc import Sequence
from pathlib import Path

from tsap_agents._benchmark.pictures import curves_figure, scores_figure
from tsap_agents._benchmark.results import Result
from tsap_agents._benchmark.scores import difference_rows, overall_rows, score_row
from tsap_agents._benchmark.tables import differences_table, overall_table, scores_table
from tsap_agents._support.csv import write_csv
from tsap_agents._support.figures import save_figure
from tsap_env import TASKS
from tsap_env._support.files import write_atomically


def with_baselines(
    results: Sequence[Result], baselines: Sequence[Result]
) -> tuple[list[Result], list[Result]]:
    """The results as they are shown, and the baselines that share a task and a budget with one of them."""
    newest_code = {result.network: result.code for result in results}
    own = [
        result if result.code == newest_code[result.network] else _marked(result, "earlier code")
        for result in results
    ]
    wanted = {(result.task, result.steps) for result in results}
    shipped = [base for base in baselines if (base.task, base.steps) in wanted and base not in results]
    return own, [_marked(base, "shipped") for base in shipped]


def _marked(result: Result, note: str) -> Result:
    return result._replace(network=f"{result.network}, {note}")


def write_report(folder: Path, own: Sequence[Result], shipped: Sequence[Result]) -> None:
    """Write each table as CSV, Markdown and LaTeX, and each picture as PNG and PDF."""
    everything = [*own, *shipped]
    panels = [
        panel
        for steps in sorted({result.steps for result in own})
        for task in TASKS
        if (panel := [result for result in everything if (result.task, result.steps) == (task, steps)])
    ]
    shown = [result for panel in panels for result in panel]
    differences = difference_rows([result for result in shown if result in own], shown)
    for name, rows, as_table in [
        ("scores", list(map(score_row, shown)), scores_table),
        ("overall", overall_rows(shown), overall_table),
        ("differences", differences, differences_table),
    ]:
        if rows:
            table = as_table(rows)
            write_csv(folder / f"{name}.csv", rows)
            write_atomically(folder / f"{name}.md", table.markdown())
            write_atomically(folder / f"{name}.tex", table.latex())
        else:  # Rows of an earlier call may have lost their rival, or their second task.
            for suffix in "csv", "md", "tex":
                (folder / f"{name}.{suffix}").unlink(missing_ok=True)
    for name, figure in {"scores": scores_figure(panels), "curves": curves_figure(panels)}.items():
        for suffix in "png", "pdf":
            save_figure(figure, folder / f"{name}.{suffix}")
