"""The quiz."""

import itertools
import json
import zlib
from collections import Counter

import numpy as np
import pytest

from helpers import FIXTURES
from tsap_agents import TextAgent, quiz
from tsap_agents._cli.main import main
from tsap_agents._text.quiz import QUIZ_FILE, read_quiz
from tsap_env import Game, IllegalActionError, Rules


def game_of(item):
    game = Game(seed=item.seed)
    for action in item.actions:
        game.step(action)
    return game


def test_the_shipped_quiz_is_frozen_and_its_first_block_has_the_whole_mix():
    _, items = read_quiz(QUIZ_FILE)
    assert zlib.crc32(repr([tuple(item) for item in items]).encode()) == 1520298070
    assert len({item.seed for item in items}) == 480
    first, everywhere = (Counter((item.kind, item.seen) for item in part) for part in (items[:24], items))
    assert everywhere == {group: 20 * count for group, count in first.items()}


def test_the_stored_format_still_opens():
    rules, items = read_quiz(FIXTURES / "quiz_1.json")
    assert rules == Rules()
    assert (
        [len(item.values) for item in items] == [len(game_of(item).legal_actions()) for item in items] != []
    )


def test_it_ranks_agents_as_their_games_do():
    results = [quiz(name) for name in ("champion", "counter", "threshold", "random")]
    assert all(better.ci_high < worse.ci_low for better, worse in itertools.pairwise(results))


def test_regret_is_the_value_lost_against_the_best_move():
    _, items = read_quiz(QUIZ_FILE)
    result = quiz(lambda observation, mask: int(mask.argmax()), positions=24)
    lost = [max(item.values) - item.values[0] for item in items[:24]]
    assert result.regret == pytest.approx(np.mean(lost))
    assert result.by_kind["calling"].regret == pytest.approx(np.mean(lost[6:9] + lost[15:18] + lost[21:]))
    assert result.by_age["this turn"].regret == pytest.approx(np.mean(lost[::3]))


def test_forgetting_costs_most_where_the_deciding_card_is_old():
    recent, _, old = quiz("counter", memory="none").by_age.values()
    assert recent.ci_high < old.ci_low


def test_an_agent_with_a_memory_is_shown_its_earlier_decisions():
    recurrent, forgetful = (quiz(name, memory="none", positions=96) for name in ("recurrent", "counter"))
    assert recurrent.ci_high < forgetful.ci_low


def test_a_text_agent_is_asked_once_a_position_and_told_the_whole_past():
    agent = TextAgent(lambda messages: "no idea", retries=0)
    quiz(agent, positions=24, memory="none")
    assert agent.decisions == len(agent.conversations) == 24
    assert all("you see the" in chat.messages[1]["content"] for chat in agent.conversations)


def test_an_illegal_answer_is_an_error():
    with pytest.raises(IllegalActionError, match="position 0"):
        quiz(lambda observation, mask: int(mask.argmin()), positions=24)


def test_the_command_scores_a_text_agent_and_saves_its_conversations(tmp_path, monkeypatch, capsys):
    (tmp_path / "ending_model.py").write_text(
        "import tsap_agents\nagent = tsap_agents.TextAgent(lambda _: 'end')"
    )
    monkeypatch.syspath_prepend(tmp_path)
    out = tmp_path / "chats.jsonl"
    assert main(["quiz", "ending_model:agent", "--positions", "24", "--json", "--out", str(out)]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["positions"], result["replaced"], result["by_kind"]["calling"]["positions"]) == (24, 15, 9)
    assert len(out.read_text().splitlines()) == 24
    assert main(["quiz", "counter", "--out", str(tmp_path / "other.jsonl")]) == 2
    assert main(["quiz", "counter", "--positions", "24"]) == 0
    assert "seen 3 or more turns ago" in capsys.readouterr().out
