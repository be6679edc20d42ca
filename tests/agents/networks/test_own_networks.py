"""A user's network, loss, critic, reward and opponents on the trainer."""

import csv
import json
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from tsap_agents import Network, SelfPlayPPO, TrainConfig, evaluate, exploit, load, resume, train
from tsap_agents.networks import SlotNetwork
from tsap_env import CODES, Action, Batch, Column, Rules, observation_space

TINY = TrainConfig(steps=2_000, n_steps=16, precision="float32", curve_games=20, curve_opponents="random")
SMALL = replace(TINY, width=16, slot_width=8)


class Plain(Network):
    def __init__(self, rules, units=16):
        super().__init__(rules)
        self.body = nn.Sequential(nn.Linear(observation_space(rules).shape[0], units), nn.Tanh())
        self.head = nn.Linear(units, rules.num_actions + 1)

    def think(self, inputs):
        return self.body(inputs.observations)

    def forward(self, inputs):
        inputs.saved["thought"] = self.think(inputs)
        outputs = self.head(inputs.saved["thought"])
        return outputs[:, 1:], outputs[:, 0]


class Recurrent(Plain):
    def __init__(self, rules):
        super().__init__(rules)
        self.cell = nn.GRUCell(16, 16)

    def initial_state(self, rules):
        return torch.full((16,), 0.5)

    def think(self, inputs):
        return inputs.recur(self.cell, super().think(inputs))


class Historian(Plain):
    history_length = 20

    def __init__(self, rules):
        super().__init__(rules)
        self.past = nn.Linear(20, 16)

    def think(self, inputs):
        return super().think(inputs) + self.past(inputs.history[..., Column.CARD].float())


class Informed(Plain):
    def __init__(self, rules):
        super().__init__(rules)
        self.guess, self.referee = nn.Linear(16, CODES), nn.Linear(4 * rules.players, 1)

    def critic(self, inputs, hidden):
        known = inputs.knowledge["cards"][:, : inputs.rules.players]
        assert (hidden.hands.numpy() == known)[known >= 0].all()
        assert (hidden.deck_counts.sum(1).numpy() == inputs.knowledge["deck_size"]).all()
        return self.referee(hidden.hands.flatten(1) / 9).squeeze(1)

    def losses(self, inputs, hidden):
        guesses = self.guess(inputs.saved["thought"])
        return {"guess": nn.functional.cross_entropy(guesses, hidden.hands[:, 1, 0], reduction="none")}


class Dropping(Plain):
    def think(self, inputs):
        return nn.functional.dropout(super().think(inputs), 0.5, self.training)


class Narrow(SlotNetwork):
    def __init__(self, rules, units=8):
        super().__init__(rules, width=units, slot_width=4)


def parameters(model):
    return nn.utils.parameters_to_vector(model.policy.parameters()).detach()


@pytest.mark.parametrize("network", [Plain, Recurrent, Historian, Informed, Narrow])
def test_a_network_is_trained_resumed_loaded_and_played(network, tmp_path):
    run = tmp_path / "run"
    first = parameters(train(replace(TINY, network=network), run, progress=False))
    model = resume(run, steps=3_000, network=network, progress=False)
    assert type(model.policy.network) is network
    assert not torch.equal(first, parameters(model))
    assert evaluate(load(run, network=network), games=40).mean_score == evaluate(model, games=40).mean_score


@pytest.mark.parametrize("network", [Recurrent, Historian, Informed])
def test_the_update_sees_the_probabilities_that_the_rollout_played(network):
    config = replace(TINY, network=network, learning_rate=0, batch_size=64, rules=Rules(players=3))
    assert abs(SelfPlayPPO(config).learn(2_000).logger.name_to_value["train/approx_kl"]) < 1e-7


