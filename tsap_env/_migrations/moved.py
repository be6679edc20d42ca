"""The names by which stored files know our classes.

Pickles, Stable-Baselines3 zips and environment specs name a class by its module. When a class that may have
been stored moves or is renamed, it gets a line in `MOVED`.
"""

import importlib
import sys
from collections.abc import Callable
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# "old module" -> "new module" for all its names, or "old module:Name" -> "new module:Name" for one.
MOVED = {
    "tsap_env._agent": "tsap_env.bots._agent",
    "tsap_env._arena:Arena": "types:SimpleNamespace",
    "tsap_env._batch": "tsap_env._games.batch",
    "tsap_env._bots.compiled": "tsap_env.bots._compiled",
    "tsap_env._bots.search": "tsap_env.bots._search",
    "tsap_env._bots.tuning": "tsap_env.bots._tuning",
    "tsap_env._engine.sharing:Crew": "tsap_env._support.workers:Workers",
    "tsap_env._envs.aec": "tsap_env.envs._aec",
    "tsap_env._envs.one_seat": "tsap_env.envs._one_seat",
    "tsap_env._envs.single": "tsap_env.envs._single",
    "tsap_env._envs.vector": "tsap_env.envs._vector",
    "tsap_env._game": "tsap_env._games.game",
    "tsap_env._layout": "tsap_env._observation.layout",
    "tsap_env._record": "tsap_env._records.record",
    "tsap_env._view": "tsap_env._observation.view",
    "tsap_agents._duplicate": "tsap_agents._evaluation.duplicate",
    "tsap_agents._evaluation": "tsap_agents._evaluation.evaluate",
    "tsap_agents._evaluation.luck_model": "tsap_agents._luck.luck_model",
    "tsap_agents._network.agent": "tsap_agents.networks._agent",
    "tsap_agents._network.features": "tsap_agents.networks._features",
    "tsap_agents._network.slot_memory": "tsap_agents.networks._slot_memory",
    "tsap_agents._network.slot_network": "tsap_agents.networks._slot_network",
    "tsap_agents._players.sb3_inputs": "tsap_agents._sb3.inputs",
    "tsap_agents._players.sb3_models": "tsap_agents._sb3.models",
    "tsap_agents._players.vec_env": "tsap_agents._sb3.vec_env",
    "tsap_agents._sb3_models": "tsap_agents._sb3.models",
    "tsap_agents._states": "tsap_agents.networks._states",
    "tsap_agents._studies.crossing": "tsap_agents._players.crossing",
    "tsap_agents._tournament": "tsap_agents._evaluation.tournament",
    # A pickled model's games under way, which it drops.
    "tsap_agents._config.lineups:Lineup": "tsap_env._migrations.moved:Dropped",
    "tsap_agents._learning.distributed:Team": "tsap_env._migrations.moved:Dropped",
    "tsap_agents._learning.learner:Learner": "types:SimpleNamespace",
    "tsap_agents._sb3.callback_views:RolloutView": "types:SimpleNamespace",
    "tsap_agents._sb3.callback_views:Episodes": "types:SimpleNamespace",
    "tsap_agents._training.callback_views:RolloutView": "types:SimpleNamespace",
    "tsap_agents._training.collector:Collector": "types:SimpleNamespace",
    "tsap_agents._training.lucky_cards:LuckyCards": "types:SimpleNamespace",
    "tsap_agents._training.lucky_cards:Played": "types:SimpleNamespace",
    "tsap_agents._training.rollout:Rollout": "types:SimpleNamespace",
    "tsap_agents._training.tables:OpponentTable": "types:SimpleNamespace",
    "tsap_agents._training.tables:SelfPlayTable": "types:SimpleNamespace",
    "tsap_agents._training.config": "tsap_agents._config.config",
    "tsap_agents._training.optimizer": "tsap_agents._learning.optimizer",
    "tsap_agents._training.policy": "tsap_agents._sb3.policy",
    "tsap_agents._training.ppo": "tsap_agents._sb3.ppo",
    "tsap_agents._training.variants": "tsap_agents._config.variants",
    "tsap_agents._vec_env": "tsap_agents._sb3.vec_env",
}


class Dropped:
    """Stands in for a named tuple that a pickle holds, and that nothing reads any more."""

    def __new__(cls, *fields: Any) -> "Dropped":
        return super().__new__(cls)


def forwarder(module: str) -> Callable[[str], Any]:
    """A module's `__getattr__` that fetches each of its old classes from where it is now."""

    def fetch(name: str) -> Any:
        target = MOVED.get(f"{module}:{name}", MOVED.get(module))
        if target is None or not name.lstrip("_")[:1].isupper():
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        home, _, new_name = target.partition(":")
        return getattr(importlib.import_module(home), new_name or name)

    return fetch


class OldModules(MetaPathFinder, Loader):
    """Makes the old modules, and the packages that held them, importable. It is asked after all others."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if "." in name and any(f"{old.partition(':')[0]}.".startswith(f"{name}.") for old in MOVED):
            return ModuleSpec(name, self, is_package=True)
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = forwarder(module.__name__)


sys.meta_path.append(OldModules())
