"""What the luck model is told about a position: hands as bags of cards, clockwise from the seat concerned."""

import numpy as np

from tsap_env import CODES, NUMBERS, SLOTS, Event, Rules
from tsap_env._support.jit import Struct, kernel, not_negative, struct, subroutine

_KINDS = NUMBERS + 1  # In a hand, all specials are alike.
_TURNS = 8
_MEAN_NUMBER = (NUMBERS - 1) / 2
_POINTS = 10.0  # Sums are divided by this.

_HAND = struct(
    seen_by_owner=("f4", _KINDS),
    seen_by_rivals_alone=("f4", _KINDS),
    seen_by_a_rival=("f4", _KINDS),
    unseen="f4",
    sum="f4",
    lead="f4",  # Over the best rival.
    highest_known="f4",
    is_caller="f4",
    is_player="f4",
)
_TABLE = struct(
    top_discard=("f4", CODES),
    own_turn=("f4", _TURNS),
    extra_moves=("f4", 3),
    odds=("f4", CODES),  # Of the card to come, less those of a flat deck.
    is_deal="f4",
    is_turn_up="f4",
    is_draw="f4",
    is_peek="f4",
    is_replaced="f4",
    somebody_called="f4",
    open_cards="f4",
)


def input_size(players: int) -> int:
    return (_TABLE.itemsize + players * _HAND.itemsize) // 4


@subroutine
def _describe_hand(chance: Struct, seat: int, hand: Struct) -> None:
    total, highest = 0.0, 0
    for slot in range(SLOTS):
        card, seen_by = chance.hands[seat, slot], chance.seen_by[seat, slot]
        # Flags are added in place of branches, which would be mispredicted.
        kind, by_owner = not_negative(min(max(card, 0), NUMBERS)), seen_by >> seat & 1
        is_number = (card >= 0) & (card < NUMBERS)
        total += _MEAN_NUMBER + is_number * (card - _MEAN_NUMBER)
        highest = max(highest, card * is_number * by_owner)
        hand.unseen += np.float32(card < 0)
        hand.seen_by_owner[kind] += np.float32(by_owner)
        hand.seen_by_rivals_alone[kind] += np.float32((seen_by != 0) - by_owner)
        hand.seen_by_a_rival[kind] += np.float32(seen_by & ~(1 << seat) != 0)
    hand.sum, hand.highest_known = total / _POINTS - 1, highest / _POINTS
    hand.is_caller, hand.is_player = seat == chance.caller, seat == chance.player


@subroutine
def _describe_table(chance: Struct, players: int, table: Struct) -> None:
    if chance.top_discard >= 0:
        table.top_discard[chance.top_discard] = 1
    table.own_turn[min(chance.turn // players, _TURNS - 1)] = 1
    table.extra_moves[min(chance.extra_moves, 2)] = 1
    total = 0
    for code in range(CODES):
        total += chance.counts[code]
    for code in range(CODES):
        table.odds[code] = min(chance.counts[code] * (CODES / total) - 1, 2)
    table.is_deal, table.is_turn_up = chance.event == Event.DEAL, chance.event == Event.TURN_UP
    table.is_draw, table.is_peek = chance.event == Event.DRAW, chance.event == Event.PEEK
    table.is_replaced = chance.event == Event.KEEP or chance.event == Event.TAKE
    table.somebody_called = chance.caller >= 0


@subroutine
def describe(chance: Struct, table: Struct, hands: np.ndarray) -> None:
    """Fill in a blank row of `blank_inputs` from a row of `Chances.cards`."""
    players = len(hands)
    _describe_table(chance, players, table)
    for offset in range(players):
        _describe_hand(chance, (chance.seat + offset) % players, hands[offset])
    for offset in range(players):
        best_rival = np.inf
        for other in range(players):
            if other != offset:
                best_rival = min(best_rival, hands[other].sum)
        hands[offset].lead = 2 * (best_rival - hands[offset].sum)


@kernel
def describe_all(cards: np.ndarray, tables: np.ndarray, hands: np.ndarray) -> None:
    for row in range(len(cards)):
        describe(cards[row], tables[row], hands[row])


def blank_inputs(rows: int, rules: Rules) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Floats [rows, input_size], and the same memory by name: tables [rows] and hands [rows, players]."""
    records = np.zeros(rows, struct(table=_TABLE, hands=(_HAND, (rules.players,))))
    records["table"]["open_cards"] = rules.open_cards
    return (
        records.view(np.float32).reshape(rows, input_size(rules.players)),
        records["table"],
        records["hands"],
    )
