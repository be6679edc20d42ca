"""`tsap benchmark`."""

from pathlib import Path
from typing import Any

from tsap_agents._benchmark.benchmark import benchmark
from tsap_agents._cli.console import print_json, print_table
from tsap_agents._cli.options import EXECUTOR_OPTIONS, JSON_OPTION, Option, Settings, only, required, shared
from tsap_agents._support.executors import open_executor
from tsap_agents._support.readers import keywords, names, switch, whole, wholes
from tsap_agents._support.shell import command_line
from tsap_env import TASKS

OPTIONS = {
    "network": "your module:Class, or mlp, gru, lstm, mingru, lru, deltanet, transformer or recurrent",
    "tasks": Option(f"some of {','.join(TASKS)} (default: all)", names),
    "steps": Option("the budget of each run; the long track has 8388608 (default: 1048576)", whole),
    "seeds": Option("a list of seeds, with a run for each (default: 0,1,2,3,4)", wholes),
    "quick": Option("the same as --seeds 0,1,2", switch),
    "tune": Option("first choose the learning rate and lambda, as for the tuned baselines", switch),
    "tune_grid": Option("tune over your own values, such as 'learning_rate=[0.003,0.01]'", keywords),
    **shared("network_options"),
    "learning_rate": "in place of the protocol's; the tables name it",
    "memory": "in place of the task's none: perfect shows what the network's forgetting costs",
    "out": "the benchmark's folder; finished runs in it are kept (default: runs/benchmark)",
    **JSON_OPTION,
    **EXECUTOR_OPTIONS,
}


def run(settings: Settings) -> None:
    network = required(settings, "network", "tsap benchmark --network gru")
    out = settings.get("out", "runs/benchmark")
    choices = only(settings, "tasks", "steps", "seeds", "quick", "network_options", "learning_rate", "memory")
    if "tune_grid" in settings and settings.get("tune") is False:
        raise ValueError("--tune-grid asks for tuning and --no-tune for none: leave out one of them")
    tune: Any = settings.get("tune_grid", settings.get("tune", False))
    with open_executor(**only(settings, *EXECUTOR_OPTIONS)) as executor:
        scores = benchmark(network, out, tune=tune, executor=executor, **choices)
    if settings.get("json"):
        print_json(
            {"out": out, "results": scores, "overall": scores.overall, "differences": scores.differences}
        )
        return
    for table in scores.tables():
        print(table.caption)
        print_table(table.header, table.rows)
        print()
    if not scores.differences:
        print("No other network has these tasks and steps. To compare, score one into the same folder.")
    if any(row["verdict"] == "not clear" for row in scores.differences):
        print("More --seeds or --tasks narrow the intervals. Finished runs are kept.")
    print(f"All the tables and pictures are in {command_line(Path(out))}")
