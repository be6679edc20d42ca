import numpy as np
import pytest

from helpers import never_calls
from tsap_agents import call_values, cross, evaluate, load
from tsap_env import Rules


@pytest.mark.parametrize(
    ("name", "memory"), [("counter", "perfect"), ("champion", "perfect"), ("recurrent", "none")]
)
def test_crossing_an_agent_with_itself_changes_nothing(name, memory):
    agent = load(name)
    crossed, plain = (evaluate(one, games=600, memory=memory) for one in (cross(agent, agent), agent))
    assert (crossed.win_share, crossed.call_rate) == (plain.win_share, plain.call_rate)


def test_crossing_takes_the_calls_of_one_and_the_cards_of_the_other():
    assert (
        evaluate(cross("threshold", "hasty"), games=600).mean_score == evaluate("hasty", games=600).mean_score
    )
    assert evaluate(cross("hasty", never_calls), games=100).call_rate == 0
    assert evaluate(cross("hasty", "search"), games=20).mean_call_turn > 1


@pytest.mark.parametrize(("name", "memory"), [("counter", "perfect"), ("recurrent", "none")])
def test_the_branch_that_was_taken_is_the_game_that_was_played(name, memory):
    chances = call_values(name, name, games=400, memory=memory, opponent_memory=memory, reward="margin")
    taken = np.where(chances["called"], chances["if_called"], chances["if_not"])
    # Against itself, a deal's two games are one game from both seats: one margin, with two signs.
    margins = [len(set(np.abs(taken[chances["deal"] == deal]))) for deal in range(200)]
    assert np.mean(np.array(margins) == 1) > 0.98  # A network's rounding varies with the batch.
    assert (chances["if_called"] != chances["if_not"]).mean() > 0.5


def test_calling_pays_with_a_low_sum_and_costs_with_a_high_one():
    chances = call_values("counter", "threshold", Rules(players=3), games=6_000)
    gain = chances["if_called"] - chances["if_not"]
    assert gain[chances["own_sum"] <= 7].mean() > 0 > gain[chances["own_sum"] >= 18].mean()
    assert chances["turn"].min() == 1


def test_chances_with_an_extra_move_left_are_marked():
    assert 0.05 < call_values("counter", games=400)["has_extra_move"].mean() < 0.3
    without_take_two = Rules(deck=(5,) * 10 + (8, 7, 0))
    assert not call_values("counter", rules=without_take_two, games=400)["has_extra_move"].any()
