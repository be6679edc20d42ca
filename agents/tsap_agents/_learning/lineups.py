"""Which games a run plays, and against whom."""

from collections.abc import Callable
from typing import Any

from tsap_agents._config.config import TrainConfig, games_by_variant, is_lost
from tsap_agents._learning.collector import Collector
from tsap_agents.networks._imports import import_name
from tsap_agents.networks._network import Network, check_players
from tsap_env import Rules
from tsap_env._support.seeds import derive_seed


def hook_of(config: TrainConfig, name: str) -> Callable[..., Any] | None:
    """A hook given by name is imported, and a class is called to make it."""
    hook = getattr(config, name)
    hook = import_name(hook) if isinstance(hook, str) else hook
    if hook is not None and not callable(hook):
        raise ValueError(f"{name} must be a function, not {hook!r}")
    return hook() if isinstance(hook, type) else hook


def check_games(config: TrainConfig, network: Network) -> None:
    for variant in games_by_variant(config):
        check_players(network, variant.rules.players)
    opponents = config.opponents if isinstance(config.opponents, tuple) else [config.opponents]
    if lost := [one for one in opponents if is_lost(one)]:
        raise ValueError(f"the opponent {lost[0]} was an object, which no file holds: pass opponents= again")


def open_collectors(
    config: TrainConfig, network: Network, seed: int, steps_taken: int, opponents_for: Callable[[Rules], Any]
) -> list[Collector]:
    """The deals depend on the steps taken so far, so a resumed run replays none."""
    collectors, has_opponents = [], config.opponents is not None or config.next_opponents is not None
    for variant, games in games_by_variant(config).items():
        labels = ("variant", variant.number) if variant.number else ()
        own_seed = derive_seed(seed, "train", variant.rules.players, steps_taken, *labels)
        alone = round(games * config.self_play) if has_opponents else games
        if alone:
            collectors.append(Collector(variant, alone, own_seed, config, network))
        if games - alone:
            own_seed, opponents = derive_seed(own_seed, "opponents"), opponents_for(variant.rules)
            collectors.append(Collector(variant, games - alone, own_seed, config, network, opponents))
    return collectors
