"""What the study scripts share: their flags, their deals, and where their runs, data and pictures go."""

import argparse
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from tsap_agents import Evaluation, TrainConfig, resume, train
from tsap_agents._support.csv import write_csv
from tsap_agents._support.figures import save_figure

SEED = 2026  # Of the deals that figures are measured on. No setting or weight was chosen on them.


class Study:
    def __init__(self, description: str | None, games: int, **more: Any) -> None:
        parser = argparse.ArgumentParser(description=description)
        for name, default in {"agent": "champion", "games": games, "out": Path("docs/data"), **more}.items():
            parser.add_argument(f"--{name}", type=type(default), default=default, help="default: %(default)s")
        self.options = parser.parse_args()
        self.agent: str = self.options.agent
        self.games: int = self.options.games
        self.options.out.mkdir(parents=True, exist_ok=True)

    def trained(self, name: str, config: TrainConfig) -> Path:
        """A run under `--runs`. One that an earlier call left is finished, not begun again."""
        run = self.options.runs / f"{name}-{config.steps}"
        if run.exists():
            resume(run)
        else:
            train(config, run)
        return run

    def table(self, name: str, rows: Iterable[Mapping[str, Any]]) -> None:
        path = self.options.out / f"{name}.csv"
        write_csv(path, rows)
        print(f"Wrote {path}")

    def picture(self, name: str, figure: Figure) -> None:
        path = self.options.out / f"{name}.png"
        save_figure(figure, path)
        print(f"Wrote {path}")


def measured(result: Evaluation, **labels: Any) -> dict[str, Any]:
    """A row of a table, which is also printed."""
    row = labels | {name: value for name, value in vars(result).items() if name not in labels}
    print(
        *labels.values(), f"{result.win_share:.2%} ({result.ci_low:.2%} to {result.ci_high:.2%})", flush=True
    )
    return row
