"""Building a whole game that fits what one seat knows. The observer becomes seat 0."""

import numpy as np

from tsap_env._engine.memory import lies_face_up
from tsap_env._engine.piles import discard
from tsap_env._engine.resample import deal_piles
from tsap_env._engine.state import EVERYBODY, NONE, Origin, Phase
from tsap_env._engine.streams import open_streams, random_bits, random_fraction
from tsap_env._rules import CODES, NUMBERS, SLOTS
from tsap_env._support.jit import Struct, subroutine
from tsap_env.bots._belief import weigh_numbers


@subroutine
def rebuild_table(game: Struct, knowledge: Struct) -> bool:
    """Set all that the seat knows, as the last round of a game. Hidden slots hold NONE.

    Returns False if no game under these rules looks like this.
    """
    players = game.rules.players
    game.rules.round_limit = 1
    game.round = knowledge.first_player
    game.turn = knowledge.turn * players + (players - game.round) % players
    game.player = 0
    game.phase, game.held, game.caller = knowledge.phase, knowledge.held, knowledge.caller
    game.extra_moves, game.deck_size = knowledge.extra_moves, knowledge.deck_size
    for seat in range(players):
        _rebuild_seat(game, seat, knowledge)
    in_play = game.phase != Phase.OVER and game.round != NONE
    in_time = game.turn < (game.rules.max_turns + (game.caller != NONE)) * players
    holds_rightly = (game.held != NONE) == (game.phase == Phase.HOLDING)
    return in_play and in_time and holds_rightly and _rebuild_discards(game, knowledge)


@subroutine
def _rebuild_seat(game: Struct, seat: int, knowledge: Struct) -> None:
    for observer in range(game.rules.players):
        game.tells[observer, seat].thrown = knowledge.thrown[seat]
        game.tells[observer, seat].passed = knowledge.passed[seat]
        for slot in range(SLOTS):
            place, notes = (seat, slot), game.notes[observer, seat]
            game.hands[place] = knowledge.cards[place]
            notes.origin[slot], notes.replaced[slot] = knowledge.origin[place], knowledge.replaced[place]
            notes.swapped[slot] = knowledge.swapped[place]
            notes.seen_by[slot] = 1 << seat if knowledge.owner_has_seen[place] else 0
            if notes.origin[slot] == Origin.TAKEN or lies_face_up(game, slot):
                notes.seen_by[slot] = EVERYBODY
            notes.known[slot] = notes.seen_by[slot] >> observer & 1 if observer else game.hands[place] != NONE


@subroutine
def _rebuild_discards(game: Struct, knowledge: Struct) -> bool:
    top = knowledge.top_discard
    forgotten = -game.deck_size
    game.discard_count = 0
    for card in range(CODES):
        recalled = game.rules.copies[card] - knowledge.unaccounted[card] - (card == top) - (card == game.held)
        for place in range(SLOTS * game.rules.players):
            recalled -= game.hands[place // SLOTS, place % SLOTS] == card
        if recalled < 0:
            return False
        for _ in range(recalled):
            discard(game, card)
        forgotten += knowledge.unaccounted[card]
    for place in range(SLOTS * game.rules.players):
        forgotten -= game.hands[place // SLOTS, place % SLOTS] == NONE
    if top == NONE or forgotten < 0:
        return False
    for _ in range(forgotten):
        discard(game, NONE)
        game.discards_recalled_by[game.discard_count - 1] = EVERYBODY ^ 1
    discard(game, top)
    return True


@subroutine
def determinize(game: Struct, knowledge: Struct, bot: Struct, pool: np.ndarray) -> None:
    """Deal the hidden cards of a rebuilt table, as `counter` believes them to be."""
    game.seed = random_bits(bot.stream)
    open_streams(game)
    for card in range(CODES):
        pool[card] = knowledge.unaccounted[card]
    for seat in range(game.rules.players):
        for slot in range(SLOTS):
            if game.hands[seat, slot] == NONE:
                weigh_numbers(knowledge, seat, slot, bot)
                kept = knowledge.origin[seat, slot] > Origin.DEALT
                game.hands[seat, slot] = _pick_likely(pool, kept and sum(pool[:NUMBERS]) > 0, bot)
    deal_piles(game, 0, pool, bot.stream)


@subroutine
def _pick_likely(pool: np.ndarray, numbers_only: bool, bot: Struct) -> int:
    # One pass, in which each code takes the place of the choice so far with its share of the weight so far.
    choice, total = NONE, 0.0
    for card in range(NUMBERS if numbers_only else CODES):
        # A player treats a special like a middling number.
        weight = pool[card] * bot.odds[card if card < NUMBERS else NUMBERS // 2]
        total += weight
        if random_fraction(bot.stream) * total < weight:
            choice = card
    pool[choice] -= 1
    return choice
