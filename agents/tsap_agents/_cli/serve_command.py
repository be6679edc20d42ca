"""`tsap serve`."""

import contextlib
import importlib.util
import os
import sys
import threading
import webbrowser

from tsap_agents._cli.language import announcing_compilation
from tsap_agents._cli.options import RULE_OPTIONS, TRUST_OPTIONS, Option, Settings, only
from tsap_agents._config.settings import rules_from
from tsap_agents._support.readers import switch, whole
from tsap_env import text
from tsap_env._support.checks import check_seed, whole_number

_HOUSE_RULES = "deck", "wrong_call_penalty", "max_turns", "earliest_call"

OPTIONS = {
    "agents": "your runs or checkpoints, to offer as rivals along with the built-in agents",
    "port": Option("the port on 127.0.0.1; 0 takes any free one (default: 8642)", whole),
    "open": Option("open the page in a browser (default: when run from a terminal with a display)", switch),
    "seed": "deal the same games at every start (default: new ones)",
    **only(RULE_OPTIONS, *_HOUSE_RULES),
    **TRUST_OPTIONS,
}


def _has_display() -> bool:
    """Without a display, `webbrowser` may start a text browser in this very terminal."""
    return sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())


def _say_compiling() -> None:
    print("Compiling the engine: the first start takes a minute or so.", flush=True)


def run(settings: Settings) -> None:
    if importlib.util.find_spec("flask") is None:
        raise ValueError("`tsap serve` needs the web extra: pip install 'tsap-env[web]'")
    from tsap_agents._web.api import Api
    from tsap_agents._web.games import LiveGame
    from tsap_agents._web.offer import CHAMPION, Offer
    from tsap_agents._web.server import HOST, listen, server_on

    seed = check_seed(settings["seed"]) if "seed" in settings else None
    port = whole_number("port", settings.get("port", 8642), 0, 65_535)
    with listen(port) as listener, announcing_compilation(_say_compiling):
        rules = rules_from(only(settings, *_HOUSE_RULES))
        offer = Offer(settings.get("agents", ()), rules, **only(settings, *TRUST_OPTIONS))
        # Compile now, not at the first click.
        LiveGame(offer, rules, [CHAMPION, None], 0, "perfect").hint()
        text.question("you: first")
        server = server_on(listener, Api(offer, seed))
        address = f"http://{HOST}:{listener.getsockname()[1]}/"
        print(f"The table is at {address} (Ctrl-C stops it)", flush=True)
        if settings.get("open", sys.stdout.isatty() and _has_display()):
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()
