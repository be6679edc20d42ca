"""`tsap sweep`."""

import sys
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any

from tsap_agents._cli.console import interval, print_json, print_table
from tsap_agents._cli.options import (
    EXECUTOR_OPTIONS,
    JSON_OPTION,
    RULE_OPTIONS,
    TRAIN_OPTIONS,
    TRUST_OPTIONS,
    Given,
    Option,
    Settings,
    only,
)
from tsap_agents._config.settings import flag
from tsap_agents._evaluation.evaluate import DEFAULT_GAMES
from tsap_agents._support.executors import open_executor
from tsap_agents._support.readers import names, path, switch, whole, wholes
from tsap_agents._support.shell import command_line, printable
from tsap_agents._sweeps.grid import read_grid, sweep
from tsap_agents._sweeps.job import JOB_READERS
from tsap_agents._sweeps.results import RESULTS_FILE

OPTIONS = {
    "file": Option("the same as --config: shared settings, and a [grid] table of lists", path, "?"),
    "grid": Option(None, lambda table: table),
    "seeds": Option("the seeds to run each setting with, such as 0,1,2", wholes),
    "against": Option("whom each agent is evaluated against (default: counter)", names),
    "games": Option(f"for each evaluation (default: {DEFAULT_GAMES})", whole),
    "correct_luck": Option("take the luck of the draws out of each evaluation, as in tsap eval", switch),
    "out": Option(
        "the sweep's folder; finished jobs in it are kept, and others go on (default: runs/sweep)", path
    ),
    **JSON_OPTION,
    **EXECUTOR_OPTIONS,
    **TRAIN_OPTIONS,
    **RULE_OPTIONS,
    **TRUST_OPTIONS,
}


def run(settings: Given) -> int:
    shared, grid = _split(settings)
    out = settings.get("out", "runs/sweep")
    with open_executor(**only(settings, *EXECUTOR_OPTIONS)) as executor:
        rows = sweep(shared, grid, out, executor=executor, **only(settings, *TRUST_OPTIONS))

    def label(row: Settings) -> str:
        return ", ".join(f"{key}={row[key]}" for key in grid if key != "seed") or "all"

    if settings.get("json"):
        print_json({"out": out, "results": rows})
    elif groups := {label(row): row for row in rows if "error" not in row}:
        print_table(
            ["setting", "seeds", "win share", "95% interval over seeds"],
            [
                [
                    name,
                    str(row["seeds"]),
                    f"{row['seeds_mean']:.2%}",
                    interval(row["seeds_ci_low"], row["seeds_ci_high"]),
                ]
                for name, row in groups.items()
            ],
        )
        print(f"Each run has its row in {command_line(Path(out, RESULTS_FILE))}")
        print(f"Draw the learning curves with: {command_line('tsap', 'plot', Path(out))}")
    failures = defaultdict(list)
    for row in rows:
        if "error" in row:
            failures[row["error"]].append(f"{label(row)}, seed={row['seed']}")
    for error, jobs in failures.items():
        which = f"the job {jobs[0]}" if len(jobs) == 1 else f"{len(jobs)} of {len(rows)} jobs"
        line = f"{which} failed: {error}. Finished jobs are kept, and the same command runs the rest"
        print(f"tsap: error: {printable(line)}", file=sys.stderr)
    return 1 if failures else 0


def _split(settings: Given) -> tuple[Settings, dict[str, list[Any]]]:
    """The shared settings and the grid. Here too a flag overrides the file."""
    shared, grid = only(settings, *JOB_READERS), read_grid(settings.get("grid", {}))
    if "seeds" in settings:
        if not settings["seeds"]:
            raise ValueError("seeds must hold one or more whole numbers")
        if "seed" in grid and "seeds" not in settings.flags:
            warnings.warn(f"seeds replaces the grid's seed = {grid['seed']}", stacklevel=1)
        grid["seed"] = list(settings["seeds"])
    if not grid:
        raise ValueError("there is nothing to sweep: give a TOML file with a [grid] table, or --seeds")
    for key in [key for key in grid if key in shared]:
        if key in settings.flags and not (key == "seed" and "seeds" in settings.flags):
            warnings.warn(f"{flag(key)} replaces the grid's {key} = {grid[key]}", stacklevel=1)
            grid[key] = [shared.pop(key)]
    return shared, grid
