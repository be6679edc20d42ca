"""What the first release's settings meant, so that its configs, runs and sweeps still mean the same."""

from collections.abc import Mapping
from typing import Any

from tsap_agents._config.config import RELEASE_1_DEFAULTS
from tsap_agents._config.settings import (
    config_from,
    default_settings,
    listed,
    map_agents,
    settings_of,
)

# Every setting that it had, with its default. Never edit this: stored sweep jobs are named after it.
SETTINGS: dict[str, Any] = {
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


def defaults() -> dict[str, Any]:
    """Today's settings, each with the value that gives the first release's behaviour."""
    return default_settings() | SETTINGS | dict(RELEASE_1_DEFAULTS)


def frozen_name(name: str) -> str:
    """Its champion is our champion-v1."""
    return "champion-v1" if name.strip().lower() == "champion" else name


def upgraded(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Its settings in today's terms: a default that has changed since is spelt out."""
    today = default_settings()
    changed = {key: value for key, value in defaults().items() if value != today.get(key)}
    return map_agents(changed | dict(settings), frozen_name)


def with_later_settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A run writes all its settings. One that was added since gets the value under which nothing changes."""
    return RELEASE_1_DEFAULTS | dict(stored)


def completed(stored: Mapping[str, Any]) -> dict[str, Any]:
    """All of a run's settings, checked."""
    return settings_of(config_from(with_later_settings(stored)))


def curve_against(settings: Mapping[str, Any]) -> str:
    """Whom its learning curves were measured against."""
    return ", ".join(dict.fromkeys(listed(settings.get("opponents")))) or "threshold"
