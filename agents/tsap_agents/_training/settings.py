"""Settings as people type them, in flags and in TOML files."""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, fields
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

import tomli_w

from tsap_agents._training.config import TrainConfig
from tsap_env import Rules
from tsap_env._rules import RULE_NAMES
from tsap_env._support.checks import unknown
from tsap_env._support.files import check_version, read_text

CONFIG_VERSION = 1
Reader = Callable[[Any], Any]


def whole(value: Any) -> int:
    """Reads 10000000, 10_000_000 and 1e7."""
    try:
        number = Decimal(str(value))
        if number.adjusted() < 30 and number == number.to_integral_value():
            return int(number)
    except (InvalidOperation, OverflowError):
        pass
    raise ValueError("a whole number, such as 1000, 10_000 or 1e7")


def real(value: Any) -> float:
    try:
        return float(str(value))
    except ValueError:
        raise ValueError("a number, such as 0.5 or 3e-4") from None


def text(value: Any) -> str:
    if isinstance(value, str) or type(value) in (int, float):
        return str(value)
    raise ValueError("text")


def switch(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "false"):
        raise ValueError("true or false")
    return word == "true"


def wholes(value: Any) -> tuple[int, ...]:
    try:
        return tuple(
            map(whole, value if isinstance(value, list | tuple) else re.findall(r"[^\s,\[\]]+", str(value)))
        )
    except ValueError:
        raise ValueError("whole numbers with commas between them") from None


def names(value: Any) -> list[str]:
    if isinstance(value, list | tuple):
        return [text(name) for name in value]
    return [value] if Path(text(value)).exists() else [name.strip() for name in text(value).split(",")]


def _reader(annotation: Any) -> Reader:
    kinds = [
        ("Sequence[int]", wholes),
        ("Sequence[str]", names),
        ("bool", switch),
        ("int", whole),
        ("float", real),
    ]
    return next((reader for kind, reader in kinds if kind in str(annotation)), text)


RULE_READERS = {field.name: _reader(field.type) for field in fields(Rules)}
TRAIN_READERS = RULE_READERS | {
    field.name: _reader(field.type) for field in fields(TrainConfig) if field.name != "rules"
}


def plain_key(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def read_value(key: str, value: Any, reader: Reader) -> Any:
    try:
        return reader(value)
    except ValueError as error:
        raise ValueError(f"{key} must be {error}, not {value!r}") from None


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


def read_config_file(path: Path, readers: Mapping[str, Reader]) -> dict[str, Any]:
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
        return read_settings(table, readers)
    except ValueError as error:
        raise ValueError(f"in the config {path}: {error}") from None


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
