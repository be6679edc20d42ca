"""The next card as a chance event, for code that walks every outcome and does not take the top card."""

import numpy as np

from tsap_env._engine.piles import draw
from tsap_env._engine.state import Awaiting
from tsap_env._rules import CODES
from tsap_env._support.jit import Struct, inlined, subroutine


@inlined
def is_waiting(game: Struct) -> bool:
    return game.awaiting != Awaiting.NOTHING


@subroutine
def was_put_back(game: Struct, position: int) -> bool:
    return game.put_back_start <= position < game.put_back_stop


@subroutine
def _may_come_next(game: Struct, position: int) -> bool:
    """A special that was put back comes when its turn comes, and no sooner."""
    top = game.deck_size - 1
    return position == top if was_put_back(game, top) else not was_put_back(game, position)


@subroutine
def card_counts(game: Struct, counts: np.ndarray) -> int:
    """Count, by code, the equally likely cards that may come next. Return how many they are."""
    for card in range(CODES):
        counts[card] = 0
    total = 0
    for position in range(game.deck_size):
        if _may_come_next(game, position):
            counts[game.deck[position]] += 1
            total += 1
    return total


@subroutine
def take_card(game: Struct, card: int) -> int:
    """Draw this card, which must be one that may come next."""
    top = position = game.deck_size - 1
    while game.deck[position] != card or not _may_come_next(game, position):
        position -= 1
    game.deck[position], game.deck[top] = game.deck[top], game.deck[position]
    return draw(game)
