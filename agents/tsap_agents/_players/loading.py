"""From names, paths and models to agents. Torch is loaded only for those that need it."""

import os
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from tsap_agents._players.names import built_in, locate
from tsap_env import Agent, Memory, Rules
from tsap_env._rules import RULE_NAMES
from tsap_env._support.checks import check_seed
from tsap_env._support.files import AnyPath
from tsap_env.bots import NAMES as BOT_NAMES
from tsap_env.bots import as_agent, as_opponents
from tsap_env.bots import make as make_bot

if TYPE_CHECKING:
    from tsap_agents.networks._storage import Checkpoint

# Each loaded agent's checkpoint and the warnings given, for when it is seated under other settings.
_ORIGINS: WeakKeyDictionary[Agent, tuple["Checkpoint", set[str]]] = WeakKeyDictionary()


def load(
    name: AnyPath,
    rules: Rules | None = None,
    seed: int = 0,
    *,
    memory: str | None = None,
    sample: bool = False,
    trust_pickle: bool = False,
) -> Agent:
    """A baseline, "champion", "recurrent", or the run or checkpoint at a path.

    Args:
        name: what to load.
        rules: those that it will play under. It warns if it was trained for others.
        seed: for an agent that uses chance.
        memory: the setting that it will play under, if known, for the same warning.
        sample: a trained agent draws its actions from its policy, and does not take the likeliest.
        trust_pickle: open a Stable-Baselines3 .zip, which can run any code.
    """
    rules, seed = Rules.resolve(rules), check_seed(seed)
    if not isinstance(name, str | os.PathLike):
        raise TypeError(f"load takes an agent's name or a path, not {name!r}")
    if built_in(name) in BOT_NAMES:
        return make_bot(str(name), rules, seed)
    path = locate(name, rules.players)
    if path.suffix.lower() == ".zip":
        if not trust_pickle:
            raise ValueError(
                f"{path} is a pickle, and opening it can run any code. If you trust it, say so: "
                "trust_pickle=True, or --trust-pickle"
            )
        from tsap_agents._players.sb3_models import ModelAgent, open_zip

        return ModelAgent(open_zip(path), rules)
    from tsap_agents.networks._agent import NetworkAgent
    from tsap_agents.networks._storage import read_checkpoint

    checkpoint = read_checkpoint(path)
    agent = NetworkAgent(checkpoint.network, rules, seed, sample, os.fspath(name))
    _ORIGINS[agent] = checkpoint, set()
    _warn_of_differences(agent, rules, memory)
    return agent


def _warn_of_differences(agent: Agent, rules: Rules, memory: str | None) -> None:
    checkpoint, said = _ORIGINS[agent]
    if news := [one for one in _differences(checkpoint, rules, memory) if one not in said]:
        said.update(news)
        warnings.warn(
            f"{agent!r} was trained for {'; '.join(news)}. It plays, but may play worse", stacklevel=3
        )


def _differences(checkpoint: "Checkpoint", rules: Rules, memory: str | None) -> list[str]:
    trained, given = (
        replace(one, deck=one.copies, rounds=one.round_limit) for one in (checkpoint.rules, rules)
    )
    pairs = {name: (getattr(trained, name), getattr(given, name)) for name in RULE_NAMES if name != "players"}
    if rules.players not in checkpoint.table_sizes:
        pairs["players"] = " or ".join(map(str, checkpoint.table_sizes)), rules.players
    if memory is not None:
        pairs["memory"] = checkpoint.memory, str(Memory.parse(memory))
    return [f"{name}={then}, not {now}" for name, (then, now) in pairs.items() if then != now]


def to_agent(player: Any, rules: Rules, seed: int, memory: str | None = None) -> Agent:
    """An agent from whatever a user may hand us as one."""
    if isinstance(player, str | os.PathLike):
        return load(player, rules, seed, memory=memory)
    if hasattr(player, "predict") and hasattr(player, "observation_space") and not hasattr(player, "act"):
        from tsap_agents._players.sb3_models import ModelAgent

        return ModelAgent(player, rules)
    if any(player is loaded for loaded in _ORIGINS):  # A user's own agent may not be hashable.
        _warn_of_differences(player, rules, memory)
    return as_agent(player, rules)


def load_opponents(opponents: Any, rules: Rules, seed: int, memory: str) -> list[Agent]:
    return as_opponents(opponents, rules, lambda player, rules: to_agent(player, rules, seed, memory))
