"""The model that stands for a run's trainer: for callbacks, for `next_opponents`, and as `train`'s result."""

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import Logger, configure

from tsap_agents._learning.trainer import Trainer
from tsap_agents._sb3.callbacks import Callbacks, as_list
from tsap_agents._sb3.ppo import SelfPlayPPO


def model_of(trainer: Trainer) -> SelfPlayPPO:
    """The one model of this trainer."""
    if trainer.model is None:
        trainer.model = SelfPlayPPO(trainer.config, _trainer=trainer)
    return trainer.model


@contextmanager
def calling_back(trainer: Trainer, given: Any, log_folder: Path) -> Iterator[Callbacks]:
    """Do for the callbacks what `MaskablePPO.learn` does before and after its loop."""
    model, callbacks = model_of(trainer), None if given is None else as_list(given)
    has_tensorboard = callbacks and importlib.util.find_spec("tensorboard")
    model.set_logger(configure(str(log_folder), ["tensorboard"]) if has_tensorboard else Logger(None, []))
    try:
        steps_left = trainer.config.steps - trainer.steps
        total_timesteps, callback = model._setup_learn(steps_left, callbacks, reset_num_timesteps=False)
        callback.on_training_start({"self": model, "total_timesteps": total_timesteps}, {})
        yield Callbacks(model, callback, total_timesteps)
        callback.on_training_end()
    finally:
        model.logger.close()
        model._custom_logger = False  # Stable-Baselines3 has no public way to take a logger back.
