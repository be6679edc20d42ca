"""One training in several processes."""

import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch

from runs import rows_of
from tsap_agents import SelfPlayPPO, TrainConfig, load, resume, train
from tsap_agents._learning.rollout import Rollout
from tsap_agents._learning.sampling import Sample, _normalized, _weighted_powers, draw_samples
from tsap_agents._learning.team import Team
from tsap_agents._learning.update import Update
from tsap_agents.networks import SlotNetwork
from tsap_env import Rules

SETTINGS = {"steps": 1_280, "n_steps": 16, "width": 8, "slot_width": 4, "batch_size": 32, "curve_games": 2}
TINY = TrainConfig(**SETTINGS, processes=2, precision="float32")
FLAGS = [str(word) for key, value in SETTINGS.items() for word in (f"--{key}", value)]
TRAIN = ["-m", "tsap_agents", "train"]
TORCHRUN = "-m torch.distributed.run --nproc-per-node=2 --rdzv-backend=c10d --rdzv-endpoint=127.0.0.1:0"


def weights(model):
    return torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach()


def in_threads(work, monkeypatch):
    """`work(team)` for each of two ranks, with an all-reduce between threads in place of the transport."""
    barrier, sent, results = threading.Barrier(2, timeout=20), {}, {}

    def all_reduce(team, collective, tensor):
        sent[team.rank] = tensor.clone()
        barrier.wait()
        tensor.copy_(sent[0] + sent[1])
        barrier.wait()

    monkeypatch.setattr(Team, "_together", all_reduce)
    other = threading.Thread(target=lambda: results.update({1: work(Team(1, 2))}))
    other.start()
    first = work(Team(0, 2))
    other.join()
    return first, results[1]


def test_two_halves_of_a_minibatch_give_the_gradient_and_the_logs_of_the_whole(monkeypatch):
    config = replace(TINY, processes=1, learning_rate=0, objective="magnet")
    models = [SelfPlayPPO(config).learn(1) for _ in range(3)]
    random = np.random.default_rng(0)
    rows = np.flatnonzero(models[0]._learner.rollouts[0].has_target)
    importance = random.uniform(1, 10, len(rows))

    def gradient(team, part, model):
        learner = model._learner
        learner.team, sample = team, Sample(learner.rollouts[0], rows[part], importance[part])
        sample = _normalized(sample, *team.sum(np.array(_weighted_powers(sample))))
        logs = Update(learner, config, 0).find_gradient(sample)
        return logs, [weight.grad for weight in learner.network.parameters()]

    whole = gradient(Team(), slice(None), models[2])
    parts = slice(20), slice(20, None)
    for found in in_threads(lambda team: gradient(team, parts[team.rank], models[team.rank]), monkeypatch):
        torch.testing.assert_close(found, whole, rtol=1e-4, atol=1e-5)
    assert any(gradient is None for gradient in whole[1])


def test_processes_that_keep_unlike_numbers_of_decisions_make_as_many_minibatches(monkeypatch):
    def draw(team):
        rollout = Rollout(10, 10, Rules())
        rollout.log_probs[:] = -1
        rollout.has_target[np.s_[0, :2] if team.rank else np.s_[:]] = True
        return draw_samples([rollout], 17, 0.1, np.random.default_rng(team.rank), team)

    many, few = in_threads(draw, monkeypatch)
    assert len(many) == len(few) == 6
    assert [
        one.weights.sum() + other.weights.sum() for one, other in zip(many, few, strict=True)
    ] == pytest.approx([1] * 6)


