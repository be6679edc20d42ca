"""PPO that learns from every seat of many games at once."""

import contextlib
import copy
from collections import defaultdict
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule, explained_variance, safe_mean
from stable_baselines3.common.vec_env import VecEnv
from torch.nn.utils import clip_grad_norm_

from tsap_agents._config.config import TrainConfig, games_by_variant
from tsap_agents._learning.collector import Collector
from tsap_agents._learning.hardware import settle_precision, torch_device
from tsap_agents._learning.lineups import check_games, hook_of, open_collectors
from tsap_agents._learning.loss import Coefficients, ppo_loss
from tsap_agents._learning.rollout import Part, Rollout
from tsap_agents._learning.start import Start, load_weights, start_of
from tsap_agents._sb3.callback_views import RolloutView, StepView
from tsap_agents._sb3.inherited import Inherited, evaluation_env
from tsap_agents._sb3.policy import SlotPolicy
from tsap_agents.networks._agent import NetworkAgent, network_agent
from tsap_agents.networks._network import seeded
from tsap_agents.networks._slot_network import SlotNetwork
from tsap_env import Rules
from tsap_env._support.seeds import derive_seed


class SelfPlayPPO(Inherited):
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
        ValueError: the config's network, `init` or hooks cannot be opened, or do not fit its games.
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
        self.config = config = config or TrainConfig()
        if env is None and _init_setup_model:
            env = evaluation_env(config, sum(games_by_variant(config).values()))
        start = _start or start_of(config)
        muon_scale = config.muon_scale if config.optimizer == "muon" else None
        super().__init__(
            policy,
            env,
            learning_rate=LinearSchedule(config.learning_rate, config.final_learning_rate, 1.0),
            n_steps=config.n_steps,
            batch_size=config.batch_size,
            n_epochs=config.n_epochs,
            gamma=config.gamma,
            gae_lambda=config.gae_lambda,
            clip_range=config.clip_range,
            ent_coef=config.ent_coef,
            vf_coef=config.vf_coef,
            policy_kwargs={
                "kind": start.kind,
                "rules": config.rules,
                "options": dict(start.options),
                "muon_scale": muon_scale,
            },
            seed=config.seed,
            device=torch_device(device or config.device),
            verbose=verbose,
            tensorboard_log=tensorboard_log,
            _init_setup_model=_init_setup_model,
        )
        if start.weights is not None:
            load_weights(self.policy.network, start.weights)

    def _setup_model(self) -> None:
        """Unlike the parent's, this seeds no global generator."""
        self._setup_schedules()
        with seeded(derive_seed(self._seed, "weights")):
            policy = self.policy_class(
                self.observation_space, self.action_space, self.lr_schedule, **self.policy_kwargs
            )
        self.policy = policy.to(self.device)  # type: ignore[assignment]
        check_games(self.config, self.policy.network)
        self.rollout_buffer = None  # type: ignore[assignment]
        self._collectors: list[Collector] = []
        self._played: tuple[TrainConfig, int] | None = None
        self._adopt_config()

    def _adopt_config(self) -> None:
        self._shaped_reward = hook_of(self.config, "shaped_reward")
        self._next_opponents = hook_of(self.config, "next_opponents")
        self._in_bfloat16 = settle_precision(self.config).precision == "bfloat16"

    def _excluded_save_params(self) -> list[str]:
        own = ["_collectors", "_played", "_shaped_reward", "_next_opponents", "_in_bfloat16"]
        return [*super()._excluded_save_params(), *own]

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
            copy.deepcopy(self.policy.network).cpu(), rules, seed, sample, name, self.config.reward
        )

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self._in_bfloat16)

    def _seat_players(self) -> None:
        """Open the games anew if the config or the seed has changed. Else only ask for new opponents."""

        def chosen(rules: Rules) -> Any:
            return self._next_opponents(self, rules) if self._next_opponents else None

        def first(rules: Rules) -> Any:
            given = (
                opponents for opponents in (chosen(rules), self.config.opponents) if opponents is not None
            )
            return next(given, None) or self.snapshot(rules, sample=True)

        if self._played is None or self._played[0] is not self.config or self._played[1] != self._seed:
            if self._played is not None:
                self._adopt_config()
            self._played = self.config, self._seed
            self._collectors = open_collectors(
                self.config, self.policy.network, self._seed, self.num_timesteps, first
            )
            return
        for collector in self._collectors:
            if collector.opponents is not None and (opponents := chosen(collector.variant.rules)) is not None:
                collector.seat(opponents)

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
        self._warn_of_unused()
        self._seat_players()
        self.policy.set_training_mode(False)
        random = np.random.default_rng(derive_seed(self._seed, "actions", self.num_timesteps))
        for collector in self._collectors:
            collector.begin(n_rollout_steps)
        if not all(self._step(step, random, callback) for step in range(n_rollout_steps)):
            return False
        rollouts = [collector.rollout for collector in self._collectors]
        finished = sum(int(rollout.dones.sum()) for rollout in rollouts)
        for collector in self._collectors:
            collector.finish(self.gamma, self.gae_lambda)
        self.rollout_buffer = view = RolloutView(rollouts)  # type: ignore[assignment]
        self.logger.record("rollout/ep_len_mean", view.returns.size / max(finished, 1))
        if self.ep_info_buffer:
            self.logger.record("rollout/ep_rew_mean", safe_mean([one["r"] for one in self.ep_info_buffer]))
        callback.update_locals({"rollout_buffer": view})
        callback.on_rollout_end()
        view.write_back()
        return True

    def _step(self, step: int, random: np.random.Generator, callback: BaseCallback) -> bool:
        with torch.no_grad(), self._autocast():
            earned = [collector.play(step, random, self._shaped_reward) for collector in self._collectors]
        view = StepView(self._collectors, step, earned)
        self.num_timesteps += len(view.rewards)
        callback.update_locals(view.locals())
        if not callback.on_step():
            return False
        ended = view.ended_infos()
        self._update_info_buffer(ended, np.ones(len(ended), bool))
        view.write_back()
        return True

    def train(self) -> None:
        """Update the network from the last rollout. `learn` calls this."""
        rollouts = [collector.rollout for collector in self._collectors]
        coefficients = self._follow_schedules(sum(rollout.values.size for rollout in rollouts))
        self.policy.set_training_mode(True)
        random = np.random.default_rng(derive_seed(self._seed, "order", self.num_timesteps))
        history: dict[str, list[float]] = defaultdict(list)
        # Dropout draws from torch's global generator, and borrowing that makes other threads wait.
        may_draw = type(self.policy.network) is not SlotNetwork
        with (
            seeded(derive_seed(self._seed, "noise", self.num_timesteps))
            if may_draw
            else contextlib.nullcontext()
        ):
            for _ in range(self.n_epochs):
                self._n_updates += 1
                parts = [(rollout, part) for rollout in rollouts for part in self._split(rollout, random)]
                if not all(
                    self._update(coefficients, history, *parts[at]) for at in random.permutation(len(parts))
                ):
                    break
        for name, values in history.items():
            self.logger.record(f"train/{name}", float(np.mean(values)))
        predicted = np.concatenate([rollout.values[rollout.settled] for rollout in rollouts])
        returns = np.concatenate([rollout.returns[rollout.settled] for rollout in rollouts])
        self.logger.record("train/explained_variance", explained_variance(predicted, returns))
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")

    def _split(self, rollout: Rollout, random: np.random.Generator) -> list[Part]:
        batch_size = self.batch_size or rollout.values.size
        if self.config.sure_share == 1 or rollout.first_state is not None:
            return rollout.sequences(batch_size)
        return rollout.doubtful(batch_size, self.config.sure_share, random)

    def _update(
        self, coefficients: Coefficients, history: dict[str, list[float]], rollout: Rollout, part: Part
    ) -> bool:
        """One step of the optimiser, unless the policy has already moved by `target_kl`."""
        policy = self.policy
        batch = rollout.minibatch(part, self.device)
        loss, measures = ppo_loss(policy.network, batch, coefficients, self._autocast())
        for name, value in measures.items():
            history[name].append(value.item())
        if self.target_kl is not None and history["approx_kl"][-1] > 1.5 * self.target_kl:
            return False
        policy.optimizer.zero_grad()
        loss.backward()
        if not clip_grad_norm_(policy.parameters(), self.max_grad_norm, foreach=True).isfinite():
            raise ValueError(
                f"training diverged: the gradient of {type(policy.network).__name__} holds NaN or infinity. "
                f"Lower learning_rate={self.config.learning_rate}"
            )
        policy.optimizer.step()
        return True
