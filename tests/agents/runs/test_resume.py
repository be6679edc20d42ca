"""Runs that survive."""

import errno
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from dataclasses import replace

import pytest
import torch

from runs import Once, rows_of, skip_pictures
from tsap_agents import TrainConfig, load, resume, train
from tsap_agents._players.trust import NO_TRUST
from tsap_agents._runs import run_folder
from tsap_agents._runs.run_record import read_record
from tsap_agents.networks._storage import read_tensors

CONFIG = TrainConfig(steps=10_240, threads=1, width=16, slot_width=8, n_steps=16)


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    skip_pictures(monkeypatch)


class Watcher(Once):
    """Notes the deals played, and does something once, at the start of the rollout after 4,000 steps."""

    def __init__(self, action=None):
        super().__init__(action, after=4_000)
        self.deals = set()

    def _on_step(self):
        self.deals |= set(self.model._learner.collectors[0].batch.seeds.tolist())
        return True


def metrics(run):
    return rows_of(run / "metrics.csv")


def last_saved(run):
    return run_folder.restore(read_record(run), CONFIG, NO_TRUST).trainer


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_resuming_keeps_the_optimiser_and_schedules_and_replays_no_deal(stop, tmp_path):
    first, second, run = Watcher(lambda: signal.raise_signal(stop)), Watcher(), tmp_path / "run"
    handler = signal.getsignal(stop)
    with pytest.raises(KeyboardInterrupt):
        train(CONFIG, run, callback=first, progress=False)
    assert signal.getsignal(stop) is handler
    restored = last_saved(run)
    assert restored.steps == first.model.num_timesteps
    for part in (
        lambda trainer: trainer.network.state_dict(),
        lambda trainer: trainer.optimizer.state_dict()["state"],
    ):
        torch.testing.assert_close(part(restored), part(first.model._learner), rtol=0, atol=0)

    assert resume(run, callback=second, progress=False).num_timesteps >= CONFIG.steps
    assert not first.deals & second.deals
    rates = [float(row["learning_rate"]) for row in metrics(run) if row["learning_rate"]]
    assert rates == sorted(set(rates), reverse=True)
    assert rates[0] == pytest.approx(CONFIG.learning_rate)
    assert 0 < rates[-1] < 0.15 * CONFIG.learning_rate
    finished = (run / "model.safetensors").read_bytes()
    resume(run)
    assert (run / "model.safetensors").read_bytes() == finished


def test_a_run_saves_ten_times_or_more_and_by_the_clock(tmp_path, monkeypatch):
    saves, config = [], replace(CONFIG, num_envs=8, curve_games=2)  # 80 updates.
    monkeypatch.setattr(run_folder, "save", lambda _, trainer, __: saves.append(trainer.steps))
    train(config, tmp_path / "quick", progress=False)
    assert 10 <= len(set(saves)) <= 25
    monkeypatch.setattr("tsap_agents._runs.run._SAVE_EVERY_SECONDS", -1)
    train(config, tmp_path / "slow", progress=False)
    assert len(set(saves)) == 81


def test_a_full_disk_leaves_the_last_checkpoint(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    run = tmp_path / "run"
    with pytest.raises(OSError, match="No space"):
        train(CONFIG, run, callback=Watcher(lambda: monkeypatch.setattr(os, "fsync", full)), progress=False)
    monkeypatch.undo()
    assert not list(run.glob("*.partial"))
    load(run)
    assert last_saved(run).steps > 4_000
    assert resume(run, progress=False).num_timesteps >= CONFIG.steps


@pytest.mark.slow
def test_a_second_writer_is_refused_and_sigterm_saves_and_says_how_to_go_on(tmp_path, tsap):
    run = tmp_path / "my run"
    command = [
        sys.executable,
        "-m",
        "tsap_agents",
        "train",
        "--steps",
        "1e6",
        "--num-envs",
        "16",
        "--out",
        run,
    ]
    with subprocess.Popen([*command, "--curve-games", "2"], stderr=subprocess.PIPE, text=True) as process:
        try:
            while process.poll() is None and not (run / "metrics.csv").exists():
                time.sleep(0.05)
            with pytest.raises(ValueError, match="in use"):
                resume(run)
            process.terminate()
            err = process.communicate(timeout=120)[1]
        finally:
            process.kill()
    assert (process.returncode, "Traceback" in err) == (130, False)
    saved = json.loads(read_tensors(run / "model.safetensors")[1])["steps"]
    assert saved > 0
    advice = shlex.split(err.partition("Go on with: tsap ")[2].splitlines()[0])
    assert tsap(*advice, "--steps", saved + 100)[0] == 0
    steps = [int(row["steps"]) for row in metrics(run)]
    assert steps == sorted(set(steps))
    assert steps[-1] >= saved + 100


def test_the_last_checkpoint_is_written_before_a_callback_hears_of_the_end(tmp_path):
    class Failing(Once):
        def _on_training_end(self):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        train(replace(CONFIG, steps=32), tmp_path, callback=Failing(None), progress=False)
    assert metrics(tmp_path)[-1]["steps"] == "32"
