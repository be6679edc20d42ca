"""A trainer as plain tensors and JSON, and back."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from tsap_agents._config.config import TrainConfig
from tsap_agents._config.start import own_class
from tsap_agents._learning.trainer import Trainer
from tsap_agents._players.trust import Trust
from tsap_agents.networks._network import load_weights, weights_of
from tsap_agents.networks._storage import class_in, describe, rebuild
from tsap_env._support.seeds import derive_seed

# The tensors' names. A weight's moments are stored as "exp_avg/network.NAME", and so on.
_WEIGHTS, _OBJECTIVE = "policy/network.", "objective/"
_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


def state_of(trainer: Trainer) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """All that resuming needs: the weights, their moments, the objective's state and the progress."""
    tensors = {_WEIGHTS + name: tensor for name, tensor in weights_of(trainer.network).items()}
    for name, weight in trainer.network.named_parameters(prefix="network"):
        moments = trainer.optimizer.state.get(weight, {})
        tensors |= {f"{moment}/{name}": moments[moment] for moment in _MOMENTS if moment in moments}
    if hasattr(trainer.objective, "state_dict"):
        tensors |= {_OBJECTIVE + name: tensor for name, tensor in trainer.objective.state_dict().items()}
    return tensors, {"steps": trainer.steps, "updates": trainer.epochs, "network": describe(trainer.network)}


def trainer_from_state(
    config: TrainConfig, tensors: Mapping[str, Tensor], progress: Mapping[str, Any], trust: Trust
) -> Trainer:
    """The reverse of `state_of`. The network is the stored one, as the agent in `init` may be gone."""
    description = progress["network"]
    kind = class_in(description, "the run", own_class(config) or trust.network, trust.imports)
    network = rebuild(kind, description, default_seed=derive_seed(config.seed, "weights"))
    load_weights(network, _group(tensors, _WEIGHTS), "it")
    trainer = Trainer(config, network, trust)
    if hasattr(trainer.objective, "load_state_dict"):
        try:
            trainer.objective.load_state_dict(_group(tensors, _OBJECTIVE))
        except (KeyError, RuntimeError) as error:
            raise ValueError(f"what its objective kept does not fit the objective: {error}") from None
    moments = {
        index: {moment: tensors[f"{moment}/{name}"] for moment in _MOMENTS if f"{moment}/{name}" in tensors}
        for index, (name, _) in enumerate(network.named_parameters(prefix="network"))
        if f"step/{name}" in tensors
    }
    trainer.optimizer.load_state_dict(trainer.optimizer.state_dict() | {"state": moments})
    trainer.steps, trainer.epochs = progress["steps"], progress["updates"]
    return trainer


def _group(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
