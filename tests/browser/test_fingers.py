"""The play screen as people use it: with double clicks, held keys, small phones and no animations."""

import pytest
from browsing import PHONE, serving

from helpers import DISCARD, DRAW, KEEP, PEEK, TAKE_TWO, stacked
from tsap_agents._web import games
from tsap_env import Record

pytestmark = pytest.mark.browser
SIZES = [(320, 568), (568, 320), (390, 844), (844, 390), (768, 1024), (1024, 560)]


@pytest.fixture
def deal(monkeypatch):
    """Have the server deal this game next. Returns it, to read what has been played."""

    def choose(game):
        monkeypatch.setattr(games, "Game", lambda *_: game)
        return game

    return choose


def played(game):
    return list(Record.of(game).actions)


def test_one_gesture_makes_at_most_one_move(visit, deal):
    game = deal(stacked([(1, 2, 3, 4), (9, 9, 9, 9)], 8, [TAKE_TWO, 5, 6]))
    visitor = visit(hurried=False)
    page = visitor.page
    visitor.set_table(["counter"])
    visitor.press("Enter")
    for _ in range(3):  # Held down, it repeats, and after Take 2 another draw is legal.
        page.keyboard.down("d")
        page.wait_for_selector("[data-move=end]")
    page.keyboard.up("d")
    page.dispatch_event("[data-move=end]", "click", {"detail": 2})  # The second click of a slow double click.
    visitor.press("d")
    assert played(game) == [DRAW, DRAW]

    # Two taps, which a touch screen reports as two single clicks. The page's clock stands still between them.
    box = page.locator("[data-move=discard]").bounding_box()
    spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.clock.install(time=0)
    page.clock.pause_at(60)
    page.mouse.click(*spot)
    page.wait_for_selector("[data-place=discards][data-face='5']")
    page.clock.run_for(300)
    page.mouse.click(*spot)
    page.clock.resume()
    page.wait_for_selector("[data-move=call]")
    assert (
        page.evaluate("([x, y]) => document.elementFromPoint(x, y).closest('button').dataset.move", spot)
        == "end"
    )
    visitor.press("d", "Numpad3")
    assert played(game) == [DRAW, DRAW, DISCARD, DRAW, KEEP + 2]


def test_rivals_move_one_at_a_time_at_the_persons_pace_with_reduced_motion(visit, deal):
    hands = [(1, 2, 3, 4), (9, 5, 5, 5), (9, 6, 6, 6), (9, 7, 7, 7)]
    deal(stacked(hands, 8, [PEEK, 0, 1, 2, 8, 8, 8, 8], earliest_call=3))
    visitor = visit()
    page = visitor.page
    visitor.set_table(["counter"] * 3)
    page.select_option("[name=pace]", "step")
    page.click("[name=ready]")
    visitor.press("d", "2")
    assert visitor.faces(0) == ["back", "2", "back", "back"]  # Though the turn has passed by itself.
    page.keyboard.down("Enter")
    for _ in range(3):  # The key is held.
        page.wait_for_selector(".caption:has-text('Ryzhik puts it into slot 1')")
        page.wait_for_selector("[name=continue]:focus")
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    assert page.get_attribute(".touched", "data-place") == "1:0"
    assert "Dymka" not in page.inner_text(".log")
    visitor.press("Enter")
    assert page.inner_text(".caption").startswith("Dymka")
    visitor.press("Enter")
    assert (page.inner_text(".caption")[:5], page.locator("[name=continue]").count()) == ("Murka", 0)

    page.select_option("[name=pace]", "slow")
    page.click("[data-place=deck]")
    page.evaluate("waits.length = 0")
    page.click("[data-move=discard]")
    page.wait_for_selector("[data-place=deck]:enabled")
    assert sum(wait > 2_000 for wait in page.evaluate("waits")) >= 2  # After each rival but the last.


