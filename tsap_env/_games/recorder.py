"""Following a batch as it is played, so that its chance can be listed from where the games stood."""

import numpy as np

from tsap_env._engine.setup import copy_games
from tsap_env._engine.state import NONE
from tsap_env._games.batch import Batch
from tsap_env._games.chances import Chances, replay
from tsap_env._support.jit import kernel


@kernel
def _read_logs(logs: np.ndarray, starts: np.ndarray, stops: np.ndarray, actions: np.ndarray) -> int:
    """Copy the actions among these events of each game. Return the most that any game has."""
    longest = 0
    for row in range(len(logs)):
        count = 0
        for position in range(starts[row], stops[row]):
            actions[row, count] = logs[row, position].action
            count += actions[row, count] != NONE
        longest = max(longest, count)
    return longest


class Recorder:
    """Keeps a copy of a batch's games, and the actions that are played from then on.

    Opponents' actions are found only in a history, which a restart wipes. So a batch with opponents must keep
    one, and leave restarting to `after_step`.
    """

    @staticmethod
    def batch_options(has_opponents: bool) -> dict[str, bool]:
        return {"history": has_opponents, "autoreset": not has_opponents}

    def __init__(self, batch: Batch) -> None:
        self._batch, self._games = batch, copy_games(batch._games)
        self._read = self._games["logged"].copy()
        self._seeds = [batch.seeds]
        self._actions: list[np.ndarray] = []

    def after_step(self) -> None:
        batch, games = self._batch, self._batch._games
        if batch._statuses["autoresets"][0]:
            self._actions.append(games["action"].astype(np.int8)[:, None])
        else:
            logged, ended = games["logged"].copy(), batch.dones
            actions = np.full((batch.size, (logged - self._read).max()), NONE, np.int8)
            self._actions.append(actions[:, : _read_logs(batch._logs, self._read, logged, actions)])
            self._read = np.where(ended, 0, logged)
            if ended.any():
                batch.reset(ended)
        self._seeds.append(batch.seeds)

    def finish(self) -> Chances:
        """The chance in those steps, but for the deals. `game` counts [step, row], flattened."""
        longest = max(actions.shape[1] for actions in self._actions)
        padded = np.full((len(self._actions), self._batch.size, longest), NONE, np.int8)
        for step, actions in enumerate(self._actions):
            padded[step, :, : actions.shape[1]] = actions
        return replay(self._batch.rules, np.array(self._seeds), padded, self._games)
