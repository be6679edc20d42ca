"""One node of any game's tree, with each card from the deck as a move of its own."""

import functools
from typing import Any

import numpy as np

from tsap_env._engine.chance import card_counts, is_waiting
from tsap_env._engine.deal import start_game
from tsap_env._engine.events import Event
from tsap_env._engine.setup import new_games
from tsap_env._engine.state import EVENT, GAME, NONE, Awaiting, Phase
from tsap_env._engine.turn import write_mask
from tsap_env._games.redeal import redeal
from tsap_env._observation.history import Column, describe_history, histories_of, witness
from tsap_env._observation.knowledge import KNOWLEDGE, gather_knowledge
from tsap_env._rules import Rules
from tsap_env._support.jit import kernel
from tsap_env._tree.replay import play_move

CHANCE, NOBODY = -1, -2
_START = NONE
_ONLY_ROW = np.zeros(1, np.int64)
_EVENT_PLACES = [
    slice(start, start + EVENT.itemsize)
    for start in range(GAME.fields["events"][1], GAME.itemsize, EVENT.itemsize)  # type: ignore[index]
]
_FROM_THE_DECK = (Event.DEAL, Event.TURN_UP, Event.DRAW, Event.REPLACE)


@kernel
def _advance(games: np.ndarray, move: int, weights: np.ndarray) -> tuple[int, int]:
    """Make a move, and weigh the next ones. Return who makes them, and the count of new events."""
    game = games[0]
    game.event_count = 0
    if move == _START:
        start_game(game)
    else:
        play_move(game, move)
    game.logged += game.event_count
    if is_waiting(game):
        card_counts(game, weights)
        return CHANCE, game.event_count
    write_mask(game, game.player, weights)
    return NOBODY if game.phase == Phase.OVER else game.player, game.event_count


@kernel
def _gather(games: np.ndarray, seat: int, knowledge: np.ndarray) -> None:
    gather_knowledge(games[0], seat, knowledge[0])


@functools.lru_cache(maxsize=2**16)
def _describe_event(event: bytes, players: int, seat: int) -> str:
    """OpenSpiel's algorithms ask for a string at every node, and few events are new."""
    row = np.zeros((1, len(Column)), np.int16)
    witness(np.frombuffer(event, EVENT).view(np.recarray)[0], players, seat, row[0])
    return describe_history(row)


def _games_of(record: bytes) -> np.ndarray:
    return np.frombuffer(bytearray(record), GAME)


class Node:
    """A game after some moves. It never changes, so copies may share it.

    Attributes:
        moves: the cards and actions that led here.
        mover: the seat to move, CHANCE or NOBODY.
        weights: for each legal action, 1; at a chance node, for each card, its copies that may come next.
    """

    def __init__(self, rules: Rules, record: bytes, log: tuple[bytes, ...], moves: tuple[int, ...]) -> None:
        games, weights = _games_of(record), np.zeros(rules.num_actions, np.uint8)
        self.mover, events = _advance(games, moves[-1] if moves else _START, weights)
        self.rules, self.moves, self._record = rules, moves, games.view(np.uint8).tobytes()
        self._log = log + tuple(self._record[place] for place in _EVENT_PLACES[:events])
        self.weights = {move: weight for move, weight in enumerate(weights.tobytes()) if weight}

    @classmethod
    def root(cls, rules: Rules) -> "Node":
        games = new_games(rules, 1)
        games["reports"] = True
        return cls(rules, games.view(np.uint8).tobytes(), (), ())

    def child(self, move: int) -> "Node":
        """The move must be among the `weights`."""
        return Node(self.rules, self._record, self._log, (*self.moves, move))

    def __reduce__(self) -> tuple[Any, ...]:
        return node_after, (self.rules, self.moves)  # The record's layout may change between releases.

    def __deepcopy__(self, memo: dict) -> "Node":
        return self

    @property
    def returns(self) -> list[float]:
        return self._games["returns"][0, : self.rules.players].tolist()

    @property
    def is_dealt(self) -> bool:
        return self._games["awaiting"][0] not in (Awaiting.DEAL, Awaiting.TURN_UP)

    def knowledge(self, seat: int) -> np.ndarray:
        """An array of one record. The cards must be dealt."""
        knowledge = np.zeros(1, KNOWLEDGE)
        _gather(self._games, seat, knowledge)
        return knowledge

    def history(self, seat: int) -> np.ndarray:
        return histories_of(self._games, self._events()[None], _ONLY_ROW, np.array([seat]))[0]

    def history_text(self, seat: int) -> str:
        players = self.rules.players
        return "; ".join([_describe_event(event, players, seat) for event in self._log])

    def resampled_moves(self, seat: int, seed: int) -> list[int]:
        """The moves to a node that `seat` cannot tell from this one. No card may be awaited."""
        games, events = self._games, self._events()
        redeal(games, events[None], _ONLY_ROW, np.array([seat]), np.array([seed], np.uint64), True, None)
        moves = []
        for kind, action, card in events[["kind", "action", "card"]].tolist():
            moves += [action] * (action != NONE) + [card] * (kind in _FROM_THE_DECK)
        return moves

    @property
    def _games(self) -> np.ndarray:
        return _games_of(self._record)

    def _events(self) -> np.ndarray:
        return np.frombuffer(bytearray().join(self._log), EVENT)


def node_after(rules: Rules, moves: tuple[int, ...]) -> Node:
    return functools.reduce(Node.child, moves, Node.root(rules))
