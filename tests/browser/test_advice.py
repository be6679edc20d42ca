"""Advice for a game with real cards."""

import re
from itertools import count, groupby, zip_longest

import pytest

import tsap_agents
from browser.browsing import SMALL_PHONE
from tsap_env import Game, Record, Rules, decode_action, text

pytestmark = [pytest.mark.browser, pytest.mark.slow]
CARDS = [*"0123456789", "Swap", "Peek", "Take 2"]


def wait_for_the_server(visitor):
    """Checked at every frame, which is quicker than `wait_for_selector` with its growing pauses."""
    visitor.page.wait_for_function("() => document.querySelector('.entry[aria-busy=false]') !== null")


def start(visit, players=2, **options):
    visitor = visit("#/advice", **options)
    visitor.page.check(f"[name=players][value='{players}']")
    visitor.page.click("[name=start]")
    wait_for_the_server(visitor)
    return visitor


def tap(visitor, *answers):
    """Each button must be in sight, and large enough for a finger."""
    for answer in answers:
        box = visitor.page.locator(f"[data-answer='{answer}']").bounding_box()
        assert min(box["width"], box["height"]) >= 44
        assert visitor.out_of_sight(".answers .button") == []
        visitor.page.mouse.click(box["x"] + 22, box["y"] + 22)
        wait_for_the_server(visitor)


def type_in(visitor, *entries):
    for entry in entries:
        visitor.page.fill("[name=entry]", entry)
        visitor.page.keyboard.press("Enter")
        wait_for_the_server(visitor)


def entered(visitor):
    return visitor.page.text_content("pre")


def telling_round():
    """The record of a short round in which the search, in seat 1, overrules the champion."""
    search, champion, rival = map(tsap_agents.load, ("champion-search", "champion", "counter"))
    for seed in count():
        game, overrules = Game(seed=seed), False
        while not game.done:
            action = game.ask(search if game.player == 1 else rival)
            overrules |= game.player == 1 and action != game.ask(champion)
            game.step(action)
        has_usual_turn = re.search("Ryzhik: keep.*\nRyzhik: end", text.transcript(game, 1))
        if overrules and has_usual_turn and len(Record.of(game).actions) < 20:
            return Record.of(game)


def catch_up(visitor, game):
    """Tap in what seat 1 has seen of a game since the last call. Returns the number of taps."""
    seen = [line for line in text.transcript(game, 1).splitlines() if line != "Ryzhik: draw"]
    for taps in count():
        lines = entered(visitor).splitlines()
        if lines == seen:
            return taps
        line, begun = next(pair for pair in zip_longest(seen, lines, fillvalue="") if pair[0] != pair[1])
        value = re.search(r"Take 2|Swap|Peek|\d", line.removeprefix(begun))
        match visitor.page.get_attribute(".answers", "data-kind"):
            case "move":
                tap(visitor, line.split()[1])
            case "slot":
                tap(visitor, int(value[0]) - 1)
            case _:
                tap(visitor, CARDS.index(value[0]))


def test_a_round_tapped_in_on_a_phone_gets_the_moves_of_the_champion_with_search(visit):
    record, visitor = telling_round(), start(visit, size=SMALL_PHONE)
    page, game = visitor.page, record.replay(0)
    tap(visitor, 1)  # Ryzhik moves first.
    catch_up(visitor, game)
    rivals_turns = set()
    for mover, actions in groupby(record.actions, lambda _: game.player):
        kinds, taps = (), 0
        for action in actions:
            if mover == 1:
                best = page.locator(".ranking .button").first
                assert int(best.get_attribute("data-action")) == action
                chances = [int(chance[:-1]) for chance in page.locator(".ranking b").all_inner_texts()]
                assert (len(chances), chances) == (len(game.legal_actions()), sorted(chances, reverse=True))
                assert visitor.out_of_sight(".ranking li:first-child") == []
                best.click()
                wait_for_the_server(visitor)
            game.step(action)
            kinds, taps = (*kinds, decode_action(action).kind), taps + catch_up(visitor, game)
        if mover == 0 and kinds == ("draw", "keep", "end"):
            rivals_turns.add(taps)
    assert max(rivals_turns) <= 4
    assert page.locator(".seat .score").all_inner_texts() == list(map(str, game.totals))
    assert re.fullmatch(r"The game is over\. .*win.*", visitor.text(".asked"))


