"""Watching and reviewing. A change of view updates the screen, and does not rebuild it."""

import re
import threading
import time

import pytest

from helpers import CALL, DISCARD, DRAW, END, SWAP, finished, play, stacked
from tsap_agents._web.records import Seating, record_text
from tsap_agents._web.refusal import Refusal
from tsap_agents._web.reviews import Reviewer
from tsap_env import Game, Record

pytestmark = [pytest.mark.browser, pytest.mark.slow]


def three_turns():
    return play(stacked([(1,) * 4, (2,) * 4, (3,) * 4], 9, [8, 8, 8]), *[DRAW, DISCARD, END] * 3)


def test_a_showdown_is_watched_from_each_view(visit, saved):
    game = stacked([(1, SWAP, 3, 4), (5, 6, 7, 8)], 9, [2, 2, 0], memory="none")
    visitor = visit()
    visitor.open_record(saved(play(game, DRAW, DISCARD, CALL, DRAW, DISCARD)))
    page = visitor.page
    assert (visitor.faces(0), page.locator(".table .remembered").count()) == (["1", "10", "3", "4"], 2)
    page.keyboard.press("ArrowRight")
    page.wait_for_selector(".table .forgotten")
    clearances = page.locator(".slot:has(.odds)").evaluate_all(
        """(slots) => slots.map((slot) => slot.querySelector("small").getBoundingClientRect().top
            - slot.querySelector(".odds").getBoundingClientRect().bottom)"""
    )
    assert min(clearances) >= 0  # No probability covers its slot's number.
    assert page.locator(".chart circle").count() == 6  # Five chances of winning, and one of calling.
    page.focus("[name=view]")
    page.select_option("[name=view]", "1")
    page.wait_for_selector("text=give cards away")
    page.wait_for_selector("[name=view]:focus")
    assert (visitor.faces(0), visitor.faces(1)) == (["back"] * 4, ["5", "back", "back", "8"])
    page.focus(".chart")
    page.keyboard.press("End")
    assert visitor.faces(0) == ["1", "0", "3", "4"]
    assert "Ryzhik’s Swap is replaced from the deck: 0." in page.inner_text(".log")


def test_each_figure_of_a_match_says_whose_it_is_and_what_of(visit):
    visitor = visit("#/watch")
    page = visitor.page
    visitor.set_table(["champion-v1", "counter", "champion-v2"], person=False, length="1", call="3")
    thoughts = page.inner_text(".mind")
    assert re.search(r"Chance of winning the match: \d+% \(by Champion\)", thoughts)
    assert "How likely Champion v1 is" in thoughts
    chart, key = "[data-measure=chance]", "[data-measure=chance] .key"
    assert page.inner_text(f"{chart} figcaption") == "Chance of winning the match"
    at_the_start = page.locator(f"{key} span").all_inner_texts()
    assert at_the_start[1:] == ["Dymka – (by Champion)", "Murka – (by Champion v2)"]
    page.hover(f"{chart} svg")
    assert page.inner_text(key).count("%") == 3
    page.mouse.move(0, 0)
    assert page.locator(f"{key} span").all_inner_texts() == at_the_start
    page.focus(chart)
    while "Dymka –" in page.inner_text(key):
        page.keyboard.press("ArrowRight")
    assert "What Champion would play in this seat" in page.inner_text(".mind")
    assert page.locator(f"{chart}:focus").count() == 1


def test_a_long_score_sheet_shows_the_newest_round_and_the_total(visit, saved):
    visitor = visit()
    visitor.open_record(saved(finished(Game(rounds=20, max_turns=1))))
    visitor.page.keyboard.press("End")
    visitor.page.locator(".sheet .scroll").scroll_into_view_if_needed()
    assert visitor.page.inner_text(".sheet tbody tr:last-child th") == "20"
    assert visitor.out_of_sight(".sheet :is(thead, tbody, tfoot) tr:last-child") == []
    assert visitor.out_of_sight(".sheet tbody tr:first-child") != []


def test_a_game_given_up_reopens_on_your_own_seat_with_its_names_and_says_so(visit):
    visitor = visit()
    page = visitor.page
    visitor.set_table(["counter", "threshold"], order="1", call="3")
    names = page.locator(".who").all_inner_texts()
    assert "before their turn 3" in visitor.text(".sheet")
    visitor.give_up()
    visitor.open_record(path := visitor.download_record())
    assert Record.load(path).rules.earliest_call == 3
    assert page.locator(".who").all_inner_texts() == names
    assert (visitor.text("[data-chair=s] .who"), page.input_value("[name=view]")) == ("You", "2")
    assert visitor.faces(0) == ["back"] * 4
    visitor.press("End")
    assert all("was given up" in visitor.text(part) for part in (".mind", ".caption"))
    page.click("[name=review]")
    page.wait_for_selector(".ledger")
    assert page.input_value("[name=seat]") == "2"
    summary = visitor.text(".summary")
    assert ("Result" in summary, "You: chances of winning the round" in summary) == (False, True)


