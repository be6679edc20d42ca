"""`tsap eval`."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tsap_agents._cli.console import print_json, print_table
from tsap_agents._cli.options import (
    JSON_OPTION,
    RULE_OPTIONS,
    TRUST_OPTIONS,
    Option,
    Settings,
    only,
    required,
    shared,
)
from tsap_agents._config.settings import rules_from
from tsap_agents._evaluation.evaluate import DEFAULT_GAMES, Evaluation, evaluate, table_of
from tsap_agents._players.loading import load
from tsap_agents._players.names import NAMES
from tsap_agents._players.trust import trusting
from tsap_agents._support.csv import write_csv
from tsap_agents._support.folders import new_file
from tsap_agents._support.readers import path, switch, wholes
from tsap_env import Agent, Rules
from tsap_env._support.checks import whole_number
from tsap_env._support.files import write_atomically
from tsap_env._support.seeds import derive_seed
from tsap_env.bots import NAMES as BOT_NAMES

AN_AGENT = f"{', '.join(NAMES)}, the path of a run or checkpoint, or module:name"
AGENT_OPTIONS = {
    "correct_luck": Option("subtract the luck of the cards: the interval narrows, with no bias", switch),
    "network": Option("module:Class, for runs that were trained with a network of your own"),
    **TRUST_OPTIONS,
}
OUTPUT_OPTIONS = {
    "out": "a new file for the results, as CSV or, if it ends in .json, JSON",
    "per_game": Option("a new CSV file with a row for each game", path),
    "records": Option("games to save as game-N.json, by their numbers in the --per-game file", wholes),
    **JSON_OPTION,
}
OPTIONS = {
    "agent": AN_AGENT,
    "against": "an opponent, or one for each other seat with commas (default: each baseline in turn)",
    "games": f"rounded up to whole deals (default: {DEFAULT_GAMES}); search gets fewer unless it is named",
    "sample": "the agent draws its actions from its policy, and does not take the likeliest",
    **AGENT_OPTIONS,
    **OUTPUT_OPTIONS,
    **shared("seed", "memory", "opponent_memory"),
    **RULE_OPTIONS,
}
_SEARCH_SLOWDOWN = 50


class Outputs:
    """The files that were asked for. They are checked before the games and written after."""

    def __init__(self, settings: Settings, rules: Rules, agents: int = 1) -> None:
        deals = -(-settings.get("games", DEFAULT_GAMES) // rules.players)
        last = max(agents * deals * rules.players, 1) - 1
        numbers = [whole_number("--records", number, 0, last) for number in settings.get("records", ())]
        self._records = {number: new_file(f"game-{number}.json") for number in numbers}
        self._files = {key: new_file(name) for key, name in only(settings, "out", "per_game").items()}
        paths = [*self._files.values(), *self._records.values()]
        if len({one.resolve() for one in paths}) < len(paths):
            raise ValueError("--out, --per-game and --records must write to different files")
        self.needs_games = bool(numbers) or "per_game" in settings

    def write(self, document: Any, rows: list[dict[str, Any]], result: Any) -> None:
        out = self._files.get("out", Path())
        if out.suffix.lower() == ".json":
            write_atomically(out, json.dumps(document) + "\n")
        elif "out" in self._files:
            write_csv(out, rows)
        if "per_game" in self._files:
            result.per_game.save(self._files["per_game"])
        for number, file in self._records.items():
            result.per_game.record(number).save(file)


def load_agent(name: str, settings: Settings, rules: Rules) -> Agent:
    options: Settings = {"memory": "perfect"} | only(settings, "seed", "memory", "sample")
    return load(name, rules, **options, **only(settings, "network", *TRUST_OPTIONS))


def load_rivals(names: Sequence[str], settings: Settings, rules: Rules) -> list[Agent]:
    memory, seed = (
        settings.get("opponent_memory", "perfect"),
        derive_seed(settings.get("seed", 0), "opponents"),
    )
    with trusting(**only(settings, "network", *TRUST_OPTIONS)):
        rivals = {name: load(name, rules, seed, memory=memory) for name in dict.fromkeys(names)}
    return [rivals[name] for name in names]


def run(settings: Settings) -> None:
    rules, games = rules_from(settings), settings.get("games", DEFAULT_GAMES)
    name = required(settings, "agent", "tsap eval champion")
    if only(settings, "per_game", "records") and "against" not in settings:
        raise ValueError("--per-game and --records need the opponents named, as in --against counter")
    outputs, agent = Outputs(settings, rules), load_agent(name, settings, rules)
    options = only(settings, "seed", "memory", "opponent_memory", "correct_luck")
    if "against" in settings:
        rivals = load_rivals(settings["against"], settings, rules)
        matches: list[tuple[Any, int]] = [(rivals, games)]
    else:
        fewer = max(games // (_SEARCH_SLOWDOWN * (rules.players - 1) ** 2), 1)
        matches = [(bot, fewer if bot == "search" else games) for bot in BOT_NAMES]
    results = []
    try:
        for against, count in matches:
            results.append(
                evaluate(agent, against, rules, games=count, per_game=outputs.needs_games, **options)
            )
    finally:  # Ctrl-C keeps the rows that are finished.
        if results:
            _report(results, outputs, settings)


def _report(results: list[Evaluation], outputs: Outputs, settings: Settings) -> None:
    rows = [asdict(result) for result in results]
    document = rows[0] if "against" in settings else {"agent": results[0].agent, "results": rows}
    outputs.write(document, rows, results[0])
    if settings.get("json"):
        print_json(document)
    else:
        print_evaluations(results)


def print_evaluations(results: Sequence[Evaluation]) -> None:
    players = results[0].players
    print(f"{results[0].agent} at a table of {players}, where a fair share is {1 / players:.1%}")
    print_results("against", [result.against for result in results], results)


def print_results(heading: str, names: Sequence[str], results: Sequence[Evaluation]) -> None:
    print_table(*table_of(heading, names, results))
    if results[0].luck is not None:
        print("The win share has its luck taken off, which is worth `gain` times the games.")
