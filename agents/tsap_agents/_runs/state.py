"""A model as plain tensors and JSON, and back."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from tsap_agents._config.config import TrainConfig, games_by_variant
from tsap_agents._config.start import Start, own_class
from tsap_agents._players.trust import granted
from tsap_agents._sb3.ppo import SelfPlayPPO
from tsap_agents.networks._network import load_weights
from tsap_agents.networks._storage import Checkpoint, class_in, describe, description_in

_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


def checkpoint_of(model: SelfPlayPPO) -> Checkpoint:
    config = model.config
    sizes = tuple(sorted({variant.rules.players for variant in games_by_variant(config)}))
    variants = tuple(config.variants or ())
    return Checkpoint(model.policy.network, config.rules, sizes, config.memory, config.reward, variants)


def state_of(model: SelfPlayPPO) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """All that resuming needs: the weights and the optimiser's moments, and the progress."""
    policy = model.policy
    tensors = {f"policy/{name}": tensor for name, tensor in policy.state_dict().items()}
    for name, parameter in policy.named_parameters():
        tensors |= {f"{part}/{name}": one for part, one in policy.optimizer.state.get(parameter, {}).items()}
    tensors |= {f"objective/{name}": one for name, one in model._learner.state().get("objective", {}).items()}
    return tensors, {
        "steps": model.num_timesteps,
        "updates": model._n_updates,
        "network": describe(policy.network),
    }


def model_from_state(
    config: TrainConfig, tensors: Mapping[str, Tensor], progress: Mapping[str, Any]
) -> SelfPlayPPO:
    """`state_of` reversed. The network is the stored one: the agent that the run began from may be gone."""
    description = description_in(progress)
    kind = class_in(description, "the run", own_class(config) or granted().network, granted().imports)
    model = SelfPlayPPO(config, _start=Start(kind, description["options"]))
    policy = model.policy
    load_weights(policy.network, _group(tensors, "policy/network."), "it")
    if "objective" in model._learner.state():
        try:
            model._learner.load_state({"objective": _group(tensors, "objective/")})
        except (KeyError, RuntimeError) as error:
            raise ValueError(f"what its objective kept does not fit the objective: {error}") from None
    moments = {
        index: {part: tensors[f"{part}/{name}"] for part in _MOMENTS if f"{part}/{name}" in tensors}
        for index, (name, _) in enumerate(policy.named_parameters())
        if f"step/{name}" in tensors
    }
    policy.optimizer.load_state_dict(policy.optimizer.state_dict() | {"state": moments})
    model.num_timesteps, model._n_updates = progress["steps"], progress["updates"]
    return model


def _group(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): one for name, one in tensors.items() if name.startswith(prefix)}