def test_quick_presses_in_a_list_are_all_kept_and_so_are_the_focus_and_the_step(visit, saved):
    visitor = visit()
    page = visitor.page
    visitor.open_record(saved(three_turns()))
    visitor.press("ArrowRight")

    def go_to_the_last_seat(name, presses):
        """The server answers only after the last press."""
        table, asked = page.query_selector(".table"), visitor.hold("**/positions?*")
        page.focus(f"[name={name}]")
        visitor.press(*["ArrowDown"] * presses)
        visitor.release(asked, presses)
        page.wait_for_selector("[data-chair=s][data-seat='2']")
        assert (page.input_value(f"[name={name}]:focus"), visitor.text("output")) == ("2", "1 / 9")
        assert (visitor.faces(0), visitor.faces(2)) == (["back"] * 4, ["3", "back", "back", "3"])
        assert table.is_visible()

    go_to_the_last_seat("view", 3)
    grading = visitor.hold("**/review?*")
    page.goto(page.url.replace("watch", "review").replace("2/own", "0"))
    page.wait_for_selector("progress")
    go_to_the_last_seat("seat", 2)
    visitor.release(grading, 2)
    page.wait_for_selector(".ledger")
    assert (visitor.text(".summary .note")[:6], page.locator(".dot").count()) == ("Murka:", 3)


def test_a_run_that_does_not_fit_is_not_on_offer_and_the_champion_stands_in(
    visit, server, run_for_two, saved
):
    server.restart(str(run_for_two))
    visitor = visit()
    page = visitor.page
    visitor.open_record(path := saved(play(Game(), DRAW)))
    assert "duel" in visitor.text("[name=adviser]")
    path.write_text(record_text(Record.of(three_turns()), Seating(None, ["duel"] * 3)))
    visitor.open_record(path)
    assert "duel" not in visitor.text("[name=adviser]")
    assert "What Champion would play" in visitor.text(".mind")
    page.goto(page.url.replace("own/0", "1/1"))  # An address that asks for the run.
    page.wait_for_selector("output:text('1 / 9')")
    assert page.input_value("[name=adviser]") == "0"
    assert "What Champion would play" in visitor.text(".mind")


def test_any_step_in_the_address_leads_to_the_nearest_position(visit, saved):
    visitor = visit()
    visitor.open_record(saved(three_turns()))
    address = visitor.page.url.removesuffix("0")
    for step, nearest in ("2.5", 3), ("x", 0), ("1e9", 9):
        visitor.page.goto(address + step)
        visitor.page.wait_for_selector(f"output:text('{nearest} / 9')")


def test_playback_goes_on_when_the_grading_ends(visit, saved):
    visitor = visit()
    page = visitor.page
    visitor.open_record(saved(play(stacked([(9, 4, 4, 3), (5,) * 4], 8, [0]), DRAW, DISCARD, END)))
    grading = visitor.hold("**/review?*")
    page.click("[name=review]")
    page.wait_for_selector("progress")
    with visitor.time_standing_still():
        visitor.press("p")
        visitor.release(grading)
        page.wait_for_selector(".ledger")
        assert visitor.text("[name=play]") == "Pause"
    page.wait_for_selector("output:text('3 / 3')")


def test_a_review_shows_its_progress_holds_nobody_up_and_stops_when_left(visit, saved, monkeypatch):
    grade_round, stopped = Reviewer.grade_round, threading.Event()

    def stuck_at_the_second_decision(reviewer, number, progress=None):
        def note(done, total):
            try:
                for _ in range(2_000 if done == 1 and not stopped.is_set() else 0):
                    progress(done, total)
                    time.sleep(0.05)
            except Refusal:
                stopped.set()
                raise

        return grade_round(reviewer, number, note)

    monkeypatch.setattr(Reviewer, "grade_round", stuck_at_the_second_decision)
    visitor, other = visit(), visit()
    visitor.open_record(saved(play(stacked([(9, 4, 4, 3), (5,) * 4], 8, [0]), DRAW, DISCARD, END)))
    page = visitor.page
    page.click("[name=review]")
    page.wait_for_selector("text=Decisions graded: 1 of 3")
    other.page.goto(page.url.replace("review", "watch").rpartition("/")[0])
    other.page.wait_for_selector(".mind .bars")
    assert not stopped.is_set()
    page.click("nav a[href='#/']")
    assert stopped.wait(100)
    page.go_back()
    page.wait_for_selector(".ledger")
    assert page.locator(".dot").count() == 3
