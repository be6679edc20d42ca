"""The whole protocol for one network: check it, sweep its seeds on each task, and report."""

import sys
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from tsap_agents._benchmark.protocol import QUICK_SEEDS, SEEDS, settings_for
from tsap_agents._benchmark.report import Scores, write_report
from tsap_agents._benchmark.results import (
    RESULTS_FILE,
    Result,
    Run,
    read_results,
    scored,
    shipped_baselines,
    write_results,
)
from tsap_agents._config.settings import config_from
from tsap_agents._runs.identity import own_code, things_in
from tsap_agents._runs.run_record import METRICS_FILE
from tsap_agents._sb3.ppo import SelfPlayPPO
from tsap_agents._support.csv import read_csv
from tsap_agents._support.fingerprints import fingerprint, in_training
from tsap_agents._support.folders import locked, require_empty, unless_refused
from tsap_agents._support.threads import torch_threads
from tsap_agents._sweeps.grid import sweep
from tsap_agents.networks._imports import name_of
from tsap_agents.networks._network import Network, sees_hidden
from tsap_env import TASKS
from tsap_env._support.checks import one_of
from tsap_env._support.files import AnyPath

_REHEARSAL = {"num_envs": 4, "n_steps": 16}


def benchmark(
    network: type[Network] | str,
    out: AnyPath,
    tasks: str | Iterable[str] | None = None,
    *,
    quick: bool = False,
    network_options: Mapping[str, Any] | None = None,
    learning_rate: float | None = None,
    memory: str | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> list[dict[str, Any]]:
    """Score a network's memory: train it on each task by the fixed protocol, with five seeds.

    Each task is a sweep in `out`/TASK, so finished runs are kept and interrupted ones go on. `out` gathers
    the results of all calls. A new result replaces that of the same network on the same task, and results
    from other code of that network are marked "earlier code". The tables (scores.csv, .md and .tex) and the
    pictures (scores and curves, as .png and .pdf) are written anew, with the shipped baselines in them.

    Args:
        network: a `Network` subclass, its "module:Class", or a name such as "gru".
        out: a folder that is new, empty, or an earlier benchmark's.
        tasks: names in `tsap_env.TASKS`. None is all four.
        quick: train the first three seeds only. The score means the same, and its interval is wider.
        network_options: keywords for the network's constructor.
        learning_rate: in place of the protocol's.
        memory: in place of the task's "none". With "perfect" you measure the network's own ceiling.
        executor: runs a task's seeds, as in `sweep`. With None they run here in turn.
        progress: report each finished run on standard error.

    Returns:
        A dict for each task: `task`; `network`, a label that names any of the three changes above; `score`,
        which is 0 at the floor and 1 at the ceiling, with `ci_low` and `ci_high`, its 95% interval over the
        `seeds`; `win_share`, and `floor` and `ceiling` as win shares; `parameters`; and the mean
        `cpu_seconds` of a run's learning.

    Raises:
        ValueError: a task, the network or `out` cannot be used, and nothing was trained. That includes a
            network that reads `inputs.history`. Or a run failed, and the finished ones are kept.

    Example:
        >>> (medium,) = benchmark("gru", "runs/gru", tasks=["medium"], quick=True)
    """
    path, baselines = Path(out).expanduser(), shipped_baselines()
    given = {"network_options": network_options, "learning_rate": learning_rate, "memory": memory}
    changes = {key: value for key, value in given.items() if value is not None}
    plans = {task: settings_for(task) | {"network": network} | changes for task in _task_names(tasks)}
    if not (path / RESULTS_FILE).exists():
        require_empty(path)
    own = things_in(own_code({"network": network}))
    code = "".join(map(fingerprint, own))
    with in_training(own):
        entrants = {task: _rehearse(task, settings) for task, settings in plans.items()}

    with locked(path):
        earlier = read_results(path / RESULTS_FILE) if (path / RESULTS_FILE).exists() else []
        results = {(result.task, result.network): result for result in earlier}
        write_results(path / RESULTS_FILE, earlier)  # It marks the folder as a benchmark's.
        for task, (label, parameters) in entrants.items():
            if progress:
                print(f"{task}:", file=sys.stderr)
            grid = {"seed": QUICK_SEEDS if quick else SEEDS}
            rows = sweep(plans[task], grid, path / task, executor=executor, progress=progress)
            results.pop((task, label), None)  # The file keeps the results in the order of their making.
            results[task, label] = Result(task, label, parameters, *_read_runs(path / task, rows), code)
            write_results(path / RESULTS_FILE, results.values())
        with unless_refused("close it, and the same command writes the tables"):
            write_report(path, list(results.values()), baselines)
    return Scores(scored(results[task, label], baselines) for task, (label, _) in entrants.items())


def _task_names(tasks: Any) -> list[str]:
    given = TASKS if tasks is None else [tasks] if isinstance(tasks, str) else tasks
    if not isinstance(given, Iterable) or not (names := [one_of("task", name, TASKS) for name in given]):
        raise ValueError(f"tasks must be a list of one or more of {', '.join(TASKS)}, not {tasks!r}")
    return names


def _rehearse(task: str, settings: Mapping[str, Any]) -> tuple[str, int]:
    """Make one tiny update, to show a network's faults at once. Returns its label and its size."""
    config = config_from({**settings, **_REHEARSAL})
    with torch_threads(config.threads):
        network = SelfPlayPPO(config).learn(1).snapshot().network
    if network.history_length:
        raise ValueError(
            f"{type(network).__name__} reads inputs.history, which recalls the cards for it, so its score "
            "would say nothing of its memory. Give it an initial_state, and no history_length"
        )
    protocol = settings_for(task)
    changed = {
        key: value for key in ("learning_rate", "memory") if (value := vars(config)[key]) != protocol[key]
    }
    notes = [f"{key}={value}" for key, value in sorted({**(config.network_options or {}), **changed}.items())]
    notes += ["trained on the hidden cards"] if sees_hidden(network) else []
    name = config.network if isinstance(config.network, str) else name_of(config.network)
    parameters = sum(weight.numel() for weight in network.parameters())
    return name.removeprefix("__main__:") + (f" ({', '.join(notes)})" if notes else ""), parameters


def _read_runs(folder: Path, rows: list[dict[str, Any]]) -> tuple[list[int], list[Run]]:
    """The steps at which the learning curves were measured, and the runs."""
    if failed := [row for row in rows if "error" in row]:
        raise ValueError(
            f"{len(failed)} of the {len(rows)} runs in {folder} failed: {failed[0]['error']}. "
            "Finished runs are kept, and the same command runs the rest"
        )
    runs = []
    for row in rows:
        points = [point for point in read_csv(folder / row["run"] / METRICS_FILE) if point["win_share"]]
        measured = (row[name] for name in ("seed", "win_share", "ci_low", "ci_high"))
        curve = [float(point["win_share"]) for point in points]
        runs.append(Run._make([*measured, float(points[-1]["cpu_seconds"]), curve]))
    return [int(point["steps"]) for point in points], runs
