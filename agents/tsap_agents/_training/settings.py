"""Settings as people type them, in flags and in TOML files."""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import tomli_w

from tsap_agents._solving.ladder import small_game
from tsap_agents._support.readers import Reader, read_value, reader_of
from tsap_agents._training.config import TrainConfig
from tsap_env import Rules
from tsap_env._rules import RULE_NAMES
from tsap_env._support.checks import unknown
from tsap_env._support.files import check_version, read_text

CONFIG_VERSION = 1
RULE_READERS = {field.name: reader_of(field.type) for field in fields(Rules)}
TRAIN_READERS = RULE_READERS | {
    field.name: field.metadata.get("reader") or reader_of(field.type)
    for field in fields(TrainConfig)
    if "help" in field.metadata
}


def plain_key(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def plain_keys(table: Mapping[str, Any], valid: Iterable[str]) -> dict[str, Any]:
    """Keys in their plain spelling, with those of a [rules] table brought up among the rest."""
    plain: dict[str, Any] = {}
    valid = list(valid)
    for typed, value in table.items():
        key = plain_key(typed)
        entries = (
            plain_keys(value, RULE_NAMES) if key == "rules" and isinstance(value, dict) else {key: value}
        )
        for name in entries:
            if name not in valid:
                raise ValueError(unknown("key", typed, valid))
            if name in plain:
                raise ValueError(f"{name} is set twice")
        plain |= entries
    return plain


def read_settings(table: Mapping[str, Any], readers: Mapping[str, Reader]) -> dict[str, Any]:
    return {key: read_value(key, value, readers[key]) for key, value in plain_keys(table, readers).items()}


def read_config_file(
    path: Path, readers: Mapping[str, Reader], other_keys: Callable[[], Iterable[str]] = tuple
) -> dict[str, Any]:
    # TOML refuses the no-break spaces of text pasted from a page, and the True of people who write Python.
    source = re.sub(r"(?m)^[^\"'\n]+", lambda found: found[0].replace("\xa0", " "), read_text(path, "config"))
    source = re.sub(
        r"(?im)^([\w\- \t]+=\s*)(true|false)\b", lambda found: found[1] + found[2].lower(), source
    )
    try:
        table = tomllib.loads(source)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"the config {path} is not valid TOML: {error}") from None
    for key in [key for key in table if plain_key(key) == "format_version"]:
        check_version(table.pop(key), CONFIG_VERSION, f"the config {path}")
    try:
        try:
            plain = plain_keys(table, readers)
        except ValueError:
            plain = plain_keys(table, [*readers, *other_keys()])
        return {key: read_value(key, value, readers[key]) for key, value in plain.items() if key in readers}
    except ValueError as error:
        raise ValueError(f"in the config {path}: {error}") from None


def expand_game(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`small_game` names a small game, and stands for those of its rules that are not given beside it."""
    if "small_game" not in settings:
        return dict(settings)
    others = {key: value for key, value in settings.items() if key != "small_game"}
    return asdict(small_game(settings["small_game"])) | others


def rules_from(settings: Mapping[str, Any]) -> Rules:
    return Rules(**{name: settings[name] for name in RULE_NAMES if name in settings})


def config_from(settings: Mapping[str, Any]) -> TrainConfig:
    """Takes the settings that bear on training, and leaves the rest."""
    own = {
        name: value for name, value in settings.items() if name in TRAIN_READERS and name not in RULE_NAMES
    }
    return TrainConfig(rules=rules_from(settings), **own)


def settings_of(config: TrainConfig) -> dict[str, Any]:
    """`config_from` reversed. TOML has no null, so what is None is left out."""
    settings = asdict(config)
    return {name: value for name, value in (settings.pop("rules") | settings).items() if value is not None}


def config_text(config: TrainConfig) -> str:
    return tomli_w.dumps({"format_version": CONFIG_VERSION} | settings_of(config))
