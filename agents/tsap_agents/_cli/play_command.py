"""`tsap play`."""

import contextlib
import itertools
import secrets
import sys
import textwrap
import warnings
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from tsap_agents._cli.agents import GAME_OPTIONS, conditions_in
from tsap_agents._cli.console import print_json
from tsap_agents._cli.language import LANG_OPTION, Words, speaking
from tsap_agents._cli.menu import Menu
from tsap_agents._cli.options import TRUST_OPTIONS, Option, Settings, trust_in
from tsap_agents._cli.review_command import print_review, review_as_json
from tsap_agents._evaluation.review import review
from tsap_agents._players.loading import load, load_opponents
from tsap_agents._players.names import SEARCHING
from tsap_agents._support.folders import new_file
from tsap_agents._support.readers import switch
from tsap_agents._web.adviser import Adviser
from tsap_agents._web.names import names_by_seat
from tsap_agents._web.records import Seating, record_text
from tsap_agents._web.timeline import Timeline
from tsap_env import Event, Game, Record, narrate, render, text
from tsap_env._support.checks import whole_number
from tsap_env._support.files import write_atomically

OPTIONS = {
    "agents": "your opponents: one for all the other seats, or one for each, clockwise (default: champion)",
    "against": "the same, with commas between them",
    "opponents": "the same as --against",
    "seat": "your seat; seat 0 moves first (default: 0)",
    "assist": "keep the cards that you have seen face up",
    "memory": "what the table remembers for you (default: none, or perfect with --assist)",
    "review": Option("grade your moves when the game is over (default: yes, but not with --json)", switch),
    **LANG_OPTION,
    "seed": "the deal (default: a new one)",
    "out": "a new file for the game's record, saved after each of your moves",
    "json": "play on standard error, and print the result as JSON",
    "opponent_memory": "perfect, forget:P or none (default: what they were trained for, else perfect)",
    **GAME_OPTIONS,
    **TRUST_OPTIONS,
}
_CLEAR_SCREEN_AND_SCROLLBACK = "\033[H\033[2J\033[3J"
_HINTS = 3


