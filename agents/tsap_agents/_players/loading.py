"""Turning names, paths and models into agents."""

import inspect
import os
import warnings
from collections.abc import Sequence
from typing import Any

import tsap_agents
from tsap_agents._players.conditions import choose_rules
from tsap_agents._players.names import SEARCHING, built_in, locate, names_code, spelling, warn_if_also_a_run
from tsap_agents._players.stored import is_checkpoint, is_model, is_ours, read_agent_file
from tsap_agents._players.trust import NO_TRUST, Trust
from tsap_agents.networks._imports import import_name
from tsap_env import Agent, Memory, Rules, bots
from tsap_env._support.checks import check_seed
from tsap_env._support.files import AnyPath

Difference = tuple[str, Any, Any]  # A setting, what it was in training, and what it is now.


class OtherRulesWarning(UserWarning):
    """An agent plays outside what it was trained for."""

    def __init__(self, agent: str, differences: Sequence[Difference]) -> None:
        super().__init__(agent, differences)
        self.agent, self.differences = agent, list(differences)

    def __str__(self) -> str:
        listed = "; ".join(f"{name}={then}, not {now}" for name, then, now in self.differences)
        return f"{self.agent} was trained for {listed}. It plays, but may play worse"


def load(
    name: AnyPath,
    rules: Rules | None = None,
    seed: int = 0,
    *,
    memory: str | None = None,
    sample: bool = False,
    network: Any = None,
    trust: bool = False,
    trust_pickle: bool = False,
    **rule_fields: Any,
) -> Agent:
    """Open an agent by its name or path. A file runs no code unless you say that you trust it.

    Args:
        name: one of these. A built-in name comes before a folder of that name, which you reach as "./name".

            - A baseline, such as "counter".
            - A shipped network: "champion", a frozen one from "champion-v1" to "champion-v4", or "recurrent".
            - "champion-search", which is `with_search` on the champion, on as many threads as torch has.
            - The path of a run, a checkpoint, a solution or a Stable-Baselines3 .zip.
            - "module:name" in your own code: an agent, a model, a function of (observation, mask), or a
              class or function that makes one of these from the rules.
        rules: the rules that it will play under. By default a run plays under those that it was trained
            for. It warns if it was not trained for the rules that you give.
        seed: for an agent that uses chance.
        memory: the setting that it will play under, if known, for the same warning.
        sample: a trained agent draws its actions from its policy, and does not take the likeliest.
        network: your `Network` class, or its "module:Class", for a checkpoint that was trained with it.
        trust: let the file run code: import the class that a checkpoint names, or open a .zip.
        trust_pickle: open a Stable-Baselines3 .zip, which can run any code.
        **rule_fields: fields of `Rules`, such as `players=4`.

    Returns:
        An `Agent`. A trained one also has `assess`, which gives its probabilities and values.

    Raises:
        ValueError: the name leads nowhere, the file is damaged, or it needs trust that was not given.

    Example:
        >>> champion = load("champion", players=4, sample=True)
    """
    if not isinstance(name, str | os.PathLike):
        raise TypeError(f"load takes an agent's name or a path, not {name!r}")
    allowed = Trust.of(trust, trust_pickle, network)
    return to_agent(name, choose_rules([name], rules, rule_fields, allowed), seed, memory, sample, allowed)


def to_agent(
    player: Any,
    rules: Rules,
    seed: int,
    memory: str | None = None,
    sample: bool = False,
    trust: Trust = NO_TRUST,
) -> Agent:
    """Make an agent of anything that `evaluate` takes, to play under these rules and, if known, memory."""
    agent = _make(player, rules, check_seed(seed), sample, trust)
    if sample and not getattr(agent, "sample", False):
        warnings.warn(f"sample has no effect on {player}, which chooses its actions itself", stacklevel=3)
    if is_ours(agent) and hasattr(agent, "agent_under_search") and memory is not None:
        agent.require_perfect(Memory.parse(memory))
    if is_ours(agent) and getattr(agent, "_origin", None):
        checkpoint, reported = agent._origin
        if new := [found for found in checkpoint.differences(rules, memory) if found not in reported]:
            reported += new
            warnings.warn(OtherRulesWarning(repr(agent), new), stacklevel=3)
    return agent


def load_opponents(
    opponents: Any, rules: Rules, seed: int, memory: str, trust: Trust = NO_TRUST, sample: bool = False
) -> list[Agent]:
    """An agent for each of the other seats, clockwise."""
    return bots.as_opponents(
        opponents, rules, lambda player, rules: to_agent(player, rules, seed, memory, sample, trust)
    )


def _make(player: Any, rules: Rules, seed: int, sample: bool, trust: Trust, name: str = "") -> Any:
    if isinstance(player, str | os.PathLike):
        return _from_name(player, rules, seed, sample, trust)
    if is_checkpoint(player):
        from tsap_agents.networks._agent import network_agent

        agent = network_agent(player.network, rules, seed, sample, name, player.reward)
        agent._origin = player, []
        return agent
    if is_model(player):
        from tsap_agents._sb3.models import model_agent

        return model_agent(player, rules, seed, sample, name)
    return bots.as_agent(player._seated(rules) if is_ours(player) else player, rules)


def _from_name(name: AnyPath, rules: Rules, seed: int, sample: bool, trust: Trust) -> Any:
    if built_in(name) in bots.NAMES:
        warn_if_also_a_run(name)
        return bots.make(str(name), rules, seed)
    if built_in(name) == SEARCHING:
        import torch

        return tsap_agents.with_search("champion", rules, seed, threads=min(torch.get_num_threads(), 256))
    if not names_code(name):
        stored = read_agent_file(locate(name, rules.players), trust, seed)
        return _make(stored, rules, seed, sample, trust, spelling(name))
    found = _called_if_a_factory(import_name(str(name)), rules)
    try:
        return _make(found, rules, seed, sample, trust)
    except TypeError as error:
        raise ValueError(f"{name} is no agent: {error}") from None


def _called_if_a_factory(found: Any, rules: Rules) -> Any:
    """A factory needs at most the rules. A function that needs two arguments is an agent itself."""
    if not (inspect.isclass(found) or inspect.isfunction(found)):
        return found
    factory: Any = found
    parameters = inspect.signature(factory).parameters
    needed = sum(p.default is p.empty and "VAR_" not in p.kind.name for p in parameters.values())
    if needed >= 2:
        return found
    if "rules" in parameters:
        return factory(rules=rules)
    return factory(rules) if needed else factory()
