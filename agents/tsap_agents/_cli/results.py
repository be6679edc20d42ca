"""Printing the results of `eval` and `compare`, and writing them to the files that were asked for."""

import json
from collections.abc import Sequence
from typing import Any

from tsap_agents._cli.console import print_table
from tsap_agents._cli.options import JSON_OPTION, Option, Settings, only
from tsap_agents._evaluation.duplicate import deals_for
from tsap_agents._evaluation.evaluate import DEFAULT_GAMES, Evaluation, table_of
from tsap_agents._support.csv import write_csv
from tsap_agents._support.folders import new_file
from tsap_agents._support.readers import path, wholes
from tsap_env._support.checks import whole_number
from tsap_env._support.files import write_atomically

OUTPUT_OPTIONS = {
    "out": "a new file for the results: JSON if its name ends in .json, else CSV",
    "per_game": Option("a new CSV file with a row for each game", path),
    "records": Option("games to save as game-N.json, by their numbers in the --per-game file", wholes),
    **JSON_OPTION,
}


class Outputs:
    """The files that were asked for. They are checked before the games, and again when they are written."""

    def __init__(self, settings: Settings, players: int, agents: int = 1) -> None:
        last = agents * deals_for(settings.get("games", DEFAULT_GAMES), players) * players - 1
        numbers = [whole_number("--records", number, 0, last) for number in settings.get("records", ())]
        self._records = {number: new_file(f"game-{number}.json") for number in numbers}
        self._files = {key: new_file(name) for key, name in only(settings, "out", "per_game").items()}
        paths = [*self._files.values(), *self._records.values()]
        if len({file.resolve() for file in paths}) < len(paths):
            raise ValueError("--out, --per-game and --records must write to different files")
        self.needs_games = bool(numbers) or "per_game" in settings

    def write(self, document: Any, rows: list[dict[str, Any]], result: Any) -> None:
        if "out" in self._files:
            out = new_file(self._files["out"])
            if out.suffix.lower() == ".json":
                write_atomically(out, json.dumps(document) + "\n")
            else:
                write_csv(out, rows)
        if "per_game" in self._files:
            result.per_game.save(new_file(self._files["per_game"]))
        for number, file in self._records.items():
            result.per_game.record(number).save(new_file(file))


def print_results(heading: str, names: Sequence[str], results: Sequence[Evaluation]) -> None:
    print_table(*table_of(heading, names, results))
    if results[0].luck is not None:
        print("The luck has been subtracted from the win share. That is worth `gain` times as many games.")
