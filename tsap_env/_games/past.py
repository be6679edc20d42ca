"""Reading a transcript into a history, one line at a time.

No rule of the game is written here. The engine replays the history with each new event, and either accepts
it or reports the event that it expected. The same replay says what can come next.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from tsap_env._actions import encode_action
from tsap_env._engine.events import Event
from tsap_env._engine.state import NONE
from tsap_env._games.rebuild import Fault, check_history
from tsap_env._games.transcript import (
    EVENTS,
    HANDS,
    VERBS,
    Line,
    read_line,
    read_setting,
    value_name,
    values_of,
    words_of,
)
from tsap_env._observation.history import Column
from tsap_env._rules import Card, Rules
from tsap_env._support.language import Message, phrase
from tsap_env._support.vocabulary import MOVES, player_name

_USES_OF_A_DRAWN_CARD = "keep", "discard", "peek", "swap"
_LONGEST_QUOTE = 60


def _row(event: Event, who: int = NONE) -> np.ndarray:
    row = np.full(len(Column), NONE, np.int16)
    row[[Column.EVENT, Column.SEAT]] = event, who
    return row


_NOBODY_WINS = _row(Event.WIN)  # It never fits, so the engine answers it with what it expects.


def _about(key: str, who: int, **values: object) -> Message:
    return phrase(key, you=who == 0, who=player_name(who), **values)


class Past(NamedTuple):
    """A possible history, and what it waits for.

    Attributes:
        who: the player whom the next line is about, clockwise from the transcript's seat.
        verb: that line's verb, or "move" for any decision, or "over".
        expected: unless that is a decision, the engine's next event, with a stand-in for its card.
        settled: the length of the history at its last decision, or at the end of the game.
        unfinished: a last line that still lacks values. It is not in the history yet.
    """

    rules: Rules
    history: np.ndarray = np.zeros((0, len(Column)), np.int16)
    who: int = 0
    verb: str = "first"
    expected: np.ndarray = _NOBODY_WINS
    settled: int = 0
    unfinished: Line | None = None

    def whole_history(self) -> np.ndarray:
        """The history, which must stop at a decision or at the end of the game."""
        if self.unfinished or self.verb not in ("move", "over"):
            raise ValueError(phrase("refusal.stops", question=self.question()))
        return self.history

    def question(self) -> Message:
        """What must be entered next."""
        line, slot = self.unfinished, self.expected[Column.SLOT] + 1
        if line is None:
            key = "see" if self.verb in HANDS else self.verb
            old = value_name(Column.CARD, self.expected[Column.DISCARDED])
            names = [player_name(offset) for offset in range(1, self.rules.players)]
            listed = Message(", ".join(f"{{{name}}}" for name in names), **{name: name for name in names})
            return _about(f"question.{key}", self.who, slot=slot, old=old, names=listed)
        if line.verb not in MOVES:
            return self._after(line).question()
        field = line.missing(self.rules)
        assert field is not None
        if field != Column.CARD:
            return _about(f"question.{field.name.lower()}", line.who)
        if line.verb == "draw":
            return _about("question.draw", line.who)
        return _about("question.see", line.who, slot=line.values[0] + 1)

    def then(self, line: Line) -> "Past":
        """The past after a line, which takes the place of an unfinished one.

        A line with only one possible ending is given it. One with several is kept as `unfinished`.

        Raises:
            ValueError: the line is impossible. The message says why.
        """
        line = self.completed(line)
        if line.missing(self.rules) is None:
            return self._after(line)
        if not self.fits(line):
            if line.verb not in MOVES:
                self._after(line)  # It raises with the exact reason.
            self._ready_for(line)
            raise ValueError(phrase("refusal.illegal"))
        return self._replace(unfinished=line)

    def completed(self, line: Line) -> Line:
        """The line with its ending, if only one is possible. Otherwise the line as it is."""
        longer = line
        while longer.missing(self.rules) is not None:
            options = self.options(longer)
            if len(options) != 1:
                return line
            longer = longer.plus(options[0])
        return longer

    def options(self, line: Line) -> list[int]:
        """The values that can come next in a line."""
        field = line.fields(self.rules)[len(line.values)]
        return [value for value in values_of(field, self.rules) if self.fits(line.plus(value))]

    def fits(self, line: Line) -> bool:
        """Whether a line, or some ending of it, can come next."""
        field = line.missing(self.rules)
        if field is not None and line.verb in MOVES:
            return any(self.fits(line.plus(value)) for value in values_of(field, self.rules))
        with suppress(ValueError):
            self._after(line)
            return True
        return False

    def _after(self, line: Line) -> "Past":
        past = self._ready_for(line)._replace(unfinished=None)
        if line.verb == "first":
            row = _row(Event.ROUND, line.who)
            row[Column.NUMBER] = 0
            return past._advanced(row[None])
        if line.verb in MOVES:
            return past._with_event(past._row_of_move(line), line.fields(self.rules)[: len(line.values)])
        for card in line.values:
            row = past.expected.copy()
            row[Column.CARD] = card
            past = past._with_event(row, (Column.CARD,))
        return past

    def _ready_for(self, line: Line) -> "Past":
        """The past with the events that a person may leave out: the end of a turn, and a rival's draw."""
        past = self
        if past.verb == "move" and (line.who != past.who or line.verb not in MOVES):
            with suppress(ValueError):
                past = past._after(Line(past.who, "end"))
        if past.verb == "over":
            raise ValueError(phrase("refusal.over"))
        if past.verb == "move" and line.verb in MOVES:
            if line.who != past.who:
                raise ValueError(_about("refusal.turn", past.who))
        elif line.verb != past.verb or (line.who != past.who and line.verb not in ("first", "pile")):
            raise ValueError(phrase("refusal.order", question=past._replace(unfinished=None).question()))
        if line.who != 0 and line.verb in _USES_OF_A_DRAWN_CARD:
            with suppress(ValueError):
                past = past._after(Line(line.who, "draw"))
        return past

    def _row_of_move(self, line: Line) -> np.ndarray:
        row, players = _row(EVENTS[line.verb], line.who), self.rules.players
        given = dict(zip(line.fields(self.rules), line.values, strict=False))
        row[list(given)] = list(given.values())
        offset = None
        if line.verb == "swap":
            offset = (given.get(Column.OTHER_SEAT, line.who + 1) - line.who) % players
            if offset == 0:
                raise ValueError(phrase("refusal.illegal"))
            row[Column.OTHER_SEAT] = (line.who + offset) % players
        if line.verb in ("peek", "swap"):
            row[Column.DISCARDED] = Card[line.verb.upper()]  # This tells the engine what was drawn.
        row[Column.ACTION] = encode_action(
            line.verb, given.get(Column.SLOT), offset, given.get(Column.OTHER_SLOT)
        )
        return row

    def _with_event(self, row: np.ndarray, given: tuple[Column, ...]) -> "Past":
        """Add an event. The engine fills in the columns that are not given."""
        history = self.history
        fault, expected, _ = check_history(np.vstack([history, row]), self.rules)
        if fault == Fault.DIFFERENT and expected[Column.EVENT] == Event.RESHUFFLE:
            history = np.vstack([history, expected])
            fault, expected, _ = check_history(np.vstack([history, row]), self.rules)
        if fault == Fault.DIFFERENT and expected[Column.EVENT] == row[Column.EVENT]:
            for column in given:
                if expected[column] == NONE:
                    raise ValueError(phrase("refusal.unseen"))
                if expected[column] != row[column]:
                    raise ValueError(phrase("refusal.other_card", card=value_name(column, expected[column])))
            row = expected
            fault, _, _ = check_history(np.vstack([history, row]), self.rules)
        if fault not in (Fault.NOTHING, Fault.UNFINISHED):
            raise ValueError(self._reason(fault, row, given))
        return self._advanced(np.vstack([history, row]))

    def _reason(self, fault: Fault, row: np.ndarray, given: tuple[Column, ...]) -> Message:
        """Why an event was refused, for the faults that `_with_event` cannot explain by itself."""
        cards = [row[column] for column in given if column in (Column.CARD, Column.DISCARDED)]
        if fault == Fault.NO_SUCH_CARD and len(cards) == 1:
            card, copies = value_name(Column.CARD, cards[0]), self.rules.copies[cards[0]]
            return phrase("refusal.none_left", card=card, copies=copies)
        is_illegal = fault == Fault.ILLEGAL and row[Column.ACTION] != NONE
        return phrase("refusal.illegal" if is_illegal else "refusal.misfit")

    def _advanced(self, history: np.ndarray) -> "Past":
        """This history, with the events that follow by themselves, such as hidden deals and scores."""
        while True:
            fault, expected, mover = check_history(np.vstack([history, _NOBODY_WINS]), self.rules)
            if fault in (Fault.ILLEGAL, Fault.AFTER_THE_END):
                verb = "move" if fault == Fault.ILLEGAL else "over"
                return Past(self.rules, history, mover, verb, settled=len(history))
            if fault != Fault.DIFFERENT:
                raise ValueError(phrase("refusal.misfit"))
            if expected[Column.CARD] != NONE:
                who, verb = max(int(expected[Column.SEAT]), 0), VERBS[expected[Column.EVENT]]
                return Past(self.rules, history, who, verb, expected, self.settled)
            history = np.vstack([history, expected])


