"""`tsap tournament`."""

import json
import math
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path

from tsap_agents._cli.agents import AGENT_OPTIONS, AN_AGENT, GAME_OPTIONS, conditions_in, load_agent
from tsap_agents._cli.console import print_json, print_table
from tsap_agents._cli.options import EXECUTOR_OPTIONS, JSON_OPTION, Option, Settings, only, required
from tsap_agents._evaluation.evaluate import DEFAULT_GAMES
from tsap_agents._evaluation.tournament import Tournament, standings, tournament
from tsap_agents._support.executors import open_executor
from tsap_agents._support.folders import claimed
from tsap_agents._support.readers import names

OPTIONS = {
    "agents": f"two or more, each {AN_AGENT}",
    "labels": Option("a name for each agent, with commas, in place of its own", names),
    "games": f"for each pair (default: {DEFAULT_GAMES})",
    "memory": "the memory of every seat: perfect, forget:P or none (default: the agents' own, else perfect)",
    **AGENT_OPTIONS,
    "out": "a new folder for the tables as CSV and the heat map",
    **JSON_OPTION,
    **EXECUTOR_OPTIONS,
    "seed": "chooses the deals (default: 0)",
    **GAME_OPTIONS,
}


def run(settings: Settings) -> int:
    entrants = required(settings, "agents", "tsap tournament counter champion")
    conditions = conditions_in(settings, entrants)
    agents = [load_agent(name, settings, conditions) for name in entrants]
    options = only(settings, "games", "seed", "labels", "correct_luck")
    with (
        claimed(Path(settings["out"]).expanduser()) if "out" in settings else nullcontext(),
        open_executor(**only(settings, *EXECUTOR_OPTIONS)) as executor,
    ):
        try:
            result = tournament(
                agents, conditions.rules, memory=conditions.memory, executor=executor, **options
            )
        except BaseException as error:
            if hasattr(error, "tournament"):
                _report(error.tournament, settings)
            raise
        _report(result, settings)
    return int(any(math.isnan(share) for row in result.win_share for share in row))


def _report(result: Tournament, settings: Settings) -> None:
    try:
        if settings.get("json"):  # JSON has no NaN.
            print_json(json.loads(json.dumps(asdict(result)), parse_constant=lambda _: None))
        else:
            caption, header, rows = standings(result)
            print(caption)
            print_table(header, rows)
    finally:  # A closed pipe must not cost the files.
        if "out" in settings:
            result.save(settings["out"])
