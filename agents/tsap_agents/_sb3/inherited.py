"""What `SelfPlayPPO` inherits from `MaskablePPO`: each part works as there, or warns that it does not."""

import warnings
from typing import Any, Self

from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.type_aliases import MaybeCallback
from stable_baselines3.common.utils import FloatSchedule
from stable_baselines3.common.vec_env import VecEnv

from tsap_agents._config.config import TrainConfig, games_by_variant
from tsap_agents._learning.loss import Coefficients
from tsap_agents._players.vec_env import make_vec_env

# What has no meaning for our rollouts, with the value at which nothing is lost.
_UNUSED: dict[str, Any] = {
    "use_sde": False,
    "sde_sample_freq": -1,
    "action_noise": None,
    "rollout_buffer_class": None,
    "rollout_buffer_kwargs": {},
}


def evaluation_env(config: TrainConfig, games: int) -> VecEnv:
    env = make_vec_env(games, rules=config.rules, memory=config.memory, reward=config.reward)
    env._is_for_evaluation = True  # type: ignore[attr-defined]
    return env


def _warn_if_own(env: VecEnv | None) -> None:
    if env is not None and not vars(env).get("_is_for_evaluation"):
        warnings.warn(
            "SelfPlayPPO plays the games of its config, and does not train on this environment. Use the "
            "config's rules, opponents and shaped_reward, or train a stock MaskablePPO on the environment",
            stacklevel=4,
        )


class Inherited(MaskablePPO):
    """The environment, the seed and the schedules."""

    config: TrainConfig
    _scheduled_ent_coef: float | None

    def __init__(self, policy: Any, env: Any, **keywords: Any) -> None:
        super().__init__(policy, env, **keywords)
        _warn_if_own(self.env)

    @classmethod
    def load(cls, path: Any, env: Any = None, *arguments: Any, **keywords: Any) -> Self:
        """Open a zip that `save` wrote. It is a pickle, and can run any code.

        It takes what `MaskablePPO.load` takes. A keyword, such as `target_kl=0.01`, sets that attribute.

        Returns:
            The model, which can `learn` on with no environment.
        """
        model = super().load(path, env, *arguments, **keywords)
        if model.env is None:
            model.env = evaluation_env(model.config, sum(games_by_variant(model.config).values()))
        if "ent_coef" in keywords.keys() | (keywords.get("custom_objects") or {}).keys():
            model._scheduled_ent_coef = None
        own = keywords.keys() & vars(model.config).keys() - vars(cls(_init_setup_model=False)).keys()  # type: ignore[call-arg]
        if own:
            warnings.warn(
                f"{' and '.join(sorted(own))} must be changed in the config: "
                "model.config = dataclasses.replace(model.config, ...)",
                stacklevel=2,
            )
        return model

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        """Set what `get_env` returns. It warns, as the environment is not trained on."""
        super().set_env(env, force_reset)
        _warn_if_own(self.env)

    def set_random_seed(self, seed: int | None = None) -> None:
        """Seed the global generators as `MaskablePPO` does, and the deals and actions of later rollouts."""
        super().set_random_seed(seed)
        self.seed = self.seed if seed is None else seed

    @property
    def _seed(self) -> int:
        return self.config.seed if self.seed is None else self.seed

    def _setup_learn(
        self, total_timesteps: int, callback: MaybeCallback = None, *arguments: Any, **keywords: Any
    ) -> tuple[int, BaseCallback]:
        self._warned: set[str] = set()
        return super()._setup_learn(total_timesteps, callback, *arguments, **keywords)

    def _warn_of_unused(self) -> None:
        games = sum(games_by_variant(self.config).values())
        ours = self.env is not None and self.n_envs == self.env.num_envs  # A user's has had its own warning.
        for name, harmless in (_UNUSED | ({} if ours else {"n_envs": games})).items():
            if getattr(self, name) != harmless and name not in self._warned:
                self._warned.add(name)
                warnings.warn(
                    f"{name} has no effect on SelfPlayPPO, which makes its own rollouts", stacklevel=4
                )

    def _setup_schedules(self) -> None:
        self._setup_lr_schedule()
        self._scheduled_rate = self.learning_rate
        self.clip_range = FloatSchedule(self.clip_range)
        vars(self).setdefault("_scheduled_ent_coef", self.ent_coef)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_warned", "_scheduled_rate"]

    def _follow_schedules(self, rollout_size: int) -> Coefficients:
        """Set the learning rate, and give the loss's coefficients for this update."""
        # As it stood before this rollout, so that the last update has a rate above zero.
        remaining = min(self._current_progress_remaining + rollout_size / self._total_timesteps, 1.0)
        self._current_progress_remaining = remaining
        if self.learning_rate is not self._scheduled_rate:
            self._setup_schedules()
        self._update_learning_rate(self.policy.optimizer)
        if self.ent_coef == self._scheduled_ent_coef:
            first, last = self.config.ent_coef, self.config.final_ent_coef
            self.ent_coef = self._scheduled_ent_coef = last + (first - last) * remaining
        else:  # The user has set it, which ends its schedule.
            self._scheduled_ent_coef = None
        coefficients = Coefficients(
            FloatSchedule(self.clip_range)(remaining),
            None if self.clip_range_vf is None else FloatSchedule(self.clip_range_vf)(remaining),
            self.ent_coef,
            self.vf_coef,
            self.normalize_advantage,
        )
        for name in "clip_range", "clip_range_vf", "ent_coef":
            if getattr(coefficients, name) is not None:
                self.logger.record(f"train/{name}", getattr(coefficients, name))
        return coefficients
