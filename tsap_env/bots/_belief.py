"""What a hidden card is likely to be, judging by the moves made with it."""

import math

import numpy as np

from tsap_env._engine.piles import is_number
from tsap_env._engine.state import NONE, Origin, Struct, Swapped
from tsap_env._observation.layout import TURN_UNIT
from tsap_env._observation.vector import marked
from tsap_env._rules import CODES, NUMBERS, SLOTS
from tsap_env._support.jit import inlined, kernel

_TELLING_TURNS = 6  # Keeping a card for longer than this says little more about it.


@kernel
def turns_played(observation: np.ndarray, at: Struct) -> float:
    return min(observation[at.turn] * TURN_UNIT, _TELLING_TURNS)


@inlined
def weigh_numbers(observation: np.ndarray, at: Struct, place: int, tuning: Struct, odds: np.ndarray) -> None:
    """Fill `odds` with the likelihood of the moves seen, for each number that the hidden card may be."""
    seat = place // SLOTS
    swapped = marked(observation, at.swapped, 2, place)
    tilt, replaced, refused = 0.0, NUMBERS, NUMBERS
    if swapped != NONE:
        tilt += tuning.tilt_given if swapped == Swapped.GIVEN else tuning.tilt_taken
    if marked(observation, at.origin, 3, place) > Origin.DEALT:
        tilt += tuning.tilt_drawn
        card = marked(observation, at.replaced, CODES, place)
        replaced = card if is_number(card) else NUMBERS
    if observation[at.owner_has_seen + place]:
        tilt += tuning.tilt_seen + tuning.tilt_seen_per_turn * turns_played(observation, at)
        tilt += tuning.tilt_caller * observation[at.caller + seat]
        thrown = marked(observation, at.thrown, NUMBERS, seat)
        refused = thrown if thrown != NONE else NUMBERS
    weight, step = 1.0, math.exp(-tilt)
    for number in range(NUMBERS):
        if number == replaced:
            weight *= math.exp(-tuning.above_replaced)
        if number == refused + 1:
            weight *= math.exp(-tuning.above_refused)
        odds[number] = weight
        weight *= step


@inlined
def estimate(observation: np.ndarray, at: Struct, place: int, card: int, mean: float, bot: Struct) -> float:
    """The expected points at `place`, which is SLOTS * offset + slot. `card` is its card, if known."""
    if card != NONE:
        return card if is_number(card) else mean
    moves = (
        observation[at.origin + 3 * place + Origin.DRAWN] + observation[at.origin + 3 * place + Origin.TAKEN]
    )
    moves += observation[at.swapped + 2 * place] + observation[at.swapped + 2 * place + 1]
    if not moves and not observation[at.owner_has_seen + place]:
        return mean  # There is nothing to judge by.
    return _estimate_hidden(observation, at, place, mean, bot)


@kernel
def _estimate_hidden(observation: np.ndarray, at: Struct, place: int, mean: float, bot: Struct) -> float:
    weigh_numbers(observation, at, place, bot.tuning, bot.odds)
    total = points = 0.0
    for number in range(NUMBERS):
        weight = bot.odds[number] * observation[at.unaccounted + number]
        total += weight
        points += weight * number
    return points / total if total else mean
