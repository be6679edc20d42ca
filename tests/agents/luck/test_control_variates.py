"""What training takes off its rewards, against plain versions written from the equations."""

from typing import NamedTuple

import numpy as np
import pytest
import torch

import plain_luck
from tsap_agents import LuckModel, TrainConfig, evaluate
from tsap_agents._luck.control_variates import ControlVariates
from tsap_agents._luck.equity import MatchEquity
from tsap_agents.networks import Hidden, Inputs, SlotNetwork
from tsap_env import Action, Batch, Event, GameTree, Rules, bots, replay_chance

TWO_NUMBERS = (9, 0, 0, 0, 0, 0, 0, 0, 0, 9, 1, 1, 1)  # Its showdowns are few enough to list.
ONE_ROUND = [
    (Rules(), "win", None),
    (Rules(players=3), "win", "hasty"),
    (Rules(players=3, rounds=2, wrong_call_penalty=5), "margin", "counter"),
    (Rules(deck=(1,) * 10 + (4, 2, 4), earliest_call=6), "win", None),  # It reshuffles.
]
MATCHES = [
    (Rules(target_points=30), "win", None),
    (Rules(players=3, target_wins=2, open_cards=True), "win", "counter"),
]


class Rollouts(NamedTuple):
    """Arrays that begin [step, game]."""

    paid: np.ndarray
    rewards: np.ndarray
    dones: np.ndarray
    seats: np.ndarray


def rollouts(rules, reward, opponents, lengths, *, cards=False, showdowns=False, size=16, agent="counter"):
    variates = ControlVariates(rules, reward, subtract_luck=cards, average_showdowns=showdowns)
    options = variates.batch_options(opponents is not None)
    batch, parts = Batch(rules, size, reward=reward, opponents=opponents, **options), []
    variates.follow(batch, opponents is not None)
    agent = bots.make(agent, rules)
    for seed, length in enumerate(lengths):
        variates.begin()
        steps = []
        for _ in range(abs(length)):
            steps.append((batch.seats, *batch.step(batch.ask(agent))[:2]))
            variates.after_step()
        seats, paid, dones = map(np.array, zip(*steps, strict=True))
        rewards = paid.copy()
        if length > 0:  # A negative length stands for a rollout that was cut short.
            variates.apply(rewards, dones, seats, seed)
        parts.append((paid, rewards, dones, seats))
    return Rollouts(*map(np.concatenate, zip(*parts, strict=True)))


def chance_by_step(rules, opponents, steps, size=16):
    """The same games, replayed whole around each step: the movers, and the new cards and rounds."""
    batch, agent = (
        Batch(rules, size, opponents=opponents, history=True, autoreset=False),
        bots.make("counter", rules),
    )
    for _ in range(steps):
        movers, rounds_before = batch.seats, batch.scores.rounds
        known = np.bincount(replay_chance(rules, batch.seeds, batch.actions).cards["game"], minlength=size)
        batch.step(batch.ask(agent))
        cards, rounds = replay_chance(rules, batch.seeds, batch.actions)
        games = cards["game"]
        is_new = np.arange(len(cards)) - games.searchsorted(games) >= known[games]
        # The deal, and what the others do in a round before the learner's first move, is charged to nobody.
        is_charged = ~np.isin(cards["event"], (Event.DEAL, Event.TURN_UP)) & (
            cards["round"] == rounds_before[games]
        )
        yield movers, cards[is_new & is_charged], rounds[rounds["round"] == rounds_before[rounds["game"]]]
        batch.reset(batch.dones)


