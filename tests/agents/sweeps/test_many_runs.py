"""Tournaments and sweeps, here, in local processes and on a Dask cluster."""

import csv
import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from distributed import Client

from helpers import FIXTURES
from runs import BRIEF, BRIEF_FLAGS, OWN_CODE, rows_of, skip_pictures
from tsap_agents import load, sweep, tournament
from tsap_agents._support.executors import open_executor, run_jobs
from tsap_agents._sweeps import grid
from tsap_env import Rules

SETTINGS = BRIEF | {"games": 200}
GRID = {"reward": ["win", "margin"], "seed": [0, 1]}


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    skip_pictures(monkeypatch)


@pytest.mark.parametrize("players", [2, 3])
def test_a_tournament_ranks_the_baselines(players, tsap):
    arguments = "random", "hasty", "counter", "--games", 3_000, "--players", players, "--workers", 1
    result = json.loads(tsap("tournament", *arguments, "--json", "--out", "cup")[1])
    assert result == vars(tournament(["random", "hasty", "counter"], Rules(players=players), games=3_000))
    shares = np.array(result["win_share"])
    assert shares[2, 0] > shares[2, 1] > shares[2, 2] == 1 / players > shares[1, 2]
    assert (
        result["rating_high"][0]
        < result["rating_low"][1]
        < result["rating_high"][1]
        < result["rating_low"][2]
    )
    assert sorted(path.name for path in Path("cup").iterdir()) == ["heat_map.png", "pairs.csv", "ratings.csv"]


@pytest.mark.slow
def test_a_sweep_does_only_what_is_unfinished_and_a_failure_loses_no_other(tmp_path, monkeypatch):
    ran, run_job = [], grid.run_job

    def flaky(job):
        ran.append((job.settings["reward"], job.settings["seed"]))
        if len(ran) == 2:
            raise RuntimeError("bad luck")
        return run_job(job)

    monkeypatch.setattr(grid, "run_job", flaky)
    assert [row.get("error") for row in sweep(SETTINGS, GRID, tmp_path)] == [
        None,
        "RuntimeError: bad luck",
        None,
        None,
    ]
    rows = sweep(SETTINGS, GRID, tmp_path)
    assert ran[4:] == [("win", 1)]
    assert rows[0]["seeds_mean"] == pytest.approx((rows[0]["win_share"] + rows[1]["win_share"]) / 2)
    assert rows[0]["seeds_ci_low"] < rows[0]["seeds_mean"] < rows[0]["seeds_ci_high"]
    assert [row["reward"] for row in csv.DictReader((tmp_path / "results.csv").read_text().splitlines())] == [
        "win"
    ] * 2 + ["margin"] * 2
    load(tmp_path / rows[0]["run"])


