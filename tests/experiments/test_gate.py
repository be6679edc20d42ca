"""The gate that a new champion must pass."""

import csv
import importlib

import numpy as np
import pytest

from helpers import ROOT
from tsap_agents import evaluate

PANEL, GREEDY_ATTACK, SAMPLED_ATTACK = ("panel", "greedy"), ("attack", "greedy"), ("attack", "sampled")


@pytest.fixture
def gate(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "experiments" / "studies")
    return importlib.import_module("gate")


def shares(shifts, wobble=0.0):
    """The deals differ by far more than the agents do, so only a paired difference shows a shift."""
    deals = np.linspace(0.1, 0.9, 100) + wobble * np.resize([1, -1], 100)
    return {count: deals + shifts.get(count, 0.0) for count in (PANEL, GREEDY_ATTACK, SAMPLED_ATTACK)}


@pytest.mark.parametrize(
    ("candidate", "second_champion", "expected"),
    [
        ({PANEL: 0.01}, {}, "passes"),
        ({SAMPLED_ATTACK: -0.01}, {}, "passes"),
        ({PANEL: 0.01, GREEDY_ATTACK: 0.001}, {}, "passes"),
        ({PANEL: 0.001}, {}, "fails: it is better on no count"),
        ({PANEL: 0.01}, {PANEL: 0.01}, "fails: it is better on no count"),
        ({PANEL: 0.01}, {PANEL: 0.02}, "fails: it is worse on the panel, greedy"),
        ({PANEL: 0.01, GREEDY_ATTACK: 0.01}, {}, "fails: it is worse on the attack, greedy"),
        ({PANEL: 0.01}, {SAMPLED_ATTACK: -0.01}, "fails: it is worse on the attack, sampled"),
    ],
)
def test_a_candidate_must_be_no_worse_than_either_champion_and_better_than_both(
    gate, candidate, second_champion, expected
):
    assert gate.verdict(shares(candidate, wobble=0.01), [shares({}), shares(second_champion)]) == expected


def test_a_rivals_column_is_what_evaluate_reports(gate):
    result = evaluate("counter", "threshold", players=3, games=300, seed=4, correct_luck=True)
    samples = gate.shares_against("counter", "threshold", players=3, games=300, seed=4)
    assert (len(samples), samples.mean()) == (result.deals, pytest.approx(result.win_share, abs=1e-6))


@pytest.mark.slow
def test_a_champion_does_not_pass_against_itself(gate, tmp_path, monkeypatch, capsys):
    flags = "--agent champion-v3 --earlier champion-v3 --players 2 --games 8 --attack-games 4 --out ."
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "sys.argv", ["gate", *flags.split(), "--rival-steps=2000", "--sampled-attack-games=6"]
    )
    gate.main()
    assert "champion-v3 fails: it is better on no count" in capsys.readouterr().out
    with (tmp_path / "gate_2.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["difference"]]
    assert {float(row["difference"]) for row in rows} == {0.0}
    sampled = {row["measure"]: float(row["win_share"]) for row in rows if row["way"] == "sampled"}
    rivals = [sampled[name] for name in ("counter", "threshold", "champion-v1", "self-play")]
    assert sampled["panel"] == pytest.approx(np.mean(rivals), abs=1e-5)
    deals = {row["way"]: row["deals"] for row in rows if row["measure"] == "attack"}
    assert deals == {"greedy": "2", "sampled": "3"}
