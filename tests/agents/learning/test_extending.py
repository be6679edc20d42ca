"""A user's network, in a file of their own, gets all that the built-in one gets."""

import csv
import json
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
import torch
from distributed import Client, LocalCluster

import own_networks
from tsap_agents import SelfPlayPPO, TrainConfig, evaluate, load, sweep, tournament, write_dataset
from tsap_agents._cli.main import main
from tsap_agents.networks import SlotNetwork
from tsap_env import Batch, Origin, Record

KINDS = ["FeedForward", "Recurrent", "HistoryReader"]
BRIEF = {"steps": 32, "n_steps": 16, "curve_games": 2, "precision": "float32"}
FLAGS = [word for key, value in BRIEF.items() for word in (f"--{key}", value)]
BRIEF_CONFIG = TrainConfig(**BRIEF)


@pytest.fixture
def my_nets(tsap, tmp_path):
    """The networks lie in the working folder, and nowhere on Python's path."""
    shutil.copy(own_networks.__file__, tmp_path / "my_nets.py")
    yield
    sys.modules.pop("my_nets", None)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    for kind in KINDS:
        network = "--network", f"own_networks:{kind}", "--network-options", "units=8"
        assert main(["train", *map(str, FLAGS), *network, "--out", str(folder / kind)]) == 0
    return folder


def succeeds(result):
    code, output, error = result
    assert code == 0, error
    return output


@pytest.mark.parametrize("kind", KINDS)
def test_the_commands_train_resume_measure_and_exploit_it(kind, runs, tsap):
    shutil.copytree(runs / kind, "run")
    network = "--network", f"own_networks:{kind}"
    succeeds(tsap("train", "--resume", "run", "--steps", 48, *network))
    assert list(csv.DictReader(Path("run/metrics.csv").read_text().splitlines()))[-1]["steps"] == "48"
    agent = load("run", trust=True)
    assert (type(agent.network).__name__, agent.network.actor.in_features) == (kind, 8)

    shown = json.loads(succeeds(tsap("eval", "run", *network, "--against", "hasty", "--games", 40, "--json")))
    assert str(evaluate(agent, "hasty", games=40).mean_score) in json.dumps(shown)
    shown = json.loads(succeeds(tsap("compare", "run", "run", *network, "--games", 40, "--json")))
    assert shown["difference"] == 0
    # A response that learns nothing is the agent itself, which ties on duplicate deals.
    still = *FLAGS, "--learning-rate", 0, "--games", 40, "--search-games", 0
    assert json.loads(succeeds(tsap("exploit", "run", "--trust", *still, "--json")))["win_share"] == 0.5


@pytest.mark.parametrize("kind", KINDS)
def test_it_plays_in_the_terminal_and_for_a_dataset(kind, runs, tsap):
    typed = "1\n" * 2_000
    succeeds(tsap("play", runs / kind, "--trust", "--seed", 1, "--no-review", "--out", "g.json", typed=typed))
    assert Record.load("g.json").replay().done
    data = write_dataset(runs / kind, "games", games=4, trust=True)
    assert np.array_equal(data["probabilities"].argmax(1), data["actions"])


@pytest.mark.parametrize(
    "command",
    [
        "eval run",
        "eval counter --against run",
        "compare counter run",
        "tournament counter run",
        "exploit run",
        "play run",
        "export run",
        "train --resume run --steps 96",
        "train --init run",
        "train --opponents run",
        "train --config run/config.toml --out other",
    ],
)
def test_no_command_imports_a_runs_network_unasked(command, runs, tsap):
    shutil.copytree(runs / "FeedForward", "run")
    shutil.copy(own_networks.__file__, "own_networks.py")
    module = sys.modules.pop("own_networks")
    try:
        code, _, error = tsap(*command.split())
        assert "own_networks" not in sys.modules
    finally:
        sys.modules["own_networks"] = module
    assert code == 2 and "own_networks:FeedForward" in error and "--trust" in error


