"""`tsap replay`."""

from pathlib import Path

from tsap_agents._cli.console import print_json
from tsap_agents._cli.options import JSON_OPTION, Settings, required
from tsap_agents._support.folders import new_file
from tsap_env import Record
from tsap_env._records.animation import animate
from tsap_env._support.files import write_atomically

OPTIONS = {
    "record": "a file saved by `tsap play --out` or `Record.save`",
    "seat": "show only what this seat saw (default: all, as the referee)",
    "lang": "en or ru (default: en)",
    "out": "a new file: an animation if it ends in .gif, else the transcript",
    **JSON_OPTION,
}


def run(settings: Settings) -> None:
    record = Record.load(required(settings, "record", "tsap replay game.json"))
    view = settings.get("seat"), settings.get("lang", "en")
    transcript = record.transcript(*view)
    if "out" in settings:
        out = new_file(Path(settings["out"]))
        write_atomically(out, animate(record, *view) if out.suffix.lower() == ".gif" else transcript + "\n")
    if settings.get("json"):
        game = record.replay()
        print_json(
            {"transcript": transcript.splitlines(), "totals": game.totals, "win_shares": game.win_shares}
        )
    else:
        print(f"Wrote {settings['out']}" if "out" in settings else transcript)
