"""Rebuilding a whole game from one seat's history, by replaying it through the engine.

A first pass follows each hidden card to the event that shows it, if any does. The replay then deals those
cards, and a stand-in for each of the others, which are chosen from what is left when their deck runs out.
"""

import bisect
import functools
from enum import IntEnum
from typing import Any

import numpy as np

from tsap_env._actions import ACTIONS_PER_SEAT, Action
from tsap_env._engine.chance import is_waiting, was_put_back
from tsap_env._engine.deal import start_game
from tsap_env._engine.events import Event, keep_events
from tsap_env._engine.resample import resample_history, rewrite_log
from tsap_env._engine.setup import Memory, new_games
from tsap_env._engine.state import GAME, NONE, Phase
from tsap_env._engine.turn import deal_card, decide, write_mask
from tsap_env._games.logs import new_logs
from tsap_env._observation.history import Column, describe_history, witness
from tsap_env._rules import CODES, MAX_PLAYERS, NUMBERS, SLOTS, Card, Rules
from tsap_env._support.jit import Struct, kernel, kernel_array, struct, subroutine

_STAND_IN = 0  # A number, so that it may be kept.
_TO_CHOOSE = -2  # In place of the card of an event that was dealt a stand-in.
_COLUMNS = len(Column)
_EVEN_WEIGHTS = np.ones((MAX_PLAYERS, SLOTS, CODES))
_SPARE_EVENTS = 64

_SCRATCH = struct(
    pool=("i8", CODES),  # The cards of the present deck that no event has claimed.
    sources=("i8", (MAX_PLAYERS, SLOTS)),  # The event that brought each card, by seat from the observer.
    hands=("i1", (MAX_PLAYERS, SLOTS)),
    mask=("u1", ACTIONS_PER_SEAT * MAX_PLAYERS),
    expected=("i2", _COLUMNS),
)


class Fault(IntEnum):
    """Why a history does not fit. UNFINISHED is one that is possible, but stops between two decisions."""

    NOTHING = 0
    UNFINISHED = 1
    OUT_OF_RANGE = 2
    NO_SUCH_CARD = 3
    ILLEGAL = 4
    DIFFERENT = 5
    AFTER_THE_END = 6


_REASONS = {
    Fault.OUT_OF_RANGE: "a value is out of its range",
    Fault.NO_SUCH_CARD: "the deck had no such card left",
    Fault.ILLEGAL: "it is no legal action of the seat to move",
    Fault.DIFFERENT: 'after the events before it, the seat would witness "{expected}"',
    Fault.AFTER_THE_END: "the game is over",
}


@subroutine
def _is_in_range(event: np.ndarray, players: int) -> bool:
    fits = Event.PADDING < event[Column.EVENT.value] <= Event.WIN
    for seat in (event[Column.SEAT.value], event[Column.OTHER_SEAT.value]):
        fits &= NONE <= seat < players
    for slot in (event[Column.SLOT.value], event[Column.OTHER_SLOT.value]):
        fits &= NONE <= slot < SLOTS
    for card in (event[Column.CARD.value], event[Column.DISCARDED.value]):
        fits &= NONE <= card < CODES
    return fits


@subroutine
def _reveal(cards: np.ndarray, source: int, card: int) -> None:
    if cards[source] == NONE:
        cards[source] = card


@subroutine
def _trace_cards(history: np.ndarray, cards: np.ndarray, sources: np.ndarray) -> None:
    """Give each event that brings a card that card, if it or any later event shows it."""
    drawn = 0
    for seat in range(MAX_PLAYERS):
        for slot in range(SLOTS):
            sources[seat, slot] = 0
    for row in range(len(history)):
        event = history[row]
        kind, place = event[Column.EVENT.value], (event[Column.SEAT.value], event[Column.SLOT.value])
        cards[row], discarded = event[Column.CARD.value], event[Column.DISCARDED.value]
        if kind == Event.DRAW:
            drawn = row
        elif Event.KEEP <= kind <= Event.SWAP:
            _reveal(cards, drawn, cards[row] if kind == Event.KEEP else discarded)
        if kind == Event.PEEK or kind == Event.SHOW:
            _reveal(cards, sources[place], cards[row])
        elif kind == Event.KEEP or kind == Event.TAKE:
            _reveal(cards, sources[place], discarded)
            sources[place] = drawn if kind == Event.KEEP else row
        elif kind == Event.DEAL or kind == Event.REPLACE:
            sources[place] = row
        elif kind == Event.SWAP:
            other = event[Column.OTHER_SEAT.value], event[Column.OTHER_SLOT.value]
            sources[place], sources[other] = sources[other], sources[place]


