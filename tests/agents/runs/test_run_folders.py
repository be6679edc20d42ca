"""A run's files are checked against each other before any is written, and a run can be moved."""

import errno
import json
import os
import shutil
import tomllib
from pathlib import Path

import pytest
import safetensors.torch
import torch

from helpers import FIXTURES
from runs import BRIEF, BRIEF_FLAGS, Once, contents, refuse_to_replace, replace_in, rows_of, skip_pictures
from tsap_agents import TrainConfig, exploit, load, resume, train
from tsap_agents.networks._storage import read_tensors, write_tensors

OLD_RUNS = FIXTURES / "release_1" / "runs"


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    skip_pictures(monkeypatch)


@pytest.fixture(scope="module")
def new_runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new")
    for seed in 0, 1:
        train(TrainConfig(**BRIEF, seed=seed), folder / str(seed), progress=False)
    return folder / "0", folder / "1"


@pytest.fixture(params=["today's", "release 1's"])
def pair(request, new_runs, tmp_path):
    """A finished run to damage, and another to take files from."""
    old = sorted((FIXTURES / "release_1" / "sweep" / "runs").iterdir())
    run, other = new_runs if request.param == "today's" else old
    return shutil.copytree(run, tmp_path / "run", ignore=shutil.ignore_patterns(".*")), other


def delete(*names):
    return lambda run, other: [(run / name).unlink(missing_ok=True) for name in names]


def borrow(*names):
    return lambda run, other: [shutil.copy(other / name, run) for name in names]


def edit_players(run, other):
    replace_in(run / "config.toml", "players = 2", "players = 3")


def edit_players_twice(run, other):
    edit_players(run, other)
    replace_in(run / "run.json", '"players": 2', '"players": 3')


