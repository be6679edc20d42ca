"""`tsap replay`."""

from tsap_agents._cli.console import print_json
from tsap_agents._cli.language import LANG_OPTION, Words, speaking
from tsap_agents._cli.options import JSON_OPTION, Settings, required
from tsap_agents._support.folders import new_file
from tsap_env import Record
from tsap_env._support.files import write_atomically

OPTIONS = {
    "record": "a file saved by `tsap play --out`, `tsap serve` or `Record.save`",
    "seat": "show only what this seat saw (default: all, as the referee)",
    **LANG_OPTION,
    "out": "a new file: an animation if it ends in .gif, else the transcript",
    **JSON_OPTION,
}


@speaking
def run(settings: Settings, words: Words) -> None:
    record = Record.load(required(settings, "record", "tsap replay game.json"))
    view = settings.get("seat"), words.language
    out = new_file(settings["out"]) if "out" in settings else None
    if out is not None:
        is_gif = out.suffix.lower() == ".gif"
        write_atomically(out, record.gif(*view) if is_gif else record.transcript(*view) + "\n")
    if settings.get("json"):
        game, lines = record.replay(), record.transcript(*view).splitlines()
        print_json({"transcript": lines, "totals": game.totals, "win_shares": game.win_shares})
    else:
        print(record.transcript(*view) if out is None else words("terminal.wrote", path=settings["out"]))
