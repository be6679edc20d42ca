"""The benchmark's results, a user's or the shipped ones, and the scores that follow from them."""

import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from tsap_agents._benchmark.protocol import CEILING, FLOOR, settings_for
from tsap_agents._migrations.benchmarks import upgrade_benchmark
from tsap_agents._players.names import WEIGHTS
from tsap_agents._runs.identity import differing
from tsap_agents._support.intervals import Estimate, over_seeds
from tsap_env import TASKS
from tsap_env._support.files import parse_document, read_text, write_atomically

RESULTS_FILE = "benchmark.json"
_FORMAT, _VERSION = "tsap-benchmark", 2


class Run(NamedTuple):
    """One seed. Its `curve` holds a win share for each of the result's `curve_steps`."""

    seed: int
    win_share: float
    ci_low: float
    ci_high: float
    cpu_seconds: float
    curve: list[float]


class Result(NamedTuple):
    """One network on one task.

    Attributes:
        network: its label, which names whatever departs from the protocol.
        code: the fingerprint of a user's class. It is empty for a network of ours.
    """

    task: str
    network: str
    parameters: int
    curve_steps: list[int]
    runs: list[Run]
    code: str

    def win_share(self) -> Estimate:
        return over_seeds([(run.win_share, run.ci_low, run.ci_high) for run in self.runs])


class Scale(NamedTuple):
    """A task's floor and ceiling, as win shares."""

    floor: float
    ceiling: float

    @classmethod
    def of(cls, task: str, baselines: Sequence[Result]) -> "Scale":
        """The scale that the baselines give. It is NaN while those of a new task are being measured."""
        shares = {result.network: result.win_share().mean for result in baselines if result.task == task}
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
    """The results that come with the package. They set each task's floor and ceiling."""
    return read_results(WEIGHTS / RESULTS_FILE)


def read_results(path: Path) -> list[Result]:
    """The results in a file. Those of another protocol are refused, since they could not be compared."""
    document = parse_document(read_text(path, "benchmark"), _FORMAT, _VERSION, str(path))
    try:
        document = upgrade_benchmark(document)
        results = [
            Result(**stored | {"runs": [Run(**run) for run in stored["runs"]]})
            for stored in document["results"]
        ]
        tasks = [result.task for result in results]
        changed = [task for task in tasks if differing(document["protocol"][task], settings_for(task))]
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is damaged ({error!r})") from None
    if changed:
        raise ValueError(f"{path} was made under another protocol of {changed[0]}: choose another folder")
    return results


def write_results(path: Path, results: Iterable[Result]) -> None:
    """Replace the file with these results and today's protocol."""
    document = {
        "format": _FORMAT,
        "format_version": _VERSION,
        "protocol": {name: settings_for(name) for name in TASKS},
        "results": [
            result._asdict() | {"runs": [run._asdict() for run in result.runs]} for result in results
        ],
    }
    write_atomically(path, json.dumps(document) + "\n")
