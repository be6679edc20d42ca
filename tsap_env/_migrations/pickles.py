"""Games, batches and environments in pickles of version 1. Later versions need only `records.py`.

Their classes import this module, so it takes them as `Any`.
"""

from typing import Any

import numpy as np

from tsap_env._engine.setup import Memory
from tsap_env._games.logs import new_logs
from tsap_env._games.stepping import GO_ON
from tsap_env._migrations.records import upgrade_games, upgrade_records
from tsap_env.bots._compiled import BOT, CompiledBot, Kind


def restore_game(blank: Any, state: dict[str, Any]) -> None:
    """Fill a blank `Game`. Version 1 kept no log, so its actions are replayed to make one."""
    stored, actions = upgrade_games(state["_games"]), state["_actions"]
    stored["is_redealt"] = actions is None
    game = blank._of_record(state["_rules"], stored, new_logs(1, 0))
    if actions is not None:
        game = type(blank)(game.rules, int(stored["seed"][0]), game._memories(), state["_stack"])
        game._games["rules"] = stored["rules"]
        for action in actions:
            game.step(action)
        game._games["root_seed"], game._games["episode"] = stored["root_seed"], stored["episode"]
    vars(blank).update(vars(game))


def restore_batch(blank: Any, state: dict[str, Any]) -> None:
    blank._set_up(state["rules"], state["size"], threads=state["_crew"].threads)
    _resume(blank, state["_games"])


def upgrade_one_seat(state: dict[str, Any], blank: Any) -> None:
    """In version 1 an environment held an "arena", whose games now go into the blank batch."""
    arena = vars(state.pop("arena"))
    rules, agents = arena["rules"], []
    for record in upgrade_records(arena["_bots"], BOT):
        agents.append(CompiledBot(Kind(record["kind"]), rules))
        agents[-1]._record[0] = record
    for agent, offsets in arena["_outside"]:
        for offset in offsets:
            agents[offset] = agent
    memory, others = (str(Memory(*setting)) for setting in arena["_memories"][:2].tolist())
    size = len(arena["games"])
    blank._set_up(rules, size, memory, opponents="random", opponent_memory=others, autoreset=False)
    blank._seat_agents([None, *agents[1:]])
    blank._statuses["seat"], blank._statuses["chosen_seat"] = arena["heroes"], arena["seats"]
    _resume(blank, arena["games"])
    state |= {"batch": blank, "shows_history": False}


def upgrade_vector_env(state: dict[str, Any]) -> dict[str, Any]:
    return {"_seeds": {}} | state


def _resume(batch: Any, games: np.ndarray) -> None:
    batch._games = upgrade_games(games)
    batch._advance(np.flatnonzero(batch._games["episode"]), GO_ON)
