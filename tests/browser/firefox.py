"""The system's Firefox, driven through its built-in remote protocol, Marionette.

Playwright drives only its own build of Firefox, which no package manager has.
"""

import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

from browser.browsing import HURRY, WAITING, give_up

# WebDriver's codes for keys that type no character.
ENTER, TAB, ESCAPE, END, RIGHT, DOWN = "\ue006", "\ue004", "\ue00c", "\ue010", "\ue014", "\ue015"
PATIENCE = 60  # In seconds.


def until(condition):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "Firefox did not get there in time"
        time.sleep(0.02)
    return value


class Firefox:
    def __init__(self, stream, downloads):
        self._stream, self.downloads = stream, downloads
        self._receive()  # Its greeting.
        self.send("WebDriver:NewSession", timeouts={"implicit": PATIENCE * 1000})

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 0, command, parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error["message"]
        return result.get("value")

    def open(self, address):
        self.send("WebDriver:Navigate", url=address)
        self.evaluate(f"(() => {{ {HURRY} }})()")

    def evaluate(self, expression):
        return self.send("WebDriver:ExecuteScript", script=f"return {expression}", args=[])

    def wait_for(self, selector):
        """Returns the element's id."""
        (element,) = self.send("WebDriver:FindElement", using="css selector", value=selector).values()
        return element

    def text(self, selector):
        return self.send("WebDriver:GetElementText", id=self.wait_for(selector))

    def click(self, selector):
        self.send("WebDriver:ElementClick", id=self.wait_for(selector))

    def type_into(self, selector, text):
        self.send("WebDriver:ElementSendKeys", id=self.wait_for(selector), text=text)

    def press(self, *keys):
        """Each when the page waits for the person."""
        for key in keys:
            self.wait_for(WAITING)
            strokes = [{"type": "keyDown", "value": key}, {"type": "keyUp", "value": key}]
            self.send("WebDriver:PerformActions", actions=[{"type": "key", "id": "keys", "actions": strokes}])
        self.wait_for(WAITING)


@contextmanager
def firefox(folder):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        give_up("this test needs Firefox")
    profile, downloads = folder / "profile", folder / "downloads"
    profile.mkdir()
    downloads.mkdir()
    preferences = {
        "marionette.port": 0,
        "ui.prefersReducedMotion": 1,
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
        "dom.ipc.processPrelaunch.enabled": False,
        "fission.autostart": False,
    }
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in preferences.items()]
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            note = profile / "MarionetteActivePort"
            port = int(until(lambda: note.exists() and note.read_text()))
            with socket.create_connection(("127.0.0.1", port)) as link, link.makefile("rwb") as stream:
                yield Firefox(stream, downloads)
        finally:
            process.terminate()
