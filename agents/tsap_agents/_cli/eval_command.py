"""`tsap eval`."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from tsap_agents._cli.console import interval, print_json, print_table
from tsap_agents._cli.options import JSON_OPTION, RULE_OPTIONS, Settings, only, required, shared
from tsap_agents._evaluation.evaluate import DEFAULT_GAMES, Evaluation, evaluate
from tsap_agents._players.loading import load
from tsap_agents._support.csv import write_csv
from tsap_agents._support.folders import new_file
from tsap_agents._training.settings import rules_from
from tsap_env._support.files import write_atomically
from tsap_env._support.seeds import derive_seed
from tsap_env.bots import NAMES as BOT_NAMES

OPTIONS = {
    "agent": "a baseline, champion, recurrent, or the path of a run or checkpoint",
    "against": "an opponent, or one for each other seat with commas (default: each baseline in turn)",
    "games": f"rounded up to whole deals (default: {DEFAULT_GAMES}); search gets fewer unless it is named",
    "sample": "the agent draws its actions from its policy, and does not take the likeliest",
    "trust_pickle": "open a Stable-Baselines3 .zip, which can run any code",
    "out": "a new file for the results, as CSV or, if it ends in .json, JSON",
    **JSON_OPTION,
    **shared("seed", "memory", "opponent_memory"),
    **RULE_OPTIONS,
}
_SEARCH_SLOWDOWN = 50


def run(settings: Settings) -> None:
    rules, seed, games = rules_from(settings), settings.get("seed", 0), settings.get("games", DEFAULT_GAMES)
    out = new_file(Path(settings["out"])) if "out" in settings else None
    name = required(settings, "agent", "tsap eval champion")
    trust = only(settings, "trust_pickle")
    agent = load(
        name, rules, seed, memory=settings.get("memory", "perfect"), **trust, **only(settings, "sample")
    )
    options = only(settings, "seed", "memory", "opponent_memory")
    if "against" in settings:
        memory, rival_seed = settings.get("opponent_memory", "perfect"), derive_seed(seed, "opponents")
        rivals = {name: load(name, rules, rival_seed, memory=memory, **trust) for name in settings["against"]}
        lineup = [rivals[name] for name in settings["against"]]
        results = [evaluate(agent, lineup, rules, games=games, **options)]
    else:
        fewer = max(games // (_SEARCH_SLOWDOWN * (rules.players - 1) ** 2), 1)
        results = [
            evaluate(agent, bot, rules, games=fewer if bot == "search" else games, **options)
            for bot in BOT_NAMES
        ]

    rows = [asdict(result) for result in results]
    document = rows[0] if "against" in settings else {"agent": repr(agent), "results": rows}
    if settings.get("json"):
        print_json(document)
    else:
        print_evaluations(results)
    if out is not None and out.suffix.lower() == ".json":
        write_atomically(out, json.dumps(document) + "\n")
    elif out is not None:
        write_csv(out, rows)


def print_evaluations(results: Sequence[Evaluation]) -> None:
    players = results[0].players
    print(f"{results[0].agent} at a table of {players}, where a fair share is {1 / players:.1%}")
    print_table(
        ["against", "games", "win share", "95% interval", "score", "calls", "right", "on turn"],
        [
            [
                result.against,
                f"{result.games:,}",
                f"{result.win_share:.2%}",
                interval(result.ci_low, result.ci_high),
                f"{result.mean_score:.2f}",
                f"{result.call_rate:.1%}",
                "-" if result.call_accuracy is None else f"{result.call_accuracy:.1%}",
                "-" if result.mean_call_turn is None else f"{result.mean_call_turn:.2f}",
            ]
            for result in results
        ],
    )
