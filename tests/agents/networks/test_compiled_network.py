"""The compiled forward pass against torch's, and when each is used."""

import copy
import functools
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

from tsap_agents import SelfPlayPPO, TrainConfig, load
from tsap_agents._players.names import SHIPPED
from tsap_agents.networks import Hidden, Inputs, SlotNetwork
from tsap_agents.networks._agent import network_agent
from tsap_agents.networks._compiled import compile_network
from tsap_agents.networks._generator import seeded
from tsap_agents.networks._slot_memory import SlotMemory
from tsap_env import Batch, Rules

pytestmark = pytest.mark.filterwarnings("ignore::tsap_agents._players.loading.OtherRulesWarning")


def scrambled(kind=SlotNetwork, players=2, **options):
    """No layer is silent, as some are in a new network."""
    with seeded(0), torch.no_grad():
        network = kind(Rules(players=players), **options)
        for weights in network.parameters():
            weights.normal_(0, weights.shape[-1] ** -0.5)
    return network


def step_at_random(batch, generator):
    batch.step((batch.masks * generator.random(batch.masks.shape)).argmax(1))


def assert_same_as_torch(network, rules, steps=30, size=16, memory="perfect"):
    """Each of the two carries its own recurrent state, so that errors may add up."""
    batch, generator = Batch(rules, size, 0, memory), np.random.default_rng(0)
    compiled, blank = compile_network(network, critic=True), network.initial_state(rules)
    expected_state = None if blank is None else blank.expand(size, *blank.shape)
    state = None if blank is None else expected_state.numpy()
    for _ in range(steps):
        inputs = Inputs(rules, knowledge=batch.knowledge, state=expected_state)
        hidden = Hidden(torch.tensor(batch.hands).long(), None, torch.tensor(batch.seen))
        with torch.no_grad():
            logits, values = network(inputs)
            informed = network.critic(inputs, hidden)
        expected = logits.masked_fill(~torch.tensor(batch.masks), -torch.inf).softmax(1)
        given = rules, batch.knowledge, batch.masks, state
        our_logits, our_values, state = compiled.forward(*given)
        close = {"rtol": 0, "atol": 1e-4}
        np.testing.assert_allclose(torch.from_numpy(our_logits).softmax(1), expected, **close)
        np.testing.assert_allclose(our_values, values, **close)
        our_informed = compiled.forward(*given, (batch.hands, batch.seen))[1]
        np.testing.assert_allclose(our_informed, values if informed is None else informed, **close)
        if (expected_state := inputs.next_state) is not None:
            np.testing.assert_allclose(state, expected_state, **close)
        step_at_random(batch, generator)


@pytest.mark.parametrize("players", range(2, 7))
@pytest.mark.parametrize("name", SHIPPED)
def test_every_shipped_agent_has_the_probabilities_of_torch(name, players):
    network = load(name, players=players).network
    assert_same_as_torch(network, Rules(players=players), memory="none" if name == "recurrent" else "perfect")
    assert_same_as_torch(network, Rules(players=players, target_points=40, open_cards=True), size=8)


@pytest.mark.parametrize(
    ("players", "options"),
    [
        (2, {"width": 1, "slot_width": 1}),
        (3, {"width": 80, "slot_width": 7, "memory_width": 5, "features": "basic"}),
        (4, {"width": 300, "slot_width": 130, "observation_width": 50, "critic_width": 9}),
        (
            2,
            {"width": 112, "slot_width": 44, "memory_width": 70, "observation_width": 64, "critic_width": 64},
        ),
    ],
)
def test_so_has_a_network_of_any_shape(players, options):
    assert_same_as_torch(scrambled(players=players, **options), Rules(players=players, target_wins=2), 15)


@pytest.mark.parametrize("earliest_call", [1, 2, 6])
def test_so_has_one_that_is_told_when_calls_open(earliest_call):
    network = scrambled(call_clock=True, observation_width=4)
    assert_same_as_torch(network, Rules(earliest_call=earliest_call))
    first = Batch(size=1).knowledge
    now, later = (network(Inputs(Rules(earliest_call=k), knowledge=first))[1] for k in (earliest_call, 7))
    assert now != later


