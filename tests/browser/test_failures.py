"""Every failure says why, in both languages."""

import re

import pytest

from browser.browsing import SMALL_PHONE
from helpers import DRAW, play
from tsap_agents._web.reviews import Reviewer
from tsap_env import Game, Record

pytestmark = [pytest.mark.browser, pytest.mark.slow]
PICTURE = b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"


def test_a_file_that_does_not_open_and_a_lost_game_are_explained_in_both_languages(visit):
    record = Record.of(Game()).to_json().encode()
    files = [
        (PICTURE, "not the record of a game", "не является записью"),
        (record[:60], "damaged", "файл записи повреждён (это не "),
        (record.replace(b"[]", b"[15]"), "illegal", "нарушает правила"),
        (record.replace(b'"seed": 0', b'"seed": 1'), "checksum", "контрольная сумма"),
    ]
    visitor = visit("#/watch")
    page = visitor.page

    def refusal(content):
        page.set_input_files("[name=record]", {"name": "a.json", "mimeType": "text/json", "buffer": content})
        return visitor.text(".toast")

    for content, english, _ in files:
        assert english in refusal(content)
    assert "damaged" not in refusal(PICTURE)
    page.click("[name=language]")
    for content, _, russian in files:
        said = refusal(content)
        assert (russian in said, said.count("запис"), re.search("[a-z]", said)) == (True, 1, None)
    page.goto(f"{visitor.address}#/play/lost")
    assert "уже закрыта" in visitor.text("div.notice")
    page.click("[name=rules]")
    assert "Возьми 2" in visitor.text("dialog")
    visitor.forgive_failed_requests()


def test_a_refused_table_gives_its_reason_in_both_languages(visit, server, run_for_two):
    server.restart(str(run_for_two))
    visitor = visit(language="ru")
    page = visitor.page
    page.check("[name=players][value='3']")
    page.select_option("[name=agent-1]", run_for_two.name)
    page.click("[name=start]")
    assert "duel играет только при числе игроков 2, а здесь их 3" in visitor.text(".toast")
    page.click("[name=language]")
    page.click("[name=start]")
    assert "duel plays only at a table of 2 players, not of 3" in visitor.text(".toast")
    visitor.forgive_failed_requests()


def test_each_request_to_a_stopped_server_says_so_and_leaves_the_game_on_screen(visit, saved):
    visitor = visit(size=SMALL_PHONE)
    page = visitor.page
    visitor.open_record(saved(play(Game(), DRAW)))
    page.route("**/api/**", lambda route: route.abort())
    page.click("[name=download]")
    assert "does not answer" in visitor.text(".toast")
    assert visitor.out_of_sight(".toast") == []
    page.click(".toast")
    page.select_option("[name=view]", "1")
    assert "does not answer" in visitor.text(".toast")
    assert (page.input_value("[name=view]"), "back" in visitor.faces(0)) == ("referee", False)
    visitor.forgive_failed_requests()


def test_a_review_that_fails_says_why_and_can_be_tried_again(visit, saved, monkeypatch):
    def fail(*_):
        raise MemoryError("no room")

    visitor = visit()
    visitor.open_record(saved(play(Game(), DRAW)))
    with monkeypatch.context() as patch:
        patch.setattr(Reviewer, "grade_round", fail)
        visitor.page.click("[name=review]")
        assert re.search("server has failed.*no room", visitor.text(".toast"))
    visitor.page.click("[name=retry]")
    visitor.page.wait_for_selector(".ledger")
    assert visitor.page.locator(".toast").count() == 0
    visitor.forgive_failed_requests()
