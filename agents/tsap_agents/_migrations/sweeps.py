"""Sweeps, their results and the hashes of users' code, as earlier releases stored them."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tsap_agents._migrations.settings import ADDED_SINCE_1, rename_values, upgrade_settings
from tsap_env._support.files import read_text

# Marks a hash that an earlier release made. It equals none of today's, but still tells old runs apart.
_OLD = "old:"
_FILE_DIGEST_LENGTH = 64  # Release 2 stored these in one list with its shorter hashes of objects.
_MAY_NAME_CODE = "network objective shaped_reward next_opponents against opponents curve_opponents"
_RELEASE_1_KEYS = """
players deck open_cards rounds target_points target_wins wrong_call_penalty max_turns memory opponent_memory
reward opponents self_play table_sizes steps seed init network width slot_width num_envs n_steps batch_size
n_epochs learning_rate ent_coef final_ent_coef gamma gae_lambda clip_range threads device precision
"""


def upgrade_fingerprints(code: Mapping[str, list[Any]], version: int) -> dict[str, list[Any]]:
    """The hashes in a run or a sweep's result. Until version 3 they were made from bytecode."""
    prefix = _OLD if version <= 3 else ""
    return {key: [digest and f"{prefix}{digest}" for digest in hashes] for key, hashes in code.items()}


def is_comparable(digest: str) -> bool:
    """Whether a stored hash was made as today's are."""
    return not str(digest).startswith(_OLD)


def description_of_release_1(results: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """What stands for a missing sweep.json. Release 1 wrote none, and a new folder has none yet."""
    if not results:
        return {"defaults": {}, "agents": {}}
    version = min(result["format_version"] for result in results)
    return {"config_version": version, "defaults": upgrade_settings({}, version), "agents": {}}


def upgrade_sweep(document: dict[str, Any]) -> dict[str, Any]:
    """A sweep.json in today's form."""
    if document["format_version"] >= 3 or not isinstance(document.get("defaults"), dict):
        return document
    version = document.get("config_version", 1 if document.get("from_release_1") else 2)
    return document | {"config_version": version, "defaults": _completed(document["defaults"], version)}


def upgrade_result(
    document: dict[str, Any],
    run: Path,
    config_version: int,
    jobs: Sequence[Any],
    paths_named: Callable[[Mapping[str, Any]], list[str]],
) -> dict[str, Any]:
    """A result.json in today's form.

    Args:
        document: as it was stored.
        run: its folder.
        config_version: that of its sweep.
        jobs: today's. Until version 3 a result held only hashes of its agents' files, which one may match.
        paths_named: lists the agents that some settings give by path.
    """
    version = document["format_version"]
    if version == 1:
        document = document | {"settings": _release_1_settings(run, document["result"], jobs)}
    settings = document["settings"]
    if version <= 2:
        agents = _old_agents(document, run, jobs, paths_named(settings))
        document = document | {"agents": agents, "code": _release_2_code(document)}
    if version <= 3:
        code = upgrade_fingerprints(document["code"], version)
        return document | {"settings": settings and _completed(settings, config_version), "code": code}
    return document | {"settings": rename_values(settings, config_version)}


def _old_agents(
    document: Mapping[str, Any], run: Path, jobs: Sequence[Any], paths: list[str]
) -> dict[str, str]:
    """The copies of a job that has the same files. Without one, names that match no copy."""
    files = [digest for digest in document.get("digests", ()) if len(digest) == _FILE_DIGEST_LENGTH]
    for job in jobs if paths else ():
        # Release 1 kept the hashes only in the folder's name.
        is_same = _digests(job) == files if files else _release_1_name(document["settings"], job) == run.name
        if is_same:
            return {path: agent.copy_name for path, agent in zip(paths, job.agents.values(), strict=False)}
    return {path: "".join([_OLD, path, *files]) for path in paths}


def _completed(stored: Mapping[str, Any], version: int) -> dict[str, Any]:
    """These held every setting of their time, so one that they lack came later, and must change nothing."""
    return upgrade_settings(ADDED_SINCE_1 | dict(stored), version)


def _release_1_settings(run: Path, result: Mapping[str, Any], jobs: Sequence[Any]) -> dict[str, Any]:
    """From the job's run.json, or else from the job that has its name. Empty if neither is there."""
    evaluation = {"against": result["against"].split(", "), "games": result["games"], "correct_luck": False}
    if (run / "run.json").exists():
        return dict(json.loads(read_text(run / "run.json", "run"))["config"]) | evaluation
    for job in jobs:
        if _release_1_name(job.settings, job) == run.name:
            return _known_to_release_1(job.settings) | evaluation
    return {}


def _known_to_release_1(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: settings[key] for key in _RELEASE_1_KEYS.split() if key in settings}


def _release_1_name(settings: Mapping[str, Any], job: Any) -> str:
    """The folder's name that release 1 gave to these settings, with this job's games and agents."""
    named = [_known_to_release_1(settings), settings["against"], job.settings["games"], _digests(job)]
    return hashlib.sha256(json.dumps(named, sort_keys=True).encode()).hexdigest()[:12]


def _digests(job: Any) -> list[str]:
    return [digest for files in job.agents.values() for digest in files.digests]


def _release_2_code(document: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Release 2 hashed all of a job's code together. That hash goes to each setting that names some."""
    objects = [digest for digest in document.get("digests", ()) if len(digest) != _FILE_DIGEST_LENGTH]
    digest, code = "".join([document.get("source", ""), *objects]), {}
    for key in _MAY_NAME_CODE.split():
        value = document["settings"].get(key, [])
        names = value if isinstance(value, list) else [value]
        code[key] = [digest if ":" in name or "<" in name else None for name in names]
    return {key: hashes for key, hashes in code.items() if any(hashes)}
