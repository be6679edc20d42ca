"""Keeping the games' events. A kernel cannot allocate, so it stops when a log is full and is called again."""

import numpy as np

from tsap_env._engine.chance import is_waiting
from tsap_env._engine.events import keep_events
from tsap_env._engine.state import EVENT
from tsap_env._engine.turn import deal_from_top
from tsap_env._support.jit import Struct, inlined

_FIRST_LENGTH = 128


def new_logs(games: int, length: int = _FIRST_LENGTH) -> np.ndarray:
    return np.zeros((games, length), EVENT)


def longer_logs(logs: np.ndarray) -> np.ndarray:
    longer = new_logs(len(logs), 2 * logs.shape[1])
    longer.view(np.uint8)[:, : logs[0].nbytes] = logs.view(np.uint8)
    return longer


@inlined
def deal_and_log(game: Struct, log: np.ndarray) -> bool:
    """Deal the cards that the game waits for, and keep its events. False if it needs a longer log first."""
    while not game.event_count or keep_events(game, log):
        if not is_waiting(game):
            return True
        deal_from_top(game)
    return False
