"""The scripts that a researcher copies to try an idea."""

import csv
import json
import math
import runpy
import signal
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from helpers import ROOT
from tsap_agents import SelfPlayPPO, TrainConfig, evaluate, load
from tsap_agents._migrations.settings import todays_code
from tsap_agents.networks._imports import import_name
from tsap_env import CODES, Rules

EXAMPLES = ROOT / "experiments" / "examples"


@pytest.fixture
def script(monkeypatch, tmp_path):
    """Runs one as the shell would, and returns its globals."""
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.chdir(tmp_path)

    def run(name, flags):
        monkeypatch.setattr(sys, "argv", [name, *flags.split()])
        with torch.random.fork_rng():
            return runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")

    return run


def column(run, name):
    rows = csv.DictReader(Path(run, "metrics.csv").read_text().splitlines())
    return [float(row[name]) for row in rows if row[name]]


def test_the_ppo_in_one_file_learns(script, capsys):
    ppo = script("ppo_from_scratch", "--players 3 --steps 1 --games-per-update 4 --evaluation-games 6")
    assert "against threshold" in capsys.readouterr().out
    with torch.random.fork_rng():
        settings = ppo["Settings"](steps=25_000, width=32, games_per_update=256, minibatch_size=256)
        policies = [ppo["train"](Rules(), replace(settings, steps=steps)) for steps in (0, settings.steps)]
    untrained, trained = (evaluate(policy, "threshold", games=1_000) for policy in policies)
    assert trained.ci_low > untrained.ci_high


def test_its_advantages_follow_each_seat():
    ppo = runpy.run_path(str(EXAMPLES / "ppo_from_scratch.py"))
    # Seats 0, 1 and 0 decide in one game, and the last move pays both.
    steps = [
        ppo["Step"](*map(torch.tensor, ([0], [seat], 0, 0, 0, 0, [value], [rewards])))
        for seat, value, rewards in [(0, 0.1, [0.0, 0.0]), (1, 0.2, [0.0, 0.0]), (0, 0.5, [1.0, -1.0])]
    ]
    assert ppo["estimate_advantages"](steps, 0.5).tolist() == pytest.approx([0.4 + 0.5 * 0.5, -1.2, 0.5])


@pytest.mark.slow
def test_the_gru_is_killed_resumed_and_rated(script, monkeypatch, capsys):
    import history_gru  # By its name, as the process that is killed must import it.

    monkeypatch.setattr(sys, "argv", ["history_gru", "--steps", "256", "--seeds", "1", "--games", "20"])
    history_gru.main()
    output = capsys.readouterr().out
    assert f"exit code {-signal.SIGKILL}" in output and "With the GRU less without" in output
    run = Path("runs/history/gru-0")
    assert [start["at_step"] for start in json.loads((run / "run.json").read_text())["starts"]] == [0, 128]
    assert column(run, "steps") == list(range(0, 257, 32))
    assert "GRU" in Path("runs/history/tournament/ratings.csv").read_text()


def test_the_hidden_card_loss_is_trained_and_logged(script):
    model = script("hidden_card_loss", "--steps 64 --games 20 --out run")["model"]
    network = model.policy.network
    # A unit of the slots' encoder that is silent at every hidden card gives the guess no gradient.
    assert (network.guess.weight.grad != 0).float().mean() > 0.7
    assert torch.equal(load("run", network=type(network)).network.guess.weight, network.guess.weight)
    # Half the cross-entropy of a guess that knows next to nothing yet.
    assert column("run", "hidden_cards") == pytest.approx([math.log(CODES) / 2] * 2, rel=0.15)


def test_the_critic_values_the_hidden_cards(script):
    model = script("all_seeing_critic", "--steps 128 --games 20 --out run")["model"]
    assert model.policy.network.judge[0].weight.grad[:, model.config.width :].any()


@pytest.mark.parametrize(
    "name", ["history_gru:HistoryGRU", "hidden_card_loss:Guesser", "all_seeing_critic:AllSeeingCritic"]
)
def test_each_example_has_the_shape_of_the_network_that_it_is_compared_with(name, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    plain, own = (SelfPlayPPO(TrainConfig(steps=64, network=one)).policy.network for one in ("auto", name))
    shapes = {key: weight.shape for key, weight in own.state_dict().items()}
    assert {key: weight.shape for key, weight in plain.state_dict().items()}.items() < shapes.items()


def test_the_pool_gathers_past_selves(script):
    model = script("past_selves", "--steps 256 --games 20 --out run")["model"]
    pool = model.config.next_opponents.pools[Rules()]
    assert [repr(agent) for agent in pool] == [f"self at step {step}" for step in range(0, 256, 32)]
    assert column("run", "ep_rew_mean")


@pytest.mark.parametrize(
    "name",
    [
        "shipped.no_surrender:penalty",
        "history_gru:HistoryGRU",
        "hidden_card_loss:Guesser",
        "all_seeing_critic:AllSeeingCritic",
        "past_selves:PastSelves",
    ],
)
def test_the_import_names_of_stored_configs_are_found(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert import_name(todays_code(f"experiments.{name}")).__name__ == name.partition(":")[2]
