"""Writing a transcript: of a whole game, or one answer at a time. The text is the only state."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from tsap_env._games.game import Game
from tsap_env._games.past import Past, read_past, split_lines
from tsap_env._games.transcript import (
    HANDS,
    Line,
    lines_of,
    read_line,
    read_setting,
    value_name,
    with_values,
    words_of,
    write_header,
    write_line,
)
from tsap_env._observation.history import Column
from tsap_env._rules import Rules
from tsap_env._support.checks import one_of, whole_number
from tsap_env._support.language import LANGUAGES, phrase, say, translated
from tsap_env._support.vocabulary import MOVES, meaning, player_spellings, spellings

_KINDS = {Column.SLOT: "slot", Column.OTHER_SLOT: "slot", Column.OTHER_SEAT: "player"}


class Answer(NamedTuple):
    """One possible answer to a `Question`.

    Attributes:
        text: what to pass to `enter`.
        label: a few words for a button.
        value: the card's code, the slot from 0, the player's place clockwise from you, or the move's kind.
    """

    text: str
    label: str
    value: int | str


class Question(NamedTuple):
    """What a transcript needs next.

    Attributes:
        text: the question.
        kind: what the answers are: "player", "card", "slot" or "move". It is "over" when the game has ended.
        answers: all that are possible.
        your_move: whether you must now choose a move, so that `tsap_agents.advise` can help.
        rules: those of the game.
        seat: your seat. None until the first player is known.
        game: a game that fits the transcript up to its last decision. None until the first deal is whole.
            Its hidden cards are made up, so show only `game.view(seat)`.
    """

    text: str
    kind: str
    answers: tuple[Answer, ...]
    your_move: bool
    rules: Rules
    seat: int | None
    game: Game | None


def _joined(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def transcript(game: Game, seat: int, *, language: str = "en") -> str:
    """All that a seat has witnessed, whatever its `memory`, with a short line for each event.

    Args:
        game: a game that was played from its first deal.
        seat: the observer.
        language: one of `LANGUAGES`. A transcript in either is read back.

    Returns:
        The text. It starts with the rules, so `Game.from_transcript` needs nothing else.

    Raises:
        ValueError: the game has no whole history, as one from `Game.from_position`.
    """
    language = one_of("language", language, LANGUAGES)
    history = game.history(whole_number("seat", seat, 0, game.rules.players - 1))
    try:
        Game.from_history(history, game.rules)
    except ValueError as error:
        raise ValueError(
            "this game has no transcript: its history does not start with a whole deal"
        ) from error
    lines = (write_line(line, game.rules, language) for line in lines_of(history, game.rules))
    return _joined([*write_header(game.rules), *lines])


def new_transcript(rules: Rules | None = None, **rule_fields: Any) -> str:
    """The transcript of a game that has not begun.

    Args:
        rules: those of the game, or their fields as keywords.

    Returns:
        The lines that state the format and the rules.
    """
    return _joined(write_header(Rules.resolve(rules, **rule_fields)))


def question(
    transcript: str | Iterable[str], rules: Rules | None = None, *, language: str = "en", **rule_fields: Any
) -> Question:
    """What must be entered next, with its possible answers.

    Args:
        transcript: the text so far. Its last line may be unfinished.
        rules: by default those that the transcript states. Their fields may be given as keywords.
        language: one of `LANGUAGES`.

    Returns:
        A `Question`.

    Raises:
        ValueError: a line cannot be read or is impossible. The message gives the line and the reason.
    """
    language, past = one_of("language", language, LANGUAGES), read_past(transcript, rules, rule_fields)
    kind, answers = _answers(past, language)
    seat = -int(past.history[0, Column.SEAT]) % past.rules.players if len(past.history) else None
    game = Game.from_history(past.history[: past.settled], past.rules) if past.settled else None
    text, your_move = str(translated(past.question(), language)), kind == "move" and past.who == 0
    return Question(text, kind, tuple(answers), your_move, past.rules, seat, game)


def _open_line(past: Past) -> Line | None:
    """The line that the next answer continues. None if the answer starts a line."""
    if past.unfinished or past.verb in ("first", "move", "over"):
        return past.unfinished
    return Line(past.who, past.verb)


def _answers(past: Past, language: str) -> tuple[str, list[Answer]]:
    def answer(field: Column, value: int) -> Answer:
        name = str(translated(value_name(field, value), language))
        return Answer(name, name.capitalize(), value)

    if (line := _open_line(past)) is not None:
        field = line.fields(past.rules)[len(line.values)]
        return _KINDS.get(field, "card"), [answer(field, value) for value in past.options(line)]
    if past.verb == "first":
        return "player", [answer(Column.OTHER_SEAT, offset) for offset in range(past.rules.players)]
    answers = []
    for move in MOVES:
        line, word = Line(past.who, move), say(f"word.{move}", language)
        if move == "draw" and past.who != 0:  # It goes without saying, unless the card is shown at once.
            shown = (answer(Column.CARD, card) for card in past.options(line))
            answers += [Answer(f"{word} {card.text}", card.label, move) for card in shown]
        elif past.fits(line):
            answers.append(Answer(word, say(f"answer.{move}", language), move))
    return past.verb, answers


def enter(
    transcript: str | Iterable[str],
    answer: str,
    rules: Rules | None = None,
    *,
    language: str = "en",
    **rule_fields: Any,
) -> str:
    """Add an answer to a transcript. What can then have only one value, such as a known card, is added too.

    Args:
        transcript: the text so far.
        answer: the `text` of an `Answer`, or several in a row as in "keep 2 7", or a whole line.
        rules: as for `question`.
        language: that of the new lines.

    Returns:
        The longer transcript.

    Raises:
        ValueError: the answer cannot be read or is impossible. The message says why.
    """
    language, lines = one_of("language", language, LANGUAGES), split_lines(transcript)
    past, words = read_past(lines, rules, rule_fields), words_of(answer)
    if not words:
        raise ValueError(phrase("refusal.unfinished", question=past.question()))
    line = _open_line(past)
    if line is None or _starts_a_line(words, line, past.rules):
        line = read_line(words, past.who, past.rules)
    else:
        line = with_values(line, words, past.rules)
    if past.unfinished:
        del lines[_last_entry(lines)]
    while line is not None:
        lines.append(write_line(past.completed(line), past.rules, language))
        past = past.then(line)
        line = _known_hand(past)
    return _joined(lines)


def _starts_a_line(words: list[str], line: Line, rules: Rules) -> bool:
    """Whether an answer starts the open line again, with its player or its verb, as in "pile 5"."""
    if line.missing(rules) == Column.OTHER_SEAT:
        return False
    is_verb = len(words) > 1 and not line.values and meaning(words[0], spellings([line.verb])) is not None
    return is_verb or meaning(words[0], player_spellings(rules.players)) is not None


def _known_hand(past: Past) -> Line | None:
    """The next line, if it shows a hand whose cards are all known."""
    line = Line(past.who, past.verb)
    return line if past.verb in HANDS and not past.unfinished and past.completed(line) != line else None


def _last_entry(lines: list[str]) -> int:
    return max((number for number, text in enumerate(lines) if words_of(text)), default=-1)


def undo(transcript: str | Iterable[str], rules: Rules | None = None, **rule_fields: Any) -> str:
    """Drop the last line that was entered, with any that `enter` added by itself. The rules stay.

    Args:
        transcript: the text so far. Its last line may be unfinished, or even impossible.
        rules: as for `question`.

    Returns:
        The shorter transcript.
    """
    lines = split_lines(transcript)
    while (last := _last_entry(lines)) >= 0 and read_setting(words_of(lines[last])) is None:
        del lines[last]
        if _known_hand(read_past(lines, rules, rule_fields)) is None:
            break
    return _joined(lines)
