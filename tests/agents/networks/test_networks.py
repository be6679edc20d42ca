"""The Network interface, the built-in network's features, agents and checkpoints."""

import json
import warnings

import numpy as np
import pytest
import torch

from helpers import FIXTURES, random_legal, wander
from tsap_agents import evaluate, load
from tsap_agents.networks import Inputs, SlotNetwork
from tsap_agents.networks._features import SEAT_NAMES, SLOT_NAMES, TABLE_NAMES
from tsap_agents.networks._storage import Checkpoint, write_checkpoint
from tsap_env import Batch, Column, Event, Game, Rules

GAMES = [
    (Rules(), "perfect"),
    (Rules(players=3, target_points=40, wrong_call_penalty=5), "none"),
    (Rules(players=4, open_cards=True, target_wins=3), "forget:0.3"),
    (Rules(players=6, rounds=3, wrong_call_penalty=10, deck=(3,) * 10 + (9, 2, 2)), "perfect"),
]


def wandered(rules, memory="perfect", steps=90, size=200, **options):
    batch, generator = Batch(rules, size, 1, memory, **options), np.random.default_rng(0)
    for _ in range(steps):
        batch.step(random_legal(batch.masks, generator))
    return batch


@pytest.mark.parametrize(("rules", "memory"), GAMES, ids=str)
def test_the_features_in_torch_are_the_compiled_ones(rules, memory):
    batch = wandered(rules, memory)
    compiled = Inputs(rules, knowledge=batch.knowledge).features()
    traced = Inputs(rules, observations=torch.tensor(batch.observations, requires_grad=True)).features()
    assert traced.slots.requires_grad
    for ours, theirs, names in zip(
        compiled, traced, (SLOT_NAMES, SEAT_NAMES, TABLE_NAMES, ["source"]), strict=True
    ):
        errors = (ours - theirs).abs().flatten(0, -2).amax(0)
        assert [name for name, error in zip(names, errors, strict=True) if not error < 1e-4] == []


def test_the_full_features_tell_a_match_from_a_single_round():
    single, match = (
        Inputs(rules, knowledge=wandered(rules).knowledge).features()
        for rules in (Rules(), Rules(target_points=100))
    )
    for name in "behind", "near_target", "over_target":
        assert not single.seats[..., SEAT_NAMES.index(name)].any()
        assert match.seats[..., SEAT_NAMES.index(name)].any()


def test_the_recurrent_state_is_told_where_each_card_lay():
    game, moved = Game(Rules(players=3), 1), 0
    for _ in wander(game, 1, call_chance=0.01):
        if game.player == 0:
            sources = Inputs(game.rules, observations=game.observe(0)[None]).features().sources
            lay_at = game.view(0).lay_at
            assert sources[:, :, 0, 0].T.tolist() == [
                [-1 if place is None else 3 * place[1] + place[0] for place in hand] for hand in lay_at
            ]
            moved += any(place and place[0] != 0 for place in lay_at[0])
    assert moved


def test_assess_gives_the_policy_that_the_agent_plays_and_draws_from():
    batch = wandered(Rules())
    assessment = load("champion-v1").assess(batch.observations, batch.masks)
    assert assessment.probabilities.sum(1) == pytest.approx(1, abs=1e-5)
    assert not assessment.probabilities[~batch.masks].any()
    assert assessment.values.shape == (batch.size,)
    assert (assessment.probabilities.argmax(1) == batch.ask(load("champion-v1"))).all()

    row = assessment.probabilities.max(1).argmin()
    position = [np.repeat(array[[row]], 4_000, 0) for array in (batch.observations, batch.masks)]
    drawn, again = (load("champion-v1", seed=1, sample=True).act(*position) for _ in range(2))
    assert np.bincount(drawn, minlength=32) / 4_000 == pytest.approx(assessment.probabilities[row], abs=0.03)
    assert len(set(drawn)) > 1
    assert (drawn == again).all()


def test_recurrent_states_are_kept_by_id_whatever_the_order():
    games = [Game(seed=seed, memory="none") for seed in range(6)]
    together, alone = load("recurrent"), [load("recurrent") for _ in games]
    generator = np.random.default_rng(0)
    while live := [int(row) for row in generator.permutation(6) if not games[row].done]:
        seats = [games[row].player for row in live]
        observations = np.array([games[row].observe(seat) for row, seat in zip(live, seats, strict=True)])
        masks = np.array([games[row].action_mask(seat) for row, seat in zip(live, seats, strict=True)])
        chances = together.assess(observations, masks, 10**9 * np.array(live) + seats).probabilities
        for at, row in enumerate(live):
            expected = alone[row].assess(observations[[at]], masks[[at]], [seats[at]]).probabilities
            assert chances[at] == pytest.approx(expected[0], abs=1e-3)
            games[row].step(chances[at].argmax())


def test_without_ids_each_seat_of_a_batch_still_has_its_own_memory():
    batch, told, untold = Batch(size=64, memory="none"), load("recurrent"), load("recurrent")
    for _ in range(60):
        actions = told.act(batch.observations, batch.masks, batch.ids, batch.starts)
        assert (untold.act(batch.observations, batch.masks) == actions).all()
        batch.step(actions)


