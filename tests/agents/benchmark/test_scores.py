"""The benchmark's scale, its statistics, and the baselines that it ships."""

import numpy as np
import pytest

from helpers import FIXTURES, ROOT
from tsap_agents import evaluate
from tsap_agents._benchmark.protocol import QUICK_SEEDS, SCALES, SEEDS
from tsap_agents._benchmark.results import Run, read_results, shipped_baselines
from tsap_agents._benchmark.scores import difference_rows, overall_rows, score_row
from tsap_agents._benchmark.tables import differences_table
from tsap_agents._support.csv import read_csv
from tsap_env import TASKS

BASELINES = shipped_baselines()  # Reading them checks that they are of today's protocol.
MEASURED = {(row["task"], row["agent"]): row for row in read_csv(ROOT / "docs/data/benchmark_scale.csv")}
(STORED,) = read_results(FIXTURES / "benchmark_v1.json")


def result(network, task, scores, steps=100):
    floor, ceiling = SCALES[task]
    shares = floor + (ceiling - floor) * np.array(scores)
    runs = [Run(seed, share, share - 1e-6, share + 1e-6, 1.0, []) for seed, share in enumerate(shares)]
    return STORED._replace(network=network, task=task, steps=steps, runs=runs)


def test_the_scale_is_the_measured_one():
    assert list(SCALES) == list(TASKS)
    for task, scale in SCALES.items():
        for player, share in scale._asdict().items():
            assert share == pytest.approx(float(MEASURED[task, player]["win_share"]), abs=5e-5)


@pytest.mark.parametrize(("player", "memory"), [("floor", "none"), ("ceiling", "perfect")])
@pytest.mark.parametrize("name", TASKS)
def test_the_scales_players_are_kept_and_play_as_measured(name, player, memory):
    path, task = ROOT / f"experiments/studies/memory_scale_players/{name}-{player}.safetensors", TASKS[name]
    played = evaluate(path, task.opponents, task.rules, games=2_000, memory=memory)
    assert played.win_share == pytest.approx(getattr(SCALES[name], player), abs=0.035)


@pytest.mark.parametrize(
    ("steps", "tasks", "seeds"), [(2**20, TASKS, SEEDS), (2**23, ["medium", "swaps"], QUICK_SEEDS)]
)
def test_every_baseline_has_all_the_tasks_and_seeds_of_a_track(steps, tasks, seeds):
    track = [one for one in BASELINES if one.steps == steps]
    assert {tuple(run.seed for run in one.runs) for one in track} == {seeds}
    assert {(one.network, one.task) for one in track} == {
        (one.network, task) for one in BASELINES for task in tasks
    }


def test_no_baseline_leaves_the_scale():
    for row in map(score_row, BASELINES):
        assert row["score"] <= (0.05 if row["network"].startswith("mlp") else 1.03), row


def test_a_score_and_its_interval_are_those_of_the_seeds_on_the_tasks_scale():
    row = score_row(result("a", "medium", [0.1, 0.3, 0.5, 0.7, 0.9]))
    reach = 2.776 * 0.1**0.5 / 5**0.5
    expected = 0.5, 0.5 - reach, 0.5 + reach
    assert (row["score"], row["ci_low"], row["ci_high"]) == pytest.approx(expected, abs=1e-3)


def test_the_overall_score_counts_each_task_once_and_each_budget_apart():
    results = [result("a", "easy", [0.1, 0.3]), result("a", "hard", [0.5, 0.6, 0.6, 0.7])]
    (row,) = overall_rows([*results, result("a", "crowd", [1, 1], steps=200), result("b", "easy", [0, 0])])
    assert (row["tasks"], row["score"]) == ("easy hard", pytest.approx(0.4))
    assert row["ci_low"] < 0.3 and row["ci_high"] > 0.5


def test_differences_are_on_shared_tasks_at_one_budget():
    spread = np.array([-0.02, -0.01, 0, 0.01, 0.02])
    ours = [result("a", task, 0.5 + spread) for task in ("easy", "hard", "crowd")]
    theirs = [result("b", task, mean + spread) for task, mean in {"easy": 0.1, "hard": 0.7}.items()]
    others = [*ours, *theirs, result("c", "easy", 0.5 + spread), result("d", "easy", spread, steps=200)]
    rows = difference_rows(ours, others)
    assert [(row["rival"], row["task"], round(row["difference"], 6), row["verdict"]) for row in rows] == [
        ("b", "easy", 0.4, "better"),
        ("b", "hard", -0.2, "worse"),
        ("b", "easy hard", 0.1, "better"),
        ("c", "easy", 0, "not clear"),
    ]
    assert difference_rows(theirs, ours)[-1]["task"] == "all"


def test_a_difference_has_one_interval_whichever_network_is_first():
    ours = [result("a", "easy", [0.11, 0.43, 0.2, 0.94, 0.57])]
    theirs = [result("b", "easy", [0.32, 0.0, 0.75, 0.18, 0.66])]
    (forth,), (back,) = difference_rows(ours, theirs), difference_rows(theirs, ours)
    assert (forth["ci_low"], forth["ci_high"]) == pytest.approx((-back["ci_high"], -back["ci_low"]))


def test_a_difference_flags_the_side_that_reads_features():
    plain, helped = result("a", "easy", [0, 1]), result("b", "easy", [0, 1])._replace(reads_features=True)
    table = differences_table(difference_rows([plain, helped], [plain, helped]))
    assert [row[1:3] for row in table.rows] == [["a", "b, reads features"], ["b, reads features", "a"]]


def test_one_seed_gives_no_verdict():
    (row,) = difference_rows([result("a", "easy", [1.0])], [result("b", "easy", [0.0, 0.01])])
    assert (row["ci_low"], row["ci_high"], row["verdict"]) == (None, None, "not clear")
