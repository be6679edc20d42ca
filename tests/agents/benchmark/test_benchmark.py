"""The memory benchmark: whole runs at a tiny size, its tuning, and what it refuses."""

import importlib
import json
import re
import shutil
from contextlib import nullcontext

import numpy as np
import pytest
import torch

from helpers import FIXTURES
from runs import skip_pictures
from tsap_agents import benchmark, sweep
from tsap_agents._benchmark import protocol
from tsap_agents._benchmark.report import write_report
from tsap_agents._benchmark.results import read_results, shipped_baselines
from tsap_agents._benchmark.scores import score_row
from tsap_agents._cli.main import main
from tsap_agents._support.csv import read_csv
from tsap_agents.networks import GRU, MLP
from tsap_env import TASKS

BASELINES = shipped_baselines()  # Reading them checks that they are of today's protocol.
RUNNER = importlib.import_module("tsap_agents._benchmark.benchmark")


class Peeking(MLP):
    history_length = 8


class Narrow(MLP):
    def forward(self, inputs):
        logits, values = super().forward(inputs)
        return logits[:, :32], values


class Featured(MLP):
    def remember(self, inputs, encoded):
        return encoded + inputs.features().table.mean()


class Tutored(GRU):
    def losses(self, inputs, hidden):
        return {"none": torch.zeros(len(inputs))}


@pytest.fixture
def tiny(monkeypatch):
    for key, value in {"steps": 32, "num_envs": 4, "n_steps": 8, "curve_games": 2, "games": 20}.items():
        monkeypatch.setitem(protocol.SETTINGS, key, value)
    monkeypatch.setattr(RUNNER, "shipped_baselines", lambda: BASELINES)


