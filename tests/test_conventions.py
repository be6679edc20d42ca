"""What holds for every public function of a kind: those that write or read a file, or take a list."""

import copy
import errno
import os
import pickle
import re
import shutil
from dataclasses import asdict
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import runs
import tsap_agents as agents
import tsap_env
from helpers import ENV_ID, FIXTURES, never_calls
from released import future
from runs import BRIEF, skip_pictures
from tsap_agents import LuckModel, SelfPlayPPO, Solution, TrainConfig
from tsap_env import Batch, Game, Record, Rules

RUN, SOLUTION = FIXTURES / "release_2/runs/self_play", FIXTURES / "solution_v1.npz"
SHORT = BRIEF | {"max_turns": 2}  # Untrained agents seldom call.
QUIET = {"progress": False}
NAMES = ["hasty", "counter"]

pytestmark = pytest.mark.filterwarnings("ignore:.*was trained for")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """The working folder is another, and must stay empty."""
    skip_pictures(monkeypatch)
    for name in "home", "work":
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    yield tmp_path / "home"
    assert list(Path().iterdir()) == []


def contents(home):
    """Less the libraries' own caches."""
    return {path: data for path, data in runs.contents(home).items() if ".cache" not in path.parts}


def logged():
    return agents.evaluate("hasty", games=4, per_game=True)


# By the name of what is written: how to get the method that replaces it.
SAVERS = {
    "game.json": lambda: Record.of(Game()).save,
    "games.csv": lambda: logged().per_game.save,
    "cup": lambda: agents.tournament(NAMES, games=2).save,
    "luck.safetensors": lambda: LuckModel.random().save,
    "belief.safetensors": lambda: agents.Belief.shipped().save,
    "tiny.npz": lambda: Solution.load(SOLUTION).save,
    "model.zip": lambda: SelfPlayPPO(TrainConfig(**SHORT)).save,
}
# These replace nothing.
MAKERS = {
    "run": lambda out: agents.train(TrainConfig(**SHORT), out, **QUIET),
    "response": lambda out: agents.exploit("hasty", TrainConfig(**SHORT), out, games=2, **QUIET),
    "sweep": lambda out: agents.sweep(SHORT | {"games": 2}, {"seed": [0]}, out, **QUIET),
    "data": lambda out: agents.write_dataset("hasty", out, games=1),
    "curves.png": lambda out: agents.plot(RUN, out),
    "agent.onnx": lambda out: agents.export(RUN, out),
}


def fill_the_disk(monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fail)


@pytest.mark.parametrize("name", SAVERS)
def test_save_makes_its_folder_at_home_and_replaces_a_file_whole_as_it_says(name, home, monkeypatch):
    save = SAVERS[name]()
    assert re.search("replac", save.__doc__)
    save(f"~/new/{name}")
    assert contents(home)
    for path in contents(home):
        assert path.is_relative_to(home / "new" / name)
        path.write_bytes(b"old")
    old = contents(home)
    with monkeypatch.context() as patch, pytest.raises(OSError, match=name):
        fill_the_disk(patch)
        save(f"~/new/{name}")
    assert contents(home) == old
    save(Path("~/new", name))
    assert contents(home).keys() == old.keys()
    assert b"old" not in contents(home).values()