def test_a_player_is_told_the_rules_in_force_a_last_turn_and_a_penalty(visit, deal):
    rules = {"wrong_call_penalty": 10, "max_turns": 9}
    deal(stacked([(0, 0, 1, 1), (5, 6, 7, 8)], 9, [9, 9, 9], open_cards=True, rounds=3, **rules))
    with serving(**rules) as address:
        visitor = visit(address, size=PHONE)
        page = visitor.page
        page.select_option("[name=call]", "6")
        page.click("[name=rules]")
        told = page.inner_text("dialog")
        assert all(rule in told for rule in ("their turn 6", "costs 10", "face down", "ends any extra moves"))
        page.keyboard.press("Escape")
        visitor.set_table(["hasty"], call="1")
        page.click("[name=rules]")
        told = page.inner_text("dialog")
        assert all(rule in told for rule in ("two face up", "rounds in this game: 3", "turn 9"))
        assert ("face down" in told, "their turn 6" in told) == (False, False)
        page.keyboard.press("Escape")
        visitor.press("d", "x")
        assert "last turn" not in page.inner_text(".prompt")
        visitor.press("e")
        assert "Your last turn" in page.inner_text(".prompt")
        visitor.press("d", "x")
        for part in ".seat[data-seat='1'] .score", ".sheet tbody", ".prompt":
            assert "26 + 10" in page.inner_text(part)

        deal(stacked([(0, 0, 1, 1), (5, 6, 7, 8)], 9, max_turns=1))
        page.click("nav a[href='#/']")
        visitor.set_table(["counter"])
        visitor.press("Enter")
        assert "Your last turn" in page.inner_text(".prompt")


@pytest.mark.parametrize("players", [2, 3, 5, 6])
def test_the_buttons_and_the_cards_are_in_sight_at_every_size(visit, deal, players):
    game = deal(stacked([(n,) * 4 for n in range(players)], 9, [TAKE_TWO], rounds=3))
    visitor = visit(language="ru")
    page = visitor.page

    def check(selector):
        for width, height in SIZES:
            page.set_viewport_size({"width": width, "height": height})
            page.evaluate("scrollTo(0, 0)")
            assert (visitor.out_of_sight(selector), visitor.fits_the_width()) == ([], True), (width, height)

    page.check(f"[name=players][value='{players}']")
    check("nav > *, [name=start]")
    visitor.set_table(["counter"] * (players - 1))
    visitor.press("Enter", "d")
    check("nav > *, .prompt .button, .place, .slot small")
    page.route("**/hint?", lambda route: route.abort())
    page.click("[name=hint]")
    page.wait_for_selector(".toast")
    check("nav > *, .prompt .button, .place:enabled, .toast")
    assert played(game) == [DRAW]
    assert ["ERR_FAILED" in line for line in visitor.complaints] == [True]
    visitor.complaints.clear()


def test_the_game_is_one_click_away_until_its_end_has_been_seen(visit, deal):
    visitor = visit(size=PHONE)
    page = visitor.page
    page.on("dialog", lambda dialog: dialog.accept())
    visitor.set_table(["counter"])
    page.click("[name=leave]")
    page.wait_for_selector(".prompt.over")
    given_up = page.url
    page.click("nav a[href='#/']")
    page.wait_for_selector("[name=start]")
    assert page.locator(".resume").count() == 0

    game = deal(stacked([(1, 2, 3, 4), (9, 9, 9, 9)], 8, [5, 0]))
    visitor.set_table(["counter"])
    page.select_option("[name=pace]", "step")
    page.click("[name=ready]")
    visitor.press("d", "x", "c")
    assert game.done  # On the server. The person has yet to see the cards shown.
    current = page.url
    for elsewhere in f"{visitor.address}#/watch", given_up, given_up.replace("play", "watch"):
        page.goto(elsewhere)
        page.wait_for_selector(".resume ~ nav")
        page.wait_for_selector(".screen")
        assert visitor.out_of_sight(".resume, nav > *") == []
        page.click(".resume")
        page.wait_for_selector("[name=continue]")
        assert (page.url, page.locator(".resume").count()) == (current, 0)
    page.click("[name=continue]")
    page.wait_for_selector(".prompt.over")
    page.click("nav a[href='#/']")
    page.wait_for_selector("[name=start]")
    assert page.locator(".resume").count() == 0
