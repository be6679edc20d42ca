"""The built-in network's inputs, compiled: a few numbers for each slot, each seat and the table.

The batch axis comes after the slot and seat axes, so that sums over those are sums of whole blocks.
`_traced_features.py` computes the same in torch, and a test holds the two together.
"""

from typing import Any, NamedTuple

import numpy as np

from tsap_env import CODES, NUMBERS, SLOTS, Card, Origin, Phase, Rules, Swapped
from tsap_env._support.jit import Struct, inlined, kernel

NONE = -1
MEAN_NUMBER = 4.5

# Cards and sums are centred on the mean number and scaled to be near 1. A card's worth is its number, or for
# a special or an unknown card the mean of the numbers that are unaccounted for.
SLOT_NAMES = (
    *("known", "worth", "special", "owner_has_seen", "dealt", "drawn", "taken"),
    *("replaced", "replaced_special", "swap_gave_it", "swap_took_it", "own"),
    *("owner_threw", "owner_has_thrown", "owner_called", "age"),
    *("gain_from_offer", "gain_from_draw", "worst_in_hand", "face_up"),
)
SEAT_NAMES = (
    *("sum", "sum_over_own", "worst", "best", "unknown", "caller", "has_last_turn", "first_player"),
    *("place", "thrown", "has_thrown", "passed", "has_passed", "total", "wins", "to_target"),
    *(
        "gain_from_draw",
        "blind",
        "behind",
        "far_behind",
        "near_target",
        "over_target",
        "win_lead",
        "near_win",
    ),
)
TABLE_NAMES = (
    *(f"unaccounted_{card}" for card in range(CODES)),
    *("holds_number", "held", "holds_swap", "holds_peek", "can_take", "top_discard", "turn_starts", "pause"),
    *("extra_moves", "age", "round_progress", "called", "mean_unaccounted", "deck_size", "crowd", "players"),
    *("match_progress", "open_cards", "root_penalty"),
    *(
        "spread",
        "specials",
        "first_turn",
        "last_turn",
        "points_count",
        "wins_count",
        "more_rounds",
        "penalty",
    ),
)
# How many of each the first release had. Its last three seat and table inputs are zero in a single round.
BASIC_SIZES = 16, 16, 32
FULL_SIZES = len(SLOT_NAMES), len(SEAT_NAMES), len(TABLE_NAMES)
_SLOT, _SEAT, _TABLE = BASIC_SIZES

# Looked up, because a choice between two floats compiles to a branch, which the cards make unpredictable.
_FLAGS = np.array([0.0, 1.0])
_FACES = np.array([(card - MEAN_NUMBER) * (1 / 3) * (0 <= card < NUMBERS) for card in range(NONE, CODES)])


class Features(NamedTuple):
    """What `inputs.features()` returns. Seats run clockwise from the one to move.

    Attributes:
        slots: [4, players, batch, inputs], such as a card's worth and how it came to the table.
        seats: [players, batch, inputs], such as a hand's expected sum and the seat's score.
        table: [batch, inputs], such as the held card, the unseen cards and the rules.
        sources: int8 [4, players, batch, 1]: where each card lay at the seat's last decision, as
            `slot * players + seat`, or -1 for a newer card.
    """

    slots: Any
    seats: Any
    table: Any
    sources: Any


class Match(NamedTuple):
    """What turns the observation's shares back into points, wins and rounds."""

    points_unit: float
    wins_unit: float
    round_limit: float
    target_points: float
    target_wins: float
    points_count: float  # 1 where a round's sums matter, and not only who has the lowest.
    calls_open: float  # The first turn with a call, counted from 0.

    @classmethod
    def of(cls, rules: Rules) -> "Match":
        limit, points, wins = rules.round_limit, rules.target_points or 0, rules.target_wins or 0
        units = points or (NUMBERS - 1) * SLOTS * limit, wins or limit
        return cls(
            *map(float, (*units, limit, points, wins, limit > 1 and not wins, rules.earliest_call - 1))
        )


@inlined
def _is_number(card: int) -> bool:
    return (card >= 0) & (card < NUMBERS)


@inlined
def _centred(points: float) -> float:
    return (points - MEAN_NUMBER) * (1 / 3)


@inlined
def _face(card: int) -> float:
    return _FACES[np.uint64(card + 1)]


@inlined
def _flag(is_true: int) -> float:
    return _FLAGS[np.uint64(is_true)]


@inlined
def _squashed(number: float) -> float:
    return 2 * number / (1 + abs(number))


