"""A grid of trainings, each evaluated, gathered in one CSV."""

import hashlib
import itertools
import math
import sys
import warnings
from collections.abc import Iterable, Mapping, Set
from concurrent.futures import Executor
from pathlib import Path
from time import monotonic
from typing import Any

from tsap_agents._config.config import CODE_SETTINGS
from tsap_agents._config.settings import (
    AGENT_KEYS,
    CONFIG_VERSION,
    default_settings,
    expand_game,
    listed,
    plain_key,
    plain_keys,
    read_setting,
)
from tsap_agents._migrations.settings import rename_values, todays_agent
from tsap_agents._players.trust import Trust
from tsap_agents._runs.identity import fingerprints, things_in
from tsap_agents._support.csv import write_csv
from tsap_agents._support.executors import describe, is_local, run_jobs
from tsap_agents._support.fingerprints import described_as, description_of, in_training
from tsap_agents._support.folders import locked, unless_refused
from tsap_agents._support.readers import text
from tsap_agents._support.shell import printable
from tsap_agents._sweeps.folder import SweepFolder
from tsap_agents._sweeps.job import JOB_READERS, Job, Order, run_job
from tsap_agents._sweeps.results import RESULTS_FILE, JobResult, read_own_rows, result_rows
from tsap_agents.networks._imports import name_of
from tsap_env._support.files import AnyPath

_MAX_JOBS = 10_000
_READERS = JOB_READERS | {"small_game": text}
_NOT_AXES = ("out", "workers", "scheduler", "json")
_WORK_PER_WRITE = 20  # After writing results.csv, this many times as long must pass before the next time.


def read_grid(grid: Any) -> dict[str, list[Any]]:
    """The checked values of each setting that varies."""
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

    A job that was interrupted goes on from its last checkpoint. One that fails gets a row with its `error`,
    and is tried again next time. A job whose code has been edited, or holds other values, is a new job.
    `out`/results.csv is written anew, and keeps the rows of earlier sweeps into the same folder.

    Args:
        settings: those that all jobs share: fields of `TrainConfig` and of `Rules`, and for the evaluation
            `against` ("counter"), `games` (100,000) and `correct_luck` (False), as in `evaluate`.
        grid: a list of values for each setting that varies. Put `seed` here for intervals across seeds.
        out: a folder that is new, empty, or an earlier sweep's.
        executor: runs the jobs. With None they run here in turn. On any executor but a thread pool or a
            process pool, such as Dask's, a job's files come back when it ends, so a lost job starts again.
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
    folder, allowed = SweepFolder(path), Trust.of(trust, trust_pickle)
    points = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    given = (folder.defaults | expand_game(shared | point) for point in points)
    jobs = [Job.of(rename_values(job, folder.config_version), folder.read_agent, allowed) for job in given]
    labels = [_labelled(point, job, axes) for point, job in zip(points, jobs, strict=True)]
    code = list({id(thing): thing for job in jobs for thing in things_in(job.code)}.values())
    with described_as(code, list(map(description_of, code))), in_training(code):  # Each is hashed only once.
        plans = _results_to_be(jobs)
        with locked(path):
            running = _Sweep(folder, jobs, plans, labels)
            _warn_of_old_defaults(folder, shared | axes, bool(running.waiting))
            rows = running.run(executor, allowed, progress)
    return [rows[name] | label for name, label in zip(running.names, labels, strict=True)]


def _labelled(point: dict[str, Any], job: Job, axes: Mapping[str, list[Any]]) -> dict[str, Any]:
    """A point of the grid as its row shows it. Code goes by its name, and namesakes are numbered."""
    labels = {"seed": job.settings["seed"]}
    for key in point.keys() & {*AGENT_KEYS, *CODE_SETTINGS}:
        if not all(isinstance(value, str) for value in listed(point[key])):
            alike = [id(value) for value in axes[key] if name_of(value) == name_of(point[key])]
            name, number = job.settings[key], alike.index(id(point[key])) + 1
            labels[key] = name if len(alike) == 1 else f"{name} #{number}"
    return point | labels


