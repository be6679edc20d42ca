"""No one tap or key loses a game, or makes a move that was not meant."""

import pytest

from browser.browsing import SMALL_PHONE
from helpers import DISCARD, DRAW, KEEP, SWAP, TAKE_TWO, stacked
from tsap_agents._web.adviser import Advice, Adviser
from tsap_env import Record

pytestmark = [pytest.mark.browser, pytest.mark.slow]
HANDS = [(1, 2, 3, 4), (9, 9, 9, 9)]


def played(game):
    return list(Record.of(game).actions)


def swap(slot, rival, rivals_slot):
    """The action, from the digits that a person types."""
    return 16 * rival + 4 * (slot - 1) + rivals_slot - 1


def test_one_gesture_makes_at_most_one_move(visit, deal):
    game = deal(stacked(HANDS, 8, [TAKE_TWO, SWAP, 6]))
    visitor = visit()
    page = visitor.page
    visitor.set_table(["counter"])
    visitor.press("Enter")
    for _ in range(3):  # Held down, it repeats, and after Take 2 another draw is legal.
        page.keyboard.down("d")
        page.wait_for_selector("[data-move=end]")
    page.keyboard.up("d")
    page.dispatch_event("[data-move=end]", "click", {"detail": 2})  # The second click of a slow double click.
    visitor.press("d", "1", "x")  # With a card chosen, Discard is not on offer.
    assert played(game) == [DRAW, DRAW]

    with visitor.time_standing_still():
        spot = visitor.middle_of("[name=back]")
        page.mouse.click(*spot)
        assert visitor.move_at(spot) == "discard"
        page.mouse.click(*spot)
    assert played(game) == [DRAW, DRAW]
    with visitor.time_standing_still():
        page.mouse.click(*spot)
        page.wait_for_selector(f"[data-place=discards][data-face='{SWAP}']")
        page.mouse.click(*spot)
    page.wait_for_selector("[data-move=call]")
    assert visitor.move_at(spot) == "end"
    visitor.press("d", "Numpad3")
    assert played(game) == [DRAW, DRAW, DISCARD, DRAW, KEEP + 2]


def test_a_swap_among_several_rivals_names_its_rival_and_one_key_plays_a_hint(visit, deal, monkeypatch):
    hinted = swap(2, 5, 1)
    monkeypatch.setattr(Adviser, "advise", lambda *_: Advice({DISCARD: 0.1, hinted: 0.9}, 0.5))
    hands = [(seat,) * 4 for seat in range(6)]
    game = deal(stacked(hands, 9, [SWAP, 9, 9, 9, 9, 8, SWAP, 8, 8, 8, 8, 7, SWAP], earliest_call=4))
    visitor = visit()
    visitor.set_table(["hasty"] * 5)
    visitor.press("Enter", "d", "p", "2", "1")
    assert (played(game), "from Ryzhik" in visitor.text(".prompt")) == ([DRAW], True)
    visitor.press("Escape", "4", "3")
    assert played(game)[1] == swap(2, 4, 3)

    visitor.press("d")
    step = len(played(game))
    visitor.press("1", "ArrowLeft", "ArrowLeft", "Enter", "ArrowRight", "Enter")
    assert played(game)[step] == swap(1, 5, 1)

    visitor.press("d", "h")
    step = len(played(game))
    visitor.page.wait_for_selector(".hint .bars")
    visitor.press("p")
    assert played(game)[step] == hinted


def test_a_new_deal_or_giving_up_asks_first_and_enter_keeps_the_game(visit, deal):
    deal(stacked(HANDS, 8, rounds=3))
    visitor = visit()
    page = visitor.page
    visitor.set_table(["counter"])
    match = page.url
    page.click("[name=leave]")
    page.keyboard.press("Enter")
    page.click("nav a[href='#/']")
    with visitor.time_standing_still():
        page.click("[name=start]")
        assert "not finished" in visitor.text("dialog")
        assert page.is_disabled("dialog [name=yes]")
    page.keyboard.press("Enter")
    page.wait_for_selector("[name=ready]")
    assert page.url == match

    page.click("nav a[href='#/']")
    page.click("[name=start]")
    page.click("dialog [name=yes]")
    page.wait_for_selector("[name=ready]")
    assert page.url != match
    page.goto(match)
    assert "stopped before its end" in visitor.text(".prompt.over")


