"""The transcript's format: a seat's history as short lines, such as "Ryzhik: keep 2, discard 7".

This module only spells lines and reads their words. `past.py` asks the engine whether they can happen.
"""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from tsap_env._engine.events import Event
from tsap_env._engine.state import NONE
from tsap_env._observation.history import Column
from tsap_env._rules import CODES, MAX_PLAYERS, NUMBERS, OUTER_SLOTS, RULE_NAMES, SLOTS, Card, Rules
from tsap_env._support.files import check_version
from tsap_env._support.language import LANGUAGES, phrase, say, translated
from tsap_env._support.vocabulary import (
    MOVES,
    meaning,
    player_name,
    player_spellings,
    spellings,
    split_words,
)

FORMAT, FORMAT_VERSION = "tsap-transcript", 1

# The event that each line's verb stands for. All other events follow from these.
EVENTS = {move: Event[move.upper()] for move in MOVES} | {
    "first": Event.ROUND,
    "see": Event.DEAL,
    "pile": Event.TURN_UP,
    "show": Event.SHOW,
    "replace": Event.REPLACE,
}
VERBS = {event: verb for verb, event in EVENTS.items()}
HANDS = "see", "show"  # Their lines list cards, each of which is an event.

_FIELDS = {
    "see": (Column.CARD,) * len(OUTER_SLOTS),
    "show": (Column.CARD,) * SLOTS,
    "pile": (Column.CARD,),
    "replace": (Column.CARD,),
    "draw": (Column.CARD,),
    "take": (Column.SLOT, Column.DISCARDED),
    "keep": (Column.SLOT, Column.DISCARDED),
    "discard": (Column.DISCARDED,),
    "peek": (Column.SLOT, Column.CARD),
    "swap": (Column.SLOT, Column.OTHER_SEAT, Column.OTHER_SLOT),
}
_LABELS = {Column.CARD: "see", Column.DISCARDED: "discard"}  # They stand before a card that follows a slot.
_SWITCHES = {"yes": True, "true": True, "да": True, "no": False, "false": False, "нет": False}


class Line(NamedTuple):
    """One line, which may be unfinished. `who` counts clockwise from the transcript's seat."""

    who: int
    verb: str
    values: tuple[int, ...] = ()

    def plus(self, value: int) -> "Line":
        return self._replace(values=(*self.values, value))

    def fields(self, rules: Rules) -> tuple[Column, ...]:
        """The history's columns that its values fill."""
        is_rivals = self.who != 0
        if self.verb == "keep" and is_rivals and self.values and self.values[0] in rules.face_up_slots:
            return Column.SLOT, Column.CARD, Column.DISCARDED
        if self.verb == "peek" and is_rivals:
            return (Column.SLOT,)
        if self.verb == "swap" and rules.players == 2:
            return Column.SLOT, Column.OTHER_SLOT
        return _FIELDS.get(self.verb, ())

    def missing(self, rules: Rules) -> Column | None:
        """The first field that it still needs. A rival's drawn card is usually not seen."""
        if self.verb == "draw" and self.who != 0:
            return None
        return next(iter(self.fields(rules)[len(self.values) :]), None)


def values_of(field: Column, rules: Rules) -> range:
    if field == Column.OTHER_SEAT:
        return range(rules.players)
    return range(SLOTS if field in (Column.SLOT, Column.OTHER_SLOT) else CODES)


def value_name(field: Column, value: int) -> str:
    """How a value is written, ready for `translated`. People count slots from 1."""
    if field == Column.OTHER_SEAT:
        return player_name(value)
    if field in (Column.SLOT, Column.OTHER_SLOT):
        return str(value + 1)
    return str(value) if value < NUMBERS else phrase(f"card.{value}")


def write_line(line: Line, rules: Rules, language: str) -> str:
    text = "" if line.verb == "pile" else f"{translated(player_name(line.who), language)}: "
    text += say(f"word.{line.verb}", language)
    fields = line.fields(rules)
    for field, value in zip(fields, line.values, strict=False):
        if fields[0] == Column.SLOT and field in _LABELS:
            text += ", " + say(f"word.{_LABELS[field]}", language)
        text += " " + translated(value_name(field, value), language)
    return text


