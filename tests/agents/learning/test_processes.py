"""One training in several processes."""

import importlib
import os
import random
import signal
import subprocess
import sys
import threading
import time
import warnings
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import psutil
import pytest
import torch

from runs import rows_of
from tsap_agents import SelfPlayPPO, TrainConfig, load, resume, train
from tsap_agents._learning import connecting
from tsap_agents._learning.messages import decode, encode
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

    def all_reduce(team, collective, tensor, *source):
        sent[team.rank] = tensor.clone()
        barrier.wait()
        tensor.copy_(sent[0] if source else sent[0] + sent[1])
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
    generator = np.random.default_rng(0)
    rows = np.flatnonzero(models[0]._learner.rollouts[0].has_target)
    importance = generator.uniform(1, 10, len(rows))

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


MY_LOSSES = """
import numpy as np
import torch

from tsap_agents import objectives

WEIGHT = 0.0


def weighted(batch):
    return objectives.ppo(batch) | {"mine": WEIGHT * torch.ones(len(batch))}


class Noisy:
    def __init__(self, folder):
        self.folder, self.generator = folder, np.random.default_rng(0)

    def __call__(self, step):
        import os

        with open(self.folder / f"{os.getpid()}.draws", "a") as file:
            print(self.generator.random(), file=file)
        return np.zeros(len(step.seats))
"""


@pytest.mark.slow
def test_followers_get_the_leaders_own_objects_and_nothing_else_of_its_surroundings(tmp_path, monkeypatch):
    (tmp_path / "code").mkdir()
    (tmp_path / "code/my_losses.py").write_text(MY_LOSSES)
    (tmp_path / "signal.py").write_text("raise SystemExit('imported from the working folder')")
    monkeypatch.syspath_prepend(tmp_path / "code")
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "the user's")
    monkeypatch.delitem(sys.modules, "my_losses", raising=False)
    mine = importlib.import_module("my_losses")
    mine.WEIGHT = 1.0

    def anneal(locals_, globals_):
        mine.WEIGHT = 1.0 if locals_["self"].num_timesteps < 600 else 0.25
        return True

    config = replace(TINY, objective="my_losses:weighted", shaped_reward=mine.Noisy(tmp_path))
    train(config, "run", callback=anneal, progress=False)
    logged = [float(row["mine"]) for row in rows_of("run/metrics.csv")[1:]]
    assert logged == pytest.approx([1.0] * 4 + [0.25] * 6)
    ours, theirs = (set(path.read_text().split()) for path in tmp_path.glob("*.draws"))
    assert len(ours & theirs) == 0 < len(ours) == len(theirs)
    assert os.environ["GLOO_SOCKET_IFNAME"] == "the user's"


@pytest.mark.parametrize(
    "make", [np.random.default_rng, np.random.RandomState, random.Random, torch.Generator().manual_seed]
)
def test_each_process_gets_a_stream_of_its_own_from_any_generator(make):
    def draw(generator):
        is_torchs = isinstance(generator, torch.Generator)
        return torch.rand((), generator=generator).item() if is_torchs else generator.random()

    original = make(0)
    content = encode({"first": original, "again": original})
    copies = [decode(content, Team(rank, 3).own_seed) for rank in (1, 1, 2)]
    assert copies[0]["first"] is copies[0]["again"]
    first, repeated, second = (draw(held["first"]) for held in copies)
    assert first == repeated
    assert len({first, second, draw(original)}) == 3


class Counting(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = torch.nn.BatchNorm1d(1, momentum=1)
        self.register_buffer("rows", torch.zeros(()))


@pytest.mark.parametrize("counts", [False, True])
def test_torchs_statistics_are_averaged_and_any_other_changing_buffer_is_refused(counts, monkeypatch):
    def update(team):
        network = Counting()
        team.copy_from_leader(network, None)
        network.norm(torch.tensor([[0.0], [2.0]]) + 10 * team.rank)
        network.rows += 2 * counts
        try:
            team.merge_buffers(network, None)
        except ValueError as error:
            return str(error)
        return network.norm.running_mean.item()

    for outcome in in_threads(update, monkeypatch):
        assert "the buffer Counting.rows" in outcome if counts else outcome == 6


def test_an_error_in_a_collective_is_shown_as_it_is(monkeypatch):
    def failing(message):
        def collective(_, async_op):
            raise RuntimeError(message)

        monkeypatch.setattr(torch.distributed, "all_reduce", collective)
        Team(0, 2).sum(np.zeros(1))

    with pytest.raises(RuntimeError, match="unsupported number type"):
        failing("unsupported number type")
    with pytest.raises(ConnectionError, match="has died"):
        failing("Connection closed by peer")


def test_a_process_stops_polling_while_the_leader_pauses(monkeypatch):
    work = Mock(**{"is_completed.return_value": False})
    monkeypatch.setattr(torch.distributed, "all_reduce", Mock(return_value=work))
    Team(1, 2).sum(np.zeros(1))
    work.wait.assert_called_once()


def test_followers_wait_for_a_leader_that_pauses(monkeypatch):
    given = {}
    monkeypatch.setattr(torch.distributed, "init_process_group", lambda _, **keywords: given.update(keywords))
    connecting.connect(on_one_machine=True)
    assert given["timeout"].days > 30


def test_each_process_takes_a_gpu_of_its_own(monkeypatch):
    """There is no GPU, so a storage only pretends to lie on one, and notes where it is sent."""
    with pytest.raises(ValueError, match="each process takes a GPU"):
        connecting.team_of(2, torch.device("cuda:1")).__enter__()

    moves, tensor = [], torch.arange(3.0)
    address = tensor.untyped_storage().data_ptr()
    with monkeypatch.context() as patch, warnings.catch_warnings(action="ignore"):
        patch.setattr(
            torch.UntypedStorage, "is_cuda", property(lambda storage: storage.data_ptr() == address)
        )
        patch.setattr(torch.TypedStorage, "cpu", torch.TypedStorage.clone)
        content = encode(tensor)
    monkeypatch.setenv("LOCAL_RANK", "3")
    monkeypatch.setattr(torch.TypedStorage, "cuda", lambda storage, gpu: moves.append(gpu) or storage)
    assert torch.equal(decode(content, Team(3, 4).own_seed), tensor)
    assert moves == [3]


def test_code_that_cannot_be_sent_is_refused_with_the_cause():
    lock = threading.Lock()
    with pytest.raises(ValueError, match=r"fit to pickle.*lock"):
        Team(0, 2).send(lambda: lock)
