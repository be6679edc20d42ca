"""The stock networks, and the two ways in which a memory runs along a rollout."""

import numpy as np
import pytest
import torch

from tsap_agents.networks import Inputs
from tsap_agents.networks._inputs import State
from tsap_agents.networks._network import seeded
from tsap_agents.networks._stock import STOCK_NETWORKS
from tsap_env import Rules, observation_space

RULES = Rules()
FLOATS = observation_space(RULES).shape[0]
MEMORIES = [("gru", {}), ("lstm", {}), ("transformer", {}), ("transformer", {"layers": 2, "window": 3})]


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
