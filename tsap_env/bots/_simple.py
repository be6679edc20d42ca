"""The baselines that keep no count: `random`, `hasty` and `threshold`."""

import numpy as np

from tsap_env._actions import ACTIONS_PER_SEAT, Action
from tsap_env._engine.piles import is_number
from tsap_env._engine.state import NONE, Struct
from tsap_env._engine.streams import random_below
from tsap_env._engine.turn import swap_action
from tsap_env._observation.layout import STARTS
from tsap_env._observation.vector import marked
from tsap_env._rules import CODES, SLOTS, Card
from tsap_env._support.jit import inlined, kernel

UNKNOWN_WORTH = 4.5
CALL_AT = 10


@kernel
def random_action(mask: np.ndarray, stream: Struct) -> int:
    skip = random_below(stream, sum(mask))
    for action in range(len(mask)):
        skip -= mask[action]
        if skip < 0:
            return action
    return NONE


@inlined
def _worth(observation: np.ndarray, at: Struct, place: int) -> float:
    card = marked(observation, at.cards, CODES, place)
    return card if is_number(card) else UNKNOWN_WORTH


@kernel
def peek_at_unknown(observation: np.ndarray, mask: np.ndarray, at: Struct) -> int:
    for slot in range(SLOTS):
        if mask[Action.PEEK + slot] and marked(observation, at.cards, CODES, slot) == NONE:
            return Action.PEEK + slot
    return Action.DISCARD.value


@kernel
def _best_swap(observation: np.ndarray, mask: np.ndarray, at: Struct) -> int:
    best, best_gain = Action.DISCARD.value, 0.0
    for slot in range(SLOTS):
        mine = _worth(observation, at, slot)
        for place in range(SLOTS, len(mask) // ACTIONS_PER_SEAT * SLOTS):
            action = swap_action(slot, place // SLOTS, place % SLOTS)
            gain = mine - _worth(observation, at, place)
            if mask[action] and gain > best_gain:
                best, best_gain = action, gain
    return best


@kernel
def threshold_action(observation: np.ndarray, mask: np.ndarray) -> int:
    at = STARTS[len(mask) // ACTIONS_PER_SEAT]
    total, worst, worst_slot = 0.0, -1.0, 0
    for slot in range(SLOTS):
        worth = _worth(observation, at, slot)
        total += worth
        if worth > worst:
            worst, worst_slot = worth, slot
    if mask[Action.DRAW.value]:
        gains = mask[Action.TAKE.value] and marked(observation, at.top_discard, CODES) < worst
        return Action.TAKE + worst_slot if gains else Action.DRAW.value
    if mask[Action.END.value]:
        return Action.CALL.value if mask[Action.CALL.value] and total <= CALL_AT else Action.END.value
    held = marked(observation, at.held, CODES)
    if held == Card.PEEK:
        return peek_at_unknown(observation, mask, at)
    if held == Card.SWAP:
        return _best_swap(observation, mask, at)
    return Action.KEEP + worst_slot if held < worst else Action.DISCARD.value


@kernel
def hasty_action(observation: np.ndarray, mask: np.ndarray) -> int:
    return Action.CALL.value if mask[Action.CALL.value] else threshold_action(observation, mask)
