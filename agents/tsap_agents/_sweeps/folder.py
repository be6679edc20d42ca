"""A sweep's folder: its finished jobs, the defaults that it began with, and copies of its agents."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tsap_agents._config.settings import CONFIG_VERSION, default_settings
from tsap_agents._migrations.sweeps import description_of_release_1, upgrade_result, upgrade_sweep
from tsap_agents._runs.agent_files import AgentFiles, checked_copies, paths_named
from tsap_agents._runs.identity import checked_fingerprints
from tsap_agents._support.folders import require_empty, require_writable
from tsap_agents._sweeps.job import EVALUATION_DEFAULTS, Files, Job
from tsap_agents._sweeps.results import JobResult
from tsap_env._support.files import check_version, parse_document, read_text, write_atomically

SWEEP_FILE, _FORMAT, _VERSION = "sweep.json", "tsap-sweep", 3
RESULT_FILE, _RESULT_FORMAT, _RESULT_VERSION = "result.json", "tsap-sweep-result", 4


class SweepFolder:
    """The files of a sweep. Opening one writes nothing, and refuses a folder that holds something else.

    Attributes:
        defaults: for the settings that are not given. They stay as they were when the sweep began, so that
            a later release neither trains its jobs again nor averages unlike runs.
        config_version: that of the release that began it, which says whom "champion" names.
    """

    def __init__(self, path: Path) -> None:
        self.path, file = path, path / SWEEP_FILE
        if file.exists() or (path / "runs").is_dir():
            require_writable(path)
        else:
            require_empty(path)
        if file.exists():
            stored = upgrade_sweep(parse_document(read_text(file, "sweep"), _FORMAT, _VERSION, str(file)))
        else:
            stored = description_of_release_1(list(self._stored_results().values()))
        if not isinstance(stored.get("defaults"), dict):
            raise ValueError(f'{file} is damaged: it has no "defaults"')
        self.defaults = default_settings() | EVALUATION_DEFAULTS | stored["defaults"]
        self.config_version = stored.get("config_version", CONFIG_VERSION)
        check_version(self.config_version, CONFIG_VERSION, str(file))
        self._copies = checked_copies(stored.get("agents"), str(file))
        self._agents: dict[str, AgentFiles] = {}

    def read_agent(self, name: str) -> AgentFiles:
        """The agent at this path or, if there is none any more, the copy that was made of it."""
        if name not in self._agents:
            copy = self._copies.get(name)
            kept = AgentFiles.find(name) or (copy and AgentFiles.find(self.path / copy, copy_name=copy))
            self._agents[name] = kept or AgentFiles.read(name)
        return self._agents[name]

    def read_finished(self, jobs: Sequence[Job]) -> dict[str, JobResult]:
        """The finished jobs by name. The planned `jobs` help to identify the agents of an old result."""
        finished = {}
        for run, document in self._stored_results().items():
            try:
                stored = upgrade_result(document, run, self.config_version, jobs, paths_named)
                shares = {key: float(stored["result"][key]) for key in ("win_share", "ci_low", "ci_high")}
                code = checked_fingerprints(stored["code"], "it")
                settings, agents = dict(stored["settings"]), dict(stored["agents"])
                finished[run.name] = JobResult(settings, agents, code, stored["result"] | shares)
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                raise ValueError(
                    f"the result {run / RESULT_FILE} is damaged ({error!r}): delete it to run the job again"
                ) from None
        return finished

    def _stored_results(self) -> dict[Path, dict[str, Any]]:
        files = sorted(self.path.glob(f"runs/{'[0-9a-f]' * 12}/{RESULT_FILE}"))
        return {
            file.parent: parse_document(read_text(file, "result"), _RESULT_FORMAT, _RESULT_VERSION, str(file))
            for file in files
        }

    def begin(self) -> None:
        """Write sweep.json, and copy the agents that were read."""
        self._copies |= {name: files.copy_name for name, files in self._agents.items()}
        fields = {"config_version": self.config_version, "defaults": self.defaults, "agents": self._copies}
        _write(self.path / SWEEP_FILE, _FORMAT, _VERSION, fields)
        for files in self._agents.values():
            files.copy_into(self.path)

    def store(self, name: str, job: JobResult, files: Files) -> None:
        """Keep a finished job. Its result is written last, because that file marks it as finished."""
        for file, content in files.items():
            write_atomically(self.path / "runs" / name / file, content)
        _write(self.path / "runs" / name / RESULT_FILE, _RESULT_FORMAT, _RESULT_VERSION, job._asdict())


def _write(path: Path, kind: str, version: int, fields: dict[str, Any]) -> None:
    write_atomically(path, json.dumps({"format": kind, "format_version": version} | fields, indent=2) + "\n")
