"""`tsap quiz`."""

from dataclasses import asdict

from tsap_agents._cli.console import interval, print_json, print_table
from tsap_agents._cli.options import JSON_OPTION, TRUST_OPTIONS, Option, Settings, only, required
from tsap_agents._players.loading import load
from tsap_agents._support.folders import new_file
from tsap_agents._support.readers import whole
from tsap_agents._text.agent import TextAgent
from tsap_agents._text.quiz import Regret, quiz
from tsap_env import Rules

OPTIONS = {
    "agent": "a baseline, a shipped agent, a run, a checkpoint, or module:name, such as that of a TextAgent",
    "positions": Option("answer only so many (default: all 480)", whole),
    "memory": "what the agent's observations recall: perfect, forget:P or none (default: perfect)",
    "seed": "the source of the agent's own random choices (default: 0)",
    "out": "a new file for a TextAgent's conversations",
    **JSON_OPTION,
    **TRUST_OPTIONS,
}


def run(settings: Settings) -> None:
    name = required(settings, "agent", "tsap quiz counter")
    out = new_file(settings["out"]) if "out" in settings else None
    agent = load(name, Rules(), **only(settings, "seed", *TRUST_OPTIONS))
    if out is not None and not isinstance(agent, TextAgent):
        raise ValueError(f"--out saves a TextAgent's conversations, and {name} is no TextAgent")
    try:
        result = quiz(agent, **only(settings, "positions", "memory", "seed"))
    finally:
        if out is not None and isinstance(agent, TextAgent) and agent.decisions:
            agent.save(out)  # Even after a failure, since the calls may have cost money.
    counts = {"retried": agent.retried, "replaced": agent.replaced} if isinstance(agent, TextAgent) else {}
    if settings.get("json"):
        groups = {
            key: {group: score._asdict() for group, score in getattr(result, key).items()}
            for key in ("by_kind", "by_age")
        }
        print_json(asdict(result) | groups | counts)
        return
    rows = {"all": Regret(result.regret, result.ci_low, result.ci_high, result.positions), **result.by_kind}
    rows |= {f"seen {age}": score for age, score in result.by_age.items()}
    print(f"{result.agent} in {result.quiz}. Regret is the chance of winning that a move loses.")
    print_table(
        ["decisions", "positions", "regret", "95% interval"],
        [
            [group, str(count), f"{mean:.2%}", interval(low, high)]
            for group, (mean, low, high, count) in rows.items()
        ],
    )
    if counts:
        print("Asked again: {retried} times. Replaced by a random move: {replaced} answers.".format(**counts))
