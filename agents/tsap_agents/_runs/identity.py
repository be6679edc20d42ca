"""When two runs are the same. Resuming, sweeps and plots all ask `identity`."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from tsap_agents._config.config import CODE_SETTINGS
from tsap_agents._config.old_defaults import defaults_of
from tsap_agents._config.settings import AGENT_KEYS, listed
from tsap_agents._players.names import built_in, names_code
from tsap_agents._players.trust import granted
from tsap_agents._runs.agent_files import AgentFiles
from tsap_agents._support.fingerprints import fingerprint
from tsap_agents.networks._imports import import_name, is_import_name

# For each setting that holds code, the fingerprint of each of its values, and None for a plain name.
Fingerprints = dict[str, list[str | None]]


def identity(
    settings: Mapping[str, Any],
    agents: Mapping[str, str] | None = None,
    code: Fingerprints | None = None,
    ignoring: Collection[str] = (),
) -> dict[str, Any]:
    """What a run is: its settings, with its agents and its code by their content, whatever they are called.

    Args:
        settings: as they are stored, by any release.
        agents: the name of the copy, which is a hash, of each agent that is given by path.
        code: from `fingerprints`. Earlier releases stored none, so their code goes by its name.
        ignoring: the settings that may differ, such as the seed.
    """
    known, agents = defaults_of(1) | dict(settings), agents or {}
    for key in known.keys() & AGENT_KEYS:
        known[key] = [agents.get(name) or built_in(name) or name for name in listed(known[key])] or None
    for key, hashes in (code or {}).items():
        known[key] = [one or name for one, name in zip(hashes, listed(known.get(key)), strict=False)]
    return {key: value for key, value in known.items() if value is not None and key not in ignoring}


def as_key(one: Mapping[str, Any]) -> str:
    """An identity as text, by which runs can be grouped."""
    return json.dumps(one, sort_keys=True)


def differing(first: Mapping[str, Any], *others: Mapping[str, Any]) -> list[str]:
    """The settings in which identities differ."""
    keys = dict.fromkeys(key for one in (first, *others) for key in one)
    return [key for key in keys if any(other.get(key) != first.get(key) for other in others)]


def own_code(given: Mapping[str, Any], files: Mapping[str, AgentFiles] | None = None) -> dict[str, list[Any]]:
    """The user's classes, functions and objects, imported if need be, in the form of `Fingerprints`.

    Args:
        given: settings as they are used, and not as they are stored.
        files: of the agents that are given by path, if they may be gone from there.
    """
    files, init = files or {}, given.get("init")
    if given.get("network") == "auto" and init and (start := files.get(init) or AgentFiles.find(init)):
        given = {**given, "network": _class_of(start)}

    def thing(key: str, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        is_code = is_import_name(value) if key in CODE_SETTINGS else value not in files and names_code(value)
        return import_name(value) if is_code else None

    code = {key: [thing(key, one) for one in listed(given.get(key))] for key in (*CODE_SETTINGS, *AGENT_KEYS)}
    return {key: things for key, things in code.items() if any(one is not None for one in things)}


def _class_of(init: AgentFiles) -> Any:
    """A run that starts from a user's network has that class, though its settings do not name it."""
    try:
        name = str(json.loads(init.contents[".json"])["network"]["class"])
    except (KeyError, TypeError, ValueError):
        return None
    if name.startswith("tsap_agents."):
        return None
    return granted().network or (name if granted().imports else None)


def things_in(code: Mapping[str, list[Any]]) -> list[Any]:
    return [one for things in code.values() for one in things if one is not None]


def fingerprints(code: Mapping[str, list[Any]]) -> Fingerprints:
    """Of what `own_code` found."""
    return {
        key: [None if one is None else fingerprint(one) for one in things] for key, things in code.items()
    }


def checked_fingerprints(code: Any, what: str) -> Fingerprints:
    if not isinstance(code, dict) or not all(isinstance(one, list) for one in code.values()):
        raise ValueError(f'{what} is damaged: its "code" must hold lists of hashes')
    return code