DAMAGE = {
    "no trainer": (delete("trainer.safetensors", "curve.png"), "replace its trained model"),
    "only metrics": (delete("trainer.safetensors", "curve.png", "model.safetensors"), "its learning curve"),
    "config edited": (edit_players, "run.json: players is 3, not 2"),
    "config emptied": (lambda run, other: (run / "config.toml").write_text(""), "it lacks settings"),
    "both edited": (edit_players_twice, "players is 3, not 2"),
    "another config": (borrow("config.toml"), "seed is"),
    "another model": (borrow("model.safetensors"), "other weights"),
    "another trainer": (borrow("trainer.safetensors"), "trainer.safetensors"),
    "no settings": (lambda run, other: replace_in(run / "run.json", '"config"', '"notes"'), "damaged"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_files_that_disagree_are_refused_and_none_changes(damage, pair, tsap):
    change, cause = DAMAGE[damage]
    change(*pair)
    before = contents("run")
    code, _, err = tsap("train", "--resume", "run", "--steps", 700)
    assert (code, err.count("\n")) == (2, 1)
    assert cause in err
    assert contents("run") == before


def test_a_damaged_trainers_file_is_refused(new_runs, tmp_path):
    run = shutil.copytree(new_runs[0], tmp_path / "run")
    whole = (run / "trainer.safetensors").read_bytes()
    (run / "trainer.safetensors").write_bytes(whole[:-200] + bytes(200))
    with pytest.raises(ValueError, match="damaged"):
        resume(run, steps=64, progress=False)


@pytest.mark.parametrize("name", ["model.safetensors", "model.json", "metrics.csv"])
def test_a_finished_run_gets_back_a_file_that_it_lost(name, pair, tsap):
    run, _ = pair
    weights, metrics = safetensors.torch.load_file(run / "model.safetensors"), rows_of(run / "metrics.csv")
    (run / name).unlink()
    code, out, err = tsap("train", "--resume", "run")
    assert (code, name in err, "finished already" in out) == (0, True, True)
    load(run)
    torch.testing.assert_close(
        safetensors.torch.load_file(run / "model.safetensors"), weights, rtol=0, atol=0
    )
    assert rows_of(run / "metrics.csv") == metrics


def test_a_run_killed_between_any_two_writes_goes_on(tmp_path, monkeypatch, new_runs):
    """The folder is copied after each file that a run with an opponent puts in place."""
    moments, put_in_place = [], os.replace

    def copying(source, target):
        put_in_place(source, target)
        moments.append(shutil.copytree(tmp_path / "run", tmp_path / str(len(moments))))

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", copying)
        train(TrainConfig(**BRIEF | {"steps": 16}, opponents=new_runs[0]), tmp_path / "run", progress=False)
    assert len(moments) >= 8
    for moment in moments:
        assert resume(moment, progress=False).num_timesteps == 16
        weights = safetensors.torch.load_file(moment / "model.safetensors")
        torch.testing.assert_close(weights, safetensors.torch.load_file(tmp_path / "run/model.safetensors"))


def test_a_run_of_release_1_that_has_only_its_config_is_taken_up(tsap):
    Path("run").mkdir()
    shutil.copy(OLD_RUNS / "self_play" / "config.toml", "run")
    assert tsap("train", "--resume", "run", "--steps", 32)[0] == 0
    load("run", players=3)


def test_a_folder_with_a_config_among_other_files_is_no_run(tsap):
    shutil.copy(OLD_RUNS / "self_play" / "config.toml", ".")
    Path("model.json").write_text("mine")
    assert "not a run" in tsap("train", "--resume", ".")[2]
    assert Path("model.json").read_text() == "mine"


def test_a_moved_run_goes_on_and_repeats_without_its_opponent_or_its_init(new_runs, tsap):
    shutil.copytree(new_runs[0], "here/opp")
    shutil.copytree(new_runs[1], "here/start")
    tsap("train", *BRIEF_FLAGS, "--opponents", "here/opp", "--init", "here/start", "--out", "here/run")
    shutil.move("here/run", "there")
    shutil.rmtree("here/start")
    borrow("model.safetensors")(Path("here/opp"), new_runs[1])  # Another agent has taken the old path.
    assert tsap("train", "--config", "there/config.toml", "--out", "again")[0] == 0
    assert Path("again/model.safetensors").read_bytes() == Path("there/model.safetensors").read_bytes()
    assert "opponents cannot change" in tsap("train", "--resume", "there", "--opponents", new_runs[1])[2]
    assert tsap("train", "--resume", "there", "--steps", 48, "--opponents", new_runs[0])[0] == 0
    shutil.rmtree("here")
    assert resume("there", steps=64, progress=False).num_timesteps == 64


def test_a_run_of_release_1_finds_its_opponent_after_a_move_or_is_told_where(new_runs, tsap):
    for run in "near/run", "far/away/run":
        shutil.copytree(OLD_RUNS / "opponents", run)
        for name in "config.toml", "run.json":
            replace_in(Path(run, name), '"counter"', '"/home/someone/project/opp"')
    shutil.copytree(new_runs[0], "near/opp")
    code, _, err = tsap("train", "--resume", "near/run", "--steps", 3_200)
    assert (code, f"taking {Path('near/opp').resolve()}" in err) == (0, True)
    assert "--opponents PATH" in tsap("train", "--resume", "far/away/run", "--steps", 3_200)[2]
    assert tsap("train", "--resume", "far/away/run", "--steps", 3_200, "--opponents", "near/opp")[0] == 0
    shutil.rmtree("near")
    assert tsap("train", "--resume", "far/away/run", "--steps", 3_500)[0] == 0


@pytest.mark.parametrize("release", [1, 2, 3])
def test_a_run_keeps_the_champion_of_its_release(release, tsap):
    shutil.copytree(FIXTURES / f"release_{release}/runs/opponents", "run")
    frozen = f"champion-v{release}"
    for name in "config.toml", "run.json":
        replace_in(Path("run", name), '"counter"', '"champion"')
    tensors, about = read_tensors(Path("run/trainer.safetensors"))
    write_tensors(
        Path("run/trainer.safetensors"), tensors, **json.loads(about.replace("counter", "champion"))
    )
    tsap("train", "--config", "run/config.toml", "--steps", 16, "--out", "again")
    assert tomllib.loads(Path("again/config.toml").read_text())["opponents"] == frozen
    for steps in 3_500, 4_000:  # The first stores it in today's format.
        assert resume("run", steps=steps, progress=False).config.opponents == frozen
    assert json.loads(Path("run/run.json").read_text())["curve_against"] == frozen


def test_a_run_records_its_precision_and_its_cpu_time(new_runs, tmp_path):
    run = shutil.copytree(new_runs[0], tmp_path / "run")
    resume(run, steps=64, precision="bfloat16", progress=False)
    starts = json.loads((run / "run.json").read_text())["starts"]
    assert [start["at_step"] for start in starts] == [0, 32]
    assert starts[0]["precision"] in ("float32", "bfloat16")
    assert starts[1]["precision"] == "bfloat16"
    seconds = [float(row["cpu_seconds"]) for row in rows_of(run / "metrics.csv")]
    assert len(seconds) == 5
    assert seconds == sorted(set(seconds))


def test_a_run_that_fails_frees_its_folder_unless_it_has_learned_something(tmp_path):
    for after in -1, 0:
        with pytest.raises(ZeroDivisionError):
            train(TrainConfig(**BRIEF), tmp_path, callback=Once(lambda: 1 / 0, after), progress=False)
    assert resume(tmp_path, progress=False).num_timesteps == 32


def test_another_programs_lock_file_is_left_alone(tsap):
    Path(".lock").write_text("mine")
    assert tsap("train", *BRIEF_FLAGS, "--out", ".")[0] == 2
    assert Path(".lock").read_text() == "mine"


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_on_a_disk_without_locks_a_run_trains_and_goes_on_after_a_kill(code, tmp_path, monkeypatch):
    def no_flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", no_flock)
    killed = Once(lambda: shutil.copytree(tmp_path / "run", tmp_path / "killed"))
    with pytest.warns(UserWarning, match="cannot lock"):
        train(TrainConfig(**BRIEF), tmp_path / "run", callback=killed, progress=False)
    with pytest.warns(UserWarning, match="cannot lock"):
        assert resume(tmp_path / "killed", progress=False).num_timesteps == 32
    (tmp_path / "run/.lock").write_text("4242\nanother-node\n")  # As an earlier release left it there.
    with pytest.warns(UserWarning, match="cannot lock"):
        assert resume(tmp_path / "run", steps=48, progress=False).num_timesteps == 48


@pytest.mark.filterwarnings("ignore:cannot replace")
@pytest.mark.parametrize("name", ["metrics.csv", "trainer.safetensors", "model.safetensors", "model.json"])
def test_a_file_that_cannot_be_replaced_for_a_while_is_written_later(name, new_runs, tmp_path, monkeypatch):
    refusals = refuse_to_replace(monkeypatch, name, times=5)  # All through one checkpoint, and once more.
    train(TrainConfig(**BRIEF), tmp_path, progress=False)
    assert len(refusals) == 5
    assert (tmp_path / "model.safetensors").read_bytes() == (new_runs[0] / "model.safetensors").read_bytes()
    assert rows_of(tmp_path / "metrics.csv")[-1]["steps"] == "32"


def test_what_is_still_refused_at_the_end_is_reported_and_written_by_resuming(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="cannot replace .*metrics.csv"):
        refuse_to_replace(patch, "metrics.csv")
        train(TrainConfig(**BRIEF), tmp_path, progress=False)
    with monkeypatch.context() as patch, pytest.raises(PermissionError, match=r"model\.safetensors"):
        refuse_to_replace(patch, "model.safetensors")
        resume(tmp_path, steps=48, progress=False)
    assert resume(tmp_path, progress=False).num_timesteps == 48
    assert rows_of(tmp_path / "metrics.csv")[-1]["steps"] == "48"


def test_exploit_refuses_a_bad_measurement_before_it_trains(tmp_path):
    with pytest.raises(ValueError, match="correct_luck"):
        exploit("hasty", TrainConfig(**BRIEF), tmp_path / "run", correct_luck="yes")
    assert not (tmp_path / "run").exists()


def test_the_curves_opponents_and_games_are_settings(tsap):
    flags = "--players", 3, "--curve-opponents", "hasty,random", "--curve-games", 33
    _, _, err = tsap("train", *BRIEF_FLAGS, *flags, "--out", "run")
    assert "against hasty, random in 33 games" in err
    assert {row["games"] for row in rows_of("run/metrics.csv")} == {"33"}
