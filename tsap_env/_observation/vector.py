"""Knowledge as a vector of floats, and back."""

from typing import Any

import numpy as np

from tsap_env._engine.memory import PLACES
from tsap_env._engine.state import NONE, Origin, Phase, Swapped
from tsap_env._observation.knowledge import KNOWLEDGE
from tsap_env._observation.layout import COPIES_UNIT, DECK_UNIT, STARTS, TURN_UNIT, observation_size
from tsap_env._rules import CODES, MAX_PENALTY, MAX_PLAYERS, NUMBERS, SLOTS, Rules
from tsap_env._support.jit import Struct, inlined, kernel, kernel_array, subroutine
from tsap_env._support.simd import EACH_BYTE, read_word, write_scaled

_ORIGINS, _SWAPS, _PHASES = len(Origin), len(Swapped), len(Phase) - 1
_WIDEST = 16
_ONE_HOT = np.eye(CODES + 1, _WIDEST, -1, np.float32)  # A blank row for NONE, and then one for each code.
_MOST = np.iinfo(np.int16).max


@inlined
def _put(observation: np.ndarray, position: int, value: float | np.floating) -> None:
    observation[np.uint64(position)] = value  # Unsigned, so that nothing tests for an index from the end.


@inlined
def _mark(observation: np.ndarray, start: int, width: int, row: int, code: int) -> None:
    """Write one row of a part as a one-hot code. Copying it takes no branch, which would be mispredicted.

    The copy is rounded up to 2, 4 or 16 floats, which is one store, so it may run past the row's end.
    """
    one_hot = _ONE_HOT[np.uint64(code + 1)]
    for value in range(_WIDEST if width > 4 else 4 if width > 2 else 2):
        _put(observation, start + width * row + value, one_hot[value])


@inlined
def _mark_slots(observation: np.ndarray, start: int, width: int, players: int, codes: np.ndarray) -> None:
    for seat in range(players):
        for slot in range(SLOTS):
            _mark(observation, start, width, SLOTS * seat + slot, codes[seat, slot])


@subroutine
def encode(knowledge: Struct, observation: np.ndarray) -> None:
    if knowledge.players == 2:  # The usual table gets its own copy, in which every position is a constant.
        _encode(knowledge, observation, 2)
    else:
        _encode(knowledge, observation, knowledge.players & 7)  # As in `seat_count`.


@inlined
def _encode(knowledge: Struct, observation: np.ndarray, players: int) -> None:
    """The parts must be written in order: `_mark` and `write_scaled` run past a part, into later ones.

    Whole stores save about 9% of a batch's step. None leaves the vector: the last, `phase`, is one over.
    """
    at = STARTS[players]
    _mark_slots(observation, at.cards, CODES, players, knowledge.cards)
    write_scaled(observation, at.owner_has_seen, knowledge.owner_has_seen, 1.0)
    _mark_slots(observation, at.origin, _ORIGINS, players, knowledge.origin)
    _mark_slots(observation, at.replaced, CODES, players, knowledge.replaced)
    _mark_slots(observation, at.swapped, _SWAPS, players, knowledge.swapped)
    write_scaled(observation, at.is_new, knowledge.lay_at, -1.0)  # NONE is the only negative code.
    for position in range(at.from_seat, at.thrown):
        _put(observation, position, 0)
    for seat in range(players):
        lay_at = read_word(knowledge.lay_at[seat])
        are_new = (lay_at >> 7 & EACH_BYTE) * 0xFF
        if lay_at != read_word(PLACES[seat]) | are_new:  # One rare branch for a hand: has any card moved?
            _mark_moved(knowledge, observation, seat)
    for seat in range(players):
        _mark(observation, at.thrown, NUMBERS, seat, knowledge.thrown[seat])
    for seat in range(players):
        _mark(observation, at.passed, NUMBERS, seat, knowledge.passed[seat])
    _mark(observation, at.player, players, 0, knowledge.player)
    _mark(observation, at.caller, players, 0, knowledge.caller)
    _mark(observation, at.first_player, players, 0, knowledge.first_player)
    totals, wins, to_target = at.totals, at.wins, at.to_target
    for seat in range(players):
        _put(observation, totals + seat, knowledge.totals[seat])
        _put(observation, wins + seat, knowledge.wins[seat])
        _put(observation, to_target + seat, knowledge.to_target[seat])
    _mark(observation, at.held, CODES, 0, knowledge.held)
    _mark(observation, at.top_discard, CODES, 0, knowledge.top_discard)
    write_scaled(observation, at.unaccounted, knowledge.unaccounted, 1 / COPIES_UNIT)
    _put(observation, at.deck_size, _share(knowledge.deck_size, DECK_UNIT))
    _mark(observation, at.phase, _PHASES, 0, knowledge.phase)  # OVER lies beyond the part, so it is blank.
    _put(observation, at.extra_moves, _share(knowledge.extra_moves, 2))
    _put(observation, at.turn, _share(knowledge.turn, TURN_UNIT))
    _put(observation, at.round_progress, knowledge.round_progress)
    _put(observation, at.match_progress, knowledge.match_progress)
    _put(observation, at.open_cards, knowledge.open_cards)
    _put(observation, at.penalty, _share(knowledge.penalty, MAX_PENALTY))


