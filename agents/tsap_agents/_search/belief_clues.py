"""What a seat's history says about each card that it has not seen, as the inputs of the belief's network.

Nothing here reads a card that the seat has not seen, but to count the unseen cards together.
"""

import numpy as np

from tsap_env._engine.deal import first_player
from tsap_env._engine.events import Event
from tsap_env._engine.memory import is_outer
from tsap_env._engine.resample import count_unseen, is_held_unseen, is_unseen
from tsap_env._engine.state import EVERYBODY, NONE
from tsap_env._engine.turn import swap_target
from tsap_env._rules import CODES, MAX_PLAYERS, NUMBERS, SLOTS, Card
from tsap_env._support.jit import Struct, struct, subroutine

PLACES = MAX_PLAYERS * SLOTS
_MOST_ENDS, _MOST_TURNS = 5, 10
_MIDDLE = (NUMBERS - 1) / 2


def _starts(*widths: int) -> list[int]:
    return np.cumsum([0, *widths]).tolist()


# A card's clues are flags, which travel with it. These tell what a holder did while it knew the card:
# the cards that it passed over and threw away, what it replaced instead, and the turns that it did not call.
_PASSED, _THROWN, _SPARED_FOR, _TOOK_BLINDLY, _ENDED, _CALLED, _SPARED_IN_SWAP, _MORE = _starts(
    NUMBERS, CODES, CODES + 1, NUMBERS, _MOST_ENDS, 1, 2
)
# These tell how it came where it lies. Where there are CODES + 1, the last is a card unknown to its holder.
_REPLACED, _PEEKED, _GIVEN, _GIVEN_FOR, _TAKEN, _CLUES = (
    _MORE + start for start in _starts(CODES + 1, 1, 2, CODES, 2)
)
# The inputs for one card are its clues; the sum of those of its mates that are dealt after it; the faces
# of its other mates; and the table. Its mates are the other cards of its hand that their owner has seen.
_LATER_CLUES, _LATER_MATES, _BLIND_SLOTS, MATE_FACES, MATE_POINTS, _PLAYERS, _TURNS, _FACTS, INPUTS = (
    _CLUES + start for start in _starts(_CLUES, SLOTS, SLOTS + 1, CODES, 1, MAX_PLAYERS + 1, _MOST_TURNS, 12)
)

_TRACE = struct(clues=("u1", _CLUES), seen_by="u1", face="i1")  # The face is NONE unless all have seen it.
# Scratch space: a trace for each card on the table, and where each lies.
TRAIL = struct(traces=(_TRACE, PLACES), lying=("i1", (MAX_PLAYERS, SLOTS)))

# A card that the observer has not seen. `slot` is NONE for a drawn one.
_CARD = struct(
    seat="i1",
    slot="i1",
    codes="i1",  # It has a code below this.
    deck="i1",  # Which of `pools` it came from.
    has_clues="?",  # A card that nobody has seen changed no choice, so it is any of those that are left.
    is_mate="?",
)
# All those cards, in the order in which they are dealt. The last of the pools is of the present deck.
HIDDEN = struct(
    observer="i8", count="i8", decks="i8", cards=(_CARD, PLACES + 1), pools=("i2", (PLACES + 1, CODES))
)


@subroutine
def list_hidden(game: Struct, observer: int, hidden: Struct) -> None:
    """Within a deck the narrowest choices go first, so that a card that fits is always left."""
    hidden.observer, hidden.count, hidden.decks = observer, 0, 0
    for reshuffles in range(game.reshuffles + 1):
        before, is_present = hidden.count, reshuffles == game.reshuffles
        for rank in range(3):  # Kept cards; dealt ones that somebody has seen; the rest.
            if rank == 1 and is_present and is_held_unseen(game, observer):
                _list_card(hidden, game.player, NONE, Card.TAKE_TWO.value, 0)
            for seat in range(game.rules.players):
                for slot in range(SLOTS):
                    seen_by, is_kept = game.seen_by[seat, slot], game.kept[seat, slot]
                    own_rank = 0 if is_kept else 1 if seen_by else 2
                    if own_rank == rank and is_unseen(game, observer, seat, slot, reshuffles):
                        _list_card(hidden, seat, slot, NUMBERS if is_kept else CODES, seen_by)
        if hidden.count > before or is_present:
            count_unseen(game, observer, reshuffles, hidden.pools[hidden.decks])
            hidden.decks += 1


