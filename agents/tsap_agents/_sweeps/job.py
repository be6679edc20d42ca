"""One job of a sweep. It carries all that it needs and returns all that it makes: no disk is shared."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tsap_agents._config import release_1
from tsap_agents._config.config import CODE_SETTINGS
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
from tsap_agents._runs.run_record import RunRecord
from tsap_agents._support.packing import Packed
from tsap_agents._support.readers import names, switch, whole
from tsap_agents._support.threads import torch_threads
from tsap_agents._sweeps.fingerprints import value_digests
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
        digests: the hashes of those files, and of the values in any objects.
    """

    given: dict[str, Any]
    settings: dict[str, Any]
    agents: dict[str, AgentFiles]
    digests: list[str]

    @classmethod
    def of(cls, given: Mapping[str, Any], read_agent: Callable[[str], AgentFiles]) -> "SweepJob":
        config, against = config_from(given), listed(given["against"])
        as_opponents(against, config.rules, lambda name, _: name)  # One, or one for each seat.
        settings = settings_of(config) | {
            "against": [name if isinstance(name, str) else f"<{label_of(name)}>" for name in against],
            "games": whole_number("games", given["games"], 1, _MAX_GAMES),
            "correct_luck": given["correct_luck"],
        }
        agents = {name: read_agent(name) for name in paths_named(settings)}
        digests = [digest for files in agents.values() for digest in files.digests]
        objects = [one for one in _code_and_agents(given) if not isinstance(one, str)]
        return cls(dict(given), settings, agents, digests + value_digests(objects))

    def code(self) -> list[Any]:
        """The user's own classes, functions and agents in it, imported if they were given by name."""
        return [
            import_name(one) if isinstance(one, str) else one
            for one in _code_and_agents(self.given)
            if not isinstance(one, str) or (is_import_name(one) and one not in self.agents)
        ]


def _code_and_agents(given: Mapping[str, Any]) -> list[Any]:
    return [one for key in (*CODE_SETTINGS, *AGENT_KEYS) for one in listed(given.get(key))]


def job_name(settings: Mapping[str, Any], digests: list[str], neutral: Mapping[str, Any]) -> str:
    """Changes with any setting, so that an edited grid never reuses a result that it did not ask for.

    A setting that the first release lacked counts only when it departs from that release's behaviour, given
    in `neutral`. So adding a setting renames no job.
    """
    counted = {
        key: value
        for key, value in settings.items()
        if key in release_1.SETTINGS or (key not in ("against", "games") and value != neutral.get(key))
    }
    text = json.dumps([counted, settings["against"], settings["games"], digests], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


class Parcel(NamedTuple):
    """A job on its way to a worker. `given` holds its settings as used, and the agents that were imported."""

    given: Packed
    settings: dict[str, Any]
    agents: dict[str, AgentFiles]
    trust: Trust

    @classmethod
    def of(cls, job: SweepJob, from_release_1: bool) -> "Parcel":
        given, settings = dict(job.given), dict(job.settings)
        if from_release_1:
            given, settings = (map_agents(one, release_1.frozen_name) for one in (given, settings))
        named = [one for key in AGENT_KEYS for one in listed(given.get(key)) if names_code(one)]
        imported = {name: import_name(name) for name in named if name not in job.agents}
        given |= {key: import_name(given[key]) for key in CODE_SETTINGS if is_import_name(given.get(key))}
        return cls(
            Packed((given, imported), job.code()), settings, job.agents, granted()._replace(network=None)
        )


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
            model = start_run(config, RunRecord(run, trained), files)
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
