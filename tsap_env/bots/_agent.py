"""What an agent is, and the forms in which users may give one."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, Protocol

import numpy as np

from tsap_env._actions import ACTIONS_PER_SEAT, as_action
from tsap_env._observation.layout import observation_size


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
    observations = np.require(observations, np.float32, ["C", "W"])
    masks = np.require(masks, bool, ["C", "W"])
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


def with_own_memory(agent: Any) -> Agent:
    """Ids are unique only within one environment, so our recurrent agents keep a memory for each."""
    return agent._with_own_memory() if hasattr(agent, "_with_own_memory") else agent


@cache
def _takes_ids(act: Callable[..., Any]) -> bool:
    parameters = inspect.signature(act).parameters
    return "ids" in parameters or any(one.kind == one.VAR_KEYWORD for one in parameters.values())


def ask(
    agent: Agent,
    observations: np.ndarray,
    masks: np.ndarray,
    ids: np.ndarray | None,
    starts: np.ndarray | None,
) -> np.ndarray:
    """An agent with no memory of its own may leave `ids` and `starts` out of its `act`."""
    if _takes_ids(getattr(agent.act, "__func__", agent.act)):
        return agent.act(observations, masks, ids=ids, starts=starts)
    return agent.act(observations, masks)
