"""A trained network as a player."""

import copy

import numpy as np
import torch

from tsap_agents.networks._features import features_of
from tsap_agents.networks._slot_network import SlotNetwork, masked
from tsap_agents.networks._states import StatesById
from tsap_env import Rules
from tsap_env._support.seeds import derive_seed
from tsap_env.bots import checked_batch


class NetworkAgent:
    """Plays its most likely action, or with `sample=True` draws one as it did in training."""

    def __init__(
        self, network: SlotNetwork, rules: Rules, seed: int = 0, sample: bool = False, name: str = "network"
    ) -> None:
        self.rules = rules
        self._network = network
        self._name = name
        self._random = np.random.default_rng(derive_seed(seed, "agent")) if sample else None
        self._states = (
            StatesById(network.memory.blank(1, rules.players)[0].numpy()) if network.memory else None
        )

    def act(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        ids: np.ndarray | None = None,
        starts: np.ndarray | None = None,
    ) -> np.ndarray:
        logits, _ = self._assess(observations, masks, ids, starts)
        if self._random is not None:
            logits = logits + self._random.gumbel(size=logits.shape)
        return logits.argmax(axis=1)

    def _with_own_memory(self) -> "NetworkAgent":
        twin = copy.copy(self)
        twin._states = copy.deepcopy(self._states)
        return twin

    def _assess(
        self, observations: np.ndarray, masks: np.ndarray, ids: np.ndarray | None, starts: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The masked logits and the values. This counts as the seats' decision: their memory moves on."""
        observations, masks = checked_batch(observations, masks, self.rules.players)
        if not len(masks):
            return np.zeros(masks.shape), np.zeros(0)
        state = None
        if self._states is not None:
            rows = self._states.rows(len(masks), ids, starts)
            state = torch.from_numpy(self._states.values[rows])
        with torch.no_grad():
            output, state = self._network(features_of(observations, self.rules.players), state)
        if self._states is not None:
            self._states.values[rows] = state.numpy()
        return masked(output.logits.T, torch.from_numpy(masks).float()).numpy(), output.values.numpy()

    def __repr__(self) -> str:
        return self._name
