"""The network that a run starts with."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from torch import Tensor

from tsap_agents._config.config import BUILT_IN_NETWORKS, TrainConfig, is_recurrent
from tsap_agents._players.names import locate
from tsap_agents._players.trust import granted
from tsap_agents.networks._network import Network, check_players, network_class
from tsap_agents.networks._slot_network import SlotNetwork, shaping_options
from tsap_agents.networks._stock import STOCK_NETWORKS
from tsap_agents.networks._storage import read_checkpoint

_MEMORY_WIDTH = 16
_SHAPE_SETTINGS = ("width", "slot_width", "features")


class Start(NamedTuple):
    kind: type[Network]
    options: Mapping[str, Any]
    weights: Mapping[str, Tensor] | None = None


def own_class(config: TrainConfig) -> type[Network] | None:
    """The class that the user named, imported if need be."""
    if config.network in BUILT_IN_NETWORKS:
        return None
    return STOCK_NETWORKS.get(config.network) or network_class(config.network)


def changed_shape(config: TrainConfig) -> dict[str, Any]:
    """The settings of the built-in network that are not at their defaults."""
    shape = {name: getattr(config, name) for name in _SHAPE_SETTINGS}
    return {name: value for name, value in shape.items() if value != getattr(TrainConfig, name)}


def start_of(config: TrainConfig) -> Start:
    kind, options = own_class(config), dict(config.network_options or {})
    if config.init:
        return _from_agent(config, kind, options)
    kind = kind or SlotNetwork
    if not issubclass(kind, SlotNetwork):
        return Start(kind, options)
    shape = {name: getattr(config, name) for name in _SHAPE_SETTINGS}
    return Start(
        kind, shaping_options(kind, shape | {"memory_width": _MEMORY_WIDTH * is_recurrent(config)}) | options
    )


def ignored_shape(config: TrainConfig, network: Network) -> list[str]:
    """A warning, if the network that was built does not have the shape that the config asks for."""
    shape = getattr(network, "_shape", {}) if isinstance(network, SlotNetwork) else {}
    if not (
        ignored := " and ".join(
            name for name, value in changed_shape(config).items() if shape.get(name) != value
        )
    ):
        return []
    if config.init:
        return [f"the network is that of init, {config.init}, so {ignored} cannot change it"]
    return [f"{ignored} cannot shape {type(network).__name__}, which has its own: use network_options"]


def _from_agent(config: TrainConfig, kind: type[Network] | None, options: dict[str, Any]) -> Start:
    """`network_options` may add layers to the agent's network, and `network` may be a subclass that does."""
    path = locate(str(config.init), config.rules.players)
    if path.suffix.lower() not in (".safetensors", ".json"):
        raise ValueError(f"init must be a run or a checkpoint, not {path}")
    agent = read_checkpoint(path, kind or granted().network, granted().imports).network
    check_players(agent, config.rules.players)
    recurrent = agent.initial_state(config.rules) is not None
    if config.network in ("feedforward", "recurrent") and recurrent != is_recurrent(config):
        raise ValueError(f"network is {config.network}, but the agent in init, {config.init}, is not")
    if kind is not None and not issubclass(kind, type(agent)):
        raise ValueError(f"network is {kind.__name__}, but the agent in init, {config.init}, is not")
    kind, inherited = kind or type(agent), agent._options
    if kind.__init__ is not type(agent).__init__:
        inherited = shaping_options(kind, agent._shape) if isinstance(agent, SlotNetwork) else {}
    return Start(kind, inherited | options, agent.state_dict())
