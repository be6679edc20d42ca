"""What was measured of each network on each task, in a user's folder or shipped, and the scores from it."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from tsap_agents._benchmark.protocol import CEILING, FLOOR, settings_for
from tsap_agents._players.names import WEIGHTS
from tsap_agents._support.intervals import Estimate, over_seeds
from tsap_env import TASKS
from tsap_env._support.files import parse_document, read_text, write_atomically

RESULTS_FILE = "benchmark.json"
_FORMAT, _VERSION = "tsap-benchmark", 1


class Run(NamedTuple):
    """One seed. Its `curve` holds a win share for each of the result's `curve_steps`."""

    seed: int
    win_share: float
    ci_low: float
    ci_high: float
    cpu_seconds: float
    curve: list[float]


class Result(NamedTuple):
    """One network on one task. Its label names whatever departs from the protocol."""

    task: str
    network: str
    parameters: int
    curve_steps: list[int]
    runs: list[Run]

    def win_share(self) -> Estimate:
        return over_seeds([(run.win_share, run.ci_low, run.ci_high) for run in self.runs])


class Scale(NamedTuple):
    """A task's floor and ceiling, as win shares."""

    floor: float
    ceiling: float

    @classmethod
    def of(cls, task: str, baselines: Sequence[Result]) -> "Scale":
        """NaN while the baselines of a new task are being measured."""
        shares = {one.network: one.win_share().mean for one in baselines if one.task == task}
        return cls(shares.get(FLOOR, math.nan), shares.get(CEILING, math.nan))

    def score(self, win_share: float) -> float:
        return (win_share - self.floor) / (self.ceiling - self.floor)


def scored(result: Result, baselines: Sequence[Result]) -> dict[str, Any]:
    """A row of the tables."""
    scale, share = Scale.of(result.task, baselines), result.win_share()
    return {
        "task": result.task,
        "network": result.network,
        **dict(zip(("score", "ci_low", "ci_high"), map(scale.score, share), strict=True)),
        "win_share": share.mean,
        **scale._asdict(),
        "seeds": len(result.runs),
        "parameters": result.parameters,
        "cpu_seconds": fmean(run.cpu_seconds for run in result.runs),
    }


def shipped_baselines() -> list[Result]:
    return read_results(WEIGHTS / RESULTS_FILE)


def read_results(path: Path) -> list[Result]:
    """Those of another protocol are refused: they could not be compared."""
    document = parse_document(read_text(path, "benchmark"), _FORMAT, _VERSION, str(path))
    try:
        results = [
            Result(**one | {"runs": [Run(**run) for run in one["runs"]]}) for one in document["results"]
        ]
        protocol = document["protocol"]
        changed = [one.task for one in results if protocol[one.task] != settings_for(one.task)]
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path} is damaged ({error!r})") from None
    if changed:
        raise ValueError(f"{path} was made under another protocol of {changed[0]}: choose another folder")
    return results


def write_results(path: Path, results: Sequence[Result]) -> None:
    document = {
        "format": _FORMAT,
        "format_version": _VERSION,
        "protocol": {name: settings_for(name) for name in TASKS},
        "results": [one._asdict() | {"runs": [run._asdict() for run in one.runs]} for one in results],
    }
    write_atomically(path, json.dumps(document) + "\n")
