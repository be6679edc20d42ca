"""`tsap sweep`."""

import sys

from tsap_agents._cli.console import interval, print_json, print_table
from tsap_agents._cli.options import (
    EXECUTOR_OPTIONS,
    JSON_OPTION,
    RULE_OPTIONS,
    TRAIN_OPTIONS,
    Option,
    Settings,
    only,
)
from tsap_agents._evaluation.evaluate import DEFAULT_GAMES
from tsap_agents._support.executors import open_executor
from tsap_agents._support.readers import path, read_value, wholes
from tsap_agents._sweeps.grid import read_grid, sweep
from tsap_agents._sweeps.job import JOB_READERS

OPTIONS = {
    "file": Option("the same as --config: shared settings, and a [grid] table of lists", path, "?"),
    "grid": Option(None, lambda table: table),
    "seeds": Option("the seeds to run each setting with, such as 0,1,2", wholes),
    "against": "whom each agent is evaluated against (default: counter)",
    "games": f"for each evaluation (default: {DEFAULT_GAMES})",
    "out": "the sweep's folder; finished jobs in it are kept (default: runs/sweep)",
    **JSON_OPTION,
    **EXECUTOR_OPTIONS,
    **TRAIN_OPTIONS,
    **RULE_OPTIONS,
}


def run(settings: Settings) -> int:
    grid = read_value("grid", settings.get("grid", {}), read_grid)
    if "seeds" in settings:
        grid["seed"] = list(settings["seeds"])
    if not grid:
        raise ValueError("there is nothing to sweep: give a TOML file with a [grid] table, or --seeds")
    out = settings.get("out", "runs/sweep")
    with open_executor(**only(settings, *EXECUTOR_OPTIONS)) as executor:
        rows = sweep(only(settings, *JOB_READERS), grid, out, executor=executor)

    def label(row: Settings) -> str:
        return ", ".join(f"{key}={row[key]}" for key in grid if key != "seed") or "all"

    if settings.get("json"):
        print_json({"out": out, "results": rows})
    else:
        groups = {label(row): row for row in rows if "error" not in row}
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
        print(f"Each run has its row in {out}/results.csv")
    failed = [row for row in rows if "error" in row]
    for row in failed:
        print(
            f"tsap: error: the job {label(row)}, seed={row['seed']} failed: {row['error']}", file=sys.stderr
        )
    return 1 if failed else 0
