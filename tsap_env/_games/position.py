"""Setting a game to a position that a user describes."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tsap_env._actions import Action
from tsap_env._engine.events import Event, announce, keep_events, report
from tsap_env._engine.memory import notice_card
from tsap_env._engine.piles import discard
from tsap_env._engine.state import EVERYBODY, NONE, Origin, Phase
from tsap_env._engine.streams import open_streams
from tsap_env._games.logs import new_logs
from tsap_env._rules import CODES, MAX_CARDS, NUMBERS, OUTER_SLOTS, SLOTS, WORST_SUM, Card, Rules
from tsap_env._support.checks import is_whole, one_of, whole_number
from tsap_env._support.jit import kernel

_NAMES = [*map(str, range(NUMBERS)), "swap", "peek", "take2"]
_NOBODY = 0


class _Described(NamedTuple):
    card: int | None  # None is to be dealt.
    seen_by: int | None = None  # None is its owner.


def lay_position(
    games: np.ndarray, rules: Rules, hands: Any, discards: Any, deck: Any, turn: tuple, score: tuple
) -> np.ndarray:
    """Overwrite a freshly dealt game, and return its log. `Game.from_position` describes the arguments."""
    _set_score(games, rules, *score)
    _set_turn(games, rules, *turn)
    table = _read_hands(hands, rules, int(games["player"][0]))
    pile, next_cards = _read_pile(discards, games), _read_faces("deck", deck)
    given = [one.card for hand in table for one in hand if one.card is not None]
    given += [card for card in (*pile, *next_cards, int(games["held"][0])) if card not in (None, NONE)]
    for card, count in Counter(given).items():
        if count > rules.copies[card]:
            raise ValueError(
                f"the position has {count} of the card {_NAMES[card]}, but the deck has {rules.copies[card]}"
            )
    rest = list((Counter(dict(enumerate(rules.copies))) - Counter(given)).elements())
    generator = np.random.default_rng(int(games["seed"][0]))
    generator.shuffle(rest)
    while None in pile and (numbers := [card for card in rest if card < NUMBERS]):
        pile[pile.index(None)] = numbers[0]
        rest.remove(numbers[0])
        generator.shuffle(rest)  # Or the specials that lay before that number would top the deck.
    if None in pile or len(rest) < sum(one.card is None for hand in table for one in hand):
        raise ValueError("the position leaves too few cards to fill the hands and to start the discards")
    cards = [[rest.pop() if one.card is None else one.card for one in hand] for hand in table]
    seen_by = [
        [1 << seat if one.seen_by is None else one.seen_by for one in hand] for seat, hand in enumerate(table)
    ]
    stock = [*next_cards, *rest][::-1]
    games["deck"][0, : len(stock)], games["deck_size"] = stock, len(stock)
    logs = new_logs(1, MAX_CARDS + 32)
    _lay(games, np.array(cards), np.array(seen_by), np.array(pile), logs)
    return logs


@kernel
def _lay(
    games: np.ndarray, hands: np.ndarray, seen_by: np.ndarray, pile: np.ndarray, logs: np.ndarray
) -> None:
    """The history tells the position as if all of it had been dealt."""
    game, log = games[0], logs[0]
    open_streams(game)
    game.is_redealt = True
    game.logged = game.discard_count = game.put_back_start = game.put_back_stop = 0
    announce(game, Event.ROUND.value, game.round % game.rules.players, game.round)
    for seat in range(game.rules.players):
        if game.round:
            announce(game, Event.SCORE.value, seat, min(game.totals[seat], np.iinfo(np.int16).max))
        for slot in range(SLOTS):
            game.hands[seat, slot] = hands[seat, slot]
            notice_card(game, seat, slot, Origin.DEALT.value, NONE, seen_by[seat, slot])
            report(game, Event.DEAL.value, seat, slot, hands[seat, slot], NONE, game.seen_by[seat, slot])
    for card in pile:
        keep_events(game, log)
        discard(game, card)
        report(game, Event.TURN_UP.value, NONE, NONE, card, card, EVERYBODY)
    if game.caller != NONE:
        game.action = Action.CALL.value
        announce(game, Event.CALL.value, game.caller, NONE)
    if game.held != NONE:
        game.action = Action.DRAW.value
        report(game, Event.DRAW.value, game.player, NONE, game.held, NONE, 1 << game.player)
    keep_events(game, log)


def _set_score(games: np.ndarray, rules: Rules, totals: Any, wins: Any, round_index: Any) -> None:
    worst = WORST_SUM + rules.wrong_call_penalty
    has_totals, has_wins = totals is not None, wins is not None
    totals, wins = _read_score("totals", totals, rules), _read_score("wins", wins, rules)
    for name, values, target in ("totals", totals, rules.target_points), ("wins", wins, rules.target_wins):
        if target and max(values) >= target:
            raise ValueError(f"with {name}={values} the match is over: its target is {target}")
    earliest = max(*wins, math.ceil(max(totals) / worst))
    round_index = earliest if round_index is None else whole_number("round", round_index, 0, 10**9)
    if round_index < earliest:
        raise ValueError(f"totals={totals} and wins={wins} take {earliest} or more rounds, not {round_index}")
    if round_index >= rules.round_limit:
        raise ValueError(
            f"a score, or a later round, needs a longer match: this is round {round_index}, from 0, "
            f"and the rules allow {rules.round_limit} in all. Set rounds, target_points or target_wins"
        )
    if has_wins and sum(wins) < round_index:
        raise ValueError(f"every round has a winner, so after {round_index} rounds wins cannot be {wins}")
    if round_index == 1 and has_totals:
        lowest = [int(total == min(totals)) for total in totals]
        if has_wins and wins != lowest:
            raise ValueError(f"after one round with totals={totals}, wins must be {lowest}, not {wins}")
        wins = lowest
    games["round"] = games["rounds_scored"] = round_index
    games["totals"][0, : rules.players], games["wins"][0, : rules.players] = totals, wins
    games["showdown"]["round"] = NONE


def _read_score(name: str, values: Any, rules: Rules) -> list[int]:
    if values is None:
        return [0] * rules.players
    if not isinstance(values, Sequence | np.ndarray) or len(values) != rules.players:
        raise ValueError(f"{name} must have a number for each of the {rules.players} seats, not {values!r}")
    return [whole_number(f"each of {name}", value, 0, 10**6) for value in values]


def _set_turn(
    games: np.ndarray,
    rules: Rules,
    player: Any,
    held: Any,
    caller: Any,
    phase: Any,
    extra_moves: Any,
    turn: Any,
) -> None:
    players, first = rules.players, int(games["round"][0])
    player, extra_moves = (
        whole_number("player", player, 0, players - 1),
        whole_number("extra_moves", extra_moves, 0, 2),
    )
    cards = _read_faces("held", held)
    usual = "holding" if cards else "pause" if extra_moves else "start"
    phase = one_of("phase", usual if phase is None else phase, ("start", "holding", "pause"))
    if len(cards) != (phase == "holding"):
        raise ValueError(
            f'a seat holds one card in the phase "holding" and none in another, not {held!r} in "{phase}"'
        )
    if cards == [Card.TAKE_TWO]:
        raise ValueError("a Take 2 is never held: it is discarded at once. Give extra_moves=2 instead")
    if extra_moves > {"start": 0, "holding": 1, "pause": 2}[phase]:
        raise ValueError(f'{extra_moves} extra moves cannot be left in the phase "{phase}"')
    since_call = 0
    if caller is not None:
        since_call = (player - whole_number("caller", caller, 0, players - 1)) % players
        if not since_call:
            raise ValueError(f"seat {player} cannot be to move after its own call: the round would be over")
        if phase == "pause" and not extra_moves:
            raise ValueError("after a call there is no pause without extra moves: the turn ends by itself")
    place = (player - first) % players
    called_a_lap_ago = int(since_call > place)
    # A call, and a pause whose only choice is whether to call, come no sooner than `earliest_call`.
    needs_call = caller is not None or (phase == "pause" and not extra_moves)
    earliest = (rules.earliest_call - 1) * needs_call + called_a_lap_ago
    name = "turn"
    if earliest:
        name += f", {'at that pause' if caller is None else 'after that call'}"
        name += f" with earliest_call={rules.earliest_call}," if rules.earliest_call > 1 else ","
    latest = rules.max_turns - 1 + called_a_lap_ago
    turns = players * whole_number(name, earliest if turn is None else turn, earliest, latest) + place
    games["player"], games["phase"], games["extra_moves"] = player, Phase[phase.upper()], extra_moves
    games["held"], games["caller"] = cards[0] if cards else NONE, NONE if caller is None else caller
    games["turn"], games["call_turn"] = turns, (turns - since_call) // players + 1


def _read_pile(discards: Any, games: np.ndarray) -> list[int | None]:
    """None is a number to be dealt. Extra moves come from a Take 2, under one card for each move since."""
    pile, extra_moves = _read_faces("discards", discards), int(games["extra_moves"][0])
    if not extra_moves:
        return [*pile] or [None]
    above = 2 - extra_moves - int(games["held"][0] != NONE)
    if pile and pile[::-1][above : above + 1] != [Card.TAKE_TWO]:
        where = "just under the top" if above else "on top"
        raise ValueError(f"extra_moves={extra_moves} needs a take2 {where} of the discards, not {discards!r}")
    return [*pile] or [None, Card.TAKE_TWO.value, *[None] * above]


def _read_hands(hands: Any, rules: Rules, player: int) -> list[list[_Described]]:
    if isinstance(hands, str) or (isinstance(hands, Sequence | np.ndarray) and _is_one_hand(hands)):
        hands = {player: hands}
    elif isinstance(hands, Sequence | np.ndarray):
        hands = dict(enumerate(hands))
    elif hands is not None and not isinstance(hands, Mapping):
        raise ValueError(f'hands must be a hand such as "1 ? ? 5", or a list or dict of them, not {hands!r}')
    as_dealt = [_Described(None, None if slot in OUTER_SLOTS else _NOBODY) for slot in range(SLOTS)]
    table = [as_dealt] * rules.players
    for seat, hand in (hands or {}).items():
        seat = whole_number("the seat of a hand", seat, 0, rules.players - 1)
        table[seat] = as_dealt if hand is None else _read_cards(f"the hand of seat {seat}", hand)
        if len(table[seat]) != SLOTS:
            raise ValueError(f"the hand of seat {seat} must have {SLOTS} cards, not {hand!r}")
        for slot in rules.face_up_slots:
            if (
                hand is not None
                and table[seat][slot].card is not None
                and table[seat][slot].seen_by == _NOBODY
            ):
                raise ValueError(
                    f"with open_cards, slot {slot} lies face up, so its card cannot be in brackets"
                )
    return table


def _is_one_hand(items: Any) -> bool:
    return any(is_whole(item) or (isinstance(item, str) and len(_words(item)) == 1) for item in items)


def _words(text: str) -> list[str]:
    return re.sub(r"take[ _]?(2|two)", "take2", text.lower()).replace(",", " ").split()


def _read_cards(name: str, cards: Any) -> list[_Described]:
    items = (
        _words(cards)
        if isinstance(cards, str)
        else cards
        if isinstance(cards, Sequence | np.ndarray)
        else [cards]
    )
    return [_read_card(name, item) for item in items]


def _read_card(name: str, item: Any) -> _Described:
    if is_whole(item) and 0 <= item < CODES:
        return _Described(int(item))
    if isinstance(item, str) and item in map(str, map(int, Card)):
        return _Described(int(item))
    word = "?" if item is None else " ".join(_words(item)) if isinstance(item, str) else ""
    if word == "?":
        return _Described(None, _NOBODY)
    for card, face in enumerate(_NAMES):
        seen_by = {face: None, f"{face}!": EVERYBODY, f"({face})": _NOBODY}
        if word in seen_by:
            return _Described(card, seen_by[word])
    raise ValueError(f"{name} has {item!r}, which is no card: write 0 to 9, swap, peek, take2 or ?")


def _read_faces(name: str, cards: Any) -> list[int]:
    described = [] if cards is None else _read_cards(name, cards)
    faces = [one.card for one in described if one.card is not None and one.seen_by is None]
    if len(faces) != len(described):
        raise ValueError(f"{name} takes plain cards, with no ?, ! or brackets, not {cards!r}")
    return faces
