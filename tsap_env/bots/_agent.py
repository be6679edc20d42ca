"""What an agent is, and the forms in which users may give one."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, Protocol

import numpy as np

from tsap_env._actions import ACTIONS_PER_SEAT, as_action
from tsap_env._engine.state import Phase
from tsap_env._observation.layout import observation_size
from tsap_env._rules import Rules
from tsap_env._support.jit import kernel, kernel_array


class Agent(Protocol):
    """Anything with an `act` that chooses a legal action for each row of a batch.

    An agent is passed only those of `ids`, `starts` and `histories` that its `act` names, so the simplest is
    `act(self, observations, masks)`. One that names `histories` gets each seat's history, padded as in
    `Batch.histories`, unless it sets `needs_history = False`.
    """

    def act(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        ids: np.ndarray | None = None,
        starts: np.ndarray | None = None,
    ) -> np.ndarray:
        """Choose an action for each row.

        Args:
            observations: float32, [batch, floats].
            masks: bool, [batch, actions]: the actions that are allowed.
            ids: a number for each row's game and seat, under which to keep a memory.
            starts: whether this is that seat's first decision in its game, so that its memory is cleared.

        Returns:
            Whole numbers, [batch].
        """


@kernel
def _all_allow_an_action(masks: np.ndarray) -> bool:
    """NumPy takes 2 µs for one row, a fifth of a whole decision of the champion."""
    for row in range(len(masks)):
        allowed = False
        for action in range(masks.shape[1]):
            allowed |= masks[row, action]
        if not allowed:
            return False
    return True


def checked_batch(observations: Any, masks: Any, players: int) -> tuple[np.ndarray, np.ndarray]:
    """The first two arguments of `act`, as contiguous float32 and bool arrays.

    Raises:
        ValueError: their shapes are not those for so many `players`, or a mask allows no action.
    """
    observations, masks = kernel_array(observations, np.float32), kernel_array(masks, bool)
    expected, rows = (observation_size(players), ACTIONS_PER_SEAT * players), masks.shape[:1]
    if observations.shape != (*rows, expected[0]) or masks.shape != (*rows, expected[1]):
        raise ValueError(
            f"an agent for {players} players takes observations of shape (batch, {expected[0]}) and masks "
            f"of shape (batch, {expected[1]}), not {observations.shape} and {masks.shape}"
        )
    if not _all_allow_an_action(masks):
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
    """The agent to seat in one more batch or environment.

    Ids are unique only within a batch, so a built-in recurrent agent gives a copy of itself that shares its
    weights and has a memory of its own. Any other agent is returned as it is.
    """
    return agent._with_own_memory() if hasattr(agent, "_with_own_memory") else agent


@cache
def _extras_named(act: Callable[..., Any]) -> frozenset[str]:
    try:
        parameters = inspect.signature(act).parameters
    except (TypeError, ValueError):  # Compiled code may have no signature.
        return frozenset()
    takes_any = any(one.kind == one.VAR_KEYWORD for one in parameters.values())
    names = {*parameters, *(("ids", "starts") if takes_any else ())}
    return frozenset(names & {"ids", "starts", "histories"})


def needs_history(agent: Any) -> bool:
    """Whether an agent must be given `histories`, so that its games must keep them."""
    return bool(getattr(agent, "needs_history", True)) and "histories" in _extras(agent)


def reads_knowledge(agent: Any, rules: Rules) -> bool:
    """Whether `_act_on_knowledge` may stand in for `act`, which spares writing and decoding the vectors.

    A subclass or a wrapper may have changed `act`, so only the class that defines the shortcut has it.
    """
    is_unchanged = "_act_on_knowledge" in vars(type(agent)) and "act" not in vars(agent)
    return is_unchanged and agent.rules == rules


def _extras(agent: Any) -> frozenset[str]:
    return _extras_named(getattr(agent.act, "__func__", agent.act))


def ask(
    agent: Agent,
    observations: np.ndarray,
    masks: np.ndarray,
    ids: np.ndarray | None = None,
    starts: np.ndarray | None = None,
    histories: np.ndarray | None = None,
) -> np.ndarray:
    """Call `agent.act` with those of `ids`, `starts` and `histories` that it names.

    This is for an agent that wraps another. With a `Batch` at hand, use `Batch.ask`.
    """
    extras: dict[str, Any] = {"ids": ids, "starts": starts, "histories": histories}
    return agent.act(observations, masks, **{name: extras[name] for name in _extras(agent)})


def identify(knowledge: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `ids` and `starts` for an agent with a memory that was given none.

    Args:
        knowledge: the batch's observations, decoded. Row i must be game i at every call.
    """
    ids = np.arange(len(knowledge)) * knowledge["players"] + knowledge["seat"]
    return ids, (knowledge["round"] == 0) & (knowledge["turn"] == 0) & (knowledge["phase"] == Phase.START)
