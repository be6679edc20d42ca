"""A game as frames for the page: each is an event, and the table after it, as one viewer has seen them.

All that the page learns about cards comes through here, and this reads only the viewer's own events.
"""

from dataclasses import asdict, dataclass, field
from itertools import zip_longest
from typing import Any

from tsap_env import SLOTS, Event, Game, decode_action

Json = dict[str, Any]

_OPENING = Event.ROUND, Event.DEAL, Event.TURN_UP
_TOGETHER = Event.SHOW, Event.SCORE, Event.WIN  # A run of these is one frame.
_TOLD = "seat", "slot", "card", "other_seat", "other_slot", "discarded"


@dataclass
class Board:
    """The table in a round. A card is None where the viewer has not seen it."""

    round: int
    cards: list[list[int | None]]
    face_up: list[list[bool]]
    deck: int
    totals: list[int]
    wins: list[int]
    turn: int = 0  # How many times play has gone round the table.
    discards: list[int] = field(default_factory=list)
    holder: int | None = None
    held: int | None = None
    caller: int | None = None
    scores: list[int] | None = None
    round_winners: list[int] = field(default_factory=list)
    winners: list[int] = field(default_factory=list)


class Timeline:
    """The frames of a game so far. A `viewer` of None is the referee. Call `follow` after each action."""

    def __init__(self, game: Game, viewer: int | None, keeps_frames: bool = True) -> None:
        self.frames: list[Json] = []
        self._keeps_frames = keeps_frames  # Without, only `board` follows the game.
        self._game, self._viewer, self._read = game, viewer, 0
        self.board = self._new_board(0)
        self.follow()

    def follow(self) -> None:
        events = self._game.events(self._viewer, self._read)
        self._read += len(events)
        if self._game.round == self.board.round and not self._game.done:
            self.board.turn = self._game.view(self._viewer or 0).turn
        for event, following in zip_longest(events, (later.event for later in events[1:])):
            self._apply(event)
            if event.event == Event.ROUND:
                opening = event
            if event.event in _OPENING:
                if following not in _OPENING:
                    self._add_frame("deal", opening)
            elif event.event not in _TOGETHER:
                self._add_frame(event.event.name.lower(), event)
            elif following != event.event:
                self._add_frame(event.event.name.lower(), None)

    def _new_board(self, number: int) -> Board:
        game, rules = self._game, self._game.rules
        return Board(
            round=number,
            cards=[[None] * SLOTS for _ in range(rules.players)],
            face_up=[[slot in rules.face_up_slots for slot in range(SLOTS)] for _ in range(rules.players)],
            deck=sum(rules.copies),
            totals=list(game.totals),
            wins=list(game.wins),
        )

    def _apply(self, event: Any) -> None:
        if event.event == Event.ROUND:
            self.board = self._new_board(event.number)
        board, kind = self.board, event.event
        if kind == Event.TAKE:
            board.discards.pop()
        if event.discarded is not None:
            board.discards.append(event.discarded)
        if (event.card is not None and event.slot is not None) or kind == Event.KEEP:
            board.cards[event.seat][event.slot] = event.card
        is_held = kind == Event.DRAW and event.discarded is None
        board.holder, board.held = (event.seat, event.card) if is_held else (None, None)
        if kind in (Event.DEAL, Event.DRAW, Event.REPLACE) or (kind == Event.TURN_UP and board.discards):
            board.deck -= 1
        elif kind == Event.SWAP:
            own, other = board.cards[event.seat], board.cards[event.other_seat]
            own[event.slot], other[event.other_slot] = other[event.other_slot], own[event.slot]
        elif kind == Event.CALL:
            board.caller = event.seat
        elif kind == Event.RESHUFFLE:
            # At the showdown the card that stays is the special whose replacement is told next.
            staying = [] if all(map(all, board.face_up)) else board.discards[-1:]
            board.deck, board.discards = len(board.discards) - len(staying), staying
        elif kind == Event.SHOW:
            board.face_up[event.seat][event.slot] = True
        elif kind == Event.SCORE:
            self._score(event)
        elif kind == Event.WIN:
            board.winners.append(event.seat)

    def _score(self, event: Any) -> None:
        board, wins = self.board, self._game.wins[event.seat]
        board.scores = [*(board.scores or ()), event.number]
        if wins > board.wins[event.seat]:
            board.round_winners.append(event.seat)
        board.totals[event.seat], board.wins[event.seat] = event.total, wins

    def _add_frame(self, kind: str, event: Any) -> None:
        if not self._keeps_frames:
            return
        told = {name: getattr(event, name, None) for name in _TOLD}
        is_move = getattr(event, "action", None) is not None
        board = asdict(self.board) | {"discards": self.board.discards[-2:]}
        self.frames.append({"event": {"kind": kind, "is_move": is_move, **told}, "board": board})


def describe_move(action: int, seat: int, players: int) -> Json:
    """An action of this seat, with the slots that it concerns."""
    move = decode_action(action)._asdict()
    offset = move.pop("offset")
    return move | {
        "action": action,
        "seat": seat,
        "other_seat": None if offset is None else (seat + offset) % players,
    }
