"""The `Network` interface, and the built-in network that is written on it."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tsap_agents.networks._assessment import Assessment
    from tsap_agents.networks._features import Features
    from tsap_agents.networks._inputs import Hidden, Inputs
    from tsap_agents.networks._network import Network
    from tsap_agents.networks._slot_network import SlotNetwork
    from tsap_agents.networks._stock import GRU, LSTM, MLP, Transformer

# Names are imported at first use: torch loads slowly, and some modules here do without it.
_HOMES = {
    "Assessment": "_assessment",
    "Features": "_features",
    "Hidden": "_inputs",
    "Inputs": "_inputs",
    "Network": "_network",
    "SlotNetwork": "_slot_network",
    **dict.fromkeys(("GRU", "LSTM", "MLP", "Transformer"), "_stock"),
}

__all__ = [
    "GRU",
    "LSTM",
    "MLP",
    "Assessment",
    "Features",
    "Hidden",
    "Inputs",
    "Network",
    "SlotNetwork",
    "Transformer",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
