"""Dealing afresh all that one seat does not know."""

import numpy as np

from tsap_env._engine.piles import lay_out, top_discard
from tsap_env._engine.state import NONE, Struct
from tsap_env._engine.streams import Purpose, open_streams, random_below, shuffle, stream_start
from tsap_env._rules import CODES, NUMBERS, SLOTS, Card
from tsap_env._support.jit import inlined, kernel


@inlined
def count_unaccounted(game: Struct, observer: int, counts: np.ndarray) -> None:
    """Count, by code, the cards whose place the observer does not know."""
    for card in range(CODES):
        counts[card] = game.rules.copies[card]
    for seat in range(game.rules.players):
        for slot in range(SLOTS):
            counts[game.hands[seat, slot]] -= game.notes[observer, seat, slot].known
    for position in range(game.discard_count - 1):
        counts[game.discards[position]] -= game.discards_recalled_by[position] >> observer & 1
    counts[top_discard(game)] -= 1
    if game.held != NONE and observer == game.player:
        counts[game.held] -= 1


@kernel
def _pick(pool: np.ndarray, codes: int, stream: Struct) -> int:
    """Take from the counts in `pool` a random card with a code below `codes`."""
    position = random_below(stream, sum(pool[:codes]))
    card = 0
    while position >= pool[card]:
        position -= pool[card]
        card += 1
    pool[card] -= 1
    return card


@kernel
def deal_piles(game: Struct, observer: int, pool: np.ndarray, stream: Struct) -> None:
    """Shuffle the cards counted in `pool` into the deck and the discards that the observer has forgotten."""
    size = lay_out(pool, game.deck)
    shuffle(game.deck, size, stream)
    for position in range(game.discard_count - 1):
        if not game.discards_recalled_by[position] >> observer & 1:
            size -= 1
            game.discards[position] = game.deck[size]


@kernel
def resample(game: Struct, observer: int, seed: np.uint64, pool: np.ndarray) -> None:
    """`pool` is scratch space for a count of each code."""
    game.seed = stream_start(seed, 0, Purpose.RESAMPLE.value)
    open_streams(game)
    stream = game.deal_stream
    count_unaccounted(game, observer, pool)
    # The narrowest choices go first: then a card that fits is always left, and all deals are equally likely.
    _redeal_slots(game, observer, True, pool, stream)
    if game.held != NONE and observer != game.player:
        game.held = _pick(pool, Card.TAKE_TWO.value, stream)
    _redeal_slots(game, observer, False, pool, stream)
    deal_piles(game, observer, pool, stream)


@kernel
def _redeal_slots(game: Struct, observer: int, kept: bool, pool: np.ndarray, stream: Struct) -> None:
    for seat in range(game.rules.players):
        for slot in range(SLOTS):
            if game.kept[seat, slot] == kept and not game.notes[observer, seat, slot].known:
                game.hands[seat, slot] = _pick(pool, NUMBERS if kept else CODES, stream)