def test_an_impossible_entry_is_refused_with_its_reason_and_nothing_is_lost(visit):
    visitor = start(visit)
    page = visitor.page
    type_in(visitor, "Ryzhik", "3 3", "3", "discard 3", "end", "draw 3", "discard", "end", "keep 1")
    before = entered(visitor)
    assert page.get_attribute("[data-impossible]", "data-answer") == "3"
    tap(visitor, 3)
    assert "Not entered: no 3 is left" in visitor.text(".toast")
    type_in(visitor, "<b>oops")
    assert "is not a card" in visitor.text(".toast")

    page.reload()
    wait_for_the_server(visitor)
    assert (entered(visitor), page.input_value("[name=entry]")) == (before, "<b>oops")
    assert (visitor.text(".last"), visitor.faces(1)) == ("Ryzhik: keep 1", ["3", "back", "back", "3"])
    page.click("[name=language]")
    page.wait_for_selector(".asked:text('сброс')")
    tap(visitor, 3)
    assert re.fullmatch("Не записано: карты 3 [^a-z]+", visitor.text(".toast"))

    page.route("**/api/**", lambda route: route.abort())
    tap(visitor, 7)
    assert ("не отвечает" in visitor.text(".toast"), entered(visitor)) == (True, before)
    assert visitor.download_record().read_text("utf-8") == before
    page.unroute("**/api/**")
    page.click("[name=undo]")
    page.wait_for_selector(".last:text('you: end')")
    type_in(visitor, "Отмена")
    assert visitor.text(".last") == "you: discard 3"
    visitor.forgive_failed_requests()


def test_a_double_tap_enters_one_answer_and_the_keyboard_keeps_its_place(visit):
    visitor = start(visit)
    page = visitor.page
    page.press("[data-answer='0']", "Enter")
    page.wait_for_selector(".asked:focus")
    page.keyboard.press("Tab")
    page.wait_for_selector("[data-kind=card] [data-answer='0']:focus")
    with visitor.time_standing_still():
        spot = visitor.middle_of("[data-answer='5']")
        for _ in range(2):
            page.mouse.click(*spot)
            wait_for_the_server(visitor)
    assert visitor.text(".last") == "you: see 5"


def test_a_saved_transcript_opens_again_but_replaces_a_game_only_after_a_question(visit, tmp_path):
    visitor = visit("#/advice", language="ru", size=SMALL_PHONE)
    page = visitor.page
    page.check("[name=players][value='6']")
    page.check("[name=open]")
    page.click("[name=start]")
    wait_for_the_server(visitor)
    tap(visitor, 0)
    saved = visitor.download_record()
    assert text.question(saved.read_text("utf-8")).rules == Rules(players=6, open_cards=True)

    def open_file(content):
        page.set_input_files("[name=record]", {"name": "a.txt", "mimeType": "text/plain", "buffer": content})

    typed = "players: 6\nYOU first\nyou see 9 2\npile 4\nyou draw swap\n"
    page.click("[name=new]")
    open_file(b"")
    assert "нет текста" in visitor.text(".toast")
    open_file(b"you: first\nyou: call")
    assert "строка 2" in visitor.text(".toast")
    for answer, expected in ("no", saved.read_text("utf-8")), ("yes", typed):
        page.goto(f"{visitor.address}#/advice/new")
        open_file(typed.replace("\n", "\r\n").encode("utf-16"))
        page.click(f"dialog [name={answer}]")
        wait_for_the_server(visitor)
        assert entered(visitor) == expected
    page.wait_for_selector(".ranking")
    assert (page.locator(".ranking li").count(), visitor.fits_the_width()) == (1 + 5 * 4 * 4, True)
    for size in SMALL_PHONE, {"width": 568, "height": 320}:
        page.set_viewport_size(size)
        assert visitor.out_of_sight("nav > *, .ranking li:first-child") == []
    visitor.forgive_failed_requests()