def split_lines(transcript: str | Iterable[str]) -> list[str]:
    lines = (
        list(transcript)
        if isinstance(transcript, Iterable) and not isinstance(transcript, str)
        else [transcript]
    )
    if not all(isinstance(line, str) for line in lines):
        raise TypeError(f"a transcript must be its text or a list of its lines, not {transcript!r}")
    return [part for line in lines for part in line.splitlines() or [""]]


@contextmanager
def _blaming(number: int, text: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        quote = text.strip()[:_LONGEST_QUOTE]
        raise ValueError(phrase("refusal.line", number=number, line=quote, why=error.args[0])) from None


def read_past(transcript: str | Iterable[str], rules: Rules | None, rule_fields: dict[str, Any]) -> Past:
    """Read a transcript. Rules that it states must agree with those that are given."""
    settings = (asdict(Rules.resolve(rules)) if rules is not None else {}) | rule_fields
    lines = [(number, text) for number, text in enumerate(split_lines(transcript), 1) if words_of(text)]
    while lines:
        with _blaming(*lines[0]):
            setting = read_setting(words_of(lines[0][1]))
            if setting is None:
                break
            for name, value in setting.items():
                if not np.array_equal(settings.setdefault(name, value), value):
                    raise ValueError(phrase("refusal.other_rules", value=settings[name]))
        del lines[0]
    past = Past(Rules.resolve(None, **settings))
    for position, (number, text) in enumerate(lines, 1):
        with _blaming(number, text):
            if read_setting(words_of(text)) is not None:
                raise ValueError(phrase("refusal.late_rule"))
            past = past.then(read_line(words_of(text), past.who, past.rules))
            if past.unfinished and position < len(lines):
                raise ValueError(phrase("refusal.unfinished", question=past.question()))
    return past