@pytest.mark.parametrize("network", [Recurrent, Historian])
def test_the_agent_sees_what_the_rollout_saw(network):
    model = SelfPlayPPO(replace(TINY, network=network, learning_rate=0, n_steps=64, steps=5_120)).learn(1)
    played, collector, agent = model.rollout_buffer, model._learner.collectors[0], model.snapshot()
    batch = Batch(size=collector.lineup.size, seed=collector.lineup.seed, history=True)
    for actions, values in zip(played.actions, played.values, strict=True):
        seen = batch.observations, batch.masks, batch.ids, batch.starts, batch.histories
        assert agent.assess(*seen).values == pytest.approx(values, abs=1e-5)
        batch.step(actions[:, 0])


def test_a_critic_and_a_loss_are_trained_and_the_loss_is_logged(tmp_path):
    config = replace(TINY, network=Informed)
    before, after = SelfPlayPPO(config).policy.network, train(config, tmp_path, progress=False).policy.network
    assert not torch.equal(before.referee.weight, after.referee.weight)
    rows = [
        row for row in csv.DictReader((tmp_path / "metrics.csv").read_text().splitlines()) if row["guess"]
    ]
    assert not torch.equal(before.guess.weight, after.guess.weight)
    assert float(rows[0]["guess"]) == pytest.approx(np.log(CODES), abs=0.2)  # A blind guess.


@pytest.mark.filterwarnings("ignore:PPO's ratio")
def test_dropout_is_seeded_and_off_in_play():
    before = torch.get_rng_state()
    one, other = (SelfPlayPPO(replace(TINY, network=Dropping)).learn(1_000) for _ in range(2))
    assert torch.equal(parameters(one), parameters(other))
    assert torch.equal(before, torch.get_rng_state())
    batch = Batch(size=9)
    assert np.array_equal(*(one.snapshot().assess(batch.observations, batch.masks).values for _ in range(2)))


def test_a_checkpoint_imports_its_class_only_when_trusted(tsap, tmp_path):
    (tmp_path / "my_net.py").write_text("from test_own_networks import Plain\nclass Mine(Plain): pass\n")
    flags = "--steps 1000 --n-steps 16 --network my_net:Mine --network-options units=12 --out run"
    assert tsap("train", *flags.split())[0] == 0
    del sys.modules["my_net"]
    with pytest.raises(ValueError, match=r"my_net:Mine.*trust=True"):
        load("run")
    assert load("run", network=Plain).network.head.in_features == 12
    assert "my_net" not in sys.modules
    with pytest.raises(ValueError, match=r"does not fit.*Recurrent"):
        load("run", network=Recurrent)
    with pytest.raises(ValueError, match="for 2 players, not 3"):
        load("run", players=3, network=Plain)
    assert type(load("run", trust=True).network).__name__ == "Mine"
    del sys.modules["my_net"]


def faulty(base=Plain, **methods):
    return type("Faulty", (base,), methods)


def spoiled(change):
    return faulty(forward=lambda self, inputs: change(*Plain.forward(self, inputs)))


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (spoiled(lambda logits, values: logits), r"Faulty.forward must return \(logits, values\)"),
        (
            spoiled(lambda logits, values: (logits[:, :5], values)),
            r"logits from Faulty.* 32\], not \[\d+, 5\]",
        ),
        (spoiled(lambda logits, values: (logits, values[:, None])), r"values from Faulty.*not \[\d+, 1\]"),
        (spoiled(lambda logits, values: (logits * np.nan, values)), "NaN is in the logits from Faulty"),
        (
            spoiled(lambda logits, values: (logits, values + (values * 0).sqrt())),
            "gradient of Faulty holds NaN",
        ),
        (faulty(critic=lambda self, inputs, hidden: hidden.hands), "values from Faulty.critic must"),
        (
            faulty(losses=lambda self, inputs, hidden: {"odd": torch.tensor(np.nan)}),
            "NaN is in the loss 'odd'",
        ),
        (faulty(losses=lambda self, inputs, hidden: torch.zeros(())), "must return a dict"),
        (faulty(Recurrent, think=Plain.think), "must call inputs.recur"),
        (faulty(Recurrent, initial_state=Plain.initial_state), "defines initial_state"),
        (faulty(Historian, history_length=0), "history_length above 0"),
        (faulty(__init__=lambda self: None), "cannot be built"),
        (nn.Linear, "subclass of tsap_agents.Network"),
        ("no_such_module:Net", "cannot be imported"),
    ],
)
def test_a_networks_fault_is_named(network, message):
    with pytest.raises(ValueError, match=message):
        SelfPlayPPO(replace(TINY, network=network)).learn(100)