@pytest.mark.slow
def test_users_code_runs_unchanged_a_seed_repeats_and_a_run_resumes_with_other_processes(tmp_path):
    class Local(SlotNetwork):
        pass

    def noting(step):
        with (tmp_path / f"{os.getpid()}.deals").open("a") as file:
            print(step.hands.tobytes().hex(), file=file)
        return 0.01 * (step.actions == 15)

    code = {
        "network": Local,
        "shaped_reward": noting,
        "next_opponents": lambda model, rules: model.snapshot(rules),
    }
    config = replace(TINY, objective="magnet", self_play=0.5, **code)
    model = train(config, tmp_path / "run", progress=False)
    ours, theirs = (set(path.read_text().split()) for path in tmp_path.glob("*.deals"))
    assert len(ours & theirs) == 0 < len(theirs)
    assert [int(row["steps"]) for row in rows_of(tmp_path / "run/metrics.csv")] == list(range(0, 1_281, 128))
    assert torch.equal(weights(model), weights(SelfPlayPPO(config).learn(config.steps)))
    assert resume(tmp_path / "run", steps=1_400, processes=1, progress=False, **code).num_timesteps >= 1_400
    assert not [child for child in psutil.Process().children() if "follower" in " ".join(child.cmdline())]


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["leader", "follower"])
def test_they_listen_on_the_loopback_alone_end_when_one_dies_and_can_resume(victim, tmp_path):
    command = [sys.executable, *TRAIN, *FLAGS, "--steps=1e9", "--processes=2", "--out=run"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as leader:
        try:
            while not (tmp_path / "run/metrics.csv").exists():
                assert leader.poll() is None
                time.sleep(0.1)
            team = {
                "leader": psutil.Process(leader.pid),
                "follower": psutil.Process(leader.pid).children()[0],
            }
            sockets = [one for member in team.values() for one in member.net_connections()]
            assert {one.laddr.ip for one in sockets} in ({"127.0.0.1"}, {"::1"})
            for member in team.values():  # Gloo's threads wait their turn, and the user's is as it was.
                assert os.SCHED_BATCH in {os.sched_getscheduler(thread.id) for thread in member.threads()}
                assert os.sched_getscheduler(member.pid) == os.sched_getscheduler(0)
            team[victim].send_signal(signal.SIGKILL)
            _, error = leader.communicate(timeout=60)  # It returns when both have closed the pipe.
        finally:
            leader.kill()
    (line,) = [line for line in error.splitlines() if " steps: " not in line]
    assert "processes has died" in line
    assert leader.returncode != 0
    steps = resume(tmp_path / "run", steps=1, processes=1, progress=False).num_timesteps + 256
    assert resume(tmp_path / "run", steps=steps, processes=1, progress=False).num_timesteps >= steps


@pytest.mark.slow
def test_torchrun_gives_the_same_weights_and_resumes(tmp_path):
    def launch(*arguments):
        command = [sys.executable, *TORCHRUN.split(), "--local-addr=127.0.0.1", *arguments]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert result.returncode == 0, result.stderr
        return result.stdout

    assert launch(*TRAIN, *FLAGS, "--precision=float32").count("Trained for 1,280 steps") == 1
    (run,) = Path(tmp_path, "runs").iterdir()
    trained = torch.nn.utils.parameters_to_vector(load(run).network.parameters())
    assert torch.equal(trained, weights(SelfPlayPPO(TINY).learn(TINY.steps)))

    # The second time it is finished already. Every process gets the model.
    (tmp_path / "script.py").write_text(
        "import sys, tsap_agents\n"
        "for _ in range(2):\n"
        "    model = tsap_agents.resume(sys.argv[1], steps=1_600)\n"
        "    sys.stdout.write(f'{model.num_timesteps} {sum(map(sum, model.policy.network.heads.weight))}\\n')"
    )
    first, *others = launch("script.py", run).splitlines()
    assert (first.split()[0], others) == ("1600", [first] * 3)
    assert launch(*TRAIN, "--resume", run, "--steps=1792").count("Trained for 1,792 steps") == 1
    steps = [int(row["steps"]) for row in rows_of(run / "metrics.csv")]
    assert steps == [*range(0, 1_281, 128), 1_440, 1_600, 1_792]  # A longer run plays more games at once.
