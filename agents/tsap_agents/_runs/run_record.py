"""The record of a run: its run.json, and the config.toml that repeats it. Nothing here loads torch."""

import itertools
import json
import os
import platform
import warnings
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tsap_agents._config.config import TrainConfig
from tsap_agents._config.config_file import read_config_file
from tsap_agents._config.settings import (
    RUN_AGENT_KEYS,
    TRAIN_READERS,
    config_from,
    config_text,
    map_names,
    settings_of,
)
from tsap_agents._migrations.runs import curve_against_in_config, places_after_a_move, upgrade_run
from tsap_agents._players.trust import Trust
from tsap_agents._runs.agent_files import FOLDER, AgentFiles, checked_copies
from tsap_agents._runs.identity import (
    Fingerprints,
    checked_fingerprints,
    differing,
    edited,
    fingerprints,
    identity,
    own_code,
    sources,
    things_in,
)
from tsap_agents._support.fingerprints import in_training
from tsap_agents._support.readers import text
from tsap_env._support.files import parse_document, read_text, write_atomically

FORMAT, VERSION = "tsap-run", 4
RECORD_FILE, CONFIG_FILE, SOURCE_FOLDER = "run.json", "config.toml", "source"
TRAINER_FILE, METRICS_FILE, CURVE_FILE = "trainer.safetensors", "metrics.csv", "curve.png"
CHANGEABLE = ("steps", "threads", "processes", "device", "precision")
# A stored name is one name, even if it has a comma and its file is gone.
_READERS = TRAIN_READERS | {key: lambda value: map_names(value, text) for key in RUN_AGENT_KEYS}
_LIBRARIES = ("tsap-env", "numpy", "numba", "torch", "gymnasium", "stable-baselines3", "sb3-contrib")


@dataclass
class RunRecord:
    """A run's settings, and what else it takes to go on with the run or to describe it.

    Attributes:
        config: the settings, with a name in place of each class, function and agent.
        agents: the copy of each agent that the settings give by path.
        curve_against: whom the learning curve is measured against.
        starts: an entry for each time that training began or went on, with what may differ between them.
    """

    folder: Path
    config: TrainConfig
    agents: dict[str, str] = field(default_factory=dict)
    curve_against: str = ""
    starts: list[dict[str, Any]] = field(default_factory=list)
    _code: Fingerprints = field(default_factory=dict)
    _sources: dict[str, str] = field(default_factory=dict)

    @property
    def settings(self) -> dict[str, Any]:
        """The config, as the table that the files hold."""
        return settings_of(self.config)

    def using(self, config: TrainConfig, trust: Trust) -> AbstractContextManager[None]:
        """Hold this while `config` trains. It notes the user's code, before training changes its values."""
        code = own_code(vars(config), trust=trust)
        self._code, self._sources = fingerprints(code), sources(code)
        return in_training(things_in(code))

    def edited_in(self, config: TrainConfig, trust: Trust) -> list[str] | None:
        """The settings whose code is not that of the last start. None if that cannot be told."""
        if not self.starts or "code" not in self.starts[-1]:
            return None
        return edited(self.starts[-1]["code"], fingerprints(own_code(vars(config), trust=trust)))

    def identity(self, ignoring: Collection[str] = ()) -> dict[str, Any]:
        """What the run is. One whose code or total of steps changed on the way is unlike any other."""
        first_code = self.starts[0].get("code") if self.starts else None
        pairs = itertools.pairwise(start for start in self.starts if "code" in start)
        edits = [
            [now.get("at_step"), now["code"]] for before, now in pairs if edited(before["code"], now["code"])
        ]
        earlier_totals = list(dict.fromkeys(str(start.get("steps")) for start in self.starts))[:-1]
        settings = self.settings | {"edits": [*edits, *earlier_totals] or None}
        return identity(settings, self.agents, first_code, ignoring)

    def take_changeable(self, config: TrainConfig) -> None:
        self.config = replace(self.config, **{key: getattr(config, key) for key in CHANGEABLE})

    def write(self, at_step: int, files: Mapping[str, AgentFiles]) -> None:
        """Record a start. run.json goes first, since all else can be made again from it."""
        settings = self.settings
        versions = {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
        changeable = {key: settings[key] for key in CHANGEABLE}
        self.starts.append({"at_step": at_step, **changeable, **versions, "code": self._code})
        self.agents |= {name: agent.copy_name for name, agent in files.items()}
        description = {
            "format": FORMAT,
            "format_version": VERSION,
            "seed": self.config.seed,
            "config": settings,
            "agents": self.agents,
            "curve_against": self.curve_against,
            "versions": versions,
            "starts": self.starts,
        }
        write_atomically(self.folder / RECORD_FILE, json.dumps(description, indent=2) + "\n")
        for agent in files.values():
            agent.copy_into(self.folder)
        write_atomically(self.folder / CONFIG_FILE, config_text(settings))
        if self._sources:
            listing = "\n\n".join(f"# ---- {module}\n{source}" for module, source in self._sources.items())
            write_atomically(self.folder / SOURCE_FOLDER / f"from-step-{at_step}.txt", listing)

    def find_agent(self, name: str) -> AgentFiles | None:
        """The agent that the run knows by this path: its copy, or else the original, which may have moved."""
        if name in self.agents:
            return AgentFiles.find(self.folder / self.agents[name], name, copy_name=self.agents[name])
        if files := AgentFiles.find(name):
            return files
        for place in places_after_a_move(name, self.folder):
            if files := AgentFiles.find(place):
                warnings.warn(f"the run's agent {name} is gone: taking {place} in its place", stacklevel=1)
                return files
        return None

    def where_is(self, name: str) -> str:
        """A name that still leads to one of the run's agents: its own, or the path of its copy."""
        if name not in self.agents or AgentFiles.find(name, copy_name=self.agents[name]):
            return name
        return os.fspath((self.folder / self.agents[name]).absolute())


def read_record(folder: Path) -> RunRecord:
    """Read a run's record from its run.json."""
    path, what = folder / RECORD_FILE, f"the run {folder}"
    if not path.is_file():
        raise ValueError(f"{folder} is not a run: it has no {RECORD_FILE}")
    document = parse_document(read_text(path, "run"), FORMAT, VERSION, what)
    settings, starts = document.get("config"), document.get("starts", [])
    if not isinstance(settings, dict) or not {"steps", "seed"} <= settings.keys():
        raise ValueError(f"{what} is damaged: its {RECORD_FILE} does not hold its settings")
    if not isinstance(starts, list) or not all(isinstance(start, dict) for start in starts):
        raise ValueError(f'{what} is damaged: in its {RECORD_FILE}, "starts" must be a list of tables')
    for start in starts:
        checked_fingerprints(start.get("code", {}), what)
    if unknown := settings.keys() - TRAIN_READERS.keys():
        raise ValueError(f"{what} has settings that this release lacks, {sorted(unknown)}: upgrade tsap-env")
    try:
        document = upgrade_run(document)
        config = config_from(document["config"])
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} is damaged: in its {RECORD_FILE}, {error}") from None
    agents = checked_copies(document["agents"], what)
    return RunRecord(folder, config, agents, document["curve_against"], document["starts"])


