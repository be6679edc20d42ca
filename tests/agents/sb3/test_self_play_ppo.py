"""`SelfPlayPPO` is a `MaskablePPO`: all that it inherits works, or says that it does not."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.callbacks import BaseCallback, CheckpointCallback
from stable_baselines3.common.logger import configure

from tsap_agents import SelfPlayPPO, TrainConfig, evaluate, load, make_vec_env, train
from tsap_env import Batch

TINY = TrainConfig(steps=5_000, width=16, slot_width=8, n_steps=16, batch_size=128, precision="float32")
STEPS = 1_000


class Doing(BaseCallback):
    """Calls the given functions with itself."""

    def __init__(self, step=None, start=None, end=None):
        super().__init__()
        self._step, self._start, self._end = (action or (lambda _: None) for action in (step, start, end))

    def _on_step(self):
        self._step(self)
        return True

    def _on_rollout_start(self):
        self._start(self)

    def _on_rollout_end(self):
        self._end(self)


def weights(model):
    return torch.nn.utils.parameters_to_vector(model.policy.parameters()).tolist()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("zips") / "model.zip"
    SelfPlayPPO(TINY).learn(STEPS).save(path)
    return path


@pytest.fixture(scope="module")
def unchanged(saved):
    return weights(SelfPlayPPO.load(saved).learn(STEPS))


def test_callbacks_loggers_predict_and_save_work_as_in_stable_baselines(tmp_path):
    model = SelfPlayPPO(TINY)
    assert isinstance(model, MaskablePPO)
    model.set_logger(configure(str(tmp_path), ["csv"]))
    model.learn(2_000, CheckpointCallback(32, str(tmp_path)))
    assert all(f"train/{name}" in (tmp_path / "progress.csv").read_text() for name in ("approx_kl", "loss"))
    with warnings.catch_warnings(action="error", category=UserWarning):
        reloaded = SelfPlayPPO.load(max(tmp_path.glob("*.zip")), env=model.get_env())
        assert reloaded.learn(500, reset_num_timesteps=False).num_timesteps > 1_000
    batch = Batch(size=50)
    actions, _ = model.predict(batch.observations, action_masks=batch.masks)
    batch.step(actions)
    action, _ = model.predict(batch.observations[0], action_masks=batch.masks[0], deterministic=True)
    assert action.shape == ()
    assert batch.masks[0, action]


def test_a_loaded_model_learns_on_without_an_environment(saved, unchanged):
    assert weights(SelfPlayPPO.load(saved)) != unchanged
    assert weights(SelfPlayPPO.load(saved).learn(STEPS, Doing())) == unchanged


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ent_coef", 0.5),
        ("vf_coef", 0.01),
        ("max_grad_norm", 1e-3),
        ("target_kl", 1e-9),
        ("clip_range", 1e-4),
        ("clip_range_vf", 1e-4),
        ("normalize_advantage", False),
        ("n_steps", 24),
        ("batch_size", None),
        ("n_epochs", 2),
        ("gamma", 0.5),
        ("gae_lambda", 0.1),
        ("learning_rate", 1e-5),
        ("seed", 7),
        ("config", replace(TINY, opponents="hasty")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_setting_takes_effect_through_load_and_from_a_callback(name, value, saved, unchanged):
    assert weights(SelfPlayPPO.load(saved, **{name: value}).learn(STEPS)) != unchanged
    setting = Doing(start=lambda callback: setattr(callback.model, name, value))
    model = SelfPlayPPO.load(saved).learn(STEPS, setting)
    assert weights(model) != unchanged
    assert getattr(model, name) == value


def test_set_random_seed_changes_the_games(saved, unchanged):
    model = SelfPlayPPO.load(saved)
    model.set_random_seed(3)
    assert weights(model.learn(STEPS)) != unchanged


def test_what_cannot_be_honoured_warns(saved):
    model = SelfPlayPPO.load(saved)
    env = make_vec_env(model.n_envs, reward="margin")
    for give in (
        lambda: SelfPlayPPO(TINY, env=env),
        lambda: SelfPlayPPO.load(saved, env),
        lambda: model.set_env(env),
    ):
        with pytest.warns(UserWarning, match="does not train on this environment.*shaped_reward"):
            give()
    for name, value in ("use_sde", True), ("rollout_buffer_class", MaskableRolloutBuffer), ("n_envs", 5):
        with pytest.warns(UserWarning, match=f"{name} has no effect"):
            SelfPlayPPO.load(saved, **{name: value}).learn(1)
    with pytest.warns(UserWarning, match="opponents must be changed in the config"):
        SelfPlayPPO.load(saved, opponents="counter")


def test_episodes_against_fixed_opponents_are_reported():
    episodes = []

    def note(callback):
        rewards, dones, infos = (callback.locals[name] for name in ("rewards", "dones", "infos"))
        assert ["episode" in info for info in infos] == dones.tolist()
        assert [info["episode"]["r"] for info in infos if info] == rewards[dones].tolist()
        episodes.extend(info["episode"] for info in infos if info)

    model = SelfPlayPPO(replace(TINY, opponents="counter"))
    model._stats_window_size = 30
    model.learn(STEPS, Doing(note), log_interval=None)
    assert list(model.ep_info_buffer) == episodes[-30:]
    logged = model.logger.name_to_value["rollout/ep_rew_mean"]
    assert logged == pytest.approx(np.mean([episode["r"] for episode in episodes[-30:]]))
    assert logged < 0

    unwatched = SelfPlayPPO(model.config)
    unwatched._stats_window_size = 30
    found = [(episode["r"], episode["l"]) for episode in unwatched.learn(STEPS).ep_info_buffer]
    assert found == [(episode["r"], episode["l"]) for episode in episodes[-30:]]


def test_callbacks_find_the_parents_locals_and_buffer():
    steps = []

    def note(callback):
        steps.append(
            {name: np.array(callback.locals[name]) for name in ("new_obs", "action_masks", "actions")}
        )

    model = SelfPlayPPO(TINY).learn(1, Doing(note))
    buffer = model.rollout_buffer
    assert np.array_equal(buffer.observations[1:], [step["new_obs"] for step in steps[:-1]])
    assert np.array_equal(buffer.action_masks, [step["action_masks"] for step in steps])
    assert np.array_equal(buffer.actions[..., 0], [step["actions"] for step in steps])
    assert buffer.returns == pytest.approx(buffer.advantages + buffer.values)


@pytest.mark.parametrize(
    "callback",
    [
        Doing(step=lambda callback: callback.locals["rewards"].fill(1)),
        Doing(end=lambda callback: callback.model.rollout_buffer.advantages.fill(0)),
    ],
)
def test_a_callbacks_changes_are_trained_on(callback, saved, unchanged):
    assert weights(SelfPlayPPO.load(saved).learn(STEPS, callback)) != unchanged


def test_the_stock_evaluation_callback_plays_a_recurrent_model_with_its_memory():
    model = SelfPlayPPO(TrainConfig(init="recurrent", memory="none", learning_rate=0, steps=1, n_steps=8))
    callback = MaskableEvalCallback(
        make_vec_env(200, memory="none"), n_eval_episodes=200, eval_freq=8, verbose=0
    )
    model.learn(1, callback)

    env, agent, results = make_vec_env(200, memory="none"), load("recurrent"), np.full(200, np.nan)
    observations = env.reset()
    while np.isnan(results).any():
        observations, rewards, dones, _ = env.step(
            agent.act(observations, env.action_masks(), np.arange(200))
        )
        results = np.where(dones & np.isnan(results), rewards, results)
    assert callback.last_mean_reward == pytest.approx(results.mean())


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("init", ["champion-v1", "recurrent"])
def test_a_trace_of_the_policy_follows_its_inputs(init):
    policy = SelfPlayPPO(TrainConfig(init=init, steps=1)).policy

    class Greedy(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.policy = policy

        def forward(self, observations, masks):
            return self.policy(observations, True, masks)

    first, later = Batch(size=5), Batch(size=9, seed=1)
    later.step(np.zeros(9, int))
    example, other = ((torch.tensor(one.observations), torch.tensor(one.masks)) for one in (first, later))
    traced = torch.jit.trace(Greedy(), example, check_trace=False)
    torch.testing.assert_close(traced(*other), Greedy()(*other), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    "changes",
    [
        {"learning_rate": 0.0},
        {"final_ent_coef": 1.0},
        {"gamma": 0.5},
        {"seed": 5},
        {"sure_share": 1.0},
        {"n_epochs": 2},
    ],
    ids=str,
)
def test_a_new_config_trains_as_a_model_made_with_it(changes, tmp_path):
    config, model = replace(TINY, **changes), SelfPlayPPO(TINY)
    fresh = SelfPlayPPO(config)
    fresh.policy.load_state_dict(model.policy.state_dict())
    model.save(tmp_path / "model")
    model.config = config
    loaded = SelfPlayPPO.load(tmp_path / "model", config=config)
    assert weights(model.learn(STEPS)) == weights(fresh.learn(STEPS)) == weights(loaded.learn(STEPS))


@pytest.mark.parametrize("changes", [{"width": 32}, {"objective": "mmd"}, {"optimizer": "adam"}], ids=str)
def test_a_config_that_needs_another_model_is_refused(changes):
    model = SelfPlayPPO(TINY)
    with pytest.raises(ValueError, match=f"{next(iter(changes))} cannot change"):
        model.config = replace(TINY, **changes)
    assert model.config == TINY


def test_a_zip_goes_to_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    model = SelfPlayPPO(TINY)
    model.save("~/zips/model")
    assert weights(SelfPlayPPO.load("~/zips/model")) == weights(SelfPlayPPO.load(tmp_path / "zips/model.zip"))


def test_learning_uses_the_configs_threads():
    found = set()
    SelfPlayPPO(replace(TINY, threads=3)).learn(1, Doing(lambda _: found.add(torch.get_num_threads())))
    assert found == {3} != {torch.get_num_threads()}


def test_train_takes_the_callbacks_that_learn_takes(tmp_path):
    calls = []

    def function(locals_, globals_):
        calls.append(len(locals_["actions"]))
        return True

    config = replace(TINY, steps=16, curve_games=2)
    train(config, tmp_path / "a", callback=function, progress=False)
    train(config, tmp_path / "b", callback=[Doing(calls.append), Doing(calls.append)], progress=False)
    assert len(calls) == 3 * 16


def test_a_snapshot_is_measured_under_the_memory_that_it_was_trained_for():
    snapshot = SelfPlayPPO(TrainConfig(init="recurrent", memory="none", steps=1)).snapshot()
    assert (
        evaluate(snapshot, games=40).mean_score == evaluate("recurrent", games=40, memory="none").mean_score
    )
