"""A sweep replaces only its own files, keeps every finished run, and knows its jobs again."""

import dataclasses
import json
import shutil
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

import released
from helpers import FIXTURES
from runs import (
    BRIEF,
    BRIEF_FLAGS,
    Refusing,
    contents,
    refuse_to_replace,
    replace_in,
    rows_of,
    save_with_semicolons,
    skip_pictures,
)
from tsap_agents import evaluate, sweep
from tsap_agents._config.settings import default_settings
from tsap_agents._sweeps.job import EVALUATION_DEFAULTS

SETTINGS = BRIEF | {"games": 20, "max_turns": 2}  # Untrained agents seldom call.
OLD = FIXTURES / "release_1"


pytestmark = pytest.mark.filterwarnings("ignore:.*was trained for")


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch, tmp_path):
    skip_pictures(monkeypatch)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tsap_agents._cli.sweep_command.open_executor", lambda **_: nullcontext())


@pytest.mark.parametrize("table", ["name,result\nmine,1\n", "run,seed\nmine,1\n", ""])
def test_an_unrelated_results_file_is_never_replaced(table, tsap):
    Path("runs").mkdir()
    Path("results.csv").write_text(table)
    code, _, err = tsap("sweep", *BRIEF_FLAGS, "--games", 2, "--seeds", 0, "--out", ".")
    assert (code, "results.csv was not written by a sweep" in err) == (2, True)
    assert contents(".") == {Path("results.csv"): table.encode()}


def test_a_column_of_the_users_own_is_never_lost():
    shutil.copytree(OLD / "sweep", "sweep")
    replace_in("sweep/results.csv", "\n", ",notes\n")
    with pytest.raises(ValueError, match="edited"):
        sweep(*released.SWEEP, "sweep")


def test_every_finished_run_keeps_its_row_and_joins_its_own_setting():
    sweep(SETTINGS, {"gamma": [1, 0.5], "seed": [0]}, "sweep")
    (row,) = sweep(SETTINGS, {"seed": [2]}, "sweep")
    sweep(SETTINGS | {"reward": "margin"}, {"seed": [2]}, "sweep")
    assert row["seeds"] == 2
    rows = rows_of("sweep/results.csv")
    assert [(row["gamma"], row["reward"], row["seed"], row["seeds"]) for row in rows] == [
        ("1", "win", "0", "2"),
        ("0.5", "win", "0", "1"),
        ("1", "win", "2", "2"),
        ("1", "margin", "2", "1"),
    ]
    shutil.rmtree(Path("sweep", rows[1]["run"]))
    sweep(SETTINGS | {"against": "Counter"}, {"seed": [0]}, "sweep", executor=Refusing())
    assert sorted(row["run"] for row in rows_of("sweep/results.csv")) == sorted(row["run"] for row in rows)


def test_jobs_and_runs_are_known_again_after_a_setting_is_added_and_a_default_changed(monkeypatch):
    from tsap_agents import resume
    from tsap_agents._config import settings

    shutil.copytree(OLD / "sweep", "old")
    (row,) = sweep(SETTINGS, {"seed": [0]}, "new")
    fields = [("novelty", int, 7), ("ent_coef", float, 0.5)]
    later = dataclasses.make_dataclass(
        "Later", fields, bases=(settings.TrainConfig,), frozen=True, kw_only=True
    )
    monkeypatch.setattr(settings, "TrainConfig", later)
    monkeypatch.setitem(settings.TRAIN_READERS, "novelty", int)
    assert len(sweep(*released.SWEEP, "old", executor=Refusing())) == 2
    assert sweep(SETTINGS, {"seed": [0]}, "new", executor=Refusing()) == [row]
    assert resume(Path("new", row["run"])).config.novelty == 7


