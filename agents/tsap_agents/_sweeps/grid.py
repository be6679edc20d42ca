"""A grid of trainings, each evaluated, gathered in one CSV."""

import itertools
import math
import sys
import warnings
from collections.abc import Iterable, Mapping, Set
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from tsap_agents._config.config import CODE_SETTINGS
from tsap_agents._config.old_defaults import frozen_name
from tsap_agents._config.settings import (
    AGENT_KEYS,
    default_settings,
    expand_game,
    listed,
    plain_key,
    plain_keys,
    read_setting,
)
from tsap_agents._players.trust import trusting
from tsap_agents._runs.identity import as_key, things_in
from tsap_agents._support.csv import write_csv
from tsap_agents._support.executors import describe, run_jobs
from tsap_agents._support.fingerprints import in_training
from tsap_agents._support.folders import locked, unless_refused
from tsap_agents._support.readers import text
from tsap_agents._support.shell import printable
from tsap_agents._sweeps.folder import SweepFolder
from tsap_agents._sweeps.job import JOB_READERS, Parcel, SweepJob, run_job
from tsap_agents._sweeps.results import RESULTS_FILE, JobResult, result_rows
from tsap_agents.networks._imports import name_of
from tsap_env._support.files import AnyPath

_MAX_JOBS = 10_000
_READERS = JOB_READERS | {"small_game": text}
_NOT_AXES = ("out", "workers", "scheduler", "json")


def read_grid(grid: Any) -> dict[str, list[Any]]:
    if not isinstance(grid, Mapping):
        raise ValueError(
            f"the grid must be a table of lists, such as memory = ['perfect', 'none'], not {grid!r}"
        )
    for key in grid:
        if plain_key(key) in _NOT_AXES:
            raise ValueError(f"{key} cannot differ between jobs: put it above [grid]")
    try:
        axes = plain_keys(grid, [*_READERS, "seeds"])
    except ValueError as error:
        raise ValueError(f"in the grid: {error}") from None
    if {"seed", "seeds"} <= axes.keys():
        raise ValueError("the grid has both seed and seeds: keep one")
    read = {}
    for key, given in axes.items():
        is_a_list = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping | Set)
        values = list(itertools.islice(given, _MAX_JOBS + 1)) if is_a_list else []
        if not values:
            raise ValueError(
                f"in the grid, {key} must be a list of one or more values, not {given!r}. "
                "A setting that all jobs share goes above [grid]"
            )
        if len(values) > _MAX_JOBS:
            raise ValueError(f"the grid has too many values of {key}; the limit is {_MAX_JOBS:,} jobs")
        key = "seed" if key == "seeds" else key
        read[key] = [read_setting(key, value, _READERS[key]) for value in values]
    return read


def sweep(
    settings: Mapping[str, Any],
    grid: Mapping[str, Iterable[Any]],
    out: AnyPath,
    *,
    executor: Executor | None = None,
    progress: bool = True,
    trust: bool = False,
    trust_pickle: bool = False,
) -> list[dict[str, Any]]:
    """Train and evaluate each combination in `grid`. Jobs already finished in `out` are not run again.

    A job that fails gets a row with its `error`, and is tried again next time. `out`/results.csv keeps the
    rows of earlier sweeps into the same folder too, and is written anew. A job whose code has been edited, or
    holds other values, is a new job.

    Args:
        settings: those that all jobs share: fields of `TrainConfig` and of `Rules`, and for the evaluation
            `against` ("counter"), `games` (100,000) and `correct_luck` (False), as in `evaluate`.
        grid: a list of values for each setting that varies. Put `seed` here for intervals across seeds.
        out: a folder that is new, empty, or an earlier sweep's.
        executor: runs the jobs. They take their agents and your code along. With None they run here in turn.
        progress: report each finished job on standard error.
        trust: let the files of agents that are given by path run code, as in `load`.
        trust_pickle: let an agent be a Stable-Baselines3 .zip, which can run any code.

    Returns:
        A row for each combination: its values; `run`, its folder within `out`; the fields of its
        `Evaluation`; and `seeds`, `seeds_mean`, `seeds_ci_low` and `seeds_ci_high`, over all the finished
        runs in `out` that differ from it only in their seed.

    Raises:
        ValueError: a setting is bad, or `out` is in use or holds files that would be replaced. No job ran.

    Example:
        >>> rows = sweep({"steps": 2_000, "games": 100}, {"seed": [0, 1]}, "runs/grid", progress=False)
    """
    if not isinstance(settings, Mapping):
        raise TypeError(f"settings must be a dict, such as {{'steps': 1_000_000}}, not {settings!r}")
    shared = {
        key: read_setting(key, value, _READERS[key]) for key, value in plain_keys(settings, _READERS).items()
    }
    axes, path = read_grid(grid), Path(out).expanduser()
    count = math.prod(map(len, axes.values()))
    if count > _MAX_JOBS:
        raise ValueError(f"the grid has {count:,} jobs; the limit is {_MAX_JOBS:,}")
    for key in axes.keys() & shared.keys():
        warnings.warn(
            f"{key} is in the grid, so {key} = {shared[key]!r} outside it is not used", stacklevel=2
        )
    if not path.exists():
        _plan(SweepFolder.open(path), shared, axes)  # A bad grid leaves no folder behind.
    elif not path.is_dir():
        raise ValueError(f"{path} is a file, and a folder is needed")
    with locked(path), trusting(trust_pickle, trust):
        folder = SweepFolder.open(path)
        jobs, points = _plan(folder, shared, axes)
        _warn_of_old_defaults(folder, shared | axes, jobs)
        code = {id(thing): thing for job in jobs.values() for thing in things_in(job.code)}
        with in_training(list(code.values())):
            return _run(folder, jobs, points, executor, progress)


