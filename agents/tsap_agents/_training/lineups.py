"""Which games a run plays, and against whom."""

from collections.abc import Callable
from typing import Any

from tsap_agents._training.collector import Collector
from tsap_agents._training.config import TrainConfig, games_by_variant, is_lost
from tsap_agents._training.crew import crew_size
from tsap_agents._training.variants import Variant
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
    threads = crew_size(config, network)

    def shared_out(variant: Variant, games: int, seed: int, opponents: Any) -> list[Collector]:
        """A collector for each thread."""
        sizes = [len(range(first, games, threads)) for first in range(min(threads, games))]
        seeds = [seed, *(derive_seed(seed, "thread", number) for number in range(1, threads))]
        return [
            Collector(variant, size, seeds[at], config, network, opponents) for at, size in enumerate(sizes)
        ]

    for variant, games in games_by_variant(config).items():
        labels = ("variant", variant.number) if variant.number else ()
        own_seed = derive_seed(seed, "train", variant.rules.players, steps_taken, *labels)
        alone = round(games * config.self_play) if has_opponents else games
        collectors += shared_out(variant, alone, own_seed, None)
        if games - alone:
            own_seed, opponents = derive_seed(own_seed, "opponents"), opponents_for(variant.rules)
            collectors += shared_out(variant, games - alone, own_seed, opponents)
    return collectors
