"""The named parts of an observation."""

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from tsap_env._rules import CODES, MAX_PENALTY, MAX_PLAYERS, NUMBERS, SLOTS, WORST_SUM, Rules
from tsap_env._support.jit import constant, struct

# Counts are divided by these, to keep a network's inputs near 1.
COPIES_UNIT = 8
DECK_UNIT = 64
TURN_UNIT = 16

SEATS = "n"
PARTS: dict[str, tuple[tuple[int | str, ...], str]] = {
    "cards": ((SEATS, SLOTS, CODES), "The card in each slot, if remembered."),
    "owner_has_seen": ((SEATS, SLOTS), "The card's owner has seen it."),
    "origin": ((SEATS, SLOTS, 3), "How it came to the table: dealt, drawn and kept, or from the discards."),
    "replaced": ((SEATS, SLOTS, CODES), "The card that this card replaced."),
    "swapped": ((SEATS, SLOTS, 2), "If a Swap moved it: whether the swapping player gave it or took it."),
    "is_new": ((SEATS, SLOTS), "It came to the table after the observer's last decision."),
    "from_seat": ((SEATS, SLOTS, SEATS), "If it has moved since that decision, the seat where it lay."),
    "from_slot": ((SEATS, SLOTS, SLOTS), "If it has moved since that decision, the slot where it lay."),
    "thrown": ((SEATS, NUMBERS), "The last number that each seat drew and threw away."),
    "passed": ((SEATS, NUMBERS), "The last number on the discard pile that each seat passed over."),
    "player": ((SEATS,), "The seat to move."),
    "caller": ((SEATS,), "The seat that has called."),
    "first_player": ((SEATS,), "The seat that began the round."),
    "totals": (
        (SEATS,),
        f"Points so far, divided by `target_points`, or else by {WORST_SUM} × `rounds`.",
    ),
    "wins": ((SEATS,), "Rounds won, divided by `target_wins`, or else by `rounds`."),
    "to_target": ((SEATS,), "The share of the target still to go; 0 without a target."),
    "held": ((CODES,), "The drawn card, for its holder alone."),
    "top_discard": ((CODES,), "The top of the discard pile."),
    "unaccounted": ((CODES,), f"Copies of each card whose place is not known, divided by {COPIES_UNIT}."),
    "deck_size": ((1,), f"Cards in the deck, divided by {DECK_UNIT}."),
    "phase": ((3,), "A turn starts, a card is held, or there is a pause; none once the game is over."),
    "extra_moves": ((1,), "Extra moves left, divided by 2."),
    "turn": ((1,), f"Times that play has gone round the table in this round, divided by {TURN_UNIT}."),
    "round_progress": ((1,), "The same, divided by `max_turns`."),
    "match_progress": ((1,), "Rounds before this one, divided by `rounds`."),
    "open_cards": ((1,), "The outer cards lie face up."),
    "penalty": ((1,), f"`wrong_call_penalty`, divided by {MAX_PENALTY}."),
}


class Part(NamedTuple):
    """One part of an observation.

    Attributes:
        slice: where it lies in the vector.
        shape: its own axes.
    """

    slice: slice
    shape: tuple[int, ...]

    def read(self, observations: np.ndarray) -> np.ndarray:
        """This part of one observation or of a batch, in its own shape."""
        return observations[..., self.slice].reshape(*observations.shape[:-1], *self.shape)


def _parts(players: int) -> dict[str, Part]:
    parts, start = {}, 0
    for name, (dimensions, _) in PARTS.items():
        shape = tuple(players if size == SEATS else int(size) for size in dimensions)
        parts[name] = Part(slice(start, start + math.prod(shape)), shape)
        start += math.prod(shape)
    return parts


def layout(rules: Rules | None = None, **rule_fields: Any) -> dict[str, Part]:
    """Where each named part of an observation lies. Seats run clockwise from the observer.

    Args:
        rules: those of the game, or their fields as keywords. Only `players` matters.

    Returns:
        The parts in order, by name. Each is a `(slice, shape)`, and its `read(observations)` cuts that part
        out of one vector or a batch: `layout()["cards"].read(observation)[seat, slot]` is a one-hot card.
    """
    return _parts(Rules.resolve(rules, **rule_fields).players)


def observation_size(players: int) -> int:
    return _SIZES[players]


_SIZES = [max(part.slice.stop for part in _parts(players).values()) for players in range(MAX_PLAYERS + 1)]

# For kernels: STARTS[players].held is where that part begins.
STARTS = constant(
    np.array(
        [tuple(part.slice.start for part in _parts(players).values()) for players in range(MAX_PLAYERS + 1)],
        struct(**dict.fromkeys(PARTS, "i8")),
    )
)


def points_unit(rules: Rules) -> int:
    return rules.target_points or WORST_SUM * rules.round_limit


def wins_unit(rules: Rules) -> int:
    return rules.target_wins or rules.round_limit


def observation_space(rules: Rules | None = None, **rule_fields: Any) -> spaces.Box:
    """The bounds and the shape of one observation under these rules."""
    rules = Rules.resolve(rules, **rule_fields)
    worst_round = WORST_SUM + rules.wrong_call_penalty
    most_points = (
        rules.target_points + worst_round if rules.target_points else worst_round * rules.round_limit
    )
    most_turns = rules.max_turns + 1  # A call on the last turn earns the others one more.
    ceilings = {
        "totals": most_points / points_unit(rules),
        "unaccounted": max(rules.copies) / COPIES_UNIT,
        "deck_size": sum(rules.copies) / DECK_UNIT,
        "turn": most_turns / TURN_UNIT,
        "round_progress": most_turns / rules.max_turns,
    }
    high = np.ones(observation_size(rules.players), np.float32)
    parts = layout(rules)
    for name, ceiling in ceilings.items():
        high[parts[name].slice] = ceiling
    return spaces.Box(np.zeros_like(high), high)
