import importlib

import numpy as np
import pytest

from helpers import ROOT, TAKE_TWO, never_calls, play, stacked
from tsap_agents import call_values, cross, evaluate, load
from tsap_agents._support.csv import read_csv
from tsap_env import Action, Batch, Rules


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


@pytest.mark.parametrize(("cards", "calls"), [("recurrent", "hasty"), ("champion-v1", "recurrent")])
def test_a_crossed_agent_is_assessed_as_it_plays(cards, calls):
    agent, twin, batch = cross(cards, calls), cross(cards, calls), Batch(size=64, memory="none")
    calls_made = 0
    for _ in range(20):
        probabilities, values = twin.assess(batch.observations, batch.masks, batch.ids, batch.starts)
        actions = batch.ask(agent)
        assert probabilities.argmax(axis=1).tolist() == actions.tolist()
        assert (probabilities * batch.masks).sum(axis=1) == pytest.approx(1, abs=1e-5)
        assert np.isfinite(values).all()
        calls_made += (actions == Action.CALL).sum()
        batch.step(actions)
    assert calls_made > 20
    assert not hasattr(cross("counter", "champion-v1"), "assess")


def test_a_crossing_of_agents_that_use_chance_draws_from_its_probabilities():
    agent, game = cross("random", "random"), play(stacked([(1, 2, 3, 4)] * 2, 5, [TAKE_TWO]), Action.DRAW)
    observations, masks = (one[None].repeat(6_000, axis=0) for one in (game.observe(0), game.action_mask(0)))
    expected = agent.assess(observations[:1], masks[:1]).probabilities[0]
    assert np.bincount(agent.act(observations, masks), minlength=32) / 6_000 == pytest.approx(
        expected, abs=0.02
    )


def test_in_a_match_each_chance_has_the_score():
    chances = call_values("hasty", "hasty", games=40, target_points=60, with_scores=True)
    assert chances["own_total"].min() == 0 < chances["own_total"].max() < 60
    assert (chances["own_wins"] + chances["rival_wins"] > 0).tolist() == (chances["own_total"] > 0).tolist()


@pytest.fixture
def run_study(tmp_path, monkeypatch):
    for room in "studies", "recipes":
        monkeypatch.syspath_prepend(ROOT / "experiments" / room)
    monkeypatch.chdir(tmp_path)

    def run(script, flags):
        monkeypatch.setattr("sys.argv", [script, *flags.split(), "--out", str(tmp_path)])
        importlib.import_module(script).main()

    return run


@pytest.mark.parametrize(
    ("script", "flags", "written"),
    [
        ("match_calls", "--agent counter --games 60", "match_calls.png"),
        ("bluff", "--agent counter --games 40", "bluff.csv"),
        ("strength_by_time", "--games 4 --steps 2000 --stock-steps 500 --seeds 1", "strength_by_time.png"),
        ("other_rules", "--agent hasty --games 2 --players 2", "other_rules.csv"),
        ("luck", "--agent counter --games 50", "luck_bias.csv"),
        ("interval_coverage", "--games 400 --repeats 1", "interval_coverage.csv"),
        ("objectives", "--game tiny --games 2 --steps 256 --seeds 2 --runs runs", "objectives.png"),
        ("search_strength", "--games 4 --rollouts 40,100", "search.png"),
        ("belief_quality", "--games 20", "belief_quality.csv"),
        ("train_luck", "--games 30", "luck-2.safetensors"),
    ],
)
@pytest.mark.slow
def test_each_study_runs_at_a_tiny_size(script, flags, written, run_study, tmp_path):
    run_study(script, flags)
    assert (tmp_path / written).stat().st_size > 100


@pytest.mark.slow
def test_a_hasty_player_makes_the_hopeless_calls_that_a_champion_avoids(run_study, tmp_path):
    run_study("hopeless_calls", "--agent hasty --games 400")
    hasty, champion = read_csv(tmp_path / "hopeless_calls.csv")
    assert float(hasty["call_rate"]) == 1 and float(champion["call_rate"]) < 0.2
