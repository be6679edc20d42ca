"""A sweep's results.csv: a row for each run, with the mean and interval over its seeds."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

from tsap_agents._evaluation.evaluate import Evaluation
from tsap_agents._runs.identity import Fingerprints, as_key, differing, identity, things_in
from tsap_agents._support.csv import read_csv
from tsap_agents._support.intervals import over_seeds
from tsap_agents._sweeps.job import JOB_READERS

RESULTS_FILE = "results.csv"
_OVER_SEEDS = ("seeds", "seeds_mean", "seeds_ci_low", "seeds_ci_high")


class JobResult(NamedTuple):
    """A job that is over.

    Attributes:
        settings: all of them. Empty for a job of the first release that has lost its run.json.
        agents: the name of the copy of each agent that is given by path. Earlier releases stored None.
        code: the fingerprints of the user's code.
        result: its evaluation, or its `error`.
        digests: an earlier release's hashes of its agents and objects, which the first did not store.
        source: the second release's hash of the user's source text.
    """

    settings: dict[str, Any]
    agents: dict[str, str] | None
    code: Fingerprints
    result: dict[str, Any]
    digests: list[str] | None = None
    source: str = ""

    def identity(self, ignoring: Collection[str] = ()) -> dict[str, Any]:
        old = {"old hashes": [*(self.digests or ()), *filter(None, [self.source])] or None}
        return identity(self.settings | old, self.agents, self.code, ignoring)


def read_own_rows(path: Path, jobs: Iterable[JobResult]) -> dict[str, dict[str, str]]:
    """The rows by their job's name. A file that holds anything else than a sweep wrote is refused."""
    if not path.exists():
        return {}
    ours = {*JOB_READERS, *_OVER_SEEDS, "code", "run", "error", "precision_used"}
    ours.update((one.name for one in fields(Evaluation)), *(job.result for job in jobs))
    rows = read_csv(path) if path.is_file() else []
    if not rows or not all(
        row.keys() <= ours and re.fullmatch("runs/[0-9a-f]{12}", row.get("run", "")) for row in rows
    ):
        raise ValueError(
            f"{path} was not written by a sweep, or was edited since, and would be replaced: "
            "move it away, or choose another folder"
        )
    return {row["run"].removeprefix("runs/"): row for row in rows}


def result_rows(
    jobs: Mapping[str, JobResult],
    points: Mapping[str, dict[str, Any]],
    old_rows: Mapping[str, dict[str, str]],
) -> dict[str, dict[str, Any]]:
    """The rows of earlier sweeps into the same folder, and then those of this one's `points`.

    The first columns are the grid's, those of earlier grids, and any setting in which the runs differ.
    Where their code differs, `code` holds its fingerprints.
    """
    known = {
        name: job.settings | {"code": things_in(job.code) or None}
        for name, job in jobs.items()
        if job.settings
    }
    first_old, first_point = (next(iter(rows.values()), {}) for rows in (old_rows, points))
    old_columns = list(first_old)[: list(first_old).index("run")] if first_old else []
    is_alone = jobs.keys() | old_rows.keys() <= points.keys()
    differences = differing(*known.values()) if known else []
    columns = list(dict.fromkeys([*first_point, *([] if is_alone else old_columns + differences)]))

    rows: dict[str, dict[str, Any]] = {}
    groups = defaultdict(list)
    for name in [*(name for name in {**old_rows, **jobs} if name not in points), *points]:
        job, old = jobs.get(name), old_rows.get(name, {})
        if job is None or not job.settings:
            if name not in points and "win_share" in old and old["win_share"]:  # Its files were deleted.
                rows[name] = dict(old)
            continue
        point = {key: known[name].get(key) for key in columns} | points.get(name, {})
        rows[name] = point | {"run": f"runs/{name}"} | job.result
        if "error" not in job.result:
            groups[as_key(job.identity(ignoring=["seed"]))].append(rows[name])
    for group in groups.values():
        seeds = {row["seed"]: (row["win_share"], row["ci_low"], row["ci_high"]) for row in group}
        summary = len(seeds), *over_seeds([seeds[seed] for seed in sorted(seeds)])
        for row in group:
            row |= zip(_OVER_SEEDS, summary, strict=True)
    return rows
