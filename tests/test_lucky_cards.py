"""Training with the luck of the cards taken off the rewards."""

import numpy as np
import pytest
import torch

from tsap_agents import LuckModel, SelfPlayPPO, TrainConfig
from tsap_agents._luck import lucky_cards
from tsap_agents._luck.lucky_cards import LuckyCards
from tsap_agents.networks import Hidden, Inputs, SlotNetwork
from tsap_env import NUMBERS, Action, Batch, Event, Rules, bots, replay_chance

GAMES = [
    ({}, "win", None),
    ({"players": 3}, "win", "hasty"),
    ({"target_points": 30}, "win", None),
    ({"players": 3, "target_wins": 2, "open_cards": True}, "win", "counter"),
    ({"rounds": 2}, "margin", "counter"),
]


def played(fields, reward, opponents, rollouts, size=32):
    """`counter` moves for the learner. Returns the luck of the rollouts, joined, and what each step saw."""
    batch = Batch(size=size, reward=reward, opponents=opponents, history=True, autoreset=False, **fields)
    cards, agent = LuckyCards(batch, reward, opponents is not None), bots.make("counter", batch.rules)
    lucks, steps = [], []
    for length in rollouts:
        cards.begin()
        for _ in range(length):
            actions = batch.ask(agent)
            steps.append((actions, batch.step(actions).rewards, batch.showdowns))
            cards.restart_finished_games()
        lucks.append(cards.finish())
    return lucks[0]._make(map(np.concatenate, zip(*lucks, strict=True))), *zip(*steps, strict=True)


@pytest.mark.parametrize("game", GAMES)
def test_luck_does_not_depend_on_where_rollouts_end(game):
    whole, parts = played(*game, [60])[0], played(*game, [1, 7, 22, 30])[0]
    assert np.count_nonzero(whole.rewards) > 500
    np.testing.assert_allclose(parts.rewards, whole.rewards, atol=1e-4)
    np.testing.assert_array_equal(parts.hands, whole.hands)


@pytest.mark.parametrize("game", GAMES)
def test_each_showdown_gets_its_own_cards_and_those_that_nobody_saw_go_back_to_the_deck(game):
    luck, _, _, showdowns = played(*game, [20, 40])
    hands, numbers = (np.concatenate([getattr(one, name) for one in showdowns]) for name in luck._fields[1:])
    is_open = luck.hands < 0
    np.testing.assert_array_equal(luck.hands[~is_open], hands[~is_open])
    assert is_open[hands >= NUMBERS].all()
    unseen = ((hands[..., None] == np.arange(NUMBERS)) & is_open[..., None]).sum((1, 2))
    assert unseen.any()
    np.testing.assert_array_equal(luck.numbers, numbers + unseen)


@pytest.mark.parametrize("fields", [{}, {"players": 4, "rounds": 3}])
def test_luck_comes_in_the_step_that_shows_the_card(fields):
    luck, actions, _, _ = played(fields, "win", None, [40, 40])
    is_lucky, actions = luck.rewards.any(axis=2), np.array(actions)
    assert not is_lucky[np.isin(actions, (Action.END, Action.CALL, Action.DISCARD))].any()
    assert is_lucky[actions == Action.DRAW].mean() > 0.95  # A special that was put back is no chance.


@pytest.mark.parametrize("reward", ["win", "margin"])
def test_a_games_luck_is_that_of_its_cards_in_units_of_the_reward(reward):
    batch = Batch(size=1, players=3, history=True, autoreset=False)
    batch.play("counter")
    cards = replay_chance(batch.rules, batch.seeds, batch.actions).cards
    cards = cards[~np.isin(cards["event"], (Event.DEAL, Event.TURN_UP))]
    own = LuckModel.shipped(3).luck(cards, batch.rules, points=reward == "margin").sum(axis=0)
    expected = own * 3 / 2 if reward == "win" else (own.sum() - own) / 2 - own
    luck = played({"players": 3}, reward, None, [batch.actions.shape[1]], size=1)[0]
    np.testing.assert_allclose(luck.rewards.sum((0, 1)), expected, atol=1e-4)


@pytest.mark.parametrize("game", GAMES)
def test_luck_averages_zero(game):
    luck = played(*game, [48], size=512)[0].rewards.sum(axis=0)
    assert (np.abs(luck.mean(axis=0)) < 4 * luck.std(axis=0) / len(luck) ** 0.5).all()


@pytest.mark.parametrize("settings", [{}, {"rounds": 4}, {"reward": "margin", "opponents": "counter"}])
def test_the_advantages_are_less_noisy(settings):
    def spread(subtract_luck):
        config = TrainConfig(
            init="champion", num_envs=128, gae_lambda=1, subtract_luck=subtract_luck, **settings
        )
        rollout = SelfPlayPPO(config).learn(1)._learner.collectors[0].rollout
        return rollout.advantages[rollout.settled].std()

    assert spread(True) < 0.75 * spread(False)


def test_luck_does_not_depend_on_how_many_games_are_replayed_at_once(monkeypatch):
    whole = played(*GAMES[2], [30, 30])[0]
    monkeypatch.setattr(lucky_cards, "_ACTIONS_AT_ONCE", 200)
    for ours, theirs in zip(played(*GAMES[2], [30, 30])[0], whole, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("fields", [{"rounds": 31}, {"target_points": 500}, {"players": 6, "target_wins": 6}])
def test_a_long_match_keeps_its_luck_and_says_so(fields):
    with pytest.warns(UserWarning, match="over 30 rounds are trained on without subtract_luck"):
        model = SelfPlayPPO(TrainConfig(steps=64, **fields)).learn(1)
    with pytest.raises(ValueError, match="keep no history"):
        _ = model._learner.collectors[0].batch.actions


def test_subtract_luck_must_be_a_flag():
    with pytest.raises(ValueError, match="subtract_luck must be True or False"):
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
