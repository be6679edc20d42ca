import random
import warnings

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3 import DQN, PPO
from stable_baselines3.common import env_util
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

from helpers import ENV_ID, never_calls, random_legal
from tsap_agents import evaluate, load, make_vec_env
from tsap_env import Rules

SMALL = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "seed": 0}


def test_the_native_vec_env_behaves_as_the_dummy_one_does():
    options = {"players": 3, "opponents": ["random", "counter"], "memory": "forget:0.2", "rounds": 2}
    native, dummy = make_vec_env(4, 5, **options), env_util.make_vec_env(ENV_ID, 4, 5, env_kwargs=options)
    generator, kept = np.random.default_rng(0), []
    for _ in range(2):  # The seed applies to the first reset alone.
        assert np.array_equal(native.reset(), dummy.reset())
        for _ in range(80):
            assert np.array_equal(get_action_masks(native), get_action_masks(dummy))
            actions = random_legal(get_action_masks(native), generator)
            kept.append((native.step(actions), dummy.step(actions)))
    assert sum(ours[2].sum() for ours, _ in kept) > 10
    for ours, theirs in kept:  # Compared only now, so that a reused buffer would show.
        assert all(map(np.array_equal, ours[:3], theirs[:3]))
        for done, info, expected in zip(ours[2], ours[3], theirs[3], strict=True):
            assert info.keys() == expected.keys()
            if done:
                assert np.array_equal(info["terminal_observation"], expected["terminal_observation"])
                assert [info["episode"][key] for key in "rl"] == [expected["episode"][key] for key in "rl"]


def test_attributes_and_methods():
    env = make_vec_env(3, render_mode="rgb_array")
    env.set_options({"any": 1})
    env.reset()
    env.set_attr("label", "x", indices=1)
    assert env.get_attr("label", 1) == ["x"]
    assert env.get_attr("rules") == [Rules()] * 3
    assert np.array_equal(env.env_method("action_masks", indices=[2]), [env.get_attr("action_masks")[2]()])
    assert env.render().ndim == 3
    assert env._options == [{}] * 3
    assert not env.has_attr("nonsense")
    with pytest.raises(AttributeError):
        env.get_attr("nonsense")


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
    assert len(model.ep_info_buffer) > 0
    assert -1 <= evaluate_policy(model, model.get_env(), 4)[0] <= 1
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