@pytest.mark.parametrize(("rules", "reward", "opponents"), ONE_ROUND + MATCHES)
def test_each_cards_luck_is_taken_from_every_seat_in_the_step_that_showed_it(rules, reward, opponents):
    played = rollouts(rules, reward, opponents, [1, 7, 22, 30], cards=True)
    model, players, expected = LuckModel.shipped(rules.players), rules.players, played.paid.astype(float)
    points = reward == "margin" or rules.target_points is not None
    for step, (_, cards, _) in enumerate(chance_by_step(rules, opponents, 60)):
        luck = plain_luck.card_luck(model, cards, rules, points)
        if reward == "margin":
            luck = (luck.sum(axis=1, keepdims=True) - luck) / (players - 1) - luck
        elif rules.round_limit > 1:
            luck = np.einsum("cso,co->cs", MatchEquity.of_counter(rules).slopes(cards), luck)
        np.subtract.at(
            expected[step], cards["game"], luck * (players / (players - 1) if reward == "win" else 1)
        )
    assert np.count_nonzero(expected != played.paid) > 500
    np.testing.assert_allclose(played.rewards, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("fields", "reward", "opponents"),
    [({}, "win", None), ({"players": 3}, "win", "hasty"), ({"rounds": 2}, "margin", "counter")],
)
def test_a_showdown_pays_its_mean_over_the_cards_that_nobody_saw(fields, reward, opponents):
    rules = Rules(deck=TWO_NUMBERS, wrong_call_penalty=5, **fields)
    played = rollouts(rules, reward, opponents, [15, 25], showdowns=True)
    mean, variance = np.zeros((2, *played.paid.shape))
    for step, (_, _, rounds) in enumerate(chance_by_step(rules, opponents, 40)):
        for one in rounds:
            ways = plain_luck.possible_sums(one["hands"][: rules.players], one["numbers"])
            scores = [plain_luck.score(rules, sums, one["caller"])[0] for sums, _ in ways]
            rewards = np.array([plain_luck.reward_of(rules, reward, points) for points in scores])
            chances, at = [chance for _, chance in ways], (step, one["game"])
            mean[at] = chances @ rewards
            variance[at] = chances @ (rewards - mean[at]) ** 2
    errors, is_sure = played.rewards - mean, variance < 1e-9
    assert np.abs(errors[is_sure]).max() < 1e-4 and (~is_sure).sum() > 40
    # A mean of 24 draws keeps a 24th of the variance.
    assert np.square(errors).sum() == pytest.approx(variance.sum() / 24, rel=0.6)


@pytest.mark.parametrize("opponents", [None, "hasty"])
def test_in_a_match_each_round_is_an_episode_that_pays_the_equity_of_its_score_sheet(opponents):
    rules = Rules(deck=TWO_NUMBERS, rounds=3, wrong_call_penalty=9)
    played = rollouts(rules, "win", opponents, [60], showdowns=True)
    ends = [
        (step, one, None if opponents is None else int(movers[one["game"]]))
        for step, (movers, _, rounds) in enumerate(chance_by_step(rules, opponents, 60))
        for one in rounds
    ]
    past = []
    for _, one, learner in ends:
        first, caller = one["round"] if learner is None else learner, one["caller"]
        past.append((np.roll(one["sums"][:2], -first), caller if caller < 0 else (caller - first) % 2))
    equities = {learner: plain_luck.match_equity(rules, past, learner) for learner in (None, 0, 1)}
    expected, dones = np.zeros(played.paid.shape), np.zeros_like(played.dones)
    for step, one, learner in ends:
        for sums, chance in plain_luck.possible_sums(one["hands"][:2], one["numbers"]):
            totals = one["totals"][:2] + plain_luck.score(rules, sums, one["caller"])[0]
            expected[step, one["game"]] += chance * (
                2 * equities[learner](one["round"] + 1, tuple(totals), (0, 0)) - 1
            )
        dones[step, one["game"]] = True
    assert played.dones.tolist() == dones.tolist() and not played.rewards[~dones].any()
    assert (played.rewards - expected)[dones].std() < 0.12 < 0.5 < expected[dones].std()


