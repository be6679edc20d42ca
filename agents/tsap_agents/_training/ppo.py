"""PPO that learns from every seat of many games at once."""

from collections import defaultdict
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import FloatSchedule, LinearSchedule, explained_variance
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor
from torch.nn.utils import clip_grad_norm_

from tsap_agents._players.names import locate
from tsap_agents._players.vec_env import make_vec_env
from tsap_agents._training.config import TrainConfig, games_by_rules, is_recurrent
from tsap_agents._training.hardware import keep_freed_memory, number_type, torch_device
from tsap_agents._training.policy import SlotPolicy
from tsap_agents._training.rollout import Decisions, Minibatch, Rollout, sample
from tsap_agents._training.tables import Table, open_tables
from tsap_agents.networks._features import Features, features_of
from tsap_agents.networks._slot_network import Shape, masked, seeded
from tsap_agents.networks._storage import read_checkpoint
from tsap_env._support.seeds import derive_seed

_MEMORY_WIDTH = 16
_POINTS_PER_WIN = 8.0  # Margins are divided by this, to be about as large as wins.


class SelfPlayPPO(MaskablePPO):
    """`MaskablePPO` with its own rollouts and the slot-wise network: `SelfPlayPPO(config).learn(steps)`.

    Callbacks, loggers, `predict` and `save` work as usual. `get_env()` is a one-seat environment against
    `counter`, for evaluation: learning does not use it. The keywords are those that `load` passes.
    """

    policy: SlotPolicy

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
    ) -> None:
        self.config = config = config or TrainConfig()
        games = sum(games_by_rules(config).values())
        if env is None and _init_setup_model:
            env = make_vec_env(games, rules=config.rules, memory=config.memory, reward=config.reward)
        start = read_checkpoint(locate(config.init, config.rules.players)).network if config.init else None
        fresh = Shape(config.width, config.slot_width, _MEMORY_WIDTH * is_recurrent(config))
        shape = start.shape if start else fresh
        if config.network != "auto" and bool(shape.memory_width) != is_recurrent(config):
            raise ValueError(f"network is {config.network}, but the agent in init, {config.init}, is not")
        super().__init__(
            policy,
            env,  # type: ignore[arg-type]
            learning_rate=LinearSchedule(config.learning_rate, 0.0, 1.0),
            n_steps=config.n_steps,
            batch_size=config.batch_size,
            n_epochs=config.n_epochs,
            gamma=config.gamma,
            gae_lambda=config.gae_lambda,
            clip_range=config.clip_range,
            ent_coef=config.ent_coef,
            policy_kwargs={"shape": tuple(shape)},
            device=torch_device(device or config.device),
            verbose=verbose,
            tensorboard_log=tensorboard_log,
            _init_setup_model=_init_setup_model,
        )
        if start:
            self.policy.network.load_state_dict(start.state_dict())

    def _setup_model(self) -> None:
        """Unlike the parent's, this seeds no global generator and makes no rollout buffer."""
        self._setup_lr_schedule()
        self.clip_range = FloatSchedule(self.clip_range)
        with seeded(derive_seed(self.config.seed, "weights")):
            policy = self.policy_class(
                self.observation_space, self.action_space, self.lr_schedule, **self.policy_kwargs
            )
        self.policy = policy.to(self.device)  # type: ignore[assignment]
        self.rollout_buffer = None  # type: ignore[assignment]
        self._dtype = number_type(self.config.precision, self.device)
        self._tables: list[Table] = []

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_tables", "_rollouts", "_states", "_dtype"]

    def _open_tables(self) -> None:
        keep_freed_memory()
        self._tables, memory = open_tables(self.config, self.num_timesteps), self.policy.network.memory
        self._rollouts = [Rollout(self.n_steps, table.size, table.rules.players) for table in self._tables]
        self._states = [
            memory.blank(table.size * table.rules.players, table.rules.players) if memory else None
            for table in self._tables
        ]

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self._dtype == torch.bfloat16)

    def collect_rollouts(
        self,
        env: VecEnv,
        callback: BaseCallback,
        rollout_buffer: Any,
        n_rollout_steps: int,
        use_masking: bool = True,
    ) -> bool:
        if not use_masking:
            raise ValueError("SelfPlayPPO needs use_masking=True: in training an illegal action is an error")
        if not self._tables:
            self._open_tables()
        random = np.random.default_rng(derive_seed(self.config.seed, "actions", self.num_timesteps))
        for rollout, state in zip(self._rollouts, self._states, strict=True):
            rollout.first_state = state
        infos: list[dict[str, Any]] = [{} for table in self._tables for _ in range(table.size)]
        callback.on_rollout_start()
        for step in range(self.n_steps):
            with torch.no_grad(), self._autocast():
                played = [self._play(index, step, random) for index in range(len(self._tables))]
            actions, rewards, dones = map(np.concatenate, zip(*played, strict=True))
            self.num_timesteps += len(actions)
            callback.update_locals(locals())
            if not callback.on_step():
                return False
        for rollout in self._rollouts:
            rollout.finish(self.gamma, self.gae_lambda)
        finished = sum(int(rollout.dones.sum()) for rollout in self._rollouts)
        self.logger.record("rollout/ep_len_mean", self.n_steps * len(infos) / max(finished, 1))
        callback.on_rollout_end()
        return True

    def _play(
        self, index: int, step: int, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One decision in each game of one table. Returns the actions, the movers' rewards and the dones."""
        table, rollout = self._tables[index], self._rollouts[index]
        games = np.arange(table.size)
        observations, legal, rollout.seats[step] = table.look()
        *inputs, sources = features_of(observations, table.rules.players)
        features = Features(*(part.to(self.device, self._dtype) for part in inputs), sources.to(self.device))  # type: ignore[call-arg]
        owners = torch.from_numpy(games * table.rules.players + rollout.seats[step]).to(self.device)
        output, self._states[index] = self.policy.network(features, self._states[index], owners[None])
        rollout.values[step] = output.values.cpu().numpy()

        masks = torch.from_numpy(legal.T.astype(np.float32, order="C")).to(self.device)
        log_probs = masked(output.logits, masks).log_softmax(0)
        actions = np.empty(table.size, np.int64)
        sample(log_probs.cpu().numpy(), legal, random.random(table.size), actions)
        chosen = torch.from_numpy(actions).to(self.device)
        rollout.store(
            step,
            Decisions(*features, masks[..., None], chosen[:, None], log_probs.gather(0, chosen[None]).T),
        )

        rewards, rollout.dones[step] = table.step(actions)
        rollout.rewards[step] = rewards / (_POINTS_PER_WIN if self.config.reward == "margin" else 1)
        return actions, rewards[games, rollout.seats[step]], rollout.dones[step]

    def train(self) -> None:
        config = self.config
        # As it stood before this rollout, so that the last update has a rate above zero.
        rollout_share = sum(rollout.values.size for rollout in self._rollouts) / self._total_timesteps
        remaining = min(self._current_progress_remaining + rollout_share, 1.0)
        self._current_progress_remaining = remaining
        self._update_learning_rate(self.policy.optimizer)
        self.ent_coef = config.final_ent_coef + (config.ent_coef - config.final_ent_coef) * remaining

        stretches = [
            (rollout, *games) for rollout in self._rollouts for games in rollout.split(config.batch_size)
        ]
        random = np.random.default_rng(derive_seed(config.seed, "order", self.num_timesteps))
        history = defaultdict(list)
        for _ in range(self.n_epochs):
            for position in random.permutation(len(stretches)):
                rollout, first, stop = stretches[position]
                loss, measures = self._loss(rollout.minibatch(first, stop))
                self.policy.optimizer.zero_grad()
                loss.backward()
                if not clip_grad_norm_(self.policy.parameters(), self.max_grad_norm, foreach=True).isfinite():
                    raise ValueError(f"training diverged: lower learning_rate={config.learning_rate}")
                self.policy.optimizer.step()
                for name, value in measures.items():
                    history[name].append(value.item())
            self._n_updates += 1

        for name, values in history.items():
            self.logger.record(f"train/{name}", float(np.mean(values)))
        predicted = np.concatenate([rollout.values[rollout.settled] for rollout in self._rollouts])
        errors = np.concatenate([rollout.advantages[rollout.settled] for rollout in self._rollouts])
        self.logger.record("train/explained_variance", explained_variance(predicted, predicted + errors))
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")

    def _loss(self, batch: Minibatch) -> tuple[Tensor, dict[str, Tensor]]:
        decisions, mean = batch.decisions, batch.weights.dot
        with self._autocast():
            output, _ = self.policy.network(decisions.features, batch.state, batch.owners)
        value_loss = mean((output.values - batch.returns) ** 2)

        logits = masked(output.logits, decisions.masks.squeeze(-1))
        log_probs = logits.log_softmax(0)
        entropy = -mean((logits.softmax(0) * log_probs).sum(0))
        log_ratio = log_probs.gather(0, decisions.actions.T).squeeze(0) - decisions.log_probs.squeeze(-1)
        ratio = log_ratio.exp()
        advantages = batch.advantages - mean(batch.advantages)
        advantages = advantages / (mean(advantages**2).sqrt() + 1e-8)
        clip = self.clip_range(self._current_progress_remaining)  # type: ignore[operator]
        policy_loss = -mean(torch.minimum(advantages * ratio, advantages * ratio.clamp(1 - clip, 1 + clip)))

        loss = policy_loss - self.ent_coef * entropy + self.vf_coef * value_loss
        with torch.no_grad():
            return loss, {
                "policy_gradient_loss": policy_loss,
                "value_loss": value_loss,
                "entropy_loss": -entropy,
                "approx_kl": mean(ratio - 1 - log_ratio),
                "clip_fraction": mean(((ratio - 1).abs() > clip).float()),
            }