@subroutine
def _take_lowest(pool: np.ndarray) -> int:
    card = 0
    while not pool[card]:
        card += 1
    pool[card] -= 1
    return card


@subroutine
def _choose_cards(history: np.ndarray, first: int, stop: int, cards: np.ndarray, pool: np.ndarray) -> bool:
    """Give these events' stand-ins real cards, the narrowest choices first. False if none fits."""
    for kind in (Event.DRAW.value, Event.DEAL.value):
        for row in range(first, stop):
            if cards[row] == _TO_CHOOSE and history[row, Column.EVENT.value] == kind:
                cards[row] = _take_lowest(pool)
                # A drawn card that was never shown has been kept, or is still held.
                limit = NUMBERS if row + 1 < len(history) else Card.TAKE_TWO.value
                if kind == Event.DRAW and cards[row] >= limit:
                    return False
    return True


@subroutine
def _count_deck(game: Struct, pool: np.ndarray) -> None:
    for card in range(CODES):
        pool[card] = 0
    for position in range(game.deck_size):
        pool[game.deck[position]] += 1


@subroutine
def _deal(game: Struct, row: int, cards: np.ndarray, pool: np.ndarray) -> bool:
    game.deck_size -= 1
    if was_put_back(game, game.deck_size):
        cards[row] = game.deck[game.deck_size]
    elif cards[row] == NONE:
        cards[row] = _TO_CHOOSE
    elif pool[cards[row]]:
        pool[cards[row]] -= 1
    else:
        return False
    deal_card(game, _STAND_IN if cards[row] == _TO_CHOOSE else cards[row])
    return True


@subroutine
def _decide(game: Struct, event: np.ndarray, mask: np.ndarray) -> bool:
    is_reshuffle = event[Column.EVENT.value] == Event.RESHUFFLE  # It is reported before the draw.
    action = Action.DRAW.value if is_reshuffle else event[Column.ACTION.value]
    write_mask(game, game.player, mask)
    if not (0 <= action < len(mask) and mask[action]):
        return False
    decide(game, action)
    return True


@subroutine
def _play_event(game: Struct, history: np.ndarray, row: int, cards: np.ndarray, scratch: Struct) -> int:
    """Give the engine this row's card or decision. Return a `Fault`."""
    if game.phase == Phase.OVER:
        return Fault.AFTER_THE_END.value
    if is_waiting(game):
        return Fault.NOTHING.value if _deal(game, row, cards, scratch.pool) else Fault.NO_SUCH_CARD.value
    return Fault.NOTHING.value if _decide(game, history[row], scratch.mask) else Fault.ILLEGAL.value


@subroutine
def _replay(
    game: Struct, log: np.ndarray, history: np.ndarray, observer: int, cards: np.ndarray, scratch: Struct
) -> int:
    """Play the history, and compare each event that the engine reports with it. Return a `Fault`."""
    start_game(game)
    pool, row, first_of_deck = scratch.pool, 0, 0
    while True:
        for position in range(game.event_count):
            if row == len(history):
                is_possible = _choose_cards(history, first_of_deck, row, cards, pool)
                return Fault.UNFINISHED.value if is_possible else Fault.NO_SUCH_CARD.value
            witness(game.events[position], game.rules.players, observer, scratch.expected)
            for column in range(_COLUMNS):
                if scratch.expected[column] != history[row, column]:
                    return Fault.DIFFERENT.value
            if game.events[position].kind in (Event.ROUND.value, Event.RESHUFFLE.value):
                if not _choose_cards(history, first_of_deck, row, cards, pool):
                    return Fault.NO_SUCH_CARD.value
                _count_deck(game, pool)
                first_of_deck = row
            row += 1
        keep_events(game, log)
        if row == len(history):
            if not _choose_cards(history, first_of_deck, row, cards, pool):
                return Fault.NO_SUCH_CARD.value
            return Fault.UNFINISHED.value if is_waiting(game) else Fault.NOTHING.value
        fault = _play_event(game, history, row, cards, scratch)
        if fault:
            return fault


@subroutine
def _replace_stand_ins(game: Struct, observer: int, cards: np.ndarray, scratch: Struct) -> None:
    for offset in range(game.rules.players):
        for slot in range(SLOTS):
            game.hands[(observer + offset) % game.rules.players, slot] = cards[scratch.sources[offset, slot]]
    if game.held != NONE:
        game.held = cards[game.logged - 1]
    for position in range(game.deck_size):
        if not was_put_back(game, position):
            game.deck[position] = _take_lowest(scratch.pool)


