import numpy as np
import pytest

from helpers import (
    CALL,
    DISCARD,
    DRAW,
    END,
    KEEP,
    LOOK,
    MEMORIES,
    PEEK,
    SWAP,
    TAKE,
    VARIANTS,
    play,
    stacked,
    wander,
)
from tsap_agents import evaluate, load
from tsap_env import Game, Rules, bots, decode_observations, encode_action
from tsap_env._engine.setup import new_games
from tsap_env._games.logs import new_logs
from tsap_env._support.jit import kernel
from tsap_env.bots._determinize import determinize, rebuild_table


@kernel
def deal_to_fit(games, knowledge, bot, pool):
    fits = rebuild_table(games[0], knowledge[0])
    determinize(games[0], knowledge[0], bot[0], pool)
    return fits


def choice(name, game):
    seat = game.player
    return load(name, game.rules).act(game.observe(seat)[None], game.action_mask(seat)[None])[0]


@pytest.mark.parametrize("memory", MEMORIES)
@pytest.mark.parametrize("rules", VARIANTS)
@pytest.mark.parametrize("name", ["random", "hasty", "threshold", "counter"])
def test_bots_choose_legal_actions(name, rules, memory):
    game = Game(rules, 4, memory)
    assert all(choice(name, game) in game.legal_actions() for _ in wander(game, 4))


@pytest.mark.parametrize(
    ("own", "top", "draws", "actions", "expected"),
    [
        ((1, 0, 0, 8), 7, [], [], TAKE + 3),
        ((1, 9, 9, 2), 5, [], [], DRAW),
        ((1, 0, 0, 2), 9, [4], [DRAW], KEEP + 1),
        ((1, 9, 9, 2), 9, [5], [DRAW], DISCARD),
        ((1, 9, 9, 2), 9, [PEEK], [DRAW], LOOK + 1),
        ((1, 9, 9, 8), 9, [SWAP], [DRAW], encode_action("swap", 3, 1, 0)),
        ((0, 9, 9, 1), 9, [9], [DRAW, DISCARD], CALL),
        ((0, 0, 0, 2), 9, [9], [DRAW, DISCARD], END),
    ],
)
def test_threshold_plays_as_described(own, top, draws, actions, expected):
    assert choice("threshold", play(stacked([own, (5, 6, 7, 8)], top, draws), *actions)) == expected


@pytest.mark.parametrize("name", bots.NAMES)
def test_a_bot_keeps_to_a_mask_that_has_been_narrowed(name):
    rules, generator = Rules(players=3), np.random.default_rng(0)
    game, bot = Game(rules, 3), bots.make(name, rules)
    for _ in wander(game, 3, call_chance=0.05):
        observation, mask = game.observe(game.player)[None], game.action_mask(game.player)[None]
        while mask.sum() > 1:  # Take away its favourite, and now and then another.
            action = bot.act(observation, mask)[0]
            assert mask[0, action]
            mask[0, action if generator.random() < 0.7 else generator.choice(np.flatnonzero(mask))] = False
            if name == "search" and mask.sum() > 4:
                mask[0, np.flatnonzero(mask)[4:]] = False
        assert mask[0, bot.act(observation, mask)[0]]


def test_a_tuning_changes_counter_and_no_other_bot_takes_one():
    game = Game.from_position("0 0 0 0", phase="pause")
    assert game.ask(bots.make("counter")) == CALL
    assert game.ask(bots.make("counter", tuning=bots.Tuning(call_lead=99))) == END
    with pytest.raises(ValueError, match="only counter"):
        bots.make("threshold", tuning=bots.Tuning())


def test_hasty_calls_at_its_first_chance():
    assert evaluate("hasty", "threshold", games=200).mean_call_turn == 1


@pytest.mark.parametrize(("players", "share"), [(2, 0.54), (4, 0.28)])
def test_counter_beats_threshold(players, share):
    assert evaluate("counter", "threshold", players=players, games=20_000).ci_low > share


def test_bots_suffer_forgetting():
    assert evaluate("counter", "counter", games=4_000, memory="none").ci_high < 0.47


@pytest.mark.parametrize("name", ["counter", "search", "champion"])
def test_a_wrong_shape_or_an_empty_mask_never_reaches_a_kernel(name):
    agent, game = load(name), Game()
    with pytest.raises(ValueError, match="shape"):
        agent.act(game.observe(0), game.action_mask(0))
    with pytest.raises(ValueError, match="no action"):
        agent.act(game.observe(1)[None], game.action_mask(1)[None])


@pytest.mark.parametrize("memory", MEMORIES)
@pytest.mark.parametrize("rules", [VARIANTS[0], Rules(players=3, open_cards=True, max_turns=5), VARIANTS[-1]])
def test_search_decides_from_its_own_seats_knowledge_alone(rules, memory):
    game = Game(rules, 6, memory)
    for step, _ in zip(range(12), wander(game, 6), strict=False):
        assert (
            choice("search", game)
            == choice("search", game.resample(game.player, step))
            in game.legal_actions()
        )


@pytest.mark.parametrize("memory", MEMORIES)
@pytest.mark.parametrize("rules", VARIANTS)
def test_the_games_that_search_determinizes_fit_the_observation(rules, memory):
    game, games, bot = Game(rules, 8, memory), new_games(rules, 1), bots.make("counter", rules)._record
    for _ in wander(game, 8):
        seat = game.player
        assert deal_to_fit(
            games, decode_observations(game.observe(seat)[None], rules), bot, np.zeros(13, int)
        )
        imagined = Game._of_record(rules, games, new_logs(1, 0))
        mine, real = imagined.view(0), game.view(seat)
        assert mine.cards == real.cards[seat:] + real.cards[:seat]
        assert (mine.unaccounted, mine.deck_size, mine.turn) == (real.unaccounted, real.deck_size, real.turn)
        assert imagined.legal_actions() == game.legal_actions()
        assert len(imagined.discards) == len(game.discards)


def test_search_differs_from_counter_and_is_no_worse():
    """Too few games to show its strength, which is a benchmark's job, but enough to catch a wrong sign."""
    result = evaluate("search", "counter", games=400)
    assert result.ci_low < result.ci_high  # A copy of counter would take exactly half of every deal.
    assert result.ci_high > 0.5


def test_search_refuses_an_observation_that_its_rules_cannot_give():
    game = Game(Rules(deck=(9,) * 13))
    with pytest.raises(ValueError, match="does not fit"):
        load("search").act(game.observe(0)[None], game.action_mask(0)[None])
