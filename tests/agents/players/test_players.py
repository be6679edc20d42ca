import pickle
import re
import shutil
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from sb3_contrib import ARS, QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import VecCheckNan, VecEnvWrapper, VecFrameStack, VecNormalize

from helpers import ENV_ID, FIXTURES, MEMORIES, VARIANTS, random_legal
from tsap_agents import evaluate, load, make_vec_env
from tsap_agents._players.loading import to_agent
from tsap_agents._sb3.inputs import _could_be_the_games
from tsap_env import Batch, Rules, layout

SMALL = {"n_steps": 16, "batch_size": 32, "n_epochs": 1, "seed": 0, "policy_kwargs": {"net_arch": [16]}}
AGENTS = """
import numpy as np

def first_legal(observation, mask):
    return int(mask.argmax()) if not mask[15] else 15

class Plain:
    def __init__(self, rules):
        self.actions = rules.num_actions
    def act(self, observations, masks):
        assert masks.shape[1] == self.actions
        return [first_legal(None, mask) for mask in masks]

def by_name():
    return "hasty"

number = 5
"""


@pytest.fixture
def own_code(tsap):
    Path("my_agents.py").write_text(AGENTS)


@pytest.mark.parametrize("name", ["recurrent", "counter"])
def test_a_name_that_is_also_a_run_says_which_was_taken(name, tsap):
    shutil.copytree(FIXTURES / "run_v1", name)
    with pytest.warns(UserWarning, match=rf"'{name}' was taken to be the .* write \./{name}"):
        assert repr(load(name)) == name
    with warnings.catch_warnings(action="error"):
        assert repr(load(Path(name))) == repr(load(f"./{name}")) == f"./{name}"


def test_the_first_champion_is_frozen():
    assert evaluate("champion-v1", games=200).mean_score == pytest.approx(12.2)
    assert evaluate("Champion-V1", games=200, players=4).mean_score == pytest.approx(10.39)


def test_an_agent_in_the_users_code_goes_by_module_and_name(own_code):
    function, made = (evaluate(f"my_agents:{name}", games=30, players=3) for name in ("first_legal", "Plain"))
    assert (function.agent, made.agent, function.mean_score) == ("first_legal", "Plain", made.mean_score)
    assert repr(load("my_agents:by_name")) == "hasty"
    for name, cause in {"my_agents:number": "no agent", "my_agents:gone": "has no gone"}.items():
        with pytest.raises(ValueError, match=cause):
            load(name)


def test_sampling_is_not_ignored_in_silence():
    with pytest.warns(UserWarning, match="sample has no effect on counter"):
        load("counter", sample=True)


def wrapped(kinds, size=4):
    env = make_vec_env(size, 1, opponents="hasty")
    for kind in kinds:
        env = VecFrameStack(env, 3) if kind is VecFrameStack else kind(env)
    return env


@pytest.mark.parametrize(
    "kinds",
    [
        [VecNormalize],
        [VecFrameStack, VecCheckNan],
        [VecFrameStack, VecNormalize],
        [VecNormalize, VecFrameStack],
    ],
)
def test_a_model_plays_as_it_does_under_its_wrappers(kinds, tmp_path):
    env = wrapped(kinds)
    model = MaskablePPO("MlpPolicy", env, **SMALL).learn(256)
    if normalizer := model.get_vec_normalize_env():
        normalizer.training = False
    agent, plain = to_agent(model, Rules(), 0), wrapped([])
    env.seed(7), plain.seed(7)
    seen, raw, starts = env.reset(), plain.reset(), np.ones(4, bool)
    for _ in range(60):
        actions = model.predict(seen, action_masks=plain.action_masks(), deterministic=True)[0]
        assert agent.act(raw, plain.action_masks(), np.arange(4), starts).tolist() == actions.tolist()
        seen, (raw, _, starts, _) = env.step(actions)[0], plain.step(actions)
    assert agent.recurrent == (VecFrameStack in kinds)

    model.save(tmp_path / "model.zip")
    cause = "stack of 3 frames" if VecFrameStack in kinds else "changed observations"
    with pytest.raises(ValueError, match=cause):
        load(tmp_path / "model.zip", trust_pickle=True)
    with pytest.raises(ValueError, match=cause):
        evaluate(MaskablePPO.load(tmp_path / "model.zip"), games=2)
    advised = MaskablePPO.load(tmp_path / "model.zip", env=env)
    assert evaluate(advised, games=20) == evaluate(model, games=20)


