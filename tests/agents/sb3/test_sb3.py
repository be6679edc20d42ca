import random
import warnings

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import data_equivalence
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3 import DQN, PPO
from stable_baselines3.common import env_util
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import SubprocVecEnv, VecMonitor, VecNormalize

from helpers import ENV_ID, never_calls, random_legal
from tsap_agents import evaluate, load, make_vec_env

SMALL = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "seed": 0}


@pytest.mark.filterwarnings("ignore:an illegal action")
@pytest.mark.parametrize("limit", [None, 9])
def test_the_native_vec_env_behaves_as_the_dummy_one_does(limit):
    options = {
        "players": 3,
        "opponents": ["random", "counter"],
        "memory": "forget:0.2",
        "rounds": 2,
        "history": 8,
        "max_episode_steps": limit,
    }
    native, dummy = make_vec_env(4, 5, **options), env_util.make_vec_env(ENV_ID, 4, 5, env_kwargs=options)
    generator, kept = np.random.default_rng(0), []
    for _ in range(2):  # The seed applies to the first reset alone.
        assert np.array_equal(native.reset(), dummy.reset())
        for _ in range(80):
            assert np.array_equal(get_action_masks(native), get_action_masks(dummy))
            actions = random_legal(get_action_masks(native), generator)
            actions[0] = -1  # An illegal one, too.
            kept.append(tuple([*env.step(actions), list(env.reset_infos)] for env in (native, dummy)))
    assert sum(ours[2].sum() for ours, _ in kept) > 10
    for ours, theirs in kept:  # Compared only now, so that a reused buffer would show.
        for info in (*ours[3], *theirs[3]):
            info.get("episode", {}).pop("t", None)
        assert data_equivalence(ours, theirs, exact=True)


def test_attributes_and_methods_are_those_of_the_dummy_one():
    options = {"render_mode": "rgb_array", "players": 3}
    native, dummy = make_vec_env(3, 5, **options), env_util.make_vec_env(ENV_ID, 3, 5, env_kwargs=options)
    for env in native, dummy:
        env.set_options({"any": 1})
        env.reset()
        env.set_attr("label", "x", indices=1)
    for use in [
        lambda env: env.get_attr("label", 1),
        lambda env: [
            env.has_attr(name) for name in ("label", "nonsense", "num_envs", "action_masks", "game")
        ],
        lambda env: [
            repr(env.get_attr(name)) for name in ("rules", "action_space", "render_mode", "np_random_seed")
        ],
        lambda env: env.env_method("action_masks", indices=iter([2])),
        lambda env: env.get_attr("action_masks")[2](),
        lambda env: env.env_method("reset", seed=9, indices=-1),
        lambda env: env.env_method("step", 0, indices=[2]),
        lambda env: [game.hands for game in env.get_attr("game")],
        lambda env: [
            env.metadata,
            env.render(),
            list(env.get_images()),
            env.env_is_wrapped(Monitor),
            env.seed(3),
        ],
    ]:
        assert data_equivalence(use(native), use(dummy), exact=True)
    with pytest.raises(AttributeError, match="fixed"):
        native.set_attr("opponents", "hasty")
    with pytest.warns(UserWarning, match="rgb_array"):
        assert make_vec_env(2).get_images() == [None, None]


@pytest.mark.filterwarnings("ignore:The environment is already wrapped")
def test_a_monitor_files_a_finished_game_under_its_own_seat():
    env, seats = VecMonitor(make_vec_env(16), info_keywords=("seat",)), []
    env.reset()
    playing = [info["seat"] for info in env.unwrapped.reset_infos]
    for _ in range(30):
        for row, info in enumerate(env.step(env.unwrapped.action_masks().argmax(axis=1))[3]):
            if "episode" in info:
                seats.append((info["episode"]["seat"], playing[row]))
                playing[row] = env.unwrapped.reset_infos[row]["seat"]
    assert set(seats) == {(0, 0), (1, 1)}


def test_a_callback_that_drops_the_masks_is_told_which_keeps_them():
    callback = EvalCallback(make_vec_env(2), n_eval_episodes=4, eval_freq=16, verbose=0)
    with pytest.warns(UserWarning, match="MaskableEvalCallback"):
        MaskablePPO("MlpPolicy", make_vec_env(2, illegal="raise"), **SMALL).learn(64, callback)


@pytest.mark.parametrize(
    "make",
    [
        lambda: gymnasium.make(ENV_ID, illegal="raise"),
        lambda: make_vec_env(4, illegal="raise", players=4, opponents=["champion", never_calls, "counter"]),
        lambda: VecNormalize(make_vec_env(4, illegal="raise")),
        lambda: env_util.make_vec_env(
            f"tsap_env:{ENV_ID}",
            2,
            env_kwargs={"illegal": "raise"},
            vec_env_cls=SubprocVecEnv,
            vec_env_kwargs={"start_method": "spawn"},
        ),
    ],
    ids=["gymnasium", "native", "wrapped", "subprocesses"],
)
def test_stock_maskable_ppo_trains(make):
    env = make()
    model = MaskablePPO("MlpPolicy", env, **SMALL).learn(256)
    rewards, _ = evaluate_policy(model, model.get_env(), 4, return_episode_rewards=True)
    players = model.action_space.n // 16
    # Each is what a loser, or one of so many winners, is paid. An untrained agent loses some.
    possible = [(players * share - 1) / (players - 1) for share in (0, *(1 / np.arange(1, players + 1)))]
    earned = np.array([episode["r"] for episode in model.ep_info_buffer] + rewards)
    assert np.isclose(earned[:, None], possible, atol=1e-5).any(axis=1).all()
    assert earned.min() == pytest.approx(possible[0], abs=1e-5)
    env.close()


@pytest.mark.parametrize("make", [lambda: gymnasium.make(ENV_ID), lambda: make_vec_env(4)])
def test_stock_ppo_runs_and_is_warned_once(make):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        PPO("MlpPolicy", make(), **SMALL).learn(256)
    assert sum("illegal action" in str(warning.message) for warning in caught) == 1


@pytest.mark.parametrize(
    ("algorithm", "policy"),
    [(MaskablePPO, "MlpPolicy"), (PPO, "MlpPolicy"), (RecurrentPPO, "MlpLstmPolicy"), (DQN, "MlpPolicy")],
)
def test_a_users_model_is_evaluated_and_its_zip_opens_only_on_trust(algorithm, policy, tmp_path):
    model = algorithm(policy, make_vec_env(2), seed=0, **({"buffer_size": 10} if algorithm is DQN else {}))
    model.save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match="trust_pickle"):
        load(tmp_path / "model.zip")
    before = torch.get_rng_state(), random.getstate()
    reloaded = load(tmp_path / "model.zip", trust_pickle=True)
    assert torch.equal(before[0], torch.get_rng_state())
    assert before[1] == random.getstate()
    assert evaluate(model, games=60).mean_score == evaluate(reloaded, games=60).mean_score
    with pytest.raises(ValueError, match="3 players"):
        evaluate(model, players=3)


def test_a_maskable_model_plays_in_evaluation_as_it_predicts():
    model = MaskablePPO("MlpPolicy", make_vec_env(2), seed=0)

    def predict(observation, mask):
        return model.predict(observation, action_masks=mask, deterministic=True)[0]

    assert evaluate(model, games=40).mean_score == evaluate(predict, games=40).mean_score
