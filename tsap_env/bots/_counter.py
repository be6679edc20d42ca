"""`counter`: counts cards, reads the others' moves, and calls on an estimated lead."""

import numpy as np

from tsap_env._actions import Action
from tsap_env._engine.piles import is_number
from tsap_env._engine.state import NONE
from tsap_env._engine.turn import swap_action
from tsap_env._observation.knowledge import mean_unaccounted
from tsap_env._rules import NUMBERS, SLOTS, Card
from tsap_env._support.jit import Struct, subroutine
from tsap_env.bots._belief import estimate_hand, turns_played
from tsap_env.bots._simple import peek_at_unknown


@subroutine
def counter_action(knowledge: Struct, mask: np.ndarray, bot: Struct) -> int:
    tuning, held, top = bot.tuning, knowledge.held, knowledge.top_discard
    mean = mean_unaccounted(knowledge)
    last_turn = knowledge.caller != NONE

    own = estimate_hand(knowledge, 0, mean, bot)
    unknown, worst, worst_slot = 0, -np.inf, 0
    for slot in range(SLOTS):
        card, cost = knowledge.cards[0, slot], bot.worth[0, slot]
        unknown += card == NONE
        if not last_turn and not is_number(card):
            cost += tuning.learning_bonus if card == NONE else tuning.special_bonus
        if cost > worst:
            worst, worst_slot = cost, slot

    if mask[Action.DRAW.value]:
        bonus = tuning.draw_bonus + tuning.draw_bonus_per_unknown * unknown
        needed = _draw_gain(knowledge, worst, tuning) + (tuning.last_draw_bonus if last_turn else bonus)
        takes = mask[Action.TAKE.value] and worst - top > max(needed, 0.0)
        return Action.TAKE + worst_slot if takes else Action.DRAW.value
    if is_number(held):
        margin = 0.0 if last_turn else tuning.keep_margin
        return Action.KEEP + worst_slot if worst - held > margin else Action.DISCARD.value
    if held == Card.PEEK:
        return peek_at_unknown(knowledge, mask)

    best_rival = np.inf
    for seat in range(1, knowledge.players):
        best_rival = min(best_rival, estimate_hand(knowledge, seat, mean, bot))
    if held == Card.SWAP:
        return _best_swap(knowledge, mask, best_rival, bot)
    needed = (
        tuning.call_lead
        + tuning.call_lead_per_turn * turns_played(knowledge)
        + tuning.call_lead_per_unknown * unknown
        + tuning.call_lead_per_rival * (1 - 1 / (knowledge.players - 1))
        + tuning.call_lead_per_point * own
        + tuning.call_lead_per_gift * (max(mean - top, 0.0) if is_number(top) else 0.0)
    )
    return Action.CALL.value if mask[Action.CALL.value] and best_rival - own >= needed else Action.END.value


@subroutine
def _draw_gain(knowledge: Struct, worst: float, tuning: Struct) -> float:
    """The points that a card from the deck is expected to save."""
    swaps = knowledge.unaccounted[Card.SWAP.value]
    gain = swaps * tuning.swap_share * worst
    decisive = swaps + knowledge.unaccounted[Card.PEEK.value]  # A Take 2 only leads to another draw.
    for number in range(NUMBERS):
        gain += knowledge.unaccounted[number] * max(worst - number, 0.0)
        decisive += knowledge.unaccounted[number]
    return gain / decisive if decisive else 0.0


@subroutine
def _best_swap(knowledge: Struct, mask: np.ndarray, best_rival: float, bot: Struct) -> int:
    tuning = bot.tuning
    best, best_gain = Action.DISCARD.value, tuning.swap_margin
    for seat in range(1, knowledge.players):
        harm = tuning.swap_harm / (1 + (bot.sums[seat] - best_rival) / SLOTS)
        for other_slot in range(SLOTS):
            for slot in range(SLOTS):
                gain = (bot.worth[0, slot] - bot.worth[seat, other_slot]) * (1 + harm)
                gain += tuning.swap_known_bonus * (knowledge.cards[seat, other_slot] != NONE)
                action = swap_action(slot, seat, other_slot)
                if mask[action] and gain > best_gain:
                    best, best_gain = action, gain
    return best
