"""`review` and `tsap review`."""

import json
from dataclasses import replace

import pytest

import tsap_agents
from helpers import CALL, DISCARD, DRAW, END, KEEP, LOOK, PEEK, play, stacked
from tsap_agents._evaluation.review import Reviewer
from tsap_env import Game, Record

pytestmark = pytest.mark.filterwarnings("ignore:.*was trained for")


def throws_a_zero_away(hidden=((4, 4), (5, 5, 5, 5)), later=(), **rules):
    (one, two), *rivals = hidden
    return play(stacked([(9, one, two, 3), *rivals], 8, [0, *later], **rules), DRAW, DISCARD)


def self_play(seed, **rules):
    game = Game(seed=seed, **rules)
    champion = tsap_agents.load("champion-v2", game.rules)
    while not game.done:
        game.step(game.ask(champion))
    return game


@pytest.mark.parametrize("rules", [{}, {"target_points": 60}, {"target_wins": 2}, {"earliest_call": 2}])
def test_throwing_a_zero_away_while_holding_a_nine_is_marked(rules):
    (mistake,) = tsap_agents.review(throws_a_zero_away(**rules), 0, deals=512).mistakes
    assert (mistake.position, mistake.action) == (1, DISCARD)
    assert mistake.better in (KEEP, KEEP + 1, KEEP + 2)  # This early, an unseen card is worth replacing too.
    assert 0 < mistake.ci_low < mistake.cost < mistake.ci_high < 1


def test_calling_on_a_known_thirty_is_marked():
    game = stacked([(8, 7, 7, 8), (3, 4, 5, 6)], 9, [PEEK, 9, PEEK])
    play(game, DRAW, LOOK + 1, END, DRAW, DISCARD, END, DRAW, LOOK + 2, CALL)
    last = tsap_agents.review(game, 0, deals=512).grades[-1]
    assert (last.action, last.better, last.is_mistake, last.turn) == (CALL, END, True, 1)


@pytest.mark.parametrize("rules", [{}, {"rounds": 2}])
def test_cards_that_the_seat_never_saw_change_no_grade(rules):
    one, other = (
        tsap_agents.review(
            play(throws_a_zero_away(hidden, later, **rules), END, DRAW, KEEP + 1), 0, deals=128
        )
        for hidden, later in [(((0, 0), (9, 6, 9, 9)), [7, 1]), (((9, PEEK), (0, 6, 1, 0)), [2, 9])]
    )
    assert len(one.grades) == 3
    assert one == other


def test_several_rivals_do_not_move_on_their_real_cards():
    one, other = (
        tsap_agents.review(play(throws_a_zero_away(hidden), END), 0, adviser="counter", deals=128)
        for hidden in [((4, 4), (0, 0, 1, 1), (2, 2, 2, 2)), ((6, 6), (9, 9, 7, 7), (5, 5, 5, 5))]
    )
    assert one == other
    assert [grade.position for grade in one.mistakes] == [1]


def test_what_the_seat_forgot_still_counts():
    forgetful, perfect = throws_a_zero_away(memory="none"), throws_a_zero_away()
    assert tsap_agents.review(forgetful, 0, deals=128) == tsap_agents.review(Record.of(perfect), 0, deals=128)


def test_the_champion_is_not_marked_and_its_result_adds_up():
    game = self_play(4)
    found = tsap_agents.review(game, 1, adviser="champion-v2", deals=512)
    assert len(found.grades) > 1
    assert found.mistakes == ()
    assert found._repr_html_().count("<tr") == 1 + len(found.grades)
    assert found.result == game.win_shares[1] == pytest.approx(found.expected + found.luck + found.decisions)
    assert found.expected == pytest.approx(0.5, abs=0.06)


def test_a_review_that_is_stopped_goes_on_to_the_same_grades():
    game, told = self_play(4), []

    def stop_at_the_third(done, total):
        told.append((done, total))
        if len(told) == 3:
            raise KeyboardInterrupt

    reviewer = Reviewer(Record.of(game), 1, deals=64)
    with pytest.raises(KeyboardInterrupt):
        reviewer.review(stop_at_the_third)
    found = tsap_agents.review(game, 1, deals=64)
    assert reviewer.review(stop_at_the_third) == found
    assert told == [(done, len(found.grades)) for done in (0, 1, 2, *range(2, len(found.grades)))]


@pytest.mark.parametrize(
    ("keywords", "says"),
    [
        ({"seat": 2}, "seat"),
        ({"deals": 3}, "deals"),
        ({"adviser": "recurrent"}, "recurrent"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_arguments_are_named(keywords, says):
    with pytest.raises(ValueError, match=says):
        tsap_agents.review(Game(), **{"seat": 0} | keywords)


def test_a_game_with_no_decision_has_an_empty_review():
    found = tsap_agents.review(replace(Record.of(Game()), actions=()), 1, deals=64)
    assert (found.grades, found.decisions) == ((), 0)
    assert "0 of 0" in str(found)


def test_the_command_tells_the_mistake_in_words_or_json(tsap):
    Record.of(throws_a_zero_away()).save("game.json")
    review = "review", "game.json", "--seat", 0, "--deals", 256
    assert all(
        text in tsap(*review)[1] for text in ('"discard" cost', 'better: "keep ', "[9] [?] [?] [3]", "luck")
    )
    assert "лучше: «оставить " in tsap(*review, "--lang", "ru")[1]
    told = json.loads(tsap(*review, "--json")[1])
    assert (told["mistakes"], told["grades"][1]["action"]) == (1, DISCARD)
