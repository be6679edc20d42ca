"""The config with which a run goes on: its stored settings, and what its user passes again."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tsap_agents._config.config import CODE_SETTINGS, TrainConfig, is_lost
from tsap_agents._config.old_defaults import completed, frozen_name
from tsap_agents._config.settings import AGENT_KEYS, AN_OBJECT, CONFIG_VERSION, config_from, flag, listed
from tsap_agents._players.names import built_in, spelling
from tsap_agents._players.trust import granted
from tsap_agents._runs.agent_files import AgentFiles, is_path
from tsap_agents._runs.run_record import RunRecord, differences
from tsap_agents._support.shell import command_line
from tsap_agents.networks._imports import is_import_name, name_of

_PASSED_AGAIN = (*AGENT_KEYS, *CODE_SETTINGS)


class Resumption(NamedTuple):
    """How a run goes on.

    Attributes:
        files: the agents that are given by path.
        missing: those of them that are nowhere to be found, by their setting.
        edited: the settings whose code is not what the run was last trained with.
    """

    config: TrainConfig
    files: dict[str, AgentFiles]
    missing: dict[str, str]
    edited: list[str]


def prepare(record: RunRecord, given: Mapping[str, Any]) -> Resumption:
    """Check that `given` changes only what may change. Nothing is imported unasked, and nothing written."""
    stored = record.settings
    settings = completed(stored | {key: value for key, value in given.items() if key not in _PASSED_AGAIN})
    for key in differences(settings, stored):
        raise _cannot_change(record, key, settings.get(key))

    files, missing, needed, renamed = {}, {}, [], {}
    for key in _PASSED_AGAIN:
        names, passed = listed(stored.get(key)), listed(given.get(key))
        if passed and len(passed) != len(names):
            raise _cannot_change(record, key, given[key])
        values = []
        for name, value in zip(names, passed or [None] * len(names), strict=True):
            if key in AGENT_KEYS and (name in record.agents or is_path(name)):
                if found := _agent_files(record, key, name, value):
                    files[name] = found
                else:
                    missing[key] = name
                values.append(found.source if found else str(Path(name).absolute()))
            elif is_lost(name) or ":" in name:
                values.append(name if value is None else value)
                if value is None and not (granted().imports and _is_importable(name)):
                    needed.append((key, name))
                elif value is not None and not _has_name(value, name):
                    renamed[key] = value
            elif value is None or (isinstance(value, str) and _spells(value, name)):
                values.append(name)
            else:
                raise _cannot_change(record, key, value)
        if values:
            settings[key] = values if isinstance(stored[key], list) else values[0]
    if needed:
        raise ValueError(_what_to_pass(record, needed))
    config = config_from(settings)
    edited = record.edited_in(config)
    for key, value in renamed.items():  # Another name is for the very same code only.
        if edited is None or key in edited:
            raise _cannot_change(record, key, value)
    return Resumption(config, files, missing, edited or [])


def _spells(typed: str, name: str) -> bool:
    """The script that began a run of an earlier release still calls that release's champion so."""
    meanings = (frozen_name(typed, version) for version in range(1, CONFIG_VERSION + 1))
    return name.strip().lower() in (one.strip().lower() for one in meanings)


def _is_importable(name: str) -> bool:
    """No import finds an object, a lambda, or a class that was defined inside a function."""
    return is_import_name(name) and "<" not in name


def _has_name(value: Any, name: str) -> bool:
    """What was __main__:Mine in a script is my_script:Mine to a command, and an object has any name there."""
    if isinstance(value, str) and not is_import_name(value):
        return is_lost(name) and not built_in(value)
    if is_lost(name) or (isinstance(value, str) and not _is_importable(name)):
        return True
    return _last_word(value if isinstance(value, str) else name_of(value)) == _last_word(name)


def _last_word(name: str) -> str:
    return name.strip().removesuffix(AN_OBJECT).replace(":", ".").rpartition(".")[2]


def _agent_files(record: RunRecord, key: str, name: str, passed: Any) -> AgentFiles | None:
    if passed is None or passed == name:
        return record.find_agent(name)
    if not isinstance(passed, str | os.PathLike) or built_in(passed):
        raise _cannot_change(record, key, passed)
    files, original = AgentFiles.read(spelling(passed)), AgentFiles.find(name)
    if record.agents.get(name, (original or files).copy_name) != files.copy_name:
        raise _cannot_change(record, key, passed)
    return files


def _cannot_change(record: RunRecord, key: str, value: Any) -> ValueError:
    return ValueError(
        f"{key} cannot change in a resumed run: it is {record.settings.get(key)!r}, not {value!r}. "
        f"To start a new run from these weights, use {command_line('--init', record.folder)}"
    )


def _what_to_pass(record: RunRecord, needed: list[tuple[str, str]]) -> str:
    keys = list(dict.fromkeys(key for key, _ in needed))
    uses = ", ".join(f"{key} = {name}" for key, name in needed)
    message = (
        f"the run {record.folder} uses code of yours ({uses}), and a file never makes us import code. "
        f"Pass it again: resume(run, {', '.join(f'{key}=...' for key in keys)})"
    )
    if any(not _is_importable(name) or name.startswith("__main__:") for _, name in needed):
        return f"{message}, or {' '.join(f'{flag(key)} MODULE:NAME' for key in keys)}"
    words = [word for key in keys for word in (flag(key), ",".join(listed(record.settings[key])))]
    return f"{message}, or {command_line(*words)}. Or, if you trust the run, say so: trust=True, or --trust"
