"""Each sentence of the rulebook, and each ruling, as a scenario on a stacked deck."""

import pytest

from helpers import (
    CALL,
    DISCARD,
    DRAW,
    END,
    KEEP,
    LOOK,
    PEEK,
    SWAP,
    TAKE,
    TAKE_TWO,
    never_calls,
    play,
    stacked,
)
from tsap_env import Game, Rules, encode_action

HANDS = [(1, 2, 3, 4), (5, 6, 7, 8)]
THREE = [*HANDS, (9, 9, 0, 0)]
PASS = (DRAW, DISCARD)


def test_the_box_holds_fifty_numbers_and_twenty_two_specials():
    game = Game()
    cards = [*game.hands[0], *game.hands[1], *game.deck, *game.discards]
    assert [cards.count(code) for code in range(13)] == [5] * 10 + [8, 7, 7]


def test_each_player_gets_four_cards_and_the_next_starts_the_discards():
    game = stacked(THREE, 6, [2])
    assert (game.hands, game.discards, game.deck[0]) == (tuple(THREE), (6,), 2)


def test_specials_turned_up_first_go_into_the_middle_of_the_deck():
    game = stacked(HANDS, PEEK, [TAKE_TWO, 9])
    assert game.discards == (9,)
    assert game.deck[30:32] == (PEEK, TAKE_TWO)  # Under 61 // 2 cards.
    assert game.view(0).unaccounted[PEEK] == 7


def test_play_goes_clockwise():
    game = stacked(THREE, 6, [1, 1, 1])
    assert [game.player] + [play(game, *PASS, END).player for _ in range(3)] == [0, 1, 2, 0]


def test_a_player_sees_only_their_two_outer_cards():
    game = stacked(HANDS, 9)
    assert game.view(0).cards == ((1, None, None, 4), (None,) * 4)
    assert game.view(1).cards == ((None,) * 4, (5, None, None, 8))


def test_a_drawn_card_is_seen_by_its_holder_alone_and_replaces_any_card():
    game = play(stacked(HANDS, 9, [0]), DRAW)
    assert (game.view(0).held, game.view(1).held) == (0, None)
    game.step(KEEP + 2)
    assert (game.hands[0], game.discards) == ((1, 2, 0, 4), (9, 3))
    assert (game.view(0).cards[0][2], game.view(1).cards[0][2]) == (0, None)


@pytest.mark.parametrize("special", [SWAP, PEEK, TAKE_TWO])
def test_a_special_discarded_from_a_slot_has_no_effect(special):
    game = play(stacked([(special, 2, 3, 4), HANDS[1]], 0), TAKE)
    assert (game.discards, game.legal_actions()) == ((special,), [END, CALL])


def test_everybody_sees_a_card_taken_from_the_discards():
    game = play(stacked(HANDS, 0), TAKE + 1)
    assert (game.hands[0], game.discards, game.view(1).cards[0][1]) == ((1, 0, 3, 4), (2,), 0)


def test_only_a_number_can_be_taken_from_the_discards():
    assert play(stacked(HANDS, 0, [PEEK]), *PASS, END).legal_actions() == [DRAW]


@pytest.mark.parametrize("card", [0, 9, SWAP, PEEK])
def test_any_held_card_may_be_discarded(card):
    game = play(stacked(HANDS, 9, [card]), *PASS)
    assert (game.hands, game.discards) == (tuple(HANDS), (9, card))


def test_a_move_must_be_made_before_the_turn_ends():
    assert stacked(HANDS, 9).legal_actions() == [DRAW, *range(TAKE, TAKE + 4)]


def test_a_drawn_special_cannot_be_kept():
    assert play(stacked(HANDS, 9, [PEEK]), DRAW).legal_actions() == [DISCARD, *range(LOOK, LOOK + 4)]
    assert play(stacked(THREE, 9, [SWAP]), DRAW).legal_actions() == [DISCARD, *range(16, 48)]


def test_a_swap_is_blind_and_knowledge_moves_with_the_cards():
    game = play(stacked(THREE, 6, [SWAP]), DRAW, encode_action("swap", 3, 2, 0))
    assert (game.hands, game.discards) == (((1, 2, 3, 9), HANDS[1], (4, 9, 0, 0)), (6, SWAP))
    assert (game.view(0).cards[0][3], game.view(0).cards[2][0]) == (None, 4)
    assert (game.view(2).cards[0][3], game.view(2).cards[2][0]) == (9, None)


def test_a_swap_forfeits_extra_moves_but_not_the_call():
    assert play(stacked(HANDS, 9, [TAKE_TWO, SWAP]), DRAW, DRAW, 16).legal_actions() == [END, CALL]
    assert DRAW in play(stacked(HANDS, 9, [TAKE_TWO, SWAP]), DRAW, *PASS).legal_actions()


def test_peek_shows_an_own_card_to_its_owner_alone():
    game = play(stacked(HANDS, 9, [PEEK]), DRAW, LOOK + 1)
    assert (game.view(0).cards[0], game.view(1).cards[0]) == ((1, 2, None, 4), (None,) * 4)
    assert game.discards == (9, PEEK)


@pytest.mark.parametrize("moves", [0, 1, 2])
def test_take_two_grants_up_to_two_moves(moves):
    game = play(stacked(HANDS, 9, [TAKE_TWO, 0, 0]), DRAW, *PASS * moves)
    assert game.discards[1] == TAKE_TWO
    assert (DRAW in game.legal_actions()) == (moves < 2)
    assert play(game, END).player == 1
    assert play(game, *PASS).legal_actions() == [END, CALL]