def test_it_runs_uncompiled():
    code = """from test_compiled_network import *
network = scrambled(players=3, width=20, slot_width=3, memory_width=2, observation_width=4, critic_width=5)
assert_same_as_torch(network, Rules(players=3), steps=4, size=2)"""
    changes = {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", code], env=os.environ | changes, check=True)


class Shifted(SlotNetwork):
    def forward(self, inputs):
        logits, values = super().forward(inputs)
        return logits, values + 1


class Informed(SlotNetwork):
    def critic(self, inputs, hidden):
        return inputs.saved["values"]


def test_a_subclass_is_compiled_only_as_far_as_it_changes_nothing():
    assert compile_network(scrambled(Shifted)) is None
    assert compile_network(scrambled(Informed)) is not None
    assert compile_network(scrambled(Informed), critic=True) is None
    assert compile_network(scrambled().to("meta")) is None


def narrow(network):
    network.think, network.heads = nn.Linear(128, 9), nn.Linear(9, 69)


CHANGES = {
    "in place": lambda network: network.heads.bias.data.add_(1),
    "through numpy": lambda network: network.mix.weight.detach().numpy().fill(0.01),
    "loaded": lambda network: network.load_state_dict(SlotNetwork(Rules(), memory_width=4).state_dict()),
    "new layer": lambda network: setattr(network, "rival", nn.Linear(56, 56)),
    "no bias": lambda network: setattr(network, "rival", nn.Linear(56, 56, bias=False)),
    "other sizes": narrow,
    "other activation": lambda network: network.memory.content.__setitem__(1, nn.ReLU()),
    "hook": lambda network: network.heads.register_forward_hook(lambda _, __, outputs: outputs + 1),
    "outer hook": lambda network: network.register_forward_hook(lambda _, __, both: (both[0], both[1] + 1)),
    "parametrized": lambda network: nn.utils.parametrize.register_parametrization(
        network.mix, "weight", nn.ReLU()
    ),
    "own method": lambda network: setattr(network, "_mix", lambda own, *_: own.new_ones(len(own), 128)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_an_agent_and_its_twins_follow_any_change_to_its_network(change):
    agent, batch = network_agent(scrambled(memory_width=4), Rules()), Batch(size=4)
    twin, network = agent._with_own_memory(), agent.network
    before = agent.assess(batch.observations, batch.masks).values
    with seeded(1):
        CHANGES[change](network)
    with torch.no_grad():
        _, values = network(Inputs(batch.rules, knowledge=batch.knowledge, state=torch.zeros(4, 8, 4)))
    assert before != pytest.approx(values.numpy(), abs=1e-4)
    for one in agent, twin:
        assert one.assess(batch.observations, batch.masks).values == pytest.approx(values.numpy(), abs=1e-5)


@pytest.mark.parametrize(
    ("kind", "method"), [(SlotNetwork, "_mix"), (SlotMemory, "forward"), (nn.Tanh, "forward")]
)
def test_an_agent_follows_a_method_that_is_replaced_on_its_class(kind, method, monkeypatch):
    network, batch = scrambled(memory_width=4), Batch(size=4)
    agent = network_agent(copy.deepcopy(network), Rules())
    before, original = agent.assess(batch.observations, batch.masks).values, getattr(kind, method)
    monkeypatch.setattr(kind, method, functools.wraps(original)(lambda *given: original(*given) + 1))
    with torch.no_grad():
        _, values = network(Inputs(batch.rules, knowledge=batch.knowledge, state=torch.zeros(4, 8, 4)))
    assert before != pytest.approx(values.numpy(), abs=1e-4)
    assert agent.assess(batch.observations, batch.masks).values == pytest.approx(values.numpy(), abs=1e-5)


def test_training_plays_a_forward_that_is_replaced_on_the_class(monkeypatch):
    def sharper(self, inputs, forward=SlotNetwork.forward):
        logits, values = forward(self, inputs)
        return 300 * logits, values

    monkeypatch.setattr(SlotNetwork, "forward", sharper)
    model = SelfPlayPPO(TrainConfig(steps=64, n_steps=16, learning_rate=0, precision="float32")).learn(64)
    assert abs(model.logger.name_to_value["train/approx_kl"]) < 1e-6


def test_a_global_hook_sends_the_network_through_torch():
    with nn.modules.module.register_module_forward_hook(lambda *_: None):
        assert compile_network(scrambled()) is None
    assert compile_network(scrambled()) is not None


def test_weights_that_are_not_finite_are_reported():
    agent, batch = load("champion"), Batch(size=2)
    agent.network.mix.weight.data[:, -1] = torch.nan  # Its input is zero.
    with pytest.raises(ValueError, match="NaN"):
        agent.act(batch.observations, batch.masks)
    with pytest.raises(ValueError, match="NaN"):
        load("champion").act(np.full_like(batch.observations, np.nan), batch.masks)


def test_a_shipped_agent_and_its_copies_play_without_torch(monkeypatch):
    agent, batch = load("recurrent"), Batch(size=4)
    monkeypatch.setattr("tsap_agents.networks._agent.run", None)
    batch.step(batch.ask(agent))
    copies = copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))
    expected = agent.assess(batch.observations, batch.masks, batch.ids, batch.starts)
    for one in copies:
        assert np.array_equal(one.assess(batch.observations, batch.masks, batch.ids).state, expected.state)


def test_assess_gives_the_state_after_the_decision_and_still_unpacks_as_a_pair():
    agent, batch = load("recurrent"), Batch(size=4)
    assessment = agent.assess(batch.observations, batch.masks)
    inputs = Inputs(batch.rules, knowledge=batch.knowledge, state=torch.zeros(4, 8, 16))
    agent.network(inputs)
    probabilities, values = assessment
    assert (probabilities.shape, values.shape) == ((4, 32), (4,))
    for one in assessment, pickle.loads(pickle.dumps(assessment)), assessment._replace(values=None):
        assert one.state == pytest.approx(inputs.next_state.detach().numpy(), abs=1e-5)
    assert load("champion").assess(batch.observations, batch.masks).state is None
