import csv
import json
import random
import shutil
import warnings
from dataclasses import replace

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.logger import configure

from helpers import wander
from tsap_agents import SelfPlayPPO, TrainConfig, evaluate, exploit, load, train
from tsap_agents._training.rollout import Rollout
from tsap_agents.networks._features import features_of
from tsap_env import Batch, Game, Rules

TINY = TrainConfig(steps=5_000, threads=1, width=16, slot_width=8, n_steps=16)


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


def test_a_short_training_beats_random(short_run):
    assert evaluate(short_run, "random", games=4_000).ci_low > 0.7


def test_a_run_folder_describes_itself(short_run):
    description = json.loads((short_run / "run.json").read_text())
    assert (description["seed"], description["config"]["steps"]) == (0, 150_000)
    assert description["versions"]["torch"] == torch.__version__
    rows = list(csv.DictReader((short_run / "metrics.csv").read_text().splitlines()))
    assert int(rows[-1]["steps"]) >= 150_000
    assert all(
        rows[-1][name] for name in ("approx_kl", "clip_fraction", "explained_variance", "steps_per_second")
    )
    assert float(rows[-1]["win_share"]) > float(rows[0]["win_share"])
    assert (short_run / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert list((short_run / "tensorboard").glob("events.*"))


def test_the_same_seed_gives_the_same_run_and_leaves_global_chance_alone(tmp_path):
    before = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        train(replace(TINY, seed=seed), tmp_path / name, progress=False)
    assert weights(tmp_path / "a") == weights(tmp_path / "b") != weights(tmp_path / "c")
    assert before == (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist())


def test_a_run_is_never_overwritten(short_run):
    before = weights(short_run)
    with pytest.raises(ValueError, match="already exists"):
        train(TINY, short_run)
    assert weights(short_run) == before


@pytest.mark.parametrize(
    "changes",
    [
        {
            "opponents": "counter",
            "reward": "margin",
            "rules": Rules(players=3, target_points=30, wrong_call_penalty=5),
        },
        {"opponents": ["recurrent"], "opponent_memory": "none", "memory": "none", "precision": "float32"},
        {"table_sizes": [2, 2, 6], "rules": Rules(open_cards=True), "memory": "forget:0.2", "n_epochs": 2},
        {"init": "champion", "steps": 1},
        {"opponents": "hasty", "self_play": 0.5, "table_sizes": [3, 4]},
    ],
    ids=str,
)
def test_it_trains_under_any_settings(changes, tmp_path):
    config = replace(TINY, **changes)
    model = train(config, tmp_path / "run", progress=False)
    options = {"rules": config.rules, "memory": config.memory, "games": 30}
    assert evaluate(tmp_path / "run", **options).mean_score == evaluate(model, **options).mean_score
    assert (model.policy.network.memory is not None) == (config.memory == "none")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"steps": 0}, "steps"),
        ({"num_envs": 10**6}, "limit of 2,097,152"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"table_sizes": [2, 7]}, "table size"),
        ({"opponents": "nobody"}, "nobody"),
        ({"opponents": ["hasty", "counter"], "rules": Rules(players=3), "table_sizes": [3, 4]}, "table of 4"),
        ({"init": "counter"}, "no weights"),
        ({"init": "champion", "network": "recurrent"}, "is not"),
        ({"device": "abacus"}, "abacus"),
    ],
)
def test_a_bad_config_is_refused_and_leaves_no_folder(changes, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        train(replace(TINY, **changes), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_advantages_chain_through_each_seats_own_decisions():
    rollout = Rollout(6, 1, 2)
    rollout.seats[:, 0] = [0, 1, 0, 1, 0, 0]
    rollout.values[:, 0] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.7]
    rollout.rewards[3, 0], rollout.dones[3, 0] = [1, -1], True
    rollout.finish(gamma=1.0, gae_lambda=0.5)
    assert rollout.advantages[:, 0] == pytest.approx([0.2 + 0.35, 0.2 - 0.7, 0.7, -1.4, 0.2, 0], abs=1e-6)
    assert rollout.settled[:, 0].tolist() == [True] * 5 + [False]


@pytest.mark.parametrize("memory", ["perfect", "none"])
def test_the_update_sees_the_probabilities_that_the_rollout_played(memory):
    config = replace(
        TINY, memory=memory, rules=Rules(players=3), init="recurrent" if memory == "none" else "champion"
    )
    model = SelfPlayPPO(replace(config, learning_rate=0, batch_size=64, precision="float32")).learn(2_000)
    assert abs(model.logger.name_to_value["train/approx_kl"]) < 1e-6


def test_callbacks_loggers_predict_and_save_work_as_in_stable_baselines(tmp_path):
    model = SelfPlayPPO(TINY)
    assert isinstance(model, MaskablePPO)
    model.set_logger(configure(str(tmp_path), ["csv"]))
    model.learn(2_000, CheckpointCallback(32, str(tmp_path)))
    assert "train/approx_kl" in (tmp_path / "progress.csv").read_text()
    reloaded = SelfPlayPPO.load(max(tmp_path.glob("*.zip")), env=model.get_env())
    assert reloaded.learn(500, reset_num_timesteps=False).num_timesteps > 1_000
    batch = Batch(size=50)
    actions, _ = model.predict(batch.observations, action_masks=batch.masks)
    batch.step(actions)
    action, _ = model.predict(batch.observations[0], action_masks=batch.masks[0], deterministic=True)
    assert action.shape == ()
    assert batch.masks[0, action]


def test_a_short_recurrent_training_beats_a_feedforward_one_without_memory(tmp_path):
    shares = {}
    for network in "auto", "feedforward":
        model = SelfPlayPPO(
            TrainConfig(steps=700_000, num_envs=256, n_steps=32, width=64, memory="none", network=network)
        )
        shares[network] = evaluate(model.learn(700_000), "threshold", games=20_000, memory="none")
    assert shares["auto"].ci_low > shares["feedforward"].ci_high


def test_recurrent_states_are_kept_by_id_whatever_the_order():
    games = [Game(seed=seed, memory="none") for seed in range(6)]
    together, alone = load("recurrent"), [load("recurrent") for _ in games]
    generator = np.random.default_rng(0)
    while live := [int(row) for row in generator.permutation(6) if not games[row].done]:
        seats = [games[row].player for row in live]
        observations = np.array([games[row].observe(seat) for row, seat in zip(live, seats, strict=True)])
        masks = np.array([games[row].action_mask(seat) for row, seat in zip(live, seats, strict=True)])
        logits, _ = together._assess(observations, masks, 10**9 * np.array(live) + seats, None)
        for at, row in enumerate(live):
            expected, _ = alone[row]._assess(observations[[at]], masks[[at]], np.array([seats[at]]), None)
            assert logits[at] == pytest.approx(expected[0], abs=1e-3)
            games[row].step(logits[at].argmax())


def test_the_recurrent_state_is_told_where_each_card_lay():
    game, moved = Game(Rules(players=3), 1), 0
    for _ in wander(game, 1, call_chance=0.01):
        if game.player == 0:
            sources = features_of(game.observe(0)[None], 3).sources[:, :, 0, 0].T.tolist()
            lay_at = game.view(0).lay_at
            assert sources == [
                [-1 if place is None else 3 * place[1] + place[0] for place in hand] for hand in lay_at
            ]
            moved += any(place and place[0] != 0 for place in lay_at[0])
    assert moved


def test_exploit_has_teeth(tmp_path):
    result = exploit(
        "hasty", TrainConfig(steps=400_000, threads=1), tmp_path / "run", games=10_000, progress=False
    )
    assert result.ci_low > 0.54


@pytest.mark.parametrize("players", range(2, 7))
def test_the_champion_beats_counter(players):
    with warnings.catch_warnings(action="error"):
        assert evaluate("champion", "counter", players=players, games=12_000, seed=1).ci_low > 1 / players


def test_the_recurrent_agent_beats_a_threshold_that_has_perfect_memory():
    assert evaluate("recurrent", "threshold", games=10_000, memory="none", seed=1).ci_low > 0.53


def test_an_agent_says_once_that_it_was_trained_for_something_else(short_run):
    with pytest.warns(UserWarning, match="players=2, not 3; memory=perfect, not none") as caught:
        evaluate(short_run, players=3, memory="none", games=30)
    assert len(caught) == 1


def test_an_agent_that_is_already_loaded_says_so_too_when_it_is_seated():
    with pytest.warns(UserWarning) as caught:
        agent = load("champion", Rules(open_cards=True))
        for _ in range(2):
            evaluate(agent, open_cards=True, memory="none", games=2)
    assert [str(warning.message).split(".")[0] for warning in caught] == [
        "champion was trained for open_cards=False, not True",
        "champion was trained for memory=perfect, not none",
    ]


@pytest.mark.parametrize(
    ("name", "damage", "reason"),
    [
        ("model.safetensors", lambda data: data[:-100], "damaged"),
        ("model.json", lambda data: data[:20], "not JSON"),
        ("model.json", lambda data: data.replace(b'"format_version": 1', b'"format_version": 2'), "newer"),
        ("model.json", lambda data: data.replace(b'"width": 128', b'"width": 64'), "does not describe"),
        ("model.json", lambda data: data.replace(b'"shape"', b'"form"'), "no 'shape'"),
    ],
)
def test_a_damaged_checkpoint_is_refused_with_the_reason(name, damage, reason, short_run, tmp_path):
    run = shutil.copytree(short_run, tmp_path / "run")
    (run / name).write_bytes(damage((run / name).read_bytes()))
    with pytest.raises(ValueError, match=reason):
        load(run)
