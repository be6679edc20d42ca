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

from tsap_agents import load, sweep, tournament
from tsap_agents._evaluation.tournament import _rate
from tsap_agents._support.executors import open_executor, run_jobs
from tsap_agents._sweeps import grid
from tsap_env import Rules

SETTINGS = {"steps": 2_000, "width": 16, "n_steps": 16, "games": 200}
GRID = {"memory": ["perfect", "none"], "seed": [0, 1]}


@pytest.mark.parametrize("players", [2, 3])
def test_a_tournament_ranks_the_baselines(players, tsap):
    arguments = "random", "hasty", "counter", "--games", 3_000, "--players", players, "--workers", 2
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


def test_ratings_recover_the_strengths_behind_the_shares():
    ratings = np.array([-100.0, 20.0, 80.0])
    shares = 1 / (1 + 3 * 10 ** ((ratings[None] - ratings[:, None]) / 400))
    entries = shares[..., None] + [0, -0.01, 0.01]
    assert _rate(entries, [(0, 1), (1, 2), (2, 0)], 4, 1_000)[0] == pytest.approx(ratings)


def test_a_sweep_does_only_what_is_unfinished_and_a_failure_loses_no_other(tmp_path, monkeypatch):
    ran, run_job = [], grid.run_job

    def flaky(job):
        ran.append((job.config.memory, job.config.seed))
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
    assert ran[4:] == [("perfect", 1)]
    assert rows[0]["seeds_mean"] == pytest.approx((rows[0]["win_share"] + rows[1]["win_share"]) / 2)
    assert rows[0]["seeds_ci_low"] < rows[0]["seeds_mean"] < rows[0]["seeds_ci_high"]
    assert [row["memory"] for row in csv.DictReader((tmp_path / "results.csv").read_text().splitlines())] == [
        "perfect"
    ] * 2 + ["none"] * 2
    load(tmp_path / rows[0]["run"])


def test_a_sweep_from_a_file_gives_the_same_numbers_under_any_executor(tsap):
    Path("grid.toml").write_text(
        "steps = 2e3\nwidth = 16\nN-Steps = 16\ngames = 200\nseeds = [0, 1]\n"
        "[Grid]\nMemory = ['perfect', 'none']"
    )
    code, out, _ = tsap("sweep", "grid.toml", "--workers", 2, "--json")
    with ThreadPoolExecutor(2) as threads:
        assert (code, json.loads(out)["results"]) == (0, sweep(SETTINGS, GRID, "other", executor=threads))


@pytest.mark.parametrize(
    ("axes", "cause"),
    [
        ({"memroy": ["none"]}, "'memory'"),
        ({"players": [2, 9]}, "not 9"),
        ({"players": 2}, "list"),
        ({"against": ["nobody"]}, "nobody"),
    ],
)
def test_a_bad_grid_is_refused_before_any_job(axes, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        sweep(SETTINGS, axes, tmp_path / "sweep")
    assert not (tmp_path / "sweep").exists()


def test_a_killed_local_process_loses_only_its_own_job():
    with open_executor(workers=1) as executor:
        futures = dict(run_jobs(eval, ["__import__('os')._exit(1)", "2 + 2"], executor))
    assert isinstance(futures[0].exception(), ChildProcessError)
    assert futures[1].result() == 4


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
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_mid_run_gives_the_same_result(cluster, short_run, tsap, monkeypatch):
    client, workers = cluster
    address, pids = client.scheduler.address, client.run(os.getpid)
    # A relative path, which leads nowhere for the workers: the weights must travel with the jobs.
    Path("mine").symlink_to(short_run)
    agents, settings = ["mine", "counter", "hasty"], SETTINGS | {"opponents": "mine", "against": "mine"}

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


def test_an_unreachable_scheduler_is_a_clear_error(tsap):
    with socket.socket() as reserved:  # Bound, so that it is ours, and not listening.
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        code, _, err = tsap("tournament", "hasty", "counter", "--scheduler", address)
    assert code == 2
    assert f"cannot reach the Dask scheduler at {address}" in err
