"""One job of a sweep: a training and its evaluation, here or on a worker."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from tsap_agents._config.config import CODE_SETTINGS
from tsap_agents._config.launcher import launched_processes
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
from tsap_agents._players.trust import Trust
from tsap_agents._runs.agent_files import AgentFiles, paths_named
from tsap_agents._runs.identity import Code, own_code, things_in
from tsap_agents._runs.run_record import RECORD_FILE, RunRecord
from tsap_agents._support.fingerprints import Description, described_as, description_of
from tsap_agents._support.packing import Packed
from tsap_agents._support.readers import names, switch, whole
from tsap_agents._support.threads import torch_threads
from tsap_agents.networks._imports import already_imported, import_name, is_import_name
from tsap_env._support.checks import whole_number
from tsap_env._support.files import write_atomically
from tsap_env.bots import as_opponents

if TYPE_CHECKING:
    from tsap_agents._learning.trainer import Trainer

JOB_READERS = TRAIN_READERS | {"against": names, "games": whole, "correct_luck": switch}
EVALUATION_DEFAULTS = {"against": ["counter"], "games": DEFAULT_GAMES, "correct_luck": False}
_MAX_GAMES = 10**10

Files = dict[str, bytes]  # By their paths within a run's folder.


class Job(NamedTuple):
    """A job as it is planned.

    Attributes:
        given: the settings as they are used, which may hold classes, functions and agents.
        settings: the same as they are stored.
        agents: the files of each agent that is given by path.
        code: the user's own classes, functions and agents among the settings.
    """

    given: dict[str, Any]
    settings: dict[str, Any]
    agents: dict[str, AgentFiles]
    code: Code

    @classmethod
    def of(cls, given: dict[str, Any], read_agent: Callable[[str], AgentFiles], trust: Trust) -> "Job":
        """Check the settings, read their agents and import their code."""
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
        return cls(given, settings, agents, own_code(vars(config) | {"against": against}, agents, trust))


class Order(NamedTuple):
    """A job on its way to a worker, with all that the worker needs.

    Attributes:
        packed: the settings as they are used, the agents that were imported by name, and the user's code.
        descriptions: the fingerprints and sources of that code.
        run: the job's folder, for a worker on this machine.
        files: what the folder holds already, for any other worker.
    """

    packed: Packed
    descriptions: list[Description]
    settings: dict[str, Any]
    agents: dict[str, AgentFiles]
    trust: Trust
    run: Path | None
    files: Files

    @classmethod
    def of(cls, job: Job, run: Path, trust: Trust, is_local: bool) -> "Order":
        named = [name for key in AGENT_KEYS for name in listed(job.given.get(key)) if names_code(name)]
        imported = {name: import_name(name) for name in named if name not in job.agents}
        code = {
            key: import_name(job.given[key]) for key in CODE_SETTINGS if is_import_name(job.given.get(key))
        }
        things = things_in(job.code)
        packed = Packed((job.given | code, imported, things))
        place = (run.absolute(), {}) if is_local else (None, _read_files(run))
        return cls(packed, list(map(description_of, things)), job.settings, job.agents, trust, *place)


def run_job(order: Order) -> tuple[dict[str, Any], Files]:
    """Returns the evaluation, and the run's files unless they are in its folder already."""
    if order.run:
        return _train_and_evaluate(order, order.run), {}
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "runs", "job")
        for name, content in order.files.items():
            write_atomically(run / name, content)
        return _train_and_evaluate(order, run), _read_files(run)


def _read_files(run: Path) -> Files:
    files = (path for path in run.rglob("[!.]*") if path.is_file())
    return {path.relative_to(run).as_posix(): path.read_bytes() for path in files}


def _train_and_evaluate(order: Order, run: Path) -> dict[str, Any]:
    given, imported, things = order.packed.open()
    copies = {name: str(files.copy_into(run.parents[1])) for name, files in order.agents.items()}
    given = map_agents(given, lambda name: copies.get(name, name))
    config = config_from(given)
    measure = partial(
        evaluate,
        against=given["against"],
        rules=config.rules,
        seed=config.seed,
        memory=config.memory,
        opponent_memory=config.opponent_memory,
        correct_luck=given["correct_luck"],
        trust=order.trust.imports,
        trust_pickle=order.trust.pickles,
    )
    with already_imported(imported), described_as(things, order.descriptions), torch_threads(config.threads):
        measure("random", games=1)  # What is wrong with the evaluation shows before the training.
        trainer = _train(order, run, given)
        result = asdict(measure(trainer.snapshot(), games=given["games"]))
    del result["agent"], result["conditions"]  # The job's settings say both.
    return result | {
        "against": ", ".join(order.settings["against"]),
        "precision_used": trainer.config.precision,
    }


def _train(order: Order, run: Path, given: Mapping[str, Any]) -> "Trainer":
    """Start the run, or go on from its last checkpoint. Its record keeps the user's names for the agents."""
    from tsap_agents._runs.resume import resume_run  # Only a worker needs torch.
    from tsap_agents._runs.train import start_run

    trained = {key: value for key, value in order.settings.items() if key in TRAIN_READERS}
    if (run / RECORD_FILE).exists():
        again = {key: given[key] for key in trained.keys() & {*CODE_SETTINGS, *AGENT_KEYS}}
        return resume_run(run, again, order.trust, progress=False).trainer
    files = {name: order.agents[name] for name in paths_named(trained)}
    return start_run(config_from(given), RunRecord(run, config_from(trained)), files, order.trust)
