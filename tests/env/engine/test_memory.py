"""What a seat knows, forgets, and must never learn."""

import numpy as np
import pytest

import tsap_env
from helpers import (
    CALL,
    DISCARD,
    DRAW,
    END,
    KEEP,
    LOOK,
    MEMORIES,
    PEEK,
    SWAP,
    TAKE,
    TAKE_TWO,
    VARIANTS,
    finished,
    play,
    snapshot,
    stacked,
    wander,
)
from tsap_env import Game, Rules, observation_space

HANDS = [(1, 2, 3, 4), (5, 6, 7, 8)]


def all_that_it_gets(game, seat):
    return (
        game.observe(seat).tobytes(),
        game.action_mask(seat).tobytes(),
        game.view(seat),
        tsap_env.render(game, seat),
    )


@pytest.mark.parametrize("memory", MEMORIES)
@pytest.mark.parametrize("rules", VARIANTS)
def test_redealing_what_a_seat_does_not_know_changes_nothing_for_it(rules, memory):
    game, space, changed = Game(rules, 1, memory), observation_space(rules), 0
    for step, _ in enumerate(wander(game, 1)):
        seat = step % rules.players
        twin = game.resample(seat, step)
        changed += twin.hands != game.hands
        assert all_that_it_gets(twin, seat) == all_that_it_gets(game, seat)
        assert space.contains(game.observe(seat))
        assert game.action_mask(seat).any() == (seat == game.player)
    assert changed > step / 2


@pytest.mark.parametrize("memory", MEMORIES)
def test_games_that_differ_only_in_unseen_cards_look_the_same(memory):
    """This does not rely on `resample`, nor on the engine's idea of what was seen."""
    one = stacked([(1, 2, 3, 4), (5, 6, 7, 8)], 9, [9, 0, 9, PEEK, 9, SWAP], memory)
    two = stacked([(1, SWAP, 0, 4), (5, 2, TAKE_TWO, 0)], 9, [9, 7, 9, PEEK, 9, SWAP], memory)
    for action in [
        DRAW,
        DISCARD,
        END,
        DRAW,
        KEEP,
        END,
        DRAW,
        DISCARD,
        END,
        DRAW,
        LOOK + 1,
        END,
        DRAW,
        DISCARD,
        END,
        DRAW,
        22,
        CALL,
    ]:
        assert all_that_it_gets(play(one, action), 0) == all_that_it_gets(play(two, action), 0)
        assert np.array_equal(tsap_env.render(one, 0, "rgb_array"), tsap_env.render(two, 0, "rgb_array"))
    assert tsap_env.render(one) != tsap_env.render(two)


@pytest.mark.parametrize("memory", MEMORIES)
def test_a_resampled_game_is_a_possible_one(memory):
    game = Game(VARIANTS[-1], 2, memory)
    for step, _ in enumerate(wander(game, 2)):
        before, twin = snapshot(game), game.resample(step % 2, step)
        cards = [
            sorted([*sum(one.hands, ()), *one.deck, *one.discards, one.held or 0]) for one in (game, twin)
        ]
        assert cards[0] == cards[1]
        assert twin.held != TAKE_TWO
        for hand, origins in zip(twin.hands, game.view(0).origin, strict=True):
            assert all(
                card <= 9 for card, origin in zip(hand, origins, strict=True) if origin in ("drawn", "taken")
            )
        assert finished(twin, step).done
        assert snapshot(game) == before


def test_resampling_reads_nothing_hidden_and_redeals_later_rounds():
    game = Game(Rules(rounds=2))
    assert snapshot(game.resample(0, 1).resample(0, 7)) == snapshot(game.resample(0, 7))
    assert (
        len(
            {
                next(twin.hands for _ in wander(twin, 0) if twin.round)
                for twin in (game.resample(0, 1), game.resample(0, 2), game)
            }
        )
        == 3
    )


def test_without_memory_a_card_shows_at_one_decision():
    game = stacked(HANDS, 9, [PEEK], ["none", "perfect"])
    assert game.view(0).cards[0] == (1, None, None, 4)
    assert play(game, DRAW).view(0).cards[0] == (None,) * 4
    assert play(game, LOOK + 1).view(0).cards[0] == (None, 2, None, None)
    view = play(game, END, DRAW, DISCARD, END).view(0)
    assert (view.cards[0], view.origin[0], view.unaccounted[9]) == ((None,) * 4, (None,) * 4, 5)
    assert game.view(1).cards[1] == (5, None, None, 8)


def test_forgetting_comes_at_the_end_of_the_seats_own_turn():
    game = play(stacked(HANDS, 0, memory="forget:1"), TAKE + 1)
    assert game.view(0).cards[0] == (1, 0, None, 4)
    view = play(game, END).view(0)
    assert (view.cards[0], view.replaced[0], view.top_discard) == ((None,) * 4, (None,) * 4, 2)
    assert game.view(1).cards[0][1] == 0


def test_cards_are_forgotten_at_the_given_rate():
    forgotten = []
    for seed in range(1_000):
        game = Game(seed=seed, memory="forget:0.3")
        view = play(game, TAKE + 1, END).view(0)
        forgotten += [view.cards[0][slot] is None for slot in (0, 1, 3)]
    assert np.mean(forgotten) == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("rules", VARIANTS)
def test_the_layout_covers_the_observation_which_holds_the_whole_view(rules):
    game, parts = finished(Game(rules)), tsap_env.layout(rules)
    observation = game.observe(1)
    assert np.array_equal(
        np.concatenate([observation[where].reshape(shape).ravel() for where, shape in parts.values()]),
        observation,
    )
    assert parts["cards"].read(observation).argmax(axis=-1)[0].tolist() == list(game.hands[1])
    view = game.view(1)
    assert (view.totals, view.wins, view.cards, view.phase) == (game.totals, game.wins, game.hands, "over")
    assert observation_space(rules).contains(observation)
