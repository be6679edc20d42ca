"""An objective of one's own gets all that the built-in ones get."""

import copy
import pickle
import warnings
from dataclasses import replace

import pytest
import torch

from runs import rows_of, skip_pictures
from tsap_agents import (
    SelfPlayPPO,
    TrainConfig,
    exploitability,
    load,
    objectives,
    resume,
    small_game,
    sweep,
    train,
)
from tsap_agents.networks import SlotNetwork

SETTINGS = {"steps": 1_280, "n_steps": 16, "width": 8, "slot_width": 4, "batch_size": 32, "curve_games": 2}
TINY = TrainConfig(**SETTINGS, precision="float32")


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    skip_pictures(monkeypatch)


def weights(model):
    return torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach()


def reinforce(batch, value_weight=0.5):
    taken = batch.log_probs.gather(1, batch.actions[:, None])[:, 0]
    return {"gain": -taken * batch.advantages, "loss": value_weight * (batch.values - batch.returns) ** 2}


def test_ppo_written_from_the_plain_fields_trains_as_the_built_in_one():
    def mine(batch):
        ratio = (batch.log_probs - batch.old_log_probs).gather(1, batch.actions[:, None])[:, 0].exp()
        entropy = -(batch.log_probs.exp() * batch.log_probs * batch.masks).sum(1)
        return {
            "policy": -torch.minimum(ratio * batch.advantages, ratio.clamp(0.8, 1.2) * batch.advantages),
            "value": 3 * (batch.values - batch.returns) ** 2,
            "entropy": -(0.1 - 0.075 * batch.progress) * entropy,
        }

    config = replace(TINY, optimizer="adam")
    ours, theirs = (weights(SelfPlayPPO(replace(config, objective=one)).learn(500)) for one in ("ppo", mine))
    torch.testing.assert_close(ours, theirs, rtol=0, atol=2e-4)


def test_it_replaces_the_whole_loss():
    model = SelfPlayPPO(replace(TINY, objective=lambda batch: {"nothing": 0 * batch.values}))
    with pytest.warns(UserWarning, match="no term of the objective has a gradient for the policy"):
        assert torch.equal(weights(model), weights(model.learn(200)))


def test_it_is_logged_resumed_and_swept(tmp_path):
    run = tmp_path / "run"
    train(replace(TINY, objective=reinforce, objective_options={"value_weight": 2}), run, progress=False)
    row = {name: float(value) for name, value in rows_of(run / "metrics.csv")[-1].items() if value}
    assert row["loss_term"] == pytest.approx(2 * row["value_loss"], rel=1e-3)
    assert row["loss"] == pytest.approx(row["gain"] + row["loss_term"], rel=1e-3)
    with pytest.raises(ValueError, match="objective"):
        resume(run, steps=1_400, progress=False)
    assert resume(run, steps=1_400, objective=reinforce, progress=False).num_timesteps >= 1_400
    base = SETTINGS | {"steps": 160, "games": 2}
    rows = sweep(base, {"objective": ["magnet", reinforce]}, tmp_path / "sweep", progress=False)
    columns = [
        rows_of(tmp_path / "sweep" / row["run"] / "metrics.csv")[0].keys() & {"kl", "gain"} for row in rows
    ]
    assert columns == [{"kl"}, {"gain"}]


def test_the_magnet_is_a_moving_average_that_is_saved(tmp_path):
    model = SelfPlayPPO(replace(TINY, objective="magnet", objective_options={"rate": 0.25}, optimizer="adam"))
    average = weights(model)

    def before_step(*_):
        average.lerp_(weights(model), 0.25)

    model.policy.optimizer.register_step_pre_hook(before_step)
    model.learn(200)

    def magnet(one):
        return torch.nn.utils.parameters_to_vector(one._learner.objective.parameters())

    torch.testing.assert_close(magnet(model), average)
    model = train(model.config, tmp_path / "run", progress=False)
    model.save(tmp_path / "model")
    assert not torch.equal(magnet(model), weights(model))
    for again in resume(tmp_path / "run", progress=False), SelfPlayPPO.load(tmp_path / "model"):
        assert torch.equal(magnet(again), magnet(model))


@pytest.mark.parametrize("network", ["recurrent", "gru"])
def test_a_recurrent_networks_copy_gives_the_same_policy(network):
    config = TrainConfig(steps=640, n_steps=16, network=network, objective="magnet", precision="float32")
    assert SelfPlayPPO(replace(config, learning_rate=0)).learn(100).logger.name_to_value[
        "train/kl"
    ] == pytest.approx(0, abs=1e-7)


