"""The config with which a run goes on: its stored settings, and the code and agents that are passed again."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tsap_agents._config.config import CODE_SETTINGS
from tsap_agents._config.settings import AGENT_KEYS, AN_OBJECT, config_from, flag, is_lost, listed
from tsap_agents._players.names import built_in, spelling
from tsap_agents._players.trust import Trust
from tsap_agents._runs.agent_files import AgentFiles, is_path
from tsap_agents._runs.run_record import RunRecord, differences
from tsap_agents._support.shell import command_line
from tsap_agents.networks._imports import is_import_name, name_of

_PASSED_AGAIN = (*AGENT_KEYS, *CODE_SETTINGS)


class Resumption:
    """Checks that `given` changes only what may change. It imports nothing unasked, and writes nothing.

    Attributes:
        config: what to train with.
        files: the agents that are given by path.
        missing: those of them that are nowhere to be found, by their setting.
        edited: the settings whose code is not what the run was last trained with.
    """

    def __init__(self, record: RunRecord, given: Mapping[str, Any], trust: Trust) -> None:
        self._record, self._trust = record, trust
        self.files: dict[str, AgentFiles] = {}
        self.missing: dict[str, str] = {}
        self._needed: list[tuple[str, str]] = []  # The setting and the name of code that must be passed.
        self._renamed: dict[str, Any] = {}  # Code that was passed under another name than the stored one.

        settings = record.settings | {key: given[key] for key in given if key not in _PASSED_AGAIN}
        if forbidden := list(differences(config_from(settings), record.config)):
            raise self._cannot_change(forbidden[0], settings.get(forbidden[0]))
        for key in _PASSED_AGAIN:
            names, passed = listed(settings.get(key)), listed(given.get(key))
            if passed and len(passed) != len(names):
                raise self._cannot_change(key, given[key])
            values = [
                self._value(key, *pair) for pair in zip(names, passed or [None] * len(names), strict=True)
            ]
            if values:
                settings[key] = values if isinstance(settings[key], list) else values[0]
        if self._needed:
            raise ValueError(self._what_to_pass())
        self.config = config_from(settings)
        edited = record.edited_in(self.config, trust)
        for key, value in self._renamed.items():  # Another name is allowed for the very same code only.
            if edited is None or key in edited:
                raise self._cannot_change(key, value)
        self.edited = edited or []

    def _value(self, key: str, name: str, passed: Any) -> Any:
        """What to use for one stored name. `passed` is what the user gave for it, or None."""
        if key in AGENT_KEYS and (name in self._record.agents or is_path(name)):
            return self._agent_path(key, name, passed)
        if is_lost(name) or ":" in name:
            if passed is None and not (self._trust.imports and _is_importable(name)):
                self._needed.append((key, name))
            elif passed is not None and not _has_name(passed, name):
                self._renamed[key] = passed
            return name if passed is None else passed
        if passed is not None and str(passed).strip().lower() != name.strip().lower():
            raise self._cannot_change(key, passed)
        return name

    def _agent_path(self, key: str, name: str, passed: Any) -> str:
        if passed is None or passed == name:
            files = self._record.find_agent(name)
        elif not isinstance(passed, str | os.PathLike) or built_in(passed):
            raise self._cannot_change(key, passed)
        else:
            files = AgentFiles.read(spelling(passed))
            original = AgentFiles.find(name) or files
            if self._record.agents.get(name, original.copy_name) != files.copy_name:
                raise self._cannot_change(key, passed)
        if files is None:
            self.missing[key] = name
            return str(Path(name).absolute())
        self.files[name] = files
        return files.source

    def _cannot_change(self, key: str, value: Any) -> ValueError:
        record = self._record
        return ValueError(
            f"{key} cannot change in a resumed run: it is {record.settings.get(key)!r}, not {value!r}. "
            f"To start a new run from these weights, use {command_line('--init', record.folder)}"
        )

    def _what_to_pass(self) -> str:
        keys = list(dict.fromkeys(key for key, _ in self._needed))
        uses = ", ".join(f"{key} = {name}" for key, name in self._needed)
        message = (
            f"the run {self._record.folder} uses code of yours ({uses}), and a file never makes us import "
            f"code. Pass it again: resume(run, {', '.join(f'{key}=...' for key in keys)})"
        )
        if any(not _is_importable(name) or name.startswith("__main__:") for _, name in self._needed):
            return f"{message}, or {' '.join(f'{flag(key)} MODULE:NAME' for key in keys)}"
        words = [word for key in keys for word in (flag(key), ",".join(listed(self._record.settings[key])))]
        return f"{message}, or {command_line(*words)}. Or, if you trust the run, say trust=True or --trust"


def _is_importable(name: str) -> bool:
    """No import finds an object, a lambda, or a class that was defined inside a function."""
    return is_import_name(name) and "<" not in name


def _has_name(value: Any, name: str) -> bool:
    """Whether this can be the code of that stored name. __main__:Mine may be my_script:Mine too."""
    if isinstance(value, str) and not is_import_name(value):
        return is_lost(name) and not built_in(value)
    if is_lost(name) or (isinstance(value, str) and not _is_importable(name)):
        return True
    return _last_word(value if isinstance(value, str) else name_of(value)) == _last_word(name)


def _last_word(name: str) -> str:
    return name.strip().removesuffix(AN_OBJECT).replace(":", ".").rpartition(".")[2]
