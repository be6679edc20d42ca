"""What earlier releases' settings meant, so that their configs, runs and sweeps still mean the same."""

from collections.abc import Mapping
from typing import Any

from tsap_agents._config.config import CODE_SETTINGS, RELEASE_1_DEFAULTS, frozen_name
from tsap_agents._config.settings import config_from, default_settings, listed, map_agents, settings_of

# The first release's settings and defaults. Never edit this: stored sweep jobs are named after it.
RELEASE_1_SETTINGS: dict[str, Any] = {
    "players": 2,
    "open_cards": False,
    "wrong_call_penalty": 0,
    "max_turns": 50,
    "memory": "perfect",
    "opponent_memory": "perfect",
    "reward": "win",
    "self_play": 0.0,
    "steps": 10_000_000,
    "seed": 0,
    "network": "auto",
    "width": 128,
    "slot_width": 32,
    "num_envs": 1_024,
    "n_steps": 64,
    "batch_size": 4_096,
    "n_epochs": 1,
    "learning_rate": 3e-3,
    "ent_coef": 0.03,
    "final_ent_coef": 0.005,
    "gamma": 1.0,
    "gae_lambda": 0.8,
    "clip_range": 0.2,
    "threads": 1,
    "device": "cpu",
    "precision": "auto",
} | dict.fromkeys(("deck", "rounds", "target_points", "target_wins", "opponents", "table_sizes", "init"))

# Every later setting, with the value under which nothing changes.
ADDED_SETTINGS: dict[str, Any] = RELEASE_1_DEFAULTS | {"earliest_call": 1}

_RELEASE_2_CHANGES: dict[str, Any] = {
    "steps": 15_000_000,
    "features": "full",
    "width": 80,
    "slot_width": 16,
    "n_steps": 32,
    "batch_size": 2_048,
    "learning_rate": 5e-3,
    "optimizer": "muon",
    "muon_scale": 1.2,
    "sure_share": 0.1,
    "average_showdowns": True,
    "subtract_luck": True,
    "ent_coef": 0.1,
    "final_ent_coef": 0.025,
    "vf_coef": 3.0,
    "gae_lambda": 0.9,
}


def defaults_of(version: int) -> dict[str, Any]:
    """Today's settings, each as it is in a config of that format version that leaves it out."""
    first = RELEASE_1_SETTINGS | ADDED_SETTINGS
    return default_settings() | {1: first, 2: first | _RELEASE_2_CHANGES}.get(version, {})


def upgraded(stored: Mapping[str, Any], version: int, *, of_a_run: bool) -> dict[str, Any]:
    """Stored settings in today's terms: a default that has changed since is spelt out.

    A run writes all its settings, so one that it lacks was added later, and must change nothing.
    """
    today, then = default_settings(), defaults_of(1 if of_a_run else version)
    settings = {key: value for key, value in then.items() if value != today.get(key)} | dict(stored)
    return map_agents(settings, lambda name: frozen_name(name, version))


def completed(settings: Mapping[str, Any]) -> dict[str, Any]:
    """All of a run's settings, checked. The name of its code need not be one that can be imported."""
    code = {key: settings[key] for key in CODE_SETTINGS if ":" in str(settings.get(key))}
    return settings_of(config_from({**settings, **dict.fromkeys(code, "module:name")})) | code


def release_1_curve_against(settings: Mapping[str, Any]) -> str:
    """Whom the first release's learning curves were measured against."""
    return ", ".join(dict.fromkeys(listed(settings.get("opponents")))) or "threshold"
