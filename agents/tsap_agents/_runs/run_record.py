"""What a run is: its run.json and config.toml. Nothing here loads torch."""

import itertools
import json
import os
import platform
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path, PureWindowsPath
from typing import Any

from tsap_agents._config.config import TrainConfig
from tsap_agents._config.config_file import CONFIG_FILE, RECORD_FILE, read_config_file
from tsap_agents._config.old_defaults import (
    RELEASE_1_SETTINGS,
    completed,
    frozen_name,
    release_1_curve_against,
    upgraded,
)
from tsap_agents._config.settings import RUN_AGENT_KEYS, TRAIN_READERS, config_text, map_names
from tsap_agents._runs.agent_files import FOLDER, AgentFiles, checked_copies
from tsap_agents._runs.identity import (
    Fingerprints,
    checked_fingerprints,
    differing,
    fingerprints,
    identity,
    own_code,
    things_in,
)
from tsap_agents._support.fingerprints import in_training
from tsap_agents._support.readers import text
from tsap_env._support.files import parse_document, read_text, write_atomically

FORMAT, VERSION = "tsap-run", 3
TRAINER_FILE, METRICS_FILE, CURVE_FILE = "trainer.safetensors", "metrics.csv", "curve.png"
CHANGEABLE = ("steps", "threads", "processes", "device", "precision")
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
        code: the fingerprints of the user's code for the next start.
    """

    folder: Path
    settings: dict[str, Any]
    agents: dict[str, str] = field(default_factory=dict)
    curve_against: str = ""
    starts: list[dict[str, Any]] = field(default_factory=list)
    code: Fingerprints | None = None

    def using(self, config: TrainConfig) -> AbstractContextManager[None]:
        """For the time of a training. It notes the config's code, as it is before training can change it."""
        code = own_code(vars(config))
        self.code = fingerprints(code) if self.code is None else self.code
        return in_training(things_in(code))

    def edited_in(self, config: TrainConfig) -> list[str] | None:
        """The settings whose code is not that of the last start. None if that start did not record it."""
        if not self.starts or "code" not in self.starts[-1]:
            return None
        codes = self.starts[-1]["code"], fingerprints(own_code(vars(config)))
        return differing(*(identity(self.settings, code=code) for code in codes))

    def identity(self, ignoring: Collection[str] = ()) -> dict[str, Any]:
        """A run that went on with edited code, or to another total, is unlike one that had it throughout."""
        first = self.starts[0].get("code") if self.starts else None
        starts = itertools.pairwise(start for start in self.starts if "code" in start)
        edits: list[Any] = [
            [now.get("at_step"), now["code"]] for before, now in starts if now["code"] != before["code"]
        ]
        edits += list(dict.fromkeys(str(start.get("steps")) for start in self.starts))[:-1]
        return identity(self.settings | {"edits": edits or None}, self.agents, first, ignoring)

    def write(self, at_step: int, files: Mapping[str, AgentFiles]) -> None:
        """run.json goes first, since all else can be made again from it."""
        versions = {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
        start = {"at_step": at_step} | {key: self.settings[key] for key in CHANGEABLE} | versions
        self.starts.append(start | ({} if self.code is None else {"code": self.code}))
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
    if not isinstance(settings, dict) or not {"steps", "seed"} <= settings.keys():
        raise ValueError(f"{what} is damaged: its {RECORD_FILE} does not hold its settings")
    if not isinstance(starts, list) or not all(isinstance(start, dict) for start in starts):
        raise ValueError(f'{what} is damaged: in its {RECORD_FILE}, "starts" must be a list of tables')
    for start in starts:
        checked_fingerprints(start.get("code", {}), what)
    if unknown := settings.keys() - TRAIN_READERS.keys():
        raise ValueError(f"{what} has settings that this release lacks, {sorted(unknown)}: upgrade tsap-env")
    try:
        settings = completed(upgraded(settings, description["format_version"], of_a_run=True))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} is damaged: in its {RECORD_FILE}, {error}") from None
    agents = checked_copies(description.get("agents", {}), what)
    against = description.get("curve_against") or release_1_curve_against(settings)
    against = ", ".join(frozen_name(name, description["format_version"]) for name in str(against).split(", "))
    return RunRecord(folder, settings, agents, against, starts)


def read_to_resume(folder: Path) -> RunRecord:
    """From run.json and config.toml, which must agree. Either will do if the other is missing."""
    if not (folder / RECORD_FILE).is_file() and _has_only_its_config(folder):
        in_config = read_config_file(folder / CONFIG_FILE, _READERS)
        if "format_version" in in_config and not _lacking(in_config, RELEASE_1_SETTINGS):
            settings = completed(in_config)
            against = release_1_curve_against(settings) if in_config["format_version"] == 1 else ""
            return RunRecord(folder, settings, curve_against=against)
    record = read_record(folder)
    if not (folder / CONFIG_FILE).exists():
        return record
    in_config = read_config_file(folder / CONFIG_FILE, _READERS)
    if lacking := _lacking(in_config, record.settings):
        found = [f"it lacks {', '.join(lacking)}"]
    else:
        settings = completed(in_config)
        found = list(differences(settings, record.settings).values())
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
    return [key for key in RELEASE_1_SETTINGS if settings.get(key) is not None and key not in in_config]


def differences(settings: Mapping[str, Any], stored: Mapping[str, Any]) -> dict[str, str]:
    """The settings that would make it another run, each with the difference in words."""
    keys = differing(*(identity(one, ignoring=CHANGEABLE) for one in (stored, settings)))
    return {key: f"{key} is {settings.get(key)!r}, not {stored.get(key)!r}" for key in keys}