def test_a_wrapper_that_cannot_be_repeated_is_refused(tmp_path):
    class Mine(VecEnvWrapper):
        def reset(self):
            return self.venv.reset()

        def step_wait(self):
            return self.venv.step_wait()

    model = MaskablePPO("MlpPolicy", wrapped([Mine]), **SMALL)
    with pytest.raises(ValueError, match=r"trained under the wrapper Mine.*pass model\.policy"):
        evaluate(model, games=2)
    assert evaluate(model.policy, games=2).games == 2
    MaskablePPO("MlpPolicy", wrapped([VecNormalize]), **SMALL).learn(64).save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match="trained under VecNormalize"):
        evaluate(MaskablePPO.load(tmp_path / "model.zip", env=wrapped([])), games=2)


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("deck_size", lambda values: 10 * values + 0.001),
        ("origin", lambda values: 2 * values - 1),
        ("unaccounted", np.zeros_like),
        ("first_player", np.zeros_like),
    ],
)
def test_a_model_whose_wrapper_left_the_cards_alone_is_refused_with_the_way_to_pass_it(
    part, change, tmp_path
):
    def changed(observation):
        observation, place = observation.copy(), layout(Rules())[part][0]
        observation[place] = change(observation[place])
        return observation

    wrapper = gymnasium.wrappers.TransformObservation(gymnasium.make(ENV_ID), changed, None)
    model = MaskablePPO("MlpPolicy", wrapper, **SMALL | {"batch_size": 16}).learn(16)
    model.save(tmp_path / "model.zip")
    for player in model, tmp_path / "model.zip", MaskablePPO.load(tmp_path / "model.zip"):
        with pytest.raises(ValueError, match="pass a function that applies it") as refusal:
            evaluate(player, games=2, trust_pickle=True)
    advised = re.search(r"lambda .*?\[0\]", str(refusal.value)).group()
    assert evaluate(eval(advised, {"model": model, "wrapper": wrapper}), games=2, max_turns=2).games == 2


@pytest.mark.parametrize("memory", MEMORIES)
@pytest.mark.parametrize("rules", VARIANTS)
def test_the_games_own_observations_are_never_taken_for_changed_ones(rules, memory):
    batch, random = Batch(rules, 64, memory=memory), np.random.default_rng(0)
    for _ in range(60):
        assert _could_be_the_games(batch.observations, rules)
        batch.step(random_legal(batch.masks, random))


def test_an_lstm_agent_of_the_first_release_gains_a_state_for_its_critic():
    model = RecurrentPPO("MlpLstmPolicy", make_vec_env(1), seed=0, policy_kwargs={"lstm_hidden_size": 8})
    agent, old, batch = to_agent(model, Rules(), 0), to_agent(model, Rules(), 0), Batch(size=4)
    for one in agent, old:
        actions = batch.ask(one)
    batch.step(actions)
    old._states._blank, old._states.values = old._states._blank[:2], old._states.values[:, :2]
    for added in "_transforms", "_random", "_value_scale":
        delattr(old, added)
    context = batch.observations, batch.masks, batch.ids, batch.starts
    upgraded = pickle.loads(pickle.dumps(old)).assess(*context)
    assert upgraded.probabilities == pytest.approx(agent.assess(*context).probabilities)


@pytest.mark.parametrize(
    "make",
    [
        lambda env: DQN("MlpPolicy", env, buffer_size=10, seed=0),
        lambda env: QRDQN("MlpPolicy", env, buffer_size=10, seed=0, policy_kwargs={"n_quantiles": 5}),
        lambda env: MaskablePPO("MlpPolicy", env, **SMALL),
        lambda env: RecurrentPPO("MlpLstmPolicy", env, seed=0, policy_kwargs={"lstm_hidden_size": 8}),
        lambda env: ARS("MlpPolicy", env, seed=0, zero_policy=False),
    ],
    ids=["DQN", "QRDQN", "MaskablePPO", "RecurrentPPO", "ARS"],
)
def test_any_model_plays_its_best_legal_action_and_can_be_assessed(make, tmp_path):
    model, batch = make(make_vec_env(1)), Batch(size=32)
    model.save(tmp_path / "model.zip")
    agent, twin = (load(tmp_path / "model.zip", trust_pickle=True) for _ in range(2))
    assert evaluate(model, games=20).mean_score == evaluate(agent, games=20).mean_score
    unmasked = pickle.loads(pickle.dumps(agent)).act(batch.observations, np.ones_like(batch.masks))
    assert unmasked.tolist() == model.predict(batch.observations, deterministic=True)[0].tolist()
    for _ in range(3):
        probabilities, values = twin.assess(batch.observations, batch.masks)
        actions = agent.act(batch.observations, batch.masks)
        assert probabilities.argmax(axis=1).tolist() == actions.tolist()
        assert (probabilities * batch.masks).sum(axis=1) == pytest.approx(1, abs=1e-5)
        assert np.isfinite(values).tolist() == [not isinstance(model, ARS)] * 32
        batch.step(actions)


def test_a_sampling_model_draws_from_its_probabilities(tmp_path):
    MaskablePPO("MlpPolicy", make_vec_env(2), **SMALL).save(tmp_path / "model.zip")
    agent, batch = load(tmp_path / "model.zip", trust_pickle=True, sample=True), Batch(size=1)
    actions = agent.act(batch.observations.repeat(4_000, 0), batch.masks.repeat(4_000, 0))
    expected = agent.assess(batch.observations, batch.masks).probabilities[0]
    assert np.bincount(actions, minlength=32) / 4_000 == pytest.approx(expected, abs=0.03)


def test_a_model_with_a_memory_keeps_one_for_each_seat_without_being_given_ids():
    model = MaskablePPO("MlpPolicy", wrapped([VecFrameStack]), **SMALL)
    told, untold, batch = to_agent(model, Rules(), 0), to_agent(model, Rules(), 0), Batch(size=8)
    for _ in range(30):
        expected = told.assess(batch.observations, batch.masks, batch.ids, batch.starts)
        assert untold.assess(batch.observations, batch.masks).values.tolist() == expected.values.tolist()
        batch.step(expected.probabilities.argmax(axis=1))
