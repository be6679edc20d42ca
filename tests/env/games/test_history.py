"""A seat's history holds all that it has witnessed, and nothing else."""

import collections

import numpy as np
import pytest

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
    TAKE_TWO,
    VARIANTS,
    play,
    stacked,
    wander,
)
from tsap_env import Column, Event, Game, Record, Rules, encode_action

HANDS = [(1, 2, 3, 4), (5, 6, 7, 8)]
TINY = Rules(deck=(1,) * 10 + (2, 2, 2), max_turns=12)


def table_from(events, players):
    """Follow the referee's events with no help from the engine."""
    hands, pile, totals = [[None] * 4 for _ in range(players)], [], [0] * players
    for event in events:
        if event.event == Event.ROUND:
            pile = []
        elif event.event == Event.RESHUFFLE:
            pile = pile[-1:]
        elif event.event == Event.SWAP:
            mine, theirs = hands[event.seat], hands[event.other_seat]
            mine[event.slot], theirs[event.other_slot] = theirs[event.other_slot], mine[event.slot]
        elif event.event in (Event.PEEK, Event.SHOW):
            assert hands[event.seat][event.slot] == event.card
        elif event.event == Event.SCORE:
            totals[event.seat] += event.number
            assert event.total == totals[event.seat]
        elif event.slot is not None:
            assert event.event == Event.DEAL or hands[event.seat][event.slot] == event.discarded
            hands[event.seat][event.slot] = event.card
        if event.event == Event.TAKE:
            assert pile.pop() == event.card
        if event.discarded is not None:
            pile.append(event.discarded)
    return tuple(map(tuple, hands)), pile, tuple(totals)


@pytest.mark.parametrize("rules", VARIANTS)
def test_the_referees_events_tell_the_whole_game(rules):
    game, actions = Game(rules, 4), []
    for action in wander(game, 4):
        hands, pile, totals = table_from(game.events(None), rules.players)
        assert (hands, tuple(pile), totals) == (game.hands, game.discards, game.totals)
        actions.append(action)
    history = game.history(None)
    assert history[history[:, Column.ACTION] >= 0, Column.ACTION].tolist() == actions
    winners = [event.seat for event in game.events(0) if event.event == Event.WIN]
    assert winners == np.flatnonzero(game.win_shares).tolist()
    assert game.events(1, 7) == game.events(1)[7:]


@pytest.mark.parametrize("fit_history", [False, True])
@pytest.mark.parametrize("memory", MEMORIES)
@pytest.mark.parametrize("rules", VARIANTS)
def test_redealing_what_a_seat_has_not_seen_leaves_its_history_as_it_was(rules, memory, fit_history):
    game, changed = Game(rules, 2, memory), 0
    for step, _ in zip(range(120), wander(game, 2), strict=False):
        seat = step % rules.players
        twin = game.resample(seat, step, fit_history=fit_history)
        assert np.array_equal(twin.history(seat), game.history(seat))
        assert twin.information_state(seat) == game.information_state(seat)
        assert np.array_equal(twin.observe(seat), game.observe(seat))
        changed += twin.hands != game.hands
    assert changed > 3


@pytest.mark.parametrize("rules", [*VARIANTS[:3], TINY])
def test_a_seat_is_told_every_card_that_it_knows(rules):
    game = Game(rules, 6)
    for _ in zip(range(150), wander(game, 6), strict=False):
        for seat in range(rules.players):
            seen = {}
            for event in game.events(seat):
                here, there = (event.seat, event.slot), (event.other_seat, event.other_slot)
                if event.event == Event.SWAP:
                    seen[here], seen[there] = seen[there], seen[here]
                elif event.slot is not None and (event.event != Event.PEEK or event.card is not None):
                    seen[here] = event.card
            told = tuple(tuple(seen[other, slot] for slot in range(4)) for other in range(rules.players))
            assert told == game.view(seat).cards


@pytest.mark.parametrize("seed", range(12))
def test_a_game_that_fits_the_history_could_have_been_played(seed):
    """Between two reshuffles, the cards drawn and those still in the deck are the ones that went into it."""
    game = Game(TINY, seed)
    for step, _ in enumerate(wander(game, seed, call_chance=0)):
        twin = game.resample(step % 2, step, fit_history=True)
        events = twin.events(None)
        assert table_from(events, 2)[0] == twin.hands
        deck = collections.Counter(dict(enumerate(TINY.copies)))
        for position, event in enumerate(events):
            if event.event == Event.RESHUFFLE:
                assert not +deck
                deck = collections.Counter(table_from(events[:position], 2)[1][:-1])
            elif event.event in (Event.DEAL, Event.DRAW) or (
                event.event == Event.TURN_UP and event.card < 10
            ):
                deck[event.card] -= 1
        assert +deck == collections.Counter(twin.deck)
        assert not -deck


def test_fitting_the_history_keeps_a_put_back_special_in_its_place_and_follows_weights():
    game = stacked(HANDS, SWAP, [3])
    position, weights = len(game.deck) // 2, np.ones((2, 4, 13))
    weights[1, 2, 9] = 1e9
    twins = [game.resample(0, seed, fit_history=True, weights=weights) for seed in range(30)]
    assert {twin.deck[position] for twin in twins} == {game.deck[position]} == {SWAP}
    assert {twin.hands[1][2] for twin in twins} == {9}
    assert len({game.resample(0, seed).deck[position] for seed in range(30)}) > 5
    with pytest.raises(ValueError, match="fit_history"):
        game.resample(0, 0, weights=weights)


def test_pasts_that_share_an_observation_have_different_histories():
    def after(first, second):
        """Seats 1 and 2 throw these away, and then others, which the observation recalls instead."""
        game = stacked([*HANDS, (0, 0, 0, 0)], 9, [PEEK, first, second, PEEK, 7, 7, PEEK, 1, 1])
        return play(game, *[DRAW, DISCARD, END] * 9)

    one, other = after(2, 8), after(8, 2)
    assert np.array_equal(one.observe(0), other.observe(0))
    assert one.information_state(0) != other.information_state(0)
    assert not np.array_equal(one.history(0), other.history(0))


def test_the_rows_of_a_short_round():
    game = stacked(HANDS, 9, [TAKE_TWO, PEEK, SWAP, 0])
    play(game, DRAW, DRAW, LOOK + 1, DRAW, encode_action("swap", 3, 1, 0), CALL, DRAW, KEEP + 2)
    assert game.information_state(1).split("; ")[9:20] == [
        "turn_up c9 d9",
        "draw s1 a0 c12 d12",
        "draw s1 a0",
        "peek s1 a11 p1 d11",
        "draw s1 a0",
        "swap s1 a28 p3 os0 op0 d10",
        "call s1 a15",
        "draw s0 a0 c0",
        "keep s0 a7 p2 c0 d7",
        "show s1 p0 c1",
        "show s1 p1 c2",
    ]
    assert game.history(0).dtype == np.int16


def test_a_long_game_outgrows_its_log_and_loses_nothing():
    game = Game(Rules(players=6, rounds=30), 1)
    actions = list(wander(game, 1))
    assert len(game.history(3)) > 2_000
    assert list(Record.of(game).actions) == actions