@kernel
def _rebuild(
    games: np.ndarray,
    logs: np.ndarray,
    histories: np.ndarray,
    seeds: np.ndarray,
    seats: np.ndarray,
    cards: np.ndarray,
    scratches: np.ndarray,
) -> tuple[int, int]:
    """Return the first history that does not fit, and its fault."""
    scratch = scratches[0]
    for row in range(len(games)):
        game, length = games[row], histories.shape[1]
        while length and histories[row, length - 1, Column.EVENT.value] == Event.PADDING:
            length -= 1
        history, players = histories[row, :length], game.rules.players
        for position in range(length):
            if not _is_in_range(history[position], players):
                return row, Fault.OUT_OF_RANGE.value
        # Seat 0 begins the first round, and the history counts it from the observer.
        seat = (players - history[0, Column.SEAT.value]) % players if length else 0
        seats[row], game.root_seed = seat, seeds[row]
        _trace_cards(history, cards, scratch.sources)
        fault = _replay(game, logs[row], history, seat, cards, scratch)
        if fault:
            return row, fault
        _replace_stand_ins(game, seat, cards, scratch)
        resample_history(game, seat, seeds[row], scratch.pool, _EVEN_WEIGHTS)
        rewrite_log(game, seat, logs[row], scratch.hands)
    return NONE, Fault.NOTHING.value


@functools.lru_cache(16)
def _blank_record(rules: Rules, memories: tuple[Memory, ...]) -> bytes:
    games = new_games(rules, 1, memories=memories)
    games["reports"] = True
    return games.tobytes()


def _attempt(histories: np.ndarray, blank: bytes, seeds: np.ndarray) -> tuple[int, int, np.ndarray, tuple]:
    count, length = histories.shape[:2]
    games, logs = np.frombuffer(bytearray(blank) * count, GAME), new_logs(count, length + _SPARE_EVENTS)
    seats, cards, scratch = np.zeros(count, np.int64), np.zeros(length, np.int8), np.zeros(1, _SCRATCH)
    row, fault = _rebuild(games, logs, histories, seeds, seats, cards, scratch)
    return row, fault, scratch["expected"], (games, logs, seats)


def check_history(history: np.ndarray, rules: Rules) -> tuple[Fault, np.ndarray, int]:
    """Replay a history as far as it fits.

    Returns:
        Its fault; for DIFFERENT, the row that the engine reported instead; and the seat that was to move
        there, counted from the observer.
    """
    blank, seeds = _blank_record(rules, ()), np.zeros(1, np.uint64)
    _, fault, expected, (games, _, seats) = _attempt(history[None], blank, seeds)
    return Fault(fault), expected[0], int(games["player"][0] - seats[0]) % rules.players


def _complaint(history: np.ndarray, blank: bytes) -> str:
    """Name the first impossible event. A late event can expose an early card, so prefixes are tried."""
    history = history[: np.flatnonzero(history[:, Column.EVENT]).max(initial=-1) + 1]

    def fault_until(last: int) -> tuple[int, np.ndarray]:
        if history[last, Column.EVENT] == Event.PADDING:
            return Fault.OUT_OF_RANGE, history[:0]
        return _attempt(history[None, : last + 1], blank, np.zeros(1, np.uint64))[1:3]

    first = bisect.bisect(range(len(history)), False, key=lambda last: fault_until(last)[0] in _REASONS)
    if first == len(history):
        return f"the history stops after {first} events, where no seat is to decide and the game is not over"
    fault, expected = fault_until(first)
    event = history[first].tolist() if fault == Fault.OUT_OF_RANGE else describe_history(history[[first]])
    reason = _REASONS[Fault(fault)].format(expected=describe_history(expected))
    return f'event {first} of the history, "{event}", is impossible under these rules: {reason}'


def as_histories(history: Any) -> np.ndarray:
    """One history from a user, as the only row of an array for `rebuild_games`."""
    array = np.asarray(history)
    if array.ndim != 2 or array.shape[1] != _COLUMNS or array.dtype.kind not in "iu":
        raise ValueError(
            f"a history must be whole numbers of shape [events, {_COLUMNS}], as Game.history gives it, "
            f"not {array.dtype} of shape {array.shape}"
        )
    limits = np.iinfo(np.int16)
    return array.astype(float).clip(limits.min, limits.max).astype(np.int16)[None]


def rebuild_games(
    histories: np.ndarray, rules: Rules, seeds: np.ndarray, memories: Any = ()
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Records and logs that fit these histories, which may be padded, and the seats that witnessed them.

    What a seat has not seen is dealt from its seed, and all deals that fit are equally likely.
    """
    histories, blank = kernel_array(histories, np.int16), _blank_record(rules, tuple(memories))
    row, fault, _, rebuilt = _attempt(histories, blank, kernel_array(seeds, np.uint64))
    if fault:
        raise ValueError(_complaint(histories[row], blank))
    return rebuilt
