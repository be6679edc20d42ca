"""A run's checkpoints. Its files are checked against each other before any is written."""

import hashlib
import json
import shutil
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import torch

from tsap_agents._config.config import TrainConfig
from tsap_agents._config.settings import as_stored, config_from
from tsap_agents._config.start import new_network
from tsap_agents._learning.trainer import Trainer
from tsap_agents._migrations.runs import lacks_outputs, upgrade_progress
from tsap_agents._players.names import MODEL_FILE
from tsap_agents._players.trust import Trust
from tsap_agents._runs import agent_files
from tsap_agents._runs.run_record import (
    CONFIG_FILE,
    CURVE_FILE,
    FORMAT,
    METRICS_FILE,
    RECORD_FILE,
    SOURCE_FOLDER,
    TRAINER_FILE,
    VERSION,
    RunRecord,
    differences,
)
from tsap_agents._runs.state import state_of, trainer_from_state
from tsap_agents._support.csv import read_csv, write_csv
from tsap_agents._support.folders import unless_refused
from tsap_agents._support.shell import command_line
from tsap_agents.networks._network import weights_of
from tsap_agents.networks._storage import read_tensors, write_checkpoint, write_tensors
from tsap_env._support.files import parse_document, read_text

TENSORBOARD_FOLDER = "tensorboard"
_DESCRIPTION_FILE = Path(MODEL_FILE).with_suffix(".json").name

Metrics = list[dict[str, Any]]


class Restored(NamedTuple):
    """`outdated` names the files that are missing, damaged or behind the trainer's file."""

    trainer: Trainer
    metrics: Metrics
    outdated: list[str]


def save(record: RunRecord, trainer: Trainer, metrics: Metrics) -> None:
    """Write a checkpoint. The trainer's file goes first, since the others can be made again from it."""
    tensors, progress = state_of(trainer)
    is_last = trainer.steps >= record.config.steps
    with nullcontext() if is_last else unless_refused("this checkpoint is skipped"):
        write_tensors(
            record.folder / TRAINER_FILE,
            tensors,
            format=FORMAT,
            format_version=VERSION,
            **progress,
            metrics=metrics,
            settings=record.settings,
            previous_model=_digest(record.folder / MODEL_FILE),  # Which stays if we are killed here.
        )
        write_results(record.folder, trainer, metrics)


def write_results(folder: Path, trainer: Trainer, metrics: Metrics) -> None:
    write_checkpoint(folder / MODEL_FILE, trainer.checkpoint(trainer.network), trainer.steps)
    with unless_refused("the next checkpoint writes it, and so does resuming the run"):
        write_csv(folder / METRICS_FILE, metrics)


