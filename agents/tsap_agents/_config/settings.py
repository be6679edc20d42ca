"""Between a `TrainConfig` and the flat table of settings and rules that flags and files hold."""

import inspect
import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np
import tomli_w

from tsap_agents._config.config import CODE_SETTINGS, CONFIG_VERSION, SETTINGS, TrainConfig
from tsap_agents._config.fields import listed, reader
from tsap_agents._players.names import label_of
from tsap_agents._support.readers import Reader, names, read_value, reader_of
from tsap_agents._support.small_games import small_game
from tsap_agents.networks._imports import name_of
from tsap_env import Rules
from tsap_env._support.checks import unknown

AN_OBJECT = ".<object>"  # After a hook's name: importing that name would lose what the object held.
RUN_AGENT_KEYS = ("opponents", "init", "curve_opponents")
AGENT_KEYS = ("against", *RUN_AGENT_KEYS)

RULE_READERS = {declared.name: reader_of(declared.type) for declared in fields(Rules)}
TRAIN_READERS = RULE_READERS | {declared.name: reader(declared) for declared in SETTINGS}


def plain_key(key: str) -> str:
    return re.sub(r"[-\s]", "_", str(key).strip().lower().lstrip("-"))


def flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def plain_keys(
    table: Mapping[str, Any], valid: Iterable[str], groups: Collection[str] = ("rules",)
) -> dict[str, Any]:
    """Keys in their plain spelling, with those of a table in `groups` brought up among the rest."""
    plain: dict[str, Any] = {}
    valid = list(valid)
    for typed, value in table.items():
        key = plain_key(typed)
        if key in groups and isinstance(value, Mapping | Rules):
            entries = plain_keys(asdict(value) if isinstance(value, Rules) else value, valid, groups)
        elif key in valid:
            entries = {key: value}
        elif isinstance(value, Mapping):
            raise ValueError(
                f"unknown heading [{typed}]. Keys need none, and a sweep's lists go under [grid]"
            )
        else:
            raise ValueError(unknown("key", typed, valid))
        if repeated := entries.keys() & plain.keys():
            raise ValueError(f"{min(repeated)} is set twice")
        plain |= entries
    return plain


def read_setting(key: str, value: Any, reader: Reader) -> Any:
    """Read a value that comes from Python. Code and agents are left for `TrainConfig` to check."""
    if isinstance(value, np.ndarray | Iterator):
        value = value.tolist() if isinstance(value, np.ndarray) else list(value)
    is_typed = [isinstance(item, str | os.PathLike | int | float | dict) for item in listed(value)]
    if value is None or (key in (*AGENT_KEYS, *CODE_SETTINGS) and not all(is_typed)):
        return value
    return read_value(key, value, reader)


def map_names(value: Any, change: Callable[[Any], Any]) -> Any:
    """Apply `change` to each agent of a setting that holds none, one or several."""
    if isinstance(value, list | tuple):
        return [change(agent) for agent in value]
    return None if value is None else change(value)


def map_agents(settings: Mapping[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    """The settings with each agent's name or path changed."""
    return dict(settings) | {
        key: map_names(settings[key], lambda agent: change(agent) if isinstance(agent, str) else agent)
        for key in settings.keys() & AGENT_KEYS
    }


def rename_agents(config: TrainConfig, rename: Callable[[str], str]) -> TrainConfig:
    """The config with each agent's name or path changed."""
    return replace(config, **map_agents({key: getattr(config, key) for key in RUN_AGENT_KEYS}, rename))


def is_lost(agent: Any) -> bool:
    """Whether a stored config has only a note, such as "<counter>", of an agent that was an object."""
    return isinstance(agent, str) and agent.startswith("<") and agent.endswith(">")


def expand_game(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`small_game` names a small game, and stands for those of its rules that are not given beside it."""
    if "small_game" not in settings:
        return dict(settings)
    others = {key: value for key, value in settings.items() if key != "small_game"}
    return asdict(small_game(settings["small_game"])) | others


def rules_from(settings: Mapping[str, Any]) -> Rules:
    return Rules(**{name: settings[name] for name in RULE_READERS if name in settings})


def config_from(settings: Mapping[str, Any]) -> TrainConfig:
    """The config for the settings that bear on training. Other keys are passed over."""
    own = {name: settings[name] for name in settings if name in TRAIN_READERS and name not in RULE_READERS}
    return TrainConfig(rules=rules_from(settings), **own)


def as_stored(value: Any) -> Any:
    """As it would come back from JSON, so that it compares equal to what was stored."""
    return json.loads(json.dumps(value))


def settings_of(config: TrainConfig) -> dict[str, Any]:
    """The table that a file holds for a config. Objects go by name. TOML has no null, so None is left out."""
    settings = asdict(config.rules) | {declared.name: getattr(config, declared.name) for declared in SETTINGS}
    for key in CODE_SETTINGS:
        code = settings[key]
        if inspect.isclass(code) or inspect.isfunction(code):
            settings[key] = name_of(code)
        elif callable(code):
            settings[key] = name_of(code) + AN_OBJECT
    for key in RUN_AGENT_KEYS:
        settings[key] = map_names(settings[key], _name_or_note)
    return as_stored({key: value for key, value in settings.items() if value is not None})


def _name_or_note(agent: Any) -> str:
    return agent if isinstance(agent, str) else f"<{label_of(agent)}>"


def default_settings() -> dict[str, Any]:
    return settings_of(TrainConfig())


def config_text(settings: Mapping[str, Any]) -> str:
    """The TOML that `read_config_file` reads back as these settings."""
    values = {key: _for_toml(key, value) for key, value in settings.items()}
    return tomli_w.dumps({"format_version": CONFIG_VERSION} | values)


def _for_toml(key: str, value: Any) -> Any:
    if TRAIN_READERS[key] is names and isinstance(value, str) and ("," in value or value != value.strip()):
        return [value]  # Bare, it would be read as several names, or trimmed.
    try:
        tomli_w.dumps({key: value})
    except TypeError:  # TOML has no null, so a table that holds one is written as JSON text.
        return json.dumps(value)
    return value
