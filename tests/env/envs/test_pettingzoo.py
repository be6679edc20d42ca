import copy
import pickle

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, render_test, seed_test
from pettingzoo.test import state_test as run_state_test

import tsap_env
from helpers import CONFIGURATIONS, END, ENV_ID, VARIANTS, play, snapshot, wander
from tsap_env import Game, IllegalActionError, Record


class StateOnly:
    """`state_test` also wants a parallel environment, only to read its state. This game has none."""

    def __init__(self, env):
        self.reset, self.state, self.state_space = env.reset, env.state, env.state_space


@pytest.mark.filterwarnings("ignore::UserWarning")  # Advice against dict observations, which masks need.
@pytest.mark.parametrize("options", CONFIGURATIONS, ids=str)
def test_pettingzoos_own_tests_pass(options):
    def make(**more):
        return tsap_env.env(**options, **more)

    api_test(make(), num_cycles=100)
    seed_test(make, num_cycles=50)
    render_test(make)
    run_state_test(make(), StateOnly(make()))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_flat_form_shows_the_same_and_passes_the_same_tests():
    api_test(tsap_env.env(flat=True, history=16, players=3), num_cycles=50)
    flat, plain = tsap_env.env(flat=True, history=True), tsap_env.env()
    flat.reset(seed=1)
    plain.reset(seed=1)
    for action in wander(plain.game.clone(), 1):
        for seat, agent in enumerate(plain.agents):
            assert np.array_equal(flat.observe(agent), plain.observe(agent)["observation"])
            assert np.array_equal(flat.infos[agent]["action_mask"], plain.observe(agent)["action_mask"])
            assert np.array_equal(flat.infos[agent]["history"], plain.game.history(seat))
        flat.step(action)
        plain.step(action)


def test_supersuit_stacks_frames_and_marks_agents_on_the_flat_form():
    supersuit = pytest.importorskip("supersuit", reason="it has no wheels for this Python")
    inner = tsap_env.env(flat=True, players=3)
    env, steps = supersuit.agent_indicator_v0(supersuit.frame_stack_v1(inner, 2)), 0
    env.reset(seed=0)
    for agent in env.agent_iter():
        observation, _, terminated, _, info = env.last()
        assert env.observation_space(agent).contains(observation)
        assert np.flatnonzero(observation[2 * 607 :]).tolist() == [int(agent[-1])]
        assert np.array_equal(observation[607 : 2 * 607], inner.observe(agent))
        env.step(None if terminated else env.action_space(agent).sample(info["action_mask"]))
        steps += 1
    assert inner.game.done
    assert steps > 6


def test_it_is_in_the_registry():
    assert pettingzoo.make("aec", ENV_ID, players=3).possible_agents == ["player_0", "player_1", "player_2"]


@pytest.mark.parametrize("reward", ["win", "margin"])
@pytest.mark.parametrize("rules", VARIANTS)
def test_it_plays_the_game_of_its_seed_and_last_pays_each_reward_once(rules, reward):
    n, memory = rules.players, ["none"] + ["forget:0.2"] * (rules.players - 1)
    env, game = tsap_env.env(rules, memory, reward), Game(rules, 5, memory)
    env.reset(seed=5, options={"unknown": 1})
    actions, earned = iter(list(wander(game.clone(), 5))), np.zeros(n)
    for agent in env.agent_iter():
        seat = env.possible_agents.index(agent)
        observation, paid, terminated, truncated, info = env.last()
        earned[seat] += paid
        assert np.array_equal(observation["observation"], game.observe(seat))
        assert np.array_equal(observation["action_mask"], game.action_mask(seat))
        assert (observation["action_mask"].dtype, terminated, truncated, info) == (
            np.int8,
            game.done,
            False,
            {},
        )
        action = None if terminated else next(actions)
        env.step(action)
        play(game, *[action] * (not terminated))
    totals, shares = np.array(game.totals), np.array(game.win_shares)
    assert earned == pytest.approx(
        ((n * shares - 1) if reward == "win" else totals.sum() - n * totals) / (n - 1)
    )
    assert env.agents == []


def test_an_illegal_action_raises_and_changes_nothing():
    env = tsap_env.env()
    env.reset(seed=0)
    with pytest.raises(IllegalActionError):
        env.step(END)
    assert snapshot(env.game) == snapshot(Game())


def test_use_before_reset_says_what_to_do():
    with pytest.raises(AttributeError, match="reset"):
        tsap_env.env().last()
    with pytest.raises(RuntimeError, match="reset"):
        tsap_env.env().step(0)


def test_the_state_shows_the_hidden_cards():
    env = tsap_env.env()
    env.reset(seed=0)
    assert env.state()[: 8 * 13].reshape(2, 4, 13).argmax(axis=-1).tolist() == list(map(list, env.game.hands))


def test_a_later_episode_has_a_record():
    env = tsap_env.env()
    env.reset(seed=0)
    env.reset()
    env.step(0)
    assert snapshot(Record.of(env.game).replay()) == snapshot(env.game) != snapshot(play(Game(), 0))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_mid_move_has_the_same_future(duplicate):
    env = tsap_env.env(rounds=2)
    env.reset(seed=1)
    env.step(0)
    twin, actions = duplicate(env), list(wander(env.game.clone(), 0))
    assert snapshot(play(twin, *actions).game) == snapshot(play(env, *actions).game)
    assert twin.last(observe=False) == env.last(observe=False)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copied_space_has_every_action_and_a_copied_environment_its_own_legal_ones(duplicate):
    env = tsap_env.env()
    env.reset(seed=0)
    env.action_space("player_0").seed(0)
    space, twin = duplicate(env.action_space("player_0")), duplicate(env)
    assert {space.sample() for _ in range(500)} == set(range(32))
    while not twin.game.done:
        twin.step(twin.action_space(twin.agent_selection).sample())


def test_max_cycles_truncates_when_every_seat_has_had_its_turns():
    env, finished = pettingzoo.make("aec", "TsapTsarapych-v0", max_cycles=2, players=3), {}
    for seed in 0, 1:
        env.reset(seed=seed)
        for agent in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            finished[agent] = terminated, truncated
            env.step(None if terminated or truncated else observation["action_mask"].argmax())
        assert (list(finished.values()), env.game.player, env.game.view(0).turn) == (
            [(False, True)] * 3,
            0,
            2,
        )
    api_test(tsap_env.env(max_cycles=1), 50)
