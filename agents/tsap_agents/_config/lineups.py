"""Which games a run plays, and against whom."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from tsap_agents._config.config import TrainConfig, games_by_variant, is_lost
from tsap_agents.networks._imports import import_name
from tsap_agents.networks._network import Network, check_players
from tsap_env import Rules
from tsap_env._support.seeds import derive_seed


class Lineup(NamedTuple):
    """Games that one process plays side by side. The last five fields are `TrainConfig`'s."""

    rules: Rules
    random_deck: bool
    size: int
    seed: int
    opponents: Any  # None is self-play.
    memory: str
    opponent_memory: str
    reward: str
    subtract_luck: bool
    average_showdowns: bool


def lineups_of(
    config: TrainConfig, seed: int, steps_taken: int, opponents_for: Callable[[Rules], Any]
) -> list[Lineup]:
    """The deals depend on the steps taken so far, so a resumed run replays none."""
    lineups, has_opponents = [], config.opponents is not None or config.next_opponents is not None
    shared = [getattr(config, name) for name in Lineup._fields[-5:]]
    for (number, rules, random_deck), games in games_by_variant(config).items():
        games = math.ceil(games / config.processes)
        own_seed = derive_seed(
            seed, "train", rules.players, steps_taken, *(("variant", number) if number else ())
        )
        alone = round(games * config.self_play) if has_opponents else games
        if alone:
            lineups.append(Lineup(rules, random_deck, alone, own_seed, None, *shared))
        if games - alone:
            own_seed, opponents = derive_seed(own_seed, "opponents"), opponents_for(rules)
            lineups.append(Lineup(rules, random_deck, games - alone, own_seed, opponents, *shared))
    return lineups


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
