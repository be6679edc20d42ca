"""The record that holds one game."""

from enum import IntEnum
from typing import Any, TypeAlias

from tsap_env._rules import CODES, MAX_CARDS, MAX_PLAYERS, SLOTS
from tsap_env._support.jit import struct

# One element of a record array: inside a kernel its fields are attributes.
Struct: TypeAlias = Any

NONE = -1  # No card, no seat.


class Phase(IntEnum):
    START = 0
    HOLDING = 1
    PAUSE = 2
    OVER = 3


class Origin(IntEnum):
    """How a card came to the table."""

    DEALT = 0
    DRAWN = 1
    TAKEN = 2


class Swapped(IntEnum):
    """What the player of the last Swap that moved a card did with it."""

    GIVEN = 0
    TAKEN = 1


RULES = struct(
    players="i4",
    copies=("u1", CODES),
    open_cards="?",
    margin_reward="?",
    round_limit="i4",
    target_points="i4",  # 0 where there is no such target.
    target_wins="i4",
    wrong_call_penalty="i4",
    max_turns="i4",
)

MEMORY = struct(forget_rate="f8", momentary="?")

# What one observer knows of one card on the table. It travels with the card.
NOTE = struct(
    known="?",
    seen_by="u1",  # A bit for each seat that the observer recalls seeing the card.
    origin="i1",
    replaced="i1",  # The card that was discarded for it.
    swapped="i1",
    lay_at="i1",  # SLOTS * seat + slot at the observer's last decision; NONE for a newer card.
)

# What one observer recalls of the numbers that one seat last turned down.
TELL = struct(thrown="i1", passed="i1")

STREAM = struct(state="u8")

# What every step uses comes first, so that it lies in few cache lines.
GAME = struct(
    rules=RULES,
    # The turn.
    phase="i4",
    player="i4",
    held="i4",
    extra_moves="i4",
    caller="i4",
    call_turn="i4",
    turn="i4",  # Turns finished in this round, by all seats together.
    round="i4",
    rounds_scored="i4",
    has_acted=("u1", MAX_PLAYERS),
    # The cards. Both piles have their top last.
    hands=("i1", (MAX_PLAYERS, SLOTS)),
    kept=("u1", (MAX_PLAYERS, SLOTS)),  # Put there by a move, so a number.
    deck_size="i4",
    discard_count="i4",
    memory=(MEMORY, MAX_PLAYERS),
    tells=(TELL, (MAX_PLAYERS, MAX_PLAYERS)),  # By observer and seat.
    deck=("i1", MAX_CARDS),
    discards=("i1", MAX_CARDS),
    discards_recalled_by=("u1", MAX_CARDS),  # A bit for each seat.
    notes=(NOTE, (MAX_PLAYERS, MAX_PLAYERS, SLOTS)),  # By observer, seat and slot.
    # Where chance comes from.
    root_seed="u8",
    index="i8",
    episode="i8",
    seed="u8",  # Of this episode: Game(seed=...) replays it.
    deal_stream=STREAM,
    reshuffle_stream=STREAM,
    bot_stream=STREAM,
    forget_streams=(STREAM, MAX_PLAYERS),
    # The score sheet.
    shown=("i1", (MAX_PLAYERS, SLOTS)),  # The hands at the last showdown.
    round_scores=("i4", MAX_PLAYERS),
    totals=("i4", MAX_PLAYERS),
    wins=("i4", MAX_PLAYERS),
    calls=("i4", MAX_PLAYERS),
    right_calls=("i4", MAX_PLAYERS),
    call_turns=("i4", MAX_PLAYERS),
    win_shares=("f8", MAX_PLAYERS),
    rewards=("f8", MAX_PLAYERS),  # Earned, and not yet collected by an environment.
)