def test_a_second_take_two_replaces_the_first():
    game = play(stacked(HANDS, 9, [TAKE_TWO, TAKE_TWO, 0, 0]), DRAW, DRAW)
    assert game.view(0).extra_moves == 2
    assert play(game, *PASS, *PASS).legal_actions() == [END, CALL]


def test_after_a_call_each_other_player_has_one_turn_with_no_pause():
    game = play(stacked(THREE, 6, [1, 1, 1, 1]), *PASS, END, *PASS, CALL)
    assert (game.caller, game.player) == (1, 2)
    assert play(game, *PASS).player == 0
    assert play(game, *PASS).done
    assert (game.player, game.legal_actions()) == (None, [])


def test_a_last_turn_is_a_full_one_and_can_rob_the_caller():
    game = play(stacked(HANDS, 9, [0, TAKE_TWO, SWAP]), *PASS, CALL, DRAW)
    assert game.legal_actions() == [DRAW, END]
    assert play(game, DRAW, encode_action("swap", 3, 1, 0)).hands == ((8, 2, 3, 4), (5, 6, 7, 1))


def test_specials_are_replaced_at_the_showdown_until_a_number_comes():
    game = stacked([(SWAP, 2, 3, PEEK), (5, TAKE_TWO, 7, 8)], 9, [0, 0, PEEK, 9, 1, 6])
    play(game, *PASS, CALL, *PASS)
    assert game.hands == game.view(1).cards == ((9, 2, 3, 1), (5, 6, 7, 8))
    assert game.discards[-4:] == (SWAP, PEEK, PEEK, TAKE_TWO)
    assert (game.round_scores, game.win_shares) == ((15, 26), (1.0, 0.0))


def test_an_empty_deck_is_refilled_from_all_but_the_top_discard():
    game = play(stacked(HANDS, 9, [0], deck=(1,) * 10 + (0, 0, 0)), *PASS, END)
    assert (game.deck, game.discards) == ((), (9, 0))
    assert (play(game, DRAW).held, game.discards) == (9, (0,))


@pytest.mark.parametrize("players", range(2, 7))
def test_a_tie_is_a_win_for_each_tied_player(players):
    hands = [(0, 1, 2, 3), (3, 2, 1, 0)] + [(6, 7, 8, 9)] * (players - 2)
    game = play(stacked(hands, 5), *PASS, CALL, *PASS * (players - 1))
    losers = (0,) * (players - 2)
    assert (game.wins, game.win_shares) == ((1, 1, *losers), (0.5, 0.5, *losers))


@pytest.mark.parametrize(
    ("own", "penalty", "score"), [((9, 9, 9, 0), 0, 27), ((9, 9, 9, 0), 10, 37), ((8, 7, 6, 5), 10, 26)]
)
def test_only_the_house_rule_punishes_a_wrong_call(own, penalty, score):
    game = play(stacked([own, HANDS[1]], 1, wrong_call_penalty=penalty), *PASS, CALL, *PASS)
    assert game.round_scores == (score, 26)


def test_a_round_with_no_call_ends_after_max_turns():
    game = play(stacked(HANDS, 9, max_turns=2), *(*PASS, END) * 3, *PASS)
    assert not game.done
    assert play(game, END).win_shares == (1.0, 0.0)


def test_a_call_on_the_last_turn_still_gives_the_others_theirs():
    game = play(stacked(HANDS, 9, max_turns=1), *PASS, END, *PASS, CALL)
    assert game.player == 0
    assert play(game, *PASS).done


def test_before_the_earliest_call_a_turn_passes_by_itself_in_every_round():
    game = stacked(HANDS, 9, earliest_call=2, rounds=2)
    assert play(game, *PASS).player == 1
    assert play(game, *PASS, *PASS).legal_actions() == [END, CALL]
    assert (play(game, CALL, *PASS).round, game.player) == (1, 1)
    while game.player == 1:
        assert CALL not in game.legal_actions()
        game.step(game.legal_actions()[-1])


def test_the_deal_passes_to_the_left():
    game = play(stacked(HANDS, 9, rounds=2), *PASS, CALL, *PASS)
    assert (game.round, game.player, game.caller, game.totals, len(game.deck)) == (1, 1, None, (10, 26), 63)


@pytest.mark.parametrize(
    ("target", "done"),
    [
        ({"target_points": 26}, True),
        ({"target_points": 27}, False),
        ({"target_wins": 1}, True),
        ({"target_wins": 2}, False),
    ],
)
def test_a_match_ends_when_its_target_is_reached(target, done):
    assert play(stacked(HANDS, 9, **target), *PASS, CALL, *PASS).done == done


@pytest.mark.parametrize("length", [{}, {"rounds": 3}, {"target_points": 60}, {"target_wins": 2}])
def test_players_who_never_call_finish(length):
    game = Game(Rules(players=3, **length))
    for _ in range(20_000):
        if not game.done:
            game.step(never_calls(None, game.action_mask(game.player)))
    assert game.done
    assert game.caller is None


def test_open_cards_lie_face_up_and_cannot_be_swapped_or_peeked_at():
    game = stacked(HANDS, 9, [0, SWAP, PEEK], "none", open_cards=True)
    play(game, DRAW, KEEP, END, DRAW)
    assert game.view(1).cards == ((0, None, None, 4), (5, None, None, 8))
    assert game.legal_actions() == [DISCARD, 21, 22, 25, 26]
    assert play(game, DISCARD, END, DRAW).legal_actions() == [DISCARD, LOOK + 1, LOOK + 2]
