"""Users' own Stable-Baselines3 models as agents."""

import copy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.save_util import load_from_zip_file

from tsap_agents.networks._agent import NetworkAgent
from tsap_agents.networks._slot_network import SlotNetwork, seeded
from tsap_agents.networks._states import StatesById
from tsap_env import Rules
from tsap_env._observation.layout import observation_size
from tsap_env.bots import checked_batch


def open_zip(path: Path) -> Any:
    """Rebuild the policy alone: loading the whole model would reseed the global generators."""
    try:
        data, parameters, _ = load_from_zip_file(path, device="cpu")
        assert data is not None
        with seeded(0):
            policy = data["policy_class"](
                data["observation_space"], data["action_space"], lambda _: 0.0, **data["policy_kwargs"]
            )
        policy.load_state_dict(parameters["policy"])
    except Exception as error:  # A pickle can raise anything.
        raise ValueError(f"{path} is not a Stable-Baselines3 model that opens here: {error!r}") from error
    return policy


class ModelAgent:
    """Plays the legal action that a model, or its policy, likes best, even if it knows no masks."""

    def __init__(self, model: Any, rules: Rules) -> None:
        self.rules = rules
        self._name = type(model).__name__
        self._policy = policy = getattr(model, "policy", model)
        expected = (observation_size(rules.players),)
        if policy.observation_space.shape != expected:
            raise ValueError(
                f"this {self._name} takes observations of shape {policy.observation_space.shape}, "
                f"but a game of {rules.players} players has {expected}"
            )
        if isinstance(policy, RecurrentActorCriticPolicy):
            layers, _, size = policy.lstm_hidden_state_shape
            self._states = StatesById(np.zeros((2, layers, size), np.float32))
        self._ours = None
        if isinstance(getattr(policy, "network", None), SlotNetwork):
            self._ours = NetworkAgent(copy.deepcopy(policy.network).cpu(), rules)

    def act(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        ids: np.ndarray | None = None,
        starts: np.ndarray | None = None,
    ) -> np.ndarray:
        if self._ours is not None:
            return self._ours.act(observations, masks, ids, starts)
        observations, masks = checked_batch(observations, masks, self.rules.players)
        self._policy.set_training_mode(False)
        with torch.no_grad():
            scores = self._scores(self._policy.obs_to_tensor(observations)[0], ids, starts)
        return np.where(masks, scores.cpu().numpy(), -np.inf).argmax(axis=1)

    def _with_own_memory(self) -> "ModelAgent":
        return copy.deepcopy(self, {id(self._policy): self._policy})

    def _scores(
        self, observations: torch.Tensor, ids: np.ndarray | None, starts: np.ndarray | None
    ) -> torch.Tensor:
        policy: Any = self._policy
        if hasattr(policy, "q_net"):
            return policy.q_net(observations)
        if not isinstance(policy, RecurrentActorCriticPolicy):
            return policy.get_distribution(observations).distribution.logits
        rows = self._states.rows(len(observations), ids, starts)
        hidden, cell = (
            torch.as_tensor(self._states.values[rows], device=policy.device).permute(1, 2, 0, 3).contiguous()
        )
        no_starts = torch.zeros(len(rows), device=policy.device)  # Those rows are blank already.
        distribution: Any
        distribution, state = policy.get_distribution(observations, (hidden, cell), no_starts)
        self._states.values[rows] = torch.stack(list(state)).permute(2, 0, 1, 3).cpu().numpy()
        return distribution.distribution.logits

    def __repr__(self) -> str:
        return self._name
