"""Training into a run folder, and going on from one."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from tsap_agents._players.names import built_in
from tsap_agents._support.folders import locked, require_empty
from tsap_agents._support.threads import torch_threads
from tsap_agents._training import run_folder
from tsap_agents._training.config import TrainConfig, rename_agents
from tsap_agents._training.ppo import SelfPlayPPO
from tsap_agents._training.supervisor import Supervisor
from tsap_env._support.files import AnyPath


def train(
    config: TrainConfig, out: AnyPath, *, callback: BaseCallback | None = None, progress: bool = True
) -> SelfPlayPPO:
    """Train an agent into the new folder `out`, which `load` then opens.

    Ctrl-C saves a checkpoint before it raises `KeyboardInterrupt`.
    """
    if not isinstance(config, TrainConfig):
        raise TypeError(f"config must be a TrainConfig, such as TrainConfig(steps=1_000_000), not {config!r}")
    folder, advice = Path(out), f", or go on with `tsap train --resume {out}`"
    require_empty(folder, advice)
    # A stored config must find its agents from any working folder.
    config = rename_agents(
        config, lambda name: name if built_in(name) or not Path(name).exists() else str(Path(name).resolve())
    )
    with torch_threads(config.threads):
        # Whatever is wrong with the config shows here, before anything is written.
        supervisor = Supervisor(SelfPlayPPO(config), folder, [], progress)
        with locked(folder):
            require_empty(folder, advice)
            run_folder.begin(folder, config)
            return _learn(supervisor, callback)


def resume(
    run: AnyPath,
    *,
    steps: int | None = None,
    threads: int | None = None,
    device: str | None = None,
    callback: BaseCallback | None = None,
    progress: bool = True,
) -> SelfPlayPPO:
    """Go on from a run's last checkpoint, on new deals. A finished run is left as it is.

    `steps` sets a new total, over which the schedules are stretched.
    """
    folder = Path(run)
    changes: dict[str, Any] = {"steps": steps, "threads": threads, "device": device}
    stored = run_folder.read_config(folder)
    config = replace(stored, **{name: value for name, value in changes.items() if value is not None})
    with locked(folder), torch_threads(config.threads):
        model, metrics = run_folder.restore(folder, config)
        if model.num_timesteps >= config.steps:
            return model
        supervisor = Supervisor(model, folder, metrics, progress)
        if config != stored:
            run_folder.begin(folder, config)
        return _learn(supervisor, callback)


def _learn(supervisor: Supervisor, callback: BaseCallback | None) -> SelfPlayPPO:
    model = supervisor.model
    model.set_logger(supervisor.make_logger())
    callbacks: list[BaseCallback] = [supervisor] if callback is None else [supervisor, callback]
    try:
        with _stopping_cleanly(supervisor):
            # The supervisor writes the logs, after each update and not before it.
            steps, never = model.config.steps - model.num_timesteps, sys.maxsize
            model.learn(steps, callbacks, log_interval=never, reset_num_timesteps=False)
    finally:
        model.logger.close()
        model._custom_logger = False
    if supervisor.interrupted:
        raise KeyboardInterrupt
    return model


@contextmanager
def _stopping_cleanly(supervisor: Supervisor) -> Iterator[None]:
    """Put off Ctrl-C, or a scheduler's SIGTERM, until the weights are not halfway through an update."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    handlers = [
        signal.signal(number, lambda *_: setattr(supervisor, "interrupted", True)) for number in signals
    ]
    try:
        yield
    finally:
        for number, handler in zip(signals, handlers, strict=True):
            signal.signal(number, handler)
