"""Users' own Stable-Baselines3 models as agents."""

import copy
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from sb3_contrib.common.recurrent.type_aliases import RNNStates
from scipy.special import softmax
from stable_baselines3.common.save_util import load_from_zip_file

from tsap_agents._migrations.model_agents import restore_model_agent
from tsap_agents._sb3.inputs import StackFrames, transforms_of, value_scale
from tsap_agents.networks._agent import network_agent
from tsap_agents.networks._assessment import Assessment
from tsap_agents.networks._copying import detached_copy
from tsap_agents.networks._network import Network, frozen_copy, seeded, uncompiled
from tsap_agents.networks._states import StatesById
from tsap_agents.networks._storage import check_outputs
from tsap_env import Agent, Rules, decode_observations
from tsap_env._support.seeds import derive_seed
from tsap_env.bots import checked_batch, identify


def open_zip(path: Path) -> Any:
    """Rebuild the policy alone: loading the whole model would reseed the global generators."""
    try:
        data, parameters, _ = load_from_zip_file(path, device="cpu")
        assert data is not None
        spaces, schedule = (data["observation_space"], data["action_space"]), lambda _: 0.0
        is_ars = data["policy_class"].__module__.startswith("sb3_contrib.ars")
        arguments = spaces if is_ars else (*spaces, schedule)
        with seeded(0):
            policy = data["policy_class"](*arguments, **data["policy_kwargs"])
        policy.load_state_dict(parameters["policy"])
    except Exception as error:  # A pickle can raise anything.
        raise ValueError(f"{path} is not a Stable-Baselines3 model that opens here: {error!r}") from error
    if outputs := data.get("_outputs"):  # A `SelfPlayPPO` stores them, to show that its network is unchanged.
        check_outputs(policy.network, outputs, str(path))
    return SimpleNamespace(
        policy=policy,
        predict=policy.predict,
        observation_space=spaces[0],
        config=data.get("config"),
        _last_obs=data.get("_last_obs"),
    )


def model_agent(model: Any, rules: Rules, seed: int = 0, sample: bool = False, name: str = "") -> Agent:
    """An agent for a model, or for its policy alone."""
    name, policy = name or type(model).__name__, getattr(model, "policy", model)
    if hasattr(policy, "network") and isinstance(uncompiled(policy.network), Network):
        reward = getattr(getattr(model, "config", None), "reward", "win")
        return network_agent(frozen_copy(policy.network), rules, seed, sample, name, reward)
    return ModelAgent(model, rules, seed, sample, name)


