"""From names, paths and models to agents. Torch is loaded only for those that need it."""

import inspect
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import tsap_agents
from tsap_agents._players.names import SEARCHING, built_in, locate, names_code, spelling, warn_if_also_a_run
from tsap_agents._players.trust import NO_TRUST, Trust, granted
from tsap_agents.networks._imports import import_name
from tsap_env import Agent, Rules
from tsap_env._support.checks import check_seed
from tsap_env._support.files import AnyPath
from tsap_env._support.language import Message
from tsap_env.bots import NAMES as BOT_NAMES
from tsap_env.bots import as_agent, as_opponents
from tsap_env.bots import make as make_bot

Difference = tuple[str, Any, Any]  # A setting, what it was in training, and what it is now.


class OtherRulesWarning(UserWarning):
    """An agent plays outside what it was trained for."""

    def __init__(self, agent: str, differences: Sequence[Difference]) -> None:
        super().__init__(agent, differences)
        self.agent, self.differences = agent, list(differences)

    def __str__(self) -> str:
        listed = "; ".join(f"{name}={then}, not {now}" for name, then, now in self.differences)
        return f"{self.agent} was trained for {listed}. It plays, but may play worse{self.advice}"

    @property
    def advice(self) -> str:
        """Of all the settings, the memory is the one that a user seldom means to change."""
        template = (
            ". To give it its own memory, pass --memory {memory} (as an opponent, --opponent-memory {memory})"
        )
        memories = [then for name, then, _ in self.differences if name == "memory"]
        return Message(template, memory=memories[0]) if memories else ""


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
    """Open an agent by its name or path. A file never makes it run code, unless you say that you trust it.

    Args:
        name: a baseline; "champion", "champion-v1", "champion-v2" or "recurrent"; "champion-search", which is
            `with_search` on the champion, on as many threads as torch has; the path of a run, a checkpoint, a
            solution or a Stable-Baselines3 .zip; or "module:name" for an agent, a model or a function of
            (observation, mask) in your own code, or for a class or function that makes one from the rules.
            A built-in name comes before a folder of that name, which you reach as "./name".
        rules: those that it will play under. It warns if it was not trained for them.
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
    rules, seed = Rules.resolve(rules, **rule_fields), check_seed(seed)
    if not isinstance(name, str | os.PathLike):
        raise TypeError(f"load takes an agent's name or a path, not {name!r}")
    return _open(name, rules, seed, memory, sample, Trust.of(trust, trust_pickle, network))


def _open(name: AnyPath, rules: Rules, seed: int, memory: str | None, sample: bool, trust: Trust) -> Agent:
    trust = Trust(*(given or ambient for given, ambient in zip(trust, granted(), strict=True)))
    if built_in(name) in BOT_NAMES:
        warn_if_also_a_run(name)
        agent = make_bot(str(name), rules, seed)
    elif built_in(name) == SEARCHING:
        import torch

        champion = load("champion", rules, seed, memory=memory)
        agent = tsap_agents.with_search(champion, rules, seed, threads=min(torch.get_num_threads(), 256))
    elif names_code(name):
        agent = _from_code(str(name), rules, seed, memory, sample, trust)
    else:
        agent = _from_file(locate(name, rules.players), spelling(name), rules, seed, sample, trust)
    if sample and not getattr(agent, "sample", False):
        warnings.warn(f"sample has no effect on {name}, which chooses its actions itself", stacklevel=2)
    _warn_of_differences(agent, rules, memory)
    return agent


def _from_file(path: Path, name: str, rules: Rules, seed: int, sample: bool, trust: Trust) -> Agent:
    if path.suffix.lower() == ".npz":
        return cast(Agent, tsap_agents.Solution.load(path, rules, seed))  # Its `act` names histories alone.
    if path.suffix.lower() == ".zip":
        if not trust.pickles:
            raise ValueError(
                f"{path} is a pickle, and opening it can run any code. If you trust it, say so: "
                "--trust-pickle, or in Python open it with tsap_agents.load(path, rules, trust_pickle=True)"
            )
        from tsap_agents._sb3.models import model_agent, open_zip

        return model_agent(open_zip(path), rules, seed, sample, name)
    from tsap_agents.networks._agent import network_agent
    from tsap_agents.networks._storage import read_checkpoint

    checkpoint = read_checkpoint(path, trust.network, trust.imports)
    agent = network_agent(checkpoint.network, rules, seed, sample, name, checkpoint.reward)
    agent._origin = checkpoint, []
    return agent


def _from_code(name: str, rules: Rules, seed: int, memory: str | None, sample: bool, trust: Trust) -> Agent:
    found = import_name(name)
    if inspect.isclass(found) or inspect.isfunction(found):
        parameters = inspect.signature(found).parameters.values()
        needed = [one for one in parameters if one.default is one.empty and "VAR_" not in one.kind.name]
        if len(needed) < 2:  # With two, it is a function of (observation, mask).
            wants_rules = any(one.name == "rules" for one in parameters)
            make: Any = found
            found = make(rules=rules) if wants_rules else make(*[rules] * len(needed))
    try:
        return to_agent(found, rules, seed, memory, sample, trust)
    except TypeError as error:
        raise ValueError(f"{name} is no agent: {error}") from None


def _is_ours(agent: Any) -> bool:
    """A user's wrapper may forward any attribute to one of ours."""
    return hasattr(type(agent), "_seated")


def _warn_of_differences(agent: Any, rules: Rules, memory: str | None) -> None:
    if not (_is_ours(agent) and getattr(agent, "_origin", None)):
        return
    checkpoint, said = agent._origin
    if news := [one for one in checkpoint.differences(rules, memory) if one not in said]:
        said += news
        warnings.warn(OtherRulesWarning(repr(agent), news), stacklevel=3)


def to_agent(
    player: Any,
    rules: Rules,
    seed: int,
    memory: str | None = None,
    sample: bool = False,
    trust: Trust = NO_TRUST,
) -> Agent:
    """An agent from whatever a user may hand us as one."""
    if isinstance(player, str | os.PathLike):
        return _open(player, rules, check_seed(seed), memory, sample, trust)
    if hasattr(player, "predict") and hasattr(player, "observation_space") and not hasattr(player, "act"):
        from tsap_agents._sb3.models import model_agent

        return model_agent(player, rules, seed, sample)
    _warn_of_differences(player, rules, memory)
    return as_agent(player._seated(rules) if _is_ours(player) else player, rules)


def load_opponents(
    opponents: Any, rules: Rules, seed: int, memory: str, trust: Trust = NO_TRUST
) -> list[Agent]:
    return as_opponents(
        opponents, rules, lambda player, rules: to_agent(player, rules, seed, memory, trust=trust)
    )
