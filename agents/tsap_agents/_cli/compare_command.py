"""`tsap compare`."""

import glob
import os
from dataclasses import asdict
from pathlib import Path

from tsap_agents._cli.console import print_json
from tsap_agents._cli.eval_command import (
    AGENT_OPTIONS,
    AN_AGENT,
    OUTPUT_OPTIONS,
    Outputs,
    load_agent,
    load_rivals,
    print_results,
)
from tsap_agents._cli.options import RULE_OPTIONS, Option, Settings, only, shared
from tsap_agents._config.settings import rules_from
from tsap_agents._evaluation.compare import Comparison, compare, labels_of, verdict_of
from tsap_agents._evaluation.evaluate import DEFAULT_GAMES
from tsap_agents._players.names import spelling
from tsap_agents._support.readers import names

OPTIONS = {
    "a": Option(f"{AN_AGENT}. For several runs, use commas or a quoted pattern: 'runs/wide-*'", names, "?"),
    "b": Option("the other side, in the same way", names, "?"),
    "against": "the opponent of both, or one for each other seat with commas (default: counter)",
    "games": f"for each agent, rounded up to whole deals (default: {DEFAULT_GAMES})",
    "sample": "both sides draw their actions from their policies, and do not take the likeliest",
    **AGENT_OPTIONS,
    **OUTPUT_OPTIONS,
    **shared("seed", "memory", "opponent_memory"),
    **RULE_OPTIONS,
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
    rules = rules_from(settings)
    sides = [[found for name in settings[side] for found in _expand(name)] for side in "ab"]
    outputs = Outputs(settings, rules, agents=sum(map(len, sides)))
    a, b = ([load_agent(name, settings, rules) for name in side] for side in sides)
    result = compare(
        a,
        b,
        load_rivals(settings.get("against", ["counter"]), settings, rules),
        rules,
        per_game=outputs.needs_games,
        **only(settings, "games", "seed", "memory", "opponent_memory", "correct_luck"),
    )
    document = asdict(result)
    difference = {
        "difference": result.difference,
        "difference_low": result.ci_low,
        "difference_high": result.ci_high,
    }
    outputs.write(
        document, [{"side": side} | run | difference for side in "ab" for run in document[side]], result
    )
    if settings.get("json"):
        print_json(document)
    else:
        _print(result)


def _print(result: Comparison) -> None:
    first = result.a[0]
    print(f"On the same {result.deals:,} deals, against {first.against} at a table of {first.players}")
    print_results("agent", labels_of(result), result.a + result.b)
    print(verdict_of(result))
