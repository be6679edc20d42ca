"""The benchmark's rows as tables of text, for a terminal, a notebook, Markdown and LaTeX."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tsap_agents._benchmark.scores import Row
from tsap_agents._support.notebooks import html_table
from tsap_agents._support.shell import printable

_LATEX_WORDS = {
    "\\": "backslash",
    "~": "asciitilde",
    "^": "asciicircum",
    "<": "less",
    ">": "greater",
    "|": "bar",
}


class Table(NamedTuple):
    """Its first `names` columns are set to the left, and the others to the right."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    names: int = 2

    def html(self) -> str:
        return html_table(self.caption, self.header, self.rows)

    def markdown(self) -> str:
        def line(texts: Sequence[str]) -> str:
            escaped = (re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", text) for text in texts)
            return f"| {' | '.join(escaped)} |\n"

        rule = line(["---" if side == "l" else "--:" for side in self._sides()])
        return "".join([line(self.header), rule, *map(line, self.rows)])

    def latex(self) -> str:
        def escaped(found: re.Match[str]) -> str:
            return rf"\text{_LATEX_WORDS[found[0]]}{{}}" if found[0] in _LATEX_WORDS else "\\" + found[0]

        def line(texts: Sequence[str]) -> str:
            return " & ".join(re.sub(r"[\\~^<>|&%$#_{}]", escaped, text) for text in texts) + r" \\"

        body = [r"\hline", line(self.header), r"\hline", *map(line, self.rows), r"\hline"]
        return "\n".join([rf"\begin{{tabular}}{{{self._sides()}}}", *body, r"\end{tabular}", ""])

    def _sides(self) -> str:
        return "l" * self.names + "r" * (len(self.header) - self.names)


def scores_table(rows: Sequence[Row]) -> Table:
    header = ["task", "network", "score", "95% interval", "win share", "seeds", "steps", "parameters"]
    header += ["CPU s a run"]
    cells = [
        [
            row["task"],
            *_network_and_score(row),
            f"{row['win_share']:.1%}",
            str(row["seeds"]),
            f"{row['steps']:,}",
            f"{row['parameters']:,}",
            f"{row['cpu_seconds']:.0f}",
        ]
        for row in rows
    ]
    if any(row["tuned"] for row in rows):
        header += ["tuning chose"]
        cells = [[*line, printable(row["tuned"])] for line, row in zip(cells, rows, strict=True)]
    caption = "Trained for far longer, the best player with no memory scores 0, and with a perfect one 1."
    return Table(caption, header, cells)


def overall_table(rows: Iterable[Row]) -> Table:
    header = "tasks", "network", "score", "95% interval", "steps"
    cells = [[row["tasks"], *_network_and_score(row), f"{row['steps']:,}"] for row in rows]
    return Table("The mean score over the tasks.", header, cells)


def differences_table(rows: Iterable[Row]) -> Table:
    header = "task", "network", "rival", "difference", "95% interval", "verdict", "steps"
    cells = [
        [
            row["task"],
            flagged(row["network"], row["reads_features"]),
            flagged(row["rival"], row["rival_reads_features"]),
            f"{row['difference']:+z.2f}",
            _interval(row, sign="+"),
            row["verdict"],
            f"{row['steps']:,}",
        ]
        for row in rows
    ]
    return Table(
        "The network's score less the rival's. It is clear if its interval excludes 0.", header, cells, 3
    )


def flagged(network: str, reads_features: bool) -> str:
    """A network's label as the tables and the pictures show it."""
    return printable(network) + (", reads features" if reads_features else "")


def _network_and_score(row: Row) -> list[str]:
    return [flagged(row["network"], row["reads_features"]), f"{row['score']:z.2f}", _interval(row)]


def _interval(row: Row, sign: str = "") -> str:
    if row["ci_low"] is None:
        return "needs two seeds"
    return f"{row['ci_low']:{sign}z.2f} to {row['ci_high']:{sign}z.2f}"


class Scores(list[Row]):
    """What `benchmark` returns, and describes. A notebook shows it as tables."""

    def __init__(self, rows: Iterable[Row], overall: Row | None, differences: list[Row]) -> None:
        super().__init__(rows)
        self.overall, self.differences = overall, differences

    def tables(self) -> list[Table]:
        """The scores, their mean, and for each rival the difference over all the tasks that it shares."""
        widest = {row["rival"]: row for row in self.differences}  # Each rival's last row.
        overall = overall_table([self.overall] if self.overall else [])
        return [
            table for table in (scores_table(self), overall, differences_table(widest.values())) if table.rows
        ]

    def _repr_html_(self) -> str:
        return "".join(table.html() for table in self.tables())
