"""The slot-wise network in the form of a Stable-Baselines3 policy."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from tsap_agents.networks._features import Features, features_of
from tsap_agents.networks._slot_network import Output, Shape, SlotNetwork
from tsap_env._actions import ACTIONS_PER_SEAT


class SlotPolicy(MaskableActorCriticPolicy):
    def __init__(
        self,
        observation_space: spaces.Box,
        action_space: spaces.Discrete,
        lr_schedule: Schedule,
        shape: tuple[int, ...],
    ) -> None:
        self._shape = Shape(*shape)
        self._players = int(action_space.n) // ACTIONS_PER_SEAT
        super().__init__(observation_space, action_space, lr_schedule)

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = SlotNetwork(self._shape)
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), (0.9, 0.99), 1e-6, fused=True)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        spaces = {"observation_space": self.observation_space, "action_space": self.action_space}
        return {**spaces, "lr_schedule": self._dummy_schedule, "shape": tuple(self._shape)}

    def _run(self, observations: Any, state: Tensor | None = None) -> tuple[Output, Tensor | None]:
        array = np.require(observations.detach().cpu().numpy(), np.float32, ["C", "W"])
        if array.shape[1:] != self.observation_space.shape:
            raise ValueError(
                f"expected a batch of observations of shape {self.observation_space.shape}, not {array.shape}"
            )
        return self.network(
            Features(*(part.to(self.device) for part in features_of(array, self._players))), state
        )

    def _distribution(self, output: Output, action_masks: Any) -> MaskableDistribution:
        distribution = self.action_dist.proba_distribution(output.logits.T)
        if action_masks is not None:
            distribution.apply_masking(action_masks)
        return distribution

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        output, _ = self._run(obs)
        distribution = self._distribution(output, action_masks)
        actions = distribution.get_actions(deterministic)
        return actions, output.values[:, None], distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        output, _ = self._run(obs)
        distribution = self._distribution(output, action_masks)
        return output.values[:, None], distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Any, action_masks: np.ndarray | None = None) -> MaskableDistribution:
        return self._distribution(self._run(obs)[0], action_masks)

    def predict_values(self, obs: Any) -> Tensor:
        return self._run(obs)[0].values[:, None]

    def predict(
        self,
        observation: np.ndarray | dict[str, np.ndarray],
        state: tuple[np.ndarray, ...] | None = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
        action_masks: np.ndarray | None = None,
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...] | None]:
        """A recurrent network's state must be passed back in. A deal clears it, not `episode_start`."""
        observations, batched = self.obs_to_tensor(observation)
        with torch.no_grad():
            output, memory = self._run(
                observations, None if state is None else torch.as_tensor(state[0], device=self.device)
            )
            actions = self._distribution(output, action_masks).get_actions(deterministic).cpu().numpy()
        return actions if batched else actions.squeeze(0), None if memory is None else (memory.cpu().numpy(),)
