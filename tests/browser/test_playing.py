"""Whole games on the page, which shows no card that the person has not seen."""

import re
import shutil

import pytest

from browser.browsing import DESKTOP, PHONE, WAITING
from helpers import CALL, TAKE, stacked
from leaks import check_no_leak
from tsap_agents._players.names import locate
from tsap_env import Record

pytestmark = [pytest.mark.browser, pytest.mark.slow]
MARKUP = "<img src=x onerror=alert(1)> & {who}"
NOTE_WHAT_IS_ADDED = """() => {
    window.added = [];
    const note = (changes) => added.push(...changes.map((change) => change.addedNodes[0]?.className));
    new MutationObserver(note).observe(document.querySelector(".table"), { childList: true });
}"""


@pytest.mark.parametrize(
    ("language", "size", "rivals", "choices"),
    [
        ("en", DESKTOP, ["counter", "hasty", "champion", "random", "threshold"], {}),
        ("ru", PHONE, ["hasty"], {"length": "1", "open": True}),
    ],
    ids=["desktop round", "phone match"],
)
def test_a_game_is_played_to_its_end_and_leaks_nothing(visit, language, size, rivals, choices):
    visitor, is_match = visit(language=language, size=size), "length" in choices
    visitor.set_table(rivals, **choices)
    page = visitor.page
    while visitor.tap_once():
        pass
    assert visitor.fits_the_width()
    assert all(response.ok for response in visitor.responses)
    # All else is the package's own files, the same for every game.
    sent = [
        one.text() for one in visitor.responses if "/static/" not in one.url and one.url != visitor.address
    ]
    record = Record.load(visitor.download_record())
    game = record.replay()
    assert check_no_leak(sent, record, 0) > len(record.actions)
    assert (game.done, game.round > 0) == (True, is_match)
    assert page.locator(".sheet tfoot td").all_inner_texts() == list(map(str, game.totals))
    assert visitor.faces(1) == list(map(str, game.hands[1]))
    text = page.inner_text("main")
    assert not re.search("[A-Za-z]{2}" if language == "ru" else "[а-я]|undefined|null|NaN", text)


def test_cards_show_when_the_rules_show_them_and_a_reload_keeps_the_game(visit):
    visitor = visit()
    visitor.set_table(["counter"])
    page, hidden = visitor.page, ["back"] * 4
    first_look = visitor.faces(0)
    assert [face == "back" for face in first_look] == [False, True, True, False]
    page.reload()
    page.wait_for_selector("[name=ready]")
    assert visitor.faces(0) == first_look
    page.click("[name=ready]")
    page.click("[data-place=deck]")
    page.wait_for_selector(WAITING)
    before = page.inner_text(".stage")
    page.reload()
    page.wait_for_selector(WAITING)
    assert (page.inner_text(".stage"), visitor.faces(0)) == (before, hidden)
    page.check("[name=assist]")
    assert (visitor.faces(0), visitor.faces(1)) == (first_look, hidden)
    page.click("[name=language]")
    page.wait_for_selector("text=Подсказка")
    assert visitor.faces(0) == first_look


def test_a_round_is_played_by_keyboard_with_animations(visit, deal):
    deal(stacked([(1, 2, 3, 4), (5, 6, 7, 8)], 0, [9]))
    visitor = visit(motion="no-preference")
    visitor.set_table(["hasty"])
    page = visitor.page
    page.evaluate(NOTE_WHAT_IS_ADDED)
    visitor.press("Enter", "h")
    page.wait_for_selector(".hint .bars")
    assert page.locator(".table .odds").count()
    visitor.press("t", "Escape", "t", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft", "Enter", "c")
    assert {"card flier", "shout"} <= set(page.evaluate("added"))
    assert Record.load(visitor.download_record()).actions[:2] == (TAKE + 1, CALL)


def test_a_runs_name_stays_text(visit, server, tmp_path):
    (run := tmp_path / MARKUP).mkdir()
    for suffix in ".safetensors", ".json":
        shutil.copy(locate("champion-v1").with_suffix(suffix), run / f"model{suffix}")
    server.restart(str(run))
    visitor = visit("#/watch", size=PHONE)
    visitor.set_table([MARKUP, "counter"], person=False, memory="none")
    assert MARKUP in visitor.page.text_content(".seat[data-seat='0']")
    assert MARKUP in visitor.text(".warning")
    assert (visitor.page.locator("img").count(), visitor.fits_the_width()) == (0, True)
