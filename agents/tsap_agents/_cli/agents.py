"""The flags that name agents, and the loading of those agents for a command."""

from collections.abc import Sequence
from typing import Any

from tsap_agents._cli.options import RULE_OPTIONS, TRUST_OPTIONS, Option, Settings, only
from tsap_agents._players.conditions import Conditions, choose_conditions
from tsap_agents._players.loading import load_opponents, to_agent
from tsap_agents._players.names import NAMES
from tsap_agents._players.trust import Trust
from tsap_agents._support.readers import switch
from tsap_env import Agent
from tsap_env._support.seeds import derive_seed

AN_AGENT = f"{', '.join(NAMES)}, the path of a run or checkpoint, or module:name"
AGENT_OPTIONS = {
    "correct_luck": Option("subtract the luck of the cards: the interval narrows, with no bias", switch),
    "network": Option("module:Class, for runs that were trained with a network of your own"),
    **TRUST_OPTIONS,
}
MEMORY_OPTIONS = {
    "memory": "perfect, forget:P or none (default: what the agent was trained for, else perfect)",
    "opponent_memory": "the same, for the opponents",
}
# A rule flag that is not given takes the value that a run was trained for.
GAME_OPTIONS = {
    key: option._replace(help=(option.help or "").replace("(default: ", "(default: a run's own, else "))
    for key, option in RULE_OPTIONS.items()
}


def conditions_in(
    settings: Settings, agents: Sequence[str], opponents: Sequence[str] = (), **more: Any
) -> Conditions:
    """The rules and memory that the flags give, and else those that the agents were trained for."""
    given = only(settings, *MEMORY_OPTIONS) | more
    return choose_conditions(
        agents, opponents, None, only(settings, *RULE_OPTIONS), trust=_trust(settings), **given
    )


def load_agent(name: str, settings: Settings, conditions: Conditions) -> Agent:
    seed, sample = settings.get("seed", 0), settings.get("sample", False)
    return to_agent(name, conditions.rules, seed, conditions.memory, sample, _trust(settings))


def load_rivals(names: Sequence[str], settings: Settings, conditions: Conditions) -> list[Agent]:
    seed = derive_seed(settings.get("seed", 0), "opponents")
    return load_opponents(list(names), conditions.rules, seed, conditions.opponent_memory, _trust(settings))


def _trust(settings: Settings) -> Trust:
    return Trust.of(**only(settings, "network", *TRUST_OPTIONS))
