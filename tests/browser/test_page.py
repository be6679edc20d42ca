"""The page of `tsap serve`, in Chromium."""

import re
import shutil

import pytest
from browsing import DESKTOP, PHONE, WAITING, serving

from helpers import CALL
from leaks import check_no_leak
from tsap_agents._players.names import locate
from tsap_env import Game, Record

pytestmark = pytest.mark.browser
MARKUP = "<img src=x onerror=alert(1)> & {who}"


@pytest.mark.parametrize(
    ("language", "size", "length"),
    [("en", DESKTOP, "0"), ("ru", PHONE, "0"), ("ru", DESKTOP, "3"), ("en", PHONE, "3")],
    ids=["desktop round", "phone round", "desktop match", "phone match"],
)
def test_a_game_is_played_to_its_end_and_leaks_nothing(visit, language, size, length):
    visitor, is_match = visit(language=language, size=size), length != "0"
    rivals = (
        ["champion"]
        if is_match == (size == DESKTOP)
        else ["counter", "hasty", "champion", "random", "threshold"]
    )
    visitor.set_table(rivals, length=length, **{"open": True} if is_match and language == "ru" else {})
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


def test_a_late_call_is_chosen_told_and_kept_to(visit):
    visitor = visit(size=PHONE)
    visitor.set_table(["hasty"], call="3")
    assert "before their turn 3" in visitor.page.inner_text(".sheet")
    while visitor.tap_once():
        pass
    record = Record.load(visitor.download_record())
    assert record.replay(record.actions.index(CALL)).view(0).turn == 2


def test_a_round_is_played_by_keyboard_with_animations(visit):
    visitor = visit(motion="no-preference", hurried=False)
    visitor.set_table(["hasty"])
    page = visitor.page
    page.keyboard.press("Enter")
    page.wait_for_selector(".place:enabled")
    page.keyboard.press("h")
    page.wait_for_selector(".hint .bars")
    assert page.locator(".table .odds").count()
    for key in "t", "Escape", "t", "ArrowRight", "ArrowRight", "ArrowLeft", "2":
        page.keyboard.press(key)
    page.wait_for_selector(".flier", state="attached")
    page.wait_for_selector("[data-move=call]")
    page.keyboard.press("c")
    page.wait_for_selector(".shout", state="attached")
    page.emulate_media(reduced_motion="reduce")
    page.wait_for_selector(".prompt.over")
    assert Record.load(visitor.download_record()).actions[:2] == (2, CALL)


def test_a_runs_name_stays_text(visit, tmp_path):
    (run := tmp_path / MARKUP).mkdir()
    for suffix in ".safetensors", ".json":
        shutil.copy(locate("champion-v1").with_suffix(suffix), run / f"model{suffix}")
    with serving(str(run)) as address:
        visitor = visit(address, size=PHONE)
        visitor.page.click("nav a[href='#/watch']")
        visitor.page.wait_for_selector("[name=memory]")
        visitor.set_table([MARKUP, "counter"], person=False, memory="none")
        assert MARKUP in visitor.page.text_content(".seat[data-seat='0']")
        assert MARKUP in visitor.page.inner_text(".warning")
        assert (visitor.page.locator("img").count(), visitor.fits_the_width()) == (0, True)


def test_a_damaged_record_and_a_lost_game_are_explained(visit):
    visitor = visit(language="ru")
    page = visitor.page
    page.click("nav a[href='#/watch']")
    page.set_input_files("[name=record]", {"name": "a.json", "mimeType": "application/json", "buffer": b"{"})
    assert "Не удалось открыть запись" in page.inner_text(".toast")
    record = Record.of(Game()).to_json()
    for damaged, says in (
        (record.replace("[]", "[15]"), "нарушает правила"),
        (record.replace('"seed": 0', '"seed": 1'), "сумма"),
    ):
        page.click(".toast")
        page.set_input_files(
            "[name=record]", {"name": "a.json", "mimeType": "text/json", "buffer": damaged.encode()}
        )
        assert says in page.inner_text(".toast")
        assert not re.search("[a-z]", page.inner_text(".toast"))
    page.goto(f"{visitor.address}#/play/lost")
    assert "уже закрыта" in page.inner_text("div.notice")
    page.click("[name=rules]")
    assert "Возьми 2" in page.inner_text("dialog")
    assert [re.search(r"status of (\d+)", line)[1] for line in visitor.complaints] == ["400"] * 3 + ["404"]
    visitor.complaints.clear()
