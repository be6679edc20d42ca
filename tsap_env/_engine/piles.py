"""The deck and the discard pile."""

import numpy as np

from tsap_env._engine.memory import EVERYBODY
from tsap_env._engine.state import Struct
from tsap_env._engine.streams import shuffle
from tsap_env._rules import NUMBERS
from tsap_env._support.jit import kernel


@kernel
def is_number(card: int) -> bool:
    return 0 <= card < NUMBERS


@kernel
def lay_out(counts: np.ndarray, pile: np.ndarray) -> int:
    """Fill a pile, in order, with so many of each code. Return its size."""
    size = 0
    for card in range(len(counts)):
        count = counts[card]
        for copy in range(count):
            pile[np.uint64(size + copy)] = card
        size += count
    return size


@kernel
def top_discard(game: Struct) -> int:
    return game.discards[game.discard_count - 1]


@kernel
def discard(game: Struct, card: int) -> None:
    game.discards[game.discard_count] = card
    game.discards_recalled_by[game.discard_count] = EVERYBODY
    game.discard_count += 1


@kernel
def draw(game: Struct) -> int:
    if game.deck_size == 0:
        _reshuffle(game)
    game.deck_size -= 1
    return game.deck[game.deck_size]


@kernel
def _reshuffle(game: Struct) -> None:
    top = top_discard(game)
    game.deck_size = game.discard_count - 1
    for position in range(game.deck_size):
        game.deck[position] = game.discards[position]
    shuffle(game.deck, game.deck_size, game.reshuffle_stream)
    game.discard_count = 0
    discard(game, top)
