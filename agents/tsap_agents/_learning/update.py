"""One update: a gradient step for each minibatch of the last rollouts."""

from collections import defaultdict
from contextlib import nullcontext
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import clip_grad_norm_

from tsap_agents._config.config import TrainConfig
from tsap_agents._learning.minibatch import MeanLossError, Minibatch, network_terms
from tsap_agents._learning.no_effect import idle_in_update
from tsap_agents._learning.objectives import LOG_OF_ZERO, checked_terms, ppo
from tsap_agents._learning.sampling import Sample, draw_samples
from tsap_agents.networks._network import seeded
from tsap_agents.networks._slot_network import SlotNetwork

if TYPE_CHECKING:
    from tsap_agents._learning.trainer import Trainer

# The mean of |log ratio| that rounding alone stays under, in float32 and in bfloat16.
_ROUNDING, _BFLOAT16_ROUNDING = 0.003, 0.05
_SCHEDULED = ("learning_rate", "clip_range", "clip_range_vf", "ent_coef")


class Update:
    """`config` has the learning rate and the entropy bonus as they stand at `progress`, from 0 to 1."""

    def __init__(self, trainer: "Trainer", config: TrainConfig, progress: float) -> None:
        self._trainer, self._config, self._progress = trainer, config, progress
        self._history: dict[str, list[float]] = defaultdict(list)
        self._coefficients_read: set[str] = set()
        self.epochs = 0

    def run(self) -> dict[str, float]:
        """Make the update, and return the means of its measures over the minibatches."""
        trainer, config = self._trainer, self._config
        trainer.network.train()
        for group in trainer.optimizer.param_groups:
            group["lr"] = config.learning_rate
        # Noise comes from torch's global generator, and borrowing that makes other threads wait.
        never_draws = type(trainer.network) is SlotNetwork and trainer.objective is ppo
        with nullcontext() if never_draws else seeded(trainer.own_seed("noise")):
            try:
                self._run_epochs(config.sure_share)
            except MeanLossError:  # A mean is unbiased only over rows that were all kept.
                self._run_epochs(sure_share=1)
        trainer.warn(idle_in_update(trainer.config, len(self._history["loss"]), self._coefficients_read))
        rates = {name: getattr(config, name) for name in _SCHEDULED if getattr(config, name) is not None}
        return rates | {name: float(np.mean(values)) for name, values in self._history.items() if values}

    def _run_epochs(self, sure_share: float) -> None:
        trainer, config = self._trainer, self._config
        random = np.random.default_rng(trainer.own_seed("order"))
        for self.epochs in range(1, config.n_epochs + 1):
            for sample in draw_samples(trainer.rollouts, config.batch_size, sure_share, random, trainer.team):
                measures = self.find_gradient(sample)
                for name, value in measures.items():
                    self._history[name].append(value)
                if config.target_kl is not None and measures["approx_kl"] > 1.5 * config.target_kl:
                    return
                self._take_gradient_step()

    def find_gradient(self, sample: Sample) -> dict[str, float]:
        """Leave the loss's gradient on the weights, and return the minibatch's measures.

        The loss is the sum of all terms, each averaged over the rows by their importance weights.
        """
        trainer = self._trainer
        with trainer.autocast():
            batch = Minibatch(trainer.network, sample, self._config, self._progress)
            own_terms = network_terms(batch)
        terms = checked_terms(trainer.objective, batch)
        self._coefficients_read |= batch._coefficients_read
        means = torch.stack([*terms.values(), *own_terms.values()]) @ batch.weights
        loss = means.sum()
        trainer.optimizer.zero_grad()
        self._backward(loss, batch)

        with torch.no_grad():
            if not self._history:
                self._check_first_ratio(batch)
            measures = _diagnostics(batch, self._config.clip_range)
            values = torch.cat([torch.stack([*measures.values()]) @ batch.weights, loss[None], means])
            values = trainer.team.sum_gradients(trainer.network, values)
        ours = [*measures, "loss"]
        if taken := own_terms.keys() & ours:
            name = type(trainer.network).__name__
            raise ValueError(f"{name}.losses uses a name of PPO's own: {', '.join(taken)}")
        term_names = [f"{name}_term" if name in (*ours, *own_terms) else name for name in terms]
        logs = dict(zip([*ours, *term_names, *own_terms], values.tolist(), strict=True))
        if "policy" in terms:  # Under Stable-Baselines3's name too.
            logs["policy_gradient_loss"] = logs.get("policy_term", logs["policy"])
        return logs

    def _backward(self, loss: Tensor, batch: Minibatch) -> None:
        is_users = self._trainer.objective is not ppo and batch.log_probs.requires_grad
        if is_users:
            batch._logits.retain_grad()
        loss.backward()
        if is_users and batch._logits.grad is None:
            advice = "use log_probs, ratio or entropy, and not old_log_probs alone"
            self._trainer.warn([f"no term of the objective has a gradient for the policy: {advice}"])

    def _take_gradient_step(self) -> None:
        trainer = self._trainer
        if not clip_grad_norm_(trainer.network.parameters(), self._config.max_grad_norm).isfinite():
            hint = "" if trainer.objective is ppo else f". {LOG_OF_ZERO}"
            raise ValueError(
                f"training diverged: the gradient of {type(trainer.network).__name__} holds NaN or infinity. "
                f"Lower the learning_rate{hint}"
            )
        trainer.optimizer.step()

    def _check_first_ratio(self, batch: Minibatch) -> None:
        """Before the first step the network is still the one that played, so PPO's ratio must be 1."""
        trainer = self._trainer
        if batch.log_ratio.abs() @ batch.weights <= (_BFLOAT16_ROUNDING if trainer.bfloat16 else _ROUNDING):
            return
        trainer.warn(
            [
                f"PPO's ratio is not 1 before an update's first step: {type(trainer.network).__name__} gives "
                "other probabilities in training than it played with, which biases the gradient. "
                f"The likely cause is {_layers_that_differ_in_training(trainer.network)}"
            ]
        )


def _layers_that_differ_in_training(network: nn.Module) -> str:
    layers = [
        f"{name} ({type(layer).__name__})" for name, layer in network.named_modules() if _differs(layer)
    ]
    return f"the layer {', '.join(layers[:3])}" if layers else "noise or a changing state in its forward"


def _differs(layer: nn.Module) -> bool:
    if isinstance(layer, nn.modules.dropout._DropoutNd):
        return layer.p > 0
    if isinstance(layer, nn.RNNBase | nn.MultiheadAttention):
        return layer.dropout > 0
    return isinstance(layer, nn.modules.batchnorm._BatchNorm)


def _diagnostics(batch: Minibatch, clip_range: float) -> dict[str, Tensor]:
    """What is logged whatever the objective is, under Stable-Baselines3's names. Each is [rows]."""
    return {
        "value_loss": batch.value_error,
        "entropy_loss": -batch.entropy,
        "approx_kl": batch.ratio - 1 - batch.log_ratio,
        "clip_fraction": ((batch.ratio - 1).abs() > clip_range).float(),
    }
