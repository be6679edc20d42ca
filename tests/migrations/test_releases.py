"""What each release stored still opens, and its games and trainings still repeat."""

import dataclasses
import json
import pickle
import re
import shutil
import zipfile

import gymnasium
import numpy as np
import pytest
import safetensors.torch
import torch
from gymnasium.envs.registration import EnvSpec

import released
from helpers import ENV_ID, FIXTURES
from runs import skip_pictures, with_plain_showdowns
from tsap_agents import SelfPlayPPO, TrainConfig, evaluate, load, resume, train
from tsap_agents._config.settings import config_from
from tsap_agents._migrations.settings import upgrade_settings
from tsap_env import Batch, Game, Record, Rules

FIRST, SECOND, THIRD = RELEASES = [FIXTURES / f"release_{number}" for number in (1, 2, 3)]
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def stored(release, name):
    return json.loads((release / f"{name}.json").read_text())


def unpickled(archive, name):
    with zipfile.ZipFile(archive) as opened:
        return pickle.loads(opened.read(name))


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    skip_pictures(monkeypatch)


def test_new_games_and_environments_play_as_they_did():
    futures = {name: released.future(thing) for name, thing in released.under_way().items()}
    assert all(futures == stored(release, "expected")["futures"] for release in RELEASES)


@each_release
@pytest.mark.parametrize("name", stored(FIRST, "expected")["futures"])
def test_a_game_or_environment_pickled_in_mid_game_goes_on_as_it_would_have(release, name):
    thing = unpickled(release / "pickles.zip", name)
    again = pickle.loads(pickle.dumps(thing))
    assert released.future(thing) == released.future(again) == stored(release, "expected")["futures"][name]


@each_release
def test_pickled_results_open(release):
    def without_intervals(value):  # Those of small samples were too narrow, and have been corrected.
        return re.sub(r"\b(ci|rating)_(low|high)'?(=|: )(\[\[.*?\]\]|\[.*?\]|[^,)}]+)", "", repr(value))

    values = released.values()
    if release == FIRST:
        values["config"] = config_from(upgrade_settings(released.TINY, 1))
    for name, value in values.items():
        opened = unpickled(release / "pickles.zip", name)
        assert type(opened) is type(value)
        if hasattr(value, "conditions"):  # Earlier releases did not note them.
            value = dataclasses.replace(value, conditions="")
        assert without_intervals(opened) == without_intervals(value)


@each_release
@pytest.mark.parametrize("name", ["game", "stacked game", "aec"])
def test_a_pickled_game_has_its_history_and_its_record(release, name):
    thing = unpickled(release / "pickles.zip", name)
    game = getattr(thing, "game", thing)
    assert np.array_equal(Record.of(game).replay().history(1), game.history(1))
    assert len(Record.of(game).actions) >= 6


@pytest.mark.parametrize(
    "make", [Game, lambda: Batch(size=1), lambda: gymnasium.make(ENV_ID).unwrapped._seat]
)
def test_a_pickle_from_a_later_release_is_refused(make):
    thing = make()
    with pytest.raises(ValueError, match="upgrade tsap-env"):
        thing.__setstate__(thing.__getstate__() | {"format_version": 99})


@each_release
def test_a_stored_environment_spec_makes_its_environment(release):
    spec = EnvSpec.from_json((release / "env_spec.json").read_text())
    assert gymnasium.make(spec).unwrapped.rules == Rules(players=3)


@pytest.mark.parametrize(
    ("release", "champion"), [(FIRST, "champion-v1"), (SECOND, "champion-v2"), (THIRD, "champion-v3")]
)
def test_the_agents_choose_as_they_did(release, champion):
    assert released.golden_play(champion) == stored(release, "expected")["play"]


@each_release
def test_a_saved_model_predicts_as_it_did_plays_and_learns_on(release):
    path = release / "self_play_ppo.zip"
    model = SelfPlayPPO.load(path, env=SelfPlayPPO(TrainConfig(**released.TINY)).get_env())
    expected = stored(release, "expected")["predictions"]
    assert released.predictions(model.policy) == pytest.approx(expected, abs=1e-5)
    assert (
        evaluate(model, games=40).mean_score == evaluate(load(path, trust_pickle=True), games=40).mean_score
    )
    assert model.learn(500, reset_num_timesteps=False).num_timesteps >= 1_500


