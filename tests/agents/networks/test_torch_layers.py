"""Networks that use torch's own wrappers and habits, and subclasses of the built-in one."""

import copy
import json
import pickle
import warnings

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from test_export import assert_alike
from torch import nn
from torch.nn.utils import parametrizations

from helpers import FIXTURES
from own_networks import FeedForward, Recurrent, WithHead
from tsap_agents import SelfPlayPPO, TrainConfig, cross, evaluate, export, load, make_vec_env, resume, train
from tsap_agents._players.loading import OtherRulesWarning, to_agent
from tsap_agents.networks import SlotNetwork
from tsap_agents.networks._agent import network_agent
from tsap_agents.networks._network import build, load_weights
from tsap_agents.networks._slot_network import shaping_options
from tsap_agents.networks._storage import Checkpoint, read_checkpoint, write_checkpoint
from tsap_env import Action, Batch, Rules

pytestmark = pytest.mark.filterwarnings("ignore:.*(weight_norm|jit.script).*deprecated", "ignore:PPO's ratio")


class Wrapped(FeedForward):
    def __init__(self, rules):
        super().__init__(rules, 32)
        wrappers = nn.utils.spectral_norm, nn.utils.weight_norm
        wrappers += parametrizations.spectral_norm, parametrizations.weight_norm
        self.body.extend(wrap(nn.Linear(32, 32)) for wrap in wrappers)


class Lazy(Recurrent):
    def __init__(self, rules):
        super().__init__(rules)
        self.body, self.informed, self.guess = nn.LazyLinear(16), nn.LazyLinear(1), nn.LazyLinear(1)

    def critic(self, inputs, hidden):
        return self.informed(hidden.deck_counts / 10).squeeze(1)

    def losses(self, inputs, hidden):
        return {"guess": self.guess(inputs.observations).square().squeeze(1)}


class Keeping(FeedForward):
    def forward(self, inputs):
        logits, values = super().forward(inputs)
        self.last, self.more = (
            logits,
            {"policy": [torch.distributions.Normal(values, 1, validate_args=False)]},
        )
        return logits, values


class Masking(FeedForward):
    lowest = -torch.inf

    def forward(self, inputs):
        logits, values = super().forward(inputs)
        return logits.masked_fill(~inputs.masks, self.lowest), values


class MaskingFinitely(Masking):
    lowest = torch.finfo(torch.float32).min


@pytest.mark.parametrize("network", [Wrapped, Lazy, Keeping, Masking, MaskingFinitely])
def test_it_is_trained_resumed_saved_loaded_copied_and_exported(network, tmp_path):
    run, batch = tmp_path / "run", Batch(size=4)

    def values(agent):
        return agent.assess(batch.observations, batch.masks).values.tolist()

    config = TrainConfig(network=network, steps=200, n_steps=8, num_envs=16, curve_games=2)
    before = values(train(config, run, progress=False).snapshot())
    model = resume(run, steps=600, progress=False, trust=True)
    model.save(tmp_path / "model.zip")
    agents = load(run, network=network), SelfPlayPPO.load(tmp_path / "model.zip").snapshot()
    expected = values(model.snapshot())
    assert before != expected == values(copy.deepcopy(agents[0])) == values(agents[0]) == values(agents[1])
    assert_alike(model.snapshot(), export(model, tmp_path / "agent.onnx"), steps=3)


class Scripted(FeedForward):
    def __init__(self, rules):
        super().__init__(rules)
        self.body = torch.jit.script(self.body)


def test_a_torchscript_layer_is_trained_and_loaded_but_not_exported(tmp_path):
    model = train(
        TrainConfig(network=Scripted, steps=16, n_steps=16, curve_games=2), tmp_path, progress=False
    )
    torch.testing.assert_close(
        load(tmp_path, trust=True).network.state_dict(), model.policy.network.state_dict()
    )
    with pytest.raises(ValueError, match=r"Scripted cannot be exported: .*TorchScript"):
        export(model, tmp_path / "agent.onnx")


