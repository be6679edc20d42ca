"""What each seat notices as the round goes on, and how it forgets."""

from tsap_env._engine.state import EVERYBODY, NONE, Swapped
from tsap_env._engine.streams import random_fraction
from tsap_env._rules import OUTER_SLOTS, SLOTS
from tsap_env._support.jit import Struct, inlined, not_negative, subroutine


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
    game.seen_by[seat, slot] = seen_by
    for observer in range(not_negative(game.rules.players)):
        note = game.notes[observer, not_negative(seat), not_negative(slot)]
        note.known = seen_by >> observer & 1
        note.seen_by = seen_by
        note.origin = origin
        note.replaced = replaced
        note.swapped = NONE
        note.lay_at = NONE


@subroutine
def notice_new_round(game: Struct) -> None:
    for observer in range(game.rules.players):
        for seat in range(game.rules.players):
            game.tells[observer, seat].thrown = game.tells[observer, seat].passed = NONE


@subroutine
def notice_peek(game: Struct, slot: int) -> None:
    game.seen_by[game.player, slot] |= 1 << game.player
    game.notes[game.player, game.player, slot].known = True
    for observer in range(game.rules.players):
        game.notes[observer, game.player, slot].seen_by |= 1 << game.player


@subroutine
def notice_swap(game: Struct, slot: int, other: int, other_slot: int) -> None:
    for observer in range(game.rules.players):
        one, two = game.notes[observer, game.player, slot], game.notes[observer, other, other_slot]
        one.known, two.known = two.known, one.known
        one.seen_by, two.seen_by = two.seen_by, one.seen_by
        one.origin, two.origin = two.origin, one.origin
        one.replaced, two.replaced = two.replaced, one.replaced
        one.lay_at, two.lay_at = two.lay_at, one.lay_at
        one.swapped, two.swapped = Swapped.TAKEN.value, Swapped.GIVEN.value


@subroutine
def notice_thrown(game: Struct, number: int) -> None:
    for observer in range(game.rules.players):
        game.tells[observer, game.player].thrown = number


@subroutine
def notice_passed(game: Struct, number: int) -> None:
    for observer in range(game.rules.players):
        game.tells[observer, game.player].passed = number


@subroutine
def notice_showdown(game: Struct) -> None:
    for seat in range(game.rules.players):
        for slot in range(SLOTS):
            game.seen_by[seat, slot] = EVERYBODY
            for observer in range(game.rules.players):
                game.notes[observer, seat, slot].known = True
                game.notes[observer, seat, slot].seen_by = EVERYBODY


@inlined
def notice_decision(game: Struct) -> None:
    """The player has used its observation: from here on it is told what changes."""
    player = not_negative(game.player)
    game.has_acted[player] = True
    for seat in range(not_negative(game.rules.players)):
        for slot in range(SLOTS):
            game.notes[player, seat, slot].lay_at = SLOTS * seat + slot
    if game.memory[player].momentary:
        forget(game, 1.0)


@subroutine
def forget(game: Struct, rate: float) -> None:
    """The player loses each card, each card's past and each tell with probability `rate`."""
    player = game.player
    stream = game.forget_streams[player]
    for seat in range(game.rules.players):
        for slot in range(SLOTS):
            note = game.notes[player, seat, slot]
            if random_fraction(stream) < rate:
                note.known = lies_face_up(game, slot)
            if random_fraction(stream) < rate:
                note.seen_by = EVERYBODY if lies_face_up(game, slot) else 0
                note.origin = note.replaced = note.swapped = NONE
        if random_fraction(stream) < rate:
            game.tells[player, seat].thrown = NONE
        if random_fraction(stream) < rate:
            game.tells[player, seat].passed = NONE
    for position in range(game.discard_count - 1):
        if random_fraction(stream) < rate:
            game.discards_recalled_by[position] &= EVERYBODY ^ 1 << player
