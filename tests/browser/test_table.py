"""The table shows all that a decision needs."""

import pytest

from helpers import DRAW, PEEK, SWAP, TAKE_TWO, play, stacked
from tsap_agents import small_game
from tsap_env import Game

pytestmark = [pytest.mark.browser, pytest.mark.slow]
# With these, Hasty draws and discards a 9 at each turn, and then calls if it may.
LOW_HANDS, NINES = [(1, 2, 3, 4), (0, 0, 0, 0)], [9] * 4


def test_the_turn_is_shown_and_calls_are_announced_before_a_rival_can_make_one(visit, deal):
    deal(stacked(LOW_HANDS[::-1], 8, [8, 8, *NINES], earliest_call=3))
    visitor = visit()
    visitor.set_table(["hasty"], order="1")
    visitor.press("Enter")
    assert visitor.text(".clock") == "Turn 1, calls from turn 3"
    assert not any(notice in visitor.text(".prompt") for notice in ("Calls", "last turn"))
    visitor.press("d", "x")
    assert visitor.text(".clock") == "Turn 2, calls from turn 3"
    assert "Calls open next turn" in visitor.text(".prompt")
    visitor.press("d", "x")
    assert (visitor.text(".clock"), "Your last turn" in visitor.text(".prompt")) == ("Turn 3", True)


def test_a_peeked_card_stays_until_the_person_goes_on_and_calls_then_open(visit, deal):
    deal(stacked(LOW_HANDS, 8, [PEEK, 9, TAKE_TWO, 9], earliest_call=2, max_turns=4, wrong_call_penalty=1))
    visitor = visit()
    visitor.set_table(["hasty"])
    visitor.press("Enter", "d", "2")
    assert visitor.faces(0) == ["back", "2", "back", "back"]
    visitor.page.reload()
    visitor.page.wait_for_selector("[name=seen]")
    assert visitor.faces(0) == ["back", "2", "back", "back"]
    visitor.press("Enter")
    assert visitor.faces(0) == ["back"] * 4
    assert visitor.text(".clock") == "Turn 2 of 4, calls are open"
    assert "Calls are now open" in visitor.text(".prompt")
    visitor.press("d")
    assert "A wrong call adds 1 point." in visitor.text(".prompt")
    visitor.press("d")
    assert "Extra moves: 1" in visitor.text(".prompt")


def test_the_last_round_of_a_match_shows_its_sums_and_then_the_result(visit, deal):
    deal(stacked([(0, 0, 1, 1), (5, 6, 7, 8)], 9, NINES, target_points=30, wrong_call_penalty=10))
    visitor = visit()
    page, scores = visitor.page, visitor.page.locator(".seat .score")
    visitor.set_table(["hasty"])
    assert visitor.text(".clock") == "Round 1 (to 30 points) · Turn 1"
    visitor.press("Enter", "d", "x", "e", "d", "x")
    assert scores.all_inner_texts() == ["2", "26 + 10"]
    assert ("26 + 10" in visitor.text(".prompt"), "26 + 10" in visitor.text(".sheet tbody")) == (True, True)
    visitor.press("Enter")
    assert (scores.all_inner_texts(), visitor.text(".prompt p")) == (["Σ 2", "Σ 36"], "You win!")

    page.goto(page.url.replace("play", "watch"))
    page.wait_for_selector(".mind")
    visitor.press("End", "ArrowLeft")
    assert (scores.all_inner_texts(), "round is over" in visitor.text(".mind")) == (["2", "26 + 10"], True)


def test_a_hint_is_marked_busy_asked_for_once_and_labelled(visit, deal):
    deal(stacked([(9, 2, 3, 4), (5, 5, 5, 5)], 8, [SWAP], max_turns=1))
    visitor = visit()
    page = visitor.page
    visitor.set_table(["hasty"])
    asked = visitor.hold("**/hint?")
    visitor.press("Enter", "d", "h", "h")
    assert page.get_attribute("[name=hint]", "aria-busy") == "true"
    assert "is thinking" in visitor.text(".caption")
    visitor.release(asked)
    page.wait_for_selector(".hint .bars")
    assert (len(asked.routes), page.get_attribute("[name=hint]", "aria-busy")) == (1, "false")
    assert "Swap slot 1 for Ryzhik’s slot " in visitor.text(".caption")
    assert all("champion prefers" in visitor.text(part) for part in (".hint", ".prompt"))
    assert "Trained for other settings" in visitor.text(".hint")
    assert "Your last turn" in visitor.text(".prompt")


def test_the_form_says_which_rival_is_easy(visit):
    visitor = visit()
    assert visitor.text(".cat label > span") == "Ryzhik: hard"
    visitor.page.select_option("[name=agent-0]", "random")
    assert visitor.text(".cat label > span") == "Ryzhik: very easy"
    groups = visitor.page.locator(".cat optgroup").evaluate_all("all => all.map((group) => group.label)")
    assert groups == ["very easy", "easy", "medium", "hard", "very hard"]


def test_the_rules_tell_of_ties_wrong_calls_and_only_the_game_at_hand(visit, server, deal):
    visitor = visit()
    page = visitor.page

    def rules():
        page.click("[name=rules]")
        told = visitor.text("dialog")
        page.keyboard.press("Escape")
        return told

    page.select_option("[name=call]", "6")
    told = rules()
    assert all(rule in told for rule in ("who tie", "costs no extra points", "their turn 6", "face down"))
    assert ("match" in told, "ends any extra moves" in told) == (False, True)
    server.restart(wrong_call_penalty=7)
    page.reload()
    page.wait_for_selector("[name=start]")
    assert "adds 7 points" in rules()

    deal(stacked(LOW_HANDS, 9, open_cards=True, rounds=3, wrong_call_penalty=10, max_turns=9))
    visitor.set_table(["hasty"])
    told = rules()
    assert all(rule in told for rule in ("two face up", "has 3 rounds", "adds 10 points", "turn 9"))
    assert not any(rule in told for rule in ("face down", "their turn 6", "to wins", "no extra points"))


def test_a_review_warns_when_its_adviser_does_not_know_the_game(visit, saved):
    visitor = visit()
    visitor.open_record(saved(play(Game(small_game("tiny")), DRAW)))
    warning = visitor.text(".warning")
    visitor.page.click("[name=review]")
    visitor.page.wait_for_selector(".ledger")
    assert visitor.text(".summary .warning") == warning
    assert visitor.text(".decisions .note").endswith("Decisions in all: 1.")