def read_to_resume(folder: Path) -> RunRecord:
    """Read a run's record from run.json and config.toml, which must agree. One of them may be missing."""
    if not (folder / RECORD_FILE).is_file() and _has_only_its_config(folder):
        in_config = read_config_file(folder / CONFIG_FILE, _READERS)
        if _is_whole(in_config):
            return RunRecord(folder, config_from(in_config), curve_against=curve_against_in_config(in_config))
    record = read_record(folder)
    if not (folder / CONFIG_FILE).exists():
        return record
    in_config = read_config_file(folder / CONFIG_FILE, _READERS)
    config = config_from(in_config)
    found = differences(config, record.config).values() if _is_whole(in_config) else ["it lacks settings"]
    if found:
        raise ValueError(
            f"{folder / CONFIG_FILE} differs from the run's {RECORD_FILE}: {'; '.join(found)}. Undo the "
            f"change or delete {CONFIG_FILE}. To train on with other settings, start a new run with --init"
        )
    record.take_changeable(config)
    return record


def _has_only_its_config(folder: Path) -> bool:
    """Whether this is a run that lost its run.json, and not a folder of the user's with a config.toml."""
    if not (folder / CONFIG_FILE).is_file():
        return False
    others = {path.name for path in folder.glob("[!.]*")} - {CONFIG_FILE, FOLDER, SOURCE_FOLDER}
    return not others or TRAINER_FILE in others


def _is_whole(in_config: Mapping[str, Any]) -> bool:
    """Whether a run wrote this config. A user's own, or a file that was cut short, lacks some of these."""
    return {
        "format_version",
        "players",
        "seed",
        "steps",
        "threads",
        "device",
        "precision",
    } <= in_config.keys()


def differences(config: TrainConfig, stored: TrainConfig) -> dict[str, str]:
    """The settings that would make it another run, each with the difference in words."""
    now, then = settings_of(config), settings_of(stored)
    keys = differing(identity(then, ignoring=CHANGEABLE), identity(now, ignoring=CHANGEABLE))
    return {key: f"{key} is {now.get(key)!r}, not {then.get(key)!r}" for key in keys}
