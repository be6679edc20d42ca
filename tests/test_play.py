"""`tsap play` and `tsap replay`."""

import json
import sys
from pathlib import Path

import pytest
from PIL import Image

from helpers import CALL, DISCARD, DRAW, END, FIXTURES, SWAP, TAKE, play, stacked
from tsap_agents._cli.menu import Menu
from tsap_env import Game, Record, encode_action
from tsap_env._show.phrases import Words


@pytest.mark.parametrize(
    ("players", "actions", "typed", "expected"),
    [
        (2, [], "draw", DRAW),
        (2, [], "Take slot 2", TAKE + 2),
        (2, [], "2\n3", TAKE + 3),
        (2, [], "ВЗЯТЬ 1", TAKE + 1),
        (2, [], "darw\n\n99\ncall\ntake 4\ntake -1\ntake\nx\n0", TAKE),
        (2, [DRAW], "swap 1 3", encode_action("swap", 1, 1, 3)),
        (2, [DRAW], "swap 1 1 3", encode_action("swap", 1, 1, 3)),
        (3, [DRAW], "swap 1 0 3\nswap 1 2\n3", encode_action("swap", 1, 2, 3)),
        (2, [DRAW], "dis", DISCARD),
        (2, [DRAW, DISCARD], "1", END),
        (2, [DRAW, DISCARD], "Цап-Царапыч!", CALL),
    ],
)
def test_moves_are_read_from_words_or_the_menu(players, actions, typed, expected, monkeypatch):
    game, lines = play(stacked([(1, 2, 3, 4)] * players, 5, [SWAP]), *actions), typed.split("\n")
    monkeypatch.setattr("builtins.input", lambda _: lines.pop(0))
    assert Menu(game.view(0), game.legal_actions(), Words(), print).ask() == expected
    assert lines == []


@pytest.mark.parametrize(
    "flags", [[], ["counter", "hasty", "--rounds", 2, "--open-cards", "--seat", 1, "--lang", "ru"]]
)
def test_a_whole_game_is_played_and_recorded(flags, tsap):
    code, out, _ = tsap("play", *flags, "--seed", 3, "--out", "game.json", typed="1\n2\n" * 500)
    record = Record.load("game.json")
    assert code == 0
    assert record.replay().done
    assert record.transcript(*((1, "ru") if flags else (0, "en"))).splitlines()[-1] in out
    assert "\x1b" not in out
    assert "already exists" in tsap("play", "--out", "game.json")[2]


def test_cards_are_hidden_again_unless_assisted(tsap):
    def own_rows(*flags):
        out = tsap("play", "counter", "--seed", 3, *flags, typed="draw\n")[1]
        return [line.count("?") for line in out.splitlines() if line.startswith("seat 0   [")]

    assert (own_rows(), own_rows("--assist")) == ([2, 4], [2, 2])


def test_a_terminal_is_wiped_after_each_move(tsap, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "\x1b[3J" in tsap("play", "counter", "--seed", 3, typed="draw\n")[1]


def test_a_hint_gives_preferences_and_a_chance_and_leaving_saves(tsap):
    code, out, _ = tsap("play", "--seed", 3, "--out", "game.json", typed="hint\ndarw\ndraw\n")
    assert code == 0
    assert all(
        text in out for text in ("%  draw", "chance of winning", 'Did you mean "draw"', "left the game")
    )
    assert Record.load("game.json").replay().hands == Game(seed=3).hands


def test_ctrl_c_leaves_cleanly(tsap, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("builtins.input", interrupt)
    code, out, _ = tsap("play", "counter", "--out", "game.json", "--json")
    assert (code, json.loads(out)["done"], Path("game.json").exists()) == (0, False, True)


def test_replay_tells_and_animates(tsap):
    path = FIXTURES / "playthroughs" / "two_players.json"
    assert tsap("replay", path, "--seat", 1)[1] == Record.load(path).transcript(1) + "\n"
    tsap("replay", path, "--out", "game.gif", "--lang", "ru")
    with Image.open("game.gif") as gif:
        assert gif.n_frames > len(Record.load(path).actions)
