"""An observation as named fields."""

from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np

from tsap_env._engine.state import Origin, Phase, Swapped
from tsap_env._observation.layout import COPIES_UNIT, DECK_UNIT, TURN_UNIT, layout, points_unit, wins_unit
from tsap_env._rules import SLOTS, Rules

Value = TypeVar("Value")
BySlot: TypeAlias = tuple[tuple[Value, ...], ...]


@dataclass(frozen=True)
class View:
    """What one seat knows. Seats are absolute, and None is unknown, forgotten or absent.

    It is decoded from the seat's observation, so the two hold the same.
    """

    observer: int
    cards: BySlot[int | None]
    owner_has_seen: BySlot[bool]
    origin: BySlot[str | None]  # "dealt", "drawn" or "taken"
    replaced: BySlot[int | None]
    swapped: BySlot[str | None]  # "given" or "taken"
    lay_at: BySlot[tuple[int, int] | None]  # (seat, slot) at the observer's last decision; None if newer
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
    phase: str  # "start", "holding", "pause" or "over"
    extra_moves: int
    turn: int
    round: int


def _codes(one_hots: np.ndarray, names: Any = None) -> Any:
    """One-hot rows as nested tuples of codes, or of the names that an enum gives them."""
    if one_hots.ndim > 1:
        return tuple(_codes(row, names) for row in one_hots)
    if not one_hots.any():
        return None
    code = int(one_hots.argmax())
    return code if names is None else names(code).name.lower()


def _counts(values: np.ndarray, unit: int) -> tuple[int, ...]:
    return tuple(round(value * unit) for value in values.tolist())


def read_view(observation: np.ndarray, rules: Rules, observer: int) -> View:
    parts = {name: part.read(observation) for name, part in layout(rules).items()}

    def by_seat(name: str) -> np.ndarray:
        return np.roll(parts[name], observer, axis=0)

    def lay_at(seat: int, slot: int) -> tuple[int, int] | None:
        place = (seat - observer) % rules.players, slot
        if parts["is_new"][place]:
            return None
        offset = _codes(parts["from_seat"][place])
        if offset is None:
            return seat, slot
        return (observer + offset) % rules.players, _codes(parts["from_slot"][place])

    return View(
        observer=observer,
        cards=_codes(by_seat("cards")),
        owner_has_seen=tuple(map(tuple, by_seat("owner_has_seen").astype(bool).tolist())),
        origin=_codes(by_seat("origin"), Origin),
        replaced=_codes(by_seat("replaced")),
        swapped=_codes(by_seat("swapped"), Swapped),
        lay_at=tuple(tuple(lay_at(seat, slot) for slot in range(SLOTS)) for seat in range(rules.players)),
        thrown=_codes(by_seat("thrown")),
        passed=_codes(by_seat("passed")),
        player=_codes(by_seat("player")),
        caller=_codes(by_seat("caller")),
        first_player=_codes(by_seat("first_player")),
        totals=_counts(by_seat("totals"), points_unit(rules)),
        wins=_counts(by_seat("wins"), wins_unit(rules)),
        held=_codes(parts["held"]),
        top_discard=_codes(parts["top_discard"]),
        unaccounted=_counts(parts["unaccounted"], COPIES_UNIT),
        deck_size=_counts(parts["deck_size"], DECK_UNIT)[0],
        phase=_codes(parts["phase"], Phase) or "over",
        extra_moves=_counts(parts["extra_moves"], 2)[0],
        turn=_counts(parts["turn"], TURN_UNIT)[0],
        round=_counts(parts["match_progress"], rules.round_limit)[0],
    )
