"""A sweep that is stopped loses no more work than a run does, and its bookkeeping is linear."""

import itertools
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import Executor, Future
from pathlib import Path

import pytest

from runs import BRIEF, Refusing, rows_of, skip_pictures
from tsap_agents import plot, sweep
from tsap_agents._sweeps import grid

SETTINGS = BRIEF | {"steps": 64, "num_envs": 1, "games": 2, "max_turns": 2, "opponents": "hasty"}

# It says that training has begun, and slows it down.
SLOW_HOOK = """
import itertools, time

calls = itertools.count()

def hook(step):
    if next(calls) > 30:
        open("training", "w").close()
        time.sleep(0.02)
    return 0.0 * step.actions
"""


class Elsewhere(Executor):
    """An executor of which the sweep cannot know that it shares a disk."""

    def submit(self, work, *arguments):
        future = Future()
        future.set_result(work(*arguments))
        return future


@pytest.fixture(autouse=True)
def quickly(monkeypatch, tmp_path):
    skip_pictures(monkeypatch)
    monkeypatch.chdir(tmp_path)


def starts():
    (record,) = Path("sweep").glob("runs/*/run.json")
    return [start["at_step"] for start in json.loads(record.read_text())["starts"]]


def failing_once(model, rules):
    if model.num_timesteps >= 32 and not Path("failed").exists():
        Path("failed").touch()
        raise MemoryError("by chance")


@pytest.mark.filterwarnings("error:.*differs from what the run")
@pytest.mark.parametrize("executor", [None, Elsewhere()], ids=["here", "elsewhere"])
def test_a_job_goes_on_from_its_checkpoint(executor):
    settings = SETTINGS | {"next_opponents": failing_once}
    assert "by chance" in sweep(settings, {"seed": [0]}, "sweep")[0]["error"]
    with pytest.raises(ValueError, match="no finished job"):
        plot("sweep")
    (row,) = sweep(settings, {"seed": [0]}, "sweep", executor=executor)
    assert "error" not in row
    assert starts()[0] == 0 < starts()[1] < 64
    assert sweep(settings, {"seed": [0]}, "sweep", executor=Refusing()) == [row]


def wait_for(condition):
    for _ in range(6_000):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("it never happened")


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_the_workers_of_a_sweep_that_is_killed_save_their_runs_and_end():
    Path("slow.py").write_text(SLOW_HOOK)
    flags = "--steps 200000 --num-envs 4 --n-steps 8 --width 8 --slot-width 4 --games 2 --curve-games 2"
    flags += " --seeds 0 --shaped-reward slow:hook --workers 1 --out sweep"
    command = [sys.executable, "-m", "tsap_agents", "sweep", *flags.split()]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as parent:
        try:
            wait_for(lambda: Path("training").exists() or parent.poll() is not None)
        finally:
            parent.send_signal(signal.SIGKILL)
        parent.stderr.read()  # It ends when the worker has ended too.
    (metrics,) = Path("sweep").glob("runs/*/metrics.csv")
    assert 0 < int(rows_of(metrics)[-1]["steps"]) < 10_000  # Before the first regular checkpoint.


def test_the_rows_that_are_written_grow_in_proportion_to_the_jobs(monkeypatch):
    """On a clock by which writing a row takes as long as a job."""
    ticks, write_csv, written = itertools.count(), grid.write_csv, []
    monkeypatch.setattr(grid, "run_job", lambda _: ({"win_share": 0.5, "ci_low": 0.4, "ci_high": 0.6}, {}))
    monkeypatch.setattr(grid, "write_csv", lambda path, rows: (written.extend(rows), write_csv(path, rows)))
    monkeypatch.setattr(grid, "monotonic", lambda: next(ticks) + len(written))
    sweep(SETTINGS, {"seed": range(200)}, "sweep", progress=False)
    assert len(rows_of("sweep/results.csv")) == 200 < len(written) < 2 * 200