@pytest.mark.slow
def test_a_benchmark_resumes_and_gathers_its_results(tiny, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(RUNNER, "QUICK_SEEDS", (0,))
    monkeypatch.setattr(RUNNER, "SEEDS", (0, 1))
    out = tmp_path / "b"
    (quick,) = benchmark(Tutored, "~/b", iter(["Medium"]), quick=True, network_options={"width": 8})
    assert quick["network"] == "test_benchmark:Tutored (width=8, trained on the hidden cards)"
    assert quick["parameters"] == sum(map(torch.numel, Tutored(TASKS["medium"].rules, 8).parameters()))
    (run,) = (out / "medium" / "runs").iterdir()
    config, trained_at = (
        json.loads((run / "run.json").read_text())["config"],
        (run / "run.json").stat().st_mtime_ns,
    )
    assert (config["memory"], config["earliest_call"], config["reward"]) == ("none", 10, "margin")

    flags = "--network test_benchmark:Tutored --network-options width=8 --tasks medium --workers 1 --json"
    assert main(["benchmark", *flags.split(), "--out", str(out)]) == 0
    (full,) = json.loads(capsys.readouterr().out)["results"]
    assert (run / "run.json").stat().st_mtime_ns == trained_at
    shares = [float(row["win_share"]) for row in read_csv(out / "medium" / "results.csv")]
    assert (full["seeds"], full["win_share"]) == (2, pytest.approx(np.mean(shares)))
    assert full["ci_low"] < full["score"] + 1e-9 < full["ci_high"] and full["score"] < 0.1

    benchmark("MLP", out, "easy", quick=True, memory="perfect", learning_rate=0.1, progress=False)
    rows = [(row["task"], row["network"]) for row in read_csv(out / "scores.csv")]
    assert {("easy", "mlp (learning_rate=0.1, memory=perfect)"), ("medium", full["network"])} == set(rows)


def test_tuning_takes_the_best_on_a_seed_that_is_not_reported(tiny, tmp_path, monkeypatch):
    def rigged(settings, grid, out, **options):
        rows = sweep(settings, grid, out, **options)
        if out.name == "tuning":
            rows[0], rows[1]["win_share"] = {"error": "it diverged"}, 1.0
        return rows

    def configs(folder):
        files = tmp_path.glob(f"{folder}/runs/*/run.json")
        stored = [json.loads(file.read_text())["config"] for file in files]
        return sorted((config["seed"], config["steps"], config["learning_rate"]) for config in stored)

    monkeypatch.setattr(RUNNER, "sweep", rigged)
    skip_pictures(monkeypatch)
    tune = {"learning_rate": [0.1, 0.2, 0.3]}
    (row,) = benchmark("mlp", tmp_path, "easy", steps=64, seeds=[100], tune=tune, progress=False)
    assert configs("tuning") == [(101, 32, 0.1), (101, 32, 0.2), (101, 32, 0.3)]
    assert configs("easy") == [(100, 64, 0.2)]
    assert (row["network"], row["tuned"]) == (
        "mlp (tuned over learning_rate=0.1/0.2/0.3)",
        "learning_rate=0.2",
    )


def test_the_command_compares_with_the_folder_and_the_baselines(tiny, tmp_path, monkeypatch, capsys):
    shipped = [
        one._replace(steps=32) for one in BASELINES if (one.network, one.steps) == ("gru (tuned)", 2**20)
    ]
    monkeypatch.setattr(RUNNER, "shipped_baselines", lambda: shipped)
    monkeypatch.setattr("tsap_agents._cli.benchmark_command.open_executor", lambda **_: nullcontext())
    skip_pictures(monkeypatch)
    command = ["benchmark", "--tasks", "easy,swaps", "--out", str(tmp_path), "--network"]
    assert main([*command, "test_benchmark:Featured", "--seeds", "7", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["overall"]["score"] == pytest.approx(np.mean([row["score"] for row in printed["results"]]))
    assert printed["overall"]["ci_low"] is None
    assert main([*command, "mlp", "--seeds", "0,1"]) == 0
    text = capsys.readouterr().out
    assert re.search(r"all +mlp +gru \(tuned\), shipped +-\d", text)
    assert re.search("all +mlp +test_benchmark:Featured, reads features .* needs two seeds +not clear", text)
    assert "More --seeds or --tasks narrow the intervals" in text
    tables = (tmp_path / "scores.md").read_text()
    assert "Featured, reads features |" in tables and "| mlp |" in tables
    assert len(read_csv(tmp_path / "differences.csv")) == 2 * 2 * 3


def test_the_command_refuses_a_grid_without_tuning(tmp_path, capsys):
    flags = ["--network", "gru", "--no-tune", "--tune-grid", "gamma=[1,0.9]", "--out", str(tmp_path)]
    assert main(["benchmark", *flags]) == 2
    assert "leave out one of them" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("network", "options", "message"),
    [
        ("gruu", {}, "Did you mean 'gru'"),
        ("nowhere:Mine", {}, "cannot be imported"),
        (dict, {}, "must be a subclass"),
        (Peeking, {}, "reads inputs.history"),
        (Narrow, {"tasks": ["medium", "crowd"]}, "must have the shape"),
        ("gru", {"network_options": {"depth": 2}}, "cannot be built"),
        ("gru", {"tasks": ["medium", "hardest"]}, "Did you mean 'hard'"),
        ("gru", {"tasks": []}, "one or more of easy"),
        ("gru", {"tasks": 3}, "one or more of easy"),
        ("gru", {"memory": "some"}, "memory"),
        ("gru", {"steps": 0}, "steps"),
        ("gru", {"seeds": 3}, "seeds must be a list"),
        ("gru", {"seeds": [1, 1]}, "different numbers"),
        ("gru", {"seeds": [-1]}, "a seed must be"),
        ("gru", {"seeds": [1], "quick": True}, "either quick or seeds"),
        ("gru", {"tune": "yes"}, "tune must be True, or"),
        ("gru", {"tune": {"earliest_call": [1]}}, "cannot be tuned"),
        ("gru", {"tune": {"learning_rate": 0.1}}, "give a list"),
        ("gru", {"tune": {"gae_lambda": [0.5, 2]}}, "gae_lambda"),
        ("gru", {"tune": True, "learning_rate": 0.1}, "both given and tuned"),
    ],
)
def test_what_is_bad_is_refused_before_anything_is_written(network, options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        benchmark(network, tmp_path / "b", **options)
    assert not list(tmp_path.iterdir())


def test_a_folder_of_other_files_or_of_another_protocol_is_refused(tiny, tmp_path):
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.raises(ValueError, match="not empty"):
        benchmark("mlp", tmp_path, "medium")
    shutil.copy(FIXTURES / "benchmark_v1.json", tmp_path / "benchmark.json")
    with pytest.raises(ValueError, match="another protocol of medium"):
        benchmark("mlp", tmp_path, "medium")
    assert (tmp_path / "scores.csv").read_text() == "mine"


def test_a_failed_run_gives_an_error_and_no_score(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(RUNNER, "sweep", lambda *_, **__: [{"error": "it diverged"}, {"seed": 1}])
    with pytest.raises(ValueError, match=r"1 of the 2 runs .* failed: it diverged"):
        benchmark("mlp", tmp_path, "medium", progress=False)
    assert [path.name for path in tmp_path.iterdir()] == ["benchmark.json"]


def test_stored_results_of_both_versions_open():
    (first,), (second,) = (read_results(FIXTURES / f"benchmark_v{version}.json") for version in (1, 2))
    assert (first.code, first.steps, first.tuned, first.reads_features) == ("", 2**20, {}, False)
    assert second == first._replace(
        network="mine:Net", code="0123456789abcdef", steps=2**21, tuned={"gae_lambda": 0.8}
    )
    assert score_row(first)["score"] == protocol.SCALES["medium"].score(first.win_share().mean)


def test_a_networks_name_stays_text_in_every_table_and_picture(tmp_path):
    (stored,) = read_results(FIXTURES / "benchmark_v1.json")
    name = r"=a_b|<i>$\x{$&%"
    write_report(tmp_path, [stored._replace(network=name)], [stored])
    assert r"| =a\_b" in (tmp_path / "differences.md").read_text()
    assert f"medium,'{name}," in (tmp_path / "scores.csv").read_text()
    assert r"| medium | =a\_b\|\<i\>\$\\x{\$\&% |" in (tmp_path / "scores.md").read_text()
    latex = r"medium & =a\_b\textbar{}\textless{}i\textgreater{}\$\textbackslash{}x\{\$\&\% & "
    assert latex in (tmp_path / "scores.tex").read_text()
    for picture in "scores", "curves":
        assert (tmp_path / f"{picture}.png").read_bytes().startswith(b"\x89PNG")
        assert (tmp_path / f"{picture}.pdf").read_bytes().startswith(b"%PDF")


def test_the_protocol_names_every_setting_but_the_network_and_the_seed():
    """Those of a stored job. A later setting need not be named, since its default must change nothing."""
    (job,) = FIXTURES.glob("sweep_v4/runs/*/result.json")
    stored = json.loads(job.read_text())["settings"]
    assert stored.keys() - protocol.settings_for("easy").keys() == {"network", "seed"}


def test_a_score_from_before_an_edit_is_marked_or_replaced(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(RUNNER, "QUICK_SEEDS", (0,))
    skip_pictures(monkeypatch)

    def scored_after(task, scale):
        class Mine(MLP):
            def forward(self, inputs):
                logits, values = super().forward(inputs)
                return scale * logits, values

        benchmark(Mine, tmp_path, task, quick=True, network_options={"width": 8}, progress=False)
        rows = [row for row in read_csv(tmp_path / "scores.csv") if "Mine" in row["network"]]
        return [(row["task"], row["network"].endswith("earlier code")) for row in rows]

    assert scored_after("easy", 1) == [("easy", False)]
    assert scored_after("medium", 2) == [("easy", True), ("medium", False)]
    assert scored_after("easy", 2) == [("easy", False), ("medium", False)]
    assert len(list(tmp_path.glob("easy/runs/*"))) == 2
