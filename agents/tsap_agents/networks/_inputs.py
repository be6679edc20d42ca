"""What a network is given."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tsap_agents.networks._fast_layers import is_plain_gru, run_gru
from tsap_agents.networks._features import NONE, Features, features_of
from tsap_agents.networks._sequences import Sequences, recur
from tsap_agents.networks._states import State
from tsap_agents.networks._traced_features import traced_features_of
from tsap_env import Column, Event, Rules, decode_observations, encode_observations


class Hidden(NamedTuple):
    """The referee's view of a batch of decisions, which only `critic` and `losses` get.

    Attributes:
        hands: int64 [batch, players, 4], the cards' codes, with the seats clockwise from the one to move.
        deck_counts: float32 [batch, 13], the copies of each card in the deck.
        seen: bool, like `hands`: some seat has seen the card. No decision so far has depended on the others.
    """

    hands: Tensor
    deck_counts: Tensor
    seen: Tensor


class Inputs:
    """A batch of decisions, each as its seat knows it. Each form is computed when it is first used.

    The trainer and the agents build these. To try a network by hand, use
    `network(Inputs(batch.rules, observations=batch.observations))`.

    Args:
        rules: the rules of the games.
        observations: [batch, floats]. Give these or `knowledge`.
        knowledge: as `Batch.knowledge`.
        masks: [batch, actions], the legal actions.
        histories: [batch, events, columns], as `Batch.histories`.
        history_length: how many of the last events `history` holds.
        state: [batch, *shape], a recurrent network's state before these decisions.
        device: where the tensors go.

    Attributes:
        rules: the same.
        saved: a dict in which `forward` may leave tensors for `critic` and `losses`.
    """

    def __init__(
        self,
        rules: Rules,
        *,
        observations: np.ndarray | Tensor | None = None,
        knowledge: np.ndarray | None = None,
        masks: np.ndarray | Tensor | None = None,
        histories: np.ndarray | Tensor | None = None,
        history_length: int = 0,
        state: Tensor | State | None = None,
        device: torch.device | str = "cpu",
    ) -> None:
        if observations is None and knowledge is None:
            raise ValueError("Inputs needs observations or knowledge")
        self.rules = rules
        self.saved: dict[str, Any] = {}
        self._observations, self._knowledge, self._masks = observations, knowledge, masks
        self._histories, self._history_length = histories, history_length
        self._state = State(state) if isinstance(state, Tensor) else state
        self._next_state: Tensor | None = None
        self._were_features_read = False  # The benchmark flags a network that reads them.
        self._device = device
        # A trace or a gradient cannot pass through NumPy.
        self._is_traced = isinstance(observations, Tensor) and (
            torch.jit.is_tracing() or torch.compiler.is_compiling() or observations.requires_grad
        )

    def __len__(self) -> int:
        return len(self._observations if self._knowledge is None else self._knowledge)  # type: ignore[arg-type]

    @cached_property
    def observations(self) -> Tensor:
        """float32 [batch, floats]: the environments' vector, whose parts `tsap_env.layout` names."""
        given = self._observations
        return self._tensor(encode_observations(self.knowledge) if given is None else given).float()

    @property
    def knowledge(self) -> np.ndarray:
        """The same as a NumPy record array of named codes, as `Batch.knowledge`. It cannot be exported."""
        if self._is_traced:
            raise ValueError("inputs.knowledge is NumPy, which no trace can follow: use inputs.observations")
        if self._knowledge is None:
            given = self._observations
            array = given.cpu().numpy() if isinstance(given, Tensor) else given
            self._knowledge = decode_observations(array, self.rules)
        return self._knowledge

    @cached_property
    def masks(self) -> Tensor:
        """bool [batch, actions]: the legal actions."""
        if self._masks is None:
            raise ValueError("this network reads inputs.masks, so it must be given the action masks")
        return self._tensor(self._masks).bool()

    @cached_property
    def history(self) -> Tensor:
        """int64 [batch, history_length, columns]: the seat's last events in order, then rows of padding.

        `tsap_env.Column` names the columns, and `tsap_env.Event` the events.
        """
        if not self._history_length:
            raise ValueError("inputs.history needs a history_length above 0 on the network's class")
        if self._histories is None:
            raise ValueError("this network reads the history, so it must be given `histories`")
        if isinstance(self._histories, Tensor):
            return self._tensor(self._histories).long()
        return self._tensor(last_events(self._histories, self._history_length)).long()

    @property
    def next_state(self) -> Tensor | None:
        """In play, the recurrent state after these decisions, once `recur` or `unroll` has run."""
        return self._next_state

    def features(self, full: bool = True) -> Features:
        """The built-in network's inputs: a few named numbers for each slot, each seat and the table.

        Args:
            full: False gives only the first ones of each kind, as `features="basic"` does.
        """
        self._were_features_read = True
        if self._is_traced:
            return traced_features_of(self.observations, self.rules, full)
        return Features(*map(self._tensor, features_of(self.knowledge, self.rules, full)))

    def recur(self, cell: Callable[..., Tensor], *tensors: Tensor) -> Tensor:
        """Advance each seat's state by one decision. In training, gradients flow back through the rollout.

        Args:
            cell: `cell(*tensors, state)` returns the next state, as `torch.nn.GRUCell` does.
            tensors: the cell's inputs, each [batch, ...].

        Returns:
            [batch, *shape]: the state after each decision, in the shape of the network's `initial_state`.
        """

        def step(*given: Tensor) -> Tensor:
            return self._checked_state(given[-1], cell(*given), "the cell in inputs.recur must return")

        state = self._unused_state("recur")
        if not self._is_traced and len(tensors) == 1 and is_plain_gru(cell, tensors[0], state):
            states, self._next_state = run_gru(cell, tensors[0], state)
        else:
            states, self._next_state = recur(step, tensors, state)
        return states

    def unroll(self, layer: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]], tensor: Tensor) -> Tensor:
        """Use this in place of `recur` for a memory that takes many steps at once, such as attention.

        In play `layer` gets one step at a time. In training it gets each seat's decisions in a game, as far
        as the rollout has them, padded at the end. So an output must not depend on later steps.

        Args:
            layer: `layer(sequences, state)` returns `(outputs, next state)`. The sequences and the outputs
                are [seats, time, ...], and the states [seats, *shape].
            tensor: the layer's input, [batch, ...].

        Returns:
            [batch, ...]: the output for each decision.
        """

        def steps(sequences: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
            result = layer(sequences, state)
            if not isinstance(result, tuple | list) or len(result) != 2:
                raise ValueError("the layer in inputs.unroll must return (outputs, next state)")
            if not self._is_traced and result[0].shape[:2] != sequences.shape[:2]:
                raise ValueError(
                    f"the layer in inputs.unroll must return outputs whose shape begins "
                    f"{list(sequences.shape[:2])}, not {list(result[0].shape)}"
                )
            demand = "the state from inputs.unroll's layer must have"
            return result[0], self._checked_state(state, result[1], demand)

        state = self._unused_state("unroll")
        if state.owners is not None:
            self._next_state = tensor.new_empty(0)  # Unknown, as the layer also ran over the padding.
            return Sequences(state).unroll(steps, tensor)
        outputs, self._next_state = steps(tensor[:, None], state.values)
        return outputs[:, 0]

    def _unused_state(self, method: str) -> State:
        if self._state is None:
            raise ValueError(f"inputs.{method} needs a network that defines initial_state(rules)")
        if self._next_state is not None:
            raise ValueError(f"inputs.{method} may be called once: put all that is remembered in one state")
        return self._state

    def _checked_state(self, before: Tensor, after: Any, demand: str) -> Tensor:
        if not isinstance(after, Tensor) or not (self._is_traced or after.shape == before.shape):
            found = list(after.shape) if isinstance(after, Tensor) else type(after).__name__
            raise ValueError(f"{demand} the shape {list(before.shape)}, not {found}")
        if after.is_complex() and not before.is_complex():
            raise ValueError("the next state is complex, so initial_state must return a complex tensor too")
        return after.to(before.dtype)

    def _tensor(self, array: np.ndarray | Tensor) -> Tensor:
        return (array if isinstance(array, Tensor) else torch.from_numpy(array)).to(self._device)


def last_events(histories: np.ndarray, length: int) -> np.ndarray:
    """Exactly `length` rows for each seat, so that a network sees the same in training and in play."""
    histories = np.asarray(histories)
    if histories.shape[1] == length:
        return histories
    counts = (histories[..., Column.EVENT] != Event.PADDING).sum(axis=1)
    rows = np.maximum(counts - length, 0)[:, None] + np.arange(length)
    padding = np.full((len(histories), length, histories.shape[2]), NONE, histories.dtype)
    padding[..., Column.EVENT] = Event.PADDING
    return np.take_along_axis(np.concatenate([histories, padding], axis=1), rows[..., None], axis=1)
