"""With nothing given, an agent is measured under the rules and memory that it was trained for."""

import json
import tomllib
import warnings
from dataclasses import replace
from pathlib import Path

import pytest

from helpers import FIXTURES
from runs import BRIEF
from tsap_agents import (
    SelfPlayPPO,
    TrainConfig,
    call_values,
    compare,
    cross,
    evaluate,
    exploit,
    exploitability,
    load,
    small_game,
    tournament,
    train,
    with_search,
    write_dataset,
)
from tsap_env import Record, Rules

RULES = Rules(players=3, max_turns=4, earliest_call=3, target_points=20)
OWN = "players=3, target_points=20, max_turns=4, earliest_call=3, memory=none"
CONFIG = TrainConfig(**BRIEF, rules=RULES, memory="none")
STANDARD_RUN = FIXTURES / "release_2/runs/self_play"
FEW = {"games": 6}

pytestmark = pytest.mark.filterwarnings("error::tsap_agents._players.loading.OtherRulesWarning")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "forgetful"
    train(CONFIG, folder, progress=False)
    return folder


def test_a_run_plays_the_games_of_its_own_rules_and_memory_and_says_so(run, capsys):
    told = evaluate(run, rules=RULES, memory="none", **FEW)
    assert capsys.readouterr().err == ""
    assert evaluate(run, **FEW) == told
    assert capsys.readouterr().err == f"tsap: playing with {OWN}, as {run} was trained\n"
    assert (told.conditions, load(run).rules) == (OWN, RULES)
    assert evaluate(load(run), **FEW) == compare(run, "hasty", **FEW).a[0] == told
    assert evaluate("hasty", run, **FEW).conditions == OWN.replace("memory", "opponent_memory")
    assert evaluate(cross(run, "hasty"), **FEW).conditions == OWN
    assert tournament([run, "hasty"], **FEW).conditions == f"{OWN}, opponent_memory=none"
    assert repr(call_values(run, **FEW)) == repr(call_values(run, rules=RULES, memory="none", **FEW))
    assert with_search(run).rules == RULES


def test_a_model_its_zip_and_a_solution_bring_their_games_too(tmp_path):
    model = SelfPlayPPO(CONFIG)
    model.save(tmp_path / "model.zip")
    assert (
        evaluate(model, **FEW).conditions
        == evaluate(tmp_path / "model.zip", trust=True, **FEW).conditions
        == OWN
    )
    solution = FIXTURES / "solution_v1.npz"
    assert evaluate(solution, **FEW) == evaluate(solution, rules=small_game("tiny"), **FEW)
    assert exploitability(solution) < 0.01


@pytest.mark.parametrize(
    ("given", "conditions"),
    [
        ({"earliest_call": 1}, "players=3, target_points=20, max_turns=4, memory=none"),
        ({"memory": "perfect"}, "players=3, target_points=20, max_turns=4, earliest_call=3"),
        ({"target_wins": 2}, "players=3, target_wins=2, max_turns=4, earliest_call=3, memory=none"),
        ({"rounds": 1}, "players=3, max_turns=4, earliest_call=3, memory=none"),
        ({"rules": Rules(players=3, max_turns=2)}, "players=3, max_turns=2, memory=none"),
    ],
)
def test_each_setting_that_is_given_replaces_the_runs_and_warns(given, conditions, run):
    with pytest.warns(UserWarning, match="was trained for"):
        assert evaluate(run, **given, **FEW).conditions == conditions


def test_a_shipped_agent_brings_only_its_memory(run):
    assert evaluate("recurrent", **FEW) == evaluate("recurrent", memory="none", **FEW)
    assert evaluate(load("recurrent"), "champion", **FEW).conditions == "memory=none"
    assert evaluate("champion", "recurrent", **FEW).conditions == "opponent_memory=none"
    assert evaluate("champion", **FEW).conditions == "standard"
    with warnings.catch_warnings(action="ignore"):
        assert evaluate(run, "champion", **FEW).conditions == OWN


def test_a_run_of_several_games_brings_one_that_it_played():
    config = replace(CONFIG, rules=Rules(max_turns=4), variants=[{"earliest_call": 2}, {"earliest_call": 4}])
    assert evaluate(SelfPlayPPO(config), **FEW).conditions == "max_turns=4, earliest_call=2, memory=none"


def test_agents_that_disagree_ask(run, tsap):
    with pytest.raises(ValueError, match=r"for memory=perfect, and recurrent for memory=none.*--memory"):
        compare("champion", "recurrent", **FEW)
    for command in "compare", "tournament":
        code, out, err = tsap(command, run, STANDARD_RUN)
        assert (code, out, "players=3" in err, "Choose with --players" in err) == (2, "", True, True)
    assert "Choose with --players" in tsap("eval", run, "--against", STANDARD_RUN)[2]


def test_each_seat_of_a_dataset_has_its_agents_memory(tmp_path):
    write_dataset(["recurrent", "champion"], tmp_path, games=1)
    assert json.loads((tmp_path / "dataset.json").read_text())["memory"] == ["none", "perfect"]


def test_the_commands_use_them_and_say_which(run, tsap):
    for command in ("eval", run, "--against", "hasty"), ("compare", run, "hasty"):
        code, out, err = tsap(*command, "--games", 6)
        assert (code, err) == (0, f"tsap: playing with {OWN}, as {run} was trained\n")
        assert f"at a table of 3 ({OWN.removeprefix('players=3, ')})" in out
    code, _, err = tsap("play", run, "--out", "game.json", "--assist")
    record = Record.load("game.json")
    assert (code, record.rules, record.memory) == (0, RULES, ("perfect", "none", "none"))
    assert "opponent_memory=none" in err


def test_a_response_is_trained_and_measured_in_the_agents_game(run, tsap):
    flags = "--steps", 32, "--n-steps", 16, "--curve-games", 2, "--games", 6, "--search-games", 0, "--json"
    told = json.loads(tsap("exploit", run, *flags)[1])
    found = exploit(run, TrainConfig(**BRIEF), "other", games=6, search_games=3, rollouts=4, progress=False)
    assert told["conditions"] == found.conditions == f"{OWN}, opponent_memory=none"
    assert found.search.conditions == OWN.replace("memory", "opponent_memory")
    stored = tomllib.loads(Path("runs/exploit/config.toml").read_text())
    assert (stored["earliest_call"], stored["memory"], stored["opponent_memory"]) == (3, "none", "none")
    assert "not a response to one agent" in tsap("exploit", "--resume", run)[2]
    again = json.loads(tsap("exploit", "--resume", "runs/exploit", *flags[6:])[1])
    assert again == told
