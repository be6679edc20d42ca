"""Knowledge as a vector of floats, and back."""

from typing import Any

import numpy as np

from tsap_env._engine.state import NONE, Origin, Phase, Swapped
from tsap_env._observation.knowledge import KNOWLEDGE
from tsap_env._observation.layout import COPIES_UNIT, DECK_UNIT, STARTS, TURN_UNIT, observation_size
from tsap_env._rules import CODES, MAX_PENALTY, MAX_PLAYERS, NUMBERS, SLOTS, Rules
from tsap_env._support.jit import Struct, inlined, kernel, kernel_array, not_negative, subroutine

_ORIGINS, _SWAPS, _PHASES = len(Origin), len(Swapped), len(Phase) - 1
# A row for NONE, which is blank, and then one for each code.
_ONE_HOT = np.eye(CODES + 1, CODES, -1, np.float32)
_IS_NONE = (np.arange(NONE, SLOTS * MAX_PLAYERS) == NONE).astype(np.float32)
_MOST = np.iinfo(np.int16).max


@inlined
def _put(observation: np.ndarray, position: int, value: float | np.floating) -> None:
    observation[np.uint64(position)] = value  # Unsigned, so that nothing tests for an index from the end.


@inlined
def _mark(observation: np.ndarray, start: int, width: int, row: int, code: int) -> None:
    """Write one row of a part as a one-hot code. Copying it takes no branch, which would be mispredicted."""
    one_hot = _ONE_HOT[np.uint64(code + 1)]
    for value in range(width):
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
        _encode(knowledge, observation, not_negative(knowledge.players))


@inlined
def _encode(knowledge: Struct, observation: np.ndarray, players: int) -> None:
    at = STARTS[players]
    _mark_slots(observation, at.cards, CODES, players, knowledge.cards)
    _mark_slots(observation, at.origin, _ORIGINS, players, knowledge.origin)
    _mark_slots(observation, at.replaced, CODES, players, knowledge.replaced)
    _mark_slots(observation, at.swapped, _SWAPS, players, knowledge.swapped)
    for position in range(at.from_seat, at.totals):  # Mostly blank. All the rest is written in full.
        _put(observation, position, 0)
    has_seen, is_new = at.owner_has_seen, at.is_new
    for seat in range(players):
        for slot in range(SLOTS):
            place, lay_at = SLOTS * seat + slot, knowledge.lay_at[seat, slot]
            _put(observation, has_seen + place, knowledge.owner_has_seen[seat, slot])
            _put(observation, is_new + place, _IS_NONE[np.uint64(lay_at + 1)])
            if (lay_at + 1) * (lay_at - place):  # Neither new nor unmoved: one rare branch, and not two.
                observation[at.from_seat + players * place + lay_at // SLOTS] = 1
                observation[at.from_slot + SLOTS * place + lay_at % SLOTS] = 1
    thrown, passed, totals, wins, to_target = at.thrown, at.passed, at.totals, at.wins, at.to_target
    for seat in range(players):
        _mark(observation, thrown, NUMBERS, seat, knowledge.thrown[seat])
        _mark(observation, passed, NUMBERS, seat, knowledge.passed[seat])
        _put(observation, totals + seat, knowledge.totals[seat])
        _put(observation, wins + seat, knowledge.wins[seat])
        _put(observation, to_target + seat, knowledge.to_target[seat])
    _mark_seat(observation, at.player, knowledge.player)
    _mark_seat(observation, at.caller, knowledge.caller)
    _mark_seat(observation, at.first_player, knowledge.first_player)
    _mark(observation, at.held, CODES, 0, knowledge.held)
    _mark(observation, at.top_discard, CODES, 0, knowledge.top_discard)
    for card in range(CODES):
        _put(
            observation,
            at.unaccounted + card,
            np.float32(knowledge.unaccounted[card]) / np.float32(COPIES_UNIT),
        )
    _put(observation, at.deck_size, knowledge.deck_size / DECK_UNIT)
    _mark(observation, at.phase, _PHASES, 0, knowledge.phase)  # OVER lies beyond the part, so it is blank.
    _put(observation, at.extra_moves, knowledge.extra_moves / 2)
    _put(observation, at.turn, knowledge.turn / TURN_UNIT)
    _put(observation, at.round_progress, knowledge.round_progress)
    _put(observation, at.match_progress, knowledge.match_progress)
    _put(observation, at.open_cards, knowledge.open_cards)
    _put(observation, at.penalty, knowledge.penalty / MAX_PENALTY)


@inlined
def _mark_seat(observation: np.ndarray, start: int, seat: int) -> None:
    _put(observation, start + max(seat, 0), np.float32(1) - _IS_NONE[np.uint64(seat + 1)])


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
    rows = np.require(knowledge, KNOWLEDGE, ["C", "W"]).reshape(-1)
    players = int(rows["players"][0])
    if not 2 <= players <= MAX_PLAYERS or not _are_in_range(rows, players):
        raise ValueError("this knowledge has a code out of its range, or mixes numbers of players")
    observations = np.empty((len(rows), observation_size(players)), np.float32)
    _encode_rows(rows, observations)
    return observations.reshape(*knowledge.shape, -1)
