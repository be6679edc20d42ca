"""Building a whole game that fits one observation. The observer becomes seat 0."""

import numpy as np

from tsap_env._engine.memory import EVERYBODY, lies_face_up
from tsap_env._engine.piles import discard
from tsap_env._engine.resample import deal_piles
from tsap_env._engine.state import NONE, Origin, Phase, Struct
from tsap_env._engine.streams import open_streams, random_bits, random_fraction
from tsap_env._observation.layout import COPIES_UNIT, DECK_UNIT, STARTS, TURN_UNIT
from tsap_env._observation.vector import marked
from tsap_env._rules import CODES, NUMBERS, SLOTS
from tsap_env._support.jit import kernel
from tsap_env.bots._belief import weigh_numbers


@kernel
def rebuild_table(game: Struct, observation: np.ndarray) -> bool:
    """Set all that the observation shows, as the last round of a game. Hidden slots hold NONE.

    Returns False if no game under these rules looks like this.
    """
    players = game.rules.players
    at = STARTS[players]
    game.rules.round_limit = 1
    game.round = marked(observation, at.first_player, players)
    game.turn = round(observation[at.turn] * TURN_UNIT) * players + (players - game.round) % players
    game.player = 0
    game.phase = marked(observation, at.phase, 3)
    game.held = marked(observation, at.held, CODES)
    game.caller = marked(observation, at.caller, players)
    game.extra_moves = round(observation[at.extra_moves] * 2)
    game.deck_size = round(observation[at.deck_size] * DECK_UNIT)
    for seat in range(players):
        _rebuild_seat(game, seat, observation, at)
    in_play = (
        game.phase != NONE and game.round != NONE and (game.held != NONE) == (game.phase == Phase.HOLDING)
    )
    in_time = 0 <= game.turn < (game.rules.max_turns + (game.caller != NONE)) * players
    return in_play and in_time and 0 <= game.extra_moves <= 2 and _rebuild_discards(game, observation, at)


@kernel
def _rebuild_seat(game: Struct, seat: int, observation: np.ndarray, at: Struct) -> None:
    for observer in range(game.rules.players):
        game.tells[observer, seat].thrown = marked(observation, at.thrown, NUMBERS, seat)
        game.tells[observer, seat].passed = marked(observation, at.passed, NUMBERS, seat)
        for slot in range(SLOTS):
            place, note = SLOTS * seat + slot, game.notes[observer, seat, slot]
            game.hands[seat, slot] = marked(observation, at.cards, CODES, place)
            note.origin = marked(observation, at.origin, 3, place)
            note.replaced = marked(observation, at.replaced, CODES, place)
            note.swapped = marked(observation, at.swapped, 2, place)
            note.seen_by = 1 << seat if observation[at.owner_has_seen + place] else 0
            if note.origin == Origin.TAKEN or lies_face_up(game, slot):
                note.seen_by = EVERYBODY
            note.known = note.seen_by >> observer & 1 if observer else game.hands[seat, slot] != NONE


@kernel
def _rebuild_discards(game: Struct, observation: np.ndarray, at: Struct) -> bool:
    top = marked(observation, at.top_discard, CODES)
    forgotten = -game.deck_size
    game.discard_count = 0
    for card in range(CODES):
        unaccounted = round(observation[at.unaccounted + card] * COPIES_UNIT)
        recalled = game.rules.copies[card] - unaccounted - (card == top) - (card == game.held)
        for place in range(SLOTS * game.rules.players):
            recalled -= game.hands[place // SLOTS, place % SLOTS] == card
        if unaccounted < 0 or recalled < 0:
            return False
        for _ in range(recalled):
            discard(game, card)
        forgotten += unaccounted
    for place in range(SLOTS * game.rules.players):
        forgotten -= game.hands[place // SLOTS, place % SLOTS] == NONE
    if top == NONE or forgotten < 0 or game.deck_size < 0:
        return False
    for _ in range(forgotten):
        discard(game, NONE)
        game.discards_recalled_by[game.discard_count - 1] &= ~1
    discard(game, top)
    return True


@kernel
def imagine_cards(game: Struct, observation: np.ndarray, bot: Struct, pool: np.ndarray) -> None:
    """Deal the hidden cards of a rebuilt table, as `counter` believes them to be."""
    at = STARTS[game.rules.players]
    game.seed = random_bits(bot.stream)
    open_streams(game)
    for card in range(CODES):
        pool[card] = round(observation[at.unaccounted + card] * COPIES_UNIT)
    for place in range(SLOTS * game.rules.players):
        seat, slot = divmod(place, SLOTS)
        if game.hands[seat, slot] == NONE:
            weigh_numbers(observation, at, place, bot.tuning, bot.odds)
            kept = game.notes[0, seat, slot].origin > Origin.DEALT
            game.hands[seat, slot] = _pick_likely(pool, kept and sum(pool[:NUMBERS]) > 0, bot)
    deal_piles(game, 0, pool, bot.stream)


@kernel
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
