"""Asking a person for a move, in words or from a short menu."""

import difflib
import sys
from collections.abc import Callable, Sequence

from tsap_env import View, decode_action, encode_action
from tsap_env._show.phrases import Words

# What may be typed for each kind of move, in each language. All are understood in either.
_COMMANDS = {
    "draw": ("draw", "тянуть"),
    "take": ("take", "взять"),
    "keep": ("keep", "оставить"),
    "peek": ("peek", "взгляд"),
    "swap": ("swap", "обмен"),
    "discard": ("discard", "сбросить"),
    "end": ("end", "конец"),
    "call": ("call", "цап-царапыч"),
    "hint": ("hint", "подсказка"),
    "help": ("help", "помощь"),
    "quit": ("quit", "выход"),
}
_MEANINGS = {word: kind for kind, spellings in _COMMANDS.items() for word in spellings} | {
    "exit": "quit",
    "q": "quit",
    "?": "help",
    "put": "keep",
    "pass": "end",
}

PHRASES = {
    "draw": ("a card from the deck", "карту из колоды"),
    "take": ("the {top} from the discards, into a slot", "карту {top} из сброса вместо своей"),
    "keep": ("the {held}, in a slot", "карту {held} вместо своей"),
    "peek": ("at one of your cards", "посмотреть свою карту"),
    "swap": ("one of your cards for another player's", "поменять свою карту на чужую"),
    "discard": ("the {held}", "карту {held}"),
    "end": ("your turn", "закончить ход"),
    "call": ('"Tsap-Tsarapych!": the others get one more turn', "остальные делают ещё по одному ходу"),
    "slot": ("your slot", "ваше место"),
    "rival": ("with seat", "с игроком"),
    "other_slot": ("their slot", "его место"),
    "help": (
        'Type a number from the menu, or words: "draw", "keep 2", "swap 0 3". Also: hint, help, quit.',
        "Введите номер или слова: «тянуть», «оставить 2», «обмен 0 3». Ещё: подсказка, помощь, выход.",
    ),
    "typo": ('"{typed}" is not one of the choices.', "«{typed}» сейчас выбрать нельзя."),
    "nearest": (' Did you mean "{word}"?', " Может быть, «{word}»?"),
    "welcome": (
        "You are {who}. The lowest sum wins. Remember your cards.",
        "Вы - {who}. Побеждает наименьшая сумма очков. Запоминайте свои карты.",
    ),
    "advice": (
        "The champion, recalling all that you have seen, would choose:",
        "Чемпион, помня всё, что вы видели, выбрал бы:",
    ),
    "chance": (
        "It puts your chance of winning this round at {chance:.0%}.",
        "Ваши шансы выиграть этот раунд он оценивает в {chance:.0%}.",
    ),
    "saved": ("The record is in {path}.", "Запись игры: {path}."),
    "bye": ("You have left the game.", "Вы вышли из игры."),
}


class Menu:
    """The choices at one decision. Quitting raises `EOFError`, as the end of input does."""

    def __init__(
        self, view: View, legal: Sequence[int], words: Words, hint: Callable[["Menu"], None]
    ) -> None:
        self._view, self._words, self._hint = view, words, hint
        self._moves = [decode_action(action) for action in legal]
        self._kinds = [kind for kind in _COMMANDS if any(move.kind == kind for move in self._moves)]

    def spell(self, action: int) -> str:
        """An action as it would be typed."""
        kind, slot, offset, other_slot = decode_action(action)
        rival = self._seat(offset) if offset and len(self._view.cards) > 2 else None
        return " ".join(str(part) for part in (self._word(kind), slot, rival, other_slot) if part is not None)

    def ask(self) -> int:
        view, words = self._view, self._words
        cards = {
            "top": words.card(view.top_discard),
            "held": None if view.held is None else words.card(view.held),
        }
        for number, kind in enumerate(self._kinds, 1):
            print(f"  {number}) {self._word(kind):<12}{words(kind, PHRASES, **cards)}")
        while True:
            first, *rest = self._read("> ")
            by_number = {str(number): kind for number, kind in enumerate(self._kinds, 1)}
            chosen = by_number.get(first) or self._meaning(first)
            if chosen not in self._kinds:
                self._complain(first, [self._word(kind) for kind in (*self._kinds, "hint", "help", "quit")])
            elif (
                action := self._complete(chosen, [word for word in rest if word.lstrip("-").isdigit()])
            ) is not None:
                return action

    def _complete(self, kind: str, given: list[str]) -> int | None:
        """Ask for whichever slots and seat were not typed with the move. None if one that was is wrong."""
        moves = [move for move in self._moves if move.kind == kind]
        questions: dict[str, Callable[..., int | None]] = {
            "slot": lambda move: move.slot,
            "rival": lambda move: self._seat(move.offset or 0),
            "other_slot": lambda move: move.other_slot,
        }
        for question, answer_of in questions.items():
            choices = sorted({str(answer_of(move)) for move in moves})
            if len(choices) == 1 and not (question == "rival" and len(given) == 2):
                continue
            if given and given[0] not in choices:
                self._complain(given[0], [])
                return None
            answer = given.pop(0) if given else self._choose(question, choices)
            moves = [move for move in moves if str(answer_of(move)) == answer]
        return encode_action(*moves[0])

    def _choose(self, question: str, choices: list[str]) -> str:
        while (
            answer := self._read(f"{self._words(question, PHRASES)} ({', '.join(choices)})> ")[-1]
        ) not in choices:
            self._complain(answer, [])
        return answer

    def _read(self, prompt: str) -> list[str]:
        """The words of the next line that is not a request for a hint or for help."""
        while True:
            try:
                typed = input(prompt).lower().replace(",", " ").strip("\ufeff!. \r").split()
            except UnicodeError:
                typed = []
            if not sys.stdin.isatty():
                print(" ".join(typed))  # No terminal has echoed it.
            request = self._meaning(typed[0]) if typed else "help"
            if request == "quit":
                raise EOFError
            if request == "hint":
                self._hint(self)
            elif request == "help":
                print(self._words("help", PHRASES))
            else:
                return typed

    def _meaning(self, typed: str) -> str | None:
        """A whole word, or a beginning of two letters or more that fits only one."""
        fits = {kind for word, kind in _MEANINGS.items() if len(typed) > 1 and word.startswith(typed)}
        return _MEANINGS.get(typed) or (fits.pop() if len(fits) == 1 else None)

    def _complain(self, typed: str, valid: list[str]) -> None:
        nearest = [
            self._words("nearest", PHRASES, word=word) for word in difflib.get_close_matches(typed, valid, 1)
        ]
        print(self._words("typo", PHRASES, typed=typed), *nearest, sep="")

    def _word(self, kind: str) -> str:
        return _COMMANDS[kind][self._words.index]

    def _seat(self, offset: int) -> int:
        return (self._view.observer + offset) % len(self._view.cards)