@pytest.mark.parametrize("release", [SECOND, THIRD])
def test_a_saved_policy_a_pickled_one_and_a_pickled_snapshot_are_that_model(release):
    pickled, snapshot = (unpickled(release / "pickles.zip", name) for name in ("policy", "snapshot"))
    expected = stored(release, "expected")["predictions"]
    for policy in pickled, type(pickled).load(release / "policy.pth"):
        assert released.predictions(policy) == pytest.approx(expected, abs=1e-5)
    batch = Batch(size=8)
    logits = np.where(batch.masks, np.reshape(expected, batch.masks.shape), -np.inf)
    probabilities = snapshot.assess(batch.observations, batch.masks).probabilities
    assert probabilities == pytest.approx(torch.tensor(logits).softmax(1).numpy(), abs=1e-4)


@each_release
def test_a_model_that_was_pickled_whole_predicts_as_it_did_and_learns_on(release):
    model, expected = (unpickled(release / "pickled_model.zip", name) for name in ("model", "predictions"))
    assert released.predictions(model.policy) == pytest.approx(expected, abs=1e-5)
    assert model.learn(100, reset_num_timesteps=False).num_timesteps >= 200
    assert released.predictions(model.policy) != pytest.approx(expected, abs=1e-5)


def weights(run):
    return safetensors.torch.load_file(run / "model.safetensors")


@each_release
@pytest.mark.parametrize("name", released.TRAININGS)
def test_a_stored_runs_config_repeats_it_wherever_it_is_copied(release, name, tsap, tmp_path):
    run = release / "runs" / name
    flags = "--config", shutil.copy(run / "config.toml", "mine.toml"), "--out", "again"
    assert tsap("train", *flags, *["--no-average-showdowns"] * (release == SECOND))[0] == 0
    expected = with_plain_showdowns(name) if release == SECOND else weights(run)
    torch.testing.assert_close(weights(tmp_path / "again"), expected, rtol=0, atol=2e-4)


@pytest.mark.filterwarnings("ignore:width and slot_width")
@pytest.mark.parametrize(
    "run", sorted(FIXTURES.glob("release_*/runs/*")), ids=lambda run: f"{run.parents[1].name} {run.name}"
)
def test_a_stored_run_goes_on_with_the_network_that_it_had(run, tmp_path):
    copy, before = shutil.copytree(run, tmp_path / "run"), weights(run)
    steps = resume(copy, progress=False, trust=True).num_timesteps + 200
    code = {key: value for key, value in released.OWN_CODE.get(run.name, {}).items() if callable(value)}
    assert resume(copy, steps=steps, progress=False, **code).num_timesteps >= steps
    after = weights(copy)
    assert {name: one.shape for name, one in after.items()} == {
        name: one.shape for name, one in before.items()
    }
    assert not torch.equal(after["heads.weight"], before["heads.weight"])


def test_a_saved_magnet_and_a_pickled_one_are_kept():
    pickled = unpickled(THIRD / "used_objects.zip", "model")
    loaded = SelfPlayPPO.load(THIRD / "magnet.zip")
    magnets = [model._learner.objective.state_dict() for model in (pickled, loaded)]
    torch.testing.assert_close(*magnets, rtol=0, atol=0)
    assert not torch.equal(magnets[0]["magnet.heads.weight"], loaded.policy.network.heads.weight)
    for model in pickled, loaded:
        assert model.config.opponents == "champion-v3"
        assert model.learn(100, reset_num_timesteps=False).num_timesteps >= 200


def test_pickled_agents_play_as_they_did():
    expected = stored(THIRD, "expected")["scores"]
    assert (
        released.scores({name: unpickled(THIRD / "used_objects.zip", name) for name in expected}) == expected
    )


@pytest.mark.slow
def test_the_last_releases_runs_on_two_processes_and_with_a_resume_repeat(tmp_path):
    for name, settings in released.PINNED.items():
        train(TrainConfig(**settings), tmp_path / name, progress=False)
    resume(tmp_path / "resumed", steps=released.RESUMED_STEPS, progress=False)
    for name in released.PINNED:
        torch.testing.assert_close(
            weights(tmp_path / name), weights(THIRD / "runs" / name), rtol=0, atol=2e-4
        )
