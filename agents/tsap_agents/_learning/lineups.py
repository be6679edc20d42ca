"""Which games a training plays, and against whom."""

import math
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

from tsap_agents._config.config import TrainConfig, games_by_variant
from tsap_agents._config.settings import is_lost, listed
from tsap_agents._players.names import names_code
from tsap_agents.networks._imports import import_name
from tsap_agents.networks._network import Network, check_players
from tsap_env import Rules
from tsap_env._support.seeds import derive_seed


class Lineup(NamedTuple):
    """Games that one process plays side by side, under the same rules and against the same opponents."""

    rules: Rules
    random_deck: bool
    size: int
    seed: int
    opponents: Any  # None is self-play.


def lineups_of(
    config: TrainConfig, steps_taken: int, processes: int, opponents_for: Callable[[Rules], Any]
) -> list[Lineup]:
    """The lineups of one process. The deals depend on the steps taken, so a resumed run replays none."""
    lineups, has_opponents = [], config.opponents is not None or config.next_opponents is not None
    for (number, rules, random_deck), all_games in games_by_variant(config).items():
        games = math.ceil(all_games / processes)
        variant = ("variant", number) if number else ()
        seed = derive_seed(config.seed, "train", rules.players, steps_taken, *variant)
        in_self_play = round(games * config.self_play) if has_opponents else games
        if in_self_play:
            lineups.append(Lineup(rules, random_deck, in_self_play, seed, None))
        if games > in_self_play:
            seed = derive_seed(seed, "opponents")
            lineups.append(Lineup(rules, random_deck, games - in_self_play, seed, opponents_for(rules)))
    return lineups


def modules_of(opponents: Any) -> dict[str, ModuleType]:
    """The loaded modules of the opponents that are given as "module:name", for the other processes."""
    names = [name.partition(":")[0].strip() for name in listed(opponents) if names_code(name)]
    return {name: sys.modules[name] for name in names if name in sys.modules}


def hook_of(config: TrainConfig, name: str) -> Callable[..., Any] | None:
    """The function in a setting. A name is imported, and a class is called to make it."""
    hook = getattr(config, name)
    hook = import_name(hook) if isinstance(hook, str) else hook
    if hook is not None and not callable(hook):
        raise ValueError(f"{name} must be a function, not {hook!r}")
    return hook() if isinstance(hook, type) else hook


def check_games(config: TrainConfig, network: Network) -> None:
    for variant in games_by_variant(config):
        check_players(network, variant.rules.players)
    if lost := [agent for agent in listed(config.opponents) if is_lost(agent)]:
        raise ValueError(f"the opponent {lost[0]} was an object, which no file holds: pass opponents= again")