class ModelAgent:
    """Plays the legal action that a model likes best, even if it knows no masks, or draws one."""

    def __init__(self, model: Any, rules: Rules, seed: int, sample: bool, name: str) -> None:
        self.rules, self._name = rules, name
        self._policy = policy = getattr(model, "policy", model)
        self._transforms, self._value_scale = transforms_of(model, rules, name), value_scale(model)
        if getattr(policy.action_space, "n", None) != rules.num_actions:
            raise ValueError(f"{name} acts in {policy.action_space}, not on the {rules.num_actions} actions")
        if not (self._has_q_values or hasattr(policy, "get_distribution") or hasattr(policy, "action_net")):
            raise ValueError(f"{name} gives no score to each action, so its best legal one is unknown")
        if isinstance(policy, RecurrentActorCriticPolicy):
            layers, _, size = policy.lstm_hidden_state_shape
            # The hidden and the cell state, of the actor and then of the critic.
            self._states = StatesById(np.zeros((4, layers, size), np.float32))
        samples = sample and not self._has_q_values
        self._random = np.random.default_rng(derive_seed(seed, "agent")) if samples else None

    def __setstate__(self, state: dict[str, Any]) -> None:
        restore_model_agent(self, state)

    def __deepcopy__(self, memo: dict[int, Any]) -> "ModelAgent":
        return detached_copy(self, vars(self), memo)  # A policy holds its last distribution.

    @property
    def sample(self) -> bool:
        """Whether `act` draws from the probabilities of `assess`."""
        return self._random is not None

    @property
    def recurrent(self) -> bool:
        """Whether it has a memory of its own."""
        return hasattr(self, "_states") or any(isinstance(one, StackFrames) for one in self._transforms)

    def act(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        ids: np.ndarray | None = None,
        starts: np.ndarray | None = None,
    ) -> np.ndarray:
        scores = self._consult(observations, masks, ids, starts, with_values=False)[0]
        if self._random is not None:
            scores = scores + self._random.gumbel(size=scores.shape)
        return scores.argmax(axis=1)

    def assess(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        ids: np.ndarray | None = None,
        starts: np.ndarray | None = None,
    ) -> Assessment:
        """The probabilities of the legal actions, and the values. It counts as the seats' decision.

        A Q-network gives its best action probability 1, and that action's value. With no critic it is NaN.
        """
        scores, values, state = self._consult(observations, masks, ids, starts, with_values=True)
        if self._has_q_values:
            best = np.eye(scores.shape[1], dtype=np.float32)[scores.argmax(axis=1)]
            return Assessment(best, scores.max(axis=1) * self._value_scale)
        return Assessment(softmax(scores, axis=1), values * self._value_scale, state)

    @property
    def _has_q_values(self) -> bool:
        return hasattr(self._policy, "q_net") or hasattr(self._policy, "quantile_net")

    def _with_own_memory(self) -> "ModelAgent":
        return copy.deepcopy(self, {id(self._policy): self._policy, id(self._random): self._random})

    @torch.no_grad()
    def _consult(
        self, observations: Any, masks: Any, ids: Any, starts: Any, with_values: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Masked logits or Q-values, [batch, actions], the critic's values, [batch], and an LSTM's state."""
        observations, masks = checked_batch(observations, masks, self.rules.players)
        values, state = np.full(len(masks), np.nan, np.float32), None
        if not len(masks):
            return masks.astype(np.float32), values, state
        if self.recurrent and ids is None:  # Row i is then game i, and each of its seats has its own memory.
            ids, first_decisions = identify(decode_observations(observations, self.rules))
            starts = first_decisions if starts is None else starts
        for transform in self._transforms:
            observations = transform(observations, ids, starts)
        policy = self._policy
        policy.set_training_mode(False)
        inputs = policy.obs_to_tensor(observations)[0]
        if hasattr(policy, "q_net"):
            scores = policy.q_net(inputs)
        elif hasattr(policy, "quantile_net"):
            scores = policy.quantile_net(inputs).mean(dim=1)
        elif isinstance(policy, RecurrentActorCriticPolicy):
            scores, values, state = self._step_lstm(inputs, ids, starts)
        elif hasattr(policy, "get_distribution"):
            scores = policy.get_distribution(inputs).distribution.logits
            values = policy.predict_values(inputs).cpu().numpy().ravel() if with_values else values
        else:
            scores = policy.action_net(policy.extract_features(inputs, policy.features_extractor))
        return np.where(masks, scores.cpu().numpy(), -np.inf), values, state

    def _step_lstm(
        self, inputs: torch.Tensor, ids: Any, starts: Any
    ) -> tuple[torch.Tensor, np.ndarray, np.ndarray]:
        policy = self._policy
        rows = self._states.rows(len(inputs), ids, starts)
        before = torch.as_tensor(self._states.values[rows], device=policy.device)
        parts = tuple(before.permute(1, 2, 0, 3).contiguous())  # Each is [layers, batch, size].
        no_starts = torch.zeros(len(rows), device=policy.device)  # Those rows are blank already.
        distribution, actor = policy.get_distribution(inputs, parts[:2], no_starts)
        _, values, _, after = policy(inputs, RNNStates(parts[:2], parts[2:]), no_starts, deterministic=True)
        self._states.values[rows] = torch.stack([*actor, *after.vf]).permute(2, 0, 1, 3).cpu().numpy()
        return distribution.distribution.logits, values.cpu().numpy().ravel(), self._states.values[rows]

    def __repr__(self) -> str:
        return self._name
