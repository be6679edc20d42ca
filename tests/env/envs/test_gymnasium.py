import copy
import pickle
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.env_checker import check_env as sb3_check_env

import tsap_env
from helpers import CONFIGURATIONS, END, ENV_ID, never_calls, random_legal
from tsap_agents import cross, load
from tsap_env import Game, IllegalActionError, Rules

pytestmark = pytest.mark.filterwarnings("ignore:an illegal action")


@pytest.mark.parametrize("options", CONFIGURATIONS, ids=str)
def test_both_checkers_pass(options):
    check_env(gymnasium.make(ENV_ID, **options).unwrapped)
    sb3_check_env(gymnasium.make(ENV_ID, **options), skip_render_check=False)


@pytest.mark.parametrize("reward", ["win", "margin"])
@pytest.mark.parametrize("seat", range(3))
def test_it_plays_the_game_of_its_seed_and_pays_the_learner(seat, reward):
    rules = Rules(players=3, rounds=2)
    env = gymnasium.make(
        ENV_ID, rules=rules, seat=seat, reward=reward, memory="none", opponents=["counter", "hasty"]
    )
    game = Game(rules, 11, ["none" if other == seat else "perfect" for other in range(3)])
    bots = [load(name, rules) for name in ("threshold", "counter", "hasty")]
    (observation, info), earned, terminated = env.reset(seed=11), 0.0, False
    while not game.done:
        mover = game.player
        action = bots[mover - seat].act(game.observe(mover)[None], game.action_mask(mover)[None])[0]
        if mover == seat:
            assert np.array_equal(observation, game.observe(seat))
            assert np.array_equal(info["action_mask"], env.get_wrapper_attr("action_masks")())
            observation, paid, terminated, truncated, info = env.step(action)
            assert (type(paid), type(terminated), truncated) == (float, bool, False)
            earned += paid
        game.step(action)
    margin = (sum(game.totals) - game.totals[seat]) / 2 - game.totals[seat]
    assert earned == pytest.approx((3 * game.win_shares[seat] - 1) / 2 if reward == "win" else margin)
    assert terminated
    assert np.array_equal(observation, game.observe(seat))
    with pytest.raises(RuntimeError, match="reset"):
        env.step(0)


def test_unseeded_resets_follow_a_seeded_one_and_keep_the_rules():
    def series():
        env = gymnasium.make(ENV_ID, rules=Rules(open_cards=True), players=4)
        return [env.reset(seed=3), *(env.reset() for _ in range(30))]

    resets, parts = series(), tsap_env.layout(Rules(players=4))
    assert data_equivalence(resets, series())
    assert {info["seat"] for _, info in resets} == {0, 1, 2, 3}
    assert all(parts["open_cards"].read(observation) == 1 for observation, _ in resets)