@pytest.mark.parametrize("name", MAKERS)
def test_out_is_made_at_home_or_not_at_all_and_replaces_nothing(name, home, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(OSError, match="space"):
        fill_the_disk(patch)
        MAKERS[name](f"~/new/{name}")
    assert contents(home) == {}
    MAKERS[name](f"~/new/{name}")
    assert {path.relative_to(home).parts[:2] for path in contents(home)} == {("new", name)}

    theirs = home / name if "." in name else home / name / "notes.txt"
    theirs.parent.mkdir(exist_ok=True)
    theirs.write_text("mine")
    before = contents(home)
    with pytest.raises(ValueError, match="already exists"):
        MAKERS[name](f"~/{name}")
    assert contents(home) == before


def swept(against):
    (row,) = agents.sweep(SHORT | {"games": 2, "against": against}, {"seed": [0]}, "~/sweep", **QUIET)
    return row["win_share"]


READERS = {
    "record": (FIXTURES / "playthroughs/two_players.json", Record.load),
    "luck model": (FIXTURES / "luck_model_v1.safetensors", LuckModel.load),
    "belief": (FIXTURES / "belief_v1.safetensors", agents.Belief.load),
    "search": (RUN, agents.with_search),
    "solution": (SOLUTION, Solution.load),
    "zip": (FIXTURES / "release_2/self_play_ppo.zip", SelfPlayPPO.load),
    "agent": (RUN, lambda path: agents.evaluate(path, path, games=2, max_turns=2)),
    "vec env": (RUN, lambda path: agents.make_vec_env(1, opponents=path)),
    "init": (RUN, lambda path: SelfPlayPPO(TrainConfig(init=path, opponents=path))),
    "train": (RUN, lambda path: agents.train(TrainConfig(**SHORT, opponents=path), "~/run", **QUIET)),
    "resume": (RUN, lambda path: agents.resume(path, **QUIET)),
    "exploit": (RUN, lambda path: agents.exploit(path, TrainConfig(**SHORT), "~/run", games=2, **QUIET)),
    "sweep": (RUN, swept),
    "plot": (RUN, agents.plot),
}


@pytest.mark.parametrize("name", READERS)
def test_a_file_is_read_from_home(name, home):
    stored, read = READERS[name]
    (shutil.copytree if stored.is_dir() else shutil.copy)(stored, home / stored.name)
    assert read(Path("~", stored.name)) is not None


def stepped(method, arguments):
    batch = Batch(size=3, history=True)
    getattr(batch, method)(**arguments)
    return batch.observations.tolist()


def sb3(call):
    env = agents.make_vec_env(3)
    env.reset()
    return repr(call(env))


def dataset(*arguments, **keywords):
    shutil.rmtree(Path("~/data").expanduser(), ignore_errors=True)
    return agents.write_dataset(*arguments, "~/data", games=2, **keywords)["observations"].tolist()


FEW, THREE, MEMORIES = {"games": 6}, {"games": 6, "players": 3}, ["none", "perfect"]
STACK = sorted(Game().deck + Game().discards + sum(Game().hands, ()))
# The list, and what is done with it.
TAKERS = {
    "deck": ([3] * 13, lambda one: Rules(deck=one)),
    "game's memory": (MEMORIES, lambda one: Record.of(Game(memory=one))),
    "stack": (STACK, lambda one: Record.of(Game(stack=one))),
    "position's hand": ([1, 2, 3, 4], lambda one: Game.from_position([one, [5] * 4]).hands),
    "position's discards": ([1, 2], lambda one: Game.from_position(discards=one).discards),
    "position's deck": ([1, 2], lambda one: Game.from_position(deck=one).deck),
    "position's totals": ([1, 2], lambda one: Game.from_position(totals=one, round=1, rounds=3).totals),
    "batch's memory": (MEMORIES, lambda one: future(Batch(size=2, memory=one), 9)),
    "batch's opponents": (NAMES, lambda one: future(Batch(size=2, players=3, opponents=one), 9)),
    "batch's games": ([Game(seed=1), Game(seed=2)], lambda one: Batch.of(one).hands.tolist()),
    "step's actions": ([0, 1, 2], lambda one: stepped("step", {"actions": one})),
    "step's rows": ([1, 2], lambda one: stepped("step", {"actions": [0, 1], "rows": one})),
    "reset's deals": ([4, 5, 6], lambda one: stepped("reset", {"seed": 1, "deals": one})),
    "resample's seeds": ([4, 5, 6], lambda one: stepped("resample", {"seats": 1, "seeds": one})),
    "aec's memory": (MEMORIES, lambda one: Record.of(tsap_env.env(memory=one).game).memory),
    "vector's seeds": ([4, 5], lambda one: gymnasium.make_vec(ENV_ID, 2).reset(seed=one)[0].tolist()),
    "vec env's opponents": (
        NAMES,
        lambda one: agents.make_vec_env(4, players=3, opponents=one).reset().tolist(),
    ),
    "vec env's indices": ([1, 2], lambda one: sb3(lambda env: env.env_method("action_masks", indices=one))),
    "vec env's actions": ([0, 1, 2], lambda one: sb3(lambda env: env.step(one)[:3])),
    "samples": ([0, 1, 2], agents.mean_interval),
    "widths": ([16, 17], lambda one: repr(LuckModel.random(widths=one).layers)),
    "against": (NAMES, lambda one: agents.evaluate("hasty", one, **THREE)),
    "side": (NAMES, lambda one: agents.compare(one, "threshold", **FEW)),
    "entrants": (NAMES, lambda one: agents.tournament(one, **FEW)),
    "labels": ([1, 2], lambda one: agents.tournament(NAMES, labels=one, **FEW)),
    "calls' against": (NAMES, lambda one: repr(agents.call_values("hasty", one, **THREE))),
    "probe's against": (NAMES, lambda one: agents.probe("recurrent", against=one, max_turns=2, **THREE)),
    "history": (Game().history(0).tolist(), lambda one: Game.from_history(one).hands),
    "belief's rules": (
        [Rules(players=3)],
        lambda one: agents.Belief.fit("hasty", decisions=64, also=one)._table_sizes,
    ),
    "dataset's agents": (NAMES, dataset),
    "dataset's memory": (MEMORIES, lambda one: dataset("hasty", memory=one)),
    "table sizes": ([2, 3], lambda one: TrainConfig(table_sizes=one)),
    "variants": ([{}, {"open_cards": True}], lambda one: TrainConfig(variants=one)),
    "opponents": (NAMES, lambda one: TrainConfig(players=3, opponents=one, curve_opponents="hasty")),
    "curve's opponents": (NAMES, lambda one: TrainConfig(players=3, curve_opponents=one)),
    "runs": ([str(RUN)], lambda one: agents.plot(one).axes[0].lines[0].get_xydata().tolist()),
}


@pytest.mark.parametrize("name", TAKERS)
def test_a_tuple_an_array_a_range_or_a_generator_is_taken_as_a_list_is_or_is_refused(name):
    items, take = TAKERS[name]
    expected = take(list(items))
    assert take(tuple(items)) == expected
    others = [np.array(items), (item for item in items)]
    if type(items[0]) is int and items == list(span := range(items[0], items[-1] + 1)):
        others.append(span)
    for other in others:
        try:
            found = take(other)
        except (TypeError, ValueError) as error:
            assert re.search(r"\bmust\b|\bneeds?\b|expected|is no card", str(error)), (
                f"no advice about {other!r}"
            )
        else:
            assert found == expected, other


def played(agent, rules=None):
    batch = Batch(rules or Rules(max_turns=3), 8, history=True, autoreset=False)
    batch.play(agent)
    return batch.actions.tolist()


def with_its_games(result):
    return asdict(result), repr(dict(result.per_game)), result.per_game.record(3)


def learned(model):
    return [weight.tolist() for weight in model.learn(16, reset_num_timesteps=False).policy.parameters()]


def vec_env():
    env = agents.make_vec_env(3, opponents=agents.load("champion", sample=True), max_episode_steps=9)
    env.reset()
    return env


def corrected(model):
    return agents.evaluate("hasty", games=4, correct_luck=model)


# How it is made, and what it does from there.
COPIED = {
    "sampling agent": (lambda: agents.load(RUN, sample=True), played),
    "recurrent agent": (lambda: agents.load("recurrent"), played),
    "zip's agent": (
        lambda: agents.load(RUN.parents[1] / "self_play_ppo.zip", trust=True, sample=True),
        played,
    ),
    "crossed agent": (lambda: agents.cross("random", never_calls), played),
    "solution": (lambda: Solution.load(SOLUTION), lambda one: played(one, one.rules)),
    "search": (lambda: agents.with_search("counter", rollouts=16), played),
    "belief": (agents.Belief.shipped, lambda one: one.probabilities(Game().history(0)).tolist()),
    "evaluation": (logged, with_its_games),
    "comparison": (lambda: agents.compare(*NAMES, games=4, per_game=True), with_its_games),
    "tournament": (lambda: agents.tournament(NAMES, games=2), asdict),
    "luck model": (LuckModel.random, corrected),
    "config": (lambda: TrainConfig(players=3, variants=[{"deck": "random"}]), lambda one: (one, hash(one))),
    "vec env": (vec_env, lambda one: future(one, 20)),
    "model": (lambda: SelfPlayPPO(TrainConfig(**SHORT, objective="magnet", opponents="random")), learned),
    "recurrent model": (lambda: SelfPlayPPO(TrainConfig(**SHORT, memory="none", network="lstm")), learned),
}


@pytest.mark.filterwarnings("ignore:.*no effect")
@pytest.mark.parametrize("name", COPIED)
def test_a_copy_or_a_pickle_of_a_used_object_does_what_the_original_does(name):
    make, use = COPIED[name]
    use(thing := make())
    twins = copy.deepcopy(thing), pickle.loads(pickle.dumps(thing))
    assert [use(twin) for twin in twins] == [use(thing)] * 2


def test_a_shallow_copy_of_a_log_keeps_its_records():
    log = logged().per_game
    assert log.copy().record(3) == copy.copy(log).record(3) == log.record(3)
