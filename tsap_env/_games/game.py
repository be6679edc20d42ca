"""One game, for people, search and tests."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from tsap_env._actions import ACTIONS_PER_SEAT, IllegalActionError, as_action, illegal_action
from tsap_env._engine.deal import deal_from_stack, start_game
from tsap_env._engine.resample import resample
from tsap_env._engine.setup import copy_games, new_games, parse_memories
from tsap_env._engine.state import NONE, Phase
from tsap_env._engine.turn import act, write_mask
from tsap_env._observation.layout import observation_size
from tsap_env._observation.vector import observe
from tsap_env._observation.view import View, read_view
from tsap_env._rules import CODES, Rules
from tsap_env._support.checks import check_seed, is_whole, whole_number
from tsap_env._support.jit import kernel

# These take the one-record array: passing the record alone costs numba several microseconds a call.


@kernel
def _start(games: np.ndarray, stack: np.ndarray, mask: np.ndarray) -> int:
    start_game(games[0])
    if len(stack):
        deal_from_stack(games[0], stack)
    write_mask(games[0], games[0].player, mask)
    return games[0].player


@kernel
def _step(games: np.ndarray, action: int, mask: np.ndarray) -> tuple[int, int]:
    game = games[0]
    act(game, action)
    write_mask(game, game.player, mask)
    return NONE if game.phase == Phase.OVER else game.player, game.rounds_scored


@kernel
def _observe(games: np.ndarray, seat: int, observation: np.ndarray, mask: np.ndarray) -> None:
    observe(games[0], seat, observation, mask)


@kernel
def _resample(games: np.ndarray, seat: int, seed: np.uint64, pool: np.ndarray, mask: np.ndarray) -> None:
    resample(games[0], seat, seed, pool)
    write_mask(games[0], games[0].player, mask)


def _checked_stack(stack: Any, rules: Rules) -> tuple[int, ...]:
    cards: list[Any] = list(stack) if isinstance(stack, Sequence | np.ndarray) else [None]
    if not all(is_whole(card) and 0 <= card < CODES for card in cards):
        raise ValueError(f"stack must be a list of card codes from 0 to {CODES - 1}, not {stack!r}")
    counts = tuple(cards.count(card) for card in range(CODES))
    if counts != rules.copies:
        raise ValueError(f"stack must hold the whole deck, whose counts are {rules.copies}, not {counts}")
    return tuple(map(int, cards))


def _or_none(value: int) -> int | None:
    return None if value == NONE else int(value)


class Game:
    """`stack` is the first round's whole deck, top first, in place of the shuffle."""

    def __init__(
        self,
        rules: Rules | None = None,
        seed: int = 0,
        memory: str | Sequence[str] = "perfect",
        stack: Sequence[int] | None = None,
    ) -> None:
        self._rules = Rules.resolve(rules)
        self._memories = parse_memories(memory, self._rules.players)
        self._stack = None if stack is None else _checked_stack(stack, self._rules)
        self._games = new_games(self._rules, 1, memories=self._memories)
        self._mask = np.zeros(ACTIONS_PER_SEAT * self._rules.players, bool)
        self._restart(check_seed(seed))

    @classmethod
    def _of_record(cls, rules: Rules, games: np.ndarray) -> "Game":
        """A copy of a game that is being played elsewhere, from its one-record array."""
        game = cls(rules)
        game._games, game._actions = copy_games(games), None
        game._rounds_scored = int(games["rounds_scored"][0])
        game._player = NONE if games["phase"][0] == Phase.OVER else int(games["player"][0])
        game._mask = game._look(int(games["player"][0]))[1]
        return game

    def _restart(self, seed: int | None) -> None:
        """Deal a new game: with no seed, the next of the series."""
        if seed is not None:
            self._games["root_seed"], self._games["episode"] = check_seed(seed), 0
        self._player = _start(self._games, np.array(self._stack or (), np.int8), self._mask)
        self._rounds_scored = 0
        self._actions: list[int] | None = []  # None once no seed leads here.

    def step(self, action: int) -> None:
        """Play an action of the seat to move. An illegal one raises `IllegalActionError`."""
        action = as_action(action)
        if self._player == NONE:
            raise IllegalActionError(f"action {action} is illegal: the game is over")
        if not (0 <= action < len(self._mask) and self._mask[action]):
            raise illegal_action(action, self._mask, f"seat {self._player}")
        self._player, self._rounds_scored = _step(self._games, action, self._mask)
        if self._actions is not None:
            self._actions.append(action)

    def legal_actions(self) -> list[int]:
        return np.flatnonzero(self._mask).tolist()

    def observe(self, seat: int) -> np.ndarray:
        return self._look(self._checked_seat(seat))[0]

    def action_mask(self, seat: int) -> np.ndarray:
        """All False for a seat that is not to move."""
        return self._mask & (self._checked_seat(seat) == self._player)

    def view(self, observer: int) -> View:
        return read_view(self.observe(observer), self._rules, int(observer))

    def clone(self) -> "Game":
        """A copy with the same future, which shares nothing."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        twin._games = copy_games(self._games)
        twin._mask, twin._actions = self._mask.copy(), copy.copy(self._actions)
        return twin

    __copy__ = clone

    def resample(self, seat: int, seed: int) -> "Game":
        """A clone in which all that `seat` does not know, future deals included, is dealt afresh.

        It is no posterior: it reads nothing into the others' choices.
        """
        twin = self.clone()
        pool = np.zeros(CODES, np.int64)
        _resample(twin._games, self._checked_seat(seat), np.uint64(check_seed(seed)), pool, twin._mask)
        twin._actions = twin._stack = None
        return twin

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def player(self) -> int | None:
        """The seat to move; None once the game is over."""
        return _or_none(self._player)

    @property
    def done(self) -> bool:
        return self._player == NONE

    @property
    def round(self) -> int:
        """The round being played, or the last one, from 0."""
        return int(self._games["round"][0])

    @property
    def caller(self) -> int | None:
        return _or_none(self._games["caller"][0])

    @property
    def totals(self) -> tuple[int, ...]:
        return self._by_seat("totals")

    @property
    def wins(self) -> tuple[int, ...]:
        return self._by_seat("wins")

    @property
    def round_scores(self) -> tuple[int, ...] | None:
        """Of the last finished round."""
        return self._by_seat("round_scores") if self._rounds_scored else None

    @property
    def win_shares(self) -> tuple[float, ...] | None:
        return self._by_seat("win_shares") if self.done else None

    @property
    def hands(self) -> tuple[tuple[int, ...], ...]:
        """The referee's view, like `deck`, `discards` and `held`."""
        return tuple(map(tuple, self._by_seat("hands")))

    @property
    def deck(self) -> tuple[int, ...]:
        """Top first."""
        return tuple(self._games["deck"][0, : self._games["deck_size"][0]][::-1].tolist())

    @property
    def discards(self) -> tuple[int, ...]:
        """Top last."""
        return tuple(self._games["discards"][0, : self._games["discard_count"][0]].tolist())

    @property
    def held(self) -> int | None:
        return _or_none(self._games["held"][0])

    def _by_seat(self, field: str) -> tuple[Any, ...]:
        return tuple(self._games[field][0, : self._rules.players].tolist())

    def _checked_seat(self, seat: int) -> int:
        return whole_number("seat", seat, 0, self._rules.players - 1)

    def _look(self, seat: int) -> tuple[np.ndarray, np.ndarray]:
        observation = np.empty(observation_size(self._rules.players), np.float32)
        mask = np.empty_like(self._mask)
        _observe(self._games, seat, observation, mask)
        return observation, mask
