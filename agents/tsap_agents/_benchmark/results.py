"""The benchmark's results, a user's or the shipped ones. They hold win shares, and no scores."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from tsap_agents._benchmark.protocol import settings_for
from tsap_agents._config.settings import as_stored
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
    """One network on one task, at one budget of steps.

    Attributes:
        network: its label, which names whatever departs from the protocol.
        tuned: the settings that tuning chose, if any.
        reads_features: it reads `inputs.features()`, which are made for this game.
        code: the fingerprint of a user's class. It is empty for a network of ours.
    """

    task: str
    network: str
    steps: int
    tuned: dict[str, Any]
    parameters: int
    reads_features: bool
    code: str
    curve_steps: list[int]
    runs: list[Run]

    @property
    def key(self) -> tuple[str, str, int]:
        """A folder holds one result for each key."""
        return self.task, self.network, self.steps

    def win_share(self) -> Estimate:
        return over_seeds([(run.win_share, run.ci_low, run.ci_high) for run in self.runs])


def shipped_baselines() -> list[Result]:
    """The results that come with the package."""
    return read_results(WEIGHTS / RESULTS_FILE)


def read_results(path: Path) -> list[Result]:
    """The results in a file. Those of another protocol are refused, since they could not be compared."""
    document = parse_document(read_text(path, "benchmark"), _FORMAT, _VERSION, str(path))
    try:
        document = upgrade_benchmark(document)
        results = [
            Result(**one | {"runs": [Run(**run) for run in one["runs"]]}) for one in document["results"]
        ]
        stored, today = document["protocol"], as_stored(_protocol())
        changed = [one.task for one in results if differing(stored[one.task], today[one.task])]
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
        "protocol": _protocol(),
        "results": [
            result._asdict() | {"runs": [run._asdict() for run in result.runs]} for result in results
        ],
    }
    write_atomically(path, json.dumps(document) + "\n")


def _protocol() -> dict[str, dict[str, Any]]:
    return {name: settings_for(name) for name in TASKS}
