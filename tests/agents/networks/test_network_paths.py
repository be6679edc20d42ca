"""Each kind of network, along each path through the kit, gives the same agent or a refusal that says why."""

import copy
import functools
import shutil
from dataclasses import replace

import pytest
import torch
from test_export import assert_alike

import research_networks as kinds
from research_networks import outputs_of
from runs import skip_pictures
from tsap_agents import SelfPlayPPO, TrainConfig, export, load, resume, sweep, train
from tsap_agents.objectives import Magnet

# Buffers and noise make the first ratio of an update differ from 1, and the trainer says so.
pytestmark = pytest.mark.filterwarnings("ignore:PPO's ratio")

SETTINGS = {"steps": 64, "n_steps": 8, "num_envs": 4, "curve_games": 2, "precision": "float32"}
NETWORKS = [
    kinds.RandomProjection,
    kinds.Complex,
    kinds.HalfPrecisionState,
    kinds.Tied,
    kinds.Buffers,
    kinds.Normalized,
    kinds.Frozen,
    kinds.Closures,
    kinds.Noisy,
    pytest.param(kinds.Compiled, marks=pytest.mark.slow),
]
REFUSALS = {
    (kinds.Buffers, "on_two_processes"): "training changes the buffer Buffers.mean.*processes=1",
    (kinds.Complex, "exporting"): "Complex cannot be exported: .*complex numbers",
    (kinds.HalfPrecisionState, "exporting"): "HalfPrecisionState cannot be exported: .*bfloat16",
    (kinds.Noisy, "exporting"): "Noisy cannot be exported: .*random numbers",
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Gives a network's config, its finished run and its model. Each is trained once."""

    @functools.cache
    def train_once(kind):
        config, run = TrainConfig(network=kind, **SETTINGS), tmp_path_factory.mktemp("run")
        return config, run, train(config, run, progress=False)

    return train_once


def agent_of(model):
    return outputs_of(model.policy.network)


def training(config, run, model, folder):
    """The seed decides the result. Every trainable weight moves, and no other."""
    again = SelfPlayPPO(config)
    before = copy.deepcopy(dict(again.policy.network.named_parameters()))
    assert agent_of(again.learn(config.steps)) == agent_of(model)
    for name, weight in again.policy.network.named_parameters():
        assert torch.equal(weight, before[name]) != weight.requires_grad, name


def loading(config, run, model, folder):
    assert outputs_of(load(run, network=config.network).network) == agent_of(model)


def starting_from_it(config, run, model, folder):
    assert agent_of(SelfPlayPPO(replace(config, init=run, seed=1))) == agent_of(model)


def zipping(config, run, model, folder):
    """A model that began from another has that one's random attributes, and not its own seed's."""
    SelfPlayPPO(replace(config, init=run, seed=1)).save(folder / "model.zip")
    assert agent_of(SelfPlayPPO.load(folder / "model.zip")) == agent_of(model)


def resuming(config, run, model, folder):
    run = shutil.copytree(run, folder / "run")
    assert agent_of(resume(run, network=config.network, progress=False)) == agent_of(model)
    longer = resume(run, steps=96, network=config.network, progress=False)
    assert outputs_of(load(run, network=config.network).network) == agent_of(longer) != agent_of(model)


def taking_a_snapshot(config, run, model, folder):
    model = SelfPlayPPO(config)
    before, snapshot = agent_of(model), model.snapshot()
    assert outputs_of(snapshot.network) == before != agent_of(model.learn(config.steps))
    assert outputs_of(snapshot.network) == before


def using_the_magnet(config, run, model, folder):
    """At a rate of 0 the magnet stays the first network, and at 1 it is the present one."""
    seen = []

    class Watched(Magnet):
        def forward(self, batch):
            terms = super().forward(batch)
            seen.append((outputs_of(self.magnet), outputs_of(batch.network)))
            return terms

    for rate in 0, 1:
        model = SelfPlayPPO(replace(config, objective=Watched, objective_options={"rate": rate}))
        first = agent_of(model)
        model.learn(config.steps)
        magnet, present = seen[-1]
        assert present != pytest.approx(first, abs=1e-4)
        assert magnet == pytest.approx(present if rate else first, abs=1e-6)


def on_two_processes(config, run, model, folder):
    """Both processes play the same network in every rollout, and the run holds the trained one."""
    reports = folder / "reports"
    reports.mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(kinds.REPORTS, str(reports))
        model = train(replace(config, processes=2, steps=128), folder / "run", progress=False)
    first, second = (report.read_text().splitlines() for report in reports.iterdir())
    assert first == second and first[0] != first[-1]
    loading(config, folder / "run", model, folder)


def sweeping(config, run, model, folder):
    settings = SETTINGS | {"network": config.network, "games": 2}
    (row,) = sweep(settings, {"seed": [config.seed]}, folder, progress=False)
    loading(config, folder / row["run"], model, folder)


def exporting(config, run, model, folder):
    assert_alike(model.snapshot(), export(run, folder / "agent.onnx", network=config.network), steps=4)


PATHS = [
    *(training, loading, starting_from_it, zipping, resuming, taking_a_snapshot, using_the_magnet),
    *(pytest.param(path, marks=pytest.mark.slow) for path in (on_two_processes, sweeping, exporting)),
]


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("kind", NETWORKS)
def test_a_path_gives_the_same_agent_or_names_the_cause(kind, path, trained, tmp_path, monkeypatch):
    skip_pictures(monkeypatch)
    arguments = *trained(kind), tmp_path
    if cause := REFUSALS.get((kind, path.__name__)):
        with pytest.raises(ValueError, match=cause):
            path(*arguments)
    else:
        path(*arguments)
