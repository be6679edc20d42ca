"""Start `tsap serve` by the given command, play a round in Chromium, and stop it with Ctrl-C.

For checking an installed wheel: python tests/browser/check_installed.py PATH/TO/tsap
"""

import re
import signal
import subprocess
import sys

from browsing import Visitor, chromium


def heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell's background jobs inherit "ignore".


command = [*sys.argv[1:], "serve", "--port", "0", "--no-open"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c) as server:
    try:
        address = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))
        with chromium() as browser:
            visitor = Visitor(browser, address)
            visitor.set_table(["champion"])
            while visitor.tap_once():
                pass
            assert visitor.complaints == []
            print("The installed page played a round:", visitor.page.inner_text(".prompt.over p"))
    finally:
        server.send_signal(signal.SIGINT)
assert server.returncode == 0
