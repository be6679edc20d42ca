"""Players, training and evaluation for `tsap_env`. Names are imported at first use: torch loads slowly."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tsap_agents._benchmark.benchmark import benchmark
    from tsap_agents._benchmark.probe import probe
    from tsap_agents._config.config import TrainConfig
    from tsap_agents._evaluation.calls import call_values
    from tsap_agents._evaluation.compare import Comparison, compare
    from tsap_agents._evaluation.dataset import write_dataset
    from tsap_agents._evaluation.evaluate import Evaluation, evaluate
    from tsap_agents._evaluation.review import Review, review
    from tsap_agents._evaluation.tournament import tournament
    from tsap_agents._luck.luck_model import LuckModel
    from tsap_agents._players.crossing import cross
    from tsap_agents._players.export import export
    from tsap_agents._players.loading import load
    from tsap_agents._players.vec_env import make_vec_env
    from tsap_agents._runs.exploit import exploit
    from tsap_agents._runs.resume import resume
    from tsap_agents._runs.train import train
    from tsap_agents._sb3.ppo import SelfPlayPPO
    from tsap_agents._search.agent import with_search
    from tsap_agents._search.belief import Belief
    from tsap_agents._solving.exploitability import exploitability
    from tsap_agents._solving.ladder import small_game
    from tsap_agents._solving.solve import Solution, solve
    from tsap_agents._support.intervals import mean_interval
    from tsap_agents._sweeps.grid import sweep
    from tsap_agents._sweeps.plot import plot
    from tsap_agents.networks._network import Network

_HOMES = {
    "Belief": "_search.belief",
    "Comparison": "_evaluation.compare",
    "Evaluation": "_evaluation.evaluate",
    "LuckModel": "_luck.luck_model",
    "Network": "networks._network",
    "Review": "_evaluation.review",
    "SelfPlayPPO": "_sb3.ppo",
    "Solution": "_solving.solve",
    "TrainConfig": "_config.config",
    "benchmark": "_benchmark.benchmark",
    "call_values": "_evaluation.calls",
    "compare": "_evaluation.compare",
    "cross": "_players.crossing",
    "evaluate": "_evaluation.evaluate",
    "exploit": "_runs.exploit",
    "exploitability": "_solving.exploitability",
    "export": "_players.export",
    "load": "_players.loading",
    "make_vec_env": "_players.vec_env",
    "mean_interval": "_support.intervals",
    "plot": "_sweeps.plot",
    "probe": "_benchmark.probe",
    "resume": "_runs.resume",
    "review": "_evaluation.review",
    "small_game": "_solving.ladder",
    "solve": "_solving.solve",
    "sweep": "_sweeps.grid",
    "tournament": "_evaluation.tournament",
    "train": "_runs.train",
    "with_search": "_search.agent",
    "write_dataset": "_evaluation.dataset",
}

__all__ = [
    "Belief",
    "Comparison",
    "Evaluation",
    "LuckModel",
    "Network",
    "Review",
    "SelfPlayPPO",
    "Solution",
    "TrainConfig",
    "benchmark",
    "call_values",
    "compare",
    "cross",
    "evaluate",
    "exploit",
    "exploitability",
    "export",
    "load",
    "make_vec_env",
    "mean_interval",
    "plot",
    "probe",
    "resume",
    "review",
    "small_game",
    "solve",
    "sweep",
    "tournament",
    "train",
    "with_search",
    "write_dataset",
]


def __getattr__(name: str) -> Any:
    if name in ("networks", "objectives"):
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


class _OldModules:
    """Consults the table of moved modules, which loads NumPy, only when a stored file names one of ours."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
        if not name.startswith(f"{__name__}._"):
            return None
        from tsap_env._support.aliases import OldModules

        return OldModules().find_spec(name)


sys.meta_path.append(_OldModules)
