"""Reporting what happens, to a game that keeps a log."""

from enum import IntEnum

import numpy as np

from tsap_env._engine.state import EVERYBODY, NONE
from tsap_env._support.jit import Struct, inlined, subroutine


class Event(IntEnum):
    """The kinds of event in a history. Those from DRAW to CALL are a seat's decisions.

    Attributes:
        PADDING: no event: it fills the end of a padded history.
        ROUND: round `number`, from 0, begins, and `seat` will move first.
        DEAL: `card` is dealt to `slot` of `seat`.
        TURN_UP: `card` is turned up to start the discards. A number is also `discarded`; a special goes back
            into the deck.
        DRAW: `seat` draws `card`. A Take 2 is `discarded` at once.
        TAKE: `seat` takes `card` from the discards into `slot`, whose old card is `discarded`.
        KEEP: `seat` puts the drawn `card` into `slot`, whose old card is `discarded`.
        DISCARD: `seat` throws the drawn `card` away.
        PEEK: `seat` looks at `card` in its `slot`.
        SWAP: `seat` exchanges its `slot` with `other_slot` of `other_seat`.
        END: `seat` chooses to end its turn. A turn with no choice left ends unreported.
        CALL: `seat` calls.
        RESHUFFLE: the discards, but for the top one, become the deck.
        SHOW: at the showdown, `slot` of `seat` turns out to hold `card`.
        REPLACE: the special in `slot` of `seat` is `discarded`, and `card` from the deck takes its place.
        SCORE: `seat` scores `number` points for the round, any penalty included.
        WIN: the game is over, and `seat` wins it or shares the win.
    """

    PADDING = 0
    ROUND = 1
    DEAL = 2
    TURN_UP = 3
    DRAW = 4
    TAKE = 5
    KEEP = 6
    DISCARD = 7
    PEEK = 8
    SWAP = 9
    END = 10
    CALL = 11
    RESHUFFLE = 12
    SHOW = 13
    REPLACE = 14
    SCORE = 15
    WIN = 16


@inlined
def report(game: Struct, kind: int, seat: int, slot: int, card: int, discarded: int, seen_by: int) -> None:
    """An event with a card, whose face the seats in `seen_by` see."""
    if game.reports:
        event = game.events[game.event_count]
        event.kind, event.seat, event.slot, event.number = kind, seat, slot, NONE
        event.card, event.discarded, event.seen_by = card, discarded, seen_by
        event.action = game.action if Event.DRAW <= kind <= Event.CALL else NONE
        game.event_count += 1


@inlined
def announce(game: Struct, kind: int, seat: int, number: int) -> None:
    """An event with no card."""
    if game.reports:
        report(game, kind, seat, NONE, NONE, NONE, EVERYBODY)
        game.events[game.event_count - 1].number = number


@subroutine
def keep_events(game: Struct, log: np.ndarray) -> bool:
    """Move the new events to the log: this is due after each decision and each card. False if it is full."""
    if game.logged + game.event_count > len(log):
        return False
    for position in range(game.event_count):
        log[game.logged + position] = game.events[position]
    game.logged += game.event_count
    game.event_count = 0
    return True
