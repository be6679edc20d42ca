"""`advise` and `tsap advise`."""

import io
import json

import pytest

from tsap_agents import advise, load
from tsap_agents._cli.main import main
from tsap_env import Game, Rules, text

OPENING = "you: first\nyou: see 9 2\npile 0\n"


@pytest.mark.parametrize("rules", [Rules(), Rules(players=3, wrong_call_penalty=5)], ids=["two", "three"])
def test_the_advice_is_the_move_of_champion_search_in_the_same_game(rules):
    search, game = load("champion-search", rules), Game(rules, seed=11)
    while not game.done:
        action = game.ask(search if game.player == 1 else "counter")
        if game.player == 1:
            advice = advise(text.transcript(game, 1), rollouts=128)
            assert advice[0].action == action
            assert {move.name: move.action for move in advice} == text.moves(game)
            chances = [move.chance for move in advice]
            assert chances == sorted(chances, reverse=True)
        game.step(action)


def test_the_chances_tell_a_good_move_from_a_bad_one():
    chances = {move.name: move.chance for move in advise(OPENING, rollouts=2_000)}
    assert 1 > chances["take 1"] > chances["take 4"] + 0.1 > 0.4


@pytest.mark.parametrize("rest", ["draw", "take 1\nend"])
def test_there_is_no_advice_unless_you_are_to_choose(rest):
    with pytest.raises(ValueError, match=r"no move to advise on\. Wh"):
        advise(OPENING + rest)


@pytest.fixture
def tsap(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, typed=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return main(["advise", *arguments]), "".join(capsys.readouterr())

    return run


def test_the_terminal_asks_refuses_undoes_saves_and_goes_on(tsap, tmp_path):
    code, said = tsap("--wrong-call-penalty", "5", typed="ryzhik\n9 2\n1\nundo\n0\nkeep 7\nkeep 2\nquit\n")
    assert code == 0
    assert '"7" is not a slot' in said
    saved = tmp_path / "tsap-game.txt"
    assert saved.read_text().endswith("penalty: 5\nRyzhik: first\nyou: see 9 2\npile 0\nRyzhik: keep 2\n")
    code, said = tsap("tsap-game.txt", "--lang", "ru", typed="1\nконец\n")
    assert said.index("Какая карта идёт в сброс") < said.index("%  взять 1") < said.index("%  тянуть")
    assert json.loads(tsap("tsap-game.txt", "--json")[1])[0]["name"] == "take 1"


def test_a_typed_file_is_read_in_any_encoding_and_a_bad_one_is_left_alone(tsap, tmp_path):
    (tmp_path / "good.txt").write_bytes(OPENING.upper().replace("\n", " \r\n").encode("utf-16"))
    assert json.loads(tsap("good.txt", "--json")[1]) == [move._asdict() for move in advise(OPENING)]
    (tmp_path / "bad.txt").write_text(OPENING + "take 1 8\n")
    code, said = tsap("bad.txt", typed="undo\n")
    assert code == 2
    assert 'line 4, "take 1 8": by the earlier lines, that card is the 9' in said
    assert (tmp_path / "bad.txt").read_text().endswith("take 1 8\n")
