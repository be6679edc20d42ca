"""A server, a browser, and a visitor who plays by tapping."""

import os
import random
import shutil
import threading
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

DESKTOP = {"width": 1280, "height": 800}
PHONE, SMALL_PHONE = {"width": 390, "height": 844}, {"width": 320, "height": 568}
# The page waits for the person when one of these is on it.
WAITING = ".prompt .button"
# The page's waits are skipped, and their lengths noted. While `stopped` is a list, they wait in it.
HURRY = """
const wait = setTimeout;
Object.assign(window, { waits: [], stopped: null });
window.setTimeout = (act, time) => {
    waits.push(time);
    if (stopped) stopped.push(act);
    else wait(act);
};
"""
# By name, the middle of each thing that moves the game on.
_OFFERED_SPOTS = """() => Object.fromEntries(
    [...document.querySelectorAll(".place:enabled:not(.chosen), .prompt:not(.over) .button:not([name=hint])")]
        .map((offered) => {
            const { x, y, width, height } = offered.getBoundingClientRect();
            const name = offered.dataset.place ?? offered.dataset.move ?? offered.name;
            return [name, [x + width / 2, y + height / 2]];
        }))"""


def give_up(reason):
    if os.environ.get("TSAP_REQUIRE_BROWSER") == "1":
        pytest.fail(reason)
    pytest.skip(reason)


@contextmanager
def chromium():
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        give_up("the browser tests need Playwright: pip install playwright")
    with sync_playwright() as playwright:
        # The headless shell has no interface of its own to draw, which halves the cost of a page.
        installed = map(shutil.which, ("chromium-headless-shell", "chromium", "chromium-browser"))
        candidates = [*installed, playwright.chromium.executable_path]
        found = [path for path in candidates if path and Path(path).exists()]
        if not found:
            give_up("the browser tests need Chromium: install it, or run `playwright install chromium`")
        browser = playwright.chromium.launch(executable_path=found[0], args=["--disable-gpu"])
        yield browser
        browser.close()


class Server:
    """One listening server. Each `restart` forgets its games, and deals the same ones again."""

    def __init__(self):
        from tsap_agents._web.server import listen, server_on

        self._listener = listen(0)
        self._server = server_on(self._listener, self._api())
        self.address = f"http://127.0.0.1:{self._listener.getsockname()[1]}/"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def restart(self, *runs, **rules):
        from tsap_agents._web.server import make_app

        self._server.app = make_app(self._api(*runs, **rules))

    def close(self):
        self._server.shutdown()
        self._listener.close()

    @staticmethod
    def _api(*runs, **rules):
        from tsap_agents._web.api import Api
        from tsap_agents._web.offer import Offer
        from tsap_env import Rules

        return Api(Offer(runs, Rules(**rules)), seed=1)


class Held(NamedTuple):
    pattern: str
    routes: list


class Visitor:
    """A page that notes its console's complaints and all that it is sent."""

    def __init__(self, browser, address, path="", language="en", size=DESKTOP, motion="reduce"):
        self.address, self.complaints, self.responses = address, [], []
        context = browser.new_context(viewport=size, locale=language, reduced_motion=motion)
        self.page = page = context.new_page()
        page.set_default_timeout(180_000)  # A first request may wait for the engine to compile.
        page.on(
            "console", lambda line: line.type in ("error", "warning") and self.complaints.append(line.text)
        )
        page.on("pageerror", lambda error: self.complaints.append(str(error)))
        page.on("response", lambda response: self.responses.append(response))
        self._chance = random.Random(0)
        page.add_init_script(HURRY)
        page.goto(address + path)

    def set_table(self, agents, person=True, **choices):
        page = self.page
        page.check(f"[name=players][value='{len(agents) + person}']")
        for chair, agent in enumerate(agents):
            page.select_option(f"[name=agent-{chair}]", agent)
        for name, value in choices.items():
            if value is True:
                page.check(f"[name={name}]")
            else:
                page.select_option(f"[name={name}]", value)
        page.click("[name=start]")
        page.wait_for_selector(WAITING)

    def tap_once(self):
        """Any tap that the page offers, but a call only now and then. False once the game is over."""
        self.page.wait_for_selector(WAITING)
        spots = self.page.evaluate(_OFFERED_SPOTS)
        if self._chance.random() < 0.4:
            spots.pop("call", None)
        if not spots:
            return False
        draws = "deck" in spots and self._chance.random() < 0.7
        self.page.mouse.click(*spots["deck" if draws else self._chance.choice(list(spots))])
        return True

    def press(self, *keys):
        """Each when the page waits for the person."""
        for key in keys:
            self.page.wait_for_selector(WAITING)
            self.page.keyboard.press(key)
        self.page.wait_for_selector(WAITING)

    def open_record(self, path):
        self.page.click("nav a[href='#/watch']")
        self.page.set_input_files("[name=record]", path)
        self.page.wait_for_selector(".mind")

    def give_up(self):
        self.page.click("[name=leave]")
        self.page.click("dialog [name=yes]")
        self.page.wait_for_selector(".prompt.over")

    def hold(self, pattern):
        """Keep such requests from the server until `release`."""
        held = Held(pattern, [])
        self.page.route(pattern, lambda route: held.routes.append(route))
        return held

    def release(self, held, count=1):
        """Wait until so many requests are held, and let them go."""
        while len(held.routes) < count:
            self.page.wait_for_timeout(10)
        for route in held.routes:
            route.continue_()
        self.page.unroute(held.pattern)

    @contextmanager
    def time_standing_still(self):
        """None of the page's waits ends in here, so two taps are as quick as a double tap."""
        self.page.evaluate("new Promise((resolve) => setTimeout(resolve)).then(() => (stopped = []))")
        yield
        self.page.evaluate("() => { const due = stopped; stopped = null; due.forEach((act) => act()); }")

    def middle_of(self, selector):
        box = self.page.locator(selector).bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def move_at(self, spot):
        script = "([x, y]) => document.elementFromPoint(x, y).closest('button').dataset.move"
        return self.page.evaluate(script, spot)

    def forgive_failed_requests(self):
        self.complaints[:] = [line for line in self.complaints if "Failed to load resource" not in line]

    def text(self, selector):
        return self.page.inner_text(selector)

    def faces(self, seat):
        places = self.page.locator(f"[data-place^='{seat}:']")
        return places.evaluate_all("all => all.map((place) => place.dataset.face)")

    def fits_the_width(self):
        return self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    def out_of_sight(self, selector):
        """Those of these elements that are not wholly in the window, or have another on top of them."""
        return self.page.locator(selector).evaluate_all(
            """(all) => all.filter((one) => {
                const { left, top, right, bottom } = one.getBoundingClientRect();
                const front = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
                const fits = left >= 0 && top >= 0 && right <= innerWidth + 1 && bottom <= innerHeight + 1;
                return one.checkVisibility({ visibilityProperty: true }) && !(fits && one.contains(front));
            }).map((one) => one.outerHTML.slice(0, 90))"""
        )

    def download_record(self):
        with self.page.expect_download() as download:
            self.page.click("[name=download]")
        return Path(download.value.path())
