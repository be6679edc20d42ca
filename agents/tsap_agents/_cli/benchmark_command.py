"""`tsap benchmark`."""

from pathlib import Path

from tsap_agents._benchmark.benchmark import benchmark
from tsap_agents._benchmark.report import HEADER, cells
from tsap_agents._cli.console import print_json, print_table
from tsap_agents._cli.options import EXECUTOR_OPTIONS, JSON_OPTION, Option, Settings, only, required, shared
from tsap_agents._support.executors import open_executor
from tsap_agents._support.readers import names, switch
from tsap_agents._support.shell import command_line
from tsap_env import TASKS

OPTIONS = {
    "network": "your module:Class, or mlp, gru, lstm, transformer or recurrent",
    "tasks": Option(f"some of {','.join(TASKS)} (default: all)", names),
    "quick": Option("train three seeds, not five", switch),
    **shared("network_options"),
    "learning_rate": "in place of the protocol's; the tables name it",
    "memory": "in place of the task's none: perfect measures the network's own ceiling",
    "out": "the benchmark's folder; finished runs in it are kept (default: runs/benchmark)",
    **JSON_OPTION,
    **EXECUTOR_OPTIONS,
}


def run(settings: Settings) -> None:
    network = required(settings, "network", "tsap benchmark --network gru")
    out = settings.get("out", "runs/benchmark")
    choices = only(settings, "tasks", "quick", "network_options", "learning_rate", "memory")
    with open_executor(**only(settings, *EXECUTOR_OPTIONS)) as executor:
        rows = benchmark(network, out, executor=executor, **choices)
    if settings.get("json"):
        print_json({"out": out, "results": rows})
        return
    print_table(HEADER, list(map(cells, rows)))
    print("A score is 0 with no memory and 1 with a perfect one.")
    print(
        f"The baselines are beside it in {command_line(Path(out, 'scores.md'))}, with pictures in that folder"
    )
