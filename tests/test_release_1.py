"""Programs written against the first release, and what they stored, still work."""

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
from tsap_agents import SelfPlayPPO, evaluate, load, resume, sweep
from tsap_agents._config import release_1
from tsap_agents._config.config import RELEASE_1_DEFAULTS
from tsap_agents._config.settings import config_from, default_settings
from tsap_env import Batch, Game, Record, Rules

FOLDER = FIXTURES / "release_1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
INTERFACE = json.loads((FOLDER / "interface.json").read_text())


def unpickled(name):
    with zipfile.ZipFile(FOLDER / "pickles.zip") as archive:
        return pickle.loads(archive.read(name))


@pytest.fixture(scope="module")
def interface():
    return released.interface()


def test_every_name_and_flag_is_still_there(interface):
    assert INTERFACE["names"].keys() - interface["names"].keys() == set()
    for command, flags in INTERFACE["flags"].items():
        assert set(flags) - set(interface["flags"][command]) == set()


def test_every_call_still_means_the_same(interface):
    """But for the training's tuned defaults. The old ones are kept, for what was stored with them."""
    tuned = {"steps", "width", "slot_width", "n_steps", "batch_size", "gae_lambda"}
    tuned |= {"learning_rate", "ent_coef", "final_ent_coef"}
    names = dict(interface["names"])
    names["tsap_agents.TrainConfig"] = [
        [name, kind, repr(release_1.SETTINGS[name]) if name in tuned else default]
        for name, kind, default in names["tsap_agents.TrainConfig"]
    ]
    for name, before in INTERFACE["names"].items():
        now = names[name]
        if before is None:
            continue
        positional = [one for one in before if one[1] == "POSITIONAL_OR_KEYWORD"]
        assert now[: len(positional)] == positional, name
        assert [one for one in before if one not in now and one[1] != "VAR_KEYWORD"] == [], name
        added = [one for one in now if one not in before and not one[1].startswith("VAR_")]
        assert [one for one in added if one[2] == "required"] == [], name


def test_no_stored_file_depends_on_a_default_of_today():
    assert default_settings().keys() <= release_1.SETTINGS.keys() | RELEASE_1_DEFAULTS.keys()


def test_new_games_and_environments_play_as_they_did():
    assert {name: released.future(thing) for name, thing in released.under_way().items()} == EXPECTED[
        "futures"
    ]


@pytest.mark.parametrize("name", EXPECTED["futures"])
def test_a_game_or_environment_pickled_in_mid_game_goes_on_as_it_would_have(name):
    thing = unpickled(name)
    again = pickle.loads(pickle.dumps(thing))
    assert released.future(thing) == released.future(again) == EXPECTED["futures"][name]


@pytest.mark.parametrize("name", EXPECTED["futures"])
def test_so_does_one_pickled_in_format_version_2(name):
    with zipfile.ZipFile(FIXTURES / "pickles_v2.zip") as archive:
        assert released.future(pickle.loads(archive.read(name))) == EXPECTED["futures"][name]


def test_pickled_results_open():
    def without_intervals(value):  # Those of small samples were too narrow, and have been corrected.
        return re.sub(r"\b(ci|rating)_(low|high)'?(=|: )(\[\[.*?\]\]|\[.*?\]|[^,)}]+)", "", repr(value))

    values = released.values()
    values["config"] = config_from(release_1.defaults() | released.TINY)
    for name, value in values.items():
        stored = unpickled(name)
        assert type(stored) is type(value)
        assert without_intervals(stored) == without_intervals(value)


@pytest.mark.parametrize("name", ["game", "stacked game", "aec"])
def test_a_pickled_game_gains_its_history_and_keeps_its_record(name):
    thing = unpickled(name)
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


def test_a_stored_environment_spec_makes_its_environment():
    spec = EnvSpec.from_json((FOLDER / "env_spec.json").read_text())
    assert gymnasium.make(spec).unwrapped.rules == Rules(players=3)


def test_the_agents_choose_as_they_did():
    assert released.golden_play("champion-v1") == EXPECTED["play"]


def test_a_saved_model_predicts_as_it_did_plays_and_learns_on():
    path = FOLDER / "self_play_ppo.zip"
    model = SelfPlayPPO.load(path, env=SelfPlayPPO(released.TrainConfig(**released.TINY)).get_env())
    assert released.predictions(model) == pytest.approx(EXPECTED["predictions"], abs=1e-5)
    assert (
        evaluate(model, games=40).mean_score == evaluate(load(path, trust_pickle=True), games=40).mean_score
    )
    assert model.learn(500, reset_num_timesteps=False).num_timesteps >= 1_500


@pytest.mark.parametrize("name", released.TRAININGS)
def test_a_stored_runs_config_repeats_it_and_the_run_goes_on(name, tsap, tmp_path):
    stored = FOLDER / "runs" / name
    assert tsap("train", "--config", stored / "config.toml", "--out", "again")[0] == 0
    weights = [safetensors.torch.load_file(run / "model.safetensors") for run in (tmp_path / "again", stored)]
    torch.testing.assert_close(*weights, rtol=0, atol=2e-4)
    assert (
        resume(shutil.copytree(stored, tmp_path / "run"), steps=4_000, progress=False).num_timesteps >= 4_000
    )


def test_a_finished_sweep_is_not_run_again(tmp_path):
    class Refusing:
        def submit(self, *_):
            raise AssertionError("a finished job was run again")

    folder = shutil.copytree(FOLDER / "sweep", tmp_path / "sweep")
    rows = sweep(*released.SWEEP, folder, executor=Refusing())
    assert {row["run"] for row in rows} == {
        f"runs/{run.name}" for run in (FOLDER / "sweep" / "runs").iterdir()
    }
