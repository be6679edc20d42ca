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
    """Even out a matrix's singular values by Newton-Schulz iteration. A column of zeros stays zero.

    Those above 1/200 of the matrix's norm end between 0.6 and 1.25, and much smaller ones are multiplied by
    140 over the norm. Most singular values of a real gradient are that small, so they stay well below 1.
    """
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalized(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    if not matrix.is_complex():
        matrix = torch.nn.functional.hardshrink(matrix, _NEGLIGIBLE)
    for _ in range(_ITERATIONS):
        square = matrix @ matrix.mH
        polynomial = torch.addmm(square, square, square, beta=_CUBIC, alpha=_QUINTIC)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=_LINEAR)
    return matrix


def _can_fuse(network: Network) -> bool:
    """Fused Adam is faster, but takes only real weights, and only on some devices."""
    return all(
        weight.device.type in ("cpu", "cuda") and not weight.is_complex() for weight in network.parameters()
    )


class Muon(torch.optim.Adam):
    """Muon and Adam as one optimizer with one learning rate, as Stable-Baselines3 expects.

    It uses a momentum of 0.9 and four iterations, where the reference Muon uses 0.95 and five.
    `torch.optim.Muon` takes only matrices, and works in bfloat16, which most CPUs emulate slowly.
    """

    def __init__(self, network: Network, rate: float, scale: float) -> None:
        weights, hidden = list(network.parameters()), {id(matrix) for matrix in network.hidden_matrices()}
        matrices = [at for at, weight in enumerate(weights) if id(weight) in hidden]
        if any(weights[at].ndim != 2 for at in matrices) or len(matrices) < len(hidden):
            raise ValueError(f"{type(network).__name__}.hidden_matrices must return its own 2-D parameters")
        group = {"params": weights, "matrices": matrices, "muon_scale": scale}
        super().__init__([group], rate, _BETAS, _EPSILON, fused=_can_fuse(network))

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        matrices = [group["params"][at] for at in group["matrices"]]
        gradients = {matrix: matrix.grad for matrix in matrices if matrix.grad is not None}
        for matrix, gradient in gradients.items():
            state = self.state[matrix]
            if not state:
                state |= {"step": torch.zeros((), dtype=torch.float32), "exp_avg": torch.zeros_like(matrix)}
            state["step"] += 1
            ahead = gradient.lerp(state["exp_avg"].lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM)  # Nesterov's.
            rate = group["lr"] * group["muon_scale"] * max(1, matrix.shape[0] / matrix.shape[1]) ** 0.5
            matrix.sub_(orthogonalized(ahead), alpha=rate)
            matrix.grad = None  # So that Adam skips it.
        loss = super().step(closure)
        for matrix, gradient in gradients.items():
            matrix.grad = gradient
        return loss


def make_optimizer(network: Network, rate: float, muon_scale: float | None) -> torch.optim.Adam:
    """Make Muon, or plain Adam if `muon_scale` is None. The network must already be on its device."""
    for name, layer in network.named_modules():
        if isinstance(layer, torch.nn.Embedding | torch.nn.EmbeddingBag) and layer.sparse:
            raise ValueError(
                f"the layer {name} has sparse gradients, which Adam cannot use: set sparse=False"
            )
    if muon_scale is None:
        return torch.optim.Adam(network.parameters(), rate, _BETAS, _EPSILON, fused=_can_fuse(network))
    return Muon(network, rate, muon_scale)