def test_a_legal_action_is_chosen_even_if_the_network_rules_out_all_of_them():
    network, batch = FeedForward(Rules()), Batch(size=4)
    network.actor.bias.data[:] = -torch.inf
    batch.step([Action.DRAW] * 4)
    assert batch.masks[range(4), batch.ask(network_agent(network, Rules()))].all()
    network.actor.bias.data[0] = torch.inf
    with pytest.raises(ValueError, match="is in the logits"):
        batch.ask(network_agent(network, Rules()))


def test_a_lazy_layer_that_never_runs_is_named():
    class Idle(FeedForward):
        def __init__(self, rules):
            super().__init__(rules)
            self.spare = nn.LazyLinear(3)

    with pytest.raises(ValueError, match="never runs its lazy layer spare"):
        build(Idle, Rules(), {})


def test_weights_that_do_not_fit_name_the_layer():
    plain, recurrent = FeedForward(Rules()), Recurrent(Rules())
    for network, stored, fault in [
        (plain, recurrent, "lacks the stored layer lstm$"),
        (recurrent, plain, "nothing is stored for its layer lstm$"),
        (plain, FeedForward(Rules(), 8), r"body\.0\.bias has the shape \[16\], not the stored \[8\]"),
    ]:
        with pytest.raises(ValueError, match=fault):
            load_weights(network, stored.state_dict(), "the run")
    load_weights(recurrent, plain.state_dict(), "the run", partly=True)
    assert torch.equal(recurrent.actor.weight, plain.actor.weight)


class Same(SlotNetwork):
    pass


class Narrow(SlotNetwork):
    def __init__(self, rules):
        super().__init__(rules, 7)


@pytest.mark.parametrize(("kind", "width"), [(Same, 9), (WithHead, 9), (Narrow, 7)])
def test_a_subclass_gets_the_shape_that_it_leaves_open_and_keeps_it_when_stored(kind, width, tmp_path):
    network = build(kind, Rules(), shaping_options(kind, {"width": 9, "slot_width": 3, "memory_width": 2}))
    write_checkpoint(tmp_path / "model", Checkpoint(network, Rules(), (2,), "none", "win"), 0)
    for one in network, read_checkpoint(tmp_path / "model", kind).network:
        assert (one.trunk.out_features, one.slot.out_features, one.memory.size) == (width, 3, 2)
    assert build(kind, Rules(), {}).slot.out_features == 32  # As the earlier releases stored it.


def test_a_checkpoint_of_version_3_opens():
    folder = FIXTURES / "checkpoint_v3"
    agent, batch = load(folder, earliest_call=6, network=WithHead), Batch(size=3, earliest_call=6)
    expected = json.loads((folder / "values.json").read_text())
    assert agent.assess(batch.observations, batch.masks).values == pytest.approx(expected, abs=1e-5)


def test_an_agent_and_its_copies_warn_of_another_memory():
    with warnings.catch_warnings(action="error"):
        agent = load("recurrent")
    for one in copy.deepcopy(agent), pickle.loads(pickle.dumps(agent)), agent:
        with pytest.warns(OtherRulesWarning, match="memory=none, not perfect"):
            evaluate(one, "hasty", games=2, memory="perfect")


def test_an_open_agent_plays_by_the_rules_of_the_table_where_it_is_seated():
    batch = Batch(size=8, target_points=50)
    seated, loaded, unseated = (
        agent.assess(batch.observations, batch.masks).values
        for agent in (
            to_agent(load("champion"), batch.rules, 0),
            load("champion", batch.rules),
            load("champion"),
        )
    )
    assert np.array_equal(seated, loaded) and not np.allclose(seated, unseated)


def test_a_model_fresh_from_training_can_be_copied():
    model = MaskablePPO("MlpPolicy", make_vec_env(2), n_steps=8, batch_size=8, n_epochs=1, seed=0).learn(1)
    crossed, batch = cross("hasty", model), Batch(size=4)
    assert np.array_equal(batch.ask(crossed), batch.ask(copy.deepcopy(crossed)))
