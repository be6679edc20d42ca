"""What differs most between browsers: clicks, downloads, file inputs and the keyboard's focus."""

import pytest

from browser.firefox import DOWN, END, ENTER, ESCAPE, RIGHT, TAB, firefox, until
from helpers import CALL, DRAW, KEEP, TAKE, stacked
from tsap_env import Record

pytestmark = [pytest.mark.browser, pytest.mark.slow]


def test_a_round_is_played_downloaded_and_opened_with_the_focus_in_place(server, deal, tmp_path):
    game = deal(stacked([(9, 2, 3, 4), (8, 8, 8, 8)], 7, [0, 9, 9], earliest_call=2))
    with firefox(tmp_path) as page:
        page.open(server.address)
        page.click("[name=agent-0] [value=counter]")
        page.click("[name=start]")
        page.wait_for("[name=ready]:focus")
        page.press(ENTER)
        page.click("[data-place=deck]:enabled")
        page.click("[data-place='0:0']:enabled")
        page.wait_for("[data-place=deck]:enabled")

        page.click("[name=leave]")
        page.wait_for("dialog [name=no]:focus")
        page.press(ESCAPE)
        page.wait_for("[name=leave]:focus")
        page.press(TAB, DOWN, "s", "t", RIGHT, RIGHT, RIGHT)  # S is for Slow, and must not choose it.
        assert page.evaluate("document.querySelector('[name=pace]').value") == "fast"
        page.wait_for("[data-place='0:2']:focus")
        page.press(ENTER, "c")
        page.wait_for(".prompt.over [data-main]:focus")
        assert page.text(".prompt p") == "You win!"

        page.click("[name=download]")
        path = page.downloads / "tsap-game.json"
        until(lambda: path.exists() and path.read_text().endswith("\n"))
        actions = Record.load(path).actions
        assert actions == Record.of(game).actions
        assert actions[:2] == (DRAW, KEEP)
        assert actions[actions.index(CALL) - 1] == TAKE + 2

        page.click("nav a[href='#/watch']")
        page.type_into("[name=record]", str(path))
        page.wait_for(".mind")
        page.evaluate("document.querySelector('[name=view]').focus()")
        page.press(RIGHT, "r")
        page.wait_for("[name=view]:focus [value='0']:checked")
        until(lambda: page.text("output").startswith("1 /"))
        page.press(DOWN)
        page.wait_for("[data-chair=s][data-seat='1']")
        page.wait_for("[name=view]:focus")
        page.press(END)
        assert page.text(".seat[data-seat='0'] .score") == str(game.totals[0])
