"""Settings as earlier releases stored them, in configs, runs, sweeps and pickles."""

from collections.abc import Callable, Mapping
from typing import Any

# Where a later release added a setting, the value that does what the first release did.
ADDED_SINCE_1: dict[str, Any] = {
    "features": "basic",
    "optimizer": "adam",
    "sure_share": 1.0,
    "average_showdowns": False,
    "subtract_luck": False,
    "vf_coef": 0.5,
}

# By format version, the defaults that differ from today's. A default that changes gets a line here.
_DEFAULTS: dict[int, dict[str, Any]] = {
    1: ADDED_SINCE_1
    | {
        "steps": 10_000_000,
        "width": 128,
        "slot_width": 32,
        "n_steps": 64,
        "batch_size": 4_096,
        "learning_rate": 3e-3,
        "ent_coef": 0.03,
        "final_ent_coef": 0.005,
        "gae_lambda": 0.8,
    }
}

_CHAMPIONS = {1: "champion-v1", 2: "champion-v2", 3: "champion-v3"}
_AGENT_KEYS = ("against", "opponents", "init", "curve_opponents")
_CODE_KEYS = ("network", "objective", "shaped_reward", "next_opponents")
_MOVED_MODULES = {
    "experiments.shipped.no_surrender": "experiments.recipes.no_surrender",
    "experiments.all_seeing_critic": "experiments.examples.all_seeing_critic",
    "experiments.hidden_card_loss": "experiments.examples.hidden_card_loss",
    "experiments.history_gru": "experiments.examples.history_gru",
    "experiments.past_selves": "experiments.examples.past_selves",
}


def upgrade_settings(stored: Mapping[str, Any], version: int) -> dict[str, Any]:
    """Settings of a format version in today's terms: with the defaults of then, and under today's names."""
    settings = rename_values(_DEFAULTS.get(version, {}) | dict(stored), version)
    if version < 4 and (settings.get("optimizer"), settings.get("muon_scale")) == ("adam", 2.0):
        del settings["muon_scale"]  # Versions 2 and 3 filled this in for version 1. Adam ignores it.
    return settings


def upgrade_pickled_config(state: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a pickled `TrainConfig`. Before version 4, only its fields tell its version."""
    by_fields = 3 if "objective" in state else 2 if "features" in state else 1
    version = state.get("format_version", by_fields)
    return upgrade_settings(state, version) if version < 4 else dict(state)


def rename_values(stored: Mapping[str, Any], version: int) -> dict[str, Any]:
    """Give the agents and the code their names of today. A value may be a list, as in a sweep's grid."""
    settings = dict(stored)
    for key in settings.keys() & _AGENT_KEYS:
        settings[key] = _each_name(settings[key], lambda name: todays_agent(name, version))
    for key in settings.keys() & _CODE_KEYS:
        settings[key] = _each_name(settings[key], todays_code)
    if isinstance(grid := settings.get("grid"), dict):  # A sweep's, whose keys are still as they were typed.
        plain = {key.strip().lower().replace("-", "_"): values for key, values in grid.items()}
        settings["grid"] = rename_values(plain, version) if len(plain) == len(grid) else grid
    return settings


def todays_agent(name: str, version: int) -> str:
    """What an agent is called today. "champion" meant the champion of its release, which is now frozen."""
    return _CHAMPIONS.get(version, name) if name.strip().lower() == "champion" else name


def todays_code(name: str) -> str:
    """A "module:name", with the module of today."""
    module, colon, attribute = name.partition(":")
    return _MOVED_MODULES.get(module, module) + colon + attribute


def _each_name(value: Any, rename: Callable[[str], str]) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(_each_name(item, rename) for item in value)
    return rename(value) if isinstance(value, str) else value
