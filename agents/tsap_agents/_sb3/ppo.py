"""The trainer as a Stable-Baselines3 model."""

import io
import warnings
from dataclasses import fields
from pathlib import Path
from typing import Any, Self

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.type_aliases import MaybeCallback
from stable_baselines3.common.utils import FloatSchedule, LinearSchedule
from stable_baselines3.common.vec_env import VecEnv

from tsap_agents._config.config import TrainConfig, changed, games_by_variant, require_config
from tsap_agents._config.hardware import torch_device
from tsap_agents._config.launcher import is_follower
from tsap_agents._config.start import new_network
from tsap_agents._learning.connecting import join_launched
from tsap_agents._learning.processes import follow, leading
from tsap_agents._learning.trainer import Trainer
from tsap_agents._migrations.models import upgrade_pickled_model
from tsap_agents._players.trust import NO_TRUST
from tsap_agents._sb3.callbacks import Callbacks
from tsap_agents._sb3.policy import SlotPolicy
from tsap_agents._sb3.vec_env import make_vec_env
from tsap_agents.networks._agent import NetworkAgent
from tsap_agents.networks._network import seeded
from tsap_agents.networks._storage import check_outputs, checked_outputs
from tsap_env import Rules
from tsap_env._support.files import write_atomically
from tsap_env._support.seeds import derive_seed

# The settings that are also attributes of a MaskablePPO. A change to the attribute takes effect.
_PLAIN_ATTRIBUTES = (
    *("n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda"),
    *("normalize_advantage", "vf_coef", "max_grad_norm", "target_kl"),
)
_ATTRIBUTES = (*_PLAIN_ATTRIBUTES, "clip_range", "clip_range_vf", "ent_coef", "seed")
_BUILT_ONCE = (
    *("network", "network_options", "features", "width", "slot_width", "init"),
    *("objective", "objective_options", "optimizer", "muon_scale", "device"),
)
# Attributes that have no meaning for our rollouts, each with the value at which nothing is lost.
_UNUSED: dict[str, Any] = {
    "use_sde": False,
    "sde_sample_freq": -1,
    "action_noise": None,
    "rollout_buffer_class": None,
    "rollout_buffer_kwargs": {},
}