def _digest(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def restore(record: RunRecord, config: TrainConfig, trust: Trust) -> Restored:
    """The trainer as last saved, or a new one if the run was cut off before its first checkpoint."""
    folder, path = record.folder, record.folder / TRAINER_FILE
    if not path.exists():
        _require_untrained(folder)
        return Restored(Trainer(config, new_network(config, trust), trust), [], [])
    tensors, metadata = read_tensors(path)
    progress = parse_document(metadata, FORMAT, VERSION, f"the checkpoint {path}")
    if not isinstance(progress.get("metrics"), list) or not isinstance(progress.get("steps"), int):
        raise ValueError(f"the checkpoint {path} is damaged: it does not say how far the run has come")
    try:
        progress = upgrade_progress(progress, record.settings)
        _require_same(differences(record.config, config_from(progress["settings"])).values(), path)
        is_described = _check_description(folder / _DESCRIPTION_FILE, config)
        trainer = trainer_from_state(config, tensors, progress, trust)
    except KeyError as error:
        raise ValueError(f"the checkpoint {path} is damaged: it has no {error}") from None
    except ValueError as error:
        raise ValueError(f"cannot go on from {path}: {error}") from None
    last_row = max((row["steps"] for row in progress["metrics"]), default=0)
    current = {
        MODEL_FILE: _check_model(folder / MODEL_FILE, trainer, progress),
        _DESCRIPTION_FILE: is_described,
        METRICS_FILE: _steps_in_metrics(folder) == last_row,
    }
    return Restored(
        trainer, progress["metrics"], [name for name, is_current in current.items() if not is_current]
    )


def _require_same(found_differences: Iterable[str], path: Path) -> None:
    if found := "; ".join(found_differences):
        raise ValueError(f"the run's settings are not those of {path.name}: {found}")


def _read_model(path: Path) -> tuple[dict[str, torch.Tensor], int | None]:
    """The weights, and the steps that they were trained for. None if that cannot be told."""
    tensors, metadata = read_tensors(path)
    try:
        return tensors, int(json.loads(metadata)["steps"])
    except (ValueError, KeyError, TypeError):
        return tensors, None


def _steps_in_metrics(folder: Path) -> int | None:
    try:
        return max((int(row["steps"]) for row in read_csv(folder / METRICS_FILE)), default=None)
    except (OSError, ValueError, KeyError):
        return None


def _require_untrained(folder: Path) -> None:
    model = folder / MODEL_FILE
    lost = f"the run {folder} has lost its {TRAINER_FILE}, and starting it again would replace"
    if model.exists() and _read_model(model)[1] != 0:
        advice = command_line("tsap", "train", "--init", folder)
        raise ValueError(f"{lost} its trained model. Start a new run from that model: {advice}")
    if (folder / CURVE_FILE).exists() or (
        (folder / METRICS_FILE).exists() and _steps_in_metrics(folder) != 0
    ):
        advice = command_line("tsap", "train", "--config", folder / CONFIG_FILE)
        raise ValueError(f"{lost} its learning curve. Repeat it in a new folder: {advice}")


def _check_description(path: Path, config: TrainConfig) -> bool:
    """Whether model.json can be read. One that describes another training is refused."""
    try:
        description = dict(json.loads(read_text(path, "checkpoint's description")))
        stored = dict(description["rules"]) | {key: description[key] for key in ("memory", "reward")}
    except (ValueError, KeyError, TypeError, RecursionError):
        return False
    ours = as_stored(asdict(config.rules)) | {"memory": config.memory, "reward": config.reward}
    differing = [key for key in stored if ours.get(key) != stored[key]]
    _require_same((f"{key} is {ours.get(key)!r}, not {stored[key]!r}" for key in differing), path)
    return True


def _check_model(path: Path, trainer: Trainer, progress: dict[str, Any]) -> bool:
    """Whether the model file is up to date. One that holds other weights than this run's is refused."""
    try:
        weights, steps = _read_model(path)
    except ValueError:  # Missing or damaged, and so no loss.
        return False
    ours = weights_of(trainer.network)
    if weights.keys() == ours.keys() and all(torch.equal(weights[name], ours[name].cpu()) for name in ours):
        return not lacks_outputs(progress)
    if _digest(path) == progress.get("previous_model"):
        return False
    trained = "" if steps is None else f" It was trained for {steps:,} steps."
    raise ValueError(
        f"{path} holds other weights than the run's {TRAINER_FILE}, and would be replaced.{trained} "
        f"Move it away to go on from step {trainer.steps:,}"
    )


def clear_if_untrained(folder: Path) -> None:
    """Take back the files of a new run that failed before it had learned anything, to free its folder."""
    with suppress(OSError, ValueError):
        if (folder / TRAINER_FILE).exists() and _read_model(folder / TRAINER_FILE)[1] != 0:
            return
        for name in (TRAINER_FILE, MODEL_FILE, _DESCRIPTION_FILE, METRICS_FILE, CURVE_FILE, CONFIG_FILE):
            (folder / name).unlink(missing_ok=True)
        for name in (agent_files.FOLDER, SOURCE_FOLDER, TENSORBOARD_FOLDER):
            shutil.rmtree(folder / name, ignore_errors=True)
        (folder / RECORD_FILE).unlink(missing_ok=True)
