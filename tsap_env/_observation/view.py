"""Knowledge as plain Python values."""

from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np

from tsap_env._engine.state import Origin, Phase, Swapped
from tsap_env._observation.knowledge import KNOWLEDGE
from tsap_env._observation.layout import points_unit, wins_unit
from tsap_env._rules import CODES, MAX_PLAYERS, SLOTS, Rules

Value = TypeVar("Value")
BySlot: TypeAlias = tuple[tuple[Value, ...], ...]


@dataclass(frozen=True)
class View:
    """What one seat knows, for people and for agents written by hand. `Game.view` makes one.

    It holds the same as the seat's observation. Seats are absolute, and None is unknown, forgotten or absent.
    The fields from `cards` to `lay_at` are indexed `[seat][slot]`.

    Attributes:
        observer: the seat that knows this.
        cards: the card's code.
        owner_has_seen: whether its present owner has seen it.
        origin: how it came to the table: "dealt", "drawn" or "taken".
        replaced: the card that was discarded for it.
        swapped: what the player of the last Swap that moved it did with it: "given" or "taken".
        lay_at: its (seat, slot) at the observer's last decision; None if it is newer.
        thrown: by seat, the last number that it drew and threw away.
        passed: by seat, the last number on the discard pile that it passed over.
        player: the seat to move; None once the game is over.
        caller: the seat that has called.
        first_player: the seat that began the round.
        totals: by seat, the points so far.
        wins: by seat, the rounds won.
        held: the drawn card, if the observer holds it.
        top_discard: the top of the discard pile.
        unaccounted: by code, the copies that the observer cannot place.
        deck_size: the cards in the deck.
        phase: "start", "holding", "pause" or "over".
        extra_moves: those left from a Take 2.
        turn: the times that play has gone round the table in this round.
        round: the round, from 0.
    """

    observer: int
    cards: BySlot[int | None]
    owner_has_seen: BySlot[bool]
    origin: BySlot[str | None]
    replaced: BySlot[int | None]
    swapped: BySlot[str | None]
    lay_at: BySlot[tuple[int, int] | None]
    thrown: tuple[int | None, ...]
    passed: tuple[int | None, ...]
    player: int | None
    caller: int | None
    first_player: int
    totals: tuple[int, ...]
    wins: tuple[int, ...]
    held: int | None
    top_discard: int
    unaccounted: tuple[int, ...]
    deck_size: int
    phase: str
    extra_moves: int
    turn: int
    round: int


# What each code stands for. NONE, being -1, picks the last entry.
_CODES = [*range(CODES), None]
_ORIGINS, _SWAPS, _PHASES = ([*(one.name.lower() for one in kind), None] for kind in (Origin, Swapped, Phase))
_FLAGS = [False, True]
# By players and observer: the absolute seat of each offset, and the (seat, slot) of each place.
_SEATS = {
    (players, observer): [*((observer + offset) % players for offset in range(players)), None]
    for players in range(2, MAX_PLAYERS + 1)
    for observer in range(players)
}
_PLACES = {
    key: [*((seat, slot) for seat in seats[:-1] for slot in range(SLOTS)), None]
    for key, seats in _SEATS.items()
}
_FIELDS: Any = KNOWLEDGE.names


def read_view(knowledge: np.ndarray, rules: Rules) -> View:
    """`knowledge` is an array of one record."""
    known = dict(zip(_FIELDS, knowledge.item(), strict=True))
    players, observer = rules.players, known["seat"]
    seats = _SEATS[players, observer]

    def by_seat(name: str) -> list[Any]:
        clockwise = known[name].tolist()
        return clockwise[players - observer : players] + clockwise[: players - observer]

    def by_slot(name: str, meanings: list[Any]) -> Any:
        return tuple([(meanings[a], meanings[b], meanings[c], meanings[d]) for a, b, c, d in by_seat(name)])

    points, wins = points_unit(rules), wins_unit(rules)
    view = object.__new__(View)
    vars(view).update(  # A frozen dataclass's constructor sets each field the slow way.
        observer=observer,
        cards=by_slot("cards", _CODES),
        owner_has_seen=by_slot("owner_has_seen", _FLAGS),
        origin=by_slot("origin", _ORIGINS),
        replaced=by_slot("replaced", _CODES),
        swapped=by_slot("swapped", _SWAPS),
        lay_at=by_slot("lay_at", _PLACES[players, observer]),
        thrown=tuple([_CODES[code] for code in by_seat("thrown")]),
        passed=tuple([_CODES[code] for code in by_seat("passed")]),
        player=seats[known["player"]],
        caller=seats[known["caller"]],
        first_player=(observer + known["first_player"]) % players,
        totals=tuple([round(share * points) for share in by_seat("totals")]),
        wins=tuple([round(share * wins) for share in by_seat("wins")]),
        held=_CODES[known["held"]],
        top_discard=known["top_discard"],
        unaccounted=tuple(known["unaccounted"].tolist()),
        deck_size=known["deck_size"],
        phase=str(_PHASES[known["phase"]]),
        extra_moves=known["extra_moves"],
        turn=known["turn"],
        round=known["round"],
    )
    return view
