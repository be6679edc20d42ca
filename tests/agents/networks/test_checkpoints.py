"""A loaded or copied network is the one that was trained, or it is refused."""

import json
import weakref

import numpy as np
import pytest
import torch
from torch import nn

from helpers import FIXTURES
from research_networks import UNITS, Base, Noisy, RandomProjection, Tied, outputs_of
from tsap_agents import SelfPlayPPO, TrainConfig, load, train
from tsap_agents._support.tensors import read_tensors, write_tensors
from tsap_agents.networks import SlotNetwork
from tsap_agents.networks._generator import seeded
from tsap_agents.networks._network import build
from tsap_agents.networks._storage import Checkpoint, read_checkpoint, write_checkpoint
from tsap_env import Batch, Rules

BRIEF = {"steps": 32, "n_steps": 8, "num_envs": 4, "curve_games": 2}


def built(kind, **options):
    with seeded(7):
        return build(kind, Rules(), options)


def saved(network, folder):
    write_checkpoint(folder / "model", Checkpoint(network, Rules(), (2,), "perfect", "win"), 0)
    return folder


def edit_metadata(folder, change):
    weights, metadata = read_tensors(folder / "model.safetensors")
    metadata = json.loads(metadata)
    change(metadata)
    write_tensors(folder / "model.safetensors", weights, **metadata)


def as_on_another_platform(folder):
    edit_metadata(folder, lambda metadata: metadata["outputs"].update(platform="another"))


def as_version_3(folder, name=None):
    edit_metadata(folder, lambda metadata: metadata.pop("outputs"))
    document = json.loads((folder / "model.json").read_text())
    document["network"]["options"].pop("_seed")
    document["network"]["class"] = name or document["network"]["class"]
    (folder / "model.json").write_text(json.dumps(document | {"format_version": 3}))


class Rectified(Base):
    activation = nn.ReLU()

    def think(self, inputs, encoded):
        return self.middle(self.activation(encoded))


class NoisyRectified(Rectified):
    def think(self, inputs, encoded):
        return super().think(inputs, encoded) + torch.randn_like(encoded)


@pytest.mark.parametrize("kind", [Rectified, NoisyRectified])
@pytest.mark.parametrize("activation", [nn.GELU(), nn.LeakyReLU(0.1)], ids=str)
def test_a_class_that_was_edited_is_refused(kind, activation, tmp_path, monkeypatch):
    load(saved(built(kind), tmp_path), network=kind)
    monkeypatch.setattr(Rectified, "activation", activation)
    with pytest.raises(ValueError, match=f"other code.*{kind.__name__} no longer gives the outputs"):
        load(tmp_path, network=kind)


def test_a_warm_start_may_be_for_another_class_but_not_for_an_edited_one(tmp_path, monkeypatch):
    path = saved(built(Rectified), tmp_path) / "model"
    assert type(read_checkpoint(path, Base, warm_start=True).network) is Base
    monkeypatch.setattr(Rectified, "activation", nn.GELU())
    with pytest.raises(ValueError, match="no longer gives"):
        read_checkpoint(path, Rectified, warm_start=True)


def test_a_patch_of_the_built_in_network_is_missed_when_it_is_gone(tmp_path, monkeypatch):
    monkeypatch.setattr(SlotNetwork, "_mix", lambda *given, mix=SlotNetwork._mix: -mix(*given))
    saved(built(SlotNetwork), tmp_path)
    monkeypatch.undo()
    with pytest.raises(ValueError, match="SlotNetwork no longer gives the outputs"):
        load(tmp_path)


def test_another_platform_may_round_otherwise_but_not_compute_otherwise(tmp_path, monkeypatch):
    class Rounding(Rectified):
        def forward(self, inputs):
            with torch.autocast("cpu", torch.bfloat16):
                return super().forward(inputs)

    saved(built(Rectified), tmp_path)
    with pytest.raises(ValueError, match="no longer gives"):
        load(tmp_path, network=Rounding)
    as_on_another_platform(tmp_path)
    load(tmp_path, network=Rounding)
    monkeypatch.setattr(Rectified, "activation", nn.GELU())
    with pytest.raises(ValueError, match="no longer gives"):
        load(tmp_path, network=Rectified)


def test_another_platform_may_draw_other_noise(tmp_path, monkeypatch):
    as_on_another_platform(saved(built(Noisy), tmp_path))
    monkeypatch.setattr(torch, "randn_like", lambda tensor, draw=torch.randn_like: -draw(tensor))
    assert type(load(tmp_path, network=Noisy).network) is Noisy


def test_noise_from_a_generator_of_the_networks_own_is_not_taken_for_a_change(tmp_path):
    class OwnNoise(Base):
        def __init__(self, rules):
            super().__init__(rules)
            self.generator = torch.Generator().manual_seed(0)

        def think(self, inputs, encoded):
            return encoded + torch.randn(encoded.shape, generator=self.generator)

    network = built(OwnNoise)
    outputs_of(network)
    assert torch.equal(load(saved(network, tmp_path), network=OwnNoise).network.head.bias, network.head.bias)