@inlined
def _put(inputs: np.ndarray, first: int, values: tuple[float, ...]) -> None:
    for position in range(len(values)):
        inputs[np.uint64(first + position)] = values[position]


@kernel
def _describe_rows(
    knowledge: np.ndarray,
    match: Match,
    worths: np.ndarray,
    gains: np.ndarray,
    features: tuple[np.ndarray, ...],
) -> None:
    players, full = len(features[1]), features[2].shape[1] > _TABLE
    for row in range(len(knowledge)):
        describe(knowledge[row], match, players, full, worths, gains, features, row)


@inlined
def describe(
    known: Struct,
    match: Match,
    players: int,
    full: bool,
    worths: np.ndarray,
    gains: np.ndarray,
    features: tuple[np.ndarray, ...],
    row: int,
) -> None:
    """Fill a row of the arrays of `Features`. `worths` and `gains` are scratch, by a card's code plus one."""
    slots, seats, table, sources = features
    mean = _price_cards(known, worths, gains)
    age = 2 * known.turn / (known.turn + 3)
    offer = known.held if known.phase == Phase.HOLDING else known.top_discard
    own_sum = 0.0
    for seat in range(players):
        total, worst, best, gain, unknown, blind = 0.0, -np.inf, np.inf, 0.0, 0, 0
        for slot in range(SLOTS):
            card = known.cards[seat, slot]
            worth, gain = worths[card + 1], max(gain, gains[card + 1])
            total, worst, best = total + worth, max(worst, worth), min(best, worth)
            unknown += card == NONE
            blind += known.owner_has_seen[seat, slot] == 0
        own_sum = total if seat == 0 else own_sum
        for slot in range(SLOTS):
            card, lay_at = known.cards[seat, slot], known.lay_at[seat, slot]
            worth, inputs = worths[card + 1], slots[slot, seat, row]
            _describe_slot(known, seat, slot, worth, age, inputs)
            sources[slot, seat, row, 0] = (lay_at & 3) * players + (lay_at >> 2) | lay_at >> 7  # Or NONE.
            if full:
                from_offer = (worth - _face(offer)) * _flag(_is_number(offer))
                face_up = _flag(known.open_cards & ((slot == 0) | (slot == SLOTS - 1)))
                _put(inputs, _SLOT, (from_offer, gains[card + 1], _flag(worth == worst), face_up))
        _describe_seat(known, seat, players, total, own_sum, worst, best, unknown, seats[seat, row])
        if full:
            _put(seats[seat, row], _SEAT, (gain, blind / 2 - 1))
            _describe_score(known, match, seat, total, own_sum, seats[seat, row])
    _describe_table(known, players, mean, age, table[row])
    if full:
        _describe_game(known, match, mean, table[row])


@inlined
def _price_cards(known: Struct, worths: np.ndarray, gains: np.ndarray) -> float:
    """Each card's worth, and what a draw is expected to save on it. Returns the mean unaccounted number."""
    count = points = 0
    for number in range(NUMBERS):
        worths[number + 1], gains[number + 1] = _centred(number), number * count - points
        count += known.unaccounted[number]
        points += known.unaccounted[number] * number
    mean = points / count if count else MEAN_NUMBER
    share, saved = 1 / (2 * max(count, 1)), 0.0
    for number in range(NUMBERS):
        gains[number + 1] *= share
        saved += known.unaccounted[number] * max(mean - number, 0.0)
    for card in (NONE, NUMBERS, NUMBERS + 1, NUMBERS + 2):
        worths[card + 1], gains[card + 1] = _centred(mean), saved * share
    return mean


@inlined
def _describe_slot(known: Struct, seat: int, slot: int, worth: float, age: float, inputs: np.ndarray) -> None:
    card, origin = known.cards[seat, slot], known.origin[seat, slot]
    replaced, swapped, thrown = known.replaced[seat, slot], known.swapped[seat, slot], known.thrown[seat]
    values = (
        _flag(card != NONE),
        worth,
        _flag(card >= NUMBERS),
        1.0 * known.owner_has_seen[seat, slot],
        _flag(origin == Origin.DEALT),
        _flag(origin == Origin.DRAWN),
        _flag(origin == Origin.TAKEN),
        _face(replaced),
        _flag(replaced >= NUMBERS),
        _flag(swapped == Swapped.GIVEN),
        _flag(swapped == Swapped.TAKEN),
        _flag(seat == 0),
        _face(thrown),
        _flag(thrown != NONE),
        _flag(seat == known.caller),
        age,
    )
    _put(inputs, 0, values)