@pytest.mark.slow
def test_a_sweep_on_local_workers_gives_the_same_numbers_and_ends_quietly(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("grid.toml").write_text(
        "steps = 3.2e1\nwidth = 8\nSlot_Width = 4\nN-Steps = 16\ngames = 200\nseeds = [0, 1]\n"
        "[Grid]\nReward = ['win', 'margin']"
    )
    command = [sys.executable, "-m", "tsap_agents", "sweep", "grid.toml", "--workers", "1", "--json"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert [line.split()[-1] for line in result.stderr.splitlines()] == ["done"] * 4
    with ThreadPoolExecutor(2) as threads:
        assert json.loads(result.stdout)["results"] == sweep(SETTINGS, GRID, "other", executor=threads)


def test_the_default_workers_are_the_cpus_that_the_quota_allows(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.setattr("joblib.externals.loky.backend.context._cpu_count_cgroup", lambda _: 3)
    with open_executor() as executor:
        assert executor._max_workers == 3


def test_a_killed_local_process_loses_only_its_own_job():
    with open_executor(workers=1) as executor:
        futures = dict(run_jobs(eval, ["__import__('os')._exit(1)", "2 + 2"], executor))
    assert isinstance(futures[0].exception(), ChildProcessError)
    assert futures[1].result() == 4


def test_an_error_that_cannot_be_pickled_is_no_killed_worker_and_a_running_job_is_stopped():
    picky = "class Picky(Exception):\n  def __init__(self, a, b): super().__init__(a)\nraise Picky('why', 2)"
    with open_executor(workers=1) as executor:
        ((_, future),) = run_jobs(exec, [picky], executor)
        endless = executor.submit(time.sleep, 10**6)
    assert "Picky: why" in str(future.exception())
    assert endless.done()


@pytest.mark.slow
def test_a_script_with_no_main_guard_is_told_so(tmp_path):
    (tmp_path / "script.py").write_text(
        "import concurrent.futures, multiprocessing, tsap_agents\n"
        "pool = concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context('spawn'))\n"
        "print(tsap_agents.sweep({'steps': 32}, {'seed': [0]}, 'sweep', executor=pool)[0]['error'])"
    )
    result = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert 'if __name__ == "__main__"' in result.stdout
    assert "memory" not in result.stdout
    assert "in use" not in result.stderr


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers on 127.0.0.1, in a working folder of their own."""
    home, quiet = (
        tmp_path / "cluster",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    home.mkdir()

    def start(*arguments):
        return subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *quiet], cwd=home, stderr=subprocess.DEVNULL
        )

    processes = [start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")]
    processes += [
        start("worker", "--scheduler-file", "scheduler.json", "--nthreads", "1", "--no-nanny")
        for _ in range(2)
    ]
    try:
        with Client(scheduler_file=str(home / "scheduler.json"), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, processes[0], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.filterwarnings("ignore:width and slot_width", "ignore:.*was trained for")
@pytest.mark.slow
def test_a_cluster_needs_no_shared_disk_and_its_losses_cost_no_finished_work(cluster, tsap, monkeypatch):
    client, scheduler, workers = cluster
    address, pids = client.scheduler.address, client.run(os.getpid)
    # These paths lead nowhere for the workers: the weights and the code must travel with the jobs.
    Path("mine").symlink_to(FIXTURES / "release_1" / "runs" / "opponents")
    Path("far_code.py").write_text(OWN_CODE)
    code = {
        "network": "far_code:Linear",
        "shaped_reward": "far_code:bonus",
        "against": "far_code:first_legal",
    }
    agents, settings = ["mine", "counter", "hasty"], SETTINGS | code | {"opponents": "mine", "max_turns": 2}

    def kill_a_busy_worker():
        for _ in range(6_000):
            if busy := [worker for worker, tasks in client.processing().items() if tasks]:
                return next(worker for worker in workers if worker.pid == pids[busy[0]]).kill()
            time.sleep(0.01)

    with ThreadPoolExecutor(1) as killer, open_executor(scheduler=address) as executor:
        killer.submit(kill_a_busy_worker)
        rows = sweep(settings, GRID, "far", executor=executor)
    assert [worker.poll() is None for worker in workers].count(True) == 1
    assert not any("error" in row for row in rows)
    assert rows == sweep(settings, GRID, "near")
    out = tsap("tournament", *agents, "--games", 2_000, "--scheduler", address, "--json")[1]
    assert json.loads(out) == vars(tournament(agents, games=2_000))

    def kill_the_scheduler():
        for _ in range(6_000):
            if Path("lost/results.csv").exists():
                return scheduler.kill()
            time.sleep(0.01)

    flags = "--games", 2, "--seeds", ",".join(map(str, range(20))), "--scheduler", address, "--out", "lost"
    with ThreadPoolExecutor(1) as killer:
        killer.submit(kill_the_scheduler)
        code, _, err = tsap("sweep", *BRIEF_FLAGS, *flags)
    (line,) = [line for line in err.splitlines() if not line.endswith(" done")]
    assert (code, "the connection to the scheduler was lost" in line) == (1, True)
    finished = [row for row in rows_of("lost/results.csv") if not row["error"]]
    assert 0 < len(finished) == len(list(Path("lost").glob("runs/*/result.json"))) < 20


def test_an_unreachable_scheduler_is_a_clear_error(tsap):
    with socket.socket() as reserved:  # Bound, so that it is ours, and not listening.
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        code, _, err = tsap("tournament", "hasty", "counter", "--scheduler", address)
    assert code == 2
    assert f"cannot reach the Dask scheduler at {address}" in err
