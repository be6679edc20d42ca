"""A grid of trainings, each evaluated, gathered in one CSV."""

import hashlib
import itertools
import json
import math
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np

from tsap_agents._evaluation.duplicate import Tally
from tsap_agents._support.csv import write_csv
from tsap_agents._support.executors import run_jobs
from tsap_agents._support.folders import locked, require_empty
from tsap_agents._sweeps.job import JOB_READERS, SweepJob, run_job
from tsap_agents._training.settings import plain_keys, read_settings, read_value, settings_of
from tsap_env._support.files import AnyPath, parse_document, read_text, write_atomically

_FORMAT = "tsap-sweep-result"
_VERSION = 1
_MAX_JOBS = 10_000


def read_grid(grid: Any) -> dict[str, list[Any]]:
    if not isinstance(grid, Mapping):
        raise ValueError("a table of lists, such as [grid] with memory = ['perfect', 'none']")
    axes = plain_keys(grid, JOB_READERS)
    for name, values in axes.items():
        if isinstance(values, str) or not isinstance(values, Sequence) or not values:
            raise ValueError(f"a table in which {name} is a list of one or more values")
    return {
        name: [read_value(name, value, JOB_READERS[name]) for value in values]
        for name, values in axes.items()
    }


def sweep(
    settings: Mapping[str, Any],
    grid: Mapping[str, Sequence[Any]],
    out: AnyPath,
    *,
    executor: Executor | None = None,
    progress: bool = True,
) -> list[dict[str, Any]]:
    """Train and evaluate each combination in `grid`, and return the rows of `out`/results.csv.

    The keys of both mappings are those of a config file, with `against` and `games` for the evaluation.
    Put `seed` in the grid for intervals across seeds. Jobs already finished in `out` are not run again.
    A job that fails gets a row with its `error`, and is tried again next time.
    """
    shared, axes = read_settings(settings, JOB_READERS), read_value("grid", grid, read_grid)
    count = math.prod(map(len, axes.values()))
    if count > _MAX_JOBS:
        raise ValueError(f"the grid has {count:,} jobs; the limit is {_MAX_JOBS:,}")
    folder, jobs, points = Path(out), {}, {}
    for values in itertools.product(*axes.values()):
        point = dict(zip(axes, values, strict=True))
        job = SweepJob.of(shared | point)
        jobs[_name(job)], points[_name(job)] = job, point | {"seed": job.config.seed}
    if not (folder / "runs").is_dir():
        require_empty(folder)
    with locked(folder):
        (folder / "runs").mkdir(exist_ok=True)
        results = {name: _stored_result(folder / "runs" / name) for name in jobs}
        waiting = [name for name, result in results.items() if result is None]
        finishing = run_jobs(run_job, [jobs[name] for name in waiting], executor)
        for done, (position, future) in enumerate(finishing, 1):
            name = waiting[position]
            if error := future.exception():
                results[name] = {"error": f"{type(error).__name__}: {error}"}
            else:
                results[name] = _store(folder / "runs" / name, *future.result())
            write_csv(folder / "results.csv", _rows(points, results))
            if progress:
                print(
                    f"{done} of {len(waiting)}: {points[name]} {'failed' if error else 'done'}",
                    file=sys.stderr,
                )
        write_csv(folder / "results.csv", _rows(points, results))
    return _rows(points, results)


def _name(job: SweepJob) -> str:
    """Changes with any setting, so that an edited grid never reuses a result that it did not ask for."""
    files = [hashlib.sha256(content).hexdigest() for files in job.agents.values() for content in files]
    settings = json.dumps([settings_of(job.config), job.against, job.games, files], sort_keys=True)
    return hashlib.sha256(settings.encode()).hexdigest()[:12]


def _stored_result(run: Path) -> dict[str, Any] | None:
    path = run / "result.json"
    if not path.exists():
        return None
    return parse_document(read_text(path, "result"), _FORMAT, _VERSION, f"the result {path}").get("result")


def _store(run: Path, result: dict[str, Any], files: dict[str, bytes]) -> dict[str, Any]:
    for name, content in files.items():
        (run / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(run / name, content)
    # Last, because it marks the job as finished.
    write_atomically(
        run / "result.json", json.dumps({"format": _FORMAT, "format_version": _VERSION, "result": result})
    )
    return result


def _rows(
    points: dict[str, dict[str, Any]], results: Mapping[str, dict[str, Any] | None]
) -> list[dict[str, Any]]:
    """A row per finished or failed job, with the mean and interval over the seeds that share its settings."""
    rows = [points[name] | {"run": f"runs/{name}"} | result for name, result in results.items() if result]
    groups = defaultdict(list)
    for row in rows:
        if "error" not in row:
            point = points[row["run"].removeprefix("runs/")]
            groups[repr(point | {"seed": None})].append(row)
    for group in groups.values():
        mean, low, high = Tally().add(np.array([row["win_share"] for row in group])).estimate(0.0, 1.0)
        for row in group:
            row |= {"seeds": len(group), "seeds_mean": mean, "seeds_ci_low": low, "seeds_ci_high": high}
    return rows
