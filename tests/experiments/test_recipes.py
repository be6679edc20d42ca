"""Each shipped agent is what its recipe makes."""

import dataclasses
import importlib
import json
import re
import sys

import pytest
from torch.nn.utils import parameters_to_vector

from helpers import ROOT
from tsap_agents import SelfPlayPPO, TrainConfig, load, train
from tsap_agents._config.config_file import read_config_file
from tsap_agents._config.settings import TRAIN_READERS, config_from
from tsap_agents._players.names import WEIGHTS
from tsap_agents.networks._storage import read_checkpoint, read_tensors


@pytest.fixture
def experiment(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "experiments" / "recipes")
    return importlib.import_module


def recipe(name):
    return config_from(read_config_file(ROOT / "experiments" / "recipes" / f"{name}.toml", TRAIN_READERS))


def stages_of(name):
    earlier = sorted((ROOT / "experiments" / "recipes").glob(f"{name}.stage*.toml"))
    return [*(recipe(path.stem) for path in earlier), recipe(name)]


@pytest.mark.parametrize("path", sorted(WEIGHTS.glob("[cr]*.safetensors")), ids=lambda path: path.stem)
def test_each_shipped_agent_is_what_its_recipe_makes(path, monkeypatch):
    monkeypatch.chdir(ROOT)  # Where a recipe's code is imported from.
    first, *_ = stages = stages_of(path.stem)
    config = stages[-1]
    if len(stages) > 1:  # It has its first stage's shape, and every layer that a stage added.
        layers = {name: value for stage in stages for name, value in (stage.network_options or {}).items()}
        shape = {} if first.init else {"width": first.width, "slot_width": first.slot_width}
        config = dataclasses.replace(config, init=first.init, network_options=layers, **shape)
    shipped, steps = read_checkpoint(path), json.loads(read_tensors(path)[1])["steps"]
    model = SelfPlayPPO(config)
    made = model._learner.checkpoint(model.policy.network)
    for name in "rules", "table_sizes", "variants", "memory", "reward":
        assert getattr(shipped, name) == getattr(made, name), name
    made.network.load_state_dict(shipped.network.state_dict())  # It raises unless every shape is the same.
    assert 0 <= steps - config.steps < config.num_envs * config.n_steps
    has_first_defaults = (config.features, config.optimizer, config.subtract_luck) == ("basic", "adam", False)
    assert has_first_defaults == path.stem.startswith(("champion-v1", "recurrent"))


@pytest.mark.parametrize(("name", "earlier"), [("", (1, 2)), ("-2", (1, 2, 3))])
def test_champion_v2_never_met_a_baseline(name, earlier):
    stages = stages_of(f"champion-v2{name}")
    assert [stage.init for stage in stages] == [None, *(f"runs/champion{name}.stage{n}" for n in earlier)]
    assert all(stage.opponents is stage.next_opponents is None for stage in stages)


@pytest.mark.parametrize("name", ["champion-v3", "champion-v3-2", "champion-v3-3"])
def test_champion_v3_goes_on_from_it_and_meets_no_baseline(name):
    stages = stages_of(name)
    assert stages[0].init == "champion-v2"
    assert all(stage.opponents in (None, "champion-v2") and not stage.next_opponents for stage in stages)


def test_champion_v4_trains_by_self_play_alone():
    config = recipe("champion-v4-3")
    assert config.opponents is config.next_opponents is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("players", range(2, 7))
def test_the_champion_knows_late_calls(players):
    assert load("champion", players=players, earliest_call=10).network.clock.weight.any()


def test_only_a_call_from_far_behind_that_loses_the_match_is_penalized(experiment):
    steps, penalty = [], experiment("no_surrender").penalty
    SelfPlayPPO(
        TrainConfig(
            target_points=50, num_envs=64, shaped_reward=lambda step: steps.append(step) or penalty(step)
        )
    ).learn(4_000)
    ended = [(step, game) for step in steps for game in range(64) if step.dones[game]]
    assert all(not penalty(step)[~step.dones].any() for step in steps)
    penalized = 0
    for step, game in ended:
        caller, mover = 1 - step.seats[game], step.seats[game]  # The caller's rival has the last turn.
        rival_total, caller_total = (round(50 * share) for share in step.knowledge["totals"][game, :2])
        is_surrender = caller_total - rival_total >= 20 and step.rewards[game, caller] < 0
        assert (penalty(step)[game, caller] < 0, penalty(step)[game, mover]) == (is_surrender, 0)
        penalized += is_surrender
    assert 0 < penalized < len(ended)


def test_an_average_lies_between_the_magnet_and_the_earlier_agent(experiment, tmp_path):
    still_magnet = {"objective": "magnet", "objective_options": {"rate": 0}}
    config = TrainConfig(
        players=3, init="champion-v4", steps=1_024, num_envs=16, curve_games=3, **still_magnet
    )
    train(config, tmp_path / "run", progress=False)
    experiment("average").average(tmp_path / "run", "champion-v3", 0.25, tmp_path / "mean")
    magnet, earlier, mean = (
        parameters_to_vector(load(name, players=3).network.parameters())
        for name in ("champion-v4", "champion-v3", tmp_path / "mean.safetensors")
    )
    assert mean.allclose(0.75 * magnet + 0.25 * earlier, atol=1e-6)


def test_a_run_with_no_magnet_cannot_be_averaged(experiment, tmp_path):
    train(TrainConfig(steps=512, num_envs=16, curve_games=2), tmp_path / "run", progress=False)
    with pytest.raises(SystemExit, match="has no magnet"):
        experiment("average").average(tmp_path / "run", "champion-v3", 0.25, tmp_path / "mean")


def test_every_recipe_has_its_weights():
    recipes = {path.name.partition(".")[0] for path in (ROOT / "experiments" / "recipes").glob("*.toml")}
    assert recipes == {path.stem for path in WEIGHTS.glob("[cr]*.safetensors")} != set()


def test_the_tuner_prints_every_constant(experiment, monkeypatch, capsys):
    tuner = experiment("tune_counter")
    monkeypatch.setattr(sys, "argv", ["tune_counter", "--generations", "1"])
    monkeypatch.setattr(tuner, "TABLES", {2: 20, 4: 5})
    tuner.main()
    assert re.findall(r"(\w+): float", capsys.readouterr().out) == list(tuner.Tuning._fields)
