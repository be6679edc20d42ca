"""A run's checkpoints. Its files are checked against each other before any is written."""

import hashlib
import json
import shutil
from contextlib import nullcontext, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import torch

from tsap_agents._config.config import TrainConfig
from tsap_agents._config.old_defaults import completed, upgraded
from tsap_agents._config.settings import as_stored
from tsap_agents._players.names import MODEL_FILE
from tsap_agents._runs import agent_files
from tsap_agents._runs.run_record import (
    CONFIG_FILE,
    CURVE_FILE,
    FORMAT,
    METRICS_FILE,
    RECORD_FILE,
    TRAINER_FILE,
    VERSION,
    RunRecord,
    differences,
)
from tsap_agents._runs.state import checkpoint_of, model_from_state, state_of
from tsap_agents._sb3.ppo import SelfPlayPPO
from tsap_agents._support.csv import read_csv, write_csv
from tsap_agents._support.folders import unless_refused
from tsap_agents._support.shell import command_line
from tsap_agents.networks._storage import read_tensors, write_checkpoint, write_tensors
from tsap_env._support.files import parse_document, read_text

TENSORBOARD_FOLDER = "tensorboard"
_DESCRIPTION_FILE = Path(MODEL_FILE).with_suffix(".json").name

Metrics = list[dict[str, Any]]


class Restored(NamedTuple):
    """`outdated` names the files that are missing, damaged or behind the trainer's file."""

    model: SelfPlayPPO
    metrics: Metrics
    outdated: list[str]


def save(record: RunRecord, model: SelfPlayPPO, metrics: Metrics) -> None:
    """All that resuming needs is in one file. It goes first, since the others can be made again from it."""
    tensors, progress = state_of(model)
    is_last = model.num_timesteps >= record.settings["steps"]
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
        write_results(record.folder, model, metrics)


def write_results(folder: Path, model: SelfPlayPPO, metrics: Metrics) -> None:
    write_checkpoint(folder / MODEL_FILE, checkpoint_of(model), model.num_timesteps)
    with unless_refused("the next checkpoint writes it, and so does resuming the run"):
        write_csv(folder / METRICS_FILE, metrics)


def _digest(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def restore(record: RunRecord, config: TrainConfig) -> Restored:
    """The model as last saved, or a new one if the run was cut off before its first checkpoint."""
    folder, path = record.folder, record.folder / TRAINER_FILE
    if not path.exists():
        _require_untrained(folder)
        return Restored(SelfPlayPPO(config), [], [])
    tensors, metadata = read_tensors(path)
    progress = parse_document(metadata, FORMAT, VERSION, f"the checkpoint {path}")
    if not isinstance(progress.get("metrics"), list) or not isinstance(progress.get("steps"), int):
        raise ValueError(f"the checkpoint {path} is damaged: it does not say how far the run has come")
    trained_with = upgraded(
        progress.get("settings", record.settings), progress["format_version"], of_a_run=True
    )
    _require_same(record.settings, completed(trained_with), path)
    is_described = _check_description(folder / _DESCRIPTION_FILE, config)
    try:
        model = model_from_state(config, tensors, progress)
    except KeyError as error:
        raise ValueError(f"the checkpoint {path} is damaged: it has no {error}") from None
    except ValueError as error:
        raise ValueError(f"cannot go on from {path}: {error}") from None
    current = {
        MODEL_FILE: _check_model(folder / MODEL_FILE, model, progress),
        _DESCRIPTION_FILE: is_described,
        METRICS_FILE: _steps_in_metrics(folder)
        == max((row["steps"] for row in progress["metrics"]), default=0),
    }
    return Restored(
        model, progress["metrics"], [name for name, is_current in current.items() if not is_current]
    )


def _require_same(settings: dict[str, Any], stored: dict[str, Any], path: Path) -> None:
    if found := "; ".join(differences(settings, stored).values()):
        raise ValueError(f"the settings of the run {path.parent} are not those of {path}: {found}")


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
    _require_same({key: ours.get(key) for key in stored}, stored, path)
    return True


def _check_model(path: Path, model: SelfPlayPPO, progress: dict[str, Any]) -> bool:
    """Whether the model file is up to date. One that holds other weights than this run's is refused."""
    try:
        weights, steps = _read_model(path)
    except ValueError:  # Missing or damaged, and so no loss.
        return False
    ours = checkpoint_of(model).network.state_dict()
    if weights.keys() == ours.keys() and all(torch.equal(weights[name], ours[name].cpu()) for name in ours):
        return True
    if _digest(path) == progress.get("previous_model"):
        return False
    trained = "" if steps is None else f" It was trained for {steps:,} steps."
    raise ValueError(
        f"{path} holds other weights than the run's {TRAINER_FILE}, and would be replaced.{trained} "
        f"Move it away to go on from step {model.num_timesteps:,}"
    )


def clear_if_untrained(folder: Path) -> None:
    """Take back the files of a new run that failed before it had learned anything, to free its folder."""
    with suppress(OSError, ValueError):
        if (folder / TRAINER_FILE).exists() and _read_model(folder / TRAINER_FILE)[1] != 0:
            return
        for name in (TRAINER_FILE, MODEL_FILE, _DESCRIPTION_FILE, METRICS_FILE, CURVE_FILE, CONFIG_FILE):
            (folder / name).unlink(missing_ok=True)
        for name in (agent_files.FOLDER, TENSORBOARD_FOLDER):
            shutil.rmtree(folder / name, ignore_errors=True)
        (folder / RECORD_FILE).unlink(missing_ok=True)
