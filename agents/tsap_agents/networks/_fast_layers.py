"""Faster forms of two torch layers on a CPU: a linear layer on observations, and a GRU along a rollout.

They compute what torch's own layers compute, up to rounding. Where a kernel cannot run, torch's layer does.
"""

from typing import Any, TypeGuard

import numpy as np
import torch
from torch import Tensor, nn

from tsap_agents.networks._compiled import layers
from tsap_agents.networks._compiled.dense import pack_layer, padded
from tsap_agents.networks._sequences import recur
from tsap_agents.networks._states import State
from tsap_env._support.jit import COMPILING

_TORCHS_GRU = nn.GRUCell.forward
_HOOKS = "_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks"


def kernels_take(*tensors: Tensor | None) -> bool:
    """Whether these are plain float32 tensors on the CPU, which nothing traces, casts or transforms."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing() or torch._C._are_functorch_transforms_active():
        return False
    return (
        COMPILING
        and not torch.is_autocast_enabled("cpu")
        and all(
            type(tensor) in (Tensor, nn.Parameter) and tensor.is_cpu and tensor.dtype == torch.float32  # type: ignore[union-attr]
            for tensor in tensors
        )
    )


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


def _empty(*shape: int) -> np.ndarray:
    return np.empty(shape, np.float32)


class SparseLinear(nn.Linear):
    """`torch.nn.Linear` for inputs that are mostly zero. In an observation, over nine in ten are."""

    def forward(self, inputs: Tensor) -> Tensor:
        """The same as `torch.nn.Linear.forward`."""
        fits = kernels_take(inputs, self.weight, self.bias) and inputs.shape[1:] == self.weight.shape[1:]
        if not fits or inputs.requires_grad:
            return super().forward(inputs)
        product = _SparseProduct.apply if torch.is_grad_enabled() else _sparse_product
        return product(inputs, self.weight, self.bias)


def _sparse_product(inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    outputs = _empty(len(inputs), padded(len(bias)))
    layers.apply_layer(pack_layer(_array(weight), _array(bias)), _array(inputs), outputs)
    return torch.from_numpy(np.ascontiguousarray(outputs[:, : len(bias)]))


class _SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(inputs)
        return _sparse_product(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        (inputs,) = context.saved_tensors
        if torch.is_grad_enabled():  # A gradient of this gradient is wanted.
            return None, gradient.T @ inputs, gradient.sum(0)
        total = np.zeros((inputs.shape[1], gradient.shape[1]), np.float32)
        layers.add_weight_gradient(_array(inputs), _array(gradient), total)
        return None, torch.from_numpy(total).T, gradient.sum(0)


def is_plain_gru(cell: Any, inputs: Tensor, state: State) -> TypeGuard[nn.GRUCell]:
    """Whether `run_gru` may stand in for this cell: it is torch's own, unchanged and with no hooks."""
    if type(cell) is not nn.GRUCell or getattr(cell.forward, "__func__", None) is not _TORCHS_GRU:
        return False
    return (
        not any(getattr(cell, hooks) or getattr(nn.modules.module, f"_global{hooks}") for hooks in _HOOKS)
        and kernels_take(inputs, state.values, cell.weight_hh, cell.bias_hh)
        and inputs.shape == (state.decisions, cell.input_size)
        and state.values.shape[1:] == (cell.hidden_size,)
    )


def run_gru(cell: nn.GRUCell, inputs: Tensor, state: State) -> tuple[Tensor, Tensor]:
    """What `recur(cell, [inputs], state)` returns."""
    before, owners, starts, blank = state
    if owners is None:
        after = cell(inputs, before) if torch.is_grad_enabled() else _step_gru(cell, inputs, before)
        return after, after
    assert starts is not None and blank is not None
    latest, previous = len(inputs) + np.arange(len(before)), np.empty(len(inputs), np.int64)
    layers.link_decisions(_array(owners).ravel(), _array(starts).ravel(), latest, previous)
    weights = cell.weight_ih, cell.bias_ih, cell.weight_hh, cell.bias_hh
    first_states = torch.cat([before, blank[None]])
    states = _GRU.apply(previous, state, inputs, first_states, *weights)
    return states[: len(inputs)], states[torch.from_numpy(latest)]


def _step_gru(cell: nn.GRUCell, inputs: Tensor, before: Tensor) -> Tensor:
    gates = nn.functional.linear(inputs, cell.weight_ih, cell.bias_ih).numpy()
    recalled = nn.functional.linear(before, cell.weight_hh, cell.bias_hh).numpy()
    after = _empty(*before.shape)
    layers.step_gru(gates, recalled, _array(before), after)
    return torch.from_numpy(after)


class _GRU(torch.autograd.Function):
    """Returns the state after each decision, followed by the first states."""

    @staticmethod
    def forward(context: Any, previous: np.ndarray, state: State, *tensors: Tensor) -> Tensor:
        inputs, first_states, input_weight, input_bias, state_weight, state_bias = tensors
        decisions, size = len(inputs), first_states.shape[1]
        gates = nn.functional.linear(inputs, input_weight, input_bias).numpy()
        states, recalled = inputs.new_empty(decisions + len(first_states), size), _empty(decisions, size)
        states[decisions:] = first_states
        layer = pack_layer(_array(state_weight), _array(state_bias))
        layers.run_gru(layer, previous, gates, states.numpy(), recalled, _empty(layer.shape[1]))
        context.save_for_backward(states, *tensors)
        context.kept = previous, state, gates, recalled
        return states

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        states, *tensors = context.saved_tensors
        inputs, _, input_weight, _, state_weight, _ = tensors
        previous, state, gates, recalled = context.kept
        if torch.is_grad_enabled():  # A gradient of this gradient is wanted.
            return None, None, *_gradients_in_torch(state, tensors, gradient)

        decisions, size = recalled.shape
        to_states = gradient.clone(memory_format=torch.contiguous_format)
        to_outputs, to_bias = inputs.new_empty(decisions, 4 * size), inputs.new_zeros(4 * size)
        transposed = pack_layer(_array(state_weight).T, np.zeros(size))
        filled = to_states.numpy(), to_outputs.numpy(), to_bias.numpy(), _empty(padded(size))
        layers.run_gru_backwards(transposed, previous, gates, _array(states), recalled, *filled)
        # The kernel puts the input layer's candidate first, and torch puts it last.
        to_input_layer, to_state_layer = to_outputs[:, : 3 * size], to_outputs[:, size:]
        return (
            None,
            None,
            to_input_layer @ input_weight.roll(size, 0),
            to_states[decisions:],
            (to_input_layer.T @ inputs).roll(-size, 0),
            to_bias[: 3 * size].roll(-size),
            to_state_layer.T @ states.index_select(0, torch.from_numpy(previous)),
            to_bias[size:],
        )


def _gradients_in_torch(state: State, tensors: list[Tensor], gradient: Tensor) -> tuple[Tensor, ...]:
    """What `_GRU.backward` returns, with a graph of its own."""

    def forward(inputs: Tensor, first_states: Tensor, *weights: Tensor) -> Tensor:
        input_weight, input_bias, state_weight, state_bias = weights

        def cell(given: Tensor, before: Tensor) -> Tensor:
            return torch.gru_cell(given, before, input_weight, state_weight, input_bias, state_bias)

        after, _ = recur(cell, [inputs], state._replace(values=first_states[:-1], blank=first_states[-1]))
        return torch.cat([after, first_states])

    return torch.autograd.functional.vjp(forward, tuple(tensors), gradient, create_graph=True)[1]
