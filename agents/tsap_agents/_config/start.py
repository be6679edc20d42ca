"""The network that a run starts with."""

import warnings
from typing import Any

from tsap_agents._config.config import BUILT_IN_NETWORKS, TrainConfig, is_recurrent
from tsap_agents._players.names import locate
from tsap_agents._players.trust import Trust
from tsap_agents.networks._network import (
    SEED_OPTION,
    Network,
    build,
    check_players,
    load_weights,
    network_class,
    seeded,
)
from tsap_agents.networks._slot_network import SlotNetwork, shaping_options
from tsap_agents.networks._stock import STOCK_NETWORKS
from tsap_agents.networks._storage import read_checkpoint
from tsap_env._support.seeds import derive_seed

_MEMORY_WIDTH = 16
_SHAPE_SETTINGS = ("width", "slot_width", "features")


def new_network(config: TrainConfig, trust: Trust) -> Network:
    """The config's network, with the weights of `init` or with fresh ones."""
    chosen, options, weights = own_class(config), dict(config.network_options or {}), None
    kind = chosen or SlotNetwork
    if config.init:
        agent = _initial_agent(config, chosen, trust)
        kind, weights = chosen or type(agent), agent.state_dict()
        options = _inherited_options(kind, agent) | options
    elif issubclass(kind, SlotNetwork):
        shape = {name: getattr(config, name) for name in _SHAPE_SETTINGS}
        shape["memory_width"] = _MEMORY_WIDTH if is_recurrent(config) else 0
        options = shaping_options(kind, shape) | options
    with seeded(derive_seed(config.seed, "weights")):
        network = build(kind, config.rules, options)
    if weights is not None:
        load_weights(network, weights, "the agent in init", partly=True)
    _warn_of_ignored_shape(config, network)
    return network


def own_class(config: TrainConfig) -> type[Network] | None:
    """The class that the user named, imported if need be."""
    if config.network in BUILT_IN_NETWORKS:
        return None
    return STOCK_NETWORKS.get(config.network) or network_class(config.network)


def changed_shape(config: TrainConfig) -> dict[str, Any]:
    """The settings of the built-in network that are not at their defaults."""
    shape = {name: getattr(config, name) for name in _SHAPE_SETTINGS}
    return {name: value for name, value in shape.items() if value != getattr(TrainConfig, name)}


def _initial_agent(config: TrainConfig, kind: type[Network] | None, trust: Trust) -> Network:
    path = locate(str(config.init), config.rules.players)
    if path.suffix.lower() not in (".safetensors", ".json"):
        raise ValueError(f"init must be a run or a checkpoint, not {path}")
    agent = read_checkpoint(path, kind or trust.network, trust.imports, warm_start=True).network
    check_players(agent, config.rules.players)
    recurrent = agent.initial_state(config.rules) is not None
    if config.network in ("feedforward", "recurrent") and recurrent != is_recurrent(config):
        raise ValueError(f"network is {config.network}, but the agent in init, {config.init}, is not")
    if kind is not None and not issubclass(kind, type(agent)):
        raise ValueError(f"network is {kind.__name__}, but the agent in init, {config.init}, is not")
    return agent


def _inherited_options(kind: type[Network], agent: Network) -> dict[str, Any]:
    """The agent's own options, unless `kind` is a subclass whose constructor takes others."""
    if kind.__init__ is type(agent).__init__:
        return agent._options
    seed = {name: value for name, value in agent._options.items() if name == SEED_OPTION}
    return seed | (shaping_options(kind, agent._shape) if isinstance(agent, SlotNetwork) else {})


def _warn_of_ignored_shape(config: TrainConfig, network: Network) -> None:
    shape = network._shape if isinstance(network, SlotNetwork) else {}
    ignored = " and ".join(name for name, value in changed_shape(config).items() if shape.get(name) != value)
    if ignored and config.init:
        warnings.warn(
            f"the network is that of init, {config.init}, so {ignored} cannot change it", stacklevel=1
        )
    elif ignored:
        name = type(network).__name__
        warnings.warn(f"{ignored} cannot shape {name}, which has its own: use network_options", stacklevel=1)
