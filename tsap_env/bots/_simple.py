"""The baselines that keep no count: `random`, `hasty` and `threshold`."""

import numpy as np

from tsap_env._actions import Action
from tsap_env._engine.piles import is_number
from tsap_env._engine.state import NONE
from tsap_env._engine.streams import random_below
from tsap_env._engine.turn import swap_action
from tsap_env._rules import SLOTS, Card
from tsap_env._support.jit import Struct, inlined, subroutine

UNKNOWN_WORTH = 4.5
CALL_AT = 10


@subroutine
def random_action(mask: np.ndarray, stream: Struct) -> int:
    allowed = 0
    for action in range(len(mask)):
        allowed += mask[action]
    skip = random_below(stream, allowed)
    for action in range(len(mask)):
        skip -= mask[action]
        if skip < 0:
            return action
    return NONE


@subroutine
def plainest_action(mask: np.ndarray) -> int:
    """End the turn, else discard, else draw: a player that does only these finishes every game."""
    for action in (Action.END.value, Action.DISCARD.value):
        if mask[action]:
            return action
    action = Action.DRAW.value
    while not mask[action]:  # Only in a mask that a user has narrowed.
        action += 1
    return action


@inlined
def _worth(card: int) -> float:
    return float(card) if is_number(card) else UNKNOWN_WORTH


@subroutine
def peek_at_unknown(knowledge: Struct, mask: np.ndarray) -> int:
    for slot in range(SLOTS):
        if mask[Action.PEEK + slot] and knowledge.cards[0, slot] == NONE:
            return Action.PEEK + slot
    return Action.DISCARD.value


@subroutine
def _best_swap(knowledge: Struct, mask: np.ndarray) -> int:
    best, best_gain = Action.DISCARD.value, 0.0
    for slot in range(SLOTS):
        for seat in range(1, knowledge.players):
            for other_slot in range(SLOTS):
                action = swap_action(slot, seat, other_slot)
                gain = _worth(knowledge.cards[0, slot]) - _worth(knowledge.cards[seat, other_slot])
                if mask[action] and gain > best_gain:
                    best, best_gain = action, gain
    return best


@subroutine
def threshold_action(knowledge: Struct, mask: np.ndarray) -> int:
    total, worst, worst_slot = 0.0, -1.0, 0
    for slot in range(SLOTS):
        worth = _worth(knowledge.cards[0, slot])
        total += worth
        if worth > worst:
            worst, worst_slot = worth, slot
    if mask[Action.DRAW.value]:
        gains = mask[Action.TAKE.value] and knowledge.top_discard < worst
        return Action.TAKE + worst_slot if gains else Action.DRAW.value
    if mask[Action.END.value]:
        return Action.CALL.value if mask[Action.CALL.value] and total <= CALL_AT else Action.END.value
    if knowledge.held == Card.PEEK:
        return peek_at_unknown(knowledge, mask)
    if knowledge.held == Card.SWAP:
        return _best_swap(knowledge, mask)
    return Action.KEEP + worst_slot if knowledge.held < worst else Action.DISCARD.value
