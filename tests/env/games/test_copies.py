"""Copies and pickles behave as their originals do, and a damaged pickle is refused."""

import copy
import pickle
import random
import zipfile

import gymnasium
import numpy as np
import pytest

import tsap_env
from helpers import ENV_ID, FIXTURES, wander
from released import future
from tsap_env import Batch, Game, Record, Rules, bots

LATE = Rules(players=3, rounds=2, earliest_call=3)
MAKERS = {
    "game": lambda: Game(LATE, 1, "forget:0.3"),
    "batch": lambda: Batch(LATE, 3, 4, history=True),
    "aec": lambda: tsap_env.env(LATE, max_cycles=40),
    "gymnasium": lambda: gymnasium.make("TsapMemoryEasy-v0"),
    "vector": lambda: gymnasium.make_vec(ENV_ID, 3, rules=LATE, opponents="random", max_episode_steps=9),
}


def under_way(name):
    thing = MAKERS[name]()
    if hasattr(thing, "observation_space"):
        thing.reset(seed=5)
    future(thing, 7)
    return thing


@pytest.mark.parametrize("name", MAKERS)
def test_a_copy_or_a_stored_pickle_of_version_3_has_the_same_future(name):
    thing = under_way(name)
    with zipfile.ZipFile(FIXTURES / "pickles_v3.zip") as archive:
        twins = [pickle.loads(archive.read(name)), pickle.loads(pickle.dumps(thing)), copy.deepcopy(thing)]
    twins += [copy.copy(thing)] * (name in ("game", "batch"))
    assert [future(twin) for twin in twins] == [future(thing)] * len(twins)


@pytest.mark.parametrize("name", MAKERS)
def test_a_pickle_with_damage_among_its_cards_is_refused(name):
    data, chance = pickle.dumps(under_way(name)), random.Random(0)
    deck = data.index(bytes(Rules().copies))
    for start in range(deck - 4, deck + 2_000, 97):
        with pytest.raises(ValueError, match="damaged"):
            pickle.loads(data[:start] + chance.randbytes(60) + data[start + 60 :])


def test_a_record_with_a_late_call_has_version_2_and_any_other_keeps_version_1():
    path = FIXTURES / "playthroughs" / "late_call.json"
    record = Record.load(path)
    assert (record.rules, record.replay().done, record.to_json()) == (LATE, True, path.read_text())
    assert '"format_version": 2' in record.to_json()
    old = FIXTURES / "playthroughs" / "two_players.json"
    assert Record.from_json(Record.load(old).to_json()) == Record.load(old)


def test_a_record_takes_any_list_and_is_saved_under_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    Record(Rules(), "perfect", np.int64(3), np.array([1, 15])).save("~/game.json")
    assert Record.load(tmp_path / "game.json") == Record.load("~/game.json")
    assert Record.load("~/game.json") == Record(Rules(), ("perfect",) * 2, 3, (1, 15))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
@pytest.mark.parametrize("name", ["random", "counter"])
def test_a_copied_bot_chooses_as_its_original_would_have(name, duplicate):
    bot, game = bots.make(name, seed=3), Game(earliest_call=5)
    twin = duplicate(bot)
    assert all(game.ask(twin) == game.ask(bot) for _ in wander(game, 0))


def test_a_vector_environments_generators_can_be_copied():
    envs = gymnasium.make_vec(ENV_ID, 2)
    envs.reset(seed=0)
    copies = copy.deepcopy(envs.np_random), pickle.loads(pickle.dumps(envs.np_random)), envs.np_random
    assert len({tuple(generator.random() for generator in generators) for generators in copies}) == 1
