"""A `Network` in the form of a Stable-Baselines3 policy."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from tsap_agents._learning.optimizer import make_optimizer
from tsap_agents._migrations.models import network_options, upgrade_pickled_policy
from tsap_agents.networks._inputs import Inputs
from tsap_agents.networks._network import Network, blank_state, build, masked, run
from tsap_agents.networks._slot_network import SlotNetwork
from tsap_env import Rules


class SlotPolicy(MaskableActorCriticPolicy):
    """The policy around a `network`, or around a new one that is built from `kind` and `options`."""

    _kept_state: Tensor | None = None

    def __init__(
        self,
        observation_space: spaces.Box,
        action_space: spaces.Discrete,
        lr_schedule: Schedule,
        *,
        kind: type[Network] = SlotNetwork,
        rules: Rules | None = None,
        options: dict[str, Any] | None = None,
        muon_scale: float | None = None,
        network: Network | None = None,
        **earlier: Any,
    ) -> None:
        self._rules = rules or Rules(players=2 * int(action_space.n) // Rules(players=2).num_actions)
        self._kind, self._muon_scale = kind, muon_scale
        self._options = options or network_options(**earlier)
        super().__init__(observation_space, action_space, lr_schedule)
        self.network = build(kind, self._rules, self._options) if network is None else network
        self.optimizer = make_optimizer(self.network, lr_schedule(1), muon_scale)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgrade_pickled_policy(state))

    def _build(self, lr_schedule: Schedule) -> None:
        """The parent's layers are not wanted."""

    def state_dict(self, *arguments: Any, **keywords: Any) -> Any:
        """The weights under their usual names, also if `network` has been passed through `torch.compile`."""
        weights = super().state_dict(*arguments, **keywords)
        for name in [name for name in weights if name.startswith("network._orig_mod.")]:
            weights[name.replace("._orig_mod", "", 1)] = weights.pop(name)
        return weights

    def _get_constructor_parameters(self) -> dict[str, Any]:
        spaces = {"observation_space": self.observation_space, "action_space": self.action_space}
        own = {
            "kind": self._kind,
            "rules": self._rules,
            "options": self.network._options,
            "muon_scale": self._muon_scale,
        }
        return {**spaces, **own, "lr_schedule": self._dummy_schedule}

    def reset_noise(self, n_envs: int = 1) -> None:
        """`load(use_sde=True)` calls this. There is no such noise, and `learn` warns of that."""

    def _blank(self, size: Any) -> Tensor | None:
        blank = blank_state(self.network, self._rules)
        return None if blank is None else blank.to(self.device).expand(size, *blank.shape)

    def _run(self, obs: Any, masks: Any = None, state: Tensor | None = None) -> tuple[Tensor, Tensor, Inputs]:
        """Without a state, a recurrent network judges each row as if it began a game."""
        if not torch.jit.is_tracing() and obs.shape[1:] != self.observation_space.shape:
            raise ValueError(
                f"expected a batch of observations of shape {self.observation_space.shape}, "
                f"not {tuple(obs.shape)}"
            )
        if self.network.history_length:
            raise ValueError(
                f"{self._kind.__name__} reads the history, which Stable-Baselines3 cannot pass: "
                "play it as model.snapshot(), or with tsap_agents.evaluate"
            )
        inputs = Inputs(
            self._rules,
            observations=obs,
            masks=None if masks is None else self._as_masks(masks),
            state=self._blank(obs.shape[0]) if state is None else state,
            device=self.device,
        )
        return *run(self.network, inputs), inputs

    def _as_masks(self, masks: Any) -> Tensor:
        tensor = masks if isinstance(masks, Tensor) else torch.as_tensor(np.asarray(masks))
        return tensor.to(self.device).reshape(-1, self._rules.num_actions)

    def _distribution(self, logits: Tensor, action_masks: Any) -> MaskableDistribution:
        if action_masks is not None and torch.jit.is_tracing():  # `apply_masking` would make them a constant.
            return self.action_dist.proba_distribution(masked(logits, self._as_masks(action_masks).float()))
        distribution = self.action_dist.proba_distribution(logits)
        if action_masks is not None:
            distribution.apply_masking(action_masks)
        return distribution

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, values, _ = self._run(obs, action_masks)
        distribution = self._distribution(logits, action_masks)
        actions = distribution.get_actions(deterministic)
        return actions, values[:, None], distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        logits, values, _ = self._run(obs, action_masks)
        distribution = self._distribution(logits, action_masks)
        return values[:, None], distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Any, action_masks: np.ndarray | None = None) -> MaskableDistribution:
        return self._distribution(self._run(obs, action_masks)[0], action_masks)

    def predict_values(self, obs: Any) -> Tensor:
        return self._run(obs)[1][:, None]

    def predict(
        self,
        observation: np.ndarray | dict[str, np.ndarray],
        state: tuple[np.ndarray, ...] | None = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
        action_masks: np.ndarray | None = None,
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...] | None]:
        """Pass a recurrent network's state back in, or pass `episode_start` and the policy keeps it.

        sb3-contrib's `evaluate_policy`, and so `MaskableEvalCallback`, drops the state and needs the second.
        """
        self.set_training_mode(False)
        observations, batched = self.obs_to_tensor(observation)
        memory = blank = self._blank(len(observations))
        if blank is not None and state is not None:
            memory = torch.as_tensor(state[0], dtype=blank.dtype, device=self.device)
        elif blank is not None and episode_start is not None and self._kept_state is not None:
            memory = self._kept_state if self._kept_state.shape == blank.shape else blank
        if blank is not None and memory is not None and episode_start is not None:
            starts = torch.as_tensor(np.asarray(episode_start, bool), device=self.device)
            memory = torch.where(starts.view(-1, *[1] * (blank.ndim - 1)), blank, memory)
        with torch.no_grad():
            logits, _, inputs = self._run(observations, action_masks, memory)
            actions = self._distribution(logits, action_masks).get_actions(deterministic).cpu().numpy()
        if state is None and episode_start is not None:
            self._kept_state = inputs.next_state
        after = None if inputs.next_state is None else (_as_array(inputs.next_state),)
        return actions if batched else actions.squeeze(0), after


def _as_array(state: Tensor) -> np.ndarray:
    """NumPy has no bfloat16."""
    return (state.float() if state.dtype == torch.bfloat16 else state).cpu().numpy()
