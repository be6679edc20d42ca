"""Put the results of benchmark folders among the package's baselines, and write the manual's data anew.

    python tools/ship_baselines.py runs/memory/*

A result replaces the baseline of the same network, task and steps, and the others stay. After a change to
the protocol, first empty the list "results" in the package's weights/benchmark.json.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from tsap_agents._benchmark.report import write_report
from tsap_agents._benchmark.results import RESULTS_FILE, read_results, shipped_baselines, write_results
from tsap_agents._players.names import WEIGHTS

DATA = Path(__file__).parents[1] / "docs" / "data"


def main(folders: list[str]) -> None:
    new = [result for folder in folders for result in read_results(Path(folder, RESULTS_FILE))]
    by_key = {result.key: result for result in (*shipped_baselines(), *new)}
    results = [by_key[key] for key in sorted(by_key)]
    write_results(WEIGHTS / RESULTS_FILE, results)
    with tempfile.TemporaryDirectory() as scratch:
        write_report(Path(scratch), results, [])
        for name in "scores.csv", "overall.csv", "differences.csv", "scores.png", "curves.png":
            shutil.copy(Path(scratch, name), DATA / f"benchmark_{name}")


if __name__ == "__main__":
    main(sys.argv[1:])