def _plan(
    folder: SweepFolder, shared: Mapping[str, Any], axes: Mapping[str, list[Any]]
) -> tuple[dict[str, SweepJob], dict[str, dict[str, Any]]]:
    """The jobs by name, and the point of the grid that each stands for."""
    combinations = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    planned = [
        SweepJob.of(folder.defaults | expand_game({**shared, **point}), folder.read_agent)
        for point in combinations
    ]
    jobs: dict[str, SweepJob] = {}
    points = {}
    for name, job, point in zip(folder.name_jobs(planned), planned, combinations, strict=True):
        if list(map(id, things_in(jobs.setdefault(name, job).code))) != list(map(id, things_in(job.code))):
            raise ValueError(
                "the grid has two classes, functions or agents of one name, with the same code and values: "
                "leave one out, or give each a name of its own"
            )
        for key in point.keys() & {*AGENT_KEYS, *CODE_SETTINGS}:
            if not all(isinstance(one, str) for one in listed(point[key])):
                point[key] = _label(job.settings[key], point[key], axes[key])
        points[name] = point | {"seed": job.settings["seed"]}
    return jobs, points


def _label(name: Any, value: Any, axis: list[Any]) -> Any:
    """Code goes by its name in the results. Several of one kind, such as lambdas, are numbered too."""
    alike = [one for one in axis if name_of(one) == name_of(value)]
    return name if len(alike) == 1 else f"{name} #{[one is value for one in alike].index(True) + 1}"


def _warn_of_old_defaults(
    folder: SweepFolder, given: Mapping[str, Any], jobs: Mapping[str, SweepJob]
) -> None:
    today, has_work = default_settings(), jobs.keys() - folder.finished.keys()
    kept = [
        f"{key}={folder.defaults.get(key)}"
        for key in today
        if has_work and key not in given and folder.defaults.get(key) != today[key]
    ]
    named = {name for job in jobs.values() for key in AGENT_KEYS for name in listed(job.settings.get(key))}
    kept += [
        f"{one} meaning {old}" for one in named if (old := frozen_name(one, folder.config_version)) != one
    ]
    if kept:
        warnings.warn(
            f"{folder.path} keeps the defaults that it began with ({', '.join(kept)}), so that its runs "
            "can be compared. For today's, sweep into a new folder",
            stacklevel=3,
        )


def _run(
    folder: SweepFolder,
    jobs: Mapping[str, SweepJob],
    points: Mapping[str, dict[str, Any]],
    executor: Executor | None,
    progress: bool,
) -> list[dict[str, Any]]:
    waiting = [name for name in jobs if name not in folder.finished]
    failed: dict[str, JobResult] = {}

    def outcome(name: str, result: dict[str, Any]) -> JobResult:
        return JobResult(jobs[name].settings, jobs[name].copies, jobs[name].fingerprints, result)

    for name in jobs.keys() & folder.finished.keys():  # Its row shows it as it is named now.
        folder.finished[name] = outcome(name, folder.finished[name].result)
    parcels = [Parcel.of(jobs[name], folder.config_version) for name in waiting]

    def write_results() -> list[dict[str, Any]]:
        rows = result_rows(folder.finished | failed, points, folder.rows)
        with unless_refused("the next job writes it, and so does running the sweep again"):
            write_csv(folder.path / RESULTS_FILE, rows.values())
        return [rows[name] for name in points if name in rows]

    known = {as_key(one.settings): one.code for one in folder.finished.values()}
    edited = sum(
        known.get(as_key(jobs[name].settings), {}) not in ({}, jobs[name].fingerprints) for name in waiting
    )
    if edited and progress:
        print(f"{edited} of the jobs ran with other code or values, and run anew", file=sys.stderr)
    folder.begin()
    for done, (position, future) in enumerate(run_jobs(run_job, parcels, executor), 1):
        name, error = waiting[position], future.exception()
        if error:
            failed[name] = outcome(name, {"error": describe(error)})
        else:
            result, files = future.result()
            folder.store(name, outcome(name, result), files)
        if isinstance(error, ConnectionError):  # It costs every waiting job at once, and is reported once.
            continue
        write_results()
        if progress:
            ending = printable(f"failed: {describe(error)}") if error else "done"
            print(f"{done} of {len(waiting)}: {points[name]} {ending}", file=sys.stderr)
    return write_results()
