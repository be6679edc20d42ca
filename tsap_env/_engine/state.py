"""The record that holds one game."""

from enum import IntEnum

from tsap_env._rules import CODES, MAX_CARDS, MAX_PLAYERS, NUMBERS, SLOTS
from tsap_env._support.jit import Struct, inlined, not_negative, struct

NONE = -1  # No card, no seat.
EVERYBODY = 0xFF  # A bit for each seat.


class Phase(IntEnum):
    """Where a turn stands: at its START, HOLDING a drawn card, or in the PAUSE after a move. Or OVER."""

    START = 0
    HOLDING = 1
    PAUSE = 2
    OVER = 3


class Awaiting(IntEnum):
    """What the next card from the deck is for. While one is awaited, no seat may act."""

    NOTHING = 0
    DEAL = 1
    TURN_UP = 2
    DRAW = 3
    REPLACEMENT = 4


class Origin(IntEnum):
    """How a card came to the table: DEALT, DRAWN and kept, or TAKEN from the discards."""

    DEALT = 0
    DRAWN = 1
    TAKEN = 2


class Swapped(IntEnum):
    """What the player of the last Swap that moved a card did with it: it was GIVEN away, or TAKEN."""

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
    turns_before_call="i4",  # By all seats together.
)

MEMORY = struct(forget_rate="f8", momentary="?")

# What one observer knows of the cards of one hand, by slot. A card's entries travel with it.
# The four entries of a field are one word, which is read and written at once (simd.py).
NOTES = struct(
    known=("u1", SLOTS),
    seen_by=("u1", SLOTS),  # A bit for each seat that the observer recalls seeing the card.
    origin=("i1", SLOTS),
    replaced=("i1", SLOTS),  # The card that was discarded for it.
    swapped=("i1", SLOTS),
    # SLOTS * seat + slot at the observer's last decision, with seats counted from it; NONE for a newer card.
    lay_at=("i1", SLOTS),
)

# What one observer recalls of the numbers that one seat last turned down.
TELL = struct(thrown="i1", passed="i1")

STREAM = struct(state="u8")

# Something that happened. All seats witness it, but only those in `seen_by` see `card`.
EVENT = struct(
    kind="i1", seat="i1", action="i1", slot="i1", card="i1", discarded="i1", seen_by="u1", number="i2"
)
# One decision, or one card, reports no more than a showdown's cards, scores and winners, and itself.
_MOST_EVENTS = (SLOTS + 2) * MAX_PLAYERS + 2

# A round as it stood when its cards were turned over.
SHOWDOWN = struct(
    hands=("i1", (MAX_PLAYERS, SLOTS)),
    numbers=("u1", NUMBERS),  # How many of each the deck held.
    caller="i4",
    round="i4",
    totals=("i4", MAX_PLAYERS),
    wins=("i4", MAX_PLAYERS),
)

# What every step uses comes first, so that it lies in few cache lines.
GAME = struct(
    rules=RULES,
    # The turn.
    phase="i4",
    awaiting="i4",
    place="i4",  # The slot that the deal or the showdown has reached, counted from the first player's.
    player="i4",
    action="i4",  # The last one played.
    held="i4",
    extra_moves="i4",
    caller="i4",
    call_turn="i4",
    turn="i4",  # Turns finished in this round, by all seats together.
    round="i4",
    rounds_scored="i4",
    has_acted=("u1", MAX_PLAYERS),
    reports="?",  # Whether anybody keeps the events.
    event_count="u1",
    # The cards. Both piles have their top last.
    hands=("i1", (MAX_PLAYERS, SLOTS)),
    kept=("u1", (MAX_PLAYERS, SLOTS)),  # Put there by a move, so a number.
    seen_by=("u1", (MAX_PLAYERS, SLOTS)),  # Who has seen it there, even if they have forgotten.
    came_after=("i2", (MAX_PLAYERS, SLOTS)),  # How many reshuffles.
    reshuffles="i2",  # In this round.
    deck_size="i4",
    discard_count="i4",
    memory=(MEMORY, MAX_PLAYERS),
    tells=(TELL, (MAX_PLAYERS, MAX_PLAYERS)),  # By observer and seat.
    deck=("i1", MAX_CARDS),
    discards=("i1", MAX_CARDS),
    discards_recalled_by=("u1", MAX_CARDS),  # A bit for each seat.
    notes=(NOTES, (MAX_PLAYERS, MAX_PLAYERS)),  # By observer and seat.
    # The positions in the deck of the specials that were put back at the deal, which everybody knows.
    put_back_start="i4",
    put_back_stop="i4",
    # Where chance comes from.
    root_seed="u8",
    index="i8",
    episode="i8",
    seed="u8",  # Of this episode: Game(seed=...) replays it.
    is_redealt="?",  # Then the seed no longer leads here.
    deal_stream=STREAM,
    reshuffle_stream=STREAM,
    bot_stream=STREAM,
    forget_streams=(STREAM, MAX_PLAYERS),
    # The score sheet.
    totals=("i4", MAX_PLAYERS),
    wins=("i4", MAX_PLAYERS),
    calls=("i4", MAX_PLAYERS),
    right_calls=("i4", MAX_PLAYERS),
    call_turns=("i4", MAX_PLAYERS),
    returns=("f8", MAX_PLAYERS),  # The sum of the rewards.
    # How the last round and the last game ended. A new game does not clear these.
    showdown=SHOWDOWN,
    round_scores=("i4", MAX_PLAYERS),
    rewards=("f8", MAX_PLAYERS),
    win_shares=("f8", MAX_PLAYERS),
    # The events that are not yet in the game's log, and how many are.
    logged="i8",
    events=(EVENT, _MOST_EVENTS),
)


@inlined
def seat_count(game: Struct) -> int:
    """`rules.players`, in a form that tells the compiler how short a loop over the seats is."""
    return game.rules.players & 7


@inlined
def next_seat(players: int, seat: int) -> int:
    return not_negative(seat + 1 if seat + 1 < players else 0)


@inlined
def offset_of(players: int, observer: int, seat: int) -> int:
    """How many places clockwise from the observer a seat is."""
    return NONE if seat == NONE else seat - observer + (players if seat < observer else 0)
