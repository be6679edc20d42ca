"""What a run is: its run.json and config.toml. Nothing here loads torch."""

import json
import os
import platform
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path, PureWindowsPath
from typing import Any

from tsap_agents._config import release_1
from tsap_agents._config.config_file import read_config_file
from tsap_agents._config.settings import RUN_AGENT_KEYS, TRAIN_READERS, config_text, map_names
from tsap_agents._runs.agent_files import FOLDER, AgentFiles, checked_copies
from tsap_agents._support.readers import text
from tsap_env._support.files import parse_document, read_text, write_atomically

FORMAT, VERSION = "tsap-run", 2
RECORD_FILE, CONFIG_FILE, TRAINER_FILE = "run.json", "config.toml", "trainer.safetensors"
METRICS_FILE, CURVE_FILE = "metrics.csv", "curve.png"
CHANGEABLE = ("steps", "threads", "device", "precision")
# A stored name is one name, though it has a comma and its file is gone.
_READERS = TRAIN_READERS | {key: lambda value: map_names(value, text) for key in RUN_AGENT_KEYS}
_LIBRARIES = ("tsap-env", "numpy", "numba", "torch", "gymnasium", "stable-baselines3", "sb3-contrib")


@dataclass
class RunRecord:
    """A run's settings, and what else it takes to go on with it or to describe it.

    Attributes:
        agents: the copy of each agent that the settings give by path.
        curve_against: whom the learning curve is measured against.
        starts: an entry for each time that training began or went on, with what may differ between them.
    """

    folder: Path
    settings: dict[str, Any]
    agents: dict[str, str] = field(default_factory=dict)
    curve_against: str = ""
    starts: list[dict[str, Any]] = field(default_factory=list)

    def write(self, at_step: int, files: Mapping[str, AgentFiles]) -> None:
        """run.json goes first, since all else can be made again from it."""
        versions = {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
        self.starts.append({"at_step": at_step} | {key: self.settings[key] for key in CHANGEABLE} | versions)
        self.agents |= {name: one.copy_name for name, one in files.items()}
        description = {
            "format": FORMAT,
            "format_version": VERSION,
            "seed": self.settings["seed"],
            "config": self.settings,
            "agents": self.agents,
            "curve_against": self.curve_against,
            "versions": versions,
            "starts": self.starts,
        }
        write_atomically(self.folder / RECORD_FILE, json.dumps(description, indent=2) + "\n")
        for one in files.values():
            one.copy_into(self.folder)
        write_atomically(self.folder / CONFIG_FILE, config_text(self.settings))

    def find_agent(self, name: str) -> AgentFiles | None:
        """The agent that the run knows by this path: its copy, or else the original, which may have moved."""
        if name in self.agents:
            return AgentFiles.find(self.folder / self.agents[name], name, copy_name=self.agents[name])
        if files := AgentFiles.find(name):
            return files
        for place in _places_after_a_move(name, self.folder):
            if files := AgentFiles.find(place):
                warnings.warn(f"the run's agent {name} is gone: taking {place} in its place", stacklevel=1)
                return files
        return None

    def where_is(self, name: str) -> str:
        """A name that still leads to this agent of the run's: its own, or the path of its copy."""
        if name not in self.agents or AgentFiles.find(name, copy_name=self.agents[name]):
            return name
        return os.fspath((self.folder / self.agents[name]).absolute())


def _places_after_a_move(name: str, run: Path) -> Iterator[Path]:
    """The first release made no copies. If the folder above both was moved, the path's end still holds."""
    parts, run = PureWindowsPath(name).parts[1:], run.resolve()  # That kind of path splits at \ and at /.
    for start in range(len(parts)):
        for parent in run.parents:
            place = parent.joinpath(*parts[start:])
            if not place.is_relative_to(run):
                yield place


def read_record(folder: Path) -> RunRecord:
    """From run.json alone."""
    path = folder / RECORD_FILE
    if not path.is_file():
        raise ValueError(f"{folder} is not a run: it has no {RECORD_FILE}")
    what = f"the run {folder}"
    description = parse_document(read_text(path, "run"), FORMAT, VERSION, what)
    settings, starts = description.get("config"), description.get("starts", [])
    if not isinstance(settings, dict) or not {"steps", "seed"} <= settings.keys() or type(starts) is not list:
        raise ValueError(f"{what} is damaged: its {RECORD_FILE} does not hold its settings")
    if unknown := settings.keys() - TRAIN_READERS.keys():
        raise ValueError(f"{what} has settings that this release lacks, {sorted(unknown)}: upgrade tsap-env")
    if description["format_version"] == 1:
        settings = release_1.upgraded(settings)
    try:
        settings = release_1.completed(settings)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} is damaged: in its {RECORD_FILE}, {error}") from None
    agents = checked_copies(description.get("agents", {}), what)
    against = description.get("curve_against") or release_1.curve_against(settings)
    return RunRecord(folder, settings, agents, str(against), starts)


def read_to_resume(folder: Path) -> RunRecord:
    """From run.json and config.toml, which must agree. Either stands in for the other if that is missing."""
    if not (folder / RECORD_FILE).is_file() and _has_only_its_config(folder):
        in_config = read_config_file(folder / CONFIG_FILE, _READERS)
        if "format_version" in in_config and not _lacking(in_config, release_1.SETTINGS):
            settings = release_1.completed(in_config)
            against = release_1.curve_against(settings) if in_config["format_version"] == 1 else ""
            return RunRecord(folder, settings, curve_against=against)
    record = read_record(folder)
    if not (folder / CONFIG_FILE).exists():
        return record
    in_config = read_config_file(folder / CONFIG_FILE, _READERS)
    if lacking := _lacking(in_config, record.settings):
        found = [f"it lacks {', '.join(lacking)}"]
    else:
        settings = release_1.completed(in_config)
        found = differences(settings, record.settings)
    if found:
        raise ValueError(
            f"{folder / CONFIG_FILE} differs from the run's {RECORD_FILE}: {'; '.join(found)}. Undo the "
            f"change or delete {CONFIG_FILE}. To train on with other settings, start a new run with --init"
        )
    record.settings |= {key: settings[key] for key in CHANGEABLE}
    return record


def _has_only_its_config(folder: Path) -> bool:
    """The first release wrote config.toml first, and could be killed before run.json."""
    if not (folder / CONFIG_FILE).is_file():
        return False
    others = {path.name for path in folder.iterdir() if not path.name.startswith(".")} - {CONFIG_FILE, FOLDER}
    return not others or TRAINER_FILE in others


def _lacking(in_config: Mapping[str, Any], settings: Mapping[str, Any]) -> list[str]:
    """Every release has written these. A later setting that is missing may show as a difference."""
    return [key for key in release_1.SETTINGS if settings.get(key) is not None and key not in in_config]


def differences(settings: Mapping[str, Any], stored: Mapping[str, Any]) -> list[str]:
    """Those that would make it another run."""
    return [
        f"{key} is {settings.get(key)!r}, not {stored.get(key)!r}"
        for key in {**stored, **settings}
        if key not in CHANGEABLE and settings.get(key) != stored.get(key)
    ]
