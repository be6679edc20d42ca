"""The stock networks, and the two ways in which a memory runs along a rollout."""

import numpy as np
import pytest
import torch

from tsap_agents._benchmark.protocol import SETTINGS
from tsap_agents.networks import Inputs
from tsap_agents.networks._generator import seeded
from tsap_agents.networks._states import State
from tsap_agents.networks._stock import STOCK_NETWORKS
from tsap_env import TASKS, Batch, Rules, observation_space

RULES = Rules()
FLOATS = observation_space(RULES).shape[0]
WITH_MEMORY = [name for name in STOCK_NETWORKS if name != "mlp"]
MEMORIES = [
    *((name, {}) for name in WITH_MEMORY),
    ("deltanet", {"negative_eigenvalues": True}),
    ("transformer", {"layers": 2, "window": 3}),
]


def made(name, **options):
    with seeded(0):
        return STOCK_NETWORKS[name](RULES, **options)


@pytest.mark.parametrize(("name", "options"), MEMORIES)
def test_a_rollout_gives_the_outputs_and_gradients_of_play_step_by_step(name, options):
    network, random = made(name, width=16, **options), np.random.default_rng(0)
    steps, games = 24, 5
    observations = torch.tensor(random.random((steps, games, FLOATS), np.float32))
    owners = torch.tensor(random.integers(2, size=(steps, games)) + 2 * np.arange(games))
    starts, blank = torch.tensor(random.random((steps, games)) < 0.15), network.initial_state(RULES)
    weights = torch.tensor(random.normal(size=(steps * games, RULES.num_actions)))

    first = Inputs(RULES, observations=observations[:2].flatten(0, 1), state=torch.stack([blank] * 2 * games))
    network(first)
    states = before = first.next_state.detach()
    played = []
    for seen, owner, start in zip(observations, owners, starts, strict=True):
        state = torch.where(start.view(-1, *[1] * blank.ndim), blank, states[owner])
        inputs = Inputs(RULES, observations=seen, state=state)
        played.append(network(inputs)[0])
        states = states.index_copy(0, owner, inputs.next_state)
    inputs = Inputs(
        RULES, observations=observations.flatten(0, 1), state=State(before, owners, starts, blank)
    )

    both = network(inputs)[0], torch.cat(played)
    torch.testing.assert_close(*both)
    gradients = [torch.autograd.grad((logits * weights).sum(), list(network.parameters())) for logits in both]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
    if name != "transformer":
        torch.testing.assert_close(inputs.next_state, states)


@pytest.mark.parametrize("task", TASKS)
def test_the_benchmarks_rollout_is_longer_than_nearly_every_game(task):
    batch = Batch(TASKS[task].rules, 1_000, opponents="counter", autoreset=False)
    for _ in range(SETTINGS["n_steps"]):
        rows = np.flatnonzero(~batch.dones)
        batch.step(batch.ask("counter", rows), rows)
    assert batch.dones.mean() > 0.995


@pytest.mark.parametrize("name", WITH_MEMORY)
def test_a_gradient_reaches_back_through_the_whole_rollout_but_not_into_another_game(name):
    network, steps = made(name), SETTINGS["n_steps"]
    observations = torch.rand(steps, 2, FLOATS, generator=torch.Generator().manual_seed(0)).requires_grad_()
    starts, blank = torch.zeros(steps, 2, dtype=torch.bool), network.initial_state(RULES)
    starts[40, 1] = True
    state = State(torch.stack([blank, blank]), torch.arange(2).expand(steps, 2), starts, blank)
    _, values = network(Inputs(RULES, observations=observations.flatten(0, 1), state=state))
    values[-2:].sum().backward()
    reached = observations.grad.abs().sum(-1) > 0
    assert reached[:, 0].all()
    assert reached[:, 1].tolist() == [step >= 40 for step in range(steps)]


def transition(network, encoded):
    """The matrix by which one decision multiplies a linear recurrence's state."""

    def step(state):
        inputs = Inputs(RULES, observations=torch.zeros(1, FLOATS), state=state[None])
        network.remember(inputs, encoded)
        return inputs.next_state.flatten()

    blank = network.initial_state(RULES)
    matrix, elsewhere = (torch.autograd.functional.jacobian(step, state) for state in (blank, blank + 1))
    torch.testing.assert_close(matrix, elsewhere)
    return matrix.flatten(1)


@pytest.mark.parametrize(("negative", "least"), [(False, 0), (True, -1)])
def test_the_delta_rule_has_negative_eigenvalues_only_if_asked(negative, least):
    network = made("deltanet", width=4, heads=1, head_size=3, negative_eigenvalues=negative)
    network.project.bias.data[-1] = 30  # The longest step.
    eigenvalues = torch.linalg.eigvalsh(transition(network, torch.ones(1, 4)))
    assert eigenvalues.tolist() == pytest.approx([least] * 3 + [1] * 6, abs=1e-5)


def test_the_lru_multiplies_by_its_complex_eigenvalues_and_mingru_by_one_less_its_gate():
    lru, mingru, encoded = made("lru", width=3), made("mingru", width=3), torch.ones(1, 3)
    eigenvalues = torch.complex(-lru.log_fading.exp(), lru.log_angle.exp()).exp().diag()
    blocks = [[eigenvalues.real, -eigenvalues.imag], [eigenvalues.imag, eigenvalues.real]]
    torch.testing.assert_close(transition(lru, encoded), torch.vstack(list(map(torch.hstack, blocks))))
    torch.testing.assert_close(transition(mingru, encoded), (1 - mingru.gate(encoded)[0].sigmoid()).diag())


@pytest.mark.parametrize("options", [{"width": 0}, {"heads": 65}, {"window": 1.5}, {"layers": 0}])
def test_a_bad_size_is_refused_by_its_name(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be a whole number"):
        made("transformer", **options)


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (lambda sequences, state: sequences, r"\(outputs, next state\)"),
        (lambda sequences, state: (sequences[:, 0], state), r"begins \[3, 1\], not \[3, 5\]"),
        (lambda sequences, state: (sequences, state[:, 0]), r"shape \[3, 2\], not \[3\]"),
    ],
)
def test_a_layer_that_returns_the_wrong_thing_is_told_so(layer, message):
    inputs = Inputs(RULES, observations=torch.zeros(3, FLOATS), state=torch.zeros(3, 2))
    with pytest.raises(ValueError, match=message):
        inputs.unroll(layer, torch.zeros(3, 5))
