"""A seat's observation and its information state, each as a tensor and as a string."""

from typing import Any

import numpy as np

from tsap_env._engine.events import Event
from tsap_env._engine.state import NONE
from tsap_env._observation.history import Column
from tsap_env._observation.layout import layout, observation_size
from tsap_env._observation.vector import encode_observations
from tsap_env._rules import CODES, SLOTS, WORST_SUM, Rules
from tsap_env._tree.node import Node


def _observation(node: Node, seat: int) -> np.ndarray:
    """All zeros while the cards are being dealt."""
    if node.is_dealt:
        return encode_observations(node.knowledge(seat))[0]
    return np.zeros(observation_size(node.rules.players), np.float32)


class ObservationObserver:
    """The kit's observation vector, in the parts of `layout`."""

    def __init__(self, rules: Rules) -> None:
        self.tensor = np.zeros(observation_size(rules.players), np.float32)
        self._parts = layout(rules)
        self.dict = {name: part.read(self.tensor) for name, part in self._parts.items()}

    def set_from(self, state: Any, player: int) -> None:
        self.tensor[:] = _observation(state.node, player)

    def string_from(self, state: Any, player: int) -> str:
        """The vector's entries that are not zero, such as `cards[0,3,9] deck_size[0]=0.5`."""
        observation, entries = _observation(state.node, player), []
        for name, part in self._parts.items():
            values = part.read(observation)
            for index in np.argwhere(values).tolist():
                value = values[tuple(index)]
                entries.append(f"{name}[{','.join(map(str, index))}]" + ("" if value == 1 else f"={value:g}"))
        return " ".join(entries) or "dealing"


class InformationStateObserver:
    """The observation, then a row for each of the last `events` events that the seat witnessed."""

    def __init__(self, rules: Rules, events: int) -> None:
        # ACTION follows from these. NUMBER comes last in a row, scaled.
        widths = {
            Column.EVENT: len(Event),
            Column.SEAT: rules.players,
            Column.SLOT: SLOTS,
            Column.CARD: CODES,
            Column.OTHER_SEAT: rules.players,
            Column.OTHER_SLOT: SLOTS,
            Column.DISCARDED: CODES,
        }
        self._columns, self._offsets = list(widths), np.cumsum([0, *widths.values()])
        size, width = observation_size(rules.players), self._offsets[-1] + 1
        self.tensor = np.zeros(size + events * width, np.float32)
        self.dict = {"observation": self.tensor[:size], "history": self.tensor[size:].reshape(events, width)}

    def set_from(self, state: Any, player: int) -> None:
        self.dict["observation"][:] = _observation(state.node, player)
        encoded = self.dict["history"]
        history = state.node.history(player)[-len(encoded) :]
        codes = history[:, self._columns]
        rows, columns = np.nonzero(codes != NONE)
        encoded[:] = 0
        encoded[rows, self._offsets[columns] + codes[rows, columns]] = 1
        encoded[: len(history), -1] = history[:, Column.NUMBER].clip(0) / WORST_SUM

    def string_from(self, state: Any, player: int) -> str:
        return f"seat {player}: {state.node.history_text(player)}"
