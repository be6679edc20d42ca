"""The built-in objectives. Each gives the loss's terms for every decision, and the trainer adds them up."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from tsap_agents._learning.minibatch import Minibatch
from tsap_agents.networks._imports import import_name
from tsap_agents.networks._network import Network, checked, frozen_copy
from tsap_env._support.checks import real_number

Objective = Callable[[Minibatch], Mapping[str, Tensor]]
LOG_OF_ZERO = (
    "If the objective takes the log of a probability: illegal actions have a probability of 0, "
    "so use batch.log_probs, which is finite"
)


def ppo(batch: Minibatch) -> dict[str, Tensor]:
    """Proximal policy optimization: -min(r A, clip(r) A) + vf_coef (V - R)² - ent_coef H.

    Args:
        batch: the decisions.

    Returns:
        Those three terms, as "policy", "value" and "entropy_bonus".
    """
    clipped = batch.ratio.clamp(1 - batch.clip_range, 1 + batch.clip_range)
    return {
        "policy": -torch.minimum(batch.ratio * batch.advantages, clipped * batch.advantages),
        "value": batch.vf_coef * batch.value_error,
        "entropy_bonus": -batch.ent_coef * batch.entropy,
    }


def mmd(batch: Minibatch, kl_coef: float = 0.05) -> dict[str, Tensor]:
    """Magnetic mirror descent: PPO, and a KL to the behaviour policy. The entropy bonus is its magnet.

    Args:
        batch: the decisions.
        kl_coef: the weight of KL(policy ‖ behaviour policy), which is estimated by r log r - (r - 1).

    Returns:
        PPO's terms, and "kl".
    """
    kl = batch.ratio * batch.log_ratio - (batch.ratio - 1)
    return ppo(batch) | {"kl": real_number("kl_coef", kl_coef, 0, 1_000) * kl}


class Magnet(nn.Module):
    """PPO, and a KL to the magnet: a network whose weights are a moving average of the trained one's.

    Args:
        network: a copy of the trained network, which becomes the magnet. The run saves it.
        kl_coef: the weight of KL(policy ‖ magnet).
        rate: the share of the way to the trained weights that the magnet goes before each minibatch.
    """

    def __init__(self, network: Network, kl_coef: float = 0.1, rate: float = 0.01) -> None:
        super().__init__()
        self.magnet = network
        self.kl_coef, self.rate = real_number("kl_coef", kl_coef, 0, 1_000), real_number("rate", rate, 0, 1)

    def forward(self, batch: Minibatch) -> dict[str, Tensor]:
        """Move the magnet, and return PPO's terms and "kl"."""
        for average, trained in zip(_tensors_of(self.magnet), _tensors_of(batch.network), strict=True):
            if average.is_floating_point() or average.is_complex():
                average.lerp_(trained, self.rate)
            elif self.rate:
                average.copy_(trained)
        kl = (batch.probs * (batch.log_probs - batch.log_probs_of(self.magnet))).sum(1)
        return ppo(batch) | {"kl": self.kl_coef * kl}


def _tensors_of(network: Network) -> list[Tensor]:
    """Unlike the `state_dict`, this lists a tied weight once."""
    return [tensor.detach() for tensor in (*network.parameters(), *network.buffers())]


BUILT_IN = {"ppo": ppo, "mmd": mmd, "magnet": Magnet}


def make_objective(given: Any, options: Mapping[str, Any], network: Network) -> Objective:
    """A class is built with the options, and a function gets them at each call."""
    found = (BUILT_IN.get(given) or import_name(given)) if isinstance(given, str) else given
    device = next(network.parameters()).device
    if not callable(found):
        raise ValueError(f"objective must be a function or a class, not {found!r}")
    signature = inspect.signature(found.forward if isinstance(found, nn.Module) else found)
    if isinstance(found, type) and "network" in signature.parameters:
        options = {**options, "network": frozen_copy(network).to(device).requires_grad_(False)}
    try:
        signature.bind(*[] if isinstance(found, type) else ["batch"], **options)
    except TypeError as error:
        raise ValueError(
            f"the objective {_name_of(found)} cannot take a batch and its objective_options: {error}"
        ) from None
    if not isinstance(found, type):
        if options and hasattr(found, "state_dict"):
            raise ValueError("objective_options are for a function or a class, and this objective is built")
        objective = functools.partial(found, **options) if options else found
    else:
        objective = found(**options)
    if isinstance(objective, nn.Module):
        if any(weight.requires_grad for weight in objective.parameters()):
            raise ValueError(
                f"the objective {_name_of(found)} has parameters, which nothing trains: move them to the "
                "network, or freeze them with requires_grad_(False)"
            )
        objective.to(device)
    return objective


def checked_terms(objective: Objective, batch: Minibatch) -> dict[str, Tensor]:
    terms, name = objective(batch), f"the objective {_name_of(objective)}"
    if not isinstance(terms, Mapping):
        raise ValueError(f"{name} must return a dict of terms by name, not one {type(terms).__name__}")
    try:
        terms = {
            key: checked(term, f"the term {key!r} from {name}, with a number for each row,", (len(batch),))
            for key, term in terms.items()
        }
    except ValueError as error:
        if objective is ppo or "must have the shape" in str(error):
            raise
        raise ValueError(f"{error}. {LOG_OF_ZERO}") from None
    if not any(term.requires_grad for term in terms.values()):
        raise ValueError(f"no term from {name} has a gradient: use batch.log_probs or batch.values")
    return terms


def _name_of(objective: Any) -> str:
    objective = getattr(objective, "func", objective)
    return getattr(objective, "__name__", type(objective).__name__)