def test_the_history_is_a_seats_last_events_however_many_it_is_given():
    whole, cut = (wandered(Rules(), steps=12, size=30, history=history) for history in (True, 18))
    tensors = [
        Inputs(Rules(), knowledge=batch.knowledge, histories=batch.histories, history_length=18).history
        for batch in (whole, cut)
    ]
    assert whole.histories.shape[1] > 18 == tensors[0].shape[1]
    assert (tensors[0][..., Column.EVENT] == Event.PADDING).any()
    assert torch.equal(*tensors)


@pytest.fixture
def checkpoint(tmp_path):
    variants = ({}, {"target_points": 50, "deck": "random"}, {"target_points": 100, "wrong_call_penalty": 10})
    saved = Checkpoint(SlotNetwork(Rules(), 64, 8), Rules(), (2, 3), "perfect", "win", variants)
    write_checkpoint(tmp_path / "model.safetensors", saved, 0)
    return tmp_path


def zero_the_second_half(data):
    return data[: len(data) // 2].ljust(len(data), b"\0")


@pytest.mark.parametrize(
    ("name", "damage", "reason"),
    [
        ("model.safetensors", lambda data: data[:-100], "damaged"),
        ("model.safetensors", zero_the_second_half, "checksum"),
        ("model.json", lambda data: data[:20], "not JSON"),
        ("model.json", lambda data: data.replace(b'"format_version": 4', b'"format_version": 99'), "newer"),
        ("model.json", lambda data: data.replace(b'"width": 64', b'"width": 32'), "does not fit SlotNetwork"),
        ("model.json", lambda data: data.replace(b'"width": 64', b'"width": 9999999'), "width must be"),
        ("model.json", lambda data: data.replace(b'"options"', b'"choices"'), "no 'options'"),
        ("model.json", lambda data: data.replace(b'"deck": "random"', b'"dice": 2'), "damaged"),
    ],
)
def test_a_damaged_checkpoint_is_refused_with_the_reason(name, damage, reason, checkpoint):
    (checkpoint / name).write_bytes(damage((checkpoint / name).read_bytes()))
    with pytest.raises(ValueError, match=reason):
        load(checkpoint)


def test_an_agent_warns_only_outside_the_variants_that_it_was_trained_on(checkpoint):
    with warnings.catch_warnings(action="error"):
        load(checkpoint, players=3, target_points=70, wrong_call_penalty=5, deck=(4,) * 13)
    with pytest.warns(UserWarning, match="players=2 or 3, not 4; open_cards=False, not True; target_points="):
        load(checkpoint, players=4, open_cards=True, target_points=200)


def test_an_agent_that_is_already_loaded_says_once_what_else_it_was_trained_for():
    with pytest.warns(UserWarning) as caught:
        agent = load("champion-v1", Rules(open_cards=True))
        for _ in range(2):
            evaluate(agent, open_cards=True, memory="none", games=2)
    assert [str(warning.message).split(".")[0] for warning in caught] == [
        "champion-v1 was trained for open_cards=False, not True",
        "champion-v1 was trained for memory=perfect, not none",
    ]


def test_a_stored_checkpoint_of_version_2_gives_the_values_that_it_gave():
    folder, batch = FIXTURES / "checkpoint_v2", wandered(Rules(target_points=100), size=16)
    values = load(folder, batch.rules).assess(batch.observations, batch.masks).values
    assert values == pytest.approx(json.loads((folder / "values.json").read_text()), abs=1e-5)


@pytest.mark.parametrize("players", range(2, 7))
@pytest.mark.slow
def test_the_champion_beats_counter(players):
    with warnings.catch_warnings(action="error"):
        assert evaluate("champion", "counter", players=players, games=12_000, seed=1).ci_low > 1 / players


def test_the_recurrent_agent_beats_a_threshold_that_has_perfect_memory():
    assert evaluate("recurrent", "threshold", games=10_000, memory="none", seed=1).ci_low > 0.53


@pytest.mark.parametrize("name", ["champion", "champion-v1"])
def test_a_batch_shows_a_network_its_knowledge_unless_act_was_changed(name):
    rules = Rules(players=3)
    plain, patched, asked = load(name, rules), load(name, rules), []
    patched.act = lambda observations, masks: asked.append(1) or plain.act(observations, masks)
    by_knowledge, by_vectors = (Batch(rules, 200, autoreset=False) for _ in range(2))
    by_knowledge.play(plain)
    by_vectors.play(patched)
    assert asked and not len(by_knowledge._observations)
    assert (by_knowledge.scores.totals == by_vectors.scores.totals).all()


@pytest.mark.parametrize("players", [2, 3, 6])
def test_the_champion_warns_only_outside_its_training(players):
    known = [{"open_cards": True}, {"target_points": 100, "wrong_call_penalty": 10}, {"target_wins": 3}]
    with warnings.catch_warnings(action="error"):
        for rules in [*known, {"rounds": 5, "wrong_call_penalty": 5}, {"deck": (4,) * 9 + (9, 7, 7, 7)}]:
            load("champion", players=players, **rules)
    with pytest.warns(UserWarning, match="or random decks near it, not .*penalty=0 to 10, not 11"):
        load("champion", players=players, wrong_call_penalty=11, deck=(12,) * 13)
    for rules in {"wrong_call_penalty": 50}, {"max_turns": 2}, {"deck": (8, *[0] * 8, 30, 0, 0, 0)}:
        with pytest.warns(UserWarning, match=f"trained for {next(iter(rules))}"):
            load("champion", players=players, **rules)
