"""A row for each game of an evaluation."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from tsap_agents._support.csv import csv_text
from tsap_env import Record, Rules
from tsap_env._support.checks import whole_number
from tsap_env._support.files import AnyPath, write_atomically

MAX_LOGGED_GAMES = 10**7
_ROWS_AT_ONCE = 10_000


class GameLog(dict[str, np.ndarray]):
    """Columns with a row for each game. It is a dict of arrays, so `pandas.DataFrame(log)` takes it.

    The columns are `game` (the row's number), `deal`, `seat` (the agent's), `win_share`, `score` (its total),
    `score_0`, `score_1`, ... (each seat's total), `rounds`, `caller` and `call_turn` (of the last round; -1
    without a call) and `seed`. With `correct_luck` there is `luck`, not yet subtracted from `win_share`. A
    comparison adds `side` ("a" or "b") and `agent`.
    """

    def __init__(
        self,
        columns: Mapping[str, np.ndarray],
        actions: np.ndarray,
        lengths: np.ndarray,
        rules: Rules,
        memories: tuple[str, str],
    ) -> None:
        super().__init__(
            {"game": np.arange(len(lengths))} | {k: v for k, v in columns.items() if k != "game"}
        )
        self._actions, self._lengths = actions, lengths  # The games' actions lie end to end.
        self._rules, self._memories = rules, memories

    @classmethod
    def _joined(cls, logs: Sequence["GameLog"]) -> "GameLog":
        return cls(
            {name: np.concatenate([log[name] for log in logs]) for name in logs[0]},
            np.concatenate([log._actions for log in logs]),
            np.concatenate([log._lengths for log in logs]),
            logs[0]._rules,
            logs[0]._memories,
        )

    def copy(self) -> "GameLog":
        """A shallow copy that still has the records, as that of a plain dict would not."""
        return copy.copy(self)

    def record(self, game: int) -> Record:
        """The game in this row, to replay, save, narrate or review."""
        game = whole_number("game", game, 0, len(self._lengths) - 1)
        first = int(self._lengths[:game].sum())
        actions = self._actions[first : first + self._lengths[game]]
        own, others = self._memories
        memory = tuple(own if seat == self["seat"][game] else others for seat in range(self._rules.players))
        return Record(self._rules, memory, int(self["seed"][game]), tuple(actions.tolist()))

    def save(self, path: AnyPath) -> None:
        """Write the columns as CSV. A file of that name is replaced."""
        parts = []
        for first in range(0, len(self._lengths), _ROWS_AT_ONCE):
            columns = (column[first : first + _ROWS_AT_ONCE].tolist() for column in self.values())
            text = csv_text(dict(zip(self, row, strict=True)) for row in zip(*columns, strict=True))
            parts.append(text.partition("\n")[2] if first else text)
        write_atomically(Path(path), "".join(parts))
