"""The config with which a run goes on: its stored settings, and what its user passes again."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from tsap_agents._config import release_1
from tsap_agents._config.config import CODE_SETTINGS, TrainConfig, is_lost
from tsap_agents._config.settings import AGENT_KEYS, AN_OBJECT, config_from, flag, listed, settings_of
from tsap_agents._players.names import built_in
from tsap_agents._players.trust import granted
from tsap_agents._runs.agent_files import AgentFiles, is_path
from tsap_agents._runs.run_record import RunRecord, differences
from tsap_agents._support.shell import command_line
from tsap_agents.networks._imports import is_import_name, name_of


class Resumption(NamedTuple):
    """`files` are the agents given by path, and `missing` says which of them are nowhere to be found."""

    config: TrainConfig
    files: dict[str, AgentFiles]
    missing: dict[str, str]


def prepare(record: RunRecord, given: Mapping[str, Any]) -> Resumption:
    """Check that `given` changes only what may change. Nothing is imported here, and nothing written."""
    stored, again = record.settings, (*AGENT_KEYS, *CODE_SETTINGS)
    plain = stored | {key: value for key, value in given.items() if key not in again}
    changed = settings_of(config_from(plain))
    for key in changed.keys() | stored.keys():
        if differences({key: changed.get(key)}, {key: stored.get(key)}):
            raise _cannot_change(record, key, changed.get(key))

    files, missing, needed = {}, {}, []
    for key in again:
        names, passed = listed(stored.get(key)), listed(given.get(key))
        if passed and (len(passed) != len(names) or not all(map(partial(_stands_in, key), names, passed))):
            raise _cannot_change(record, key, given[key])
        values = []
        for name, value in zip(names, passed or [None] * len(names), strict=True):
            if key in AGENT_KEYS and (name in record.agents or is_path(name)):
                if found := _agent_files(record, key, name, value):
                    files[name] = found
                else:
                    missing[key] = name
                values.append(found.source if found else name)
            elif value is not None and (is_import_name(name) or is_lost(name)):
                values.append(value)
            else:
                values.append(name)
                if _must_be_passed(name) or (is_import_name(name) and not granted().imports):
                    needed.append((key, name))
        if values:
            plain[key] = values if isinstance(stored[key], list) else values[0]
    if needed:
        raise ValueError(_what_to_pass(record, needed))
    return Resumption(config_from(plain), files, missing)


def _stands_in(key: str, name: str, value: Any) -> bool:
    """Whether a value may be what was stored as `name`. Files are told apart later, by their content."""
    if is_lost(name):
        return not built_in(value)
    if is_import_name(name):  # What was __main__:Mine in a script is my_script:Mine to a command.
        passed = value if isinstance(value, str) else name_of(value)
        return _last_word(passed) == _last_word(name)
    if not isinstance(value, str | os.PathLike):
        return False
    spelling = os.fspath(value).strip().lower()
    is_same = name.lower() in (spelling, release_1.frozen_name(spelling))
    return is_same or (key in AGENT_KEYS and is_path(name) and not built_in(value))


def _last_word(name: str) -> str:
    return name.strip().removesuffix(AN_OBJECT).replace(":", ".").rpartition(".")[2]


def _must_be_passed(name: str) -> bool:
    """No import finds an object, a lambda, or a class that was defined inside a function."""
    return is_lost(name) or (is_import_name(name) and "<" in name)


def _agent_files(record: RunRecord, key: str, name: str, passed: Any) -> AgentFiles | None:
    if passed is None or passed == name:
        return record.find_agent(name)
    files, original = AgentFiles.read(passed), AgentFiles.find(name)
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
    if any(_must_be_passed(name) or name.startswith("__main__:") for _, name in needed):
        return f"{message}, or {' '.join(f'{flag(key)} MODULE:NAME' for key in keys)}"
    words = [word for key in keys for word in (flag(key), ",".join(listed(record.settings[key])))]
    return f"{message}, or {command_line(*words)}. Or, if you trust the run, say so: trust=True, or --trust"