class SelfPlayPPO(MaskablePPO):
    """A `MaskablePPO` that trains as `train` does, with no run folder: `SelfPlayPPO(config).learn(steps)`.

    Callbacks, loggers, `predict`, `save` and `load` work as usual. So do changes to its attributes, such as
    `ent_coef` or `target_kl`. It plays the games of its config, and warns if it is given an environment.
    `get_env()` is one seat against `counter`, for evaluation.

    Args:
        config: what to train, and how. None is the default config.
        policy: the policy's class, which `load` passes. To change the network, use `config.network`.
        env: an environment for `get_env()`. It is not trained on.
        device: a torch device, in place of the config's.
        verbose: 1 prints the logs.
        tensorboard_log: a folder for TensorBoard's logs.

    Raises:
        ValueError: the config's network, objective, `init` or hooks cannot be opened, or do not fit.
    """

    policy: SlotPolicy
    rollout_buffer: Any
    _learner: Trainer  # Saved zips know the objective as `_learner.objective`.
    _scheduled_ent_coef: float | None  # Once `ent_coef` differs from this, the user has set it.

    def __init__(
        self,
        config: TrainConfig | None = None,
        *,
        policy: type[SlotPolicy] = SlotPolicy,
        env: VecEnv | None = None,
        device: torch.device | str | None = None,
        verbose: int = 0,
        tensorboard_log: str | None = None,
        _init_setup_model: bool = True,
        _trainer: Trainer | None = None,
    ) -> None:
        config = TrainConfig() if config is None else require_config(config)
        vars(self)["config"] = config  # Stable-Baselines3 saves and loads this dict, past the property.
        super().__init__(
            policy,
            _evaluation_env(config) if env is None and _init_setup_model else env,  # type: ignore[arg-type]
            **_attributes_of(config),
            device=torch_device(device or config.device),
            verbose=verbose,
            tensorboard_log=tensorboard_log and str(Path(tensorboard_log).expanduser()),
            _init_setup_model=False,
        )
        _warn_if_users_env(self.env)
        if _init_setup_model:
            self._wrap(_trainer or Trainer(self._on_device(config), new_network(config, NO_TRUST)))

    def _wrap(self, trainer: Trainer) -> None:
        network, config = trainer.network, self.config
        self.policy_kwargs = {
            "kind": type(network),
            "rules": config.rules,
            "options": network._options,
            "muon_scale": config.muon_scale if config.optimizer == "muon" else None,
        }
        self._make_policy(network=network)
        self.policy.optimizer, self._learner, trainer.model = trainer.optimizer, trainer, self
        self.num_timesteps, self._n_updates = trainer.steps, trainer.epochs

    def _setup_model(self) -> None:
        """Build what `load` then fills with the saved weights. It seeds no global generator."""
        with seeded(derive_seed(self.config.seed, "weights")):
            self._make_policy()
        self._make_trainer()

    def _make_policy(self, **given: Any) -> None:
        self._setup_lr_schedule()
        self.clip_range = FloatSchedule(self.clip_range)
        vars(self).setdefault("_scheduled_ent_coef", self.ent_coef)  # Unless `load` has set it.
        spaces = self.observation_space, self.action_space
        policy = self.policy_class(*spaces, self.lr_schedule, **self.policy_kwargs, **given)
        self.policy, self.rollout_buffer = policy.to(self.device), None  # type: ignore[assignment]

    def _make_trainer(self) -> None:
        self._learner = Trainer(self._on_device(self.config), self.policy.network)
        self._learner.steps, self._learner.model = self.num_timesteps, self
        self._learner.optimizer = self.policy.optimizer

    def _on_device(self, config: TrainConfig) -> TrainConfig:
        return changed(config, device=str(self.device))

    def learn(  # type: ignore[override]
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int = 1,
        tb_log_name: str = "MaskablePPO",
        reset_num_timesteps: bool = True,
        use_masking: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        """Train, on the config's `threads` and `processes`. It takes what `MaskablePPO.learn` takes.

        Returns:
            The model itself.
        """
        if is_follower(self.config.processes):
            self._wrap(follow(join_launched(self.config.processes)))
            return self
        with leading(self._learner):
            logging = log_interval, tb_log_name
            return super().learn(
                total_timesteps, callback, *logging, reset_num_timesteps, use_masking, progress_bar
            )

    def collect_rollouts(
        self,
        env: VecEnv,
        callback: BaseCallback,
        rollout_buffer: Any,
        n_rollout_steps: int,
        use_masking: bool = True,
    ) -> bool:
        """Play `n_rollout_steps` decisions in each of the config's games. `learn` calls this.

        Args:
            env: not used.
            callback: it finds `MaskablePPO`'s locals, with a row for each game.
            rollout_buffer: not used. Afterwards `self.rollout_buffer` shows the rollout.
            n_rollout_steps: decisions in each game.
            use_masking: must be True.

        Returns:
            False if the callback stopped the training.
        """
        if not use_masking:
            raise ValueError("SelfPlayPPO needs use_masking=True: in training an illegal action is an error")
        trainer, listener = self._learner, Callbacks(self, callback, self._total_timesteps)
        listener.before_rollout()
        trainer.config = changed(trainer.config, n_steps=n_rollout_steps)
        if not trainer.collect(listener):
            return False
        trainer.make_targets()
        listener.after_targets()
        return True

    def train(self) -> None:
        """Update the network from the last rollout. `learn` calls this."""
        remaining = self._learner.remaining(self._total_timesteps)
        self._steer_trainer(remaining)
        self._learner.update(remaining)
        self._note_update()

    def _steer_trainer(self, remaining: float) -> None:
        """Give the trainer the attributes as they stand, with their schedules at `remaining`."""
        trainer, self._current_progress_remaining = self._learner, remaining
        rate = FloatSchedule(self.learning_rate)(remaining)
        values = {name: getattr(self, name) for name in _PLAIN_ATTRIBUTES} | {
            "learning_rate": rate,
            "final_learning_rate": rate,
            "clip_range": FloatSchedule(self.clip_range)(remaining),
            "clip_range_vf": self.clip_range_vf and FloatSchedule(self.clip_range_vf)(remaining),
            "seed": self.config.seed if self.seed is None else self.seed,
        }
        if self.ent_coef != self._scheduled_ent_coef:
            self._scheduled_ent_coef = None
            values |= {"ent_coef": self.ent_coef, "final_ent_coef": self.ent_coef}
        trainer.config = changed(trainer.config, **values)
        trainer.steps, trainer.epochs = self.num_timesteps, self._n_updates
        trainer.optimizer = self.policy.optimizer  # A user may have replaced it.
        trainer.warn(self._unused_attributes())

    def _note_update(self) -> None:
        logs = self._learner.logs
        self._n_updates = self._learner.epochs
        if self._scheduled_ent_coef is not None:
            self.ent_coef = self._scheduled_ent_coef = logs["train/ent_coef"]
        for name, value in logs.items():
            if name.startswith("train/"):
                self.logger.record(name, value)

    def _unused_attributes(self) -> list[str]:
        unused = [name for name, harmless in _UNUSED.items() if getattr(self, name) != harmless]
        games = sum(games_by_variant(self.config).values())
        if self.env is None or self.n_envs not in (games, self.env.num_envs):
            unused.append("n_envs")
        return [f"{name} has no effect on SelfPlayPPO, which makes its own rollouts" for name in unused]

    def snapshot(self, rules: Rules | None = None, sample: bool = False, **rule_fields: Any) -> NetworkAgent:
        """An agent with a copy of the present weights. Further training does not change it.

        Args:
            rules: the rules that it will play under. None is the config's.
            sample: it draws its actions from its policy, and does not take the likeliest.
            **rule_fields: fields of `Rules`, such as `players=4`.

        Returns:
            An `Agent` with `assess`, as `load` gives.
        """
        agent = self._learner.snapshot(Rules.resolve(rules or self.config.rules, **rule_fields), sample)
        agent._origin = self._learner.checkpoint(agent.network), []  # So `evaluate` gives it its own memory.
        return agent

    @property
    def config(self) -> TrainConfig:
        """What it trains. You can set a new config, unless it has another network, objective, optimizer or
        device. It holds from the next rollout, and its `threads` and `processes` from the next `learn`."""
        return vars(self)["config"]

    @config.setter
    def config(self, new: TrainConfig) -> None:
        names = [declared.name for declared in fields(require_config(new))]
        differing = {name for name in names if getattr(new, name) != getattr(self.config, name)}
        if fixed := [name for name in _BUILT_ONCE if name in differing]:
            raise ValueError(f"{' and '.join(fixed)} cannot change in a model that is built: make a new one")
        self._learner.configure(self._on_device(new))
        vars(self)["config"] = new
        for name, value in _attributes_of(new).items():
            if differing & {name, f"final_{name}"}:
                setattr(self, name, value)
        if differing & {"ent_coef", "final_ent_coef"}:
            self._scheduled_ent_coef = self.ent_coef

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        """Set what `get_env` returns. It warns, as the environment is not trained on."""
        super().set_env(env, force_reset)
        _warn_if_users_env(self.env)

    def set_random_seed(self, seed: int | None = None) -> None:
        """Seed the global generators as `MaskablePPO` does, and the deals and actions of later rollouts."""
        super().set_random_seed(seed)
        self.seed = self.seed if seed is None else seed

    def save(self, path: Any, exclude: Any = None, include: Any = None) -> None:
        """Write a zip as `MaskablePPO.save` does. A file of that name is replaced once the zip is whole."""
        self._outputs = checked_outputs(self.policy.network)
        self.policy_kwargs |= {"options": self.policy.network._options}
        if isinstance(path, io.IOBase):
            return super().save(path, exclude, include)  # type: ignore[arg-type]
        path, content = Path(path).expanduser(), io.BytesIO()
        super().save(content, exclude, include)
        return write_atomically(path if path.suffix else path.with_suffix(".zip"), content.getvalue())

    @classmethod
    def load(cls, path: Any, env: Any = None, *arguments: Any, **keywords: Any) -> Self:
        """Open a zip that `save` wrote. It is a pickle, and can run any code.

        It takes what `MaskablePPO.load` takes. A keyword, such as `target_kl=0.01`, sets that attribute.

        Returns:
            The model, which can `learn` on with no environment.
        """
        config = keywords.pop("config", None)
        path = path if isinstance(path, io.IOBase) else Path(path).expanduser()
        model = super().load(path, env, *arguments, **keywords)
        if outputs := vars(model).pop("_outputs", None):
            check_outputs(model.policy.network, outputs, "the model")
        attributes = _attributes_of(model.config).keys()
        if config is not None:
            given = {name: getattr(model, name) for name in keywords.keys() & attributes}
            model.config = config
            vars(model).update(given)
        if model.env is None:
            model.env = _evaluation_env(model.config)
        if "ent_coef" in keywords.keys() | (keywords.get("custom_objects") or {}).keys():
            model._scheduled_ent_coef = None
        if misplaced := keywords.keys() & vars(model.config).keys() - {*attributes, "device"}:
            warnings.warn(
                f"{' and '.join(sorted(misplaced))} must be changed in the config: "
                "model.config = dataclasses.replace(model.config, ...)",
                stacklevel=2,
            )
        return model

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_learner"]

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        modules, variables = super()._get_torch_save_params()
        if hasattr(self._learner.objective, "state_dict"):
            modules.append("_learner.objective")
        return modules, variables

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if not isinstance(state.get("_learner"), Trainer):
            upgrade_pickled_model(self)


def _attributes_of(config: TrainConfig) -> dict[str, Any]:
    rate = LinearSchedule(config.learning_rate, config.final_learning_rate, 1.0)
    return {"learning_rate": rate} | {name: getattr(config, name) for name in _ATTRIBUTES}


def _evaluation_env(config: TrainConfig) -> VecEnv:
    games = sum(games_by_variant(config).values())
    env = make_vec_env(games, rules=config.rules, memory=config.memory, reward=config.reward)
    env._is_for_evaluation = True  # type: ignore[attr-defined]
    return env


def _warn_if_users_env(env: VecEnv | None) -> None:
    if env is not None and not vars(env).get("_is_for_evaluation"):
        warnings.warn(
            "SelfPlayPPO plays the games of its config, and does not train on this environment. Use the "
            "config's rules, opponents and shaped_reward, or train a stock MaskablePPO on the environment",
            stacklevel=3,
        )
