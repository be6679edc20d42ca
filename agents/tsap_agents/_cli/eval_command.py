"""`tsap eval`."""

from dataclasses import asdict
from typing import Any

from tsap_agents._cli.agents import (
    AGENT_OPTIONS,
    AN_AGENT,
    GAME_OPTIONS,
    MEMORY_OPTIONS,
    conditions_in,
    load_agent,
    load_rivals,
)
from tsap_agents._cli.console import print_json
from tsap_agents._cli.options import Settings, only, required
from tsap_agents._cli.results import OUTPUT_OPTIONS, Outputs, print_results
from tsap_agents._evaluation.evaluate import DEFAULT_GAMES, Evaluation, evaluate, table_in_words
from tsap_env.bots import NAMES as BOT_NAMES

OPTIONS = {
    "agent": AN_AGENT,
    "against": "an opponent, or one for each other seat with commas (default: each baseline in turn)",
    "games": f"rounded up to whole deals (default: {DEFAULT_GAMES}); search gets fewer unless it is named",
    "sample": "the agent draws its actions from its policy, and does not take the likeliest",
    "seed": "chooses the deals (default: 0)",
    **AGENT_OPTIONS,
    **OUTPUT_OPTIONS,
    **MEMORY_OPTIONS,
    **GAME_OPTIONS,
}
_SEARCH_SLOWDOWN = 50


def run(settings: Settings) -> None:
    name, games = required(settings, "agent", "tsap eval champion"), settings.get("games", DEFAULT_GAMES)
    if only(settings, "per_game", "records") and "against" not in settings:
        raise ValueError("--per-game and --records need the opponents named, as in --against counter")
    conditions = conditions_in(settings, [name], settings.get("against", ()))
    players = conditions.rules.players
    outputs, agent = Outputs(settings, players), load_agent(name, settings, conditions)
    if "against" in settings:
        matches: list[tuple[Any, int]] = [(load_rivals(settings["against"], settings, conditions), games)]
    else:
        fewer = max(games // (_SEARCH_SLOWDOWN * (players - 1) ** 2), 1)
        matches = [(bot, fewer if bot == "search" else games) for bot in BOT_NAMES]
    options = conditions._asdict() | only(settings, "seed", "correct_luck")
    results = []
    try:
        for against, count in matches:
            results.append(evaluate(agent, against, games=count, per_game=outputs.needs_games, **options))
    finally:  # Ctrl-C keeps the rows that are finished.
        if results:
            _report(results, outputs, settings)


def _report(results: list[Evaluation], outputs: Outputs, settings: Settings) -> None:
    first, rows = results[0], [asdict(result) for result in results]
    document = rows[0] if "against" in settings else {"agent": first.agent, "results": rows}
    try:  # A full disk must not cost the printed result, nor a closed pipe the files.
        if settings.get("json"):
            print_json(document)
        else:
            print(f"{first.agent} {table_in_words(first)}, where a fair share is {1 / first.players:.1%}")
            print_results("against", [result.against for result in results], results)
    finally:
        outputs.write(document, rows, first)