def test_a_list_that_has_the_focus_keeps_its_value_and_lets_shortcuts_work(visit, deal):
    game = deal(stacked(HANDS, 8, [5]))
    visitor = visit()
    page = visitor.page
    visitor.set_table(["counter"])
    page.focus("[name=pace]")
    visitor.press("ArrowDown", "Enter", "s", "d", "ArrowRight")
    assert (played(game), page.input_value("[name=pace]")) == ([DRAW], "fast")
    visitor.press("x")
    visitor.give_up()

    for screen, name in ("review", "seat"), ("watch", "view"):
        page.goto(f"{visitor.address}#/{screen}/{page.url.split('/')[5]}/0")
        page.focus(f"[name={name}]")
        visitor.press("End", "Home", "ArrowRight", "r")  # R is for Ryzhik and for Referee.
        assert (page.input_value(f"[name={name}]"), visitor.text("output")) == ("0", "1 / 2")
        assert visitor.faces(1) == ["back"] * 4


def test_rivals_move_one_at_a_time_at_the_persons_pace_with_reduced_motion(visit, deal):
    hands = [(1, 2, 3, 4), (9, 5, 5, 5), (9, 6, 6, 6), (9, 7, 7, 7)]
    deal(stacked(hands, 9, [8, 0, 1, 2, 8, 8, 8], earliest_call=3))
    visitor = visit()
    page = visitor.page
    visitor.set_table(["counter"] * 3)
    page.select_option("[name=pace]", "step")
    page.click("[name=ready]")
    visitor.press("d", "x")
    assert page.get_attribute(".touched", "data-place") == "1:0"
    assert "Dymka" not in visitor.text(".log")
    for _ in range(3):  # The key is held.
        page.keyboard.down("Enter")
        page.wait_for_selector(".caption:has-text('Dymka puts it into slot 1')")
        page.wait_for_selector("[name=continue]:focus")
    page.keyboard.up("Enter")
    visitor.press("Enter")
    assert (page.inner_text(".caption")[:5], page.locator("[name=continue]").count()) == ("Murka", 0)

    page.select_option("[name=pace]", "slow")
    page.click("[data-place=deck]")
    page.evaluate("waits.length = 0")
    page.click("[data-move=discard]")
    page.wait_for_selector("[data-place=deck]:enabled")
    assert sum(wait > 2_000 for wait in page.evaluate("waits")) >= 2  # After each rival but the last.


def test_the_game_is_one_click_away_until_its_end_has_been_seen(visit, deal):
    visitor = visit(language="ru", size=SMALL_PHONE)  # Where the header has the least room.
    page = visitor.page
    visitor.set_table(["counter"])
    visitor.give_up()
    given_up = page.url
    page.click("nav a[href='#/']")
    page.wait_for_selector("[name=start]")
    assert page.is_hidden(".resume")

    game = deal(stacked(HANDS, 8, [5, 0]))
    visitor.set_table(["counter"])
    page.select_option("[name=pace]", "step")
    page.click("[name=ready]")
    visitor.press("d", "x", "c")
    assert game.done  # On the server. The person has yet to see the cards shown.
    current = page.url
    for elsewhere in f"{visitor.address}#/watch", given_up, given_up.replace("play", "watch"):
        page.goto(elsewhere)
        page.wait_for_selector(".resume")
        page.wait_for_selector(".screen")
        assert visitor.out_of_sight(".resume, nav > *") == []
        page.click(".resume")
        page.wait_for_selector("[name=continue]")
        assert (page.url, page.is_hidden(".resume")) == (current, True)
    page.click("[name=continue]")
    page.wait_for_selector(".prompt.over")
    page.click("nav a[href='#/']")
    page.wait_for_selector("[name=start]")
    assert page.is_hidden(".resume")
