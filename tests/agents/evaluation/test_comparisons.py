import contextlib
import csv
import errno
import json
import os
import pickle
import shutil
import signal
import warnings
from concurrent.futures import Executor, Future
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sb3_contrib import MaskablePPO

from helpers import FIXTURES, never_calls
from tsap_agents import (
    call_values,
    compare,
    cross,
    evaluate,
    load,
    make_vec_env,
    small_game,
    tournament,
    write_dataset,
)
from tsap_agents._support.executors import open_executor
from tsap_env import Record, Rules, bots

MATCH = Rules(players=3, target_points=30)


def test_a_comparison_is_of_the_games_that_evaluate_plays():
    result = compare("counter", "hasty", "threshold", games=5_000, seed=3)
    a, b = (evaluate(name, "threshold", games=5_000, seed=3) for name in ("counter", "hasty"))
    assert (result.a, result.b) == ([a], [b])
    assert 0 < result.ci_low < result.difference == pytest.approx(a.win_share - b.win_share)


def test_pairing_narrows_the_interval_of_similar_agents():
    result = compare("hasty", "hasty", games=2_000)
    assert result.difference == 0
    assert 0 < result.ci_high - result.ci_low < (result.a[0].ci_high - result.a[0].ci_low) / 3


def test_groups_widen_the_interval_by_their_spread():
    twin = bots.make("counter", tuning=bots.Tuning(call_lead=bots.Tuning().call_lead + 1e-9))
    alike, unlike = (compare(["counter", other], "random", games=2_000) for other in (twin, "hasty"))
    single = compare("counter", "random", games=2_000)
    assert (alike.ci_low, alike.ci_high) == pytest.approx((single.ci_low, single.ci_high))
    assert unlike.difference == pytest.approx(
        np.mean([run.win_share for run in unlike.a]) - unlike.b[0].win_share
    )
    assert unlike.ci_high - unlike.ci_low > 5 * (single.ci_high - single.ci_low)
    with pytest.raises(ValueError, match="side b is an empty list"):
        compare("counter", [])


def test_one_agent_never_counts_as_two_seeds(tmp_path):
    run, model = (
        shutil.copytree(FIXTURES / "run_v1", tmp_path / "run"),
        MaskablePPO("MlpPolicy", make_vec_env(2)),
    )
    model.save(tmp_path / "model.zip")
    for pair in [
        ("counter", " Counter"),
        ("search", load("search")),
        (never_calls, never_calls),
        (run, run / "model.safetensors"),
        (run, FIXTURES / "run_v1"),
        (load(run, seed=1, sample=True), load(run, seed=2, sample=True)),
        (model, tmp_path / "model.zip"),
        (FIXTURES / "solution_v1.npz", shutil.copy(FIXTURES / "solution_v1.npz", tmp_path)),
        (cross("hasty", run), cross("hasty", run)),
    ]:
        rules = small_game("tiny") if str(pair[0]).endswith(".npz") else None
        with (
            pytest.raises(ValueError, match="side a has one agent twice"),
            warnings.catch_warnings(action="ignore"),
        ):
            compare(pair, "hasty", rules=rules, games=2, trust=True)
    others = [
        cross("hasty", "counter"),
        cross("counter", "hasty"),
        never_calls,
        lambda *seen: never_calls(*seen),
    ]
    assert len(compare(others, "hasty", games=2).a) == 4


@pytest.mark.parametrize("kind", [tuple, np.array, iter, lambda names: dict.fromkeys(names).keys()])
def test_any_ordered_collection_serves_as_a_list(kind, tmp_path):
    names, options = ["hasty", "counter"], {"games": 6, "players": 3}

    def results(kind, out):
        memory = kind(["none", "perfect"])
        return [
            evaluate("hasty", kind(names), **options),
            compare(kind(names), kind(names[::-1]), kind(names), **options),
            tournament(kind(names), labels=kind(["a", "b"]), **options),
            call_values("hasty", kind(names), **options)["if_called"].tolist(),
            write_dataset(kind(names), tmp_path / out, games=2, memory=memory)["observations"].tolist(),
            (tmp_path / out / "dataset.json").read_text(),
        ]

    assert results(kind, "other") == results(list, "list")
    with pytest.raises(ValueError, match="not a set"):
        tournament(set(names), labels=["a", "b"])


def test_a_command_finds_patterns_and_writes_files_at_home(tsap, tmp_path, monkeypatch):
    home = tmp_path / "home"
    monkeypatch.setenv("HOME", str(home))
    shutil.copytree(FIXTURES / "run_v1", home / "run-1")
    assert tsap("compare", "~/run-*", "hasty", "--games", 2, "--out", "~/gap.csv")[0] == 0
    assert "not empty" in tsap("tournament", "hasty", "counter", "--out", "~")[2]
    assert (home / "gap.csv").exists()
    for name in "~nobody-at-all.csv", "./~/gap.csv":  # Neither is in a home folder.
        assert tsap("eval", "hasty", "--against", "hasty", "--games", 2, "--out", name)[0] == 0
        assert (tmp_path / name).exists()


