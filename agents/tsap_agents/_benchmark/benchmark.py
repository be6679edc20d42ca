"""The whole protocol for one network: check it, tune it, sweep its seeds on each task, and report."""

import functools
import itertools
import sys
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from tsap_agents._benchmark.entrant import rehearse
from tsap_agents._benchmark.protocol import QUICK_SEEDS, SEEDS, settings_for
from tsap_agents._benchmark.report import with_baselines, write_report
from tsap_agents._benchmark.results import (
    RESULTS_FILE,
    Result,
    Run,
    read_results,
    shipped_baselines,
    write_results,
)
from tsap_agents._benchmark.scores import difference_rows, overall_rows, score_row
from tsap_agents._benchmark.tables import Scores
from tsap_agents._benchmark.tuning import best_of, tuning_grid, tuning_settings
from tsap_agents._runs.identity import own_code, things_in
from tsap_agents._runs.run_record import METRICS_FILE
from tsap_agents._support.csv import read_csv
from tsap_agents._support.fingerprints import fingerprint, in_training
from tsap_agents._support.folders import locked, require_empty, unless_refused
from tsap_agents._sweeps.grid import sweep
from tsap_agents.networks._network import Network
from tsap_env import TASKS
from tsap_env._support.checks import MAX_SEED, one_of, whole_number
from tsap_env._support.files import AnyPath

_MAX_SEEDS = 1_000