class _TerminalGame:
    def __init__(self, settings: Settings, words: Words) -> None:
        named = settings.get("agents") or settings.get("against") or settings.get("opponents") or ["champion"]
        table = {"players": len(named) + 1} if len(named) > 1 else {}
        rules, _, opponent_memory = conditions_in(table | settings, (), named, say=words.complain)
        seed = settings.get("seed", secrets.randbits(32))
        self.seat = whole_number("seat", settings.get("seat", 0), 0, rules.players - 1)
        self.out = new_file(settings["out"]) if "out" in settings else None
        memory = "perfect" if settings.get("assist") else settings.get("memory", "none")
        if settings.get("memory", memory) != memory:
            warnings.warn(words("terminal.assist"), stacklevel=1)
        memories = [memory if seat == self.seat else opponent_memory for seat in range(rules.players)]
        self.game = Game(rules, seed, memories)
        self._recalled = Game(rules, seed)  # The same game with perfect memory, for hints.
        self._words, self._told = words, 0
        self._hides = memory != "perfect" and sys.stdout.isatty()
        self._opponents = load_opponents(named, rules, seed, opponent_memory, trust_in(settings))
        self._names = [name[words.language] for name in names_by_seat(rules.players, self.seat)]
        rivals = [(self.seat + offset) % rules.players for offset in range(1, rules.players)]
        agents = dict(zip(rivals, itertools.cycle(named)))
        self._rivals = [f"{self._names[seat]} ({agent})" for seat, agent in agents.items()]
        labels = [Path(agents[seat]).name if seat in agents else None for seat in range(rules.players)]
        self._seating, self._timeline = Seating(self.seat, labels), Timeline(self.game, self.seat)

    def play(self) -> None:
        game = self.game
        print(
            self._words("terminal.welcome", rivals=", ".join(self._rivals)),
            *text.house_rules(game.rules, language=self._words.language),
            self._words("menu.help"),
            "",
            sep="\n",
        )
        self._tell_news()
        while (seat := game.player) is not None:
            offset = (seat - self.seat) % game.rules.players
            action = game.ask(self._opponents[offset - 1]) if offset else self._ask_person()
            game.step(action)
            self._recalled.step(action)
            self._tell_news()
        self._show_table()

    def save(self) -> None:
        if self.out is not None:
            write_atomically(self.out, record_text(Record.of(self.game), self._seating))

    @property
    def _style(self) -> dict[str, Any]:
        return {"language": self._words.language, "names": self._names, "first_slot": 1, "you": self.seat}

    def _tell_news(self) -> None:
        events = self.game.events(self.seat, self._told)
        self._told += len(events)
        kinds = [event.event for event in events]
        deal = kinds.index(Event.ROUND) if Event.ROUND in kinds else len(events)
        before, after = (
            narrate(part, self.game.rules, **self._style) for part in (events[:deal], events[deal:])
        )
        print(*before, *self._penalties(), *after, sep="\n")

    def _penalties(self) -> Iterator[str]:
        self._timeline.frames.clear()
        self._timeline.follow()
        for frame in self._timeline.frames:
            board = frame["board"]
            if frame["event"]["kind"] == "score" and (caller := board["caller"]) is not None:
                cards = sum(board["cards"][caller])
                if penalty := board["scores"][caller] - cards:
                    yield self._words("log.penalty", who=self._names[caller], cards=cards, penalty=penalty)

    def _show_table(self) -> None:
        print("", render(self.game, self.seat, **self._style), "", sep="\n")

    def _ask_person(self) -> int:
        self.save()
        self._show_table()
        view = self.game.view(self.seat)
        if view.caller is not None or view.turn + 1 == self.game.rules.max_turns:
            print(self._words("ask.last"))
        requests = {"hint": self._hint, "rules": self._tell_rules}
        action = Menu(view, self.game.legal_actions(), self._words, requests).ask()
        print(_CLEAR_SCREEN_AND_SCROLLBACK if self._hides else "\n", end="")
        return action

    def _tell_rules(self) -> None:
        for line in text.rules(self.game.rules, language=self._words.language).splitlines():
            print(textwrap.fill(line, 100))

    @cached_property
    def _adviser(self) -> Adviser:
        return Adviser(load(SEARCHING, self.game.rules))

    def _hint(self) -> None:
        odds, chance = self._adviser.advise(self._recalled)
        stake = "stake.match" if self.game.rules.round_limit > 1 else "stake.round"
        print(self._words("terminal.advice"))
        for action in sorted(odds, key=lambda action: -odds[action])[:_HINTS]:
            move = text.move_name(action, self.game.rules.players, language=self._words.language)
            print(f"  {odds[action]:>4.0%}  {move}")
        print(self._words("hint.chance", chance=f"{chance:.0%}", stake=self._words(stake)))


@speaking
def run(settings: Settings, words: Words) -> None:
    graded = {}
    with contextlib.redirect_stdout(sys.stderr if settings.get("json") else sys.stdout):
        session = _TerminalGame(settings, words)
        game = session.game
        try:
            session.play()
        except (EOFError, KeyboardInterrupt):
            print("", words("result.left"), sep="\n")
        finally:
            session.save()
        if session.out is not None:
            print(words("terminal.saved", path=session.out))
        if settings.get("review", game.done and not settings.get("json")):
            print(words("review.start"), flush=True)
            with contextlib.suppress(KeyboardInterrupt):
                found = review(game, session.seat)
                print_review(found, Record.of(game), words)
                graded = {"review": review_as_json(found)}
    if settings.get("json"):
        result = {
            "seat": session.seat,
            "done": game.done,
            "totals": game.totals,
            "win_shares": game.win_shares,
        }
        print_json(result | graded)
