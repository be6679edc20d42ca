"""A sweep's folder: its finished jobs, the defaults that it began with, and copies of its agents."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tsap_agents._config import release_1
from tsap_agents._config.settings import AGENT_KEYS, default_settings, map_names
from tsap_agents._players.names import built_in
from tsap_agents._runs.agent_files import AgentFiles, checked_copies, paths_named
from tsap_agents._runs.run_record import FORMAT as RUN_FORMAT
from tsap_agents._runs.run_record import RECORD_FILE
from tsap_agents._runs.run_record import VERSION as RUN_VERSION
from tsap_agents._support.folders import require_empty, require_writable
from tsap_agents._sweeps.job import EVALUATION_DEFAULTS, SweepJob, job_name
from tsap_agents._sweeps.results import RESULTS_FILE, JobResult, read_own_rows
from tsap_env._support.files import parse_document, read_text, write_atomically

SWEEP_FILE = "sweep.json"
_FORMAT, _VERSION = "tsap-sweep", 1
_RESULT_FILE, _RESULT_FORMAT, _RESULT_VERSION = "result.json", "tsap-sweep-result", 2


@dataclass
class SweepFolder:
    """What a folder holds.

    Attributes:
        defaults: for the settings that are not given. They stay as they were when the sweep began, so that
            a later release neither trains its jobs again nor averages unlike runs.
        copies: the copy of each agent that was given by path.
        finished: the jobs by name.
        rows: those of results.csv, by the job's name.
    """

    path: Path
    defaults: dict[str, Any]
    from_release_1: bool = False
    copies: dict[str, str] = field(default_factory=dict)
    finished: dict[str, JobResult] = field(default_factory=dict)
    rows: dict[str, dict[str, str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._neutral = release_1.defaults() | {"correct_luck": False}
        self._agents: dict[str, AgentFiles] = {}
        self._by_outline = defaultdict(list)
        for name, stored in self.finished.items():
            self._by_outline[_outline(stored.settings, self._neutral)].append(name)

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
            is_old = any(stored.digests is None for stored in finished.values())
            defaults = (release_1.defaults() if is_old else default_settings()) | EVALUATION_DEFAULTS
            return cls(path, defaults, is_old, {}, finished, rows)
        what = str(path / SWEEP_FILE)
        stored = parse_document(read_text(path / SWEEP_FILE, "sweep"), _FORMAT, _VERSION, what)
        if not isinstance(stored.get("defaults"), dict):
            raise ValueError(f'{what} is damaged: it has no "defaults"')
        defaults = release_1.defaults() | EVALUATION_DEFAULTS | stored["defaults"]
        copies = checked_copies(stored.get("agents"), what)
        return cls(path, defaults, bool(stored.get("from_release_1")), copies, finished, rows)

    def read_agent(self, name: str) -> AgentFiles:
        """The agent at this path or, if there is none any more, the copy that was made of it."""
        if name not in self._agents:
            copy = self.copies.get(name)
            kept = AgentFiles.find(name) or (copy and AgentFiles.find(self.path / copy, copy_name=copy))
            self._agents[name] = kept or AgentFiles.read(name)
        return self._agents[name]

    def name_jobs(self, jobs: Iterable[SweepJob]) -> list[str]:
        """A job is known again when its agents have moved to other paths, so long as they are the same."""
        jobs = list(jobs)
        names = [job_name(job.settings, job.digests, self._neutral) for job in jobs]
        taken = set(names)
        for position, job in enumerate(jobs):
            for name in self._by_outline[_outline(job.settings, self._neutral)]:
                stored = self.finished[name]
                # The first release stored its games as rounded up, and its agents' hashes only in the name.
                settings = stored.settings | {"games": job.settings["games"]}
                if job_name(settings, job.digests, self._neutral) != name:
                    continue
                self.finished[name] = stored._replace(settings=settings, digests=job.digests)
                is_free = name not in taken and names[position] not in self.finished
                if is_free and settings["seed"] == job.settings["seed"]:
                    names[position] = name
                    taken.add(name)
        return names

    def group_of(self, job: JobResult) -> str:
        """Equal for the jobs that differ only in their seed."""
        outline = _outline(job.settings, self._neutral)
        return json.dumps([outline, job.settings.get("games"), job.digests or paths_named(job.settings)])

    def begin(self) -> None:
        self.copies |= {name: files.copy_name for name, files in self._agents.items()}
        description = {
            "format": _FORMAT,
            "format_version": _VERSION,
            "from_release_1": self.from_release_1,
            "defaults": self.defaults,
            "agents": self.copies,
        }
        write_atomically(self.path / SWEEP_FILE, json.dumps(description, indent=2) + "\n")
        for files in self._agents.values():
            files.copy_into(self.path)

    def store(self, name: str, job: JobResult, files: Mapping[str, bytes]) -> None:
        run = self.path / "runs" / name
        for file, content in files.items():
            (run / file).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(run / file, content)
        # Last, because it marks the job as finished.
        head = {"format": _RESULT_FORMAT, "format_version": _RESULT_VERSION}
        write_atomically(run / _RESULT_FILE, json.dumps(head | job._asdict(), indent=2) + "\n")
        self.finished[name] = job


def _outline(settings: Mapping[str, Any], neutral: Mapping[str, Any]) -> str:
    """The settings less the seed and the games, with numbers in place of the agents' paths."""
    numbers = {name: number for number, name in enumerate(paths_named(settings))}
    outline = {
        key: map_names(value, lambda name: numbers.get(name, built_in(name) or name))
        if key in AGENT_KEYS
        else value
        for key, value in settings.items()
        if key not in ("seed", "games") and value != neutral.get(key)
    }
    return json.dumps(outline, sort_keys=True)


def _read_result(run: Path) -> JobResult:
    what = f"the result {run / _RESULT_FILE}"
    stored = parse_document(read_text(run / _RESULT_FILE, "result"), _RESULT_FORMAT, _RESULT_VERSION, what)
    try:
        result = dict(stored["result"])
        for key in ("win_share", "ci_low", "ci_high"):
            result[key] = float(result[key])
        if stored["format_version"] > 1:
            return JobResult(dict(stored["settings"]), list(stored["digests"]), str(stored["source"]), result)
        settings = {}
        if (run / RECORD_FILE).exists():
            record = parse_document(read_text(run / RECORD_FILE, "run"), RUN_FORMAT, RUN_VERSION, "its run")
            settings = record["config"] | {"against": result["against"].split(", "), "games": result["games"]}
        return JobResult(settings, None, "", result)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{what} is damaged ({error!r}): delete it to run the job again") from None
