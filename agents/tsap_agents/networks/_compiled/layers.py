"""Kernels for a generic network's two costliest layers, with their gradients. Nothing here loads torch.

Each row of an array is one decision. A `layer` comes from `pack_layer`.
"""

import numpy as np

from tsap_agents.networks._compiled.dense import add_outer_product, linear, multiply_add
from tsap_env._support.jit import inlined, kernel

_HALF, _ONE = np.float32(0.5), np.float32(1)
_SATURATED = np.float32(8)  # Beyond this, tanh is within 3e-7 of 1.
# tanh(x) / x as a fraction of two polynomials in x², fitted by least squares up to 8. Highest power first.
_ABOVE = np.array([1.54912828e-8, 2.20646703e-5, 3.58136932e-3, 1.34525860e-1, 1], np.float32)
_BELOW = np.array([8.62334325e-7, 3.42762939e-4, 2.62011646e-2, 4.67859146e-1, 1], np.float32)


@kernel
def apply_layer(layer: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> None:
    """A linear layer that skips the inputs that are zero."""
    for row in range(len(inputs)):
        linear(layer, inputs[row], outputs[row])


@kernel
def add_weight_gradient(inputs: np.ndarray, gradient: np.ndarray, total: np.ndarray) -> None:
    """total += inputs.T @ gradient, skipping the inputs that are zero."""
    for row in range(len(inputs)):
        add_outer_product(inputs[row], gradient[row], total)


@inlined
def _tanh(x: np.float32) -> np.float32:
    """tanh, to within 1e-6. Unlike the C library's, it compiles to vector instructions."""
    x = _SATURATED if x > _SATURATED else -_SATURATED if x < -_SATURATED else x
    square, above, below = x * x, _ABOVE[0], _BELOW[0]
    for power in range(1, len(_ABOVE)):
        above = multiply_add(above, square, _ABOVE[power])
        below = multiply_add(below, square, _BELOW[power])
    return x * above / below


@inlined
def _sigmoid(x: np.float32) -> np.float32:
    return multiply_add(_tanh(_HALF * x), _HALF, _HALF)


@kernel
def link_decisions(owners: np.ndarray, starts: np.ndarray, latest: np.ndarray, previous: np.ndarray) -> None:
    """Find the state that each decision starts from, as a row of the `states` of `run_gru`.

    Those rows are: one for each decision, one for each owner before the rollout, and the blank state.
    `latest` holds each owner's row, and is moved on to the owner's last decision.
    """
    blank = len(owners) + len(latest)
    for row in range(len(owners)):
        previous[row] = blank if starts[row] else latest[owners[row]]
        latest[owners[row]] = row


@inlined
def _gate(gates: np.ndarray, recalled: np.ndarray, before: np.ndarray, after: np.ndarray) -> None:
    """Finish one step of `torch.nn.GRUCell`.

    `gates` and `recalled` are the outputs of its layers for the input and for the state. Each holds the reset
    gate, the update gate and the candidate state side by side. `gates` is overwritten by their activations.
    """
    size = len(before)
    for unit in range(2 * size):
        gates[unit] = _sigmoid(gates[unit] + recalled[unit])
    update, candidate, recalled_candidate = gates[size:], gates[2 * size :], recalled[2 * size :]
    for unit in range(size):
        candidate[unit] = _tanh(candidate[unit] + gates[unit] * recalled_candidate[unit])
    for unit in range(size):
        after[unit] = candidate[unit] + update[unit] * (before[unit] - candidate[unit])


@kernel
def step_gru(gates: np.ndarray, recalled: np.ndarray, before: np.ndarray, after: np.ndarray) -> None:
    """One step for each row."""
    for row in range(len(before)):
        _gate(gates[row], recalled[row], before[row], after[row])


@kernel
def run_gru(
    layer: np.ndarray,
    previous: np.ndarray,
    gates: np.ndarray,
    states: np.ndarray,
    recalled_candidates: np.ndarray,
    recalled: np.ndarray,
) -> None:
    """Fill `states[row]` from `states[previous[row]]`, and keep what the gradient needs.

    `layer` is the cell's layer for the state, and `recalled` is scratch space for its outputs.
    """
    size = states.shape[1]
    recalled_candidate = recalled[2 * size :]
    for row in range(len(previous)):
        before, kept = states[previous[row]], recalled_candidates[row]
        linear(layer, before, recalled)
        _gate(gates[row], recalled, before, states[row])
        for unit in range(size):
            kept[unit] = recalled_candidate[unit]


@kernel
def run_gru_backwards(
    transposed: np.ndarray,
    previous: np.ndarray,
    gates: np.ndarray,
    states: np.ndarray,
    recalled_candidates: np.ndarray,
    to_states: np.ndarray,
    to_outputs: np.ndarray,
    to_bias: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Carry the gradient `to_states` back through time.

    A row of `to_outputs` gets the gradients of the two layers' outputs, and `to_bias` their sums. It has four
    parts: the input's candidate, the reset gate, the update gate, and the state's candidate. The layers share
    the gates' parts, so the first three are the input layer's, and the last three the state layer's.
    """
    size = states.shape[1]
    for row in range(len(previous) - 1, -1, -1):
        before, to_after, to_before = states[previous[row]], to_states[row], to_states[previous[row]]
        reset, update, candidate = gates[row], gates[row, size:], gates[row, 2 * size :]
        recalled, to_candidate = recalled_candidates[row], to_outputs[row]
        to_reset, to_update = to_candidate[size:], to_candidate[2 * size :]
        to_recalled = to_candidate[3 * size :]
        for unit in range(size):
            slope = _ONE - candidate[unit] * candidate[unit]
            to_candidate[unit] = to_after[unit] * (_ONE - update[unit]) * slope
        for unit in range(size):
            slope = update[unit] * (_ONE - update[unit])
            to_update[unit] = to_after[unit] * (before[unit] - candidate[unit]) * slope
        for unit in range(size):
            to_recalled[unit] = to_candidate[unit] * reset[unit]
        for unit in range(size):
            to_reset[unit] = to_recalled[unit] * recalled[unit] * (_ONE - reset[unit])
        for unit in range(4 * size):
            to_bias[unit] += to_candidate[unit]
        linear(transposed, to_reset, scratch)
        for unit in range(size):
            to_before[unit] += scratch[unit] + to_after[unit] * update[unit]
