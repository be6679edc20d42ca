"""The files of a run."""

import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tsap_agents._players.names import MODEL_FILE
from tsap_agents._support.csv import write_csv
from tsap_agents._training.config import TrainConfig
from tsap_agents._training.ppo import SelfPlayPPO
from tsap_agents._training.settings import (
    TRAIN_READERS,
    config_from,
    config_text,
    read_config_file,
    settings_of,
)
from tsap_agents._training.state import checkpoint_of, model_from_state, state_of
from tsap_agents.networks._storage import read_tensors, write_checkpoint, write_tensors
from tsap_env._support.files import parse_document, read_text, write_atomically

_FORMAT = "tsap-run"
_VERSION = 1
_HEAD = {"format": _FORMAT, "format_version": _VERSION}
_LIBRARIES = ("tsap-env", "numpy", "numba", "torch", "gymnasium", "stable-baselines3", "sb3-contrib")
_TRAINER_FILE = "trainer.safetensors"

Metrics = list[dict[str, Any]]


def begin(folder: Path, config: TrainConfig) -> None:
    write_atomically(folder / "config.toml", config_text(config))
    versions = {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
    description = _HEAD | {"seed": config.seed, "config": settings_of(config), "versions": versions}
    write_atomically(folder / "run.json", json.dumps(description, indent=2) + "\n")


def read_config(folder: Path) -> TrainConfig:
    if not (folder / "run.json").is_file():
        raise ValueError(f"{folder} is not a run: it has no run.json")
    parse_document(read_text(folder / "run.json", "run"), _FORMAT, _VERSION, f"the run {folder}")
    return config_from(read_config_file(folder / "config.toml", TRAIN_READERS))


def save(folder: Path, model: SelfPlayPPO, metrics: Metrics) -> None:
    """All that resuming needs is in one file, so a crash never leaves parts from different moments."""
    tensors, progress = state_of(model)
    progress |= {"metrics": metrics}
    # This goes last: if it says that a run is finished, the other files are.
    write_checkpoint(folder / MODEL_FILE, checkpoint_of(model), model.num_timesteps)
    write_csv(folder / "metrics.csv", metrics)
    write_tensors(folder / _TRAINER_FILE, tensors, **_HEAD, **progress)


def restore(folder: Path, config: TrainConfig) -> tuple[SelfPlayPPO, Metrics]:
    """The model as last saved, or a new one if the run was cut off before its first checkpoint."""
    path = folder / _TRAINER_FILE
    if not path.exists():
        if (folder / "curve.png").exists():  # It is drawn only after a checkpoint.
            raise ValueError(
                f"the run {folder} has lost its {_TRAINER_FILE}: start a new run with --init {folder}"
            )
        return SelfPlayPPO(config), []
    tensors, metadata = read_tensors(path)
    progress = parse_document(metadata, _FORMAT, _VERSION, f"the checkpoint {path}")
    return model_from_state(config, tensors, progress), progress["metrics"]
