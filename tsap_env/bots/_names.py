"""From a name, an object or a function to an agent."""

from collections.abc import Callable
from os import PathLike
from typing import Any

from tsap_env._rules import Rules
from tsap_env._support.checks import check_seed, one_of
from tsap_env._support.language import Message
from tsap_env.bots._agent import Agent, FunctionAgent, with_own_memory
from tsap_env.bots._compiled import CompiledBot, Kind
from tsap_env.bots._search import SearchBot
from tsap_env.bots._tuning import Tuning

NAMES = ("random", "hasty", "threshold", "counter", "search")


def make(
    name: str, rules: Rules | None = None, seed: int = 0, *, tuning: Tuning | None = None, **rule_fields: Any
) -> Agent:
    """A baseline, by name.

    Args:
        name: "random" (any legal action), "hasty" (calls at once), "threshold" (calls on a sum of 10 or
            less), "counter" (counts cards and reads the others' moves) or "search" (plays each action out).
        rules: those that it will play under, or their fields as keywords.
        seed: for "random" and "search".
        tuning: other constants for "counter".
    """
    rules, seed = Rules.resolve(rules, **rule_fields), check_seed(seed)
    try:
        name = one_of("bot", name, NAMES)
    except ValueError as error:
        raise ValueError(f"{error}. For a trained agent, pass tsap_agents.load(name, rules)") from None
    if tuning is not None and name != "counter":
        raise ValueError(f"only counter takes a tuning, not {name}")
    return (
        SearchBot(rules, seed) if name == "search" else CompiledBot(Kind[name.upper()], rules, seed, tuning)
    )


def is_agent(player: Any) -> bool:
    return hasattr(player, "act") and not isinstance(player, type)


def _told(agent: Agent, rules: Rules) -> Agent:
    """An agent that puts the rules into words must know them, so it is told."""
    if hasattr(type(agent), "_tell_rules"):
        agent._tell_rules(rules)  # type: ignore[attr-defined]
    return agent


def as_agent(player: Any, rules: Rules | None = None, **rule_fields: Any) -> Agent:
    """An agent from a baseline's name, an object with `act`, or a function of one (observation, mask)."""
    rules = Rules.resolve(rules, **rule_fields)
    if isinstance(player, str):
        return make(player, rules)
    if is_agent(player):
        return _told(with_own_memory(player), rules)
    if callable(player) and not isinstance(player, type):
        return FunctionAgent(player)
    raise TypeError(
        f"a player must be a bot's name, an object with act(observations, masks), or a function of "
        f"(observation, mask), not {player!r}"
    )


def agent_itself(player: Any, rules: Rules) -> Agent:
    """As `as_agent`, but an agent keeps the memory that it has."""
    return _told(player, rules) if is_agent(player) else as_agent(player, rules)


def as_opponents(
    opponents: Any,
    rules: Rules | None = None,
    make: Callable[[Any, Rules], Agent] = as_agent,
    **rule_fields: Any,
) -> list[Agent]:
    """One agent for each of the other seats, clockwise.

    Args:
        opponents: one player for all those seats, or a list. A player named twice is made once.
        rules: those of the table, or their fields as keywords.
        make: what turns a player and the rules into an agent.
    """
    rules = Rules.resolve(rules, **rule_fields)
    others = rules.players - 1
    if not isinstance(opponents, list | tuple):
        opponents = [opponents]
    if len(opponents) == 1:
        opponents = list(opponents) * others
    if len(opponents) != others:
        misfit = (
            "opponents must be one player, or a list of {others} for a table of {players}, not of {count}"
        )
        raise ValueError(Message(misfit, others=others, players=rules.players, count=len(opponents)))
    keys = [player if isinstance(player, str | PathLike) else id(player) for player in opponents]
    agents = {key: make(player, rules) for key, player in dict(zip(keys, opponents, strict=True)).items()}
    return [agents[key] for key in keys]