def benchmark(
    network: type[Network] | str,
    out: AnyPath,
    tasks: str | Iterable[str] | None = None,
    *,
    steps: int | None = None,
    seeds: Iterable[int] | None = None,
    quick: bool = False,
    tune: bool | Mapping[str, Iterable[Any]] = False,
    network_options: Mapping[str, Any] | None = None,
    learning_rate: float | None = None,
    memory: str | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Scores:
    """Score a network's memory, and compare it with the stock networks and with the others in `out`.

    Each task is a sweep in `out`/TASK, so finished runs are kept and interrupted ones go on. `out` gathers
    the results of all calls. A new result replaces that of the same network, task and steps. Results from
    other code of that network are marked "earlier code". The tables (scores, overall and differences, as
    .csv, .md and .tex) and the pictures (scores and curves, as .png and .pdf) are written anew.

    Args:
        network: a `Network` subclass, its "module:Class", or a name such as "gru".
        out: a folder that is new, empty, or an earlier benchmark's.
        tasks: names in `tsap_env.TASKS`. None is all of them.
        steps: the budget of each run. None is 2**20, the budget of the shipped baselines.
        seeds: a run is trained with each. None is 0 to 4.
        quick: train the seeds 0 to 2 only. The score means the same, and its interval is wider.
        tune: first search for the best training settings, in `out`/tuning. True searches the grid that the
            tuned baselines got. Or give your own, such as `{"learning_rate": [0.003, 0.01]}`.
        network_options: keywords for the network's constructor.
        learning_rate: in place of the protocol's.
        memory: in place of the task's "none". With "perfect" you see what the network's forgetting costs.
        executor: runs a task's seeds, as in `sweep`. With None they run here in turn.
        progress: report each finished run on standard error.

    Returns:
        A list with a dict for each task: `task`; `network`, a label that names each change to the protocol;
        `score`, which is 0 at the floor and 1 at the ceiling, with `ci_low` and `ci_high`, its 95% interval
        over the `seeds`; `win_share`, and `floor` and `ceiling` as win shares; `steps`; `tuned`, what tuning
        chose; `reads_features`; `parameters`; and a run's mean `cpu_seconds`.

        The list's attribute `overall` is a dict with the mean `score` over the tasks, `ci_low` and `ci_high`.
        It is None for one task. `differences` is a list with a dict for each `rival` and `task`, where the
        task "all" is the mean. Each has the `difference` of the scores, `ci_low`, `ci_high`, and a `verdict`:
        "better", "worse" or "not clear". With one seed, these intervals are None. Each also has
        `reads_features` and `rival_reads_features`.

    Raises:
        ValueError: an argument cannot be used, and nothing was trained. That includes a network that reads
            `inputs.history`. Or a run failed, and the finished ones are kept.

    Example:
        >>> (medium,) = benchmark("gru", "runs/gru", tasks=["medium"], quick=True)
    """
    path, baselines = Path(out).expanduser(), shipped_baselines()
    given = {
        "steps": steps,
        "network_options": network_options,
        "learning_rate": learning_rate,
        "memory": memory,
    }
    changes = {"network": network} | {key: value for key, value in given.items() if value is not None}
    seeds, grid = _seeds(seeds, quick), tuning_grid(tune, fixed=changes)
    if not (path / RESULTS_FILE).exists():
        require_empty(path)
    own_things = things_in(own_code({"network": network}))
    code = "".join(map(fingerprint, own_things))
    with in_training(own_things):
        entrants = [rehearse(task, changes, grid, code) for task in _task_names(tasks)]

    run_sweep = functools.partial(_sweep, path, executor=executor, progress=progress)
    with locked(path):
        earlier = read_results(path / RESULTS_FILE) if (path / RESULTS_FILE).exists() else []
        results = {result.key: result for result in earlier}
        write_results(path / RESULTS_FILE, earlier)  # It marks the folder as a benchmark's.
        tuned = (
            best_of(run_sweep("tuning", tuning_settings(changes, grid, seeds), grid), grid) if grid else {}
        )
        for entrant in entrants:
            rows = run_sweep(entrant.task, settings_for(entrant.task) | changes | tuned, {"seed": seeds})
            results.pop(entrant.key, None)  # The file keeps the results in the order of their making.
            results[entrant.key] = _with_runs(entrant._replace(tuned=tuned), path / entrant.task, rows)
            write_results(path / RESULTS_FILE, results.values())
        own, shipped = with_baselines(list(results.values()), baselines)
        with unless_refused("close it, and the same command writes the tables"):
            write_report(path, own, shipped)
    new = [results[entrant.key] for entrant in entrants]
    overall = next(iter(overall_rows(new)), None)
    return Scores(map(score_row, new), overall, difference_rows(new, [*own, *shipped]))


def _task_names(tasks: Any) -> list[str]:
    given = TASKS if tasks is None else [tasks] if isinstance(tasks, str) else tasks
    if not isinstance(given, Iterable) or not (names := [one_of("task", name, TASKS) for name in given]):
        raise ValueError(f"tasks must be a list of one or more of {', '.join(TASKS)}, not {tasks!r}")
    return list(dict.fromkeys(names))


def _seeds(seeds: Any, quick: bool) -> list[int]:
    if seeds is None:
        return list(QUICK_SEEDS if quick else SEEDS)
    if quick:
        raise ValueError("quick chooses the seeds 0, 1 and 2: leave out either quick or seeds")
    is_a_list = isinstance(seeds, Iterable) and not isinstance(seeds, str)
    given = list(itertools.islice(seeds, _MAX_SEEDS + 1)) if is_a_list else []
    numbers = [whole_number("a seed", seed, 0, MAX_SEED) for seed in given]
    if not 0 < len(numbers) <= _MAX_SEEDS or len(set(numbers)) < len(numbers):
        raise ValueError(f"seeds must be a list of 1 to {_MAX_SEEDS:,} different numbers, not {seeds!r}")
    return numbers


def _sweep(
    out: Path,
    name: str,
    settings: Mapping[str, Any],
    grid: Mapping[str, Iterable[Any]],
    executor: Executor | None,
    progress: bool,
) -> list[dict[str, Any]]:
    if progress:
        print(f"{name}:", file=sys.stderr)
    return sweep(settings, grid, out / name, executor=executor, progress=progress)


def _with_runs(entrant: Result, folder: Path, rows: list[dict[str, Any]]) -> Result:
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
    return entrant._replace(curve_steps=[int(point["steps"]) for point in points], runs=runs)
