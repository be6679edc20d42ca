"""What the luck model is told about a position: hands as bags of cards, clockwise from the seat concerned."""

import numpy as np

from tsap_env import CODES, NUMBERS, SLOTS, Event
from tsap_env._support.jit import Struct, kernel, struct, subroutine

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
    total = 0.0
    for slot in range(SLOTS):
        card, seen_by = chance.hands[seat, slot], chance.seen_by[seat, slot]
        total += card if 0 <= card < NUMBERS else _MEAN_NUMBER
        if card < 0:
            hand.unseen += 1
            continue
        kind = min(card, NUMBERS)
        if seen_by >> seat & 1:
            hand.seen_by_owner[kind] += 1
            hand.highest_known = max(hand.highest_known, card % NUMBERS / _POINTS * (card < NUMBERS))
        else:
            hand.seen_by_rivals_alone[kind] += 1
        hand.seen_by_a_rival[kind] += seen_by != 1 << seat
    hand.sum = total / _POINTS - 1
    hand.is_caller, hand.is_player = seat == chance.caller, seat == chance.player


@subroutine
def _describe_table(chance: Struct, players: int, table: Struct) -> None:
    if chance.top_discard >= 0:
        table.top_discard[chance.top_discard] = 1
    table.own_turn[min(chance.turn // players, _TURNS - 1)] = 1
    table.extra_moves[min(chance.extra_moves, 2)] = 1
    total = 0.0
    for code in range(CODES):
        total += chance.counts[code]
    for code in range(CODES):
        table.odds[code] = min(chance.counts[code] * (CODES / total) - 1, 2)
    table.is_deal, table.is_turn_up = chance.event == Event.DEAL, chance.event == Event.TURN_UP
    table.is_draw, table.is_peek = chance.event == Event.DRAW, chance.event == Event.PEEK
    table.is_replaced = chance.event == Event.KEEP or chance.event == Event.TAKE
    table.somebody_called = chance.caller >= 0


@kernel
def _describe(cards: np.ndarray, tables: np.ndarray, hands: np.ndarray) -> None:
    players = hands.shape[1]
    for row in range(len(cards)):
        chance = cards[row]
        _describe_table(chance, players, tables[row])
        for offset in range(players):
            _describe_hand(chance, (chance.seat + offset) % players, hands[row, offset])
        for offset in range(players):
            best_rival = np.inf
            for other in range(players):
                if other != offset:
                    best_rival = min(best_rival, hands[row, other].sum)
            hands[row, offset].lead = 2 * (best_rival - hands[row, offset].sum)


def inputs_of(cards: np.ndarray, players: int, open_cards: bool) -> np.ndarray:
    """[rows, input_size], for rows of `Chances.cards`."""
    inputs = np.zeros(len(cards), struct(table=_TABLE, hands=(_HAND, (players,))))
    inputs["table"]["open_cards"] = open_cards
    _describe(cards, inputs["table"], inputs["hands"])
    return inputs.view(np.float32).reshape(len(cards), input_size(players))
