"""Sweeps of every release open whole, and their jobs are kept where they can be shown to be the same."""

import json
import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch

import released
from helpers import FIXTURES
from released_code import call_fine
from runs import BRIEF, Refusing, contents, rows_of, skip_pictures, with_plain_showdowns
from tsap_agents import resume, sweep
from tsap_agents._sweeps.plot import learning_curves

SETTINGS = BRIEF | {"games": 20, "max_turns": 2}
OLD = FIXTURES / "release_1"
WITH_CODE = BRIEF | {"games": 20, "objective": "magnet", "earliest_call": 2, "shaped_reward": call_fine}

pytestmark = pytest.mark.filterwarnings("ignore:.*was trained for", "error:.*differs from what the run")


@pytest.fixture(autouse=True)
def quickly(monkeypatch, tmp_path):
    skip_pictures(monkeypatch)
    monkeypatch.chdir(tmp_path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("release", [1, 2, 3])
def test_a_finished_sweep_is_not_run_again(release):
    stored = FIXTURES / f"release_{release}/sweep"
    shutil.copytree(stored, "sweep")
    for _ in range(2):
        rows = sweep(*released.SWEEP, "sweep", executor=Refusing())
        assert {row["run"] for row in rows} == {f"runs/{run.name}" for run in stored.glob("runs/*")}


def test_a_job_of_release_1_that_has_lost_its_run_is_known_by_its_name():
    shutil.copytree(FIXTURES / "sweep_v1", "sweep")
    sweep({"steps": 1_000, "width": 8, "games": 100}, {"seed": [0]}, "sweep", executor=Refusing())
    assert Path("sweep/results.csv").read_text() == (FIXTURES / "sweep_v1/results.csv").read_text()


@pytest.mark.filterwarnings("ignore:.*keeps the defaults")
@pytest.mark.parametrize(
    ("stored", "settings"),
    [
        ("sweep_v1_with_agents", {"games": 21, "against": "opp"}),
        ("sweep_v2", {"games": 20, "precision": "float32"}),
    ],
)
def test_an_old_job_is_not_taken_for_one_with_another_agent_at_its_path(stored, settings):
    shutil.copytree(FIXTURES / stored, "sweep")
    shutil.copytree(OLD / "sweep/runs/1d302c703248", "opp")
    with pytest.raises(AssertionError, match="run again"):
        sweep(BRIEF | settings | {"opponents": "opp"}, {"seed": [0]}, "sweep", executor=Refusing())


def test_a_stored_sweep_of_version_2_is_known_and_its_run_goes_on_and_repeats(tsap):
    shutil.copytree(FIXTURES / "sweep_v2", "sweep")
    settings = BRIEF | {"games": 20, "precision": "float32", "opponents": "opp"}
    (row,) = sweep(settings, {"seed": [0]}, "sweep", executor=Refusing())
    run = Path("sweep", row["run"])
    assert (row["run"], row["win_share"]) == ("runs/7b7e367a6dea", 0.325)
    # The fixture was made between two releases, before there were the last two of these settings.
    flags = "--no-average-showdowns", "--no-subtract-luck", "--vf-coef", 0.5
    assert tsap("train", "--config", run / "config.toml", *flags, "--out", "again")[0] == 0
    weights = safetensors.torch.load_file("again/model.safetensors")
    torch.testing.assert_close(weights, with_plain_showdowns("sweep_v2"), rtol=0, atol=2e-4)
    assert resume(run, steps=48, progress=False).num_timesteps == 48


@pytest.mark.parametrize("release", [2, 3])
def test_a_job_with_an_old_hash_of_its_code_keeps_its_row_and_files_and_is_trained_anew(release, capsys):
    shutil.copytree(FIXTURES / f"release_{release}/own_sweep", "sweep")
    files, old_rows = contents("sweep/runs"), rows_of("sweep/results.csv")
    (row,) = sweep(released.OWN_SWEEP[0], {"shaped_reward": [call_fine]}, "sweep")
    assert "1 of the jobs ran before" in capsys.readouterr().err
    assert files.items() < contents("sweep/runs").items()
    rows = [(row["run"], row["win_share"], row["seeds"]) for row in rows_of("sweep/results.csv")]
    assert rows[:2] == [(old["run"], old["win_share"], "1") for old in old_rows]
    assert (len(rows), row["seeds"], len(learning_curves("sweep"))) == (3, 1, 3)


def test_a_run_with_a_hash_of_bytecode_goes_on():
    shutil.copytree(FIXTURES / "sweep_v3/runs/f861c64dcdef", "run")
    assert resume("run", steps=48, shaped_reward=call_fine, progress=False).num_timesteps == 48


def test_old_runs_whose_objects_were_not_recorded_are_not_averaged():
    for seed in 0, 1:
        run = shutil.copytree(FIXTURES / "release_2/own_sweep/runs/cdd7bbc7c32d", Path(f"runs/{seed}"))
        record = json.loads((run / "run.json").read_text())
        record["config"]["seed"] = seed
        (run / "run.json").write_text(json.dumps(record))
    assert len(learning_curves("runs")) == 2


def test_a_sweep_of_todays_format_is_known_on_any_version_of_python():
    """If released_code.py or the fingerprint changes, stored jobs are no longer known."""
    shutil.copytree(FIXTURES / "sweep_v4", "sweep")
    (row,) = sweep(WITH_CODE, {"seed": [0]}, "sweep", executor=Refusing())
    assert [row["run"]] == [row["run"] for row in rows_of(FIXTURES / "sweep_v4/results.csv")]


def test_a_sweep_of_release_1_gets_another_seed_under_the_defaults_that_it_had():
    shutil.copytree(OLD / "sweep", "sweep")
    with pytest.warns(UserWarning, match="keeps the defaults that it began with .*optimizer=adam"):
        (row,) = sweep(released.SWEEP[0], {"opponents": ["hasty"], "seed": [2]}, "sweep")
    assert json.loads(Path("sweep", row["run"], "run.json").read_text())["config"]["optimizer"] == "adam"
    assert [(row["seed"], row["seeds"]) for row in rows_of("sweep/results.csv")] == [
        (seed, "3") for seed in "012"
    ]
    sweep(released.SWEEP[0], {"opponents": ["hasty"], "seed": [0, 1, 2]}, "sweep", executor=Refusing())


@pytest.mark.parametrize(
    ("stored", "champion"),
    [
        ("release_1/sweep", "champion-v1"),
        ("release_2/sweep", "champion-v2"),
        ("release_3/sweep", "champion-v3"),
    ],
)
@pytest.mark.parametrize("has_description", [True, False])
def test_a_sweep_keeps_the_champion_that_it_began_with(stored, champion, has_description, recwarn):
    shutil.copytree(FIXTURES / stored, "sweep", ignore=lambda *_: [] if has_description else ["sweep.json"])
    for seed in 0, 1, 1:
        recwarn.clear()
        (row,) = sweep(SETTINGS | {"against": "champion"}, {"seed": [seed]}, "sweep", progress=False)
        assert (row["against"], row["seeds"]) == (champion, seed + 1)
        assert any(f"meaning {champion}" in str(warning.message) for warning in recwarn)


def test_a_sweep_of_release_1_is_known_again_after_its_agent_has_moved():
    shutil.copytree(FIXTURES / "sweep_v1_with_agents", "sweep")
    shutil.copytree(OLD / "runs" / "opponents", "opp")
    settings = BRIEF | {"games": 21, "opponents": "opp", "against": "opp"}
    (row,) = sweep(settings, {"seed": [0]}, "sweep", executor=Refusing())
    assert [row["run"]] == [row["run"] for row in rows_of(FIXTURES / "sweep_v1_with_agents" / "results.csv")]
