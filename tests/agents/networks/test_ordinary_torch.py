"""Number types, noise and devices: what torch allows works here, or the error names the cause."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from research_networks import UNITS, Base, Complex, Noisy, RandomProjection
from tsap_agents import SelfPlayPPO, TrainConfig, evaluate, load, train
from tsap_agents._learning.optimizer import make_optimizer, orthogonalized
from tsap_agents.networks import GRU, Inputs, SlotNetwork
from tsap_agents.networks._agent import network_agent
from tsap_agents.networks._generator import seeded
from tsap_env import Batch, Rules

BRIEF = {"steps": 64, "n_steps": 8, "num_envs": 4, "curve_games": 2}


@pytest.fixture
def use_float64():
    yield lambda: torch.set_default_dtype(torch.float64)
    torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("network", ["recurrent", "transformer", RandomProjection])
def test_the_default_dtype_does_not_change_what_is_trained(network, use_float64, tmp_path):
    config = TrainConfig(network=network, **BRIEF)
    expected = SelfPlayPPO(config).learn(config.steps).policy.network.state_dict()
    use_float64()
    train(config, tmp_path, progress=False)
    torch.testing.assert_close(load(tmp_path, trust=True).network.state_dict(), expected)
    assert torch.get_default_dtype() == torch.float64


def test_our_networks_play_alike_with_float64_as_the_default(use_float64):
    expected, batch = evaluate("champion", games=20).mean_score, Batch(size=2)
    use_float64()
    assert evaluate("champion", games=20).mean_score == expected
    assert SlotNetwork(Rules())(Inputs(batch.rules, knowledge=batch.knowledge))[1].dtype == torch.float32
    assert {weight.dtype for weight in GRU(Rules()).parameters()} == {torch.float32}


class Pair(Base):
    def initial_state(self, rules):
        return torch.zeros(UNITS), torch.zeros(UNITS)


class RealState(Complex):
    def initial_state(self, rules):
        return torch.zeros(UNITS)


class Sparse(Base):
    def __init__(self, rules):
        super().__init__(rules)
        self.cards = torch.nn.Embedding(2, 2, sparse=True)


class ComplexValues(Base):
    def forward(self, inputs):
        logits, values = super().forward(inputs)
        return logits, values * 1j


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        (Pair, r"Pair\.initial_state must return one tensor, not a tuple.*torch\.stack"),
        (RealState, "initial_state must return a complex tensor"),
        (Sparse, "the layer cards has sparse gradients"),
        (ComplexValues, r"values from ComplexValues\.forward must be real"),
    ],
)
def test_what_cannot_be_trained_is_refused_by_its_name(kind, cause):
    with pytest.raises(ValueError, match=cause):
        SelfPlayPPO(TrainConfig(network=kind, **BRIEF)).learn(1)


def test_adam_alone_trains_complex_weights():
    model = SelfPlayPPO(TrainConfig(network=Complex, optimizer="adam", **BRIEF))
    before = model.policy.network.into.detach().clone()
    change = model.learn(64).policy.network.into - before
    assert change.real.any() and change.imag.any()


def test_an_agents_noise_follows_its_seed_and_leaves_torchs_generator_alone():
    network, batch = Noisy(Rules()), Batch(size=4)
    before = torch.get_rng_state()

    def values(seed):
        agent = network_agent(network, Rules(), seed)
        return [agent.assess(batch.observations, batch.masks).values.tolist() for _ in range(2)]

    first, second = values(0)
    assert [first, second] == values(0) != values(1)
    assert first != second
    assert torch.equal(before, torch.get_rng_state())


def test_an_agent_in_a_thread_does_not_wait_for_a_trainer_that_waits_for_it():
    agent, batch = network_agent(Base(Rules()), Rules()), Batch(size=4)
    with ThreadPoolExecutor(1) as pool, seeded(0):
        assert np.array_equal(pool.submit(batch.ask, agent).result(timeout=60), batch.ask(agent))


@pytest.mark.parametrize("muon_scale", [None, 1.0])
def test_adam_is_fused_only_on_devices_that_have_it(muon_scale):
    """The meta device stands in for any other, such as mps."""
    network = Base(Rules())
    assert make_optimizer(network, 0.1, muon_scale).defaults["fused"]
    assert not make_optimizer(network.to("meta"), 0.1, muon_scale).defaults["fused"]


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize("shape", [(40, 60), (60, 40)])
def test_muon_evens_out_the_singular_values_as_its_docstring_says(shape, dtype):
    random = torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(random, full_matrices=False)
    before = torch.logspace(0, -5, 40, dtype=torch.float64)
    after = left.mH @ orthogonalized(left * before @ right) @ right.mH
    torch.testing.assert_close(after, after.diag().real.diag().to(dtype), rtol=0, atol=1e-6)
    shares, after = before / before.norm(), after.diag().real
    assert all(0.6 < value < 1.25 for value in after[shares > 1 / 200])
    assert (after / shares)[shares < 1e-4].tolist() == pytest.approx([140] * int((shares < 1e-4).sum()), 0.02)
