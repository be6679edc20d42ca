"""`make bench`. Its figures are never judged here."""

import importlib
import sys

import pytest

import tsap_env
from helpers import ROOT


@pytest.fixture
def module(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "experiments" / "benchmarks")
    return importlib.import_module


def test_it_drives_our_environments(module):
    ours, peers = module("environments"), module("peers")
    steppers = [
        ours.batch(size=4),
        ours.gymnasium_vector(4),
        ours.sb3_vector(4),
        peers.gymnasium_single("TsapTsarapych-v0"),
        peers.aec(tsap_env.env()),
    ]
    assert all(sum(step(module("timing").Stopwatch()) for _ in range(50)) > 25 for step, _ in steppers)


def test_it_names_the_precision_that_auto_chooses(module):
    assert module("probes").auto_precision() == {"precision": "float32"}


def test_without_history_it_says_what_is_left_out(module, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(module("checkouts"), "ROOT", tmp_path)
    monkeypatch.setattr(sys, "argv", ["benchmark", "--only", "decisions", "exploit", "reset"])
    module("benchmark").main()
    assert capsys.readouterr().out.count("is not in this folder's git history") == 1
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_probe_never_times_other_code_than_it_was_asked_to(module, tmp_path):
    probe = module("checkouts").probe
    assert probe(ROOT, "decisions", seconds=0.01).keys() == {"one", "many", "code"}
    with pytest.raises(RuntimeError, match="were imported from"):
        probe(tmp_path, "first_reset")
