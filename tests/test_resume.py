"""Runs that survive."""

import csv
import errno
import os
import signal
import subprocess
import sys
import time

import pytest
import torch
from stable_baselines3.common.callbacks import BaseCallback

from tsap_agents import TrainConfig, load, resume, train
from tsap_agents._training import run_folder

CONFIG = TrainConfig(steps=10_240, threads=1, width=16, slot_width=8, n_steps=16)


class Watcher(BaseCallback):
    """Notes the deals played, and does something once, at the start of the rollout after 4,000 steps."""

    def __init__(self, action=None):
        super().__init__()
        self.action, self.deals = action, set()

    def _on_rollout_start(self):
        if self.action and self.model.num_timesteps > 4_000:
            action, self.action = self.action, None
            action()

    def _on_step(self):
        self.deals |= set(self.model._tables[0]._batch._games["seed"].tolist())
        return True


def metrics(run):
    return list(csv.DictReader((run / "metrics.csv").read_text().splitlines()))


def test_ctrl_c_saves_and_resuming_keeps_the_optimiser_and_schedules_and_replays_no_deal(tmp_path):
    first, second, run = Watcher(lambda: signal.raise_signal(signal.SIGINT)), Watcher(), tmp_path / "run"
    with pytest.raises(KeyboardInterrupt):
        train(CONFIG, run, callback=first, progress=False)
    restored, _ = run_folder.restore(run, CONFIG)
    assert restored.num_timesteps == first.model.num_timesteps
    for part in (
        lambda model: model.policy.state_dict(),
        lambda model: model.policy.optimizer.state_dict()["state"],
    ):
        torch.testing.assert_close(part(restored), part(first.model), rtol=0, atol=0)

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
    saves = []
    monkeypatch.setattr(run_folder, "save", lambda _, model, __: saves.append(model.num_timesteps))
    monkeypatch.setattr("tsap_agents._training.supervisor.save_figure", lambda *_: None)
    train(CONFIG, tmp_path / "quick", progress=False)
    assert 10 <= len(set(saves)) <= 25
    monkeypatch.setattr("tsap_agents._training.supervisor._SAVE_EVERY_SECONDS", -1)
    train(CONFIG, tmp_path / "slow", progress=False)
    assert len(set(saves)) > 100


def test_a_full_disk_leaves_the_last_checkpoint(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    run = tmp_path / "run"
    with pytest.raises(OSError, match="No space"):
        train(CONFIG, run, callback=Watcher(lambda: monkeypatch.setattr(os, "fsync", full)), progress=False)
    monkeypatch.undo()
    assert not list(run.glob("*.partial"))
    load(run)
    assert run_folder.restore(run, CONFIG)[0].num_timesteps > 4_000
    assert resume(run, progress=False).num_timesteps >= CONFIG.steps


def test_a_second_writer_is_refused_and_a_killed_run_goes_on(tmp_path):
    run = tmp_path / "run"
    flags = f"--steps 200000 --width 16 --threads 1 --num-envs 16 --out {run}".split()
    with subprocess.Popen(
        [sys.executable, "-m", "tsap_agents", "train", *flags], stderr=subprocess.DEVNULL
    ) as process:
        try:
            while process.poll() is None and not ((run / "metrics.csv").exists() and len(metrics(run)) > 1):
                time.sleep(0.01)
            with pytest.raises(ValueError, match="in use"):
                resume(run)
        finally:
            process.kill()
    load(run)
    assert resume(run, steps=30_000, progress=False).num_timesteps >= 30_000
    steps = [int(row["steps"]) for row in metrics(run)]
    assert steps == sorted(set(steps))
