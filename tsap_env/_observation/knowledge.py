"""What a seat knows, as one small record of named codes. Its vector, its View and the bots all read this."""

import numpy as np

from tsap_env._engine.deal import first_player
from tsap_env._engine.piles import top_discard
from tsap_env._engine.resample import count_unaccounted
from tsap_env._engine.state import NONE, Phase, offset_of, seat_count
from tsap_env._rules import CODES, MAX_PLAYERS, NUMBERS, SLOTS, WORST_SUM
from tsap_env._support.jit import Struct, inlined, not_negative, struct, subroutine
from tsap_env._support.simd import EACH_BYTE, read_word, write_word

_BY_SLOT = "i1", (MAX_PLAYERS, SLOTS)

# Seats run clockwise from the observer, which is 0, and NONE is unknown or absent. The fields mean what the
# vector's parts of the same name do (layout.py), but counts are not scaled.
KNOWLEDGE = struct(
    players="i1",
    seat="i1",  # The observer's own number.
    player="i1",
    caller="i1",
    first_player="i1",
    held="i1",
    top_discard="i1",
    phase="i1",
    extra_moves="i1",
    open_cards="?",
    penalty="i1",
    deck_size="i2",
    turn="i2",
    round="i2",
    unaccounted=("i2", CODES),
    thrown=("i1", MAX_PLAYERS),
    passed=("i1", MAX_PLAYERS),
    cards=_BY_SLOT,
    owner_has_seen=_BY_SLOT,
    origin=_BY_SLOT,
    replaced=_BY_SLOT,
    swapped=_BY_SLOT,
    lay_at=_BY_SLOT,  # SLOTS * seat + slot at the observer's last decision; NONE for a newer card.
    round_progress="f4",
    match_progress="f4",
    totals=("f4", MAX_PLAYERS),
    wins=("f4", MAX_PLAYERS),
    to_target=("f4", MAX_PLAYERS),
)


@subroutine
def gather_knowledge(game: Struct, observer: int, knowledge: Struct) -> None:
    """Fill the record from the observer's notes and the public facts, and from nothing else."""
    if game.rules.players == 2:  # The usual table gets its own copy, with no loops and no division.
        _gather(game, observer & 1, knowledge, 2)
    else:
        _gather(game, not_negative(observer), knowledge, seat_count(game))


@inlined
def _gather(game: Struct, observer: int, knowledge: Struct, players: int) -> None:
    rules = game.rules
    knowledge.players, knowledge.seat = players, observer
    knowledge.player = NONE if game.phase == Phase.OVER else offset_of(players, observer, game.player)
    knowledge.caller = offset_of(players, observer, game.caller)
    knowledge.first_player = offset_of(players, observer, first_player(game))
    knowledge.held = game.held if observer == game.player else NONE
    knowledge.top_discard = top_discard(game)
    knowledge.phase, knowledge.extra_moves = game.phase, game.extra_moves
    knowledge.open_cards, knowledge.penalty = rules.open_cards, rules.wrong_call_penalty
    knowledge.deck_size, knowledge.round = game.deck_size, game.round
    knowledge.turn = turn = np.uint32(game.turn) // np.uint32(players)
    knowledge.round_progress = np.float32(turn) / np.float32(rules.max_turns)
    knowledge.match_progress = game.round / rules.round_limit if game.round else 0
    count_unaccounted(game, players, observer, knowledge.unaccounted)
    for seat in range(players):
        offset = not_negative(offset_of(players, observer, seat))
        knowledge.thrown[offset] = game.tells[observer, seat].thrown
        knowledge.passed[offset] = game.tells[observer, seat].passed
        _gather_hand(game, observer, seat, offset, knowledge)
        knowledge.totals[offset] = knowledge.wins[offset] = knowledge.to_target[offset] = 0
        if game.rounds_scored | rules.target_points | rules.target_wins:
            _gather_score(game, seat, offset, knowledge)


@inlined
def _gather_hand(game: Struct, observer: int, seat: int, offset: int, knowledge: Struct) -> None:
    """The four slots at once, as the bytes of a word."""
    notes = game.notes[observer, seat]
    unknown = (read_word(notes.known) ^ EACH_BYTE) * 0xFF  # NONE has all its bits set.
    write_word(knowledge.cards[offset], read_word(game.hands[seat]) | unknown)
    write_word(knowledge.owner_has_seen[offset], read_word(notes.seen_by) >> seat & EACH_BYTE)
    write_word(knowledge.origin[offset], read_word(notes.origin))
    write_word(knowledge.replaced[offset], read_word(notes.replaced))
    write_word(knowledge.swapped[offset], read_word(notes.swapped))
    write_word(knowledge.lay_at[offset], read_word(notes.lay_at))


@subroutine
def _gather_score(game: Struct, seat: int, offset: int, knowledge: Struct) -> None:
    rules = game.rules
    knowledge.totals[offset] = game.totals[seat] / (rules.target_points or WORST_SUM * rules.round_limit)
    knowledge.wins[offset] = game.wins[seat] / (rules.target_wins or rules.round_limit)
    if rules.target_points or rules.target_wins:
        progress = knowledge.totals[offset] if rules.target_points else knowledge.wins[offset]
        knowledge.to_target[offset] = max(1.0 - progress, 0.0)


@subroutine
def mean_unaccounted(knowledge: Struct) -> float:
    """What an unseen card is worth: a special, too, becomes such a number at the showdown."""
    count = points = 0
    for number in range(NUMBERS):
        count += knowledge.unaccounted[number]
        points += knowledge.unaccounted[number] * number
    return points / count if count else (NUMBERS - 1) / 2