@inlined
def _describe_seat(
    known: Struct,
    seat: int,
    players: int,
    total: float,
    own_sum: float,
    worst: float,
    best: float,
    unknown: int,
    inputs: np.ndarray,
) -> None:
    values = (
        total / 2,
        (total - own_sum) / 2,
        worst,
        best,
        unknown / 2 - 1,
        _flag(seat == known.caller),
        _flag(seat < known.caller),
        _flag(seat == known.first_player),
        seat / (players - 1),
        _face(known.thrown[seat]),
        _flag(known.thrown[seat] != NONE),
        _face(known.passed[seat]),
        _flag(known.passed[seat] != NONE),
        2.0 * known.totals[seat],
        2.0 * known.wins[seat],
        1.0 * known.to_target[seat],
    )
    _put(inputs, 0, values)


@inlined
def _describe_score(
    known: Struct, match: Match, seat: int, total: float, own_sum: float, inputs: np.ndarray
) -> None:
    """The score sheet as it would stand if the round ended now. All is zero in a single round."""
    behind = near_target = over_target = win_lead = near_win = 0.0
    if match.points_count:
        behind = (known.totals[seat] - known.totals[0]) * match.points_unit + 3 * (total - own_sum)
    if match.target_points:
        to_go = known.to_target[seat] * match.target_points
        near_target = 32 / (16 + to_go)
        over_target = 2 + _squashed((3 * total + SLOTS * MEAN_NUMBER - to_go) / 4)
    if match.target_wins:
        win_lead = _squashed((known.wins[seat] - known.wins[0]) * match.wins_unit / 2)
        near_win = 1 / max(known.to_target[seat] * match.target_wins, 1.0)
    values = _squashed(behind / 6), _squashed(behind / 30), near_target, over_target / 2, win_lead, near_win
    _put(inputs, _SEAT + 2, values)


@inlined
def _describe_table(known: Struct, players: int, mean: float, age: float, inputs: np.ndarray) -> None:
    unseen = 0
    for card in range(CODES):
        unseen += known.unaccounted[card]
    share = CODES / max(unseen, 1)
    for card in range(CODES):
        inputs[card] = known.unaccounted[card] * share - (unseen > 0)
    values = (
        _flag(_is_number(known.held)),
        _face(known.held),
        _flag(known.held == Card.SWAP),
        _flag(known.held == Card.PEEK),
        _flag(_is_number(known.top_discard)),
        _face(known.top_discard),
        _flag(known.phase == Phase.START),
        _flag(known.phase == Phase.PAUSE),
        1.0 * known.extra_moves,
        age,
        1.0 * known.round_progress,
        _flag(known.caller != NONE),
        mean - MEAN_NUMBER,
        known.deck_size / 64,
        1 - 1 / (players - 1),
        (players - 2) / 4,
        1.0 * known.match_progress,
        1.0 * known.open_cards,
        0.3 * np.sqrt(1.0 * known.penalty),
    )
    _put(inputs, CODES, values)


@inlined
def _describe_game(known: Struct, match: Match, mean: float, inputs: np.ndarray) -> None:
    numbers = specials = 0
    squares = 0.0
    for number in range(NUMBERS):
        numbers += known.unaccounted[number]
        squares += known.unaccounted[number] * (number - mean) ** 2
    for card in range(NUMBERS, CODES):
        specials += known.unaccounted[card]
    later_rounds = max(match.round_limit * (1 - known.match_progress) - 1, 0.0)
    values = (
        (squares / max(numbers, 1) - 8) / 4,
        6 * specials / max(numbers + specials, 1) - 2,
        _flag(known.turn == 0),
        _flag((known.caller == 1) & (known.phase != Phase.OVER)),  # Nobody moves after this seat.
        match.points_count,
        _flag(match.target_wins > 0),
        later_rounds / (later_rounds + 2),
        match.points_count * _squashed(known.penalty / 10),
    )
    _put(inputs, _TABLE, values)


def features_of(knowledge: np.ndarray, rules: Rules, full: bool) -> Features:
    """As NumPy arrays."""
    size, players = len(knowledge), rules.players
    slot_inputs, seat_inputs, table_inputs = FULL_SIZES if full else BASIC_SIZES
    features = Features(
        np.empty((SLOTS, players, size, slot_inputs), np.float32),
        np.empty((players, size, seat_inputs), np.float32),
        np.empty((size, table_inputs), np.float32),
        np.empty((SLOTS, players, size, 1), np.int8),
    )
    _describe_rows(knowledge, Match.of(rules), np.empty(CODES + 1), np.empty(CODES + 1), tuple(features))
    return features
