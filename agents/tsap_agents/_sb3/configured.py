"""`MaskablePPO`'s attributes beside a `TrainConfig`: a change to either works, or is refused."""

import io
import warnings
from dataclasses import fields
from pathlib import Path
from typing import Any, Self

from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import FloatSchedule, LinearSchedule
from stable_baselines3.common.vec_env import VecEnv

from tsap_agents._config.config import TrainConfig, games_by_variant
from tsap_agents._learning.learner import UpdateSettings
from tsap_agents._sb3.vec_env import make_vec_env
from tsap_env._support.files import write_atomically

_ATTRIBUTES = (
    *("n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda", "clip_range"),
    *("ent_coef", "vf_coef", "max_grad_norm", "target_kl", "seed"),
)
_BUILT_ONCE = (
    *("network", "network_options", "features", "width", "slot_width", "init"),
    *("objective", "objective_options", "optimizer", "muon_scale", "device"),
)
# What has no meaning for our rollouts, with the value at which nothing is lost.
_UNUSED: dict[str, Any] = {
    "use_sde": False,
    "sde_sample_freq": -1,
    "action_noise": None,
    "rollout_buffer_class": None,
    "rollout_buffer_kwargs": {},
}


def attributes_of(config: TrainConfig) -> dict[str, Any]:
    rate = LinearSchedule(config.learning_rate, config.final_learning_rate, 1.0)
    return {"learning_rate": rate} | {name: getattr(config, name) for name in _ATTRIBUTES}


def evaluation_env(config: TrainConfig) -> VecEnv:
    games = sum(games_by_variant(config).values())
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


class ConfiguredPPO(MaskablePPO):
    """The config, the environment, the seed, the schedules and the zip."""

    _scheduled_ent_coef: float | None

    def __init__(self, policy: Any, env: Any, **keywords: Any) -> None:
        super().__init__(policy, env, **keywords)
        _warn_if_own(self.env)

    @property
    def config(self) -> TrainConfig:
        """What it trains. A new one holds from the next rollout, and its `threads` and `processes` from the
        next `learn`. One with another network, objective, optimizer or device is refused."""
        return vars(self)["config"]

    @config.setter
    def config(self, new: TrainConfig) -> None:
        if not isinstance(new, TrainConfig):
            raise TypeError(f"config must be a TrainConfig, not {new!r}")
        changed = {
            one.name for one in fields(new) if getattr(new, one.name) != getattr(self.config, one.name)
        }
        if fixed := [name for name in _BUILT_ONCE if name in changed]:
            raise ValueError(f"{' and '.join(fixed)} cannot change in a model that is built: make a new one")
        self._adopt(new)
        vars(self)["config"] = new
        for name, value in attributes_of(new).items():
            if changed & {name, f"final_{name}"}:
                setattr(self, name, value)
        if changed & {"ent_coef", "final_ent_coef"}:
            self._scheduled_ent_coef = self.ent_coef

    def _adopt(self, config: TrainConfig) -> None:
        raise NotImplementedError

    def save(self, path: Any, exclude: Any = None, include: Any = None) -> None:
        """Write a zip as `MaskablePPO.save` does. It replaces a file of that name, once it is whole."""
        if isinstance(path, io.IOBase):
            return super().save(path, exclude, include)  # type: ignore[arg-type]
        path, content = Path(path).expanduser(), io.BytesIO()
        super().save(content, exclude, include)
        path.parent.mkdir(parents=True, exist_ok=True)
        return write_atomically(path if path.suffix else path.with_suffix(".zip"), content.getvalue())

    @classmethod
    def load(cls, path: Any, env: Any = None, *arguments: Any, **keywords: Any) -> Self:
        """Open a zip that `save` wrote. It is a pickle, and can run any code.

        It takes what `MaskablePPO.load` takes. A keyword, such as `target_kl=0.01`, sets that attribute.

        Returns:
            The model, which can `learn` on with no environment.
        """
        config, path = (
            keywords.pop("config", None),
            path if isinstance(path, io.IOBase) else Path(path).expanduser(),
        )
        model = super().load(path, env, *arguments, **keywords)
        if config is not None:
            given = {name: getattr(model, name) for name in keywords.keys() & attributes_of(config).keys()}
            model.config = config
            vars(model).update(given)
        if model.env is None:
            model.env = evaluation_env(model.config)
        if "ent_coef" in keywords.keys() | (keywords.get("custom_objects") or {}).keys():
            model._scheduled_ent_coef = None
        if own := keywords.keys() & vars(model.config).keys() - {*attributes_of(model.config), "device"}:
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

    def _unused_attributes(self) -> list[str]:
        games = sum(games_by_variant(self.config).values())
        ours = self.env is not None and self.n_envs == self.env.num_envs  # A user's has had its own warning.
        return [
            f"{name} has no effect on SelfPlayPPO, which makes its own rollouts"
            for name, harmless in (_UNUSED | ({} if ours else {"n_envs": games})).items()
            if getattr(self, name) != harmless
        ]

    def _setup_schedules(self) -> None:
        self._setup_lr_schedule()
        self._scheduled_rate = self.learning_rate
        self.clip_range = FloatSchedule(self.clip_range)
        vars(self).setdefault("_scheduled_ent_coef", self.ent_coef)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_warned", "_scheduled_rate"]

    def _follow_schedules(self, rollout_size: int) -> UpdateSettings:
        """The attributes as they stand for this update."""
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
        scheduled = {
            "clip_range": FloatSchedule(self.clip_range)(remaining),
            "clip_range_vf": None
            if self.clip_range_vf is None
            else FloatSchedule(self.clip_range_vf)(remaining),
            "ent_coef": self.ent_coef,
        }
        for name, value in scheduled.items():
            if value is not None:
                self.logger.record(f"train/{name}", value)
        return UpdateSettings(
            progress=1 - remaining,
            learning_rates=[group["lr"] for group in self.policy.optimizer.param_groups],
            n_epochs=self.n_epochs,
            batch_size=self.batch_size,
            sure_share=self.config.sure_share,
            normalize_advantage=self.normalize_advantage,
            max_grad_norm=self.max_grad_norm,
            target_kl=self.target_kl,
            coefficients=scheduled | {"vf_coef": self.vf_coef},
        )
