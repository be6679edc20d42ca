"""The screens that watch and review a finished game."""

import re
import threading
import time

import pytest
from browsing import PHONE

from helpers import CALL, DISCARD, DRAW, END, KEEP, SWAP, finished, play, stacked
from tsap_agents._web.refusal import Refusal
from tsap_agents._web.reviews import Reviewer
from tsap_env import Game, Record

pytestmark = pytest.mark.browser


@pytest.fixture
def saved(tmp_path):
    def save(game):
        Record.of(game).save(tmp_path / "game.json")
        return tmp_path / "game.json"

    return save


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
    visitor = visit()
    page = visitor.page
    page.click("nav a[href='#/watch']")
    page.wait_for_selector("[name=memory]")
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


def test_a_game_given_up_reopens_with_its_names_and_seat_and_has_no_result(visit):
    visitor = visit()
    page = visitor.page
    page.on("dialog", lambda dialog: dialog.accept())
    visitor.set_table(["counter", "threshold"], order="1", call="3")
    names = page.locator(".who").all_inner_texts()
    page.click("[name=leave]")
    visitor.open_record(visitor.download_record())
    assert page.locator(".who").all_inner_texts() == names
    assert page.inner_text("[data-chair=s] .who") == "You"
    page.click("[name=review]")
    page.wait_for_selector(".ledger")
    assert page.input_value("[name=seat]") == "2"
    summary = page.inner_text(".summary")
    assert ("Result" in summary, "You: chances of winning the round" in summary) == (False, True)


def test_a_mistake_leads_to_its_position_and_back_by_keyboard(visit, saved):
    game = stacked([(9, 4, 4, 3), (5, 5, 5, 5)], 8, [0, 1, 7])
    visitor = visit(size=PHONE)
    visitor.open_record(saved(play(game, DRAW, DISCARD, END, DRAW, KEEP, CALL, DRAW, DISCARD)))
    page = visitor.page
    page.click("[name=review]")
    page.wait_for_selector(".ledger:has-text('Result')")
    page.keyboard.press("End")
    page.press(".mistake >> nth=0", "Enter")
    assert "Put it into slot" in page.inner_text(".mistake")
    assert page.get_attribute("[data-place=held]", "data-face") == "0"
    assert page.locator("[data-place^='0:'] .better, [data-place=discards] .played").count() == 2
    assert (visitor.out_of_sight(".place"), visitor.fits_the_width()) == ([], True)

    page.press(".dot >> nth=2", "Enter")
    place = page.inner_text("output")
    page.press("[name=watch]", "Enter")
    page.wait_for_selector(".mind .bars")
    assert (page.inner_text("output"), page.input_value("[name=view]")) == (place, "0")
    page.go_back()
    page.wait_for_selector("[name=watch]:focus")
    assert (page.inner_text("output"), visitor.out_of_sight("[name=watch]")) == (place, [])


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
