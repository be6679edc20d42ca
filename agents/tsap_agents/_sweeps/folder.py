"""A sweep's folder: its finished jobs, the defaults that it began with, and copies of its agents."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tsap_agents._config.old_defaults import ADDED_SETTINGS, defaults_of
from tsap_agents._config.settings import CONFIG_VERSION
from tsap_agents._runs.agent_files import AgentFiles, checked_copies
from tsap_agents._runs.identity import as_key, checked_fingerprints, identity
from tsap_agents._runs.run_record import FORMAT as RUN_FORMAT
from tsap_agents._runs.run_record import RECORD_FILE
from tsap_agents._runs.run_record import VERSION as RUN_VERSION
from tsap_agents._support.folders import require_empty, require_writable
from tsap_agents._sweeps.job import EVALUATION_DEFAULTS, SweepJob
from tsap_agents._sweeps.old_jobs import recognised
from tsap_agents._sweeps.results import RESULTS_FILE, JobResult, read_own_rows
from tsap_env._support.files import check_version, parse_document, read_text, write_atomically

SWEEP_FILE = "sweep.json"
_FORMAT, _VERSION = "tsap-sweep", 2
_RESULT_FILE, _RESULT_FORMAT, _RESULT_VERSION = "result.json", "tsap-sweep-result", 3


@dataclass
class SweepFolder:
    """What a folder holds.

    Attributes:
        defaults: for the settings that are not given. They stay as they were when the sweep began, so that
            a later release neither trains its jobs again nor averages unlike runs.
        config_version: that of the release that began it, which says whom "champion" names.
        copies: the copy of each agent that was given by path.
        finished: the jobs by name.
        rows: those of results.csv, by the job's name.
    """

    path: Path
    defaults: dict[str, Any]
    config_version: int
    copies: dict[str, str] = field(default_factory=dict)
    finished: dict[str, JobResult] = field(default_factory=dict)
    rows: dict[str, dict[str, str]] = field(default_factory=dict)
    _agents: dict[str, AgentFiles] = field(default_factory=dict)

    @classmethod
    def open(cls, path: Path) -> "SweepFolder":
        """Refuses a folder in which a sweep would replace something that no sweep made. Writes nothing."""
        if (path / SWEEP_FILE).exists() or (path / "runs").is_dir():
            require_writable(path)
        else:
            require_empty(path)
        runs = [file.parent for file in sorted(path.glob(f"runs/*/{_RESULT_FILE}"))]
        finished = {run.name: _read_result(run) for run in runs if re.fullmatch("[0-9a-f]{12}", run.name)}
        rows = read_own_rows(path / RESULTS_FILE, finished.values())
        if not (path / SWEEP_FILE).exists():
            old = [1 if one.digests is None else 2 for one in finished.values() if one.agents is None]
            version = min(old, default=CONFIG_VERSION)
            return cls(path, defaults_of(version) | EVALUATION_DEFAULTS, version, {}, finished, rows)
        what = str(path / SWEEP_FILE)
        stored = parse_document(read_text(path / SWEEP_FILE, "sweep"), _FORMAT, _VERSION, what)
        if not isinstance(stored.get("defaults"), dict):
            raise ValueError(f'{what} is damaged: it has no "defaults"')
        defaults = defaults_of(1) | EVALUATION_DEFAULTS | stored["defaults"]
        copies = checked_copies(stored.get("agents"), what)
        version = stored.get("config_version", 1 if stored.get("from_release_1") else 2)
        check_version(version, CONFIG_VERSION, what)
        return cls(path, defaults, version, copies, finished, rows)

    def read_agent(self, name: str) -> AgentFiles:
        """The agent at this path or, if there is none any more, the copy that was made of it."""
        if name not in self._agents:
            copy = self.copies.get(name)
            kept = AgentFiles.find(name) or (copy and AgentFiles.find(self.path / copy, copy_name=copy))
            self._agents[name] = kept or AgentFiles.read(name)
        return self._agents[name]

    def name_jobs(self, jobs: list[SweepJob]) -> list[str]:
        """A finished job is known by its identity, wherever its agents and its code have moved."""
        self.finished |= recognised(self.finished, jobs)
        names = [job.name for job in jobs]
        own = set(names)
        others = {as_key(one.identity()): name for name, one in self.finished.items() if name not in own}
        return [
            name
            if name in self.finished
            else others.pop(as_key(identity(job.settings, job.copies, job.fingerprints)), name)
            for name, job in zip(names, jobs, strict=True)
        ]

    def begin(self) -> None:
        self.copies |= {name: files.copy_name for name, files in self._agents.items()}
        description = {
            "format": _FORMAT,
            "format_version": _VERSION,
            "config_version": self.config_version,
            "defaults": self.defaults,
            "agents": self.copies,
        }
        write_atomically(self.path / SWEEP_FILE, json.dumps(description, indent=2) + "\n")
        for files in self._agents.values():
            files.copy_into(self.path)

    def store(self, name: str, job: JobResult, files: Mapping[str, bytes]) -> None:
        run = self.path / "runs" / name
        for file, content in files.items():
            write_atomically(run / file, content)
        # Last, because it marks the job as finished.
        head = {"format": _RESULT_FORMAT, "format_version": _RESULT_VERSION}
        fields = {"settings": job.settings, "agents": job.agents, "code": job.code, "result": job.result}
        write_atomically(run / _RESULT_FILE, json.dumps(head | fields, indent=2) + "\n")
        self.finished[name] = job


def _read_result(run: Path) -> JobResult:
    what = f"the result {run / _RESULT_FILE}"
    stored = parse_document(read_text(run / _RESULT_FILE, "result"), _RESULT_FORMAT, _RESULT_VERSION, what)
    try:
        result = dict(stored["result"])
        for key in ("win_share", "ci_low", "ci_high"):
            result[key] = float(result[key])
        if stored["format_version"] == 1:
            return JobResult(_release_1_settings(run, result), None, {}, result)
        settings = ADDED_SETTINGS | stored["settings"]
        if stored["format_version"] == 2:
            return JobResult(settings, None, {}, result, list(stored["digests"]), str(stored["source"]))
        return JobResult(settings, dict(stored["agents"]), checked_fingerprints(stored["code"], "it"), result)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{what} is damaged ({error!r}): delete it to run the job again") from None


def _release_1_settings(run: Path, result: Mapping[str, Any]) -> dict[str, Any]:
    if not (run / RECORD_FILE).exists():
        return {}
    record = parse_document(read_text(run / RECORD_FILE, "run"), RUN_FORMAT, RUN_VERSION, "its run")
    evaluation = {"against": result["against"].split(", "), "games": result["games"], "correct_luck": False}
    return ADDED_SETTINGS | record["config"] | evaluation
