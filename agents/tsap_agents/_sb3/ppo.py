"""The learner as a Stable-Baselines3 model."""

import os
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.type_aliases import MaybeCallback
from stable_baselines3.common.utils import explained_variance, safe_mean
from stable_baselines3.common.vec_env import VecEnv

from tsap_agents._config.config import TrainConfig
from tsap_agents._config.hardware import settle_precision, torch_device
from tsap_agents._config.launcher import is_follower
from tsap_agents._config.lineups import check_games, hook_of, lineups_of
from tsap_agents._config.no_effect import idle_after_update, idle_settings
from tsap_agents._config.start import Start, ignored_shape, start_of
from tsap_agents._learning.distributed import Team
from tsap_agents._learning.learner import Learner
from tsap_agents._learning.objectives import make_objective
from tsap_agents._players.trust import granted, trusting
from tsap_agents._sb3.callback_views import Episodes, RolloutView, StepView
from tsap_agents._sb3.configured import ConfiguredPPO, attributes_of, evaluation_env
from tsap_agents._sb3.policy import SlotPolicy
from tsap_agents._sb3.processes import join_launched, team_of
from tsap_agents._support.threads import torch_threads
from tsap_agents.networks._agent import NetworkAgent, network_agent
from tsap_agents.networks._network import load_weights, seeded
from tsap_env import Rules
from tsap_env._support.seeds import derive_seed

_OF_EARLIER_RELEASES = (
    *("_tables", "_rollouts", "_states", "_dtype"),
    *("_collectors", "_played", "_shaped_reward", "_next_opponents", "_in_bfloat16"),
)


