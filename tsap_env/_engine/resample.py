"""Dealing afresh all that one seat does not know."""

import numpy as np

from tsap_env._engine.chance import was_put_back
from tsap_env._engine.events import Event
from tsap_env._engine.piles import lay_out, top_discard
from tsap_env._engine.state import NONE, Phase
from tsap_env._engine.streams import (
    Purpose,
    open_streams,
    random_below,
    random_fraction,
    shuffle,
    stream_start,
)
from tsap_env._engine.turn import swap_target
from tsap_env._rules import CODES, NUMBERS, SLOTS, Card
from tsap_env._support.jit import Struct, inlined, not_negative, subroutine


@inlined
def count_unaccounted(game: Struct, players: int, observer: int, counts: np.ndarray) -> None:
    """Count, by code, the cards whose place the observer does not know."""
    for card in range(CODES):
        counts[card] = game.rules.copies[card]
    for seat in range(players):
        for slot in range(SLOTS):
            counts[not_negative(game.hands[seat, slot])] -= game.notes[observer, seat].known[slot]
    for position in range(game.discard_count - 1):
        counts[not_negative(game.discards[position])] -= game.discards_recalled_by[position] >> observer & 1
    counts[not_negative(top_discard(game))] -= 1
    counts[max(game.held, 0)] -= (game.held != NONE) & (observer == game.player)


@subroutine
def _pick(pool: np.ndarray, codes: int, stream: Struct) -> int:
    """Take from the counts in `pool` a random card with a code below `codes`."""
    position = random_below(stream, sum(pool[:codes]))
    card = 0
    while position >= pool[card]:
        position -= pool[card]
        card += 1
    pool[card] -= 1
    return card


@subroutine
def deal_piles(game: Struct, observer: int, pool: np.ndarray, stream: Struct) -> None:
    """Shuffle the cards counted in `pool` into the deck and the discards that the observer has forgotten."""
    game.put_back_start = game.put_back_stop = 0
    size = lay_out(pool, game.deck)
    shuffle(game.deck, size, stream)
    for position in range(game.discard_count - 1):
        if not game.discards_recalled_by[position] >> observer & 1:
            size -= 1
            game.discards[position] = game.deck[size]


@subroutine
def reseed(game: Struct, seed: np.uint64) -> None:
    game.seed, game.is_redealt = stream_start(seed, 0, Purpose.RESAMPLE.value), True
    open_streams(game)


@subroutine
def resample(game: Struct, observer: int, seed: np.uint64, pool: np.ndarray) -> None:
    """`pool` is scratch space for a count of each code."""
    reseed(game, seed)
    stream = game.deal_stream
    count_unaccounted(game, game.rules.players, observer, pool)
    # The narrowest choices go first: then a card that fits is always left, and all deals are equally likely.
    _redeal_slots(game, observer, True, pool, stream)
    if game.held != NONE and observer != game.player:
        game.held = _pick(pool, Card.TAKE_TWO.value, stream)
    _redeal_slots(game, observer, False, pool, stream)
    deal_piles(game, observer, pool, stream)


@subroutine
def _redeal_slots(game: Struct, observer: int, kept: bool, pool: np.ndarray, stream: Struct) -> None:
    for seat in range(game.rules.players):
        for slot in range(SLOTS):
            if game.kept[seat, slot] == kept and not game.notes[observer, seat].known[slot]:
                game.hands[seat, slot] = _pick(pool, NUMBERS if kept else CODES, stream)


@subroutine
def resample_history(
    game: Struct, observer: int, seed: np.uint64, pool: np.ndarray, weights: np.ndarray
) -> None:
    """Like `resample`, for an observer that recalls all that it has witnessed.

    It knows where the specials were put back, and what each reshuffle made the deck of. So a hidden card can
    change places only with those that came from the same deck. `weights[seat, slot, card]` scale the odds.
    """
    reseed(game, seed)
    for reshuffles in range(game.reshuffles + 1):
        count_unseen(game, observer, reshuffles, pool)
        _redeal_unseen(game, observer, reshuffles, True, pool, weights)
        if reshuffles == game.reshuffles and is_held_unseen(game, observer):
            game.held = _pick(pool, Card.TAKE_TWO.value, game.deal_stream)
        _redeal_unseen(game, observer, reshuffles, False, pool, weights)
    for position in range(game.deck_size):
        if not was_put_back(game, position):
            game.deck[position] = _pick(pool, CODES, game.deal_stream)


@subroutine
def is_unseen(game: Struct, observer: int, seat: int, slot: int, reshuffles: int) -> bool:
    return game.came_after[seat, slot] == reshuffles and not game.seen_by[seat, slot] >> observer & 1


@subroutine
def is_held_unseen(game: Struct, observer: int) -> bool:
    """A special that was put back is no secret, even in a rival's hand."""
    return game.held != NONE and observer != game.player and not was_put_back(game, game.deck_size)


@subroutine
def count_unseen(game: Struct, observer: int, reshuffles: int, pool: np.ndarray) -> None:
    """Count, by code, the cards that the observer has not seen, of the deck after so many reshuffles."""
    for card in range(CODES):
        pool[card] = 0
    for seat in range(game.rules.players):
        for slot in range(SLOTS):
            pool[game.hands[seat, slot]] += is_unseen(game, observer, seat, slot, reshuffles)
    if reshuffles == game.reshuffles:
        if is_held_unseen(game, observer):
            pool[game.held] += 1
        for position in range(game.deck_size):
            pool[game.deck[position]] += not was_put_back(game, position)


@subroutine
def _redeal_unseen(
    game: Struct, observer: int, reshuffles: int, kept: bool, pool: np.ndarray, weights: np.ndarray
) -> None:
    for seat in range(game.rules.players):
        for slot in range(SLOTS):
            if game.kept[seat, slot] == kept and is_unseen(game, observer, seat, slot, reshuffles):
                # Each code takes the place of the choice so far with its share of the weight so far.
                total = 0.0
                for card in range(NUMBERS if kept else CODES):
                    weight = pool[card] * weights[seat, slot, card]
                    total += weight
                    if random_fraction(game.deal_stream) * total < weight:
                        game.hands[seat, slot] = card
                pool[game.hands[seat, slot]] -= 1


@subroutine
def rewrite_log(game: Struct, observer: int, log: np.ndarray, hands: np.ndarray) -> None:
    """Make the cards that the observer did not see in this round's events agree with the table.

    It follows each card back from where it lies. `hands` is scratch space, of the shape of `game.hands`.
    """
    if game.phase == Phase.OVER:
        return
    for seat in range(game.rules.players):
        for slot in range(SLOTS):
            hands[seat, slot] = game.hands[seat, slot]
    held = game.held
    for position in range(game.logged - 1, -1, -1):
        event = log[position]
        if event.kind == Event.ROUND:
            return
        place = event.seat, event.slot
        if not event.seen_by >> observer & 1:
            event.card = held if event.kind == Event.DRAW else hands[place]
        held = event.card if event.kind == Event.KEEP else event.discarded
        if event.kind == Event.KEEP or event.kind == Event.TAKE:
            hands[place] = event.discarded
        elif event.kind == Event.SWAP:
            theirs = swap_target(game.rules.players, event.seat, event.action)
            hands[place], hands[theirs] = hands[theirs], hands[place]