def write_header(rules: Rules) -> Iterator[str]:
    yield f"{FORMAT}: {FORMAT_VERSION}"
    usual = asdict(Rules())
    for name, value in asdict(rules).items():
        if name == "players" or value != usual[name]:
            yield f"{name}: {'yes' if value is True else ' '.join(map(str, np.ravel(value)))}"


def lines_of(history: np.ndarray, rules: Rules) -> Iterator[Line]:
    """The lines that tell a whole history."""
    yield Line(int(history[0, Column.SEAT]), "first")
    told = (
        row for row in history.tolist() if row[Column.EVENT] in VERBS and row[Column.EVENT] != Event.ROUND
    )
    for (event, who), rows in groupby(told, lambda row: (row[Column.EVENT], max(row[Column.SEAT], 0))):
        verb = VERBS[event]
        if verb in HANDS:
            if cards := tuple(row[Column.CARD] for row in rows if row[Column.CARD] != NONE):
                yield Line(who, verb, cards)
            continue
        for row in rows:
            fields = Line(who, verb, (row[Column.SLOT],)).fields(rules)
            yield Line(who, verb, tuple(row[field] for field in fields if row[field] != NONE))


def words_of(text: str) -> list[str]:
    """A line's words, without its comment."""
    return split_words(text.partition("#")[0])


@functools.cache
def _verb_spellings() -> dict[str, str]:
    return spellings(EVENTS) | {f"{verb}s": verb for verb in EVENTS}


@functools.cache
def _value_spellings(field: Column, rules: Rules) -> dict[str, int]:
    return {
        "".join(split_words(translated(value_name(field, value), language))): value
        for value in values_of(field, rules)
        for language in LANGUAGES
    }


def _not_a(word: str, field: Column, rules: Rules) -> ValueError:
    kind = {Column.SLOT: "slot", Column.OTHER_SLOT: "slot", Column.OTHER_SEAT: "seat"}.get(field, "card")
    names = ", ".join(map(player_name, range(rules.players)))
    return ValueError(phrase("refusal.word", word=word, needed=phrase(f"needed.{kind}", names=names)))


def read_line(words: Sequence[str], mover: int, rules: Rules) -> Line:
    """The line that these words spell. One with no name is the mover's."""
    verb, who = meaning(words[0], _verb_spellings()), None
    if verb is None and (who := meaning(words[0], player_spellings(MAX_PLAYERS))) is not None:
        if who >= rules.players:
            raise _not_a(words[0], Column.OTHER_SEAT, rules)
        if len(words) == 1:
            return Line(who, "first")
        words = words[1:]
        verb = meaning(words[0], _verb_spellings())
    if verb is None:
        raise ValueError(phrase("refusal.word", word=words[0], needed=phrase("needed.verb")))
    return with_values(Line(mover if who is None else who, verb), words[1:], rules)


def with_values(line: Line, words: Sequence[str], rules: Rules) -> Line:
    """A line, continued by these words."""
    words = list(words)
    while words:
        word, fields = words.pop(0), line.fields(rules)[len(line.values) :]
        if not fields:
            raise ValueError(phrase("refusal.extra", word=word))
        meanings = _value_spellings(fields[0], rules)
        if words and meanings.get(word + words[0]) == Card.TAKE_TWO:  # The only name of two words.
            word += words.pop(0)
        if (value := meaning(word, meanings)) is not None:
            line = line.plus(value)
        elif fields[0] not in _LABELS or meaning(word, _verb_spellings()) != _LABELS[fields[0]]:
            raise _not_a(word, fields[0], rules)
    return line


def read_setting(words: Sequence[str]) -> dict[str, Any] | None:
    """The field of `Rules` that a header's line sets; nothing for the format's line; None for any other."""
    for name in FORMAT, *RULE_NAMES:
        name_words = name.split("_")
        if list(words[: len(name_words)]) == name_words:
            rest = words[len(name_words) :]
            values = [int(word) if word.isdecimal() else _SWITCHES.get(word, word) for word in rest]
            value = values[0] if len(values) == 1 else tuple(values)
            if name != FORMAT:
                return {name: value}
            check_version(value, FORMAT_VERSION, "the transcript")
            return {}
    return None
