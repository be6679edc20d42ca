"""A game's events, told in words."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from tsap_env._engine.events import Event
from tsap_env._observation.history import Witnessed
from tsap_env._rules import SLOTS, Rules
from tsap_env._show.words import Words


def narrate(
    events: Iterable[Witnessed],
    rules: Rules | None = None,
    *,
    language: str = "en",
    names: Sequence[str] | None = None,
    first_slot: int = 0,
    you: int | None = None,
    replacements: bool = True,
    **rule_fields: Any,
) -> list[str]:
    """Tell events in words. It says no more than they hold, so a seat's events give that seat's story.

    Args:
        events: from `Game.events`: all of them, or those since some action.
        rules: those of the game, or their fields as keywords.
        language: one of `LANGUAGES`.
        names: one for each seat, in place of "seat 0" and so on.
        first_slot: the number of the first slot: 0, or 1 for people.
        you: the seat to speak to as "you".
        replacements: tell how each special is replaced at the showdown.

    Returns:
        The lines.

    Example:
        >>> game = Game(seed=1)
        >>> lines = narrate(game.events(0), game.rules, names=["", "Murka"], first_slot=1, you=0)
    """
    rules = Rules.resolve(rules, **rule_fields)
    return list(_lines(events, rules, Words(rules.players, language, names, first_slot, you), replacements))


def _lines(events: Iterable[Any], rules: Rules, words: Words, replacements: bool) -> Iterator[str]:
    hands: list[list[int | None]] = [[None] * SLOTS for _ in range(rules.players)]
    opening, is_showdown = None, False
    for kind, group in groupby(events, lambda event: event.event):
        run = list(group)
        if kind in (Event.DEAL, Event.SHOW, Event.REPLACE):
            for event in run:
                hands[event.seat][event.slot] = event.card
        if kind == Event.ROUND:
            opening, is_showdown = run[-1], False
        elif kind == Event.TURN_UP and opening is not None:
            yield words("event.deal", opening.seat, round=opening.number + 1, card=run[-1].card)
            yield from (
                _outer_cards(seat, hand, words) for seat, hand in enumerate(hands) if hand[0] is not None
            )
        elif kind == Event.SHOW:
            is_showdown = True
            yield words("event.show")
        elif kind == Event.SCORE:
            for event in run:
                cards = " ".join(map(words.card, hands[event.seat]))
                yield words("event.score", event.seat, cards=cards, score=event.number, total=event.total)
        elif kind == Event.WIN:
            yield words("event.win", who=words("and").join(words.seat(event.seat) for event in run))
        elif kind not in (Event.DEAL, Event.TURN_UP) and (replacements or not is_showdown):
            yield from (_sentence(event, rules, words) for event in run)


def _outer_cards(seat: int, hand: list[int | None], words: Words) -> str:
    slots = {"slot": words.slot(0), "other_slot": words.slot(SLOTS - 1)}
    return words("event.sees", seat, first=words.card(hand[0]), last=words.card(hand[-1]), **slots)


def _sentence(event: Witnessed, rules: Rules, words: Words) -> str:
    key = event.event.name.lower()
    if key == "draw" and event.discarded is not None:
        key += ".played"
    elif key in ("draw", "peek") and event.card is None:
        key += ".hidden"
    elif key == "keep" and event.slot in rules.face_up_slots:
        key += ".open"
    elif key == "swap" and words.is_you(event.other_seat):
        key += ".yours"
    return words(
        f"event.{key}",
        event.seat,
        card=words.card(event.card),
        old=words.card(event.discarded),
        slot=words.slot(event.slot or 0),
        other=words.seat(event.other_seat or 0),
        other_slot=words.slot(event.other_slot or 0),
    )
