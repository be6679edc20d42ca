"""`Rules`, actions and `Game` as an interface: what they refuse, and how they copy."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest

from helpers import DRAW, END, VARIANTS, finished, play, snapshot, wander
from tsap_env import Game, IllegalActionError, Rules, decode_action, encode_action


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *[("players", value) for value in (1, 7, 2.0, True, "2", None)],
        *[(field, value) for field in ("rounds", "target_wins", "max_turns") for value in (0, 1001, 1.0)],
        *[("earliest_call", value) for value in (0, 51, 2.0, True, None)],
        ("target_points", 10_001),
        ("wrong_call_penalty", -1),
        ("wrong_call_penalty", 101),
        ("open_cards", "no"),
        *[("deck", deck) for deck in (5, (5,) * 12, (5,) * 12 + (-1,), (5.0,) * 13, (20,) * 13)],
        ("deck", (1,) * 9 + (0,) * 4),
        ("deck", (1,) * 10 + (4, 4, 3)),
    ],
)
def test_a_bad_rule_is_refused_by_name_and_value(field, value):
    with pytest.raises(ValueError, match=field) as error:
        Rules(**{field: value})
    assert repr(value) in str(error.value)


def test_two_targets_are_refused():
    with pytest.raises(ValueError, match=r"target_points.*target_wins"):
        Rules(target_points=50, target_wins=2)


def test_rules_are_frozen_and_hashable_and_keep_none():
    assert (Rules().deck, Rules(target_wins=2).rounds) == (None, None)
    assert len({Rules(deck=[5] * 13), Rules(deck=np.full(13, 5))}) == 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        Rules().players = 3


@pytest.mark.parametrize(
    "memory", [0.1, "0.1", "forget", "forget:2", "forget:nan", "prefect", None, ["none"], "none:1"]
)
def test_a_bad_memory_is_refused(memory):
    with pytest.raises(ValueError, match="memory"):
        Game(memory=memory)


@pytest.mark.parametrize(
    ("name", "value"), [("seed", -1), ("seed", 0.5), ("stack", [1, 2]), ("stack", [13] * 72), ("stack", 7)]
)
def test_a_bad_seed_or_stack_is_refused(name, value):
    with pytest.raises(ValueError, match=name):
        Game(**{name: value})


@pytest.mark.parametrize("seat", [-1, 2, None, 0.0])
def test_a_bad_seat_is_refused(seat):
    game = Game()
    for method in game.observe, game.action_mask, game.view, lambda seat: game.resample(seat, 0):
        with pytest.raises(ValueError, match="seat"):
            method(seat)


@pytest.mark.parametrize("action", [END, -1, -32, 32, 2**70, 0.0, "0", None, False, np.array([0, 0])])
def test_an_illegal_action_changes_nothing(action):
    game = Game()
    with pytest.raises(IllegalActionError):
        game.step(action)
    assert snapshot(game) == snapshot(Game())


@pytest.mark.parametrize("action", [np.int32(0), np.uint8(0), np.array(0)])
def test_numpy_actions_are_accepted(action):
    assert snapshot(play(Game(), action)) == snapshot(play(Game(), DRAW))


def test_a_finished_game_takes_no_action():
    with pytest.raises(IllegalActionError, match="over"):
        finished(Game()).step(DRAW)


def test_actions_decode_and_encode():
    assert [encode_action(*decode_action(action)) for action in range(96)] == list(range(96))
    assert decode_action(16 * 2 + 4 * 3 + 1) == ("swap", 3, 2, 1)
    for arguments in ("jump",), ("take",), ("take", 4), ("draw", 0), ("swap", 0, 0, 0), ("keep", 0, 1):
        with pytest.raises(ValueError):
            encode_action(*arguments)


def test_arrays_are_fresh():
    game = Game()
    game.observe(0)[:] = game.action_mask(0)[:] = 0
    assert snapshot(game) == snapshot(Game())
    assert (game.observe(0).dtype, game.action_mask(0).dtype) == (np.float32, bool)


@pytest.mark.parametrize(
    "duplicate", [Game.clone, copy.copy, copy.deepcopy, lambda game: pickle.loads(pickle.dumps(game))]
)
def test_a_copy_made_at_any_point_has_the_same_future_and_shares_nothing(duplicate):
    game = Game(VARIANTS[-1], 3, "forget:0.3")
    copies, actions = zip(*[(duplicate(game), action) for action in wander(game, 3)], strict=True)
    assert any(twin.held is not None for twin in copies)
    for position, twin in enumerate(copies):
        assert snapshot(play(twin, *actions[position:])) == snapshot(game)


def test_memory_and_play_never_change_a_deal():
    def second_deal(memory, seed):
        game = Game(Rules(rounds=2), 5, memory)
        return next((game.hands, game.deck) for _ in wander(game, seed) if game.round)

    assert second_deal("perfect", 0) == second_deal("forget:0.5", 1) == second_deal("none", 2)