class FromNumPy(RandomProjection):
    def __init__(self, rules):
        super().__init__(rules)
        self.projection = torch.tensor(np.random.default_rng().normal(size=(UNITS, UNITS))).float()


class Counting(Base):
    updates = 0

    def think(self, inputs, encoded):
        self.updates += self.training
        return self.middle(encoded) / (1 + self.updates)


class WithExtraState(Base):
    def get_extra_state(self):
        return {"calls": 0}

    def set_extra_state(self, state):
        pass


@pytest.mark.filterwarnings("ignore:PPO's ratio")
@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        (FromNumPy, "FromNumPy cannot be saved.*register_buffer"),
        (Counting, "Counting cannot be saved.*register_buffer"),
        (WithExtraState, "_extra_state cannot be stored"),
    ],
)
def test_a_run_stops_at_the_first_checkpoint_that_would_not_load(kind, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        train(TrainConfig(network=kind, **BRIEF), tmp_path, progress=False)


def test_saving_and_loading_do_not_advance_a_network_that_counts_its_calls(tmp_path):
    class Ticking(Base):
        def __init__(self, rules):
            super().__init__(rules)
            self.register_buffer("calls", torch.tensor(0))

        def think(self, inputs, encoded):
            return encoded * self.calls.add_(1).clone()

    network = built(Ticking)
    assert load(saved(network, tmp_path), network=Ticking).network.calls == network.calls == 0


def test_an_old_checkpoint_opens_unless_it_lacks_a_random_attribute(tmp_path):
    network = built(Tied)
    as_version_3(saved(network, tmp_path))
    assert outputs_of(load(tmp_path, network=Tied).network) == outputs_of(network)
    as_version_3(saved(built(RandomProjection), tmp_path))
    with pytest.raises(ValueError, match="RandomProjection, whose constructor draws random numbers"):
        load(tmp_path, network=RandomProjection)


def test_a_class_that_has_moved_is_named_as_it_is_today(tmp_path):
    as_version_3(saved(built(Tied), tmp_path), "experiments.history_gru:HistoryGRU")
    with pytest.raises(ValueError, match=r"needs the class experiments\.examples\.history_gru:HistoryGRU"):
        load(tmp_path)


def test_a_checkpoint_of_version_4_opens_with_its_random_attribute(tmp_path):
    """Loading compares the outputs, so this also shows that the fixed positions have stayed the same."""
    network = load(FIXTURES / "checkpoint_v4", network=RandomProjection).network
    assert torch.equal(network.projection, built(RandomProjection).projection)


def test_new_layers_come_from_the_runs_seed_and_random_attributes_from_the_stored_one():
    first, stored = built(RandomProjection), built(RandomProjection, _seed=1)
    with seeded(1):
        assert torch.equal(stored.projection, build(RandomProjection, Rules(), {}).projection)
    assert torch.equal(stored.head.weight, first.head.weight)


def test_a_network_that_is_compiled_as_a_whole_is_saved_as_itself(tmp_path):
    network = built(SlotNetwork)
    saved(torch.compile(network, backend="eager"), tmp_path)
    assert outputs_of(load(tmp_path).network) == outputs_of(network)


def through_a_default(self):
    return lambda encoded, layer=self.middle: layer(encoded)


def through_a_decorator(self):
    return torch.enable_grad()(self.middle.forward)


def through_a_list_of_lambdas(self):
    steps = [lambda encoded: self.middle(encoded)]
    return lambda encoded: steps[0](encoded)


def through_a_weak_reference(self):
    return lambda encoded, network=weakref.ref(self): network().middle(encoded)  # noqa: B008


def model_that_reaches_its_layer(how):
    class Indirect(Base):
        def __init__(self, rules):
            super().__init__(rules)
            self.reach = how(self)

        def think(self, inputs, encoded):
            return self.reach(encoded)

    return SelfPlayPPO(TrainConfig(network=Indirect, **BRIEF))


@pytest.mark.parametrize("how", [through_a_default, through_a_decorator, through_a_list_of_lambdas])
def test_a_snapshot_has_its_own_layers_however_a_function_reaches_them(how):
    model = model_that_reaches_its_layer(how)
    before, snapshot = outputs_of(model.policy.network), model.snapshot()
    nn.init.zeros_(model.policy.network.middle.weight)
    assert outputs_of(snapshot.network) == before != outputs_of(model.policy.network)


def test_a_snapshot_that_would_follow_the_original_is_refused():
    with pytest.raises(ValueError, match="copy of Indirect would still use the original's layer middle"):
        model_that_reaches_its_layer(through_a_weak_reference).snapshot()


def test_a_snapshots_hook_still_reports_to_the_users_list():
    model, sizes = SelfPlayPPO(TrainConfig(network=Base, **BRIEF)), []
    model.policy.network.head.register_forward_hook(lambda _, __, result: sizes.append(len(result)))
    Batch(size=11).ask(model.snapshot())
    assert sizes[-1] == 11
