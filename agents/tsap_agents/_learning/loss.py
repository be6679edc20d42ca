"""PPO's loss on one minibatch, with a network's own losses added."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from tsap_agents._learning.rollout import Minibatch
from tsap_agents.networks._network import Network, checked, masked, run


class Coefficients(NamedTuple):
    clip_range: float
    clip_range_vf: float | None
    ent_coef: float
    vf_coef: float
    normalize_advantage: bool


def ppo_loss(
    network: Network, batch: Minibatch, coefficients: Coefficients, autocast: torch.autocast
) -> tuple[Tensor, dict[str, Tensor]]:
    """The loss, and the measures to log."""
    mean, clip = batch.weights.dot, coefficients.clip_range
    with autocast:
        logits, values = run(network, batch.inputs)
        informed, own_losses = _with_hidden(network, batch)

    # The critic's values are those that the rollout recorded, and so those that are clipped.
    recorded = values if informed is None else informed
    if coefficients.clip_range_vf is not None:
        most = coefficients.clip_range_vf
        recorded = batch.values + (recorded - batch.values).clamp(-most, most)
    value_loss = mean((recorded - batch.returns) ** 2)
    if informed is not None:
        value_loss = value_loss + mean((values - batch.returns) ** 2)

    logits = masked(logits.T, batch.masks)  # [action, batch]: torch's softmax is faster along this axis.
    log_probs = logits.log_softmax(0)
    entropy = -mean((logits.softmax(0) * log_probs).sum(0))
    log_ratio = log_probs.gather(0, batch.actions[None]).squeeze(0) - batch.log_probs
    ratio, advantages = log_ratio.exp(), batch.advantages
    if coefficients.normalize_advantage:
        advantages = advantages - mean(advantages)
        advantages = advantages / (mean(advantages**2).sqrt() + 1e-8)
    policy_loss = -mean(torch.minimum(advantages * ratio, advantages * ratio.clamp(1 - clip, 1 + clip)))

    loss = policy_loss - coefficients.ent_coef * entropy + coefficients.vf_coef * value_loss
    loss = sum(own_losses.values(), loss)
    with torch.no_grad():
        measures = {
            "policy_gradient_loss": policy_loss,
            "value_loss": value_loss,
            "entropy_loss": -entropy,
            "approx_kl": mean(ratio - 1 - log_ratio),
            "clip_fraction": mean(((ratio - 1).abs() > clip).float()),
            "loss": loss,
        }
    if taken := measures.keys() & own_losses.keys():
        raise ValueError(f"{type(network).__name__}.losses uses a name of PPO's own: {', '.join(taken)}")
    return loss, measures | own_losses


def _with_hidden(network: Network, batch: Minibatch) -> tuple[Tensor | None, dict[str, Tensor]]:
    """The critic's values and the network's own losses. The logits are already made."""
    if batch.hidden is None:
        return None, {}
    name, by_row = type(network).__name__, (len(batch.weights),)
    informed, given = network.critic(batch.inputs, batch.hidden), network.losses(batch.inputs, batch.hidden)
    if not isinstance(given, Mapping):
        raise ValueError(
            f"{name}.losses must return a dict of losses by name, not one {type(given).__name__}"
        )
    losses = {key: checked(loss, f"the loss {key!r} from {name}", (), by_row) for key, loss in given.items()}
    return (
        None if informed is None else checked(informed, f"the values from {name}.critic", by_row),
        {key: (batch.weights * loss).sum() if loss.ndim else loss for key, loss in losses.items()},
    )