@pytest.mark.parametrize("cards", [False, True])
def test_a_deck_that_runs_out_at_the_showdown_moves_no_mean(cards):
    rules = Rules(deck=(1,) * 10 + (0, 10, 0))  # Ten numbers and ten Peeks.
    played = rollouts(rules, "margin", "random", [64], cards=cards, showdowns=True, size=1_024)
    taken_off = np.take_along_axis(played.paid - played.rewards, played.seats[..., None], axis=2).sum(axis=0)
    assert abs(taken_off.mean()) < 4 * taken_off.std() / len(taken_off) ** 0.5


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:correct_luck does not help")
def test_training_and_evaluation_keep_the_exact_value_of_a_game_whose_deck_runs_out():
    rules, games = Rules(deck=(9, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 2, 0), max_turns=1), 2**16
    tree = GameTree(rules)
    leads = [
        tree.plan("counter", seat) @ tree.payoffs[seat] @ tree.plan("random", 1 - seat) for seat in (0, 1)
    ]
    result = evaluate("counter", "random", rules, games=200_000, correct_luck=True)
    assert result.win_share == pytest.approx(0.5 + np.mean(leads), abs=result.ci_high - result.ci_low)
    for cards in False, True:
        played = rollouts(rules, "win", "random", [6], cards=cards, showdowns=True, size=games)
        is_first_game = played.dones.cumsum(axis=0) - played.dones == 0
        returns = (played.rewards[:, np.arange(games), played.seats[0]] * is_first_game).sum(axis=0)
        assert abs(returns.mean() - 2 * np.mean(leads)) < 4 * returns.std() / games**0.5


@pytest.mark.parametrize("game", [ONE_ROUND[0], MATCHES[1]])
def test_a_rollout_that_was_cut_short_does_not_disturb_the_next(game):
    whole, cut = (rollouts(*game, lengths, cards=True).rewards for lengths in ([40], [-15, 25]))
    np.testing.assert_allclose(cut[15:], whole[15:], atol=1e-5)


@pytest.mark.parametrize("game", ONE_ROUND + MATCHES)
def test_luck_averages_zero(game):
    played = rollouts(*game, [48], cards=True, size=512)
    luck = (played.paid - played.rewards).sum(axis=0)
    assert (np.abs(luck.mean(axis=0)) < 4 * luck.std(axis=0) / len(luck) ** 0.5).all()


@pytest.mark.parametrize(
    "game", [ONE_ROUND[0], ONE_ROUND[2], (Rules(rounds=4), "win", None), (Rules(target_wins=2), "win", None)]
)
def test_a_games_return_is_less_noisy(game):
    played = rollouts(*game, [120], cards=True, size=256)
    is_first_game = played.dones.cumsum(axis=0) - played.dones == 0
    paid, corrected = ((rewards[..., 0] * is_first_game).sum(axis=0) for rewards in played[:2])
    assert corrected.std() < 0.93 * paid.std()


def test_a_match_of_any_length_has_its_luck_taken_off():
    played = rollouts(Rules(rounds=60), "win", None, [100] * 7, cards=True, size=2)
    assert np.count_nonzero((played.rewards - played.paid)[600:]) > 20 and not played.dones[:600].any()


def test_self_play_needs_no_history():
    assert not ControlVariates(Rules(), "win", True, True).batch_options(has_opponents=False)["history"]


def test_subtract_luck_must_be_a_flag():
    with pytest.raises(ValueError, match="subtract_luck must be"):
        TrainConfig(subtract_luck=LuckModel.shipped())


def test_a_batch_says_which_cards_anybody_has_seen():
    batch = Batch(size=8, players=3)
    assert (batch.seen == [True, False, False, True]).all()
    batch.step(np.full(8, Action.TAKE + 1))
    assert batch.seen[:, 0].tolist() == [[True, True, False, True]] * 8
    assert not batch.seen[:, 1:, 1:3].any()


@pytest.mark.parametrize("players", [2, 3, 6])
def test_the_built_in_critic_fits_any_table_and_reads_the_rivals_cards(players):
    network, batch = SlotNetwork(Rules(), critic_width=16), Batch(size=4, players=players)
    torch.nn.init.ones_(network.referee[-1].weight)

    def values(card):
        inputs, hands = Inputs(batch.rules, knowledge=batch.knowledge), torch.full((4, players, 4), 5)
        hands[:, -1] = card
        network(inputs)
        return network.critic(inputs, Hidden(hands, torch.zeros(4, 13), torch.from_numpy(batch.seen)))

    assert network.any_players
    assert (values(0) != values(5)).all()
