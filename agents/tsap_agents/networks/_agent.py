"""A trained network as a player."""

import copy

import numpy as np
import torch

from tsap_agents.networks._assessment import Assessment
from tsap_agents.networks._inputs import Inputs
from tsap_agents.networks._network import ILLEGAL_LOGIT, VALUE_UNITS, Network, check_players, run
from tsap_agents.networks._states import StatesById
from tsap_env import Rules, decode_observations
from tsap_env._support.seeds import derive_seed
from tsap_env.bots import checked_batch, identify


class NetworkAgent:
    """Plays its most likely action, or with `sample=True` draws one as it did in training."""

    reward = "win"  # What its values estimate.

    def __init__(
        self, network: Network, rules: Rules, seed: int, sample: bool, name: str, reward: str
    ) -> None:
        check_players(network, rules.players)
        self.rules, self.reward = rules, reward
        self._network = network.eval()
        self._name = name
        self._random = np.random.default_rng(derive_seed(seed, "agent")) if sample else None
        blank = network.initial_state(rules)
        self._states = None if blank is None else StatesById(blank.detach().cpu().numpy())

    @property
    def network(self) -> Network:
        """The torch module."""
        return self._network

    @property
    def sample(self) -> bool:
        """Whether it draws its actions from its probabilities."""
        return self._random is not None

    @property
    def recurrent(self) -> bool:
        """Whether it has a memory of its own, which each call of `act` or `assess` moves on."""
        return self._states is not None

    def act(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        ids: np.ndarray | None = None,
        starts: np.ndarray | None = None,
    ) -> np.ndarray:
        """Choose a legal action for each row, as `tsap_env.Agent` describes."""
        return self._choose(self._assess(observations, masks, ids, starts)[0])

    def assess(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        ids: np.ndarray | None = None,
        starts: np.ndarray | None = None,
        histories: np.ndarray | None = None,
    ) -> Assessment:
        """The policy's probabilities and values. It takes what `act` takes.

        For a recurrent agent this counts as the seats' decision, so call it in place of `act`.
        """
        logits, values = self._assess(observations, masks, ids, starts, histories)
        return Assessment(torch.from_numpy(logits).softmax(1).numpy(), values * VALUE_UNITS[self.reward])

    def _act_on_knowledge(self, knowledge: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """`act` for a `Batch`, if the network is not recurrent."""
        return self._choose(self._run(Inputs(self.rules, knowledge=knowledge, masks=masks), masks)[0])

    def _run(self, inputs: Inputs, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with torch.no_grad():
            logits, values = run(self._network, inputs)
        return np.where(masks, logits.numpy(), np.float32(ILLEGAL_LOGIT)), values.numpy()

    def _choose(self, logits: np.ndarray) -> np.ndarray:
        if self._random is not None:
            logits = logits + self._random.gumbel(size=logits.shape)
        return logits.argmax(axis=1)

    def _with_own_memory(self) -> "NetworkAgent":
        twin = copy.copy(self)
        twin._states = copy.deepcopy(self._states)
        return twin

    def _assess(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        ids: np.ndarray | None,
        starts: np.ndarray | None,
        histories: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The masked logits and the values."""
        observations, masks = checked_batch(observations, masks, self.rules.players)
        if not len(masks):
            return np.zeros(masks.shape, np.float32), np.zeros(0, np.float32)
        state = knowledge = None
        if self._states is not None:
            if ids is None:  # Row i is then game i, and each of its seats still needs its own memory.
                knowledge = decode_observations(observations, self.rules)
                ids, first_decisions = identify(knowledge)
                starts = first_decisions if starts is None else starts
            rows = self._states.rows(len(masks), ids, starts)
            state = torch.from_numpy(self._states.values[rows])
        inputs = Inputs(
            self.rules,
            observations=observations,
            knowledge=knowledge,
            masks=masks,
            histories=histories,
            history_length=self._network.history_length,
            state=state,
        )
        logits, values = self._run(inputs, masks)
        if self._states is not None and inputs.next_state is not None:
            self._states.values[rows] = inputs.next_state.numpy()
        return logits, values

    def __repr__(self) -> str:
        return self._name


class HistoryAgent(NetworkAgent):
    """Games keep histories only for an agent whose `act` names them."""

    def act(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        ids: np.ndarray | None = None,
        starts: np.ndarray | None = None,
        histories: np.ndarray | None = None,
    ) -> np.ndarray:
        """Choose a legal action for each row, as `tsap_env.Agent` describes."""
        return self._choose(self._assess(observations, masks, ids, starts, histories)[0])


def network_agent(
    network: Network,
    rules: Rules,
    seed: int = 0,
    sample: bool = False,
    name: str = "network",
    reward: str = "win",
) -> NetworkAgent:
    """The agent that plays with a network on the CPU."""
    return (HistoryAgent if network.history_length else NetworkAgent)(
        network, rules, seed, sample, name, reward
    )
