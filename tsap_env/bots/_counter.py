"""`counter`: counts cards, reads the others' moves, and calls on an estimated lead."""

import numpy as np

from tsap_env._actions import ACTIONS_PER_SEAT, Action
from tsap_env._engine.piles import is_number
from tsap_env._engine.state import NONE, Struct
from tsap_env._engine.turn import swap_action
from tsap_env._observation.layout import STARTS
from tsap_env._observation.vector import marked, mean_unaccounted
from tsap_env._rules import CODES, NUMBERS, SLOTS, Card
from tsap_env._support.jit import kernel
from tsap_env.bots._belief import estimate, turns_played
from tsap_env.bots._simple import peek_at_unknown


@kernel
def counter_action(observation: np.ndarray, mask: np.ndarray, bot: Struct) -> int:
    players = len(mask) // ACTIONS_PER_SEAT
    at, tuning = STARTS[players], bot.tuning
    mean = mean_unaccounted(observation, at)
    last_turn = marked(observation, at.caller, players) != NONE

    unknown, worst, worst_slot = 0, -np.inf, 0
    for slot in range(SLOTS):
        card = marked(observation, at.cards, CODES, slot)
        cost = bot.worth[0, slot] = estimate(observation, at, slot, card, mean, bot)
        unknown += card == NONE
        if not last_turn and not is_number(card):
            cost += tuning.learning_bonus if card == NONE else tuning.special_bonus
        if cost > worst:
            worst, worst_slot = cost, slot

    top = marked(observation, at.top_discard, CODES)
    if mask[Action.DRAW.value]:
        bonus = (
            tuning.last_draw_bonus
            if last_turn
            else tuning.draw_bonus + tuning.draw_bonus_per_unknown * unknown
        )
        if mask[Action.TAKE.value] and worst - top > max(
            _draw_gain(observation, at, worst, tuning) + bonus, 0
        ):
            return Action.TAKE + worst_slot
        return Action.DRAW.value
    held = marked(observation, at.held, CODES)
    if is_number(held):
        margin = 0.0 if last_turn else tuning.keep_margin
        return Action.KEEP + worst_slot if worst - held > margin else Action.DISCARD.value
    if held == Card.PEEK:
        return peek_at_unknown(observation, mask, at)

    best_rival = _estimate_rivals(observation, at, players, mean, bot)
    if held == Card.SWAP:
        return _best_swap(observation, mask, at, best_rival, bot)
    own = sum(bot.worth[0])
    needed = (
        tuning.call_lead
        + tuning.call_lead_per_turn * turns_played(observation, at)
        + tuning.call_lead_per_unknown * unknown
        + tuning.call_lead_per_rival * (1 - 1 / (players - 1))
        + tuning.call_lead_per_point * own
        + tuning.call_lead_per_gift * (max(mean - top, 0) if is_number(top) else 0)
    )
    return Action.CALL.value if mask[Action.CALL.value] and best_rival - own >= needed else Action.END.value


@kernel
def _draw_gain(observation: np.ndarray, at: Struct, worst: float, tuning: Struct) -> float:
    """The points that a card from the deck is expected to save."""
    counts = observation[at.unaccounted : at.unaccounted + CODES]
    gain = counts[Card.SWAP.value] * tuning.swap_share * worst
    for number in range(NUMBERS):
        gain += counts[number] * max(worst - number, 0)
    decisive = sum(counts) - counts[Card.TAKE_TWO.value]  # A Take 2 only leads to another draw.
    return gain / decisive if decisive else 0.0


@kernel
def _estimate_rivals(observation: np.ndarray, at: Struct, players: int, mean: float, bot: Struct) -> float:
    """Fill in the others' rows of `bot.worth`, and return the lowest of their sums."""
    lowest = np.inf
    for offset in range(1, players):
        for slot in range(SLOTS):
            place = SLOTS * offset + slot
            card = marked(observation, at.cards, CODES, place)
            bot.worth[offset, slot] = estimate(observation, at, place, card, mean, bot)
        lowest = min(lowest, sum(bot.worth[offset]))
    return lowest


@kernel
def _best_swap(observation: np.ndarray, mask: np.ndarray, at: Struct, best_rival: float, bot: Struct) -> int:
    tuning = bot.tuning
    best, best_gain = Action.DISCARD.value, tuning.swap_margin
    for offset in range(1, len(mask) // ACTIONS_PER_SEAT):
        harm = tuning.swap_harm / (1 + (sum(bot.worth[offset]) - best_rival) / SLOTS)
        for other_slot in range(SLOTS):
            known = marked(observation, at.cards, CODES, SLOTS * offset + other_slot) != NONE
            for slot in range(SLOTS):
                gain = (bot.worth[0, slot] - bot.worth[offset, other_slot]) * (1 + harm)
                gain += tuning.swap_known_bonus * known
                if mask[swap_action(slot, offset, other_slot)] and gain > best_gain:
                    best, best_gain = swap_action(slot, offset, other_slot), gain
    return best
