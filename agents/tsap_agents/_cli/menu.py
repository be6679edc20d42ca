"""Asking a person for a move, in words or from a short menu. People count slots from 1."""

import difflib
import sys
from collections.abc import Callable, Mapping, Sequence

from tsap_agents._cli.language import Words
from tsap_agents._web.names import names_by_seat
from tsap_env import View, card_name, decode_action
from tsap_env._support.vocabulary import MOVES, meaning, spellings

_MEANINGS = spellings((*MOVES, "hint", "rules", "help", "quit"))


def _answers(action: int, players: int, language: str) -> dict[str, str]:
    """What is typed after a move's word, by question. Rivals are named clockwise from the mover."""
    _, slot, offset, other_slot = decode_action(action)
    answers = {} if slot is None else {"slot": str(slot + 1)}
    if offset is not None and other_slot is not None:
        answers |= {"rival": names_by_seat(players, 0)[offset][language], "other_slot": str(other_slot + 1)}
    return answers


class Menu:
    """The choices at one decision. Quitting raises `EOFError`, as the end of input does.

    `requests` says what to do for each word that is no move, such as "hint".
    """

    def __init__(
        self, view: View, legal: Sequence[int], words: Words, requests: Mapping[str, Callable[[], None]]
    ) -> None:
        self._view, self._legal, self._words = view, legal, words
        self._requests = {**requests, "help": lambda: print(words("menu.help"))}
        self._kinds = [kind for kind in MOVES if any(decode_action(one).kind == kind for one in legal)]
        self._names = names_by_seat(len(view.cards), 0)[1:]

    def ask(self) -> int:
        view, words = self._view, self._words
        cards = {
            "top": card_name(view.top_discard, words.language),
            "held": None if view.held is None else card_name(view.held, words.language),
        }
        by_number = {str(number): kind for number, kind in enumerate(self._kinds, 1)}
        for number, kind in by_number.items():
            print(f"  {number}) {words(f'word.{kind}'):<12}{words(f'menu.{kind}', **cards)}")
        while True:
            first, *rest = self._read("> ")
            chosen = by_number.get(first) or meaning(first, _MEANINGS)
            if chosen is None or chosen not in self._kinds:
                self._complain(
                    first, [words(f"word.{kind}") for kind in (*self._kinds, *self._requests, "quit")]
                )
            elif (action := self._complete(chosen, rest)) is not None:
                return action

    def _complete(self, kind: str, typed: list[str]) -> int | None:
        """Ask for the slots and the rival that were not typed with the move. None if a typed one is wrong."""
        actions = [action for action in self._legal if decode_action(action).kind == kind]
        moves = {action: _answers(action, len(self._view.cards), self._words.language) for action in actions}
        numbers = [word for word in typed if word.lstrip("-").isdigit()]
        rivals = [name for word in typed if (name := self._rival(word))]
        if len(numbers) > 2 and not rivals:
            rivals = [numbers.pop(1)]
        for question in moves[actions[0]]:
            choices = list(dict.fromkeys(answers[question] for answers in moves.values()))
            given = rivals if question == "rival" else numbers
            if given:
                answer = self._match(given.pop(0), choices)
            else:
                answer = choices[0] if len(choices) == 1 else self._choose(question, choices)
            if answer is None:
                return None
            moves = {action: answers for action, answers in moves.items() if answers[question] == answer}
        return next(iter(moves))

    def _choose(self, question: str, choices: list[str]) -> str:
        shown = [one if one.isdigit() else f"{number} {one}" for number, one in enumerate(choices, 1)]
        prompt = f"{self._words(f'menu.{question}')} ({', '.join(shown)})> "
        while (answer := self._match(self._read(prompt)[-1], choices)) is None:
            pass
        return answer

    def _match(self, typed: str, choices: list[str]) -> str | None:
        """A slot by its number, or a rival by name or by number in the list. Complains if it is neither."""
        by_number = {str(number): one for number, one in enumerate(choices, 1) if not one.isdigit()}
        if (answer := by_number.get(typed) or self._rival(typed.lower()) or typed) in choices:
            return answer
        self._complain(typed, [])
        return None

    def _rival(self, typed: str) -> str | None:
        names = {one.lower(): name[self._words.language] for name in self._names for one in name.values()}
        return meaning(typed, names)

    def _read(self, prompt: str) -> list[str]:
        """The words of the next line that is not a request."""
        while True:
            try:
                typed = input(prompt).lower().replace(",", " ").strip("\ufeff!. \r").split()
            except UnicodeError:
                typed = []
            if not sys.stdin.isatty():
                print(" ".join(typed))  # No terminal has echoed it.
            request = meaning(typed[0], _MEANINGS) if typed else "help"
            if request == "quit":
                raise EOFError
            if request not in self._requests:
                return typed
            self._requests[request]()

    def _complain(self, typed: str, valid: list[str]) -> None:
        nearest = [
            self._words("menu.nearest", word=one) for one in difflib.get_close_matches(typed, valid, 1)
        ]
        print(self._words("menu.typo", typed=typed), *nearest, sep="")
