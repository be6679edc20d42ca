"""What a release stored must open in every later one. Never rewrite a fixture: add one for a new version."""

import hashlib
import json
import pickle
import shutil
import zipfile

import pytest

from helpers import FIXTURES
from released import future
from runs import rows_of
from tsap_agents import evaluate, load, resume
from tsap_agents._config.config_file import read_config_file
from tsap_agents._config.settings import TRAIN_READERS, config_from
from tsap_env import Game, Record, Rules


def digest_of_observations(record):
    game, digest = record.replay(0), hashlib.sha256()
    for action in record.actions:
        game.step(action)
        for seat in range(record.rules.players):
            digest.update(game.observe(seat).astype("<f4").tobytes() + game.action_mask(seat).tobytes())
    return digest.hexdigest()


def playthrough(record):
    return f"{record.transcript()}\nobservations: {digest_of_observations(record)}\n"


def logits_through_a_game(agent):
    record = Record.load(FIXTURES / "playthroughs" / "two_players.json")
    game, logits = Game(seed=record.seed, memory="none"), []
    for action in record.actions:
        seat = game.player
        logits.append(
            agent._assess(game.observe(seat)[None], game.action_mask(seat)[None], [seat], None)[0][0, action]
        )
        game.step(action)
    return logits


@pytest.mark.parametrize("name", ["two_players", "open_match", "six_forgetful"])
def test_golden_playthroughs(name):
    """A change here is a change of behaviour, which needs a new environment id."""
    record = Record.load(FIXTURES / "playthroughs" / f"{name}.json")
    assert playthrough(record) == (FIXTURES / "playthroughs" / f"{name}.txt").read_text("utf-8")


def test_the_baselines_play_as_they_did():
    scores = {
        name: evaluate(name, "random", players=3, games=300).mean_score
        for name in ("hasty", "threshold", "counter")
    }
    assert scores == json.loads((FIXTURES / "baseline_scores.json").read_text())


@pytest.mark.parametrize("name", ["checkpoint_v1/feedforward.safetensors", "run_v1"])
def test_a_stored_network_gives_the_logits_that_it_gave(name):
    expected = json.loads((FIXTURES / "logits.json").read_text())[name]
    assert logits_through_a_game(load(FIXTURES / name)) == pytest.approx(expected, abs=1e-4)


def test_a_stored_run_resumes(tmp_path):
    run = shutil.copytree(FIXTURES / "run_v1", tmp_path / "run")
    before = rows_of(run / "metrics.csv")
    assert resume(run, progress=False).num_timesteps >= 20_000
    after = rows_of(run / "metrics.csv")
    assert [{name: row[name] for name in before[0]} for row in after[: len(before)]] == before
    assert "cpu_seconds" not in after[-1]  # That release did not count them, so no total can be right.


def test_a_stored_config_reads():
    config = config_from(read_config_file(FIXTURES / "config_v1.toml", TRAIN_READERS))
    assert config.rules == Rules(
        players=3, deck=(4,) * 13, open_cards=True, target_wins=2, wrong_call_penalty=5
    )
    assert (config.opponents, config.memory, config.steps) == (("counter", "hasty"), "forget:0.25", 3_000_000)


def test_games_and_environments_pickled_between_the_releases_go_on():
    futures = json.loads((FIXTURES / "release_1" / "expected.json").read_text())["futures"]
    with zipfile.ZipFile(FIXTURES / "pickles_v2.zip") as archive:
        assert {name: future(pickle.loads(archive.read(name))) for name in futures} == futures
