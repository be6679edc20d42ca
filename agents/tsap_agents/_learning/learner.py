"""The algorithm, in the order in which it runs: collect, make targets, apply the objective, step."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_

from tsap_agents._config.lineups import Lineup
from tsap_agents._learning.collector import Collector
from tsap_agents._learning.distributed import Team
from tsap_agents._learning.minibatch import Minibatch, Sample, draw_samples, network_terms
from tsap_agents._learning.objectives import Objective, checked_terms, ppo
from tsap_agents._learning.rollout import Rollout
from tsap_agents._learning.targets import advantages_of
from tsap_agents.networks._compiled import compile_network
from tsap_agents.networks._network import Network, seeded
from tsap_agents.networks._slot_network import SlotNetwork


class UpdateSettings(NamedTuple):
    """The settings of one update, with their schedules applied. `TrainConfig` describes them."""

    progress: float
    learning_rates: Sequence[float]  # Of the optimizer's groups.
    n_epochs: int
    batch_size: int | None  # None is a whole rollout.
    sure_share: float
    normalize_advantage: bool
    max_grad_norm: float
    target_kl: float | None
    coefficients: Mapping[str, float | None]  # What the objective may read, such as `ent_coef`.


class Update(NamedTuple):
    """What an update did."""

    logs: dict[str, float]  # Means over its minibatches.
    epochs: int
    minibatches: int


class Learner:
    """Call `open_games`, and then `collect`, `make_targets` and `update`, again and again.

    In a `team` of several processes, each has a learner with games of its own, and all make the same calls.
    """

    def __init__(self, network: Network, optimizer: torch.optim.Optimizer, objective: Objective) -> None:
        self.network, self.optimizer, self.objective = network, optimizer, objective
        self.team = Team()
        self.collectors: list[Collector] = []
        self.coefficients_read: set[str] = set()

    @property
    def rollouts(self) -> list[Rollout]:
        return [collector.rollout for collector in self.collectors]

    def open_games(self, lineups: Sequence[Lineup], shaped_reward: Any, bfloat16: bool) -> None:
        self._bfloat16 = bfloat16
        self.collectors = [
            Collector(lineup._replace(seed=self.team.own_seed(lineup.seed)), self.network, shaped_reward)
            for lineup in lineups
        ]

    def collect(
        self,
        n_steps: int,
        seed: int,
        opponents: Sequence[Any] = (),
        go_on: Callable[[int], bool] = lambda step: True,
    ) -> bool:
        """Play `n_steps` decisions in each game, unless `go_on` says to stop after one. Say whether it did.

        `opponents` has an entry for each lineup: who takes over its games, or None.
        """
        self.team.copy_from_leader(self.network.state_dict().values())
        self.network.eval()
        for collector, newcomers in zip(self.collectors, opponents, strict=False):
            collector.seat(newcomers)
        compiled = compile_network(self.network, critic=True)
        for collector in self.collectors:
            collector.begin(n_steps, compiled)
        random = np.random.default_rng(self.team.own_seed(seed))
        for step in range(n_steps):
            with torch.no_grad(), self._autocast():
                for collector in self.collectors:
                    collector.play(step, random)
            if not go_on(step):
                return False
        return True

    def make_targets(self, gamma: float, gae_lambda: float) -> None:
        """Take the control variates off the rewards, and give each decision its advantage and return."""
        for collector in self.collectors:
            rollout = collector.finish()
            rollout.advantages, rollout.has_target = advantages_of(
                rollout.seats, rollout.values, rollout.rewards, rollout.dones, gamma, gae_lambda
            )
            rollout.returns = rollout.advantages + rollout.values

    def update(self, settings: UpdateSettings, order_seed: int, noise_seed: int) -> Update:
        """Pass over the rollouts `n_epochs` times, with a step for each minibatch."""
        self.network.train()
        for group, rate in zip(self.optimizer.param_groups, settings.learning_rates, strict=True):
            group["lr"] = rate
        random, history = np.random.default_rng(self.team.own_seed(order_seed)), defaultdict(list)
        # Dropout draws from torch's global generator, and borrowing that makes other threads wait.
        never_draws = type(self.network) is SlotNetwork and self.objective is ppo
        epochs, in_trust_region = 0, True
        with nullcontext() if never_draws else seeded(self.team.own_seed(noise_seed)):
            while in_trust_region and epochs < settings.n_epochs:
                epochs += 1
                for sample in draw_samples(
                    self.rollouts, settings.batch_size, settings.sure_share, random, self.team
                ):
                    logs = self._find_gradient(sample, settings)
                    for name, value in logs.items():
                        history[name].append(value)
                    if settings.target_kl is not None and logs["approx_kl"] > 1.5 * settings.target_kl:
                        in_trust_region = False
                        break
                    self._step(settings.max_grad_norm)
        means = {name: float(np.mean(values)) for name, values in history.items()}
        return Update(means, epochs, len(history["loss"]))

    def _find_gradient(self, sample: Sample, settings: UpdateSettings) -> dict[str, float]:
        """Leave the gradient of the loss on the weights: the weighted mean of the sum of all its terms."""
        with self._autocast():
            batch = Minibatch(self.network, sample, settings)
            added = network_terms(batch)
        terms = checked_terms(self.objective, batch)
        self.coefficients_read |= batch._coefficients_read
        weights = batch.weights
        means = torch.stack([*terms.values(), *added.values()]) @ weights
        loss = means.sum()
        self.optimizer.zero_grad()
        if is_watched := self.objective is not ppo and batch.log_probs.requires_grad:
            batch._logits.retain_grad()
        loss.backward()
        if is_watched and batch._logits.grad is None:
            warnings.warn(
                "no term of the objective has a gradient for the policy: use log_probs, ratio or entropy, "
                "and not old_log_probs alone",
                stacklevel=1,
            )

        with torch.no_grad():
            measures = _diagnostics(batch, settings.coefficients["clip_range"])
            values = torch.cat([torch.stack([*measures.values()]) @ weights, loss[None], means])
            values = self.team.sum_gradients(self.network, values)
        ours = [*measures, "loss"]
        if taken := added.keys() & ours:
            name = type(self.network).__name__
            raise ValueError(f"{name}.losses uses a name of PPO's own: {', '.join(taken)}")
        names = [*ours, *(f"{name}_term" if name in (*ours, *added) else name for name in terms), *added]
        return dict(zip(names, values.tolist(), strict=True))

    def _step(self, max_grad_norm: float) -> None:
        if not clip_grad_norm_(self.network.parameters(), max_grad_norm, foreach=True).isfinite():
            raise ValueError(
                f"training diverged: the gradient of {type(self.network).__name__} holds NaN or infinity. "
                "Lower the learning_rate"
            )
        self.optimizer.step()

    def _autocast(self) -> torch.autocast:
        return torch.autocast(
            next(self.network.parameters()).device.type, torch.bfloat16, enabled=self._bfloat16
        )

    def state(self) -> dict[str, Any]:
        """All that has been learned, for `load_state`."""
        parts = {"network": self.network, "optimizer": self.optimizer, "objective": self.objective}
        return {name: part.state_dict() for name, part in parts.items() if hasattr(part, "state_dict")}

    def load_state(self, state: Mapping[str, Any]) -> None:
        for name, of_part in state.items():
            getattr(self, name).load_state_dict(of_part)


def _diagnostics(batch: Minibatch, clip_range: Any) -> dict[str, Tensor]:
    """What is logged whatever the objective, under Stable-Baselines3's names. Each is [rows]."""
    return {
        "value_loss": batch.value_error,
        "entropy_loss": -batch.entropy,
        "approx_kl": batch.ratio - 1 - batch.log_ratio,
        "clip_fraction": ((batch.ratio - 1).abs() > clip_range).float(),
    }
