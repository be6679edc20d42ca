"""Game.from_position."""

from collections import Counter

import pytest

from helpers import (
    CALL,
    DISCARD,
    DRAW,
    END,
    KEEP,
    PEEK,
    SMALL_DECK,
    SWAP,
    TAKE_TWO,
    finished,
    play,
    snapshot,
    wander,
)
from tsap_env import Game, Record, Rules, encode_action


def test_a_position_in_one_line():
    game = Game.from_position("1 ? ? 5", discards=3, caller=1)
    view = game.view(0)
    assert view.cards == ((1, None, None, 5), (None,) * 4)
    assert (view.top_discard, view.caller, view.player, view.phase, view.turn) == (3, 1, 0, "start", 1)
    assert [card is not None for card in game.view(1).cards[1]] == [True, False, False, True]
    assert Counter([*sum(game.hands, ()), *game.deck, *game.discards]) == dict(enumerate(Rules().copies))
    game.step(encode_action("take", 3))
    assert game.done
    assert game.hands[0][::3] == (1, 3)


def test_what_is_not_given_comes_from_the_seed_and_stays_hidden():
    games = [Game.from_position([1, None, None, 5], [7, 3], seed=seed) for seed in (0, 0, 1)]
    assert snapshot(games[0]) == snapshot(games[1]) != snapshot(games[2])
    assert games[0].view(0) == games[2].view(0)
    assert games[0].information_state(0) == games[2].information_state(0)


def test_who_knows_which_card():
    game = Game.from_position({0: "1 (2) 3! ?", 2: ["Take 2", "Swap!", None, 0]}, players=3)
    assert game.hands[0][:3] == (1, 2, 3)
    assert game.view(0).cards == ((1, None, 3, None), (None,) * 4, (None, SWAP, None, None))
    assert game.view(2).cards == ((None, None, 3, None), (None,) * 4, (12, SWAP, None, 0))


def test_the_turn_the_deck_and_the_score_are_as_given():
    game = Game.from_position(
        ["0 0 0 0", "9 9 9 9"],
        "4 take2",
        player=1,
        held="peek",
        extra_moves=1,
        deck="8 7",
        totals=[95, 68],
        target_points=100,
    )
    assert (game.held, game.totals, game.round, game.round_scores) == (PEEK, (95, 68), 3, None)
    play(game, DISCARD, DRAW, KEEP, END, DRAW, DISCARD, CALL, DRAW, DISCARD)
    assert (game.done, game.totals) == (True, (95, 68 + 8 + 27))
    assert Game.from_position(phase="pause").legal_actions() == [END, CALL]


def test_dealing_the_discard_leaves_the_deck_fairly_shuffled():
    tops = [Game.from_position("1 ? ? 5", seed=seed).deck[0] for seed in range(1_000)]
    assert sum(card >= SWAP for card in tops) / len(tops) == pytest.approx(22 / 69, abs=0.045)


def test_what_is_left_out_is_as_play_would_have_it():
    assert Game.from_position(extra_moves=2).discards[1:] == (TAKE_TWO,)
    assert Game.from_position(extra_moves=1).discards[1:-1] == (TAKE_TWO,)
    late = Game.from_position(phase="pause", earliest_call=6)
    assert (late.view(0).turn, late.legal_actions()) == (5, [END, CALL])
    assert CALL not in Game.from_position(extra_moves=2, earliest_call=6).legal_actions()


@pytest.mark.parametrize(
    "rules", [Rules(earliest_call=3), Rules(players=3, deck=SMALL_DECK, earliest_call=2)]
)
def test_every_position_of_real_play_can_be_described(rules):
    for seed in range(10):
        game = Game(rules, seed)
        for _ in wander(game, seed):
            view = game.view(game.player)
            turn = {
                name: getattr(view, name) for name in ("player", "caller", "phase", "extra_moves", "turn")
            }
            twin = Game.from_position(game.hands, game.discards, held=game.held, rules=rules, **turn)
            assert twin.legal_actions() == game.legal_actions()


@pytest.mark.parametrize("players", range(2, 7))
@pytest.mark.parametrize("caller", [None, 0])
def test_a_position_plays_on_and_suits_the_bots(players, caller):
    game = Game.from_position(player=1, caller=caller, players=players, open_cards=True, rounds=3, round=1)
    assert game.ask("search") in game.legal_actions()
    assert game.resample(1, 0, fit_history=True).view(1) == game.view(1)
    assert finished(game.clone()).round == 2
    with pytest.raises(ValueError, match="no record"):
        Record.of(game)


@pytest.mark.parametrize(
    ("position", "reason"),
    [
        ({"hands": "9 9 9 9", "discards": "9 9"}, "6 of the card 9, but the deck has 5"),
        ({"hands": "1 2 3"}, "must have 4 cards"),
        ({"hands": "1 2 3 x"}, "'x', which is no card"),
        ({"hands": [1, 2, 3, 13]}, "13, which is no card"),
        ({"hands": {2: "1 2 3 4"}}, "seat of a hand"),
        ({"hands": 5}, "hands must be"),
        ({"discards": "?"}, "plain cards"),
        ({"caller": 0}, "its own call"),
        ({"caller": 1, "phase": "pause"}, "no pause"),
        ({"caller": 1, "turn": 0}, "after that call"),
        ({"turn": 50}, "turn must be"),
        ({"held": "take2"}, "never held"),
        ({"held": 3, "phase": "start"}, "holds one card"),
        ({"held": 3, "extra_moves": 2}, "extra moves"),
        ({"hands": "1 2 3 4", "discards": 3, "extra_moves": 2}, "take2 on top"),
        ({"discards": "take2 3", "held": 3, "extra_moves": 1}, "take2 on top"),
        ({"discards": "take2", "extra_moves": 1}, "take2 just under the top"),
        ({"extra_moves": 2, "deck": ["take2"] * 7}, "8 of the card take2"),
        ({"caller": 1, "turn": 5, "earliest_call": 6}, "after that call with earliest_call=6"),
        ({"phase": "pause", "turn": 4, "earliest_call": 6}, "at that pause with earliest_call=6"),
        ({"totals": [10, 20]}, "needs a longer match"),
        ({"totals": [2, 7], "wins": [0, 1], "rounds": 3}, "wins must be"),
        ({"wins": [1, 0], "round": 2, "rounds": 3}, "every round has a winner"),
        ({"hands": "(1) 2 3 4", "open_cards": True}, "lies face up"),
        ({"totals": [100, 20], "target_points": 100}, "match is over"),
        ({"totals": [80, 20], "target_points": 100, "round": 1}, "3 or more rounds"),
        ({"deck": list(range(10)) * 5}, "too few cards"),
    ],
)
def test_an_impossible_position_is_refused_with_the_reason(position, reason):
    with pytest.raises(ValueError, match=reason):
        Game.from_position(**position)
