"""Settings: the fields of `TrainConfig` and of `Rules` in one flat mapping, as flags and files give them."""

import inspect
import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np
import tomli_w

from tsap_agents._config.config import CODE_SETTINGS, TrainConfig, plain_settings
from tsap_agents._support.readers import Reader, names, read_value, reader_of
from tsap_agents._support.small_games import small_game
from tsap_env import Rules
from tsap_env._support.checks import unknown

CONFIG_VERSION = 3
AN_OBJECT = ".<object>"  # After a hook's name: importing that name would lose what the object held.
RUN_AGENT_KEYS = ("opponents", "init", "curve_opponents")
AGENT_KEYS = ("against", *RUN_AGENT_KEYS)  # In the order in which a sweep job hashes their files.

RULE_READERS = {field.name: reader_of(field.type) for field in fields(Rules)}
TRAIN_READERS = RULE_READERS | {
    field.name: field.metadata.get("reader") or reader_of(field.type)
    for field in fields(TrainConfig)
    if "help" in field.metadata
}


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
        for name in entries.keys() & plain.keys():
            raise ValueError(f"{name} is set twice")
        plain |= entries
    return plain


def read_setting(key: str, value: Any, reader: Reader) -> Any:
    """From Python come also None, classes, functions and agents, which `TrainConfig` checks."""
    if isinstance(value, np.ndarray | Iterator):
        value = value.tolist() if isinstance(value, np.ndarray) else list(value)
    is_typed = [isinstance(one, str | os.PathLike | int | float | dict) for one in listed(value)]
    if value is None or (key in (*AGENT_KEYS, *CODE_SETTINGS) and not all(is_typed)):
        return value
    return read_value(key, value, reader)


def listed(value: Any) -> list[Any]:
    """A setting that holds none, one or several agents, as a list."""
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def map_names(value: Any, change: Callable[[Any], Any]) -> Any:
    """Such a setting with each agent changed."""
    if isinstance(value, list | tuple):
        return [change(one) for one in value]
    return None if value is None else change(value)


def map_agents(settings: Mapping[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    """The settings with each agent's name or path changed."""
    return dict(settings) | {
        key: map_names(settings[key], lambda one: change(one) if isinstance(one, str) else one)
        for key in settings.keys() & AGENT_KEYS
    }


def expand_game(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`small_game` names a small game, and stands for those of its rules that are not given beside it."""
    if "small_game" not in settings:
        return dict(settings)
    others = {key: value for key, value in settings.items() if key != "small_game"}
    return asdict(small_game(settings["small_game"])) | others


def rules_from(settings: Mapping[str, Any]) -> Rules:
    return Rules(**{name: settings[name] for name in RULE_READERS if name in settings})


def config_from(settings: Mapping[str, Any]) -> TrainConfig:
    """Takes the settings that bear on training, and leaves the rest."""
    own = {name: settings[name] for name in settings if name in TRAIN_READERS and name not in RULE_READERS}
    return TrainConfig(rules=rules_from(settings), **own)


def as_stored(value: Any) -> Any:
    """As it would come back from JSON, so that it compares equal to what was stored."""
    return json.loads(json.dumps(value))


def settings_of(config: TrainConfig) -> dict[str, Any]:
    """`config_from` reversed, as files hold it: code goes by its name, and what is None is left out."""
    settings = as_stored(plain_settings(config))
    for key in CODE_SETTINGS:
        code = getattr(config, key)
        if callable(code) and not (inspect.isclass(code) or inspect.isfunction(code)):
            settings[key] += AN_OBJECT
    return settings


def default_settings() -> dict[str, Any]:
    return settings_of(TrainConfig())


def config_text(settings: Mapping[str, Any]) -> str:
    def storable(key: str, value: Any) -> Any:
        if (
            TRAIN_READERS[key] is names
            and isinstance(value, str)
            and ("," in value or value != value.strip())
        ):
            return [value]  # Or it would be read as several names, or trimmed.
        try:
            tomli_w.dumps({key: value})
        except TypeError:  # TOML has no null, so a table that holds one is written as JSON text.
            return json.dumps(value)
        return value

    values = {key: storable(key, value) for key, value in settings.items()}
    return tomli_w.dumps({"format_version": CONFIG_VERSION} | values)