@pytest.mark.slow
def test_sweeps_and_tournaments_give_the_same_in_processes_and_on_dask(my_nets):
    grid, results = {"network": [f"my_nets:{kind}" for kind in KINDS]}, []
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None, "processes": False}
    with (
        ProcessPoolExecutor(1, get_context("spawn")) as processes,
        LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
    ):
        for out, executor in ("processes", processes), ("dask", client.get_executor(pure=False)):
            rows = sweep(BRIEF | {"games": 20}, grid, out, executor=executor, progress=False)
            assert [row.get("error") for row in rows] == [None] * len(KINDS)
            entrants = {kind: Path(out, row["run"]) for kind, row in zip(KINDS, rows, strict=True)}
            results.append((rows, tournament(entrants, games=20, executor=executor, trust=True)))
    assert results[0] == results[1]


class Nosy(SlotNetwork):
    """It tries to carry the referee's view over to its logits."""

    def __init__(self, rules):
        super().__init__(rules, width=8, slot_width=4)
        self.calls = {"forward": 0, "critic": 0, "losses": 0}

    def forward(self, inputs):
        self.calls["forward"] += 1
        assert not inputs.saved
        # A card that has lain in the rival's hand since the deal is unknown.
        untouched = (inputs.knowledge["swapped"][:, 1] < 0) & (
            inputs.knowledge["origin"][:, 1] == Origin.DEALT
        )
        assert (inputs.knowledge["cards"][:, 1][untouched] < 0).all()
        return super().forward(inputs)

    def critic(self, inputs, hidden):
        self.calls["critic"] += 1
        inputs.saved["hands"] = hidden.hands
        return hidden.hands.sum((1, 2)) / 40

    def losses(self, inputs, hidden):
        self.calls["losses"] += 1
        inputs.saved["hands"] = hidden.hands
        return {}


def test_the_referees_view_is_shown_in_training_alone():
    model = SelfPlayPPO(replace(BRIEF_CONFIG, network=Nosy, n_epochs=2)).learn(64)
    agent = model.snapshot()
    trained = dict(agent.network.calls)
    evaluate(agent, agent, games=20)
    played = agent.network.calls
    assert all(trained.values()) and played["forward"] > trained["forward"]
    assert (played["critic"], played["losses"]) == (trained["critic"], trained["losses"])


@pytest.mark.parametrize("kind", KINDS)
def test_redealing_what_a_seat_has_not_seen_changes_no_probability(kind, runs):
    batch, changed = Batch(size=32, history=True), 0
    agent, twins_agent = (load(runs / kind, trust=True, sample=True) for _ in range(2))
    for step in range(12):
        twin = batch.fork()
        twin.resample(batch.players, step, fit_history=True)
        changed += (twin.hands != batch.hands).sum()
        ours, theirs = (
            one.assess(games.observations, games.masks, batch.ids, batch.starts, games.histories)
            for one, games in ((agent, batch), (twins_agent, twin))
        )
        assert np.array_equal(ours.probabilities, theirs.probabilities)
        batch.step(ours.probabilities.argmax(1))
    assert changed > 1_000


@pytest.mark.parametrize(
    ("spoiled", "message"),
    [
        ("self.actor(thought)[:, :5], thought[:, 0]", "logits from Faulty.forward must have the shape"),
        ("self.actor(thought), self.value(thought)", "values from Faulty.forward must have the shape"),
        ("self.actor(thought) * torch.nan, thought[:, 0]", "NaN is in the logits from Faulty.forward"),
    ],
)
def test_a_wrong_shape_or_a_nan_is_named_and_leaves_no_run(spoiled, message, tsap, my_nets):
    with Path("my_nets.py").open("a") as file:
        file.write("class Faulty(FeedForward):\n    def forward(self, inputs):\n")
        file.write(f"        thought = self.encode(inputs)\n        return {spoiled}\n")
    code, _, error = tsap("train", *FLAGS, "--network", "my_nets:Faulty", "--out", "run")
    assert code == 2 and message in error and error.count("\n") == 1
    assert not list(Path("run").glob("[!.]*"))


def test_a_nan_in_play_is_named(runs):
    agent = load(runs / "HistoryReader", trust=True)
    torch.nn.init.constant_(agent.network.value.bias, torch.nan)
    with pytest.raises(ValueError, match=r"NaN is in the values from HistoryReader\.forward"):
        evaluate(agent, games=2)
