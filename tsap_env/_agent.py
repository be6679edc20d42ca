"""What an agent is, and the forms in which users may give one."""

import inspect
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from tsap_env._actions import ACTIONS_PER_SEAT, as_action
from tsap_env._layout import observation_size


class Agent(Protocol):
    """Anything that chooses a legal action for each row of a batch."""

    def act(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        ids: np.ndarray | None = None,
        starts: np.ndarray | None = None,
    ) -> np.ndarray:
        """`ids` name each row's (game, seat); `starts` says that it is that seat's first decision."""


def checked_batch(observations: Any, masks: Any, players: int) -> tuple[np.ndarray, np.ndarray]:
    """The arguments of `act` as contiguous arrays that are safe for a kernel."""
    observations = np.require(observations, np.float32, "CW")
    masks = np.require(masks, bool, "CW")
    expected = observation_size(players), ACTIONS_PER_SEAT * players
    if masks.ndim != 2 or (observations.shape, masks.shape) != tuple((len(masks), size) for size in expected):
        raise ValueError(
            f"an agent for {players} players takes observations of shape (batch, {expected[0]}) and masks "
            f"of shape (batch, {expected[1]}), not {observations.shape} and {masks.shape}"
        )
    if not masks.any(axis=1).all():
        raise ValueError("a mask allows no action: ask only the seat that is to move")
    return observations, masks


class FunctionAgent:
    """A plain function of one observation and its mask."""

    def __init__(self, function: Callable[[np.ndarray, np.ndarray], int]) -> None:
        self._function = function

    def act(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        ids: np.ndarray | None = None,
        starts: np.ndarray | None = None,
    ) -> np.ndarray:
        rows = zip(observations, masks, strict=True)
        return np.array([as_action(self._function(*row)) for row in rows], np.int64)

    def __repr__(self) -> str:
        return getattr(self._function, "__name__", repr(self._function))


def takes_ids(agent: Agent) -> bool:
    """An agent with no memory of its own may leave `ids` and `starts` out of its `act`."""
    try:
        inspect.signature(agent.act).bind(None, None, ids=None, starts=None)  # type: ignore[arg-type]
    except TypeError:
        return False
    return True
