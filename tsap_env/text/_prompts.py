"""The rules and one seat's position, in words."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import numpy as np

from tsap_env._engine.events import Event
from tsap_env._games.game import Game
from tsap_env._observation.history import Column, Witnessed, witnessed_events
from tsap_env._observation.vector import decode_observations
from tsap_env._observation.view import View, read_view
from tsap_env._records.narration import narrate
from tsap_env._rules import Rules
from tsap_env._show.scene import Scene
from tsap_env._show.text import draw_text
from tsap_env._show.words import Words
from tsap_env._support.checks import one_of
from tsap_env._support.language import LANGUAGES, translated
from tsap_env._support.vocabulary import player_name
from tsap_env.text._moves import moves


def _counted(copies: Sequence[int], words: Words) -> str:
    return ", ".join(
        words("prompt.copies", card=words.card(card), count=count)
        for card, count in enumerate(copies)
        if count
    )


def house_rules(rules: Rules | None = None, *, language: str = "en", **rule_fields: Any) -> list[str]:
    """How a game's rules differ from the usual ones.

    Args:
        rules: those of the game, or their fields as keywords.
        language: one of `LANGUAGES`.

    Returns:
        A sentence for each difference.
    """
    rules = Rules.resolve(rules, **rule_fields)
    words, usual = Words(rules.players, language), asdict(Rules(players=rules.players))
    return [
        words(f"house.{name}", value=value) for name, value in asdict(rules).items() if value != usual[name]
    ]


def rules(rules: Rules | None = None, *, language: str = "en", **rule_fields: Any) -> str:
    """The rules in force, in words.

    Args:
        rules: those of the game, or their fields as keywords.
        language: one of `LANGUAGES`.

    Returns:
        The text, with a line for each rule.
    """
    rules = Rules.resolve(rules, **rule_fields)
    words, deal = Words(rules.players, language), "deal.open" if rules.open_cards else "deal"
    table = words("prompt.table", players=rules.players, cards=_counted(rules.copies, words))
    topics = "goal", deal, "turn", "swap", "peek", "two", "call"
    usual = (f"{words(f'rules.{topic}.title')} {words(f'rules.{topic}')}" for topic in topics)
    return "\n".join([table, *usual, *house_rules(rules, language=language)])


def prompt(game: Game, seat: int, *, language: str = "en") -> str:
    """What a seat knows, and its moves if it is to move.

    It tells the events since the seat's last decision, and shows the table as the seat's `memory` recalls it.
    So under `memory="none"` each card is told once.

    Args:
        game: the position.
        seat: the reader.
        language: one of `LANGUAGES`.

    Returns:
        The text. It holds no card that the seat has not seen.
    """
    view, events = game.view(seat), []
    with suppress(ValueError):  # A game from a batch may keep no history.
        events = game.events(seat)
    return _prompt(view, _news(events, seat), game.action_mask(seat), game.rules, language)


def observation_prompt(
    observation: np.ndarray,
    mask: np.ndarray,
    history: np.ndarray,
    rules: Rules | None = None,
    *,
    language: str = "en",
    whole_past: bool = False,
    **rule_fields: Any,
) -> str:
    """The same text as `prompt`, made from what an agent is passed.

    Args:
        observation: one seat's observation.
        mask: its action mask.
        history: its history, which may be padded.
        rules: those of the game, or their fields as keywords.
        language: one of `LANGUAGES`.
        whole_past: tell every event, for a reader who has not had the earlier prompts.

    Returns:
        The text.
    """
    rules = Rules.resolve(rules, **rule_fields)
    view = read_view(decode_observations(np.asarray(observation)[None], rules), rules)
    events = witnessed_events(history[history[:, Column.EVENT] != Event.PADDING], view.observer, view.totals)
    return _prompt(view, events if whole_past else _news(events, view.observer), mask, rules, language)


def _news(events: list[Witnessed], seat: int) -> list[Witnessed]:
    """The events from the seat's last decision on. That one is included, since it may have shown a card."""
    decisions = (
        number for number, event in enumerate(events) if event.seat == seat and event.action is not None
    )
    return events[max(decisions, default=0) :]


def _prompt(view: View, events: list[Witnessed], mask: np.ndarray, rules: Rules, language: str) -> str:
    seat, players, language = view.observer, rules.players, one_of("language", language, LANGUAGES)
    names = [translated(player_name((other - seat) % players), language) for other in range(players)]
    words = Words(players, language, names, first_slot=1, you=seat)
    winners = tuple(event.seat for event in events if event.event == Event.WIN and event.seat is not None)
    story = narrate(events, rules, language=language, names=names, first_slot=1, you=seat)
    closing = (
        [words("prompt.unplaced", cards=_counted(view.unaccounted, words))] if any(view.unaccounted) else []
    )
    if legal := moves(mask, language=language):
        if view.caller is not None or view.turn + 1 == rules.max_turns:
            closing.append(words("ask.last"))
        closing.append(words("prompt.moves", moves=", ".join(legal)))
    parts = "\n".join(story), draw_text(Scene(rules, view, words, winners)), "\n".join(closing)
    return "\n\n".join(part for part in parts if part)
