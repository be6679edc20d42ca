"""`tsap play`."""

import contextlib
import secrets
import sys
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from tsap_agents._cli.console import print_json
from tsap_agents._cli.menu import PHRASES, Menu
from tsap_agents._cli.options import RULE_OPTIONS, Settings, shared
from tsap_agents._players.loading import load, load_opponents
from tsap_agents._support.folders import new_file
from tsap_agents._training.settings import rules_from
from tsap_env import Game, Record
from tsap_env._records.narration import Narrator
from tsap_env._show.phrases import Words
from tsap_env._show.scene import Scene
from tsap_env._show.text import draw_text
from tsap_env._support.checks import whole_number
from tsap_env.bots import ask

OPTIONS = {
    "agents": "your opponents: one for all the other seats, or one for each, clockwise (default: champion)",
    "against": "the same, with commas between them",
    "opponents": "the same as --against",
    "seat": "your seat; seat 0 moves first (default: 0)",
    "assist": "keep the cards that you have seen face up",
    "memory": "what the table remembers for you (default: none, or perfect with --assist)",
    "lang": "en or ru (default: en)",
    "seed": "the deal (default: a new one)",
    "out": "a new file for the game's record, saved after each of your moves",
    "json": "play on standard error, and print the result as JSON",
    **shared("opponent_memory"),
    **RULE_OPTIONS,
}
_CLEAR_SCREEN_AND_SCROLLBACK = "\033[H\033[2J\033[3J"
_HINTS = 3


class _Session:
    def __init__(self, settings: Settings) -> None:
        named = settings.get("agents") or settings.get("against") or settings.get("opponents") or ["champion"]
        rules = rules_from({"players": len(named) + 1} | settings)
        seed, opponent_memory = (
            settings.get("seed", secrets.randbits(32)),
            settings.get("opponent_memory", "perfect"),
        )
        self.language = settings.get("lang", "en")
        self.words = Words(self.language)
        self.seat = whole_number("seat", settings.get("seat", 0), 0, rules.players - 1)
        self.out = new_file(Path(settings["out"])) if "out" in settings else None
        memory = "perfect" if settings.get("assist") else settings.get("memory", "none")
        self.hides = memory != "perfect" and sys.stdout.isatty()
        self.game = Game(
            rules, seed, [memory if seat == self.seat else opponent_memory for seat in range(rules.players)]
        )
        self.recalled = Game(rules, seed)  # The same game with perfect memory, for hints.
        self.narrator = Narrator(self.game, self.seat, self.language)
        self.opponents = load_opponents(named, rules, seed, opponent_memory)

    def play(self) -> None:
        print(
            self.words("welcome", PHRASES, who=self.words.seat(self.seat)),
            self.words("help", PHRASES),
            sep="\n",
        )
        print("", *self.narrator.opening(), sep="\n")
        while (seat := self.game.player) is not None:
            action = self._ask_person() if seat == self.seat else self._ask_agent(seat)
            print(*self.narrator.step(action), sep="\n")
            self.recalled.step(action)
        self._show_table()

    def save(self) -> None:
        if self.out is not None:
            Record.of(self.game).save(self.out)

    def _show_table(self) -> None:
        print("", draw_text(Scene.of(self.game, self.seat, self.language)), "", sep="\n")

    def _ask_person(self) -> int:
        self.save()
        self._show_table()
        action = Menu(self.game.view(self.seat), self.game.legal_actions(), self.words, self._hint).ask()
        print(_CLEAR_SCREEN_AND_SCROLLBACK if self.hides else "\n", end="")
        return action

    def _ask_agent(self, seat: int) -> int:
        agent = self.opponents[(seat - self.seat) % self.game.rules.players - 1]
        return int(
            ask(
                agent,
                self.game.observe(seat)[None],
                self.game.action_mask(seat)[None],
                np.array([seat]),
                None,
            )[0]
        )

    @cached_property
    def _adviser(self) -> Any:
        return load("champion", self.game.rules)

    def _hint(self, menu: Menu) -> None:
        game, players = self.recalled, self.game.rules.players
        (logits,), (value,) = self._adviser._assess(
            game.observe(self.seat)[None], game.action_mask(self.seat)[None], None, None
        )
        odds = softmax(logits)
        print(self.words("advice", PHRASES))
        for action in sorted(game.legal_actions(), key=lambda action: -odds[action])[:_HINTS]:
            print(f"  {odds[action]:>4.0%}  {menu.spell(action)}")
        print(self.words("chance", PHRASES, chance=np.clip((value * (players - 1) + 1) / players, 0, 1)))


def run(settings: Settings) -> None:
    with contextlib.redirect_stdout(sys.stderr if settings.get("json") else sys.stdout):
        session = _Session(settings)
        try:
            session.play()
        except (EOFError, KeyboardInterrupt):
            print("", session.words("bye", PHRASES), sep="\n")
        session.save()
        if session.out is not None:
            print(session.words("saved", PHRASES, path=session.out))
    if settings.get("json"):
        game = session.game
        print_json(
            {"seat": session.seat, "done": game.done, "totals": game.totals, "win_shares": game.win_shares}
        )
