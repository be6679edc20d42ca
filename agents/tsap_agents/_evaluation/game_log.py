"""A row for each game of an evaluation."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from tsap_agents._players.conditions import Conditions
from tsap_agents._support.csv import csv_text
from tsap_env import Batch, Record, Rules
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
    def _of_batch(
        cls, batch: Batch, deals: np.ndarray, luck: np.ndarray | None, conditions: Conditions
    ) -> "GameLog":
        """The log of a batch's first games, which are over. `deals` has the number of each one's deal."""
        rows, scores = np.arange(len(deals)), batch.scores
        seats, actions = batch.seats[rows], batch.actions[rows]
        columns = {
            "deal": deals,
            "seat": seats,
            "win_share": scores.win_shares[rows, seats],
            **({} if luck is None else {"luck": luck}),
            "score": scores.totals[rows, seats],
            **{f"score_{seat}": scores.totals[rows, seat] for seat in range(batch.rules.players)},
            "rounds": scores.rounds[rows],
            "caller": scores.caller[rows],
            "call_turn": np.where(scores.caller[rows] < 0, -1, scores.call_turn[rows]),
            "seed": batch.seeds[rows],
        }
        played, memories = actions >= 0, (conditions.memory, conditions.opponent_memory)
        return cls(columns, actions[played].astype(np.int8), played.sum(axis=1), batch.rules, memories)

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


class WithGameLog:
    """A result that may hold a log. The log is not a field, so `dataclasses.asdict` stays fit for JSON."""

    _log: GameLog | None = None

    @property
    def per_game(self) -> GameLog:
        """A row for each game, as a dict of arrays that pandas takes. It needs `per_game=True`.

        `per_game.record(row)` gives a game as a `Record`, and `per_game.save(path)` writes the CSV.
        """
        if self._log is None:
            raise AttributeError("no games were kept: ask for them with per_game=True")
        return self._log

    def _keep(self, log: GameLog) -> None:
        object.__setattr__(self, "_log", log)  # Results are frozen.