@subroutine
def _list_card(hidden: Struct, seat: int, slot: int, codes: int, seen_by: int) -> None:
    card = hidden.cards[hidden.count]
    card.seat, card.slot, card.codes, card.deck = seat, slot, codes, hidden.decks
    card.has_clues, card.is_mate = seen_by != 0, seen_by >> seat & 1 != 0
    hidden.count += 1


@subroutine
def follow_round(game: Struct, log: np.ndarray, trail: Struct) -> None:
    """Gather every card's clues from the public part of this round's events."""
    first, top = game.logged - 1, NONE
    while log[first].kind != Event.ROUND:
        first -= 1
    for position in range(first + 1, game.logged):
        event = log[position]
        kind, seat, discarded = event.kind, event.seat, event.discarded
        if kind == Event.DEAL:
            trail.lying[seat, event.slot] = SLOTS * seat + event.slot
            _begin_trace(_trace_at(trail, seat, event.slot), event)
        elif kind == Event.DRAW and top < NUMBERS:
            _mark_hand(trail, seat, _PASSED + top)
        elif kind == Event.DISCARD:
            _mark_hand(trail, seat, _THROWN + discarded)
        elif kind == Event.KEEP or kind == Event.TAKE:
            _follow_replacement(trail, event)
        elif kind == Event.PEEK:
            trace = _trace_at(trail, seat, event.slot)
            trace.seen_by |= 1 << seat
            trace.clues[_PEEKED] = 1
        elif kind == Event.SWAP:
            _follow_swap(trail, event, game.rules.players)
        elif kind == Event.END:
            _count_end(trail, seat)
        elif kind == Event.CALL:
            _mark_hand(trail, seat, _CALLED)
        top = top if discarded == NONE else discarded


@subroutine
def _trace_at(trail: Struct, seat: int, slot: int) -> Struct:
    return trail.traces[trail.lying[seat, slot]]


@subroutine
def _begin_trace(trace: Struct, event: Struct) -> None:
    for clue in range(_CLUES):
        trace.clues[clue] = 0
    trace.seen_by, trace.face = event.seen_by, event.card if event.seen_by == EVERYBODY else NONE


@subroutine
def _mark_hand(trail: Struct, seat: int, clue: int) -> None:
    """Give a clue to each card of a hand that its owner has seen."""
    for slot in range(SLOTS):
        trace = _trace_at(trail, seat, slot)
        trace.clues[clue] |= trace.seen_by >> seat & 1


@subroutine
def _count_end(trail: Struct, seat: int) -> None:
    for slot in range(SLOTS):
        trace, ends = _trace_at(trail, seat, slot), 0
        while ends < _MOST_ENDS - 1 and trace.clues[_ENDED + ends]:
            ends += 1
        trace.clues[_ENDED + ends] |= trace.seen_by >> seat & 1


@subroutine
def _follow_replacement(trail: Struct, event: Struct) -> None:
    trace = _trace_at(trail, event.seat, event.slot)
    replaced = event.discarded if trace.seen_by >> event.seat & 1 else CODES
    _mark_hand(trail, event.seat, _SPARED_FOR + replaced)
    if event.kind == Event.TAKE and replaced == CODES:
        _mark_hand(trail, event.seat, _TOOK_BLINDLY + event.card)
    _begin_trace(trace, event)
    trace.clues[_REPLACED + replaced] = 1


