"""A sweep's results.csv: a row for each run, with the mean and interval over its seeds."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

from tsap_agents._config.settings import default_settings
from tsap_agents._evaluation.evaluate import Evaluation
from tsap_agents._runs.identity import Fingerprints, as_key, differing, identity, things_in
from tsap_agents._support.csv import read_csv
from tsap_agents._support.intervals import over_seeds
from tsap_agents._sweeps.job import JOB_READERS

RESULTS_FILE = "results.csv"
_OVER_SEEDS = ("seeds", "seeds_mean", "seeds_ci_low", "seeds_ci_high")


class JobResult(NamedTuple):
    """A job that has ended, as its result.json holds it.

    Attributes:
        settings: all of them. They are empty if they are lost.
        agents: the name of the copy of each agent that is given by path.
        code: the fingerprints of the user's code.
        result: its evaluation, or its `error`.
    """

    settings: dict[str, Any]
    agents: dict[str, str]
    code: Fingerprints
    result: dict[str, Any]

    def key(self, ignoring: Collection[str] = ()) -> str:
        """Its identity as text. An evaluation plays whole deals, so its games count as rounded up."""
        known = identity(self.settings, self.agents, self.code, ignoring)
        return as_key(known | {"games": math.ceil(known.get("games", 0) / known["players"])})


def read_own_rows(path: Path, jobs: Iterable[JobResult]) -> dict[str, dict[str, str]]:
    """The rows by their job's name. A file that holds anything that no sweep wrote is refused."""
    if not path.exists():
        return {}
    ours = {*JOB_READERS, *_OVER_SEEDS, "code", "run", "error", "precision_used"}
    ours.update((field.name for field in fields(Evaluation)), *(job.result for job in jobs))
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
    defaults = default_settings()
    known = {
        name: defaults | job.settings | {"code": things_in(job.code) or None}
        for name, job in jobs.items()
        if job.settings
    }
    columns = list(next(iter(points.values())))
    if earlier := [name for name in {**old_rows, **jobs} if name not in points]:
        columns += itertools.takewhile(lambda column: column != "run", next(iter(old_rows.values()), {}))
        columns += differing(*known.values()) if known else []

    rows: dict[str, dict[str, Any]] = {}
    groups = defaultdict(list)
    for name in [*earlier, *points]:
        if name in known:
            point = {key: known[name].get(key) for key in columns} | points.get(name, {})
            rows[name] = point | {"run": f"runs/{name}"} | jobs[name].result
            if "error" not in rows[name]:
                groups[jobs[name].key(ignoring=["seed"])].append(name)
        elif name not in points and old_rows.get(name, {}).get("win_share"):  # Its files were deleted.
            rows[name] = dict(old_rows[name])
    for names in groups.values():
        by_seed = {known[name]["seed"]: rows[name] for name in names}
        shares = [(row["win_share"], row["ci_low"], row["ci_high"]) for _, row in sorted(by_seed.items())]
        summary = dict(zip(_OVER_SEEDS, (len(shares), *over_seeds(shares)), strict=True))
        for name in names:
            rows[name] |= summary
    return rows
