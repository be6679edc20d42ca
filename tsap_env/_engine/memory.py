"""What each seat notices as the round goes on, and how it forgets."""

import numpy as np

from tsap_env._engine.state import EVERYBODY, NONE, Origin, Swapped, next_seat, seat_count
from tsap_env._engine.streams import random_fraction
from tsap_env._rules import MAX_PLAYERS, OUTER_SLOTS, SLOTS
from tsap_env._support.jit import Struct, inlined, not_negative, subroutine
from tsap_env._support.simd import EACH_BYTE, read_word, write_word

_IS_OUTER = np.isin(range(SLOTS), OUTER_SLOTS).view(np.uint8)
# PLACES[seat] numbers the slots of a seat, among all on the table.
PLACES = np.arange(MAX_PLAYERS * SLOTS, dtype=np.int8).reshape(MAX_PLAYERS, SLOTS)


@subroutine
def is_outer(slot: int) -> bool:
    return slot == OUTER_SLOTS[0] or slot == OUTER_SLOTS[1]


@subroutine
def lies_face_up(game: Struct, slot: int) -> bool:
    return game.rules.open_cards and is_outer(slot)


@subroutine
def notice_card(game: Struct, seat: int, slot: int, origin: int, replaced: int, seen_by: int) -> None:
    """A card arrives in a slot, and the seats in `seen_by` see its face."""
    if lies_face_up(game, slot):
        seen_by = EVERYBODY
    seat, slot = not_negative(seat), not_negative(slot)
    game.seen_by[seat, slot] = seen_by
    for observer in range(seat_count(game)):
        notes = game.notes[observer, seat]
        notes.known[slot], notes.seen_by[slot] = seen_by >> observer & 1, seen_by
        notes.origin[slot], notes.replaced[slot] = origin, replaced
        notes.swapped[slot] = notes.lay_at[slot] = NONE


@subroutine
def notice_hand(game: Struct, seat: int) -> None:
    """A whole hand is dealt: what `notice_card` notes for each of its slots."""
    seen_by = read_word(_IS_OUTER) * (EVERYBODY if game.rules.open_cards else 1 << seat)
    write_word(game.seen_by[seat], seen_by)
    for observer in range(seat_count(game)):
        notes = game.notes[observer, seat]
        write_word(notes.known, seen_by >> observer & EACH_BYTE)
        write_word(notes.seen_by, seen_by)
        for slot in range(SLOTS):
            notes.origin[slot] = Origin.DEALT.value
            notes.replaced[slot] = notes.swapped[slot] = notes.lay_at[slot] = NONE


@subroutine
def notice_new_round(game: Struct) -> None:
    for observer in range(seat_count(game)):
        for seat in range(seat_count(game)):
            game.tells[observer, seat].thrown = game.tells[observer, seat].passed = NONE


@subroutine
def notice_peek(game: Struct, slot: int) -> None:
    game.seen_by[game.player, slot] |= 1 << game.player
    game.notes[game.player, game.player].known[slot] = True
    for observer in range(seat_count(game)):
        game.notes[observer, game.player].seen_by[slot] |= 1 << game.player


@subroutine
def notice_swap(game: Struct, slot: int, other: int, other_slot: int) -> None:
    for observer in range(seat_count(game)):
        one, two = game.notes[observer, game.player], game.notes[observer, other]
        one.known[slot], two.known[other_slot] = two.known[other_slot], one.known[slot]
        one.seen_by[slot], two.seen_by[other_slot] = two.seen_by[other_slot], one.seen_by[slot]
        one.origin[slot], two.origin[other_slot] = two.origin[other_slot], one.origin[slot]
        one.replaced[slot], two.replaced[other_slot] = two.replaced[other_slot], one.replaced[slot]
        one.lay_at[slot], two.lay_at[other_slot] = two.lay_at[other_slot], one.lay_at[slot]
        one.swapped[slot], two.swapped[other_slot] = Swapped.TAKEN.value, Swapped.GIVEN.value


@subroutine
def notice_thrown(game: Struct, number: int) -> None:
    for observer in range(seat_count(game)):
        game.tells[observer, game.player].thrown = number


@subroutine
def notice_passed(game: Struct, number: int) -> None:
    for observer in range(seat_count(game)):
        game.tells[observer, game.player].passed = number


@subroutine
def notice_showdown(game: Struct) -> None:
    for seat in range(seat_count(game)):
        write_word(game.seen_by[seat], EVERYBODY * EACH_BYTE)
        for observer in range(seat_count(game)):
            write_word(game.notes[observer, seat].known, EACH_BYTE)
            write_word(game.notes[observer, seat].seen_by, EVERYBODY * EACH_BYTE)


@inlined
def notice_decision(game: Struct) -> None:
    """The player has used its observation: from here on it is told what changes."""
    player, players = not_negative(game.player), seat_count(game)
    game.has_acted[player] = True
    seat = player
    for offset in range(players):
        write_word(game.notes[player, seat].lay_at, read_word(PLACES[offset]))
        seat = next_seat(players, seat)
    if game.memory[player].momentary:
        forget(game, 1.0)


@subroutine
def forget(game: Struct, rate: float) -> None:
    """The player loses each card, each card's past and each tell with probability `rate`."""
    player = game.player
    stream = game.forget_streams[player]
    for seat in range(seat_count(game)):
        for slot in range(SLOTS):
            notes = game.notes[player, seat]
            if random_fraction(stream) < rate:
                notes.known[slot] = lies_face_up(game, slot)
            if random_fraction(stream) < rate:
                notes.seen_by[slot] = EVERYBODY if lies_face_up(game, slot) else 0
                notes.origin[slot] = notes.replaced[slot] = notes.swapped[slot] = NONE
        if random_fraction(stream) < rate:
            game.tells[player, seat].thrown = NONE
        if random_fraction(stream) < rate:
            game.tells[player, seat].passed = NONE
    for position in range(game.discard_count - 1):
        if random_fraction(stream) < rate:
            game.discards_recalled_by[position] &= EVERYBODY ^ 1 << player