def _results_to_be(jobs: list[Job]) -> list[JobResult]:
    """What each job will be stored as, without its evaluation. Objects that look alike are refused."""
    plans, objects = [], dict[str, list[int]]()
    for job in jobs:
        copies = {name: files.copy_name for name, files in job.agents.items()}
        plans.append(JobResult(job.settings, copies, fingerprints(job.code), {}))
        ids = list(map(id, things_in(job.code)))
        if objects.setdefault(plans[-1].key(), ids) != ids:
            raise ValueError(
                "the grid has two classes, functions or agents of one name, with the same code and values: "
                "leave one out, or give each a name of its own"
            )
    return plans


def _warn_of_old_defaults(folder: SweepFolder, given: Mapping[str, Any], has_work: bool) -> None:
    kept = [
        f"{key}={folder.defaults[key]}"
        for key, today in default_settings().items()
        if has_work and key not in given and folder.defaults[key] != today
    ]
    if rename_values(given, folder.config_version) != rename_values(given, CONFIG_VERSION):
        kept.append(f"champion meaning {todays_agent('champion', folder.config_version)}")
    if kept:
        warnings.warn(
            f"{folder.path} keeps the defaults that it began with ({', '.join(kept)}), so that its runs "
            "can be compared. For today's, sweep into a new folder",
            stacklevel=3,
        )


class _Sweep:
    """The jobs of one call, among those that the folder holds already.

    Attributes:
        names: the folder of each point of the grid. A finished job keeps its own, whichever release ran it.
        waiting: the jobs that have no result yet, by name.
    """

    def __init__(
        self, folder: SweepFolder, jobs: list[Job], plans: list[JobResult], points: list[dict[str, Any]]
    ) -> None:
        self._folder, self._ended = folder, folder.read_finished(jobs)
        self._old_rows = read_own_rows(folder.path / RESULTS_FILE, self._ended.values())
        finished = {job.key(): name for name, job in self._ended.items() if job.settings}
        keys = [plan.key() for plan in plans]
        self.names = [finished.get(key) or hashlib.sha256(key.encode()).hexdigest()[:12] for key in keys]
        self.waiting = {
            name: job for name, job in zip(self.names, jobs, strict=True) if name not in self._ended
        }
        self._plans = dict(zip(self.names, plans, strict=True))
        self._points = dict(zip(self.names, points, strict=True))
        for name in (
            self._plans.keys() & self._ended.keys()
        ):  # Its row shows its agents as they are named now.
            self._ended[name] = self._plans[name]._replace(result=self._ended[name].result)

    def run(self, executor: Executor | None, trust: Trust, progress: bool) -> dict[str, dict[str, Any]]:
        """Run the waiting jobs. Returns the rows of results.csv by name."""
        names, runs = list(self.waiting), self._folder.path / "runs"
        orders = [Order.of(job, runs / name, trust, is_local(executor)) for name, job in self.waiting.items()]
        trained = {job._replace(code={}).key() for job in self._ended.values() if job.code}
        count = sum(self._plans[name]._replace(code={}).key() in trained for name in names)
        if count and progress:
            print(
                f"{count} of the jobs ran before, but their code or its values may have changed: "
                "they run anew, and the old rows stay",
                file=sys.stderr,
            )
        self._folder.begin()
        next_write = -math.inf
        for done, (position, future) in enumerate(run_jobs(run_job, orders, executor), 1):
            name, error = names[position], future.exception()
            result, files = ({"error": describe(error)}, {}) if error else future.result()
            self._ended[name] = self._plans[name]._replace(result=result)
            if not error:
                self._folder.store(name, self._ended[name], files)
            if (start := monotonic()) >= next_write:  # A write after each job would take quadratic time.
                self._write_rows()
                next_write = start + _WORK_PER_WRITE * (monotonic() - start)
            if progress and not isinstance(error, ConnectionError):  # That costs all jobs, and is told once.
                ending = printable(f"failed: {result['error']}") if error else "done"
                print(f"{done} of {len(names)}: {self._points[name]} {ending}", file=sys.stderr)
        return self._write_rows()

    def _write_rows(self) -> dict[str, dict[str, Any]]:
        rows = result_rows(self._ended, self._points, self._old_rows)
        with unless_refused("a later job writes it, and so does running the sweep again"):
            write_csv(self._folder.path / RESULTS_FILE, rows.values())
        return rows
