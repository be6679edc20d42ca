"""What can be read from a batch. `Batch` adds all that changes it."""

import numpy as np

from tsap_env._engine.state import NONE
from tsap_env._games.game import Game
from tsap_env._games.results import Scores, Showdowns
from tsap_env._games.stepping import RESET, observe_all
from tsap_env._observation.history import histories_of
from tsap_env._observation.knowledge import KNOWLEDGE
from tsap_env._observation.layout import observation_size
from tsap_env._rules import CODES, Rules
from tsap_env._support.checks import whole_number
from tsap_env._support.jit import kernel


@kernel
def _count_decks(games: np.ndarray, counts: np.ndarray) -> None:
    for row in range(len(games)):
        for position in range(games[row].deck_size):
            counts[row, games[row].deck[position]] += 1


@kernel
def _copy_actions(games: np.ndarray, logs: np.ndarray, actions: np.ndarray) -> int:
    """Return the most that any game has."""
    longest = 0
    for row in range(len(games)):
        count = 0
        for position in range(games[row].logged):
            actions[row, count] = logs[row, position].action
            count += actions[row, count] != NONE
        longest = max(longest, count)
    return longest


class Readings:
    rules: Rules
    size: int
    _games: np.ndarray
    _statuses: np.ndarray
    _logs: np.ndarray
    _history_length: int | None
    _everywhere: np.ndarray
    _knowledge: np.ndarray
    _observations: np.ndarray
    _masks: np.ndarray
    _shown_masks: np.ndarray | None
    _players: np.ndarray

    @property
    def observations(self) -> np.ndarray:
        """float32, [size, floats]: what each seat to move knows. The next step overwrites it."""
        if not len(self._observations):  # They are not written until somebody asks.
            self._observations = np.zeros((self.size, observation_size(self.rules.players)), np.float32)
            observe_all(self._games, self._statuses, self._knowledge, self._observations)
        return self._observations

    @property
    def knowledge(self) -> np.ndarray:
        """The same as a read-only record of named codes for each game: see `decode_observations`.

        The next step overwrites it. A batch whose `observations` are never read steps faster.
        """
        if len(self._knowledge) != self.size:
            self._knowledge = np.zeros(self.size, KNOWLEDGE)
            observe_all(self._games, self._statuses, self._knowledge, np.zeros((0, 0), np.float32))
        view = self._knowledge.view()
        view.flags.writeable = False
        return view

    @property
    def masks(self) -> np.ndarray:
        """bool, [size, actions]: the legal actions. Each step brings a fresh array."""
        if self._shown_masks is None:  # Actions are checked against ours, which nobody else may change.
            self._shown_masks = self._masks.copy()
        return self._shown_masks

    @masks.setter
    def masks(self, masks: np.ndarray) -> None:
        self._shown_masks = masks

    @property
    def players(self) -> np.ndarray:
        """int64, [size]: the seat to move, whose observation each row is. The next step overwrites it."""
        return self._players

    @property
    def seats(self) -> np.ndarray:
        """int64, [size]: a copy of `players`. With `opponents` that is your seat, until the game restarts."""
        return self._statuses["observer"].astype(np.int64)

    @property
    def ids(self) -> np.ndarray:
        """int64, [size]: a number for each row's game and seat, as `Agent.act` takes."""
        return self._ids_and_starts(self._everywhere)[0]

    @property
    def starts(self) -> np.ndarray:
        """bool, [size]: whether this is the seat's first decision in its game, as `Agent.act` takes."""
        return self._ids_and_starts(self._everywhere)[1]

    @property
    def histories(self) -> np.ndarray:
        """int16, [size, length, columns]: `Game.history` of each seat to move, then rows of `Event.PADDING`.

        The length is that of the longest, or N with `history=N`.
        """
        return self._histories(self._everywhere, self._history_length)

    @property
    def actions(self) -> np.ndarray:
        """int16, [size, length]: all seats' actions so far in each game, then -1. It needs `history`."""
        self._require_history()
        padded = np.full((self.size, self._games["logged"].max()), NONE, np.int16)
        return padded[:, : _copy_actions(self._games, self._logs, padded)]

    @property
    def dones(self) -> np.ndarray:
        """bool, [size]: the games that are over and wait for `reset`. With `autoreset` there are none."""
        return self._statuses["waits_for"] == RESET

    @property
    def seeds(self) -> np.ndarray:
        """uint64, [size]: the seed with which `Game` deals each present game. It is the referee's to know."""
        return self._games["seed"].copy()

    @property
    def deals(self) -> np.ndarray:
        """int64, [size]: each game's deal number, as `reset` set it."""
        return self._games["index"].copy()

    @property
    def scores(self) -> Scores:
        """The score sheets of the present games."""
        games, by_seat = self._games, self._by_seat
        rounds, caller = games["rounds_scored"].copy(), games["caller"].copy()
        return Scores(
            rounds,
            totals=by_seat("totals"),
            wins=by_seat("wins"),
            calls=by_seat("calls"),
            right_calls=by_seat("right_calls"),
            call_turns=by_seat("call_turns"),
            win_shares=by_seat("win_shares") * self.dones[:, None],
            round_scores=by_seat("round_scores") * (rounds > 0)[:, None],
            caller=caller,
            call_turn=games["call_turn"] * (caller != NONE),
            rewards=by_seat("returns"),
        )

    @property
    def hands(self) -> np.ndarray:
        """int8, [size, players, 4]: every card on the table, by absolute seat. This is the referee's view."""
        return self._by_seat("hands")

    @property
    def seen(self) -> np.ndarray:
        """bool, [size, players, 4]: which of `hands` any seat has seen. This is the referee's view."""
        return self._by_seat("seen_by") != 0

    @property
    def held(self) -> np.ndarray:
        """int8, [size]: the card that the seat to move has drawn, or -1. This is the referee's view."""
        return self._games["held"].astype(np.int8)

    @property
    def deck_counts(self) -> np.ndarray:
        """int16, [size, 13]: how many of each card the deck holds. This is the referee's view."""
        counts = np.zeros((self.size, CODES), np.int16)
        _count_decks(self._games, counts)
        return counts

    @property
    def showdowns(self) -> Showdowns:
        """The rounds that the last step ended, with the cards before chance replaced their specials."""
        rows, players = np.flatnonzero(self._statuses["has_scored"]), self.rules.players
        hands, numbers, caller, round_index, totals, wins = (
            self._games["showdown"][name][rows] for name in Showdowns._fields[1:]
        )
        return Showdowns(
            rows, hands[:, :players], numbers, caller, round_index, totals[:, :players], wins[:, :players]
        )

    def game(self, row: int) -> Game:
        """A copy of one game, with the same future. It has a history and a record if the batch keeps them."""
        row = whole_number("the game's row", row, 0, self.size - 1)
        return Game._of_record(self.rules, self._games[row : row + 1], self._logs[row : row + 1])

    def _by_seat(self, field: str) -> np.ndarray:
        return self._games[field][:, : self.rules.players].copy()

    def _ids_and_starts(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        seats = self._statuses["observer"][rows]
        return rows * self.rules.players + seats, self._games["has_acted"][rows, seats] == 0

    def _histories(self, rows: np.ndarray, length: int | None = None) -> np.ndarray:
        self._require_history()
        return histories_of(self._games, self._logs, rows, self.seats[rows], length)

    def _require_history(self) -> None:
        if not self._logs.shape[1]:
            raise ValueError("these games keep no history: make them with history=True")
