"""A server, a browser, and a visitor who plays by tapping."""

import os
import random
import shutil
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
# The page waits for the person when one of these is on it.
WAITING = ".prompt .button"
# The page's short waits are skipped, and their lengths noted. A long one only takes an error away.
_HURRY = """
const wait = setTimeout;
window.waits = [];
window.setTimeout = (act, time) => (waits.push(time), wait(act, time < 5000 ? 0 : 1e9));
"""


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
        candidates = [
            playwright.chromium.executable_path,
            *map(shutil.which, ("chromium", "chromium-browser")),
        ]
        found = [path for path in candidates if path and Path(path).exists()]
        if not found:
            give_up("the browser tests need Chromium: install it, or run `playwright install chromium`")
        browser = playwright.chromium.launch(executable_path=found[0])
        yield browser
        browser.close()


@contextmanager
def serving(*runs, seed=1, **rules):
    from tsap_agents._web.api import Api
    from tsap_agents._web.offer import Offer
    from tsap_agents._web.server import listen, server_on
    from tsap_env import Rules

    with listen(0) as listener:
        server = server_on(listener, Api(Offer(runs, Rules(**rules)), seed))
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        server.shutdown()


class Visitor:
    """A page that notes its console's complaints and all that it is sent."""

    def __init__(self, browser, address, language="en", size=DESKTOP, motion="reduce", hurried=True):
        self.address, self.complaints, self.responses = address, [], []
        self.page = page = browser.new_context(
            viewport=size, locale=language, reduced_motion=motion
        ).new_page()
        page.set_default_timeout(120_000)
        page.on(
            "console", lambda line: line.type in ("error", "warning") and self.complaints.append(line.text)
        )
        page.on("pageerror", lambda error: self.complaints.append(str(error)))
        page.on("response", lambda response: self.responses.append(response))
        self._chance = random.Random(0)
        if hurried:
            page.add_init_script(_HURRY)
        page.goto(address)

    def set_table(self, agents, person=True, **choices):
        page = self.page
        page.check(f"[name=players][value='{len(agents) + person}']")
        for chair, agent in enumerate(agents):
            page.select_option(f"[name=agent-{chair}]", agent)
        for name, value in choices.items():
            page.set_checked(f"[name={name}]", value) if value is True else page.select_option(
                f"[name={name}]", value
            )
        page.click("[name=start]")
        page.wait_for_selector(WAITING)

    def tap_once(self):
        """Any tap that the page offers, but a call only now and then. False once the game is over."""
        self.page.wait_for_selector(WAITING)
        offered = self.page.evaluate(
            """() => [...document.querySelectorAll(".place:enabled:not(.chosen), .prompt .button")].flatMap(
                (one) => ["data-place", "data-move", "name"].filter((key) => one.hasAttribute(key))
                    .map((key) => `[${key}='${one.getAttribute(key)}']`))"""
        )
        taps = [
            one for one in offered if "hint" not in one and ("call" not in one or self._chance.random() < 0.6)
        ]
        if taps:
            draws = "[data-place='deck']" in taps and self._chance.random() < 0.7
            self.page.click("[data-place='deck']" if draws else self._chance.choice(taps))
        return bool(taps)

    def press(self, *keys):
        """Each when the page waits for the person."""
        for key in keys:
            self.page.wait_for_selector(WAITING)
            self.page.keyboard.press(key)
        self.page.wait_for_selector(WAITING)

    def open_record(self, path):
        self.page.click("nav a[href='#/watch']")
        self.page.set_input_files("[name=record]", path)
        self.page.wait_for_selector(".mind .bars")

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
            self.page.click("a[download]")
        return Path(download.value.path())
