import numpy as np
import pytest

from helpers import END, never_calls
from tsap_agents import evaluate, load
from tsap_env import IllegalActionError

NONE = {"memory": "none", "opponent_memory": "none"}


@pytest.mark.parametrize("players", range(2, 7))
def test_duplicate_deals_give_equal_players_exactly_equal_shares(players):
    result = evaluate("counter", "counter", players=players, games=301)
    assert result.games == players * result.deals >= 301
    assert result.win_share == pytest.approx(1 / players, abs=1e-6)
    assert result.ci_high - result.ci_low < 5 / result.deals
    assert result.call_rate == pytest.approx(1 / players)


def test_the_two_sides_of_a_match_add_up():
    one, two = evaluate("counter", "hasty", games=9_000), evaluate("hasty", "counter", games=9_000)
    assert one.win_share + two.win_share == pytest.approx(1)
    assert one.mean_score < two.mean_score


def test_intervals_cover_the_truth_about_95_times_in_100():
    truth = evaluate("hasty", "threshold", games=200_000, seed=1_000).win_share
    results = [evaluate("hasty", "threshold", games=400, seed=seed) for seed in range(300)]
    assert 0.91 <= np.mean([result.ci_low <= truth <= result.ci_high for result in results]) <= 0.985


def test_calls_are_counted():
    silent, hasty = (
        evaluate(never_calls, "hasty", games=50),
        evaluate("hasty", never_calls, games=50, rounds=2),
    )
    assert (silent.call_rate, silent.call_accuracy, silent.mean_call_turn) == (0, None, None)
    assert (hasty.call_rate, hasty.mean_call_turn) == (1, 1)
    single = evaluate("hasty", never_calls, games=400)
    assert single.win_share <= single.call_accuracy < single.win_share + 0.1  # They differ by half the ties.


def test_an_agent_may_leave_out_ids():
    class Plain:
        def act(self, observations, masks):
            return [never_calls(None, mask) for mask in masks]

    assert evaluate(Plain(), games=20).mean_score == evaluate(never_calls, games=20).mean_score


def test_an_illegal_action_is_an_error():
    with pytest.raises(IllegalActionError, match="action 14"):
        evaluate(lambda *_: END, games=2)


@pytest.mark.parametrize(
    ("make", "score"),
    [
        (lambda: evaluate("random", "counter", games=9_000, players=3, seed=4), 19.611333333333334),
        (
            lambda: evaluate(*(load("recurrent", seed=n, sample=True) for n in (0, 3)), games=60, **NONE),
            14.516666666666667,
        ),
    ],
)
def test_a_seed_plays_the_games_that_it_played_in_the_first_release(make, score):
    assert make().mean_score == pytest.approx(score)
