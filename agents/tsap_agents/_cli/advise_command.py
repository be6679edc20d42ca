"""`tsap advise`."""

import sys
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

from tsap_agents._cli.console import print_json
from tsap_agents._cli.language import LANG_OPTION, Words, speaking
from tsap_agents._cli.options import RULE_OPTIONS, Option, Settings, only
from tsap_agents._support.folders import new_file, unused
from tsap_agents._support.readers import path
from tsap_agents._text.advice import advise
from tsap_agents._web.names import names_by_seat
from tsap_env import Rules, render, text
from tsap_env._support.files import read_text, write_atomically
from tsap_env._support.vocabulary import plain, spellings

OPTIONS = {
    "transcript": Option("a saved or typed game to go on with. New entries are added to it", path, "?"),
    "out": "a new file to save the game in (default: the transcript, or tsap-game.txt, tsap-game-2.txt, ...)",
    "json": "print the advice for the transcript's last position as JSON, and ask nothing",
    **LANG_OPTION,
    **RULE_OPTIONS,
}
_REQUESTS = spellings(("undo", "rules", "help", "quit"))
_MOVES_SHOWN = 5


class _Session:
    """A game that is being entered. Its file is written after each entry, so nothing is lost."""

    def __init__(self, transcript: str, rules: Rules, file: Path, words: Words) -> None:
        self._transcript, self._rules, self._file, self._words = transcript, rules, file, words
        self._is_saved = False

    def run(self) -> None:
        print(self._words("advise.help"))
        with suppress(EOFError):
            while True:
                asked = text.question(self._transcript, self._rules, language=self._words.language)
                self._show(asked)
                self._keep(self._next_transcript())
        if self._is_saved:
            print("", self._words("advise.saved", path=self._file), sep="\n")

    def _show(self, asked: text.Question) -> None:
        language = self._words.language
        if asked.game is not None and (asked.your_move or asked.kind == "over"):
            names = [name[language] for name in names_by_seat(self._rules.players, asked.seat)]
            table = render(
                asked.game, asked.seat, language=language, names=names, first_slot=1, you=asked.seat
            )
            print("", table, "", sep="\n")
        if asked.your_move:
            stake = self._words("stake.match" if self._rules.round_limit > 1 else "stake.round")
            print(self._words("advise.title", stake=stake))
            for advice in advise(self._transcript, self._rules, language=language)[:_MOVES_SHOWN]:
                print(f"  {advice.chance:>4.0%}  {advice.name}")
        choices = ", ".join(answer.text for answer in asked.answers) or self._words("word.quit")
        print(f"{asked.text} ({choices})")

    def _next_transcript(self) -> str:
        """Read until an answer is accepted or taken back. Quitting raises `EOFError`."""
        language = self._words.language
        while True:
            try:
                typed = input("> ")
                if not sys.stdin.isatty():
                    print(self._words.translate(typed))  # No terminal has echoed it.
                match _REQUESTS.get(plain(typed).strip() or "?"):
                    case "quit":
                        raise EOFError
                    case "help":
                        print(self._words("advise.help"))
                    case "rules":
                        print(text.rules(self._rules, language=language))
                    case "undo":
                        return text.undo(self._transcript, self._rules)
                    case _:
                        return text.enter(self._transcript, typed, self._rules, language=language)
            except ValueError as refusal:
                print(f"  {self._words.translate(refusal)}")

    def _keep(self, transcript: str) -> None:
        write_atomically(self._file, transcript)
        self._transcript, self._is_saved = transcript, True


@speaking
def run(settings: Settings, words: Words) -> None:
    rule_fields = only(settings, *(field.name for field in fields(Rules)))
    if "transcript" in settings:
        file = Path(settings["transcript"]).expanduser()
        transcript = read_text(file, "transcript")
    else:
        file, transcript = unused(Path("tsap-game.txt")), text.new_transcript(**rule_fields)
    if not settings.get("json"):
        rules = text.question(transcript, **rule_fields).rules
        _Session(transcript, rules, new_file(settings["out"]) if "out" in settings else file, words).run()
    elif "transcript" not in settings or "out" in settings:
        raise ValueError("--json needs a transcript and takes no --out, as in: tsap advise game.txt --json")
    else:
        print_json(
            [advice._asdict() for advice in advise(transcript, language=words.language, **rule_fields)]
        )
