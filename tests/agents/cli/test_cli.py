import csv
import json
import os
import shlex
import signal
import subprocess
import sys
import tomllib
from dataclasses import asdict
from pathlib import Path

import pytest

from runs import BRIEF_FLAGS
from tsap_agents import TrainConfig, evaluate, load
from tsap_agents._cli import exploit_command
from tsap_agents._cli.main import COMMANDS
from tsap_agents._learning.collector import Collector


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_and_the_shared_flags(command, tsap, capsys):
    with pytest.raises(SystemExit):
        tsap(command, "--help")
    text = capsys.readouterr().out
    assert "--config" in text
    if command not in ("serve", "export"):
        assert all(flag in text for flag in ("--out", "--json"))
    if command in ("train", "eval", "compare", "tournament", "exploit", "sweep", "play"):
        assert all(flag in text for flag in ("--players", "--memory", "--seed", "--max-turns", "--trust"))


def test_eval_prints_json_alone(tsap):
    code, out, _ = tsap("eval", "Counter", "--against", "hasty", "--games", "1e3", "--json", "--players", 4)
    result = json.loads(out)
    assert (code, result["games"], result["deals"]) == (0, 1000, 250)
    assert result["ci_low"] < result["win_share"] < result["ci_high"]
    assert {"call_rate", "call_accuracy", "mean_call_turn", "mean_score"} < result.keys()


def test_eval_meets_every_baseline_by_default(tsap):
    _, out, _ = tsap("eval", "hasty", "--games", 100, "--out", "table.csv")
    names = ["random", "hasty", "threshold", "counter", "search"]
    assert [line.split()[0] for line in out.splitlines()[2:]] == names
    assert [row["against"] for row in csv.DictReader(Path("table.csv").read_text().splitlines())] == names


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("evil counter", "'eval'"),
        ("eval", "name the agent"),
        ("eval champoin", "Did you mean 'champion'"),
        ("eval runs/missing", "no run or checkpoint at runs/missing"),
        ("eval .", "not a run"),
        ("eval counter --players 7", "players must be a whole number from 2 to 6, not 7"),
        ("eval counter --memory 0.1", "bare number"),
        ("eval counter --games 0", "games"),
        ("eval counter --games 1.5", "--games must be a whole number"),
        ("eval counter --games inf", "--games must be a whole number"),
        ("eval counter --gmaes 10", "Did you mean '--games'"),
        ("eval counter --deck 1,2,3", "13 whole counts"),
        ("eval counter --config nowhere.toml", "nowhere.toml"),
        ("train --num-envs 1e9", "num_envs"),
        ("train --opponents nobody", "nobody"),
        ("train --resume nowhere", "not a run"),
        ("exploit nobody", "nobody"),
        ("tournament counter", "two agents"),
        ("tournament counter hasty --workers 0", "workers"),
        ("train --out=", "--out must be the name of a file or folder"),
        ("train --network-options layers", "such as layers=2"),
        ("train --small-game tin", "Did you mean 'tiny'"),
        ("plot", "name the runs"),
        ("sweep", "nothing to sweep"),
        ("play --lang fr", "'fr'"),
        ("play counter --seat 2", "seat"),
        ("replay nowhere.json", "nowhere.json"),
    ],
)
def test_bad_input_gets_a_line_that_names_the_cause_and_changes_nothing(arguments, cause, tsap):
    code, out, err = tsap(*arguments.split())
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert not list(Path().iterdir())


def test_a_runs_saved_config_repeats_the_run(tsap):
    code, out, err = tsap(
        "train", *BRIEF_FLAGS, "--players", 3, "--opponents", "hasty,counter", "--seed", 4, "--json"
    )
    assert (code, json.loads(out)["run"]) == (0, str(Path("runs/ppo")))
    assert "\r" not in err
    assert "\x1b" not in err
    tsap("train", "--config", "runs/ppo/config.toml")
    assert (
        Path("runs/ppo/model.safetensors").read_bytes() == Path("runs/ppo-2/model.safetensors").read_bytes()
    )
    assert "seed cannot change" in tsap("train", "--resume", "runs/ppo", "--seed", 5)[2]
    assert json.loads(tsap("train", "--resume", "runs/ppo", "--steps", 64, "--json")[1])["steps"] >= 64


def test_exploit_reports_an_interval(tsap):
    result = json.loads(tsap("exploit", "threshold", *BRIEF_FLAGS, "--games", 200, "--json")[1])
    assert result["against"] == "threshold"
    assert result["ci_low"] < result["win_share"] < result["ci_high"]


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_commands_and_rendering_work_on_a_limited_console(encoding):
    script = (
        "import tsap_env; from tsap_agents._cli.main import main;"
        "tsap_env.render(tsap_env.Game(), 0, 'human');"
        "assert main('eval hasty --against counter --games 10'.split()) == 0;"
        "assert main('play counter --lang ru --seed 1'.split()) == 0; main(['train', '--help'])"
    )
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    result = subprocess.run(
        [sys.executable, "-c", script], input="тянуть\n1\n".encode(), env=environment, capture_output=True
    )
    assert result.returncode == 0, result.stderr
    assert b"raund 1" in result.stdout


def test_exploit_has_defaults_of_its_own_which_flags_and_old_configs_override(tsap):
    def trained_with(*flags):
        out = f"run{len(flags)}"
        brief = "--steps", 200, "--games", 2, "--curve-games", 2, "--out", out
        assert tsap("exploit", "hasty", *brief, *flags)[0] == 0
        settings = tomllib.loads(Path(out, "config.toml").read_text())
        return settings["learning_rate"], settings["num_envs"], settings["n_steps"]

    own = TrainConfig.for_response()
    assert trained_with() == (own.learning_rate, own.num_envs, own.n_steps)
    assert own.learning_rate < TrainConfig().learning_rate
    assert exploit_command.OPTIONS["steps"].endswith(f"(default: {own.steps})")
    Path("old.toml").write_text("format_version = 1")
    assert trained_with("--config", "old.toml") == (3e-3, 1_024, 64)
    assert TrainConfig.for_response(n_steps=2_048).num_envs == TrainConfig().num_envs


@pytest.mark.slow
def test_an_interrupted_exploit_of_a_sampling_agent_resumes_with_the_printed_command(tsap, monkeypatch):
    collect, opponents = Collector.finish, []

    def interrupting(self, *arguments, **options):
        opponents.append(self._config.sample_opponents)
        if len(opponents) == 1:
            signal.raise_signal(signal.SIGINT)
        return collect(self, *arguments, **options)

    monkeypatch.setattr(Collector, "finish", interrupting)
    flags = "--steps", 64, "--n-steps", 16, "--curve-games", 2, "--games", 200, "--search-games", 0, "--json"
    code, _, err = tsap("exploit", "champion", "--sample", *flags)
    assert (code, len(opponents)) == (130, 1)
    code, out, err = tsap(*shlex.split(err.partition("Go on with: tsap ")[2].splitlines()[0]))
    assert (code, opponents) == (0, [True] * 4), err
    expected = evaluate("runs/exploit", load("champion", sample=True), games=200)
    assert json.loads(out) == asdict(expected) | {"agent": str(Path("runs/exploit")), "search": None}