def test_a_moved_sweep_goes_on_with_its_agents_wherever_they_are_or_without_them():
    def settings(agent):
        return SETTINGS | dict.fromkeys(("opponents", "init", "against"), str(Path(agent).absolute()))

    shutil.copytree(OLD / "runs" / "opponents", "here/opp")
    (first,) = sweep(settings("here/opp"), {"seed": [0]}, "here/sweep")
    Path("here").rename("there")
    (again,) = sweep(settings("there/opp"), {"seed": [0]}, "there/sweep", executor=Refusing())
    assert again["run"] == first["run"]
    shutil.rmtree("there/opp")
    assert [row["seeds"] for row in sweep(settings("there/opp"), {"seed": [0, 1]}, "there/sweep")] == [2, 2]
    # Another agent at the same path makes another setting.
    shutil.copytree(OLD / "sweep" / "runs" / "1d302c703248", "there/opp")
    assert sweep(settings("there/opp"), {"seed": [0]}, "there/sweep")[0]["seeds"] == 1


def test_a_flag_overrides_the_grid_and_says_so(tsap):
    Path("grid.toml").write_text("games = 4\n[grid]\nplayers = [2]")
    code, out, err = tsap("sweep", "grid.toml", *BRIEF_FLAGS, "--players", 4, "--json")
    assert code == 0
    assert [row["players"] for row in json.loads(out)["results"]] == [4]
    assert "--players replaces the grid's players = [2]" in err


def test_seeds_may_stand_under_the_grids_heading(tsap):
    Path("grid.toml").write_text("games = 4\n[grid]\nseeds = [5]")
    _, out, _ = tsap("sweep", "grid.toml", *BRIEF_FLAGS, "--json")
    assert [row["seed"] for row in json.loads(out)["results"]] == [5]


def test_a_shared_setting_that_the_grid_overrides_is_reported():
    with pytest.warns(UserWarning, match="players = 4 outside it is not used"):
        assert sweep(SETTINGS | {"players": 4}, {"players": [2]}, "sweep")[0]["players"] == 2


def test_an_axis_and_a_list_of_names_may_be_any_sequence():
    (row,) = sweep(SETTINGS | {"against": ["hasty"], "table_sizes": [2]}, {"seed": [3]}, "sweep")
    for kind in tuple, np.array, iter:
        settings = SETTINGS | {"against": kind(["hasty"]), "table_sizes": kind(range(2, 3))}
        assert sweep(settings, {"seed": kind(range(3, 4))}, "sweep", executor=Refusing()) == [row]


def test_results_that_a_spreadsheet_has_saved_again_or_has_open_cost_no_job(monkeypatch):
    sweep(SETTINGS, {"seed": [0]}, "sweep")
    save_with_semicolons("sweep/results.csv")
    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="cannot replace .*results.csv"):
        refuse_to_replace(patch, "results.csv")
        assert sweep(SETTINGS, {"seed": [1]}, "sweep")[0]["seeds"] == 2
    sweep(SETTINGS, {"seed": [1]}, "sweep", executor=Refusing())
    assert [row["seed"] for row in rows_of("sweep/results.csv")] == ["0", "1"]


def test_a_row_is_what_evaluate_gives_with_or_without_the_luck():
    for row in sweep(SETTINGS, {"correct_luck": [False, True]}, "sweep"):
        result = evaluate(Path("sweep", row["run"]), games=20, correct_luck=row["correct_luck"])
        assert (row["win_share"], row["ci_high"]) == (result.win_share, result.ci_high)
        assert row["precision_used"] in ("float32", "bfloat16")


@pytest.mark.parametrize(
    ("axes", "cause"),
    [
        ({"memroy": ["none"]}, "'memory'"),
        ({"players": [2, 9]}, "not 9"),
        ({"players": 2}, "list"),
        ({"against": ["nobody"]}, "nobody"),
        ({"against": ["hasty,counter"]}, "opponents"),
        ({"out": ["a", "b"]}, r"above \[grid\]"),
        ({"seed": range(10**9)}, "10,000"),
        ({"shaped_reward": [lambda step: 0, lambda step: 0]}, "of one name"),
        ({"seed": {0, 1}}, "must be a list"),
        ({"network": ["no_such_module:Net"]}, "cannot be imported"),
    ],
)
def test_a_bad_grid_is_refused_before_any_job(axes, cause):
    with pytest.raises(ValueError, match=cause):
        sweep(SETTINGS, axes, "sweep")
    assert not Path("sweep").exists()


def test_no_setting_of_the_training_has_the_name_of_one_of_the_evaluation():
    """Sweeps, `tsap exploit` and config files keep both kinds in one table."""
    assert not default_settings().keys() & EVALUATION_DEFAULTS.keys()
