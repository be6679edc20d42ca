"""Config files: which of their keys a command takes."""

from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from tsap_agents._config.config import CONFIG_VERSION
from tsap_agents._config.settings import RULE_READERS, plain_key, plain_keys
from tsap_agents._migrations.settings import upgrade_settings
from tsap_agents._support.readers import Reader, read_value
from tsap_agents._support.toml import read_toml
from tsap_env._support.files import check_version

# Headings that only group keys.
_GROUPS = ("rules", "env", "environment", "ppo", "settings", "options", "config", "tsap")
_SYNONYMS = {"training": "train", "evaluate": "eval", "evaluation": "eval"}
_GAME_KEYS = (*RULE_READERS, "small_game", "memory", "opponent_memory")
_OWN_KEYS = ("out", "resume")


def read_config_file(
    path: Path,
    readers: Mapping[str, Reader],
    command: str = "train",
    commands: Collection[str] = ("train",),
    other_keys: Callable[[], Iterable[str]] = tuple,
) -> dict[str, Any]:
    """The file's values for the keys in `readers`, and its `format_version` if it has one.

    Args:
        path: a TOML file.
        readers: the keys that are wanted.
        command: who asks.
        commands: the names that a heading may have, as in [train].
        other_keys: gives the keys that are no mistake though not wanted. Called only if there is need.
    """
    table, own_keys = read_toml(path, "config"), [*readers, "format_version"]
    # The version is checked first, since a newer release has keys that this one does not know.
    version = {plain_key(key): value for key, value in table.items()}.get("format_version", CONFIG_VERSION)
    check_version(version, CONFIG_VERSION, f"the config {path}")
    try:
        try:
            sections = _sections(table, own_keys, commands)
        except ValueError:
            sections = _sections(table, list(dict.fromkeys([*own_keys, *other_keys()])), commands)
        plain = _for_command(sections, command)
        _refuse_escapes(plain.get("out"))
        settings = {key: read_value(key, plain[key], readers[key]) for key in plain if key in readers}
    except ValueError as error:
        raise ValueError(f"in the config {path}: {error}") from None
    if "format_version" not in plain:
        return settings
    version = plain["format_version"]
    check_version(version, CONFIG_VERSION, f"the config {path}")
    settings = upgrade_settings(settings, version)
    return {key: value for key, value in settings.items() if key in readers} | {"format_version": version}


def _refuse_escapes(out: Any) -> None:
    """To TOML, "runs\\new" holds a line break. A folder of that name would be made without complaint."""
    if isinstance(out, str) and not out.isprintable():
        raise ValueError(
            f"out is {out!r}, as a backslash between double quotes starts an escape. "
            "Put the path in single quotes, or use forward slashes"
        )


def _sections(
    table: Mapping[str, Any], valid: list[str], commands: Collection[str]
) -> dict[str, dict[str, Any]]:
    """The keys under each command's heading, and under "" those that stand above the headings."""
    sections, shared = {}, {}
    for typed, value in table.items():
        name = _SYNONYMS.get(plain_key(typed), plain_key(typed))
        if isinstance(value, dict) and name in commands:
            sections[name] = plain_keys(value, valid, _GROUPS)
        else:
            shared[typed] = value
    return sections | {"": plain_keys(shared, valid, _GROUPS)}


def _for_command(sections: dict[str, dict[str, Any]], command: str) -> dict[str, Any]:
    """A command's own heading wins over the keys above, and those over what it borrows from others."""
    shared = sections.pop("")
    own = sections.pop(command, {})
    is_a_title = len(sections) == 1 and not own and shared.keys() <= {"format_version", "grid", *_GAME_KEYS}
    borrowed: dict[str, Any] = {}
    if command in ("sweep", "exploit"):  # These both train and evaluate.
        borrowed = sections.get("eval", {}) | sections.get("train", {})
    elif not is_a_title:  # An agent is measured and played under the rules that it was trained for.
        borrowed = {key: value for key, value in sections.get("train", {}).items() if key in _GAME_KEYS}
    if is_a_title:
        (borrowed,) = sections.values()
    return {key: value for key, value in borrowed.items() if key not in _OWN_KEYS} | shared | own
