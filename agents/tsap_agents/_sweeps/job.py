"""One job of a sweep. It carries all that it needs and returns all that it makes: no disk is shared."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tsap_agents._config.config import CODE_SETTINGS
from tsap_agents._config.launcher import launched_processes
from tsap_agents._config.old_defaults import RELEASE_1_SETTINGS, defaults_of, frozen_name
from tsap_agents._config.settings import (
    AGENT_KEYS,
    TRAIN_READERS,
    config_from,
    listed,
    map_agents,
    settings_of,
)
from tsap_agents._evaluation.evaluate import DEFAULT_GAMES, evaluate
from tsap_agents._players.names import label_of, names_code
from tsap_agents._players.trust import Trust, granted, trusting
from tsap_agents._runs.agent_files import AgentFiles, paths_named
from tsap_agents._runs.identity import Fingerprints, fingerprints, own_code, things_in
from tsap_agents._runs.run_record import RunRecord
from tsap_agents._support.packing import Packed
from tsap_agents._support.readers import names, switch, whole
from tsap_agents._support.threads import torch_threads
from tsap_agents.networks._imports import already_imported, import_name, is_import_name
from tsap_env._support.checks import whole_number
from tsap_env.bots import as_opponents

JOB_READERS = TRAIN_READERS | {"against": names, "games": whole, "correct_luck": switch}
EVALUATION_DEFAULTS = {"against": ["counter"], "games": DEFAULT_GAMES, "correct_luck": False}
_MAX_GAMES = 10**10


class SweepJob(NamedTuple):
    """A training and its evaluation.

    Attributes:
        given: the settings as they are used, which may hold classes, functions and agents.
        settings: the same as they are stored.
        agents: the files of each agent that is given by path.
        code: the user's own classes, functions and agents in it, by setting.
        fingerprints: of that code.
    """

    given: dict[str, Any]
    settings: dict[str, Any]
    agents: dict[str, AgentFiles]
    code: dict[str, list[Any]]
    fingerprints: Fingerprints

    @classmethod
    def of(cls, given: Mapping[str, Any], read_agent: Callable[[str], AgentFiles]) -> "SweepJob":
        config, against = config_from(given), listed(given["against"])
        if launched_processes() > 1 and config.processes > 1:
            raise ValueError("a sweep's jobs start their own processes: run it without torchrun")
        as_opponents(against, config.rules, lambda name, _: name)  # One, or one for each seat.
        settings = settings_of(config) | {
            "against": [name if isinstance(name, str) else f"<{label_of(name)}>" for name in against],
            "games": whole_number("games", given["games"], 1, _MAX_GAMES),
            "correct_luck": given["correct_luck"],
        }
        agents = {name: read_agent(name) for name in paths_named(settings)}
        code = own_code(vars(config) | {"against": against}, agents)
        return cls(dict(given), settings, agents, code, fingerprints(code))

    @property
    def copies(self) -> dict[str, str]:
        return {name: files.copy_name for name, files in self.agents.items()}

    @property
    def digests(self) -> list[str]:
        return [digest for files in self.agents.values() for digest in files.digests]

    @property
    def name(self) -> str:
        return job_name(self.settings, self.digests + things_in(self.fingerprints))


def job_name(settings: Mapping[str, Any], digests: list[str]) -> str:
    """A folder's name, which changes with any setting and with the content of any agent or code.

    A setting that the first release lacked counts only when it departs from that release's behaviour. So
    adding a setting renames no job.
    """
    old = defaults_of(1) | {"correct_luck": False}
    counted = {
        key: value
        for key, value in settings.items()
        if key in RELEASE_1_SETTINGS or (key not in ("against", "games") and value != old.get(key))
    }
    text = json.dumps([counted, settings["against"], settings["games"], digests], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


class Parcel(NamedTuple):
    """A job on its way to a worker. `given` holds its settings as used, and the agents that were imported."""

    given: Packed
    settings: dict[str, Any]
    agents: dict[str, AgentFiles]
    fingerprints: Fingerprints
    trust: Trust

    @classmethod
    def of(cls, job: SweepJob, config_version: int) -> "Parcel":
        frozen = partial(frozen_name, version=config_version)
        given, settings = map_agents(job.given, frozen), map_agents(job.settings, frozen)
        named = [one for key in AGENT_KEYS for one in listed(given.get(key)) if names_code(one)]
        imported = {name: import_name(name) for name in named if name not in job.agents}
        given |= {key: import_name(given[key]) for key in CODE_SETTINGS if is_import_name(given.get(key))}
        packed = Packed((given, imported), things_in(job.code))
        return cls(packed, settings, job.agents, job.fingerprints, granted()._replace(network=None))


def run_job(parcel: Parcel) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The evaluation, and the files of the run."""
    from tsap_agents._runs.train import start_run  # Only a worker needs torch.

    given, imported = parcel.given.open()
    trained = {key: value for key, value in parcel.settings.items() if key in TRAIN_READERS}
    with (
        tempfile.TemporaryDirectory() as scratch,
        trusting(parcel.trust.pickles, parcel.trust.imports),
        already_imported(imported),
    ):
        run = Path(scratch, "run")
        here = {name: str(files.copy_into(Path(scratch))) for name, files in parcel.agents.items()}
        given = map_agents(given, lambda name: here.get(name, name))
        config = config_from(given)
        measure = partial(
            evaluate,
            against=given["against"],
            rules=config.rules,
            seed=config.seed,
            memory=config.memory,
            opponent_memory=config.opponent_memory,
            correct_luck=given["correct_luck"],
        )
        with torch_threads(config.threads):
            measure("random", games=1)  # What is wrong with the evaluation shows before the training.
            files = {name: parcel.agents[name] for name in paths_named(trained) if name in parcel.agents}
            code = {key: hashes for key, hashes in parcel.fingerprints.items() if key in trained}
            model = start_run(config, RunRecord(run, trained, code=code), files)
            result = measure(model.snapshot(), games=given["games"])
        made = {
            path.relative_to(run).as_posix(): path.read_bytes()
            for path in run.rglob("[!.]*")
            if path.is_file()
        }
    measures = asdict(result) | {
        "against": ", ".join(parcel.settings["against"]),
        "precision_used": model.config.precision,
    }
    del measures["agent"]
    return measures, made