def test_each_row_is_a_game_that_its_record_replays():
    options = {"games": 60, "memory": "forget:0.3", "opponent_memory": "none"}
    result = evaluate("random", ["counter", never_calls], MATCH, per_game=True, **options)
    assert result == evaluate("random", ["counter", never_calls], MATCH, **options)
    log = pickle.loads(pickle.dumps(result)).per_game
    frame = pd.DataFrame(log)
    assert frame["win_share"].mean() == pytest.approx(result.win_share)
    assert frame["deal"].tolist() == [game // 3 for game in range(60)]
    for row in frame.itertuples():
        record = log.record(row.game)
        game = record.replay()
        assert (game.totals, game.round + 1) == ((row.score_0, row.score_1, row.score_2), row.rounds)
        assert (game.win_shares[row.seat], game.totals[row.seat]) == (row.win_share, row.score)
        assert (record.memory[row.seat], game.caller) == (
            "forget:0.3",
            None if row.caller < 0 else row.caller,
        )
    with pytest.raises(AttributeError, match="per_game=True"):
        _ = evaluate("hasty", games=2).per_game


def test_the_command_compares_groups_and_writes_its_games(tsap):
    shutil.copytree(FIXTURES / "run_v1", "mine-1")
    shutil.copytree(FIXTURES / "release_1" / "runs" / "recurrent", "mine-2")
    flags = (
        "--games",
        40,
        "--memory",
        "none",
        "--per-game",
        "games.csv",
        "--records",
        "100",
        "--out",
        "out.csv",
    )
    code, out, _ = tsap("compare", "mine-*", "hasty", *flags, "--correct-luck")
    assert (code, "A: mine-2" in out, "the seeds of A." in out) == (0, True, True)
    games = list(csv.DictReader(Path("games.csv").read_text().splitlines()))
    assert [game["agent"] for game in games[::40]] == ["mine-1", "mine-2", "hasty"]
    assert Record.load("game-100.json").replay().totals[0] == int(games[100]["score_0"])
    assert len(Path("out.csv").read_text().splitlines()) == 4
    assert "already exists" in tsap("compare", "mine-*", "hasty", *flags)[2]
    out = tsap("compare", "counter,hasty", "random", "--games", 100, "--json")[1]
    assert json.loads(out) == asdict(compare(["counter", "hasty"], "random", games=100))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("compare counter", "both sides"),
        ("compare counter,counter threshold", "side a has one agent twice"),
        ("compare hasty helpers:never_calls,helpers:never_calls", "side b has one agent twice"),
        ("compare counter runs/x-*", "nothing matches"),
        ("eval counter --per-game a.csv", "--against"),
        ("eval counter --against hasty --games 10 --records 10", "from 0 to 9"),
        ("eval counter --against hasty --per-game a.csv --out a.csv", "different files"),
        ("tournament counter hasty --labels one", "2 different names"),
    ],
)
def test_bad_input_is_refused_before_the_games(arguments, cause, tsap):
    code, _, err = tsap(*arguments.split())
    assert (code, cause in err, list(Path().iterdir())) == (2, True, [])


def test_the_advice_about_a_zip_can_be_followed(tsap):
    MaskablePPO("MlpPolicy", make_vec_env(2), seed=0).save("model.zip")
    calls = [
        lambda **trust: evaluate("hasty", "model.zip", games=2, **trust),
        lambda **trust: compare("model.zip", "hasty", games=2, **trust),
        lambda **trust: tournament(["model.zip", "hasty"], games=2, **trust),
    ]
    for call in calls:
        assert call(trust_pickle=True) == call(trust=True)
        with pytest.raises(ValueError, match="trust_pickle=True"):
            call()
    with pytest.raises(ValueError, match="True or False"):
        load("model.zip", trust_pickle="no")
    for command in "eval hasty --against model.zip", "compare model.zip hasty":
        assert "--trust-pickle" in tsap(*command.split(), "--games", 2)[2]
        assert tsap(*command.split(), "--games", 2, "--trust-pickle")[0] == 0


def test_a_tournament_takes_any_agents_under_labels():
    result = tournament({"quiet": never_calls, "=quick": "hasty"}, games=50, players=3)
    assert result == tournament(
        [never_calls, "hasty"], Rules(players=3), games=50, labels=["quiet", "=quick"]
    )
    assert result.agents == ["quiet", "=quick"]
    assert tournament(["hasty", "hasty"], games=2).agents == ["hasty", "hasty (2)"]


@pytest.mark.slow
def test_a_killed_worker_costs_no_pair_and_code_travels_to_the_workers(tsap, tmp_path):
    Path("fragile.py").write_text(
        "import os, pathlib\n"
        "def agent(observation, mask):\n"
        f"    if os.getpid() != {os.getpid()} and not pathlib.Path('killed').exists():\n"
        "        pathlib.Path('killed').touch()\n"
        f"        os.kill(os.getpid(), {int(signal.SIGTERM)})\n"
        "    return 15 if mask[15] else int(mask.argmax())\n"
    )
    agents = ["hasty", "counter", "fragile:agent"]
    with open_executor(workers=1) as executor, warnings.catch_warnings(action="error"):
        assert tournament(agents, games=20, executor=executor) == tournament(agents, games=20)
    assert Path("killed").exists()


