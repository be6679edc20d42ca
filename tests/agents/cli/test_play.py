"""`tsap play` and `tsap replay`."""

import io
import json
import re
import sys
from pathlib import Path

import pytest
from PIL import Image

from helpers import CALL, DISCARD, DRAW, END, FIXTURES, SWAP, TAKE, play, stacked
from tsap_agents._cli.language import Words
from tsap_agents._cli.menu import Menu
from tsap_env import Game, Record, encode_action
from tsap_env.text import move_name


@pytest.mark.parametrize(
    ("players", "actions", "typed", "expected"),
    [
        (2, [], "draw", DRAW),
        (2, [], "Take slot 3", TAKE + 2),
        (2, [], "2\n4", TAKE + 3),
        (2, [], "ВЗЯТЬ 2", TAKE + 1),
        (2, [], "darw\n\n99\ncall\ntake 0\ntake 5\ntake -1\ntake\nx\n1", TAKE),
        (2, [DRAW], "swap 2 4", encode_action("swap", 1, 1, 3)),
        (2, [DRAW], "swap 2 Ryzhik 4", encode_action("swap", 1, 1, 3)),
        (3, [DRAW], "swap 2 3 4\nswap 2 дымка\n4", encode_action("swap", 1, 2, 3)),
        (3, [DRAW], "swap 2 4\nmurka\ndy", encode_action("swap", 1, 2, 3)),
        (3, [DRAW], "1\n2\n2\n4", encode_action("swap", 1, 2, 3)),
        (2, [DRAW], "dis", DISCARD),
        (2, [DRAW, DISCARD], "1", END),
        (2, [DRAW, DISCARD], "Цап-Царапыч!", CALL),
    ],
)
def test_moves_are_read_from_words_or_the_menu(players, actions, typed, expected, monkeypatch):
    game, lines = play(stacked([(1, 2, 3, 4)] * players, 5, [SWAP]), *actions), typed.split("\n")
    monkeypatch.setattr("builtins.input", lambda _: lines.pop(0))
    assert Menu(game.view(0), game.legal_actions(), Words(), {}).ask() == expected
    assert lines == []


@pytest.mark.parametrize(("players", "language"), [(2, "en"), (6, "en"), (6, "ru")])
def test_a_move_is_spelt_as_it_can_be_typed(players, language, monkeypatch):
    game, words = play(stacked([(n,) * 4 for n in range(players)], 9, [SWAP]), DRAW), Words(language)
    for action in game.legal_actions():
        monkeypatch.setattr("sys.stdin", io.StringIO(move_name(action, players, language=words.language)))
        assert Menu(game.view(0), game.legal_actions(), words, {}).ask() == action


@pytest.mark.parametrize(
    "flags",
    [[], ["counter", "hasty", "--rounds", 2, "--open-cards", "--seat", 1, "--lang", "ru", "--no-review"]],
)
def test_a_whole_game_is_played_and_recorded(flags, tsap):
    code, out, _ = tsap("play", *flags, "--seed", 3, "--out", "game.json", typed="1\n2\n" * 500)
    record = Record.load("game.json")
    assert code == 0
    assert record.replay().done
    assert ("Рыжик (counter), Дымка (hasty)" if flags else "Ryzhik (champion)") in out
    assert not re.search(r"seat \d|игрок \d|slot 0|мест[оеа] 0", out)
    assert ("Clear mistakes" in out, "Явных ошибок" in out) == (not flags, False)
    assert "\x1b" not in out
    assert "already exists" in tsap("play", "--out", "game.json")[2]


def test_cards_are_hidden_again_unless_assisted(tsap):
    def own_rows(*flags):
        out = tsap("play", "counter", "--seed", 3, *flags, typed="draw\n")[1]
        return [line.count("?") for line in out.splitlines() if line.startswith("You ") and "[" in line]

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


def test_a_player_is_told_the_house_rules_a_last_turn_and_a_penalty(tsap, monkeypatch):
    def dealt(*_):
        return stacked([(0, 0, 1, 1), (5, 6, 7, 8)], 9, [9, 9, 9], rounds=2, wrong_call_penalty=10)

    monkeypatch.setattr("tsap_agents._cli.play_command.Game", dealt)
    out = tsap("play", "hasty", typed="draw\ndiscard\nend\ndraw\ndiscard\n")[1]
    told = "wrong call costs 10", "Ryzhik calls", "Your last turn", "Ryzhik: 26 + 10", "round 2:"
    places = [out.index(text) for text in told]
    assert places == sorted(places)


def test_the_rules_are_told_with_the_house_rules(tsap):
    out = tsap("play", "counter", "--wrong-call-penalty", 7, "--earliest-call", 3, typed="rules\n")[1]
    assert "before their turn 3" in out
    assert ("lowest sum wins" in out, "wrong call costs 7" in out, "outer cards lie" in out) == (
        True,
        True,
        False,
    )
    assert "заглядывать нельзя" in tsap("play", "counter", "--lang", "ru", typed="правила\n")[1]


@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (
            ["play", "champion-v1", "--max-turns", 7],
            "предупреждение: агент champion-v1 обучен для max_turns=50, а не 7",
        ),
        (["play", "counter", "--assist", "--memory", "none"], "не действует"),
        (["play", "counter", "--out", "1.json"], "ошибка: файл 1.json уже существует"),
        (["play", "counter", "--seat", 2], "нужно целое число от 0 до 1"),
        (["play", "countr"], "неизвестный агент 'countr'. Может быть, 'counter'?"),
        (["play", "counter", "hasty", "--players", 4], "при 4 игроках их 3"),
        (["replay", "1.json", "--out", "2.gif"], "Записан файл 2.gif"),
        (["replay", "3.json"], "не удалось прочитать запись 3.json: нет такого файла"),
        (["review", "4.json"], "это не JSON"),
        (["review"], "укажите запись игры"),
    ],
)
def test_russian_covers_warnings_errors_and_notices(arguments, says, tsap):
    Record.of(Game()).save("1.json")
    Path("4.json").write_text("{")
    said = "".join(tsap(*arguments, "--lang", "ru")[1:])
    assert says in said
    assert not re.search(r"\b(the|is|was|not|error|warning|Wrote)\b", said)
