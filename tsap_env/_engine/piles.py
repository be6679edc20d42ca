"""The deck and the discard pile."""

from tsap_env._engine.jit import kernel
from tsap_env._engine.memory import EVERYBODY
from tsap_env._engine.state import Struct
from tsap_env._engine.streams import shuffle
from tsap_env._rules import NUMBERS


@kernel
def is_number(card: int) -> bool:
    return 0 <= card < NUMBERS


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
