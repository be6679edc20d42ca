"""What an objective is shown of the decisions in a minibatch."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tsap_agents._config.config import TrainConfig
from tsap_agents._learning.rollout import inputs_of, pick
from tsap_agents._learning.sampling import Sample
from tsap_agents.networks._inputs import Hidden, Inputs
from tsap_agents.networks._network import Network, checked, masked, run
from tsap_agents.networks._states import State
from tsap_env._support.checks import unknown

_COEFFICIENTS = ("ent_coef", "vf_coef", "clip_range", "clip_range_vf")


class MeanLossError(Exception):
    """A network's loss is one number, which is biased if the rows were sampled unevenly."""


class Minibatch:
    """What an objective is given. Rows are decisions, and the behaviour policy is the one that made them.

    Attributes:
        log_probs: [rows, actions], of the network as it is now, with gradient. Those of illegal actions are
            very low, but finite.
        values: [rows], with gradient. They are the critic's, if the network has one.
        old_log_probs: [rows, actions], of the behaviour policy.
        old_values: [rows], as estimated in the rollout.
        actions: int64 [rows].
        masks: bool [rows, actions], the legal actions.
        advantages: [rows], normalized to a mean of 0 and a spread of 1.
        returns: [rows], the values' targets.
        weights: [rows], by which the trainer will average each term.
        progress: a number that goes from 0 to 1 over the training.
        ent_coef: that setting's present value. So are `vf_coef`, `clip_range` and `clip_range_vf`.
        network: the one that is being trained.
    """

    def __init__(self, network: Network, sample: Sample, config: TrainConfig, progress: float) -> None:
        self.network, self._sample, self._device = network, sample, next(network.parameters()).device
        self._config, self._coefficients_read = config, set[str]()
        rollout = sample.rollout
        self._seen = {name: pick(array, sample.rows) for name, array in rollout.seen.items()}
        # Tensors lie as [action, row], along which torch's softmax is faster. Objectives get them turned.
        self._legal = self._tensor(self._seen["masks"].T.astype(np.float32, order="C"))
        self.progress, self.weights = progress, self._tensor(sample.weights.astype(np.float32))
        self.actions, self.old_values = self._recorded(rollout.actions), self._recorded(rollout.values)
        self.advantages, self.returns = self._recorded(rollout.advantages), self._recorded(rollout.returns)
        if config.normalize_advantage:
            self.advantages = (self.advantages - sample.advantage_mean) / (sample.advantage_std + 1e-8)

        self._inputs, self._hidden = self._views()
        logits, self._seats_values = run(network, self._inputs)
        self._logits = masked(logits.T, self._legal)
        self.log_probs, self.values = self._logits.log_softmax(0).T, self._seats_values
        if self._hidden is not None and (values := network.critic(self._inputs, self._hidden)) is not None:
            self.values = checked(values, f"the values from {type(network).__name__}.critic", (len(self),))

    def __len__(self) -> int:
        return len(self.actions)

    def __getattr__(self, name: str) -> Any:
        """Reading a coefficient is noted, so that a user can be told of one that the objective ignores."""
        if name not in _COEFFICIENTS:
            public = [known for known in dir(self) if not known.startswith("_")]
            raise AttributeError(unknown("attribute", name, [*public, *_COEFFICIENTS]))
        self._coefficients_read.add(name)
        return getattr(self._config, name)

    @cached_property
    def masks(self) -> Tensor:
        """bool [rows, actions]: the legal actions."""
        return self._tensor(self._seen["masks"])

    @cached_property
    def old_log_probs(self) -> Tensor:
        """[rows, actions]: the behaviour policy's."""
        return self._log_probs_from(self._recorded(self._sample.rollout.logits))

    @cached_property
    def log_ratio(self) -> Tensor:
        """[rows]: the logarithm of `ratio`."""
        now = self.log_probs.T.gather(0, self.actions[None]).squeeze(0)
        return now - self._recorded(self._sample.rollout.log_probs)

    @cached_property
    def ratio(self) -> Tensor:
        """[rows]: the probability of the action that was taken, over its probability when it was taken."""
        return self.log_ratio.exp()

    @cached_property
    def probs(self) -> Tensor:
        """[rows, actions]: the exponential of `log_probs`, made several times as fast."""
        return self._logits.softmax(0).T

    @cached_property
    def entropy(self) -> Tensor:
        """[rows]: the policy's, in nats."""
        return -(self.probs.T * self.log_probs.T).sum(0)

    @cached_property
    def value_error(self) -> Tensor:
        """[rows]: (values - returns)², with the values kept within `clip_range_vf` of the old, if set."""
        values, most = self.values, self.clip_range_vf
        if most is not None:
            values = self.old_values + (values - self.old_values).clamp(-most, most)
        return (values - self.returns) ** 2

    def log_probs_of(self, network: Network) -> Tensor:
        """Another network's policy at the same decisions.

        Args:
            network: one that reads what the trained one reads, such as an earlier copy of it. If it is
                recurrent, it begins from the behaviour policy's state.

        Returns:
            Its log-probabilities, [rows, actions], without gradient.
        """
        with torch.no_grad():
            return self._log_probs_from(run(network, self._views()[0])[0])

    def _log_probs_from(self, logits: Tensor) -> Tensor:
        return masked(logits.T, self._legal).log_softmax(0).T

    def _views(self) -> tuple[Inputs, Hidden | None]:
        rollout, games, state = self._sample.rollout, self._sample.games, None
        if rollout.first_state is not None and games is not None:
            players = rollout.rules.players
            owners = rollout.seats[:, games.start : games.stop] + players * np.arange(len(games))
            before = rollout.first_state[players * games.start : players * games.stop]
            starts = self._tensor(self._seen["starts"]).view(owners.shape)
            state = State(before, self._tensor(owners), starts, rollout.blank_state)
        return inputs_of(rollout.rules, self._seen, state, self._device)

    def _recorded(self, array: np.ndarray) -> Tensor:
        return self._tensor(pick(array, self._sample.rows))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._device)


def network_terms(batch: Minibatch) -> dict[str, Tensor]:
    """What the network adds to any objective, each [rows]: its `losses`, and its value's beside a critic."""
    if batch._hidden is None:
        return {}
    name, terms = type(batch.network).__name__, {}
    if batch.values is not batch._seats_values:
        terms["seat_value"] = batch.vf_coef * (batch._seats_values - batch.returns) ** 2
    losses = batch.network.losses(batch._inputs, batch._hidden)
    if not isinstance(losses, Mapping):
        raise ValueError(
            f"{name}.losses must return a dict of losses by name, not one {type(losses).__name__}"
        )
    for key, loss in losses.items():
        loss = checked(loss, f"the loss {key!r} from {name}", (), (len(batch),))
        if loss.ndim == 0 and batch._sample.games is None:
            raise MeanLossError
        terms[key] = loss.expand(len(batch))
    return terms