def test_a_setting_that_cannot_apply_to_a_network_says_so():
    with pytest.warns(UserWarning, match="width.*network_options"):
        SelfPlayPPO(replace(SMALL, network=Plain))
    with pytest.raises(ValueError, match="for 2 players, not 3"):
        SelfPlayPPO(replace(TINY, network=Plain, table_sizes=[2, 3]))


@pytest.mark.parametrize("bonus", [1, -1])
def test_a_shaped_reward_is_learned(bonus):
    config = replace(SMALL, steps=12_000, shaped_reward=lambda step: bonus * (step.actions == Action.DRAW))
    batch = Batch(size=200)
    agent = SelfPlayPPO(config).learn(config.steps).snapshot()
    drawing = agent.assess(batch.observations, batch.masks).probabilities[:, Action.DRAW].mean()
    assert bonus * (drawing - 0.2) > 0.02  # It begins as one of five equal choices.


def test_a_shaped_reward_of_the_wrong_shape_is_named():
    with pytest.raises(ValueError, match="result of shaped_reward must have the shape"):
        SelfPlayPPO(replace(SMALL, shaped_reward=lambda step: step.hands)).learn(100)


class Counting:
    def __init__(self, agent):
        self.agent, self.moves = agent, 0

    def act(self, observations, masks):
        self.moves += len(masks)
        return self.agent.act(observations, masks)


def test_each_rollout_meets_the_opponents_that_the_hook_chose():
    pool = []

    def past_self(model, rules):
        pool.append(Counting(model.snapshot(rules, sample=True)))
        return pool[-1]

    model = SelfPlayPPO(replace(SMALL, next_opponents=past_self, self_play=0.5, table_sizes=[2, 3])).learn(
        1_000
    )
    assert len(pool) == 2 * model._n_updates > 2
    assert all(agent.moves for agent in pool)


@pytest.mark.slow
def test_exploit_takes_any_agent_and_starts_from_a_networks_weights(tmp_path):
    frozen, options = replace(TINY, learning_rate=0), {"games": 200, "progress": False}
    # A response that has learned nothing is the agent itself, which ties on duplicate deals.
    assert exploit("champion-v1", frozen, tmp_path / "shipped", **options).win_share == 0.5
    response = load(tmp_path / "shipped").network
    assert response.raw is not None and response.referee is not None
    own = SelfPlayPPO(replace(TINY, network=Recurrent))
    assert exploit(own, frozen, tmp_path / "own", **options).win_share == 0.5
    assert exploit("champion-v1", frozen, tmp_path / "new", from_scratch=True, **options).win_share < 0.45
    counting = Counting(load("hasty"))
    exploit(counting, SMALL, tmp_path / "object", **options)
    assert counting.moves > 1_000


def test_the_exploit_command_opens_a_users_network_only_when_trusted(tsap):
    train(replace(TINY, network=Plain), "mine", progress=False)
    command = "exploit mine --steps 1000 --n-steps 16 --games 40 --curve-games 2 --json --out"
    code, _, error = tsap(*command.split(), "refused")
    assert (code, "--trust" in error) == (2, True)
    code, output, _ = tsap(*command.split(), "response", "--trust", "--sample")
    assert (code, json.loads(output)["games"]) == (0, 40)
    assert type(load("response", trust=True).network) is Plain
