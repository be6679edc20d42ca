import json
import shutil
import tracemalloc

import numpy as np
import pytest

from helpers import FIXTURES, never_calls
from tsap_agents import load, write_dataset
from tsap_env import Action, Game, Rules

MATCH = Rules(players=3, rounds=2, max_turns=4)


@pytest.mark.parametrize("reward", ["win", "margin"])
def test_each_game_replays_from_its_rows(reward, tmp_path, monkeypatch):
    monkeypatch.setattr("tsap_agents._evaluation.dataset.GAMES_AT_ONCE", 4)
    data = write_dataset(["random", "counter", never_calls], tmp_path, MATCH, games=10, reward=reward)
    assert (np.diff(data["games"]) >= 0).all()
    assert len(set(data["seeds"].tolist())) == 10
    for number in range(10):
        rows = np.flatnonzero(data["games"] == number)
        game = Game(MATCH, int(data["seeds"][rows[0]]))
        for row in rows:
            seat = game.player
            assert data["seats"][row] == seat
            assert (data["observations"][row] == game.observe(seat)).all()
            assert (data["masks"][row] == game.action_mask(seat)).all()
            assert (data["hands"][row] == np.roll(game.hands, -seat, axis=0)).all()
            game.step(data["actions"][row])
        for seat, share in enumerate(game.win_shares):
            own = rows[data["seats"][rows] == seat]
            expected = (
                (3 * share - 1) / 2 if reward == "win" else sum(game.totals) / 2 - 1.5 * game.totals[seat]
            )
            assert [data["rewards"][own].sum(), *data["returns"][own]] == pytest.approx(
                [expected] * (len(own) + 1)
            )
            assert data["dones"][own].tolist() == [False] * (len(own) - 1) + [True]
    random, counter, unknown = (data["seats"] == seat for seat in range(3))
    assert data["action_probabilities"][random] == pytest.approx(1 / data["masks"][random].sum(axis=1))
    assert (data["probabilities"][counter] == np.eye(48)[data["actions"][counter]]).all()
    assert np.isnan(data["probabilities"][unknown]).all()
    assert np.isnan(data["action_probabilities"][unknown]).all()


def test_a_trained_agents_probabilities_are_those_that_it_played_by(tmp_path):
    data = write_dataset(["recurrent", load("recurrent", sample=True)], tmp_path, games=300, memory="none")
    greedy, sampled = data["seats"] == 0, data["seats"] == 1
    is_likeliest = data["probabilities"].argmax(axis=1) == data["actions"]
    assert is_likeliest[greedy].all()
    assert (data["action_probabilities"][greedy] == 1).all()
    chosen = data["probabilities"][np.arange(len(greedy)), data["actions"]]
    assert (data["action_probabilities"][sampled] == chosen[sampled]).all()
    assert is_likeliest[sampled].mean() == pytest.approx(
        data["probabilities"][sampled].max(axis=1).mean(), abs=0.02
    )


def test_memory_does_not_grow_with_the_games(tmp_path):
    write_dataset("hasty", tmp_path / "warm", games=2)
    peaks = []
    for games in 600, 3_600:
        tracemalloc.start()
        write_dataset("hasty", tmp_path / str(games), games=games)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_nothing_is_replaced_and_bad_settings_write_nothing(tmp_path):
    (tmp_path / "actions.npy").write_text("mine")
    with pytest.raises(ValueError, match="not empty"):
        write_dataset("hasty", tmp_path)
    for settings, cause in (
        ({"players": 3}, "list of 3"),
        ({"reward": "wins"}, "reward"),
        ({"games": 0}, "games"),
    ):
        with pytest.raises(ValueError, match=cause):
            write_dataset(["hasty", "counter"], tmp_path / "new", **settings)
    assert [path.name for path in tmp_path.iterdir()] == ["actions.npy"]


def test_the_format_is_that_of_the_stored_dataset(tmp_path):
    stored = FIXTURES / "dataset_v1"
    data = write_dataset(["hasty", "counter"], tmp_path, games=1)
    new, old = (json.loads((folder / "dataset.json").read_text()) for folder in (tmp_path, stored))
    assert Rules(**new.pop("rules")) == Rules(**old.pop("rules"))
    assert new == old
    assert set(data) == {path.stem for path in stored.glob("*.npy")}
    for name, column in data.items():
        np.testing.assert_array_equal(column, np.load(stored / f"{name}.npy"), strict=True)


def test_an_interrupted_dataset_leaves_nothing_and_a_killed_one_is_no_hindrance(tmp_path, monkeypatch):
    monkeypatch.setattr("tsap_agents._evaluation.dataset.GAMES_AT_ONCE", 2)
    out, killed = tmp_path / "data", tmp_path / "killed"

    def interrupted(observation, mask):
        if list(out.rglob("*.npy")):
            shutil.copytree(out, killed)  # As a process that is killed here leaves it.
            raise KeyboardInterrupt
        return never_calls(observation, mask)

    with pytest.raises(KeyboardInterrupt):
        write_dataset([interrupted, "hasty"], out, games=10)
    assert not out.exists()
    assert set(write_dataset("hasty", killed, games=3)["games"]) == {0, 1, 2}
    assert not [path for path in killed.iterdir() if path.is_dir()]


def test_a_house_rule_is_played_and_recorded(tmp_path):
    data = write_dataset("hasty", tmp_path, games=1, earliest_call=3)
    assert json.loads((tmp_path / "dataset.json").read_text())["rules"]["earliest_call"] == 3
    assert np.flatnonzero(data["actions"] == Action.CALL)[0] >= 5