def test_illegal_actions_are_replaced_flagged_and_warned_of_once_and_the_game_ends():
    env = gymnasium.make(ENV_ID, opponents=never_calls, disable_env_checker=True)
    env.reset(seed=0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(1_000):
            _, _, terminated, truncated, info = env.step(-1)
            assert info["illegal_action"] is True
            if terminated:
                break
    assert (terminated, truncated, len(caught)) == (True, False, 1)


def test_illegal_can_raise_and_then_changes_nothing():
    env, twin = (gymnasium.make(ENV_ID, illegal="raise") for _ in range(2))
    env.reset(seed=0)
    twin.reset(seed=0)
    with pytest.raises(IllegalActionError, match="legal now"):
        env.step(END)
    assert data_equivalence(env.step(np.array(0)), twin.step(np.int32(0)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponents": "countre"}, "'counter'"),
        ({"opponents": ["counter"] * 2}, "list of 1"),
        ({"opponents": 3}, "a player must be"),
        ({"seat": 2}, "seat"),
        ({"player": 3}, "'players'"),
        ({"opponent_memory": "0.1"}, "opponent_memory"),
        ({"illegal": "lose"}, "'lose'"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gymnasium.make(ENV_ID, **options)


def test_an_opponents_illegal_action_is_an_error():
    with pytest.raises(IllegalActionError, match="<lambda>"):
        gymnasium.make(ENV_ID, opponents=lambda *_: END, seat=1).reset()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_mid_move_has_the_same_future(duplicate):
    env = gymnasium.make(ENV_ID, opponents="random", rounds=20).unwrapped
    env.reset(seed=1)
    env.step(0)
    twin = duplicate(env)
    assert data_equivalence([twin.step(-1) for _ in range(15)], [env.step(-1) for _ in range(15)])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_episode_steps": 5, "disable_env_checker": True},
        {
            "players": 4,
            "rounds": 2,
            "memory": "forget:0.2",
            "reward": "margin",
            "history": 12,
            "opponents": ["random", never_calls, "counter"],
        },
    ],
)
@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_native_vector_environment_behaves_as_sync_does(mode, options):
    native = gymnasium.make_vec(ENV_ID, 5, autoreset_mode=mode, **options)
    sync = gymnasium.make_vec(ENV_ID, 5, "sync", {"autoreset_mode": mode}, **options)
    assert type(native).__name__ == "TsapVectorEnv"
    assert native.metadata["autoreset_mode"] == mode
    assert (native.observation_space, native.action_space) == (sync.observation_space, sync.action_space)
    generator, games, kept = np.random.default_rng(0), 0, []
    for seed in 7, [1, None, 3, None, 1], None:
        kept.append((native.reset(seed=seed), sync.reset(seed=seed)))
        for _ in range(60):
            # Now and then an illegal action, too.
            actions = random_legal(native.action_masks() | (generator.random((5, 1)) < 0.1), generator)
            kept.append((native.step(actions), sync.step(actions)))
            terminated = kept[-1][0][2] | kept[-1][0][3]
            games += terminated.sum()
            if mode == AutoresetMode.DISABLED and terminated.any():
                kept.append(tuple(env.reset(options={"reset_mask": terminated}) for env in (native, sync)))
    assert games > 20
    for ours, theirs in kept:  # Compared only now, so that a reused buffer would show.
        assert data_equivalence(ours, theirs, exact=True)


def test_a_truncated_game_waits_for_its_reset_and_a_limit_is_checked():
    envs = gymnasium.make_vec(ENV_ID, 2, autoreset_mode="Disabled", max_episode_steps=1)
    envs.reset(seed=0)
    assert envs.step([0, 0])[3].all()
    with pytest.raises(RuntimeError, match="truncated"):
        envs.step([0, 0])
    envs = gymnasium.make_vec(ENV_ID, 2, max_episode_steps=-1, observation_mode="different")
    envs.reset(seed=0)
    assert not envs.step([0, 0])[3].any()
    with pytest.raises(ValueError, match="max_episode_steps"):
        gymnasium.make_vec(ENV_ID, 2, max_episode_steps=0)


def test_the_native_vector_environment_reaches_its_games_as_sync_does():
    native, sync = (
        gymnasium.make_vec(ENV_ID, 3, mode, players=3, render_mode="ansi")
        for mode in ("vector_entry_point", "sync")
    )
    for use in [
        lambda env: env.reset(seed=[4, 9, 2]),
        lambda env: (env.np_random_seed, [generator.random() for generator in env.np_random]),
        lambda env: (env.call("action_masks"), env.call("render"), env.render(), env.metadata),
        lambda env: [repr(env.get_attr(name)) for name in ("rules", "render_mode", "action_space")],
        lambda env: (env.set_attr("label", [1, 2, 3]), env.get_attr("label"), env.copy, env.observation_mode),
        lambda env: (env.envs[1].reset(seed=5), env.envs[1].step(0), env.np_random_seed),
        lambda env: [game.hands for game in env.get_attr("game")],
        lambda env: (env.close(), env.closed),
    ]:
        assert data_equivalence(use(native), use(sync), exact=True)
    assert 0 <= native.np_random.random() < 1
    with pytest.raises(AttributeError, match="fixed"):
        native.set_attr("rules", Rules())
    with pytest.raises(AttributeError, match="nonsense"):
        native.get_attr("nonsense")


def test_the_environments_give_their_game_and_its_history():
    env = gymnasium.make(ENV_ID, history=True, seat=1).unwrapped
    envs = gymnasium.make_vec(ENV_ID, 2, history=True, seat=1)
    (_, info), (_, infos) = env.reset(seed=8), envs.reset(seed=7)
    history = env.game.history(1)
    assert np.array_equal(info["history"], history)
    assert np.array_equal(infos["history"][1, : len(history)], history)
    assert tsap_env.Record.of(envs.game(1)) == tsap_env.Record.of(env.game)
    env.game.step(0)
    assert np.array_equal(env.game.history(1), history)


def test_a_spec_that_went_through_json_makes_the_same_environment():
    rules = Rules(players=3, deck=(4,) * 13, target_wins=2)
    spec = EnvSpec.from_json(gymnasium.make(ENV_ID, rules=rules, memory="none").spec.to_json())
    assert gymnasium.make(spec).unwrapped.rules == gymnasium.make_vec(spec, 2).rules == rules


def test_an_unknown_keyword_is_refused_in_the_words_on_which_torchrl_retries():
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'"):
        gymnasium.make(ENV_ID, frameskip=1)


def test_the_autoreset_mode_belongs_to_the_instance():
    gymnasium.make_vec(ENV_ID, 2, autoreset_mode="SameStep")
    assert gymnasium.make_vec(ENV_ID, 2).metadata["autoreset_mode"] == AutoresetMode.NEXT_STEP


def test_the_action_after_the_end_is_ignored_even_if_illegal():
    envs = gymnasium.make_vec(ENV_ID, 1, illegal="raise", opponents="hasty", seat=1)
    _, info = envs.reset(seed=0)
    terminated = [False]
    while not terminated[0]:
        _, _, terminated, _, info = envs.step([never_calls(None, info["action_mask"][0])])
    assert envs.step([-5])[4]["action_mask"].any()


def test_an_opponent_is_asked_once_per_batch_with_an_id_per_game_and_seat():
    class Spy:
        def __init__(self):
            self.calls = []

        def act(self, observations, masks, ids=None, starts=None):
            self.calls.append((ids.tolist(), starts.tolist()))
            return [never_calls(None, mask) for mask in masks]

    spy = Spy()
    gymnasium.make_vec(ENV_ID, 100, opponents=spy, seat=2, players=3).reset(seed=0)
    assert len(spy.calls) <= 6
    assert spy.calls[0] == (list(range(0, 300, 3)), [True] * 100)
    firsts = [name for ids, starts in spy.calls for name, start in zip(ids, starts, strict=True) if start]
    assert len(firsts) == len(set(firsts)) == 200


def test_record_video(tmp_path):
    env = gymnasium.wrappers.RecordVideo(gymnasium.make(ENV_ID, render_mode="rgb_array"), tmp_path / "videos")
    env.reset(seed=0)
    while not env.step(-1)[2]:
        pass
    env.close()
    assert [video.stat().st_size > 1_000 for video in (tmp_path / "videos").glob("*.mp4")] == [True]


@pytest.mark.parametrize(("view", "observer"), [("seat", 0), ("referee", None)])
def test_rendering_is_from_the_chosen_view(view, observer):
    env = gymnasium.make(ENV_ID, seat=0, render_mode="ansi", render_view=view)
    env.reset(seed=2)
    assert env.render() == tsap_env.render(Game(seed=2), observer)


@pytest.mark.parametrize("make", [load, lambda name: cross(name, "counter")], ids=["plain", "crossed"])
def test_environments_that_share_a_recurrent_opponent_do_not_share_its_memory(make):
    options = {"opponents": make("recurrent"), "opponent_memory": "none", "seat": 0}
    native, sync = (gymnasium.make_vec(ENV_ID, 4, mode, **options) for mode in ("vector_entry_point", "sync"))
    assert data_equivalence(native.reset(seed=0), sync.reset(seed=0))
    for _ in range(40):
        assert data_equivalence(native.step([-1] * 4), sync.step([-1] * 4))
