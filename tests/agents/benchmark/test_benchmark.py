"""The memory benchmark: its shipped baselines, a whole run at a tiny size, and what it refuses."""

import importlib
import itertools
import json
import shutil

import numpy as np
import pytest
import torch

from helpers import FIXTURES
from runs import skip_pictures
from tsap_agents import benchmark
from tsap_agents._benchmark import protocol
from tsap_agents._benchmark.report import write_report
from tsap_agents._benchmark.results import Scale, read_results, scored, shipped_baselines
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


class Tutored(GRU):
    def losses(self, inputs, hidden):
        return {"none": torch.zeros(len(inputs))}


@pytest.fixture
def tiny(monkeypatch):
    for key, value in {"steps": 32, "num_envs": 4, "n_steps": 8, "curve_games": 2, "games": 20}.items():
        monkeypatch.setitem(protocol.SETTINGS, key, value)
    monkeypatch.setattr(RUNNER, "shipped_baselines", lambda: BASELINES)


def test_every_task_has_every_baseline_with_every_seed():
    networks = "mlp", protocol.CEILING, "gru", "lstm", "transformer", "recurrent"
    assert {(one.task, one.network) for one in BASELINES} == set(itertools.product(TASKS, networks))
    assert {tuple(run.seed for run in one.runs) for one in BASELINES} == {protocol.SEEDS}


@pytest.mark.parametrize("task", ["medium", "hard"])
def test_floor_and_ceiling_score_0_and_1_and_lie_30_points_apart(task):
    scores = {one.network: scored(one, BASELINES)["score"] for one in BASELINES if one.task == task}
    assert (scores[protocol.FLOOR], scores[protocol.CEILING]) == (0, 1)
    floor, ceiling = Scale.of(task, BASELINES)
    assert ceiling - floor >= 0.30


def test_a_score_and_its_interval_are_those_of_the_seeds_on_the_tasks_scale():
    (gru,) = [one for one in BASELINES if (one.task, one.network) == ("medium", "gru")]
    floor, ceiling = Scale.of("medium", BASELINES)
    shares = floor + (ceiling - floor) * np.array([0.1, 0.3, 0.5, 0.7, 0.9])
    runs = [run._replace(win_share=x, ci_low=x, ci_high=x) for run, x in zip(gru.runs, shares, strict=True)]
    row = scored(gru._replace(runs=runs), BASELINES)
    reach = 2.776 * 0.1**0.5 / 5**0.5
    assert (row["score"], row["ci_low"], row["ci_high"]) == pytest.approx(
        (0.5, 0.5 - reach, 0.5 + reach), abs=1e-3
    )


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
    assert {("easy", "mlp (learning_rate=0.1, memory=perfect)"), ("medium", full["network"])} < set(rows)
    assert ("medium", "gru, shipped") in rows and len(rows) == 2 * 7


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
    assert (first.code, second.code, first.runs) == ("", "0123456789abcdef", second.runs)


def test_a_networks_name_stays_text_in_every_table_and_picture(tmp_path):
    (stored,) = read_results(FIXTURES / "benchmark_v1.json")
    name = r"=a_b|<i>$\x{$&%"
    write_report(
        tmp_path, [stored._replace(network=name)], [one for one in BASELINES if "mlp" in one.network]
    )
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