@subroutine
def _mark_moved(knowledge: Struct, observation: np.ndarray, seat: int) -> None:
    players, at = knowledge.players, STARTS[knowledge.players]
    for slot in range(SLOTS):
        place, lay_at = SLOTS * seat + slot, knowledge.lay_at[seat, slot]
        if lay_at != NONE and lay_at != place:
            _put(observation, at.from_seat + players * place + lay_at // SLOTS, 1)
            _put(observation, at.from_slot + SLOTS * place + lay_at % SLOTS, 1)


@inlined
def _share(count: int, unit: int) -> np.float32:
    return np.float32(count) / np.float32(unit)


@inlined
def _marked(observation: np.ndarray, start: int, width: int, row: int) -> int:
    """The one-hot code in one row of a part, or NONE."""
    code = NONE
    for value in range(width):
        code = value if observation[np.uint64(start + width * row + value)] > 0 else code
    return code


@inlined
def _count(share: float, unit: int, most: int) -> int:
    return round(min(share * unit, most)) if share > 0 else 0


@subroutine
def decode(observation: np.ndarray, players: int, round_limit: int, knowledge: Struct) -> None:
    """Whatever the floats are, every code comes out within its range."""
    at = STARTS[players]
    for seat in range(players):
        for slot in range(SLOTS):
            place = SLOTS * seat + slot
            knowledge.cards[seat, slot] = _marked(observation, at.cards, CODES, place)
            knowledge.origin[seat, slot] = _marked(observation, at.origin, _ORIGINS, place)
            knowledge.replaced[seat, slot] = _marked(observation, at.replaced, CODES, place)
            knowledge.swapped[seat, slot] = _marked(observation, at.swapped, _SWAPS, place)
            knowledge.owner_has_seen[seat, slot] = observation[at.owner_has_seen + place] > 0
            lay_at = NONE if observation[at.is_new + place] > 0 else place
            from_slot = _marked(observation, at.from_slot, SLOTS, place)
            if from_slot != NONE:
                lay_at = SLOTS * max(_marked(observation, at.from_seat, players, place), 0) + from_slot
            knowledge.lay_at[seat, slot] = lay_at
        knowledge.thrown[seat] = _marked(observation, at.thrown, NUMBERS, seat)
        knowledge.passed[seat] = _marked(observation, at.passed, NUMBERS, seat)
        knowledge.totals[seat] = observation[at.totals + seat]
        knowledge.wins[seat] = observation[at.wins + seat]
        knowledge.to_target[seat] = observation[at.to_target + seat]
    knowledge.players = players
    knowledge.player = _marked(observation, at.player, players, 0)
    knowledge.caller = _marked(observation, at.caller, players, 0)
    knowledge.first_player = _marked(observation, at.first_player, players, 0)
    knowledge.held = _marked(observation, at.held, CODES, 0)
    knowledge.top_discard = _marked(observation, at.top_discard, CODES, 0)
    for card in range(CODES):
        knowledge.unaccounted[card] = _count(observation[at.unaccounted + card], COPIES_UNIT, _MOST)
    knowledge.deck_size = _count(observation[at.deck_size], DECK_UNIT, _MOST)
    phase = _marked(observation, at.phase, _PHASES, 0)
    knowledge.phase = Phase.OVER.value if phase == NONE else phase
    knowledge.extra_moves = _count(observation[at.extra_moves], 2, 2)
    knowledge.turn = _count(observation[at.turn], TURN_UNIT, _MOST)
    knowledge.round_progress = observation[at.round_progress]
    knowledge.match_progress = observation[at.match_progress]
    knowledge.round = _count(knowledge.match_progress, round_limit, _MOST)
    knowledge.seat = (knowledge.round - knowledge.first_player) % players
    knowledge.open_cards = observation[at.open_cards] > 0
    knowledge.penalty = _count(observation[at.penalty], MAX_PENALTY, MAX_PENALTY)


@kernel
def _encode_rows(knowledge: np.ndarray, observations: np.ndarray) -> None:
    for row in range(len(knowledge)):
        encode(knowledge[row], observations[row])


@kernel
def _decode_rows(observations: np.ndarray, players: int, round_limit: int, knowledge: np.ndarray) -> None:
    for row in range(len(knowledge)):
        decode(observations[row], players, round_limit, knowledge[row])


@kernel
def _are_in_range(knowledge: np.ndarray, players: int) -> bool:
    fits = True
    for one in knowledge:
        fits &= (one.players == players) & (0 <= one.phase <= Phase.OVER)
        fits &= (NONE <= one.held < CODES) & (NONE <= one.top_discard < CODES)
        for code in (one.player, one.caller, one.first_player):
            fits &= NONE <= code < players
        for seat in range(players):
            fits &= (NONE <= one.thrown[seat] < NUMBERS) & (NONE <= one.passed[seat] < NUMBERS)
            for slot in range(SLOTS):
                place = seat, slot
                fits &= (NONE <= one.cards[place] < CODES) & (NONE <= one.replaced[place] < CODES)
                fits &= (NONE <= one.origin[place] < _ORIGINS) & (NONE <= one.swapped[place] < _SWAPS)
                fits &= NONE <= one.lay_at[place] < SLOTS * players
    return fits


def decode_observations(observations: Any, rules: Rules | None = None, **rule_fields: Any) -> np.ndarray:
    """Read observation vectors back into the named codes that `Batch.knowledge` has.

    Args:
        observations: one vector, or an array of them with any leading axes.
        rules: those of the games, or their fields as keywords.

    Returns:
        A record array with the same leading axes: `knowledge["cards"][row, seat, slot]`. Seats run clockwise
        from the observer, only the first `players` entries of a seat axis are used, and -1 is unknown or
        absent. docs/environment.md lists the fields.
    """
    rules = Rules.resolve(rules, **rule_fields)
    observations, size = kernel_array(observations, np.float32), observation_size(rules.players)
    if observations.shape[-1:] != (size,):
        raise ValueError(
            f"an observation for {rules.players} players has {size} floats, "
            f"but these have the shape {observations.shape}"
        )
    knowledge = np.zeros(observations.shape[:-1], KNOWLEDGE)
    _decode_rows(observations.reshape(-1, size), rules.players, rules.round_limit, knowledge.reshape(-1))
    return knowledge


def encode_observations(knowledge: np.ndarray) -> np.ndarray:
    """Write knowledge records as observation vectors: `decode_observations` reversed.

    Args:
        knowledge: records of games with one number of players, with any leading axes.

    Returns:
        float32 vectors, with the same leading axes.
    """
    knowledge = np.asarray(knowledge)
    if knowledge.dtype != KNOWLEDGE or not knowledge.size:
        raise ValueError("knowledge must be one or more records from Batch.knowledge or decode_observations")
    # As bytes, because NumPy copies records field by field, which takes as long as encoding them.
    rows = kernel_array(np.ascontiguousarray(knowledge).reshape(-1).view(np.uint8), np.uint8).view(KNOWLEDGE)
    players = int(rows["players"][0])
    if not 2 <= players <= MAX_PLAYERS or not _are_in_range(rows, players):
        raise ValueError("this knowledge has a code out of its range, or mixes numbers of players")
    observations = np.empty((len(rows), observation_size(players)), np.float32)
    _encode_rows(rows, observations)
    return observations.reshape(*knowledge.shape, -1)
