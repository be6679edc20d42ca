"""Writing what a seat knows as a vector, and reading it back inside kernels."""

import numpy as np

from tsap_env._engine.deal import first_player
from tsap_env._engine.piles import top_discard
from tsap_env._engine.resample import count_unaccounted
from tsap_env._engine.state import NONE, Phase, Struct
from tsap_env._engine.turn import write_mask
from tsap_env._observation.layout import COPIES_UNIT, DECK_UNIT, STARTS, TURN_UNIT
from tsap_env._rules import CODES, MAX_PENALTY, NUMBERS, SLOTS, WORST_SUM
from tsap_env._support.jit import inlined, kernel


@kernel
def observe(game: Struct, observer: int, observation: np.ndarray, mask: np.ndarray) -> None:
    for position in range(len(observation)):
        observation[position] = 0
    at = STARTS[game.rules.players]
    for seat in range(game.rules.players):
        _write_hand(game, observer, seat, at, observation)
        _write_seat(game, observer, seat, at, observation)
    _write_table(game, observer, at, observation)
    write_mask(game, observer, mask)


@inlined
def _mark(observation: np.ndarray, start: int, value: int) -> None:
    """Write a one-hot code, or leave it blank for NONE."""
    observation[np.uint64(start + max(value, 0))] = value != NONE  # No branch to mispredict.


@kernel
def offset_of(game: Struct, observer: int, seat: int) -> int:
    """How many places clockwise from the observer a seat is."""
    return seat - observer + (game.rules.players if seat < observer else 0)


@inlined
def _write_hand(game: Struct, observer: int, seat: int, at: Struct, observation: np.ndarray) -> None:
    first_place = SLOTS * offset_of(game, observer, seat)
    for slot in range(SLOTS):
        # All reads come before the writes, which they would otherwise wait for.
        note, card, place = game.notes[observer, seat, slot], game.hands[seat, slot], first_place + slot
        known, seen_by, origin = note.known, note.seen_by, note.origin
        replaced, swapped, lay_at = note.replaced, note.swapped, note.lay_at
        _mark(observation, at.cards + CODES * place, card if known else NONE)
        _mark(observation, at.origin + 3 * place, origin)
        _mark(observation, at.replaced + CODES * place, replaced)
        _mark(observation, at.swapped + 2 * place, swapped)
        observation[np.uint64(at.owner_has_seen + place)] = seen_by >> seat & 1
        observation[np.uint64(at.is_new + place)] = lay_at == NONE
        if (lay_at != NONE) & (lay_at != SLOTS * seat + slot):
            from_seat = offset_of(game, observer, lay_at // SLOTS)
            _mark(observation, at.from_seat + game.rules.players * place, from_seat)
            _mark(observation, at.from_slot + SLOTS * place, lay_at % SLOTS)


@inlined
def _write_seat(game: Struct, observer: int, seat: int, at: Struct, observation: np.ndarray) -> None:
    rules, offset = game.rules, offset_of(game, observer, seat)
    _mark(observation, at.thrown + NUMBERS * offset, game.tells[observer, seat].thrown)
    _mark(observation, at.passed + NUMBERS * offset, game.tells[observer, seat].passed)
    observation[at.player + offset] = seat == game.player and game.phase != Phase.OVER
    observation[at.caller + offset] = seat == game.caller
    if game.rounds_scored:
        points_unit = rules.target_points or WORST_SUM * rules.round_limit
        observation[at.totals + offset] = game.totals[seat] / points_unit
        observation[at.wins + offset] = game.wins[seat] / (rules.target_wins or rules.round_limit)
    if rules.target_points or rules.target_wins:
        progress = observation[(at.totals if rules.target_points else at.wins) + offset]
        observation[at.to_target + offset] = max(1 - progress, 0)


@inlined
def _write_table(game: Struct, observer: int, at: Struct, observation: np.ndarray) -> None:
    rules = game.rules
    _mark(observation, at.held, game.held if observer == game.player else NONE)
    _mark(observation, at.top_discard, top_discard(game))
    unaccounted = observation[at.unaccounted : at.unaccounted + CODES]
    count_unaccounted(game, observer, unaccounted)
    for card in range(CODES):
        unaccounted[card] /= COPIES_UNIT
    observation[at.deck_size] = game.deck_size / DECK_UNIT
    _mark(observation, at.phase, NONE if game.phase == Phase.OVER else game.phase)
    observation[at.extra_moves] = game.extra_moves / 2
    observation[at.first_player + offset_of(game, observer, first_player(game))] = 1
    turn = game.turn // rules.players
    observation[at.turn] = turn / TURN_UNIT
    observation[at.round_progress] = turn / rules.max_turns
    observation[at.match_progress] = game.round / rules.round_limit
    observation[at.open_cards] = rules.open_cards
    observation[at.penalty] = rules.wrong_call_penalty / MAX_PENALTY


@inlined
def marked(observation: np.ndarray, start: int, width: int, row: int = 0) -> int:
    """The one-hot code in one row of a part, or NONE."""
    code = NONE
    for value in range(width):
        code = value if observation[np.uint64(start + width * row + value)] > 0 else code
    return code


@kernel
def mean_unaccounted(observation: np.ndarray, at: Struct) -> float:
    """What an unseen card is worth: a special, too, becomes such a number at the showdown."""
    count = points = 0.0
    for number in range(NUMBERS):
        count += observation[at.unaccounted + number]
        points += observation[at.unaccounted + number] * number
    return points / count if count else (NUMBERS - 1) / 2
