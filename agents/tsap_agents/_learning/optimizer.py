"""Muon (Jordan et al., 2024) for the hidden matrices, and Adam for all other weights."""

from typing import Any

import torch
from torch import Tensor

from tsap_agents.networks._network import Network

_BETAS, _EPSILON = (0.9, 0.99), 1e-6
_MOMENTUM = 0.9
# An odd polynomial that pushes every singular value towards 1, and how often it is applied.
_LINEAR, _CUBIC, _QUINTIC = 3.4445, -4.775, 2.0315
_ITERATIONS = 4
# A dead unit's momentum decays into subnormal numbers, which Intel's CPUs multiply very slowly.
_NEGLIGIBLE = 1e-9


def orthogonalized(matrix: Tensor) -> Tensor:
    """Nearly the closest matrix whose singular values are all 1. A column of zeros stays zero."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalized(matrix.T).T
    matrix = torch.nn.functional.hardshrink(matrix / (matrix.norm() + 1e-12), _NEGLIGIBLE)
    for _ in range(_ITERATIONS):
        square = matrix @ matrix.T
        polynomial = torch.addmm(square, square, square, beta=_CUBIC, alpha=_QUINTIC)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=_LINEAR)
    return matrix


class Muon(torch.optim.Adam):
    """One optimiser with one rate, as Stable-Baselines3 expects.

    `torch.optim.Muon` takes only matrices, and works in bfloat16, which most CPUs emulate slowly.
    """

    def __init__(self, network: Network, rate: float, scale: float) -> None:
        weights, hidden = list(network.parameters()), {id(matrix) for matrix in network.hidden_matrices()}
        matrices = [at for at, weight in enumerate(weights) if id(weight) in hidden]
        if any(weights[at].ndim != 2 for at in matrices) or len(matrices) < len(hidden):
            raise ValueError(f"{type(network).__name__}.hidden_matrices must return its own 2-D parameters")
        group = {"params": weights, "matrices": matrices, "muon_scale": scale}
        super().__init__([group], rate, _BETAS, _EPSILON, fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        matrices = [group["params"][at] for at in group["matrices"]]
        gradients = {matrix: matrix.grad for matrix in matrices if matrix.grad is not None}
        for matrix, gradient in gradients.items():
            state = self.state[matrix]
            if not state:
                state |= {"step": torch.zeros(()), "exp_avg": torch.zeros_like(matrix)}
            state["step"] += 1
            ahead = gradient.lerp(state["exp_avg"].lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM)  # Nesterov's.
            rate = group["lr"] * group["muon_scale"] * max(1, matrix.shape[0] / matrix.shape[1]) ** 0.5
            matrix.sub_(orthogonalized(ahead), alpha=rate)
            matrix.grad = None  # So that Adam passes over it.
        loss = super().step(closure)
        for matrix, gradient in gradients.items():
            matrix.grad = gradient
        return loss


def make_optimizer(network: Network, rate: float, muon_scale: float | None) -> torch.optim.Adam:
    """Without a `muon_scale`, plain Adam."""
    if muon_scale is None:
        return torch.optim.Adam(network.parameters(), rate, _BETAS, _EPSILON, fused=True)
    return Muon(network, rate, muon_scale)
