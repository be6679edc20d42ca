"""A run's files, as earlier releases wrote them."""

from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from tsap_agents._migrations.checkpoints import description_in
from tsap_agents._migrations.settings import todays_agent, upgrade_settings
from tsap_agents._migrations.sweeps import upgrade_fingerprints


def upgrade_run(document: Mapping[str, Any]) -> dict[str, Any]:
    """A run.json in today's form."""
    version = document["format_version"]
    settings = upgrade_settings(document["config"], version)
    against = document.get("curve_against") or _first_curve_opponents(settings)
    starts = [dict(start) for start in document.get("starts", [])]
    for start in starts:
        if "code" in start:
            start["code"] = upgrade_fingerprints(start["code"], version)
    return {
        "config": settings,
        "agents": document.get("agents", {}),
        "curve_against": ", ".join(todays_agent(name, version) for name in against.split(", ")),
        "starts": starts,
    }


def upgrade_progress(progress: Mapping[str, Any], run_settings: Mapping[str, Any]) -> dict[str, Any]:
    """The JSON in a trainer's file. Version 1 did not repeat the run's settings there."""
    settings = run_settings
    if "settings" in progress:
        settings = upgrade_settings(progress["settings"], progress["format_version"])
    return {**progress, "settings": settings, "network": description_in(progress)}


def lacks_outputs(progress: Mapping[str, Any]) -> bool:
    """Whether the model file beside this trainer's file is of a user's class, and cannot be checked."""
    return progress["format_version"] < 4 and not progress["network"]["class"].startswith("tsap_agents.")


def curve_against_in_config(settings: Mapping[str, Any]) -> str:
    """For a run that has only its config: whom its curve is against, or "" if that is as it is today."""
    return _first_curve_opponents(settings) if settings["format_version"] == 1 else ""


def _first_curve_opponents(settings: Mapping[str, Any]) -> str:
    opponents = settings.get("opponents") or "threshold"
    return opponents if isinstance(opponents, str) else ", ".join(dict.fromkeys(opponents))


def places_after_a_move(name: str, run: Path) -> Iterator[Path]:
    """Where a run's agent may be now. Version 1 kept no copies of its agents.

    If a folder above both the run and the agent was moved, the end of the agent's path still holds.
    """
    parts, run = PureWindowsPath(name).parts[1:], run.resolve()  # That kind of path splits at \ and at /.
    for start in range(len(parts)):
        for parent in run.parents:
            place = parent.joinpath(*parts[start:])
            if not place.is_relative_to(run):
                yield place
