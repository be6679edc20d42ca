"""A trained network as a player."""

import copy
from typing import Any

import numpy as np
import torch

from tsap_agents.networks._assessment import Assessment
from tsap_agents.networks._compiled.network import Snapshots
from tsap_agents.networks._generator import NoiseStream
from tsap_agents.networks._inputs import Inputs
from tsap_agents.networks._network import ILLEGAL_LOGIT, VALUE_UNITS, Network, blank_state, check_players, run
from tsap_agents.networks._states import StatesById, as_array
from tsap_env import Rules, decode_observations
from tsap_env._support.seeds import derive_seed
from tsap_env.bots import checked_batch, identify

_Outputs = tuple[np.ndarray, np.ndarray, np.ndarray | None]  # The masked logits, the values, the next state.


class NetworkAgent:
    """Plays its most likely action, or with `sample=True` draws one as it did in training."""

    reward = "win"  # What its values estimate.
    _origin: Any = None  # From `load`: its checkpoint and the warnings given, for when it is seated again.

    def __init__(
        self, network: Network, rules: Rules, seed: int, sample: bool, name: str, reward: str
    ) -> None:
        check_players(network, rules.players)
        self.rules, self.reward = rules, reward
        self._network = network.eval()
        self._snapshots = Snapshots(network)
        self._name = name
        self._random = np.random.default_rng(derive_seed(seed, "agent")) if sample else None
        self._noise = NoiseStream(derive_seed(seed, "noise"))
        blank = blank_state(network, rules)
        self._states = None if blank is None else StatesById(as_array(blank))
        self._state_dtype = None if blank is None else blank.dtype

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_noise" not in state:  # Pickled by an earlier release.
            added = {
                "_snapshots": Snapshots(state["_network"]),
                "_noise": NoiseStream(0),
                "_state_dtype": None,
            }
            state = added | state
        vars(self).update(state)

    @property
    def network(self) -> Network:
        """The torch module. If you change it, the agent plays the changed network."""
        self._snapshots.is_shared = True
        return self._network

    @property
    def sample(self) -> bool:
        """Whether it draws its actions from its probabilities."""
        return self._random is not None

    @property
    def recurrent(self) -> bool:
        """Whether it has a recurrent state, which each call of `act` or `assess` advances."""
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
        """Give the policy's probabilities, the values and any recurrent state. The arguments are `act`'s.

        For a recurrent agent this counts as the seats' decision, so call it in place of `act`.
        """
        logits, values, state = self._assess(observations, masks, ids, starts, histories)
        probabilities = torch.from_numpy(logits).softmax(1).numpy()
        return Assessment(probabilities, values * VALUE_UNITS[self.reward], state)

    def _act_on_knowledge(
        self,
        knowledge: np.ndarray,
        masks: np.ndarray,
        ids: np.ndarray | None = None,
        starts: np.ndarray | None = None,
    ) -> np.ndarray:
        """`act` for a `Batch`."""
        return self._choose(self._step(None, knowledge, masks, ids, starts, None)[0])

    def _choose(self, logits: np.ndarray) -> np.ndarray:
        if self._random is not None:
            logits = logits + self._random.gumbel(size=logits.shape)
        return logits.argmax(axis=1)

    def _seated(self, rules: Rules) -> "NetworkAgent":
        """This agent under the table's rules, on which its features depend."""
        if rules == self.rules or rules.players != self.rules.players:  # `act` refuses the latter.
            return self
        twin = self._with_own_memory()
        twin.rules = rules
        return twin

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
    ) -> _Outputs:
        observations, masks = checked_batch(observations, masks, self.rules.players)
        if not len(masks):
            states = None if self._states is None else self._states.values[:0].copy()
            return np.zeros(masks.shape, np.float32), np.zeros(0, np.float32), states
        return self._step(observations, None, masks, ids, starts, histories)

    def _step(
        self,
        observations: np.ndarray | None,
        knowledge: np.ndarray | None,
        masks: np.ndarray,
        ids: np.ndarray | None,
        starts: np.ndarray | None,
        histories: np.ndarray | None,
    ) -> _Outputs:
        """Run the network on the observations or the knowledge, and advance the seats' states."""
        compiled, states, state = self._snapshots.current(), self._states, None
        if knowledge is None and (compiled or (states and ids is None)):
            knowledge = decode_observations(observations, self.rules)
        if states:
            if ids is None:  # Row i is then game i, and each of its seats still needs its own memory.
                ids, first_decisions = identify(knowledge)  # type: ignore[arg-type]
                starts = first_decisions if starts is None else starts
            rows = states.rows(len(masks), ids, starts)
            state = states.values[rows]
        if compiled:
            outputs = compiled.forward(self.rules, knowledge, masks, state, observations=observations)  # type: ignore[arg-type]
        else:
            inputs = Inputs(
                self.rules,
                observations=observations,
                knowledge=knowledge,
                masks=masks,
                histories=histories,
                history_length=self._network.history_length,
                state=None if state is None else torch.as_tensor(state, dtype=self._state_dtype),
            )
            outputs = self._through_torch(inputs, masks)
        if states:
            states.values[rows] = outputs[2]
        return outputs

    def _through_torch(self, inputs: Inputs, masks: np.ndarray) -> _Outputs:
        with torch.no_grad(), self._noise.in_use():
            logits, values = run(self._network, inputs)
        state = None if inputs.next_state is None else as_array(inputs.next_state)
        return np.where(masks, logits.numpy(), np.float32(ILLEGAL_LOGIT)), values.numpy(), state

    def __repr__(self) -> str:
        return self._name


class HistoryAgent(NetworkAgent):
    """An agent whose network reads the history. Games keep one only for an `act` that takes `histories`."""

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
    """The agent that plays with a network on the CPU. Change the network only through `agent.network`."""
    kind = HistoryAgent if network.history_length else NetworkAgent
    return kind(network, rules, seed, sample, name, reward)
