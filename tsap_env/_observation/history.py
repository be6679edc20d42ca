"""All that a seat has witnessed: a game's log, without the cards that the seat did not see."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tsap_env._engine.events import Event
from tsap_env._engine.state import NONE
from tsap_env._engine.turn import swap_target
from tsap_env._observation.knowledge import offset_of
from tsap_env._support.checks import whole_number
from tsap_env._support.jit import Struct, kernel, subroutine

REFEREE = NONE
_MAX_LENGTH = 2**16

_EVENT_NAMES = [event.name.lower() for event in Event]
_TAGS = ("s", "a", "p", "c", "os", "op", "d", "n")  # For the columns after the first; p is a slot.


class Column(IntEnum):
    """The columns of a history: `history[:, Column.CARD]`. What an event lacks, or hides, is -1.

    Attributes:
        EVENT: its kind, an `Event`, whose docstring says which of the other columns it fills.
        SEAT: whom it concerns, clockwise from the observer, which is 0.
        ACTION: the number of the action, if it is a decision.
        SLOT: the slot of `SEAT` that it concerns.
        CARD: the card that it concerns, if the observer saw it.
        OTHER_SEAT: with whom a Swap was made, clockwise from the observer.
        OTHER_SLOT: that seat's slot.
        DISCARDED: the card that went to the discard pile.
        NUMBER: a round's number, or a seat's points for the round.
    """

    EVENT = 0
    SEAT = 1
    ACTION = 2
    SLOT = 3
    CARD = 4
    OTHER_SEAT = 5
    OTHER_SLOT = 6
    DISCARDED = 7
    NUMBER = 8


class Witnessed(NamedTuple):
    """One event, as `Game.events` gives it: a history's row with absolute seats, and None for -1.

    Attributes:
        total: for a SCORE, the seat's points so far. The other fields are those of `Column`.
    """

    event: Event
    seat: int | None
    action: int | None
    slot: int | None
    card: int | None
    other_seat: int | None
    other_slot: int | None
    discarded: int | None
    number: int | None
    total: int | None = None


@subroutine
def witness(event: Struct, players: int, observer: int, row: np.ndarray) -> None:
    """Write one event as a row of the observer's history. The referee sees all, from seat 0."""
    other_seat, other_slot = NONE, NONE
    if event.kind == Event.SWAP:
        other_seat, other_slot = swap_target(players, event.seat, event.action)
    is_seen = observer == REFEREE or event.seen_by >> observer & 1
    row[Column.EVENT.value] = event.kind
    row[Column.SEAT.value] = offset_of(players, max(observer, 0), event.seat)
    row[Column.ACTION.value] = event.action
    row[Column.SLOT.value] = event.slot
    row[Column.CARD.value] = event.card if is_seen else NONE
    row[Column.OTHER_SEAT.value] = offset_of(players, max(observer, 0), other_seat)
    row[Column.OTHER_SLOT.value] = other_slot
    row[Column.DISCARDED.value] = event.discarded
    row[Column.NUMBER.value] = event.number


@kernel
def _write_histories(
    games: np.ndarray, logs: np.ndarray, rows: np.ndarray, observers: np.ndarray, histories: np.ndarray
) -> None:
    for position, row in enumerate(rows):
        game, history = games[row], histories[position]
        first = max(game.logged - len(history), 0)
        for index in range(first, game.logged):
            witness(logs[row, index], game.rules.players, observers[position], history[index - first])


def history_length(setting: bool | int) -> int | None:
    """The fixed number of rows that a `history=` setting asks for, if any."""
    if isinstance(setting, bool | np.bool_):
        return None
    return whole_number("history, if not True or False,", setting, 1, _MAX_LENGTH)


def histories_of(
    games: np.ndarray, logs: np.ndarray, rows: np.ndarray, observers: np.ndarray, length: int | None = None
) -> np.ndarray:
    """The last `length` events of these games, or all, followed by padding: [rows, length, columns]."""
    if length is None:
        length = int(games["logged"][rows].max(initial=0))
    histories = np.full((len(rows), length, len(Column)), NONE, np.int16)
    histories[..., Column.EVENT] = Event.PADDING
    _write_histories(games, logs, rows, observers, histories)
    return histories


def witnessed_events(history: np.ndarray, observer: int, totals: tuple[int, ...]) -> list[Witnessed]:
    """The rows of a history's end as tuples. `totals` are the points after the last of them."""
    totals_then, events = list(totals), []
    for kind, *values in history[::-1].tolist():
        event = Witnessed(Event(kind), *(None if value == NONE else value for value in values))
        seat, other_seat = (
            None if offset is None else (observer + offset) % len(totals)
            for offset in (event.seat, event.other_seat)
        )
        total = None
        if kind == Event.SCORE and seat is not None:
            total = totals_then[seat]
            totals_then[seat] -= event.number or 0
        events.append(event._replace(seat=seat, other_seat=other_seat, total=total))
    return events[::-1]


def describe_history(history: np.ndarray) -> str:
    """A history as one line, such as "draw s1 a0; keep s1 a5 p0 d9". It loses nothing."""
    return "; ".join(
        " ".join(
            [
                _EVENT_NAMES[kind],
                *(f"{tag}{value}" for tag, value in zip(_TAGS, values, strict=True) if value != NONE),
            ]
        )
        for kind, *values in history.tolist()
    )
