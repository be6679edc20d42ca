"""One job of a sweep. It carries all that it needs and returns all that it makes: no disk is shared."""

import tempfile
from collections.abc import Mapping
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from tsap_agents._evaluation.duplicate import deals_for
from tsap_agents._evaluation.evaluate import DEFAULT_GAMES, evaluate
from tsap_agents._players.names import built_in, locate
from tsap_agents._support.readers import names, whole
from tsap_agents._support.threads import torch_threads
from tsap_agents._training.config import TrainConfig, agents_named, rename_agents
from tsap_agents._training.settings import TRAIN_READERS, config_from

JOB_READERS = TRAIN_READERS | {"against": names, "games": whole}


class SweepJob(NamedTuple):
    config: TrainConfig
    against: list[str]
    games: int
    agents: dict[str, tuple[bytes, bytes]]  # The description and the weights of each agent given by path.

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "SweepJob":
        config = config_from(settings)
        against, games = settings.get("against", ["counter"]), settings.get("games", DEFAULT_GAMES)
        deals_for(games, config.rules.players)
        paths = {name: locate(name) for name in [*against, *agents_named(config)] if not built_in(name)}
        return cls(config, against, games, {name: _read_files(path) for name, path in paths.items()})


@lru_cache(maxsize=32)
def _shared(content: bytes) -> bytes:
    """One copy of the weights serves all the jobs that use them."""
    return content


def _read_files(path: Path) -> tuple[bytes, bytes]:
    return path.with_suffix(".json").read_bytes(), _shared(path.with_suffix(".safetensors").read_bytes())


def run_job(job: SweepJob) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The evaluation, and the files of the run."""
    from tsap_agents._training import run_folder  # Only a worker needs torch.
    from tsap_agents._training.train import train

    with tempfile.TemporaryDirectory() as scratch:
        run, here = Path(scratch, "run"), {}
        for number, (name, (description, weights)) in enumerate(job.agents.items()):
            path = Path(scratch, f"agent-{number}.safetensors")
            path.write_bytes(weights)
            path.with_suffix(".json").write_bytes(description)
            here[name] = str(path)
        config = rename_agents(job.config, lambda name: here.get(name, name))
        train(config, run, progress=False)
        run_folder.begin(run, job.config)  # With the paths as the user gave them.
        against = [here.get(name, name) for name in job.against]
        with torch_threads(config.threads):
            result = evaluate(
                run,
                against,
                config.rules,
                games=job.games,
                seed=config.seed,
                memory=config.memory,
                opponent_memory=config.opponent_memory,
            )
        files = {
            path.relative_to(run).as_posix(): path.read_bytes()
            for path in run.rglob("[!.]*")
            if path.is_file()
        }
    measures = asdict(result) | {"against": ", ".join(job.against)}
    del measures["agent"]
    return measures, files
