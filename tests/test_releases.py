"""Programs written against each release, and what they stored, still work."""

import json
import pickle
import pkgutil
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
from runs import Refusing, skip_pictures, with_plain_showdowns
from tsap_agents import SelfPlayPPO, TrainConfig, evaluate, load, resume, sweep
from tsap_agents._config.old_defaults import ADDED_SETTINGS, RELEASE_1_SETTINGS, defaults_of
from tsap_agents._config.settings import config_from, default_settings
from tsap_env import Batch, Game, Record, Rules

FIRST, SECOND = RELEASES = FIXTURES / "release_1", FIXTURES / "release_2"
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def stored(release, name):
    return json.loads((release / f"{name}.json").read_text())


def unpickled(archive, name):
    with zipfile.ZipFile(archive) as opened:
        return pickle.loads(opened.read(name))


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    skip_pictures(monkeypatch)


@pytest.fixture(scope="module")
def interface():
    return released.interface()


@each_release
def test_every_name_and_flag_is_still_there(release, interface):
    before = stored(release, "interface")
    assert before["names"].keys() - interface["names"].keys() == set()
    for command, flags in before["flags"].items():
        assert set(flags) - set(interface["flags"][command]) == set()


def comparable(parameters):
    """A default that is a class counts as what its name leads to today, and a function by its name."""

    def meaning(default):
        found = re.fullmatch("<class '(.*)'>", default)
        return pkgutil.resolve_name(found[1]) if found else re.sub(r" at 0x\w+", "", default)

    return [[name, kind, meaning(default)] for name, kind, default in parameters]


@each_release
def test_every_call_still_means_the_same(release, interface):
    """But for the training's defaults that were tuned since. What was stored with the old ones keeps them."""
    tuned = {"steps", "width", "slot_width", "n_steps", "batch_size", "gae_lambda"}
    tuned |= {"learning_rate", "ent_coef", "final_ent_coef"}
    names = dict(interface["names"])
    if release == FIRST:
        names["tsap_agents.TrainConfig"] = [
            [name, kind, repr(RELEASE_1_SETTINGS[name]) if name in tuned else default]
            for name, kind, default in names["tsap_agents.TrainConfig"]
        ]
    for name, before in stored(release, "interface")["names"].items():
        if before is None:
            continue
        before, now = comparable(before), comparable(names[name])
        positional = [one for one in before if one[1] == "POSITIONAL_OR_KEYWORD"]
        assert now[: len(positional)] == positional, name
        assert [one for one in before if one not in now and one[1] != "VAR_KEYWORD"] == [], name
        added = [one for one in now if one not in before and not one[1].startswith("VAR_")]
        assert [one for one in added if one[2] == "required"] == [], name


def test_no_stored_file_depends_on_a_default_of_today():
    assert default_settings().keys() <= RELEASE_1_SETTINGS.keys() | ADDED_SETTINGS.keys()
    second = stored(SECOND / "sweep", "sweep")["defaults"]
    assert {key: value for key, value in defaults_of(2).items() if key in second}.items() <= second.items()


def test_new_games_and_environments_play_as_they_did():
    futures = {name: released.future(thing) for name, thing in released.under_way().items()}
    assert futures == stored(FIRST, "expected")["futures"] == stored(SECOND, "expected")["futures"]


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
        values["config"] = config_from(defaults_of(1) | released.TINY)
    for name, value in values.items():
        opened = unpickled(release / "pickles.zip", name)
        assert type(opened) is type(value)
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


@pytest.mark.parametrize(("release", "champion"), [(FIRST, "champion-v1"), (SECOND, "champion-v2")])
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


def test_a_saved_policy_a_pickled_one_and_a_pickled_snapshot_are_that_model():
    pickled, snapshot = (unpickled(SECOND / "pickles.zip", name) for name in ("policy", "snapshot"))
    expected = stored(SECOND, "expected")["predictions"]
    for policy in pickled, type(pickled).load(SECOND / "policy.pth"):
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
    expected = weights(run) if release == FIRST else with_plain_showdowns(name)
    torch.testing.assert_close(weights(tmp_path / "again"), expected, rtol=0, atol=2e-4)


@pytest.mark.filterwarnings("ignore:width and slot_width", "ignore:the loss .* is one number")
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


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("stored_sweep", "arguments"),
    [
        (FIRST / "sweep", released.SWEEP),
        (SECOND / "sweep", released.SWEEP),
        (SECOND / "own_sweep", released.OWN_SWEEP),
    ],
)
def test_a_finished_sweep_is_not_run_again(stored_sweep, arguments, tmp_path):
    folder = shutil.copytree(stored_sweep, tmp_path / "sweep")
    for _ in range(2):
        rows = sweep(*arguments, folder, executor=Refusing())
        assert {row["run"] for row in rows} == {f"runs/{run.name}" for run in stored_sweep.glob("runs/*")}
