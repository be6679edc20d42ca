"""Stable-Baselines3's callbacks, called from the trainer's loop."""

import time
from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback
from stable_baselines3.common.utils import safe_mean

from tsap_agents._learning.trainer import Listener
from tsap_agents._sb3.views import RolloutView, StepView, episodes_in

if TYPE_CHECKING:
    from tsap_agents._sb3.ppo import SelfPlayPPO


class Callbacks(Listener):
    """Keeps a model in step with its trainer, calls the callback, and passes on what the callback changes."""

    def __init__(self, model: "SelfPlayPPO", callback: BaseCallback, total_steps: int) -> None:
        self._model, self._trainer, self._total_steps = model, model._learner, total_steps
        self._callback, self._episodes = callback, cast(deque, model.ep_info_buffer)
        # This is what Stable-Baselines3 makes of None.
        self._is_idle = isinstance(callback, ConvertCallback) and callback.callback is None

    def before_rollout(self) -> None:
        self._callback.on_rollout_start()
        self._model._steer_trainer(self._model._current_progress_remaining)
        self._share_changes()

    def after_step(self, step: int) -> bool:
        self._model.num_timesteps = self._trainer.steps
        if self._is_idle:
            return True
        view = StepView(self._trainer.collectors, step, self._seconds())
        self._callback.update_locals(view.locals())
        go_on = self._callback.on_step()
        self._write_back(view)
        self._episodes.extend(view.episodes)
        return go_on

    def after_targets(self) -> None:
        model, trainer = self._model, self._trainer
        episodes = self._episodes
        if self._is_idle:
            episodes.extend(episodes_in(trainer.rollouts, episodes.maxlen, self._seconds()))
        model.logger.record("rollout/ep_len_mean", trainer.logs["rollout/ep_len_mean"])
        if episodes:
            model.logger.record("rollout/ep_rew_mean", safe_mean([episode["r"] for episode in episodes]))
        model.rollout_buffer = view = RolloutView(trainer.rollouts)
        if not self._is_idle:
            self._callback.update_locals({"rollout_buffer": view})
            self._callback.on_rollout_end()
            self._write_back(view)
        model._steer_trainer(trainer.remaining(self._total_steps))
        self._share_changes()

    def after_update(self) -> None:
        """What the callback has logged under train/ or rollout/ goes into the run's metrics too."""
        logger = self._model.logger
        self._model._note_update()
        for name, value in logger.name_to_value.items():
            if name.startswith(("train/", "rollout/")) and np.ndim(value) == 0 and not isinstance(value, str):
                self._trainer.logs.setdefault(name, float(value))
        logger.dump(self._model.num_timesteps)

    def _seconds(self) -> float:
        return (time.time_ns() - self._model.start_time) / 1e9

    def _share_changes(self) -> None:
        trainer = self._trainer
        if not self._is_idle and not trainer.needs_new_games:
            trainer.use(trainer.network, trainer.optimizer, trainer.objective)

    def _write_back(self, view: StepView | RolloutView) -> None:
        if view.write_back() and self._trainer.team.size > 1:
            raise ValueError(
                "a callback changed rewards, advantages or returns, but sees only the first process's: "
                "use shaped_reward or an objective, which every process runs, or processes=1"
            )


def as_list(given: Any) -> list[BaseCallback]:
    """The callbacks in what `train` was given: one, a function, or a list of those."""
    if isinstance(given, BaseCallback):
        return [given]
    if callable(given):
        return [ConvertCallback(given)]
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise TypeError(f"callback must be a callback, a list of them or a function, not {given!r}")
    return [callback for item in given for callback in as_list(item)]