class WithParameters(torch.nn.Linear):
    def __init__(self):
        super().__init__(1, 1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"objective": "magent"}, "Did you mean 'magnet'"),
        ({"objective": "nowhere:mine"}, "cannot be imported"),
        ({"objective": lambda: {}}, "cannot take a batch"),
        ({"objective": lambda batch: batch.values}, "must return a dict"),
        ({"objective": lambda batch: {"v": batch.values.mean()}}, "'v' .* a number for each row"),
        ({"objective": lambda batch: {"v": batch.values * torch.nan}}, "NaN is in the term 'v'"),
        ({"objective": lambda batch: {"v": (batch.probs * batch.probs.log()).sum(1)}}, "illegal.*log_probs"),
        (
            {"objective": lambda batch: {"v": torch.xlogy(batch.probs, batch.probs).sum(1)}},
            "illegal.*log_probs",
        ),
        ({"objective": lambda batch: {"v": batch.returns}}, "has a gradient"),
        ({"objective": WithParameters}, "nothing trains"),
        ({"objective_options": {"kl_coef": 1}}, "ppo .* 'kl_coef'"),
        ({"objective": "mmd", "objective_options": {"kl_coef": -1}}, "kl_coef must be"),
        ({"max_grad_norm": 0}, "max_grad_norm"),
        ({"curve_exploitability": True}, "histories"),
    ],
)
def test_a_bad_objective_is_named_and_leaves_no_run(changes, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        train(replace(TINY, **changes), tmp_path / "run", progress=False)
    assert not list(tmp_path.glob("run/[!.]*"))


def test_a_mistyped_field_is_named():
    with pytest.raises(AttributeError, match="Did you mean 'advantages'"):
        SelfPlayPPO(replace(TINY, objective=lambda batch: batch.advantage)).learn(1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"objective": "mmd", "batch_size": 4_096}, "KL term has no effect with one minibatch"),
        ({"target_kl": 0.01, "batch_size": 4_096}, "target_kl has no effect"),
        ({"clip_range": 0.1, "batch_size": 4_096}, "clip_range has no effect with one"),
        ({"objective": reinforce, "final_ent_coef": 0.3}, "final_ent_coef has no effect.*batch.ent_coef"),
        ({"objective": reinforce, "vf_coef": 1.0}, "vf_coef has no effect"),
        ({"optimizer": "adam", "muon_scale": 3.0}, "muon_scale has no effect"),
        ({"network": "recurrent", "sure_share": 0.5}, "sure_share has no effect"),
        ({"self_play": 0.5}, "self_play has no effect"),
    ],
)
def test_a_setting_that_can_have_no_effect_says_so_once(changes, message):
    with pytest.warns(UserWarning, match=message) as caught:
        SelfPlayPPO(replace(TINY, **changes)).learn(300)
    assert len(caught) == 1


@pytest.mark.parametrize(
    "changes",
    [
        {"objective": "mmd", "target_kl": 0.1, "clip_range": 0.1, "vf_coef": 1.0},
        {"objective": reinforce},
        {"batch_size": 4_096},
    ],
)
def test_settings_that_work_say_nothing(changes):
    with warnings.catch_warnings(action="error"):
        SelfPlayPPO(replace(TINY, **changes)).learn(300)


class Counting(SlotNetwork):
    def losses(self, inputs, hidden):
        may_draw = inputs.masks[:, 0].float()
        return {"policy": may_draw, "mean": may_draw.mean()}


def test_a_networks_losses_are_added_and_a_mean_over_the_rows_is_unbiased():
    config = replace(TINY, network=Counting, init="champion-v1", width=80, slot_width=16, steps=40_000)
    logs = SelfPlayPPO(config).learn(1).logger.name_to_value
    assert logs["train/mean"] == pytest.approx(logs["train/policy"], abs=0.03)
    terms = "policy", "mean", "policy_term", "value", "entropy_bonus"
    assert logs["train/loss"] == pytest.approx(sum(logs[f"train/{name}"] for name in terms), rel=1e-4)
    assert logs["train/policy_gradient_loss"] == logs["train/policy_term"]


@pytest.mark.parametrize("network", ["feedforward", "recurrent"])
def test_the_curve_carries_the_exact_exploitability(network, tmp_path):
    rules = small_game("tiny")
    config = replace(TINY, rules=rules, steps=64, network=network, curve_exploitability=True)
    train(config, tmp_path, progress=False)
    first, *_, last = (float(row["exploitability"]) for row in rows_of(tmp_path / "metrics.csv"))
    assert first != last == pytest.approx(exploitability(load(tmp_path, rules, sample=True), rules), abs=1e-5)


@pytest.mark.parametrize("twin_of", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_of_a_model_learns_on_as_the_model_does(twin_of):
    model = SelfPlayPPO(replace(TINY, objective=objectives.Magnet)).learn(200)
    twin = twin_of(model)
    assert torch.equal(*(weights(one.learn(200, reset_num_timesteps=False)) for one in (twin, model)))