class LosesItsScheduler(Executor):
    def __init__(self, jobs):
        self.jobs = jobs

    def submit(self, work, job):
        future, self.jobs = Future(), self.jobs - 1
        if self.jobs >= 0:
            future.set_result(work(job))
        else:
            future.set_exception(ConnectionError("the scheduler was lost"))
        return future


@pytest.mark.parametrize("finished", [1, 2])
def test_the_pairs_that_were_played_outlive_the_cluster(finished, tsap, monkeypatch):
    monkeypatch.setattr(
        "tsap_agents._cli.tournament_command.open_executor", lambda: LosesItsScheduler(finished)
    )
    agents = ["random", "hasty", "counter"]
    code, out, err = tsap("tournament", *agents, "--games", 50, "--json", "--out", "cup")
    result, whole = json.loads(out), tournament(agents, games=50)
    assert (code, err.count("\n"), f"{3 - finished} of 3 pairs were not played" in err) == (1, 1, True)
    assert (result["win_share"][0][1], result["win_share"][1][2]) == (whole.win_share[0][1], None)
    assert (result["rating"][0] is None) == (finished == 1)
    assert len(Path("cup/pairs.csv").read_text().splitlines()) == 1 + 2 * finished


@pytest.mark.parametrize(("error", "code"), [(KeyboardInterrupt, 130), (ValueError, 2)])
def test_the_pairs_that_were_played_outlive_an_interruption(error, code, tsap, monkeypatch):
    def stops(observation, mask):
        raise error

    with pytest.raises(error) as raised:
        tournament(["hasty", "counter", stops], games=50)
    kept, whole = raised.value.tournament, tournament(["hasty", "counter"], games=50)
    assert kept.win_share[0][1] == whole.win_share[0][1] and np.isnan(kept.win_share[0][2])

    monkeypatch.setattr("helpers.stops", stops, raising=False)
    monkeypatch.setattr("tsap_agents._cli.tournament_command.open_executor", contextlib.nullcontext)
    told = tsap("tournament", "hasty", "counter", "helpers:stops", "--games", 50, "--out", "cup")
    assert (told[0], f"{whole.win_share[0][1]:.1%}" in told[1]) == (code, True)
    assert len(Path("cup/pairs.csv").read_text().splitlines()) == 3


def test_the_rows_of_an_evaluation_outlive_an_interruption(tsap, monkeypatch):
    def interrupted(agent, against, *arguments, **options):
        if against == "threshold":
            raise KeyboardInterrupt
        return evaluate(agent, against, *arguments, **options)

    monkeypatch.setattr("tsap_agents._cli.eval_command.evaluate", interrupted)
    code, out, _ = tsap("eval", "counter", "--games", 20, "--out", "rows.csv")
    assert (code, "hasty" in out, len(Path("rows.csv").read_text().splitlines())) == (130, True, 3)


def test_a_second_tournament_is_refused_the_folder_of_one_under_way(tsap, monkeypatch):
    command, second = ("tournament", "hasty", "counter", "--games", 2, "--out", "cup"), []

    def meanwhile(*arguments, **options):
        second.append(tsap(*command))
        return tournament(*arguments, **options)

    monkeypatch.setattr("tsap_agents._cli.tournament_command.open_executor", contextlib.nullcontext)
    monkeypatch.setattr("tsap_agents._cli.tournament_command.tournament", meanwhile)
    assert tsap(*command)[0] == 0
    ((code, _, err),) = second
    assert (code, "in use by another process" in err, Path("cup/ratings.csv").exists()) == (2, True, True)


def test_a_file_that_appears_during_the_games_is_not_replaced(tsap, monkeypatch):
    def meanwhile(*arguments, **options):
        Path("out.csv").write_text("theirs")
        return evaluate(*arguments, **options)

    monkeypatch.setattr("tsap_agents._cli.eval_command.evaluate", meanwhile)
    code, out, err = tsap("eval", "hasty", "--against", "hasty", "--games", 2, "--out", "out.csv")
    assert (code, "50.00%" in out, "already exists" in err) == (2, True, True)
    assert Path("out.csv").read_text() == "theirs"


@pytest.mark.parametrize(
    ("command", "result"),
    [
        ("eval hasty --against hasty --games 2 --out a.csv", "50.00%"),
        ("compare hasty counter --games 2 --out a.json --json", '"difference"'),
        ("tournament hasty counter --games 2 --out cup", "Elo"),
        ("solve tiny --target 0.4 --out a.npz", "Exploitability"),
    ],
)
def test_a_result_is_printed_though_the_disk_is_full(command, result, tsap, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    tsap("solve", "tiny", "hasty")  # The game's tree is cached first.
    monkeypatch.setattr("tsap_agents._cli.tournament_command.open_executor", contextlib.nullcontext)
    monkeypatch.setattr(os, "fsync", full)
    code, out, err = tsap(*command.split())
    assert (code, result in out, "space" in err, "Wrote" in out) == (2, True, True, False)
    assert list(Path().iterdir()) == []
