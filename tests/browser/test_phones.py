"""On a small screen, everything is in reach."""

import pytest

from browser.browsing import PHONE, SMALL_PHONE
from helpers import CALL, DISCARD, DRAW, END, KEEP, SWAP, TAKE_TWO, play, stacked
from tsap_env import Record

pytestmark = [pytest.mark.browser, pytest.mark.slow]
SIZES = [(320, 568), (568, 320), (390, 844), (844, 390), (768, 1024), (1024, 560)]
FINGER = 40  # In pixels.
# The texts among these that are wider than their boxes, or than the boxes around them.
CUT = """(all) => all.filter((text) => {
    const right = text.getBoundingClientRect().right;
    const box = text.closest(".who, .scroll").getBoundingClientRect();
    return text.scrollWidth > text.clientWidth + 1 || right > box.right + 1;
}).map((text) => text.textContent)"""


@pytest.mark.parametrize("players", [2, 3, 5, 6])
def test_the_buttons_and_the_cards_are_in_sight_at_every_size(visit, deal, players):
    hands = [(seat,) * 4 for seat in range(players)]
    deal(stacked(hands, 9, [TAKE_TWO], target_points=100, earliest_call=1 if players == 6 else 16))
    visitor = visit(language="ru", size=SMALL_PHONE)
    page = visitor.page
    visitor.set_table(["counter"] * (players - 1))
    visitor.press("Enter", "d")

    def check(selector):
        for width, height in SIZES:
            page.set_viewport_size({"width": width, "height": height})
            assert (visitor.out_of_sight(selector), visitor.fits_the_width()) == ([], True), (width, height)

    check("nav > *, .prompt .button, .place, .slot small, .clock")
    if players == 6:
        page.route("**/hint?", lambda route: route.abort())
        visitor.press("h")
        page.wait_for_selector(".toast")
        check("nav > *, .prompt .button, .place:enabled, .toast")
        visitor.forgive_failed_requests()


def test_nothing_on_the_form_lies_behind_its_button(visit):
    visitor = visit(language="ru", size=SMALL_PHONE)
    page = visitor.page
    page.check("[name=players][value='6']")
    for width, height in SIZES:
        page.set_viewport_size({"width": width, "height": height})
        page.evaluate("scrollTo(0, 0)")
        assert (visitor.out_of_sight("nav > *"), visitor.fits_the_width()) == ([], True), (width, height)
        switch = page.locator(".toggle").last.bounding_box()
        assert switch["y"] + switch["height"] <= page.locator("[name=start]").bounding_box()["y"]
        page.locator("[name=start]").scroll_into_view_if_needed()
        assert visitor.out_of_sight("[name=start]") == []


@pytest.mark.parametrize("size", [SMALL_PHONE, PHONE], ids=["320", "390"])
def test_a_swap_among_six_has_targets_for_a_finger(visit, deal, size):
    game = deal(stacked([(seat,) * 4 for seat in range(6)], 9, [SWAP]))
    visitor = visit(size=size)
    page = visitor.page
    visitor.set_table(["hasty"] * 5)
    visitor.press("Enter", "d")

    def tap(selector):
        box = page.locator(selector).bounding_box()
        assert (min(box["width"], box["height"]) >= FINGER, visitor.out_of_sight(selector)) == (True, [])
        page.click(selector)

    tap("[data-place='0:1']")
    for rival in 1, 2, 3, 4, 5:
        tap(f"[data-rival='{rival}']")
        assert visitor.out_of_sight(".seat.chosen .place") == []
        visitor.press("Escape")
    with visitor.time_standing_still():
        spot = visitor.middle_of("[data-place='5:2']")
        for _ in range(2):
            page.mouse.click(*spot)
    tap("[data-place='5:3']")
    page.wait_for_selector("[data-move=call]")
    assert Record.of(game).actions == (DRAW, 16 * 5 + 4 * 1 + 3)


def test_no_name_and_no_column_of_the_sheet_is_cut(visit, saved):
    hands = [(seat,) * 4 for seat in range(5)] + [(9,) * 4]
    game = stacked(hands, 8, [8] * 4 + [7] * 5 + [6] * 2, target_points=40, wrong_call_penalty=100)
    play(game, *[DRAW, DISCARD, END] * 5, DRAW, DISCARD, CALL, *[DRAW, DISCARD] * 5)
    visitor = visit(language="ru", size=SMALL_PHONE)
    visitor.open_record(saved(game))
    visitor.press("End", "ArrowLeft")
    assert "36 + 100" in visitor.text(".sheet tbody")
    for size in SMALL_PHONE, PHONE:
        visitor.page.set_viewport_size(size)
        assert visitor.page.locator(".who b, .sheet :is(td, th)").evaluate_all(CUT) == []


def test_a_reviews_results_are_in_sight_and_a_mistake_leads_to_its_position_and_back(visit, saved):
    game = stacked([(9, 4, 4, 3), (5, 5, 5, 5)], 8, [0, 1, 7])
    visitor = visit(size=SMALL_PHONE)
    visitor.open_record(saved(play(game, DRAW, DISCARD, END, DRAW, KEEP, CALL, DRAW, DISCARD)))
    page = visitor.page
    page.click("[name=review]")
    page.wait_for_selector(".ledger:has-text('Result')")
    assert visitor.out_of_sight(".ledger, .strip") == []
    page.keyboard.press("End")
    page.press(".mistake >> nth=0", "Enter")
    assert all("Put it into slot" in visitor.text(part) for part in (".mistake", ".verdict"))
    assert page.get_attribute("[data-place=held]", "data-face") == "0"
    assert page.locator("[data-place^='0:'] .better, [data-place=discards] .played").count() == 2
    assert (visitor.out_of_sight(".place, .verdict"), visitor.fits_the_width()) == ([], True)

    page.press(".dot >> nth=2", "Enter")
    place = page.inner_text("output")
    page.press("[name=watch]", "Enter")
    page.wait_for_selector(".mind .bars")
    assert (page.inner_text("output"), page.input_value("[name=view]")) == (place, "0")
    page.go_back()
    page.wait_for_selector("[name=watch]:focus")
    assert (page.inner_text("output"), visitor.out_of_sight("[name=watch]")) == (place, [])
