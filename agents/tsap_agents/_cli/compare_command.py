"""`tsap compare`."""

import glob
import os
from dataclasses import asdict
from pathlib import Path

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
from tsap_agents._cli.options import Option, Settings, only
from tsap_agents._cli.results import OUTPUT_OPTIONS, Outputs, print_results
from tsap_agents._evaluation.compare import compare, labels_of, verdict_of
from tsap_agents._evaluation.evaluate import DEFAULT_GAMES, table_in_words
from tsap_agents._players.names import spelling
from tsap_agents._support.readers import names

OPTIONS = {
    "a": Option(f"{AN_AGENT}. For several runs, use commas or a quoted pattern: 'runs/wide-*'", names, "?"),
    "b": Option("the other side, in the same way", names, "?"),
    "against": "the opponent of both, or one for each other seat with commas (default: counter)",
    "games": f"for each agent, rounded up to whole deals (default: {DEFAULT_GAMES})",
    "sample": "both sides draw their actions from their policies, and do not take the likeliest",
    "seed": "chooses the deals (default: 0)",
    **AGENT_OPTIONS,
    **OUTPUT_OPTIONS,
    **MEMORY_OPTIONS,
    **GAME_OPTIONS,
}


def _expand(name: str) -> list[str]:
    pattern = os.path.expanduser(name)  # noqa: PTH111 (the spelling must stay)
    if os.path.exists(pattern) or glob.escape(name) == name:  # noqa: PTH110 (Path raises for a long name)
        return [name]
    if not (found := sorted(glob.glob(pattern))):  # noqa: PTH207 (the pattern may be absolute)
        raise ValueError(f"nothing matches {name}")
    return [spelling(Path(one)) for one in found]


def run(settings: Settings) -> None:
    if "b" not in settings or "a" not in settings:
        raise ValueError("name both sides, as in: tsap compare champion counter")
    names_a, names_b = ([found for name in settings[side] for found in _expand(name)] for side in "ab")
    against = settings.get("against", ["counter"])
    conditions = conditions_in(settings, names_a + names_b, against)
    outputs = Outputs(settings, conditions.rules.players, agents=len(names_a + names_b))
    a, b = ([load_agent(name, settings, conditions) for name in side] for side in (names_a, names_b))
    options = conditions._asdict() | only(settings, "games", "seed", "correct_luck")
    result = compare(
        a, b, load_rivals(against, settings, conditions), per_game=outputs.needs_games, **options
    )

    document, first = asdict(result), result.a[0]
    gap = {
        "difference": result.difference,
        "difference_low": result.ci_low,
        "difference_high": result.ci_high,
    }
    rows = [{"side": side} | run | gap for side in "ab" for run in document[side]]
    try:  # A full disk must not cost the printed result, nor a closed pipe the files.
        if settings.get("json"):
            print_json(document)
        else:
            print(f"On the same {result.deals:,} deals, against {first.against} {table_in_words(first)}")
            print_results("agent", labels_of(result), result.a + result.b)
            print(verdict_of(result))
    finally:
        outputs.write(document, rows, result)
