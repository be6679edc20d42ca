"""Settings that were chosen, but can have no effect beside the others. Each gets a sentence."""

from collections.abc import Collection
from typing import Any

from tsap_agents._config.config import RELEASE_1_DEFAULTS, TrainConfig
from tsap_agents.networks._network import Network


def _is_chosen(name: str, value: Any) -> bool:
    """A stored config spells out the defaults of its release, which nobody chose."""
    usual = getattr(TrainConfig, name, None)
    return value not in (usual, RELEASE_1_DEFAULTS.get(name, usual))


def idle_settings(config: TrainConfig, network: Network) -> list[str]:
    is_idle = {
        ("muon_scale", "with optimizer=adam"): config.optimizer == "adam",
        ("sure_share", "on a recurrent network"): network.initial_state(config.rules) is not None,
        ("self_play", "without opponents"): config.opponents is None and config.next_opponents is None,
    }
    return [
        f"{name} has no effect {when}"
        for (name, when), idle in is_idle.items()
        if idle and _is_chosen(name, getattr(config, name))
    ]


def idle_after_update(
    config: TrainConfig, settings: Any, minibatches: int, read: Collection[str]
) -> list[str]:
    """`settings` are the update's, and `read` names the coefficients that the objective has asked for."""
    values = {**settings.coefficients, "target_kl": settings.target_kl}
    chosen = {name for name, value in values.items() if name != "ent_coef" and _is_chosen(name, value)}
    chosen |= {name for name in ("ent_coef", "final_ent_coef") if _is_chosen(name, getattr(config, name))}
    unread = {name for name in chosen - {"target_kl"} if name.removeprefix("final_") not in read}
    messages = [
        f"{name} has no effect, as the objective does not read batch.{name.removeprefix('final_')}"
        for name in (unread if minibatches else ())
    ]
    limits = chosen & {"target_kl", "clip_range", "clip_range_vf"} - unread
    limits |= {"mmd's KL term"} if config.objective == "mmd" else set()
    return messages + [
        f"{name} has no effect with one minibatch a rollout, where the policy is still the one that played: "
        "lower batch_size, or raise n_epochs"
        for name in (limits if minibatches == 1 else ())
    ]
