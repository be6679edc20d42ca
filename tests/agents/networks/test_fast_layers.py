"""The kernels that stand in for a linear layer and a GRU cell give what torch gives, or leave it to torch."""

import numpy as np
import pytest
import torch
from torch import nn

from tsap_agents.networks import Inputs
from tsap_agents.networks._fast_layers import SparseLinear, is_plain_gru, run_gru
from tsap_agents.networks._generator import seeded
from tsap_agents.networks._sequences import recur
from tsap_agents.networks._states import State
from tsap_env import Rules

STEPS, GAMES, INPUTS = 9, 4, 5


def derivatives(outputs, weights):
    """The outputs, a gradient, and a gradient of that gradient."""
    loss = sum(output.sin().sum() for output in outputs)
    first = torch.autograd.grad(loss, weights, retain_graph=True)
    again = torch.autograd.grad(loss, weights, create_graph=True)
    return outputs, first, torch.autograd.grad(sum(one.square().sum() for one in again), weights)


@pytest.mark.parametrize(("inputs", "units"), [(3, 1), (64, 16), (413, 150)])
def test_a_sparse_layer_is_a_linear_layer(inputs, units):
    with seeded(0):
        layer, rows = SparseLinear(inputs, units), torch.randn(7, inputs) * (torch.rand(7, inputs) < 0.3)
    rows[0] = -1  # Every bit of a word of flags.
    weights = list(layer.parameters())
    ours, torchs = layer(rows), nn.Linear.forward(layer, rows)
    assert "Sparse" in ours.grad_fn.name()
    torch.testing.assert_close(
        derivatives([ours], weights), derivatives([torchs], weights), atol=1e-3, rtol=1e-4
    )
    with torch.no_grad():
        assert layer(rows).equal(ours)


def test_a_sparse_layer_leaves_other_inputs_to_torch():
    layer, rows = SparseLinear(3, 2), torch.ones(4, 3)
    assert layer(rows[None]).shape == (1, 4, 2)
    (gradient,) = torch.autograd.grad(layer(rows.requires_grad_()).sum(), rows)
    torch.testing.assert_close(gradient[0], layer.weight.sum(0))
    torch.testing.assert_close(torch.vmap(layer)(rows.detach()[:, None])[:, 0], layer(rows))
    with pytest.raises(RuntimeError, match="shapes"):
        layer(torch.ones(4, 2))
    assert layer.double()(rows.double()).dtype == torch.float64


def rollout(size):
    owners = torch.randint(2, (STEPS, GAMES)) + 2 * torch.arange(GAMES)
    before = torch.randn(2 * GAMES + 1, size, requires_grad=True)  # The last owner never moves.
    state = State(before, owners, torch.rand(STEPS, GAMES) < 0.2, torch.randn(size, requires_grad=True))
    return torch.randn(STEPS * GAMES, INPUTS, requires_grad=True), state


@pytest.mark.parametrize("size", [1, 7, 70])
def test_a_gru_along_a_rollout_is_torchs(size):
    with seeded(0):
        cell, (inputs, state) = nn.GRUCell(INPUTS, size), rollout(size)
    assert is_plain_gru(cell, inputs, state)
    weights = [inputs, state.values, state.blank, *cell.parameters()]
    ours, torchs = run_gru(cell, inputs, state), recur(cell, [inputs], state)
    torch.testing.assert_close(derivatives(ours, weights), derivatives(torchs, weights), atol=1e-3, rtol=1e-4)


@torch.no_grad()
def test_one_step_is_torchs_from_tiny_inputs_to_saturated_ones():
    with seeded(0):
        cell, before = nn.GRUCell(1, 20), torch.rand(2_000, 20)
    inputs = torch.logspace(-4, 4, len(before))[:, None]
    inputs[0] = torch.nan
    after, _ = run_gru(cell, inputs, State(before))
    torch.testing.assert_close(after, cell(inputs, before), atol=1e-6, rtol=0, equal_nan=True)


def doubled(_, __, outputs):
    return 2 * outputs


class Doubling(nn.GRUCell):
    def forward(self, inputs, state):
        return 2 * super().forward(inputs, state)


@pytest.mark.parametrize("change", ["hook", "global hook", "subclass", "own method", "class's method"])
@torch.no_grad()
def test_a_changed_cell_runs_as_it_was_changed(change, monkeypatch, request):
    cell, inputs, before = nn.GRUCell(INPUTS, 3), torch.ones(2, INPUTS), torch.ones(2, 3)
    expected, forward = 2 * cell(inputs, before), nn.GRUCell.forward
    if change == "hook":
        cell.register_forward_hook(doubled)
    elif change == "global hook":
        request.addfinalizer(nn.modules.module.register_module_forward_hook(doubled).remove)
    elif change == "subclass":
        cell.__class__ = Doubling
    elif change == "own method":
        cell.forward = lambda *given: 2 * forward(cell, *given)
    else:
        monkeypatch.setattr(nn.GRUCell, "forward", lambda *given: 2 * forward(*given))
    after = Inputs(Rules(), observations=np.zeros((2, 413)), state=before).recur(cell, inputs)
    torch.testing.assert_close(after, expected)
