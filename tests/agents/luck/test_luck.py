import warnings
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import plain_luck
from helpers import DRAW, FIXTURES, VARIANTS, never_calls
from tsap_agents import LuckModel, compare, evaluate, tournament
from tsap_agents._luck.equity import MatchEquity
from tsap_agents._luck.luck import _recent_sheets
from tsap_env import CODES, Action, Batch, Event, Game, Rules, replay_chance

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


@pytest.mark.parametrize("players", range(2, 7))
@pytest.mark.parametrize("points", [False, True])
def test_the_compiled_model_gives_the_plain_ones_luck(players, points):
    batch = played(Rules(players=players, open_cards=players == 3), 10)
    cards = replay_chance(batch.rules, batch.seeds, batch.actions).cards
    for model in LuckModel.shipped(players), LuckModel.random(players, widths=(150, 7)):
        expected = plain_luck.card_luck(model, cards, batch.rules, points)
        np.testing.assert_allclose(model.luck(cards, batch.rules, points), expected, atol=1e-4)


def test_a_showdown_is_told_with_the_cards_that_nobody_saw_back_among_the_numbers():
    batch, unseen_cards = Batch(size=200, players=3, history=True, autoreset=False), 0
    while len(rows := np.flatnonzero(~batch.dones)):
        seen = batch.seen
        actions = batch.ask("hasty", rows)
        batch.step(actions, rows)
        shown = batch.showdowns
        rounds = replay_chance(batch.rules, batch.seeds[shown.rows], batch.actions[shown.rows]).rounds
        for one, row, hands, numbers, caller in zip(rounds, *shown[:4], strict=True):
            is_open = one["hands"][:3] < 0
            unseen = Counter(hands[is_open].tolist())
            assert is_open[hands > 9].all() and (one["hands"][:3] == hands)[~is_open].all()
            assert one["numbers"].tolist() == [numbers[card] + unseen[card] for card in range(10)]
            assert (one["caller"], one["sums"][:3].tolist()) == (
                caller,
                batch.hands[row].sum(axis=1).tolist(),
            )
            if actions[rows == row] == Action.DISCARD:  # That move shows no card.
                assert (is_open == ~seen[row] | (hands > 9)).all()
                unseen_cards += (~seen[row]).sum()
    assert unseen_cards > 50


def test_a_showdowns_expected_outcome_is_the_mean_over_all_its_draws():
    rules = Rules(deck=(7, 0, 0, 0, 7, 0, 0, 0, 0, 7, 2, 2, 2), wrong_call_penalty=6)
    batch, errors = played(rules, 150), []
    for one in replay_chance(rules, batch.seeds, batch.actions).rounds:
        mean = 0
        for sums, chance in plain_luck.possible_sums(one["hands"][:2], one["numbers"]):
            scores, wins = plain_luck.score(rules, sums, one["caller"])
            mean += chance * np.array([plain_luck.shares_of(-scores), scores / 10, wins])
        errors.append(np.array(one["expected"].tolist())[:, :2] / [[1], [10], [1]] - mean)
    assert standard_scores(np.array(errors)).max() < 3.5
    assert np.std(errors) < 0.05


def past_rounds(rules):
    batch = played(Rules(players=rules.players), 4)
    rounds = replay_chance(batch.rules, batch.seeds, batch.actions).rounds
    return rounds, [(one["sums"][: rules.players].astype(int), one["caller"]) for one in rounds]


