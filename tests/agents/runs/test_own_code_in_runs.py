"""A user's network, hooks and agents through train, resume and sweep. No stored file imports any of them."""

import functools
import importlib
import json
import shlex
import signal
import sys
from pathlib import Path

import pytest

from runs import BRIEF, BRIEF_FLAGS, OWN_CODE, Once, Refusing, contents, replace_in, rows_of, skip_pictures
from tsap_agents import TrainConfig, load, resume, sweep, train

pytestmark = pytest.mark.filterwarnings("ignore:width and slot_width")
CODE_FLAGS = "--network", "mine:Linear", "--shaped-reward", "mine:bonus", "--opponents", "mine:first_legal"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    skip_pictures(monkeypatch)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("mine.py").write_text(OWN_CODE)
    yield
    sys.modules.pop("mine", None)


def test_a_run_names_its_code_and_imports_it_only_when_it_is_passed_or_trusted(tsap):
    _, out, _ = tsap("train", *BRIEF_FLAGS, *CODE_FLAGS, "--network-options", "scale=0.5", "--out", "run")
    assert tsap(*shlex.split(out.partition("with: tsap ")[2]), "--against", "hasty", "--games", 2)[0] == 0
    assert float(rows_of("run/metrics.csv")[-1]["size"]) > 0
    assert {row["steps"] for row in rows_of("run/metrics.csv")} == {
        "0",
        "16",
        "32",
    }  # A loss has that name too.
    del sys.modules["mine"]
    before = contents(".")
    assert "--trust" in tsap("train", "--config", "run/config.toml")[2]
    assert "shaped_reward=..." in tsap("train", "--resume", "run", *CODE_FLAGS[:2])[2]
    code, _, err = tsap("train", "--resume", "run", "--steps", 48)
    assert (code, "mine" in sys.modules, contents(".")) == (2, False, before)

    advice = shlex.split(err.partition("), or ")[2].partition(". Or")[0])
    assert tsap("train", "--resume", "run", "--steps", 48, *advice)[0] == 0
    assert resume("run", steps=64, trust=True, progress=False).policy.network.scale == 0.5
    assert (
        "network cannot change" in tsap("train", "--resume", "run", "--network", "mine:Other", "--trust")[2]
    )
    assert tsap("train", "--config", "run/config.toml", "--trust")[0] == 0


def test_a_runs_config_cannot_grant_itself_trust(tsap):
    tsap("train", *BRIEF_FLAGS, *CODE_FLAGS[:2], "--out", "run")
    del sys.modules["mine"]
    replace_in("run/config.toml", "format_version = 4", "trust = true")
    assert tsap("train", "--config", "run/config.toml")[0] == tsap("train", "--resume", "run")[0] == 2
    assert "mine" not in sys.modules


def test_a_grid_with_a_version_imports_nothing_unasked(tsap):
    Path("grid.toml").write_text('format_version = 2\n[grid]\nnetwork = ["auto", "mine:Linear"]')
    assert "--trust" in tsap("sweep", "grid.toml")[2]
    assert "mine" not in sys.modules


def test_objects_and_lambdas_must_be_passed_again():
    mine, calls = importlib.import_module("mine"), []
    code = {
        "opponents": load("hasty"),
        "next_opponents": lambda model, rules: calls.append(1),
        "network": mine.Linear,
    }
    with pytest.raises(KeyboardInterrupt):
        train(
            TrainConfig(**BRIEF | {"steps": 64}, **code),
            "run",
            callback=Once(lambda: signal.raise_signal(signal.SIGINT)),
        )
    with pytest.raises(ValueError, match=r"resume\(run, opponents=\.\.\., next_opponents=\.\.\.\)"):
        resume("run", trust=True)
    calls.clear()
    assert resume("run", **code).num_timesteps >= 64
    assert calls


def scaled_bonus(scale, step):
    return scale * (step.actions == 15)


def test_what_an_object_holds_is_part_of_a_job_and_cannot_be_imported():
    def rows(*scales, **options):
        hooks = [functools.partial(scaled_bonus, scale) for scale in scales]
        return sweep(
            BRIEF | {"games": 2, "against": load("champion")}, {"shaped_reward": hooks}, "sweep", **options
        )

    first, second = rows(0.1, 0.2)
    assert (first["seeds"], first["shaped_reward"][-2:], second["shaped_reward"][-2:]) == (1, "#1", "#2")
    assert rows(0.2, executor=Refusing())[0]["run"] == second["run"]
    with pytest.raises(AssertionError, match="run again"):
        rows(0.3, executor=Refusing())
    with pytest.raises(ValueError, match="shaped_reward="):
        resume(Path("sweep", first["run"]), trust=True)
    resume(Path("sweep", first["run"]), shaped_reward=functools.partial(scaled_bonus, 0.1))


def test_a_run_that_began_from_a_users_network_takes_that_network_again(tsap):
    tsap("train", *BRIEF_FLAGS, *CODE_FLAGS[:2], "--out", "first")
    assert tsap("train", "--steps", 16, "--n-steps", 16, "--init", "first", "--trust", "--out", "run")[0] == 0
    assert tsap("train", "--resume", "run", "--steps", 32)[0] == 2
    assert tsap("train", "--resume", "run", "--steps", 32, *CODE_FLAGS[:2])[0] == 0


def test_a_sweep_takes_classes_and_options():
    mine = importlib.import_module("mine")
    settings, grid = (
        BRIEF | {"games": 2, "against": mine.first_legal},
        {"network_options": [{}, {"scale": 2}]},
    )
    rows = sweep(settings | {"network": mine.Linear}, grid, "sweep")
    assert [load(Path("sweep", row["run"]), network=mine.Linear).network.scale for row in rows] == [1, 2]
    assert json.loads(rows_of("sweep/results.csv")[1]["network_options"]) == {"scale": 2}
    assert sweep(settings | {"network": "mine:Linear"}, grid, "sweep", executor=Refusing()) == rows


def test_a_class_that_has_lost_a_layer_is_refused_by_that_layers_name():
    layers = "self.scale = scale\n        self.spare = torch.nn.Linear(1, 1)"
    replace_in("mine.py", "self.scale = scale", layers)
    mine = importlib.import_module("mine")
    train(TrainConfig(**BRIEF, network=mine.Linear), "run", progress=False)
    replace_in("mine.py", layers, "self.scale = scale")
    before = contents("run")
    with pytest.raises(ValueError, match="spare") as refusal:
        resume("run", steps=48, network=importlib.reload(mine).Linear)
    assert "Move it" not in str(refusal.value)
    assert contents("run") == before