class SelfPlayPPO(ConfiguredPPO):
    """`MaskablePPO` with rollouts of its own, without a run folder: `SelfPlayPPO(config).learn(steps)`.

    Callbacks, loggers, `predict`, `save` and `load` work as usual, and so do changes to its attributes, such
    as `ent_coef` or `target_kl`. It plays the games of its config, and warns if it is given an environment.
    `get_env()` is one seat against `counter`, for evaluation.

    Args:
        config: what to train, and how. None is the default one.
        policy: the policy's class, which `load` passes. To change the network, use `config.network`.
        env: an environment for `get_env()`. It is not trained on.
        device: a torch device, in place of the config's.
        verbose: 1 prints the logs.
        tensorboard_log: a folder for TensorBoard's logs.

    Raises:
        ValueError: the config's network, objective, `init` or hooks cannot be opened, or do not fit.
    """

    policy: SlotPolicy  # type: ignore[assignment]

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
        _start: Start | None = None,
    ) -> None:
        if not isinstance(config, TrainConfig | None):
            raise TypeError(f"config must be a TrainConfig, such as TrainConfig(steps=10**6), not {config!r}")
        vars(self)["config"] = config = config or TrainConfig()
        start = _start or start_of(config)
        super().__init__(
            policy,
            evaluation_env(config) if env is None and _init_setup_model else env,
            **attributes_of(config),
            policy_kwargs={
                "kind": start.kind,
                "rules": config.rules,
                "options": dict(start.options),
                "muon_scale": config.muon_scale if config.optimizer == "muon" else None,
            },
            device=torch_device(device or config.device),
            verbose=verbose,
            tensorboard_log=tensorboard_log and str(Path(tensorboard_log).expanduser()),
            _init_setup_model=False,
        )
        if _init_setup_model:
            self._setup_model(start.weights)
            self._warn_once([] if _start else ignored_shape(config, self.policy.network))

    def _setup_model(self, weights: Any = None) -> None:
        """Unlike the parent's, this seeds no global generator."""
        self._setup_schedules()
        with seeded(derive_seed(self._seed, "weights")):
            policy = self.policy_class(
                self.observation_space, self.action_space, self.lr_schedule, **self.policy_kwargs
            )
        self.policy = policy.to(self.device)  # type: ignore[assignment]
        if weights is not None:
            load_weights(self.policy.network, weights, "the agent in init", partly=True)
        self._setup_learner()

    def _setup_learner(self) -> None:
        config, network = self.config, self.policy.network
        objective = make_objective(config.objective, config.objective_options or {}, network)
        self._learner = Learner(network, self.policy.optimizer, objective)
        self.rollout_buffer = None  # type: ignore[assignment]
        self._adopt(config)

    def _adopt(self, config: TrainConfig) -> None:
        check_games(config, self.policy.network)
        self._hooks = {name: hook_of(config, name) for name in ("shaped_reward", "next_opponents")}
        self._seed_in_play: int | None = None  # So the next rollout opens new games.

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_learner" not in state:  # Pickled by an earlier release, whose games under way are dropped.
            for name in _OF_EARLIER_RELEASES:
                vars(self).pop(name, None)
            self._setup_schedules()
            self._setup_learner()

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_learner", "_hooks", "_seed_in_play", "_episodes"]

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        modules, variables = super()._get_torch_save_params()
        return modules + ["_learner.objective"] * hasattr(self._learner.objective, "state_dict"), variables

    def snapshot(self, rules: Rules | None = None, sample: bool = False, **rule_fields: Any) -> NetworkAgent:
        """An agent with a copy of the present weights, which further training does not change.

        Args:
            rules: those that it will play under. None is the config's.
            sample: it draws its actions from its policy, and does not take the likeliest.
            **rule_fields: fields of `Rules`, such as `players=4`.

        Returns:
            An `Agent` with `assess`, as `load` gives.
        """
        rules = Rules.resolve(rules or self.config.rules, **rule_fields)
        seed, name = derive_seed(self._seed, self.num_timesteps), f"self at step {self.num_timesteps}"
        return network_agent(
            deepcopy(self.policy.network).cpu(), rules, seed, sample, name, self.config.reward
        )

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
            trained = follow(join_launched(self.config.processes))
            self._learner.load_state(trained._learner.state())
            self.num_timesteps = trained.num_timesteps
            return self
        self._warned: set[str] = set()
        with torch_threads(self.config.threads), self._leading():
            logging = log_interval, tb_log_name
            return super().learn(
                total_timesteps, callback, *logging, reset_num_timesteps, use_masking, progress_bar
            )

    @contextmanager
    def _leading(self) -> Iterator[None]:
        """Start the other processes, which run `follow`, and give them this model."""
        with team_of(self.config.processes, self.device) as team:
            if team.size > 1:
                config = replace(self.config, network="auto", next_opponents=None, curve_opponents=None)
                start = Start(self.policy._kind, self.policy._options)
                team.send(
                    (config, type(self.policy), start, self.device.type, self._learner.state(), granted())
                )
                self._seed_in_play = None
            self._learner.team = team
            try:
                yield
            finally:
                self._learner.team = Team()
            team.send(None)
            team.send(self.num_timesteps)

    def _everywhere(self, method: str, *arguments: Any, **only_here: Any) -> Any:
        return self._learner.team.everywhere(self._learner, method, *arguments, **only_here)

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
        callback.on_rollout_start()
        self._warn_once(self._unused_attributes() + idle_settings(self.config, self.policy.network))
        opponents, seed = self._next_games(), derive_seed(self._seed, "actions", self.num_timesteps)
        if not self._everywhere(
            "collect", n_rollout_steps, seed, opponents, go_on=lambda step: self._after_step(step, callback)
        ):
            return False
        finished = sum(int(rollout.dones.sum()) for rollout in self._learner.rollouts)
        self._everywhere("make_targets", self.gamma, self.gae_lambda)
        self.rollout_buffer = view = RolloutView(self._learner.rollouts)  # type: ignore[assignment]
        self.logger.record("rollout/ep_len_mean", view.returns.size / max(finished, 1))
        if self.ep_info_buffer:
            self.logger.record("rollout/ep_rew_mean", safe_mean([one["r"] for one in self.ep_info_buffer]))
        callback.update_locals({"rollout_buffer": view})
        callback.on_rollout_end()
        self._write_back(view)
        return True

    def _next_games(self) -> list[Any]:
        """Open new games if the config or the seed has changed. Else give each lineup's next opponents."""
        config, hook = self.config, self._hooks["next_opponents"] or (lambda model, rules: None)

        def first_opponents(rules: Rules) -> Any:
            given = (one for one in (hook(self, rules), config.opponents) if one is not None)
            return next(given, None) or self.snapshot(rules, sample=True)

        if self._seed_in_play == self._seed:
            lineups = [collector.lineup for collector in self._learner.collectors]
            return [None if one.opponents is None else hook(self, one.rules) for one in lineups]
        lineups = lineups_of(config, self._seed, self.num_timesteps, first_opponents)
        bfloat16 = settle_precision(config).precision == "bfloat16"
        self._everywhere("open_games", lineups, self._hooks["shaped_reward"], bfloat16)
        self._seed_in_play, self._episodes = self._seed, Episodes(self._learner.collectors)
        return []

    def _after_step(self, step: int, callback: BaseCallback) -> bool:
        view = StepView(self._learner.collectors, step, self._episodes)
        self.num_timesteps += len(view.rewards) * self._learner.team.size
        callback.update_locals(view.locals())
        if not callback.on_step():
            return False
        ended = view.ended_infos()
        self._update_info_buffer(ended, np.ones(len(ended), bool))
        self._write_back(view)
        return True

    def _write_back(self, view: StepView | RolloutView) -> None:
        if view.write_back() and self._learner.team.size > 1:
            raise ValueError(
                "a callback changed rewards, advantages or returns, but sees only the first process's: "
                "use shaped_reward or an objective, which every process runs, or processes=1"
            )

    def train(self) -> None:
        """Update the network from the last rollout. `learn` calls this."""
        learner, rollouts = self._learner, self._learner.rollouts
        learner.optimizer = self.policy.optimizer  # A user may have replaced it.
        settings = self._follow_schedules(
            sum(rollout.values.size for rollout in rollouts) * learner.team.size
        )
        self.policy.set_training_mode(True)
        seeds = (derive_seed(self._seed, use, self.num_timesteps) for use in ("order", "noise"))
        update = self._everywhere("update", settings, *seeds)
        self._n_updates += update.epochs
        self._warn_once(
            idle_after_update(self.config, settings, update.minibatches, learner.coefficients_read)
        )
        for name, value in update.logs.items():
            self.logger.record(f"train/{name}", value)
        if (policy_loss := update.logs.get("policy_term", update.logs.get("policy"))) is not None:
            self.logger.record("train/policy_gradient_loss", policy_loss)  # Stable-Baselines3's name.
        predicted = np.concatenate([rollout.values[rollout.has_target] for rollout in rollouts])
        returns = np.concatenate([rollout.returns[rollout.has_target] for rollout in rollouts])
        self.logger.record("train/explained_variance", explained_variance(predicted, returns))
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")

    def _warn_once(self, messages: list[str]) -> None:
        warned = vars(self).setdefault("_warned", set())
        for message in sorted(set(messages) - warned):
            warned.add(message)
            warnings.warn(message, stacklevel=5)


def follow(team: Team) -> SelfPlayPPO:
    """Train with the leader until it is done, and return a model with the same weights."""
    sys.path.append(str(Path.cwd()))  # Where the leader may have found the user's code.
    config, policy, start, device, state, trust = team.receive()
    if device == "cuda":
        device = f"cuda:{os.environ['LOCAL_RANK']}"
        torch.cuda.set_device(device)
    # Ctrl-C reaches every process under torchrun, and only the leader can stop them all in order.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        with trusting(trust.pickles, trust.imports, trust.network), torch_threads(config.threads):
            model = SelfPlayPPO(config, policy=policy, device=device, _start=start)
            model._learner.load_state(state)
            model._learner.team = team
            team.follow(model._learner)
    finally:
        signal.signal(signal.SIGINT, handler)
    model._learner.team, model.num_timesteps = Team(), team.receive()
    return model