@pytest.mark.parametrize(
    ("rules", "rounds", "totals", "wins"),
    [
        (Rules(target_points=50, wrong_call_penalty=10), 2, (30, 24), (1, 1)),
        (Rules(target_points=50), 3, (51, 50), (1, 2)),
        (Rules(players=3, rounds=4, wrong_call_penalty=10), 1, (9, 14, 11), (1, 0, 0)),
        (Rules(players=3, target_wins=3), 2, (9, 40, 20), (0, 1, 1)),
    ],
)
def test_match_equity_is_the_mean_over_all_later_rounds(rules, rounds, totals, wins):
    past, plain_past = past_rounds(rules)
    sheets = np.full(400, rounds), np.tile(totals, (400, 1)), np.tile(wins, (400, 1))
    shares = MatchEquity(rules, past).win_shares(*sheets, seeds=np.arange(400))
    expected = plain_luck.match_equity(rules, plain_past)(rounds, totals, wins)
    assert shares.mean(axis=0) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("rules", "outcome", "rounds"),
    [
        (Rules(target_wins=3), "wins", 1),
        (Rules(rounds=4), "scores", 2),
        (Rules(players=3, rounds=3), "scores", 0),
    ],
)
def test_the_slopes_of_match_equity_say_how_a_round_moves_the_win(rules, outcome, rounds):
    batch = played(rules, 3_000, "counter")
    chosen = replay_chance(rules, batch.seeds, batch.actions).rounds
    chosen = chosen[chosen["round"] == rounds]
    outcomes = chosen["actual"][outcome][:, : rules.players]
    moves = np.einsum(
        "rso,ro->rs", MatchEquity.of_counter(rules).slopes(chosen), outcomes - outcomes.mean(axis=0)
    )
    assert np.abs(moves.sum(axis=1)).max() < 1e-6
    assert np.polyfit(moves.ravel(), batch.scores.win_shares.ravel(), 1)[0] == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize(
    ("seeds", "actions"), [([1], [[15]]), ([1], [[99]]), ([1, 2], [[0]]), ([1], [[0.5]])]
)
def test_actions_that_do_not_fit_are_refused(seeds, actions):
    with pytest.raises(ValueError, match="action"):
        replay_chance(None, seeds, actions)


@pytest.mark.parametrize("seeds", [[1.5], [-1], np.array([-1])])
def test_a_seed_is_never_rounded_or_wrapped(seeds):
    with pytest.raises(ValueError, match="seed must be a whole number"):
        replay_chance(None, seeds, [[DRAW]])


@pytest.mark.parametrize("rules", [RESHUFFLING, Rules(earliest_call=6), *VARIANTS[:2], VARIANTS[3]])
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


def test_a_game_of_one_round_is_corrected_alike_under_any_target():
    plain, to_a_win = (
        evaluate("hasty", games=200, correct_luck=True, rounds=1, target_wins=n) for n in (None, 1)
    )
    assert plain == replace(to_a_win, conditions="standard")


def test_a_model_must_fit():
    for wrong, cause in (LuckModel.random(3), "for 3 players"), ("yes", "True, False or"):
        with pytest.raises(ValueError, match=cause):
            evaluate("hasty", correct_luck=wrong)
    with pytest.raises(ValueError, match="shapes"):
        LuckModel(3, LuckModel.random(2).layers)
    cards = replay_chance(Rules(players=3), [7], [[DRAW]]).cards
    for wrong, cause in (cards, "more than 2 players"), (list(cards), "an array of rows"):
        with pytest.raises(ValueError, match=cause):
            LuckModel.random(2).luck(wrong, Rules())


def test_a_stored_model_gives_the_luck_that_it_gave(tmp_path):
    model = LuckModel.load(FIXTURES / "luck_model_v1.safetensors")
    assert evaluate("hasty", games=20, correct_luck=model).luck == pytest.approx(-0.087629, abs=1e-5)
    model.save(tmp_path / "again")
    assert LuckModel.load(tmp_path / "again").layers[0][0].tolist() == model.layers[0][0].tolist()
    (tmp_path / "again").write_bytes(b"damaged")
    with pytest.raises(ValueError, match="damaged"):
        LuckModel.load(tmp_path / "again")


def test_the_work_of_correcting_a_match_is_linear_in_its_length(monkeypatch):
    slopes, rounds_played_out = MatchEquity.slopes, {}

    def counting(self, events):
        length = self._rules.round_limit
        sheets = {(event["round"], *event["totals"]) for event in events}
        rounds_played_out[length] = sum(length - int(sheet[0]) for sheet in sheets)
        return slopes(self, events)

    monkeypatch.setattr(MatchEquity, "slopes", counting)
    for length in 250, 1_000:
        evaluate("hasty", "counter", games=2, rounds=length, correct_luck=True)
    assert 3 < rounds_played_out[1_000] / rounds_played_out[250] < 5


@pytest.mark.parametrize("rules", [Rules(rounds=100), Rules(target_points=1_200), Rules(target_wins=40)])
def test_a_long_match_takes_its_weights_from_a_recent_sheet_of_the_same_game(rules):
    batch = Batch(rules, 3, history=True, autoreset=False)
    batch.play("hasty")
    rounds = replay_chance(rules, batch.seeds, batch.actions).rounds
    sheets = _recent_sheets(rules, rounds)
    ages = rounds["round"] - sheets["round"]
    assert (sheets["game"] == rounds["game"]).all()
    assert ages.min() == ages[-1] == 0 < ages.max() < 8
