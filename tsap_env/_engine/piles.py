"""The deck and the discard pile."""

import numpy as np

from tsap_env._engine.events import Event, announce
from tsap_env._engine.state import EVERYBODY, NONE
from tsap_env._engine.streams import shuffle
from tsap_env._rules import NUMBERS
from tsap_env._support.jit import Struct, inlined, not_negative, subroutine

_RUN = 8


@subroutine
def is_number(card: int) -> bool:
    return 0 <= card < NUMBERS


@subroutine
def lay_out(counts: np.ndarray, pile: np.ndarray) -> int:
    """Fill a pile, in order, with so many of each code. Return its size."""
    size = 0
    for card in range(len(counts)):
        count = int(counts[card])
        if count <= _RUN and size + _RUN <= len(pile):
            for copy in range(_RUN):  # A fixed length is one store. The excess is overwritten, or unused.
                pile[np.uint64(size + copy)] = card
        else:
            for copy in range(count):
                pile[np.uint64(size + copy)] = card
        size += count
    return size


@subroutine
def top_discard(game: Struct) -> int:
    return game.discards[not_negative(game.discard_count - 1)]


@subroutine
def discard(game: Struct, card: int) -> None:
    top = not_negative(game.discard_count)
    game.discards[top], game.discards_recalled_by[top], game.discard_count = card, EVERYBODY, top + 1


@subroutine
def draw(game: Struct) -> int:
    game.deck_size -= 1
    return int(game.deck[not_negative(game.deck_size)])


@inlined
def refill_deck(game: Struct) -> None:
    """If the deck is empty, shuffle all the discards but the top one into a new deck."""
    if not game.deck_size:
        _reshuffle(game)


@subroutine
def _reshuffle(game: Struct) -> None:
    top = top_discard(game)
    game.deck_size = game.discard_count - 1
    for position in range(game.deck_size):
        game.deck[position] = game.discards[position]
    shuffle(game.deck, game.deck_size, game.reshuffle_stream)
    game.discard_count = game.put_back_start = game.put_back_stop = 0
    game.reshuffles += 1
    discard(game, top)
    announce(game, Event.RESHUFFLE.value, NONE, NONE)
