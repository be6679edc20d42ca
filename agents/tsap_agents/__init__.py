"""Players, training and evaluation for `tsap_env`. Names are imported at first use: torch loads slowly."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tsap_agents._evaluation import Evaluation, evaluate
    from tsap_agents._exploit import exploit
    from tsap_agents._loading import load
    from tsap_agents._studies.calls import call_values
    from tsap_agents._studies.crossing import cross
    from tsap_agents._sweeps.grid import sweep
    from tsap_agents._tournament import tournament
    from tsap_agents._training.config import TrainConfig
    from tsap_agents._training.ppo import SelfPlayPPO
    from tsap_agents._training.train import resume, train
    from tsap_agents._vec_env import make_vec_env

_HOMES = {
    "Evaluation": "_evaluation",
    "SelfPlayPPO": "_training.ppo",
    "TrainConfig": "_training.config",
    "call_values": "_studies.calls",
    "cross": "_studies.crossing",
    "evaluate": "_evaluation",
    "exploit": "_exploit",
    "load": "_loading",
    "make_vec_env": "_vec_env",
    "resume": "_training.train",
    "sweep": "_sweeps.grid",
    "tournament": "_tournament",
    "train": "_training.train",
}

__all__ = [
    "Evaluation",
    "SelfPlayPPO",
    "TrainConfig",
    "call_values",
    "cross",
    "evaluate",
    "exploit",
    "load",
    "make_vec_env",
    "resume",
    "sweep",
    "tournament",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
