"""Batches as the first release pickled them."""

from typing import Any

import numpy as np

from tsap_env._engine.setup import Memory
from tsap_env._engine.stored import upgrade_games, upgrade_records
from tsap_env._games.runner import Runner
from tsap_env._games.stepping import GO_ON
from tsap_env.bots._compiled import BOT, CompiledBot, Kind


class StoredArena:
    """What a one-seat environment held in place of a batch. Unpickling fills in its attributes."""


def restore_batch(batch: Runner, state: dict[str, Any]) -> None:
    batch._set_up(state["rules"], state["size"], threads=state["_crew"].threads)
    _resume(batch, state["_games"])


def restore_arena(batch: Runner, arena: StoredArena) -> None:
    state = vars(arena)
    rules, agents = state["rules"], []
    for record in upgrade_records(state["_bots"], BOT):
        agents.append(CompiledBot(Kind(record["kind"]), rules))
        agents[-1]._record[0] = record
    for agent, offsets in state["_outside"]:
        for offset in offsets:
            agents[offset] = agent
    memory, others = (str(Memory(*one)) for one in state["_memories"][:2].tolist())
    batch._set_up(
        rules, len(state["games"]), memory, opponents="random", opponent_memory=others, autoreset=False
    )
    batch._seat_agents([None, *agents[1:]])
    batch._statuses["seat"], batch._statuses["chosen_seat"] = state["heroes"], state["seats"]
    _resume(batch, state["games"])


def _resume(batch: Runner, games: np.ndarray) -> None:
    batch._games = upgrade_games(games)
    batch._advance(np.flatnonzero(batch._games["episode"]), GO_ON)
