"""A game rebuilt from a seat's history is one that the seat cannot tell from the true one."""

import collections
import random

import numpy as np
import pytest

from helpers import CALL, DISCARD, DRAW, END, KEEP, PEEK, VARIANTS, finished, play, stacked, wander
from tsap_env import Batch, Column, Event, Game, Rules

RULES = [*VARIANTS, Rules(players=3, earliest_call=4, deck=(2,) * 10 + (3, 3, 3))]


def assert_is_whole(game):
    """Its cards are the deck's, and every other seat's history leads to that seat's observation."""
    cards = [*np.ravel(game.hands), *game.deck, *game.discards, *[game.held] * (game.held is not None)]
    assert tuple(np.bincount(cards, minlength=13)) == game.rules.copies
    for seat in range(game.rules.players):
        again = Game.from_history(game.history(seat), game.rules)
        assert np.array_equal(again.observe(seat), game.observe(seat))


@pytest.mark.parametrize("memory", ["perfect", "none"])
@pytest.mark.parametrize("rules", RULES)
def test_the_seat_cannot_tell_it_from_the_true_game(rules, memory):
    kinds = set()
    for seed in range(4):
        game = Game(rules, seed, memory)
        for step, _ in enumerate([None] if seed == 3 and finished(game) else wander(game, seed)):
            seat = (seed + step) % rules.players
            twin = Game.from_history(game.history(seat), rules, step, memory)
            assert np.array_equal(twin.history(seat), game.history(seat))
            assert np.array_equal(twin.observe(seat), game.observe(seat))
            assert np.array_equal(twin.action_mask(seat), game.action_mask(seat))
            assert (twin.player, twin.totals, twin.win_shares) == (game.player, game.totals, game.win_shares)
            if memory == "perfect" and step % 5 == 0:
                assert_is_whole(twin)
        kinds |= set(game.history(0)[:, Column.EVENT].tolist())
        assert finished(twin).done
    assert Event.RESHUFFLE in kinds or sum(rules.copies) > 30


def test_the_hidden_cards_come_from_the_seed_and_are_equally_likely():
    game = play(stacked([[1, 2, 3, 4], [5, 5, 5, 5]], 9, [6, 7]), DRAW, DISCARD, END, DRAW, KEEP + 1)
    history = game.history(0)
    padded = np.concatenate([history, Batch(size=1, history=40).histories[0, -3:]])
    assert Game.from_history(padded, seed=4).deck == Game.from_history(history.tolist(), seed=4).deck
    kept = collections.Counter(Game.from_history(history, seed=seed).hands[1][1] for seed in range(2_000))
    left = np.array(game.view(0).unaccounted[:10])
    assert max(kept) == 9
    assert [kept[number] / 2_000 for number in range(10)] == pytest.approx(left / left.sum(), abs=0.025)


def test_a_special_that_was_put_back_stays_in_its_place():
    game = stacked([[1, 2, 3, 4], [5, 5, 5, 5]], PEEK, [6])
    twins = [Game.from_history(game.history(1), seed=seed) for seed in range(10)]
    assert {twin.deck[(len(game.deck) - 1) // 2] for twin in twins} == {PEEK}


def story():
    """Rows 0 to 9 are the deal, 10 to 12 seat 0's turn, 13 to 15 seat 1's, and 16 is a draw."""
    game = stacked([[1, 2, 3, 4], [5, 6, 7, 8]], 9, [0, 2, 3], deck=(1, 1, 2, 2, 1, 1, 1, 1, 1, 1, 0, 0, 0))
    return play(game, DRAW, DISCARD, END, DRAW, KEEP + 1, CALL, DRAW)


@pytest.mark.parametrize(
    ("row", "column", "value", "message"),
    [
        (14, Column.DISCARDED, 1, 'event 14 of the history, "keep s1 a6 p1 d1", .*no such card left'),
        (11, Column.DISCARDED, 7, 'event 11 .* would witness "discard s0 a9 c0 d0"'),
        (12, Column.ACTION, DRAW, "event 12 .* no legal action"),
        (13, Column.CARD, 2, 'event 13 .* would witness "draw s1 a0"'),
        (5, Column.SLOT, 70_000, "event 5 .* out of its range"),
        (7, Column.EVENT, Event.PADDING, "event 7 .* out of its range"),
        (0, Column.NUMBER, 2, "event 0 "),
    ],
)
def test_the_first_impossible_event_is_named(row, column, value, message):
    history = story().history(0).astype(int)
    history[row, column] = value
    with pytest.raises(ValueError, match=message):
        Game.from_history(history, story().rules)


def test_what_is_not_a_seats_whole_history_is_refused():
    game, over = story(), finished(Game())
    for history, rules, message in [
        (game.history(0)[:5], game.rules, "stops after 5 events"),
        (game.history(0)[:0], game.rules, "stops after 0 events"),
        (game.history(None), game.rules, "event 2 "),
        (game.history(0), Rules(earliest_call=2), "event 12 "),
        (np.tile(over.history(0), (2, 1)), None, f"event {len(over.history(0))} .* the game is over"),
        (game.history(0).astype(float), game.rules, "whole numbers of shape"),
        ("history", None, "whole numbers of shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            Game.from_history(history, rules)


def test_a_kept_card_must_have_been_a_number():
    """Seat 0 sees nine ones, and seat 1 keeps two cards that it does not see."""
    game = stacked([[1] * 4, [1, 1, PEEK, PEEK]], 1, [1] * 4, deck=(0, 11, *[0] * 9, 4, 0))
    play(game, DRAW, KEEP + 1, END, DRAW, KEEP, END, DRAW, KEEP + 2, END, DRAW, KEEP + 1)
    history = game.history(0)
    assert_is_whole(Game.from_history(history, game.rules))
    with pytest.raises(ValueError, match=f"event {len(history) - 1} .*keep.* no such card"):
        Game.from_history(history, deck=(0, 10, *[0] * 9, 4, 0))


def test_a_batch_takes_weights_for_each_game():
    batch, weights = Batch(size=3), np.ones((2, 2, 4, 13))
    weights[0, 1, 2, 9] = weights[1, 1, 2, 0] = 1e12
    batch.resample(0, 5, [2, 0], fit_history=True, weights=weights)
    assert batch.hands[[2, 0], 1, 2].tolist() == [9, 0]
    with pytest.raises(ValueError, match=r"\(3, 2, 4, 13\) with one set for each game"):
        batch.resample(0, 5, fit_history=True, weights=weights)


@pytest.mark.parametrize("rules", RULES)
def test_a_damaged_history_is_refused_at_or_after_the_damage_or_gives_a_game_that_has_it(rules):
    history, chance, refused = finished(Game(rules, 1), 1).history(1)[:150], random.Random(0), 0
    for _ in range(60):
        damaged, row = history.copy(), chance.randrange(1, len(history))
        damaged[row, chance.randrange(9)] = chance.randrange(-1, 14)
        try:
            twin = Game.from_history(damaged, rules)
        except ValueError as error:
            words = str(error).split()
            assert "stops" in words or int(words[1]) >= row
            refused += 1
        else:
            assert np.array_equal(twin.history(1), damaged)
            assert_is_whole(twin)
    assert refused > 30
