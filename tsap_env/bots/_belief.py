"""What a hidden card is likely to be, judging by the moves made with it."""

import math

from tsap_env._engine.piles import is_number
from tsap_env._engine.state import NONE, Origin, Swapped
from tsap_env._rules import NUMBERS, SLOTS
from tsap_env._support.jit import Struct, inlined, subroutine

_TELLING_TURNS = 6  # Keeping a card for longer than this says little more about it.


@inlined
def turns_played(knowledge: Struct) -> int:
    return min(knowledge.turn, _TELLING_TURNS)


@subroutine
def weigh_numbers(knowledge: Struct, seat: int, slot: int, bot: Struct) -> None:
    """Fill `bot.odds` with the likelihood of the moves seen, for each number that the hidden card may be."""
    tuning, place = bot.tuning, (seat, slot)
    tilt, replaced, refused = 0.0, NUMBERS, NUMBERS
    if knowledge.swapped[place] != NONE:
        tilt += tuning.tilt_given if knowledge.swapped[place] == Swapped.GIVEN else tuning.tilt_taken
    if knowledge.origin[place] > Origin.DEALT:
        tilt += tuning.tilt_drawn
        replaced = knowledge.replaced[place] if is_number(knowledge.replaced[place]) else NUMBERS
    if knowledge.owner_has_seen[place]:
        tilt += tuning.tilt_seen + tuning.tilt_seen_per_turn * turns_played(knowledge)
        tilt += tuning.tilt_caller * (seat == knowledge.caller)
        refused = knowledge.thrown[seat] if knowledge.thrown[seat] != NONE else NUMBERS
    weight, step = 1.0, math.exp(-tilt)
    for number in range(NUMBERS):
        if number == replaced:
            weight *= math.exp(-tuning.above_replaced)
        if number == refused + 1:
            weight *= math.exp(-tuning.above_refused)
        bot.odds[number] = weight
        weight *= step


@subroutine
def estimate_hand(knowledge: Struct, seat: int, mean: float, bot: Struct) -> float:
    """Fill the seat's row of `bot.worth` with each slot's expected points, and return their sum."""
    hand = 0.0
    for slot in range(SLOTS):
        place, worth = (seat, slot), mean
        card = knowledge.cards[place]
        was_moved = knowledge.origin[place] > Origin.DEALT or knowledge.swapped[place] != NONE
        if is_number(card):
            worth = float(card)
        elif card == NONE and (was_moved or knowledge.owner_has_seen[place]):
            weigh_numbers(knowledge, seat, slot, bot)
            total = points = 0.0
            for number in range(NUMBERS):
                weight = bot.odds[number] * knowledge.unaccounted[number]
                total += weight
                points += weight * number
            worth = points / total if total else mean
        bot.worth[place] = worth
        hand += worth
    bot.sums[seat] = hand
    return hand
