"""Action numbers and their meaning."""

import operator
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from tsap_env._rules import MAX_PLAYERS, SLOTS
from tsap_env._support.checks import one_of, whole_number


class Action(IntEnum):
    """The first number of each kind of action. Those with a slot add it: `Action.KEEP + 2`.

    Attributes:
        DRAW: draw from the deck.
        TAKE: plus a slot: take the top discard into that slot.
        KEEP: plus a slot: put the drawn number into that slot.
        DISCARD: throw the drawn card away.
        PEEK: plus a slot: play the drawn Peek on that slot.
        END: end the turn.
        CALL: end the turn with «Цап-Царапыч!». The others get one more turn each.
        SWAP: the first of the ways to play a drawn Swap: see `encode_action`.
    """

    DRAW = 0
    TAKE = 1
    KEEP = 5
    DISCARD = 9
    PEEK = 10
    END = 14
    CALL = 15
    SWAP = 16


ACTIONS_PER_SEAT = SLOTS * SLOTS
_WITH_SLOT = (Action.TAKE, Action.KEEP, Action.PEEK, Action.SWAP)


class IllegalActionError(ValueError):
    """An action that the rules do not allow now. Nothing was changed."""


class DecodedAction(NamedTuple):
    kind: str
    slot: int | None = None
    offset: int | None = None
    other_slot: int | None = None


def encode_action(
    kind: str, slot: int | None = None, offset: int | None = None, other_slot: int | None = None
) -> int:
    """The number of an action.

    Args:
        kind: "draw", "take", "keep", "discard", "peek", "end", "call" or "swap".
        slot: the player's own slot, from 0 to 3, for "take", "keep", "peek" and "swap".
        offset: for "swap", how many places clockwise the other seat is.
        other_slot: for "swap", that seat's slot.

    Returns:
        For a Swap, 16 × offset + 4 × slot + other_slot. For the others, see `Action`.
    """
    first = Action[one_of("kind of action", kind, (action.name.lower() for action in Action)).upper()]
    if first != Action.SWAP and (offset, other_slot) != (None, None):
        raise ValueError(f"only 'swap' takes an offset and another slot, not {kind!r}")
    if first not in _WITH_SLOT:
        if slot is not None:
            raise ValueError(f"{kind!r} takes no slot, but got {slot!r}")
        return int(first)
    slot = whole_number("slot", slot, 0, SLOTS - 1)
    if first != Action.SWAP:
        return first + slot
    offset = whole_number("offset", offset, 1, MAX_PLAYERS - 1)
    return ACTIONS_PER_SEAT * offset + SLOTS * slot + whole_number("other_slot", other_slot, 0, SLOTS - 1)


def decode_action(action: int) -> DecodedAction:
    """The meaning of an action number: `encode_action` reversed.

    Returns:
        A named tuple of `(kind, slot, offset, other_slot)`, with None for what the kind does not have.
    """
    action = whole_number("action", as_action(action), 0, ACTIONS_PER_SEAT * MAX_PLAYERS - 1)
    first = max(kind for kind in Action if kind <= action)
    if first == Action.SWAP:
        offset, slots = divmod(action, ACTIONS_PER_SEAT)
        return DecodedAction("swap", slots // SLOTS, offset, slots % SLOTS)
    return DecodedAction(first.name.lower(), action - first if first in _WITH_SLOT else None)


def as_action(action: Any) -> int:
    """A Python int from any integer, NumPy's scalars and 0-d arrays included."""
    try:
        if not isinstance(action, bool):
            return operator.index(action)
    except TypeError:
        pass
    raise IllegalActionError(f"an action must be one whole number, not {action!r}")


def as_actions(actions: Any, count: int) -> np.ndarray:
    """One int64 action per game, in the form that kernels take."""
    array = np.asarray(actions)
    if array.shape != (count,) or array.dtype.kind not in "iu":
        raise IllegalActionError(
            f"actions must be {count} whole numbers, one per game, not {array.dtype} of shape {array.shape}"
        )
    return array.astype(np.int64)


def illegal_action(action: int, mask: np.ndarray, who: str) -> IllegalActionError:
    meaning = decode_action(action).kind if 0 <= action < len(mask) else "out of range"
    return IllegalActionError(
        f"action {action} ({meaning}) is illegal for {who}; legal now: {np.flatnonzero(mask).tolist()}"
    )
