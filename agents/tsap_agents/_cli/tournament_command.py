"""`tsap tournament`."""

from dataclasses import asdict
from pathlib import Path

from tsap_agents._cli.console import print_json, print_table
from tsap_agents._cli.options import (
    EXECUTOR_OPTIONS,
    JSON_OPTION,
    RULE_OPTIONS,
    Settings,
    only,
    required,
    shared,
)
from tsap_agents._evaluation.evaluate import DEFAULT_GAMES
from tsap_agents._players.loading import load
from tsap_agents._support.executors import open_executor
from tsap_agents._support.folders import require_empty
from tsap_agents._training.settings import rules_from

OPTIONS = {
    "agents": "two or more: baselines, champion, recurrent, or paths of runs or checkpoints",
    "games": f"for each pair (default: {DEFAULT_GAMES})",
    "memory": "the memory of every seat: perfect, forget:P or none (default: perfect)",
    "trust_pickle": "open Stable-Baselines3 .zip files, which can run any code",
    "out": "a new folder for the tables as CSV and the heat map",
    **JSON_OPTION,
    **EXECUTOR_OPTIONS,
    **shared("seed"),
    **RULE_OPTIONS,
}


def run(settings: Settings) -> None:
    from tsap_agents._evaluation.tournament import tournament

    rules = rules_from(settings)
    if "out" in settings:
        require_empty(Path(settings["out"]))
    loading: Settings = {"memory": "perfect"} | only(settings, "seed", "memory", "trust_pickle")
    agents = [
        load(name, rules, **loading)
        for name in required(settings, "agents", "tsap tournament counter champion")
    ]
    with open_executor(**only(settings, *EXECUTOR_OPTIONS)) as executor:
        result = tournament(agents, rules, executor=executor, **only(settings, "games", "seed", "memory"))
    if settings.get("json"):
        print_json(asdict(result))
    else:
        print(f"Win share of each row against each column, on {result.games:,} games a pair")
        ratings = zip(
            result.agents, result.win_share, result.rating, result.rating_low, result.rating_high, strict=True
        )
        print_table(
            ["", *result.agents, "Elo", "95% interval"],
            [
                [name, *(f"{share:.1%}" for share in shares), f"{rating:+.0f}", f"{low:+.0f} to {high:+.0f}"]
                for name, shares, rating, low, high in ratings
            ],
        )
    if "out" in settings:
        result.save(settings["out"])