@subroutine
def _follow_swap(trail: Struct, event: Struct, players: int) -> None:
    seat, slot = event.seat, event.slot
    other, other_slot = swap_target(players, seat, event.action)
    given, taken = _trace_at(trail, seat, slot), _trace_at(trail, other, other_slot)
    knew_given = given.seen_by >> seat & 1
    _mark_hand(trail, seat, _SPARED_IN_SWAP + knew_given)
    given.clues[_GIVEN + knew_given] = taken.clues[_TAKEN + (taken.seen_by >> seat & 1)] = 1
    if knew_given and taken.face != NONE:
        given.clues[_GIVEN_FOR + taken.face] = 1
    lying = trail.lying
    lying[seat, slot], lying[other, other_slot] = lying[other, other_slot], lying[seat, slot]


@subroutine
def mate_points(card: int) -> float:
    """A special counts as a middling number, and the scale suits a network."""
    return (card - _MIDDLE) / 4 if card < NUMBERS else 0.0


@subroutine
def add_mate(inputs: np.ndarray, card: int) -> None:
    inputs[MATE_FACES + card] += 1
    inputs[MATE_POINTS] += mate_points(card)


@subroutine
def write_inputs(game: Struct, hidden: Struct, trail: Struct, number: int, inputs: np.ndarray) -> None:
    """For one of the hidden cards. The mates that are dealt before it are left for `add_mate`."""
    card, later_mates, blind_slots = hidden.cards[number], 0, 0
    for position in range(INPUTS):
        inputs[position] = 0
    _add_clues(_trace_at(trail, card.seat, card.slot), inputs, 0)
    for later in range(number + 1, hidden.count):
        if hidden.cards[later].seat == card.seat and hidden.cards[later].is_mate:
            _add_clues(_trace_at(trail, card.seat, hidden.cards[later].slot), inputs, _LATER_CLUES)
            later_mates += 1
    for slot in range(SLOTS):
        seen_by = game.seen_by[card.seat, slot]
        if not seen_by >> card.seat & 1:
            blind_slots += 1
        elif seen_by >> hidden.observer & 1:
            add_mate(inputs, game.hands[card.seat, slot])
    inputs[_LATER_MATES + later_mates] = inputs[_BLIND_SLOTS + blind_slots] = 1
    _write_table(game, trail, card, inputs)


@subroutine
def _add_clues(trace: Struct, inputs: np.ndarray, start: int) -> None:
    for clue in range(_CLUES):
        inputs[np.uint64(start + clue)] += trace.clues[clue]


@subroutine
def _write_table(game: Struct, trail: Struct, card: Struct, inputs: np.ndarray) -> None:
    players, seat = game.rules.players, card.seat
    turns = (game.turn + (first_player(game) + players - 1 - seat) % players) // players  # The owner's.
    inputs[_PLAYERS + players] = inputs[_TURNS + min(turns, _MOST_TURNS - 1)] = 1
    kept_by_others, points_of_others = 0, 0.0
    for other in range(players):
        for slot in range(SLOTS * (other != seat)):
            face = _trace_at(trail, other, slot).face
            kept_by_others += game.kept[other, slot]
            points_of_others += 0.0 if face == NONE else mate_points(face)
    flags = (
        card.is_mate,
        card.codes == NUMBERS,
        is_outer(card.slot),
        card.slot >= SLOTS // 2,
        game.player == seat,
        game.caller == seat,
        game.caller != NONE,
        game.rules.open_cards,
    )
    amounts = (
        min(game.rules.wrong_call_penalty / 10, 2.0),
        min(game.rules.turns_before_call / players / 4, 2.0),
        kept_by_others / (players - 1) / 2,
        points_of_others / (players - 1),
    )
    for position in range(len(flags)):
        inputs[_FACTS + position] = flags[position]
    for position in range(len(amounts)):
        inputs[_FACTS + len(flags) + position] = amounts[position]
