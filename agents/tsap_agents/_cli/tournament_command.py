"""`tsap tournament`."""

import json
import math
from dataclasses import asdict
from pathlib import Path

from tsap_agents._cli.console import print_json, print_table
from tsap_agents._cli.eval_command import AGENT_OPTIONS, AN_AGENT, load_agent
from tsap_agents._cli.options import (
    EXECUTOR_OPTIONS,
    JSON_OPTION,
    RULE_OPTIONS,
    Option,
    Settings,
    only,
    required,
    shared,
)
from tsap_agents._config.settings import rules_from
from tsap_agents._evaluation.evaluate import DEFAULT_GAMES
from tsap_agents._evaluation.tournament import Tournament, standings, tournament
from tsap_agents._support.executors import open_executor
from tsap_agents._support.folders import require_empty
from tsap_agents._support.readers import names

OPTIONS = {
    "agents": f"two or more, each {AN_AGENT}",
    "labels": Option("a name for each agent, with commas, in place of its own", names),
    "games": f"for each pair (default: {DEFAULT_GAMES})",
    "memory": "the memory of every seat: perfect, forget:P or none (default: perfect)",
    **AGENT_OPTIONS,
    "out": "a new folder for the tables as CSV and the heat map",
    **JSON_OPTION,
    **EXECUTOR_OPTIONS,
    **shared("seed"),
    **RULE_OPTIONS,
}


def run(settings: Settings) -> int:
    rules, entrants = rules_from(settings), required(settings, "agents", "tsap tournament counter champion")
    if "out" in settings:
        require_empty(Path(settings["out"]).expanduser())
    agents = [load_agent(name, settings, rules) for name in entrants]
    options = only(settings, "games", "seed", "memory", "labels", "correct_luck")
    with open_executor(**only(settings, *EXECUTOR_OPTIONS)) as executor:
        try:
            result = tournament(agents, rules, executor=executor, **options)
        except BaseException as error:
            if hasattr(error, "tournament"):
                _report(error.tournament, settings)
            raise
    _report(result, settings)
    return int(any(math.isnan(share) for row in result.win_share for share in row))


def _report(result: Tournament, settings: Settings) -> None:
    try:
        if settings.get("json"):  # NaN is no JSON.
            print_json(json.loads(json.dumps(asdict(result)), parse_constant=lambda _: None))
        else:
            caption, header, rows = standings(result)
            print(caption)
            print_table(header, rows)
    finally:  # A closed pipe must not cost the files.
        if "out" in settings:
            result.save(settings["out"])
