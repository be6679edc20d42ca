"""When two runs are the same. Resuming, sweeps and plots all ask `identity`. When in doubt, they differ."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from tsap_agents._config.config import CODE_SETTINGS
from tsap_agents._config.settings import AGENT_KEYS, default_settings, listed
from tsap_agents._migrations.sweeps import is_comparable
from tsap_agents._players.names import built_in, names_code
from tsap_agents._players.trust import NO_TRUST, Trust
from tsap_agents._runs.agent_files import AgentFiles
from tsap_agents._support.fingerprints import description_of, fingerprint
from tsap_agents.networks._imports import import_name, is_import_name

# For each setting that holds the user's code, its classes, functions or objects. None is a plain name.
Code = dict[str, list[Any]]
# The same, with a hash in place of each class, function or object.
Fingerprints = dict[str, list[str | None]]


def identity(
    settings: Mapping[str, Any],
    agents: Mapping[str, str] | None = None,
    code: Fingerprints | None = None,
    ignoring: Collection[str] = (),
) -> dict[str, Any]:
    """What a run is: its settings, with its agents and its code by their content, whatever they are called.

    Args:
        settings: as they are stored, and upgraded. One that is left out has its default.
        agents: the name of the copy, which is a hash, of each agent that is given by path.
        code: from `fingerprints`. Without it, code goes by its name.
        ignoring: the settings that may differ, such as the seed.
    """
    known, agents = default_settings() | dict(settings), agents or {}
    for key in known.keys() & AGENT_KEYS:
        known[key] = [agents.get(name) or built_in(name) or name for name in listed(known[key])] or None
    for key, hashes in (code or {}).items():
        known[key] = [digest or name for digest, name in zip(hashes, listed(known.get(key)), strict=False)]
    return {key: value for key, value in known.items() if value is not None and key not in ignoring}


def as_key(known: Mapping[str, Any]) -> str:
    """An identity as text, by which runs can be grouped."""
    return json.dumps(known, sort_keys=True)


def differing(first: Mapping[str, Any], *others: Mapping[str, Any]) -> list[str]:
    """The settings in which identities differ."""
    keys = dict.fromkeys(key for known in (first, *others) for key in known)
    return [key for key in keys if any(other.get(key) != first.get(key) for other in others)]


def own_code(
    given: Mapping[str, Any], files: Mapping[str, AgentFiles] | None = None, trust: Trust = NO_TRUST
) -> Code:
    """The user's classes, functions and objects among the settings, imported if need be.

    Args:
        given: settings as they are used, and not as they are stored.
        files: of the agents that are given by path, if they may be gone from there.
        trust: whether the class that `init` names may be imported.
    """
    files, init = files or {}, given.get("init")
    if given.get("network") == "auto" and init and (start := files.get(init) or AgentFiles.find(init)):
        given = {**given, "network": _class_of(start, trust)}

    def thing(key: str, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        is_code = is_import_name(value) if key in CODE_SETTINGS else value not in files and names_code(value)
        return import_name(value) if is_code else None

    keys = (*CODE_SETTINGS, *AGENT_KEYS)
    code = {key: [thing(key, value) for value in listed(given.get(key))] for key in keys}
    return {key: things for key, things in code.items() if things_in({key: things})}


def _class_of(init: AgentFiles, trust: Trust) -> Any:
    """A run that starts from a user's network has that class, though its settings do not name it."""
    try:
        name = str(json.loads(init.contents[".json"])["network"]["class"])
    except (KeyError, TypeError, ValueError):
        return None
    if name.startswith("tsap_agents."):
        return None
    return trust.network or (name if trust.imports else None)


def things_in(code: Mapping[str, list[Any]]) -> list[Any]:
    """All the entries of a `Code` or of `Fingerprints`, in one list."""
    return [thing for things in code.values() for thing in things if thing is not None]


def fingerprints(code: Code) -> Fingerprints:
    """The hashes of what `own_code` found."""
    return {
        key: [None if thing is None else fingerprint(thing) for thing in things]
        for key, things in code.items()
    }


def sources(code: Code) -> dict[str, str]:
    """The source text that went into the fingerprints, by the name of its module.

    Of a script or a notebook it is the definitions that were reached. A name need not be fit for a file.
    """
    texts: dict[str, list[str]] = {}
    for thing in things_in(code):
        for module, text in description_of(thing).sources.items():
            texts.setdefault(module, []).append(text)
    return {module: "\n\n".join(dict.fromkeys(parts)) for module, parts in texts.items()}


def edited(before: Fingerprints, now: Fingerprints) -> list[str] | None:
    """The settings whose code has changed. None if the earlier hashes cannot be compared with today's."""
    return differing(before, now) if all(map(is_comparable, things_in(before))) else None


def checked_fingerprints(code: Any, what: str) -> Fingerprints:
    """Stored fingerprints, or an error that names `what` as damaged."""
    if not isinstance(code, dict) or not all(isinstance(hashes, list) for hashes in code.values()):
        raise ValueError(f'{what} is damaged: its "code" must hold lists of hashes')
    return code
