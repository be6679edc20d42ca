"""From observations to the network's inputs: a few numbers per slot, per seat and per table.

The batch axis comes after the slot and seat axes, so that sums over those are sums of whole blocks.
"""

from typing import NamedTuple

import numpy as np
import torch

from tsap_env import CODES, NUMBERS, SLOTS, Card
from tsap_env._engine.piles import is_number
from tsap_env._engine.state import NONE, Origin, Struct, Swapped
from tsap_env._observation.layout import STARTS, TURN_UNIT
from tsap_env._observation.vector import marked, mean_unaccounted
from tsap_env._support.jit import inlined, kernel

SLOT_INPUTS = 16
SEAT_INPUTS = 16
TABLE_INPUTS = 32
# So many of the last seat and table inputs are zero under the default rules.
OPTIONAL_INPUTS = 3


class Features(NamedTuple):
    slots: torch.Tensor  # [slot, seat, batch, input]
    seats: torch.Tensor  # [seat, batch, input]
    table: torch.Tensor  # [batch, input]
    sources: torch.Tensor  # [slot, seat, batch, 1]: where the card lay, as slot * players + seat, or NONE


@inlined
def _centred(points: float) -> float:
    return (points - 4.5) / 3


@inlined
def _face(card: int) -> float:
    return _centred(card) if is_number(card) else 0.0


@inlined
def _put(inputs: np.ndarray, values: tuple[float, ...]) -> None:
    for position in range(len(values)):
        inputs[position] = values[position]


@inlined
def _describe_slot(
    observation: np.ndarray,
    at: Struct,
    place: int,
    card: int,
    worth: float,
    thrown: int,
    age: float,
    inputs: np.ndarray,
) -> None:
    replaced = marked(observation, at.replaced, CODES, place)
    values = (
        1.0 * (card != NONE),
        worth,
        1.0 * (card >= NUMBERS),
        1.0 * observation[at.owner_has_seen + place],
        1.0 * observation[at.origin + 3 * place + Origin.DEALT],
        1.0 * observation[at.origin + 3 * place + Origin.DRAWN],
        1.0 * observation[at.origin + 3 * place + Origin.TAKEN],
        _face(replaced),
        1.0 * (replaced >= NUMBERS),
        1.0 * observation[at.swapped + 2 * place + Swapped.GIVEN],
        1.0 * observation[at.swapped + 2 * place + Swapped.TAKEN],
        1.0 * (place < SLOTS),
        _face(thrown),
        1.0 * (thrown != NONE),
        1.0 * observation[at.caller + place // SLOTS],
        age,
    )
    _put(inputs, values)


@inlined
def _source(observation: np.ndarray, at: Struct, players: int, seat: int, slot: int) -> int:
    place = SLOTS * seat + slot
    if observation[at.is_new + place]:
        return NONE
    from_slot = marked(observation, at.from_slot, SLOTS, place)
    if from_slot == NONE:
        return slot * players + seat
    return from_slot * players + marked(observation, at.from_seat, players, place)


@kernel
def _describe(
    observations: np.ndarray, slots: np.ndarray, seats: np.ndarray, table: np.ndarray, sources: np.ndarray
) -> None:
    players = len(seats)
    at = STARTS[players]
    for row in range(len(observations)):
        observation = observations[row]
        mean = mean_unaccounted(observation, at)
        turn = observation[at.turn] * TURN_UNIT
        age = 2 * turn / (turn + 3)
        caller = marked(observation, at.caller, players)
        own_sum = 0.0
        for seat in range(players):
            thrown = marked(observation, at.thrown, NUMBERS, seat)
            passed = marked(observation, at.passed, NUMBERS, seat)
            total, worst, best, unknown = 0.0, -np.inf, np.inf, 0
            for slot in range(SLOTS):
                place = SLOTS * seat + slot
                card = marked(observation, at.cards, CODES, place)
                worth = _centred(card if is_number(card) else mean)
                total, worst, best = total + worth, max(worst, worth), min(best, worth)
                unknown += card == NONE
                _describe_slot(observation, at, place, card, worth, thrown, age, slots[slot, seat, row])
                sources[slot, seat, row, 0] = _source(observation, at, players, seat, slot)
            own_sum = total if seat == 0 else own_sum
            values = (
                total / 2,
                (total - own_sum) / 2,
                worst,
                best,
                unknown / 2 - 1,
                1.0 * (seat == caller),
                1.0 * (seat < caller),  # It has yet to take its last turn.
                1.0 * observation[at.first_player + seat],
                seat / (players - 1),
                _face(thrown),
                1.0 * (thrown != NONE),
                _face(passed),
                1.0 * (passed != NONE),
                2.0 * observation[at.totals + seat],
                2.0 * observation[at.wins + seat],
                1.0 * observation[at.to_target + seat],
            )
            _put(seats[seat, row], values)
        _describe_table(observation, at, players, mean, age, caller, table[row])


@inlined
def _describe_table(
    observation: np.ndarray,
    at: Struct,
    players: int,
    mean: float,
    age: float,
    caller: int,
    inputs: np.ndarray,
) -> None:
    unseen = sum(observation[at.unaccounted : at.unaccounted + CODES])
    for card in range(CODES):
        inputs[card] = CODES * observation[at.unaccounted + card] / unseen - 1 if unseen else 0.0
    held = marked(observation, at.held, CODES)
    top = marked(observation, at.top_discard, CODES)
    values = (
        1.0 * is_number(held),
        _face(held),
        1.0 * (held == Card.SWAP),
        1.0 * (held == Card.PEEK),
        1.0 * is_number(top),
        _face(top),
        1.0 * observation[at.phase],
        1.0 * observation[at.phase + 2],
        2.0 * observation[at.extra_moves],
        age,
        1.0 * observation[at.round_progress],
        1.0 * (caller != NONE),
        mean - 4.5,
        1.0 * observation[at.deck_size],
        1 - 1 / (players - 1),
        (players - 2) / 4,
        1.0 * observation[at.match_progress],
        1.0 * observation[at.open_cards],
        3 * np.sqrt(1.0 * observation[at.penalty]),
    )
    _put(inputs[CODES:], values)


def features_of(observations: np.ndarray, players: int) -> Features:
    """`observations` is a contiguous float32 batch of the right width."""
    size = len(observations)
    arrays = (
        np.empty((SLOTS, players, size, SLOT_INPUTS), np.float32),
        np.empty((players, size, SEAT_INPUTS), np.float32),
        np.empty((size, TABLE_INPUTS), np.float32),
        np.empty((SLOTS, players, size, 1), np.int8),
    )
    _describe(observations, *arrays)
    return Features(*map(torch.from_numpy, arrays))
