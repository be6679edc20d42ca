import warnings

import numpy as np
import pytest

from helpers import DRAW, FIXTURES, VARIANTS, never_calls
from tsap_agents import LuckModel, compare, evaluate, tournament
from tsap_env import CODES, Batch, Event, Game, Rules, replay_chance

RESHUFFLING = Rules(deck=(1,) * 10 + (4, 2, 4))


def played(rules, games, agent="threshold", against="counter"):
    batch = Batch(rules, games, 1, opponents=against, history=True, autoreset=False)
    batch.play(agent)
    return batch


def standard_scores(samples):
    return np.abs(samples.sum(axis=0)) / np.sqrt(np.square(samples).sum(axis=0) + 1e-9)


@pytest.mark.parametrize("rules", [RESHUFFLING, *VARIANTS[:5]])
def test_each_card_comes_with_the_odds_that_are_stated(rules):
    batch = played(rules, 20_000 if rules == RESHUFFLING else 1_500)
    cards, rounds = replay_chance(rules, batch.seeds, batch.actions)
    assert (cards["counts"][np.arange(len(cards)), cards["card"]] > 0).all()
    odds = cards["counts"] / cards["counts"].sum(axis=1, keepdims=True)
    for event in Event.DEAL, Event.TURN_UP, Event.DRAW, Event.PEEK, Event.KEEP, Event.TAKE:
        for turn in range(12):  # An error in one part of a round must not cancel one in another.
            chosen = (cards["event"] == event) & (cards["turn"] == turn)
            excess = np.bincount(cards["card"][chosen], minlength=CODES) - odds[chosen].sum(axis=0)
            deviation = np.sqrt((odds[chosen] * (1 - odds[chosen])).sum(axis=0))
            assert (np.abs(excess) <= 4 * deviation + 2).all(), (event, turn)
    for outcome in "shares", "scores", "wins":
        assert standard_scores(rounds["actual"][outcome] - rounds["expected"][outcome]).max() < 4
    totals = [
        np.bincount(rounds["game"], rounds["actual"]["scores"][:, seat]) for seat in range(rules.players)
    ]
    assert np.transpose(totals).tolist() == batch.scores.totals.tolist()


def test_a_special_that_was_put_back_is_no_chance():
    batch = played(RESHUFFLING, 200, never_calls, never_calls)
    cards = replay_chance(RESHUFFLING, batch.seeds, batch.actions).cards
    put_back = 0
    for row in range(200):
        events = batch.game(row).events(None)
        specials = sum(event.event == Event.TURN_UP for event in events) - 1
        draws = sum(event.event == Event.DRAW for event in events)
        assert ((cards["game"] == row) & (cards["event"] == Event.DRAW)).sum() == draws - specials
        put_back += specials
    assert put_back > 50


def test_a_position_holds_only_cards_that_somebody_has_seen():
    game, draw = Game(seed=7), replay_chance(None, [7], [[DRAW]]).cards[-1]
    assert (draw["card"], draw["top_discard"]) == (game.deck[0], game.discards[-1])
    assert draw["hands"][:2].tolist() == [[hand[0], -1, -1, hand[3]] for hand in game.hands]


@pytest.mark.parametrize(
    ("seeds", "actions"), [([1], [[15]]), ([1], [[99]]), ([1, 2], [[0]]), ([1], [[0.5]])]
)
def test_actions_that_do_not_fit_are_refused(seeds, actions):
    with pytest.raises(ValueError, match="action"):
        replay_chance(None, seeds, actions)


@pytest.mark.parametrize("rules", [RESHUFFLING, VARIANTS[0], VARIANTS[1], VARIANTS[3]])
@pytest.mark.parametrize("make", [LuckModel.shipped, LuckModel.random])
def test_luck_averages_zero_whatever_the_weights(rules, make):
    games = 6_000 if rules.round_limit == 1 else 600
    with warnings.catch_warnings(action="ignore"):
        result = evaluate(
            "counter", "threshold", rules, games=games, correct_luck=make(rules.players), per_game=True
        )
    luck = result.per_game["luck"].reshape(-1, rules.players)
    assert luck.std() > 0.05
    assert standard_scores(luck).max() < 3.5
    assert result.luck == pytest.approx(luck.mean(), abs=1e-6)


@pytest.mark.parametrize(("players", "gain"), [(2, 4), (4, 2)])
def test_the_same_games_give_a_narrower_interval(players, gain):
    plain, corrected = (
        evaluate("champion-v1", players=players, games=4_000, correct_luck=luck) for luck in (False, True)
    )
    assert (plain.luck, plain.luck_gain, plain.mean_score) == (None, None, corrected.mean_score)
    assert corrected.win_share + corrected.luck == pytest.approx(plain.win_share)
    assert corrected.luck_gain == pytest.approx(
        ((plain.ci_high - plain.ci_low) / (corrected.ci_high - corrected.ci_low)) ** 2
    )
    assert corrected.luck_gain > gain


def test_comparisons_tournaments_and_matches_gain_too():
    assert compare("counter", "threshold", games=3_000, correct_luck=True).luck_gain > 2
    assert tournament(["counter", "threshold"], games=3_000, correct_luck=True).luck_gain > 2
    for match in {"target_points": 50}, {"target_wins": 2}:
        assert evaluate("counter", "threshold", games=2_000, correct_luck=True, **match).luck_gain > 1.3


def test_it_says_when_it_does_not_help():
    wild = LuckModel(2, [(30 * weight, bias) for weight, bias in LuckModel.random().layers])
    with pytest.warns(UserWarning, match="does not help"):
        evaluate("counter", "threshold", games=1_000, correct_luck=wild)
    with warnings.catch_warnings(action="error"):
        assert evaluate("counter", "counter", games=1_000, correct_luck=True).win_share == pytest.approx(0.5)


def test_a_model_must_fit():
    for wrong, cause in (LuckModel.random(3), "for 3 players"), ("yes", "True, False or"):
        with pytest.raises(ValueError, match=cause):
            evaluate("hasty", correct_luck=wrong)
    with pytest.raises(ValueError, match="shapes"):
        LuckModel(3, LuckModel.random(2).layers)


def test_a_stored_model_gives_the_luck_that_it_gave(tmp_path):
    model = LuckModel.load(FIXTURES / "luck_model_v1.safetensors")
    assert evaluate("hasty", games=20, correct_luck=model).luck == pytest.approx(-0.087629, abs=1e-5)
    model.save(tmp_path / "again")
    assert LuckModel.load(tmp_path / "again").layers[0][0].tolist() == model.layers[0][0].tolist()
    (tmp_path / "again").write_bytes(b"damaged")
    with pytest.raises(ValueError, match="damaged"):
        LuckModel.load(tmp_path / "again")
