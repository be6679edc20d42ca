"""Warnings of settings that the user chose, but that can have no effect beside the other settings."""

import warnings
from collections.abc import Collection, Iterable

from tsap_agents._config.config import TrainConfig
from tsap_agents.networks._network import Network

_COEFFICIENTS = ("ent_coef", "final_ent_coef", "vf_coef", "clip_range", "clip_range_vf")
_LIMITS_ON_CHANGE = ("target_kl", "clip_range", "clip_range_vf")


class Warner:
    """Gives each warning once, though it is found again at every update."""

    def __init__(self) -> None:
        self._given: set[str] = set()

    def __call__(self, messages: Iterable[str]) -> None:
        for message in sorted(set(messages) - self._given):
            self._given.add(message)
            warnings.warn(message, stacklevel=1)


def _is_chosen(config: TrainConfig, name: str) -> bool:
    return getattr(config, name) != getattr(TrainConfig, name)


def idle_settings(config: TrainConfig, network: Network) -> list[str]:
    has_opponents = config.opponents is not None or config.next_opponents is not None
    is_recurrent = network.initial_state(config.rules) is not None
    cases = [
        ("muon_scale", "with optimizer=adam", config.optimizer == "adam"),
        ("sure_share", "on a recurrent network", is_recurrent and config.sure_share < 1),
        ("self_play", "without opponents", not has_opponents),
        ("sample_opponents", "without opponents", not has_opponents),
    ]
    return [f"{name} has no effect {when}" for name, when, idle in cases if idle and _is_chosen(config, name)]


def idle_in_update(config: TrainConfig, minibatches: int, read: Collection[str]) -> list[str]:
    """`read` names the coefficients that the objective asked its minibatches for."""
    if not minibatches:
        return []
    chosen = [name for name in _COEFFICIENTS if _is_chosen(config, name)]
    unread = [name for name in chosen if name.removeprefix("final_") not in read]
    messages = [
        f"{name} has no effect, as the objective does not read batch.{name.removeprefix('final_')}"
        for name in unread
    ]
    if minibatches > 1:
        return messages
    limits = [name for name in _LIMITS_ON_CHANGE if _is_chosen(config, name) and name not in unread]
    if config.objective == "mmd":
        limits.append("mmd's KL term")
    return messages + [
        f"{name} has no effect with one minibatch a rollout, where the policy is still the one that played: "
        "lower batch_size, or raise n_epochs"
        for name in limits
    ]
