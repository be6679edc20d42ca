"""The cards, and the options of a game with their limits."""

import difflib
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import Any

from tsap_env._support.checks import is_whole, true_or_false, whole_number


class Card(IntEnum):
    """The codes of the specials: SWAP (Обмен), PEEK (Взгляд) and TAKE_TWO (Возьми 2).

    A number's code is its value, from 0 to 9.
    """

    SWAP = 10
    PEEK = 11
    TAKE_TWO = 12


NUMBERS = 10
CODES = 13
SLOTS = 4
OUTER_SLOTS = (0, SLOTS - 1)
MAX_PLAYERS = 6
MAX_CARDS = 250
MAX_ROUNDS = 1_000
MAX_PENALTY = 100
WORST_SUM = 9 * SLOTS
DEFAULT_DECK = (5,) * NUMBERS + (8, 7, 7)

_LIMITS = {
    "players": (2, MAX_PLAYERS),
    "rounds": (1, MAX_ROUNDS),
    "target_points": (1, 10_000),
    "target_wins": (1, MAX_ROUNDS),
    "wrong_call_penalty": (0, MAX_PENALTY),
    "max_turns": (1, 1_000),
}
_OPTIONAL = ("rounds", "target_points", "target_wins")


@dataclass(frozen=True)
class Rules:
    """The options of a game.

    Attributes:
        players: 2 to 6.
        deck: copies of the numbers 0 to 9, then of Swap, Peek and Take 2. None is the standard deck.
        open_cards: the children's variant, with the outer cards face up.
        rounds: the most rounds in a game. None is 1, or 1,000 with a target.
        target_points: the game ends when a total reaches this.
        target_wins: the game ends when a player has won this many rounds.
        wrong_call_penalty: added to the round score of a caller whose sum is not the lowest.
        max_turns: turns per player after which a round with no call ends, so that every round does end.
        earliest_call: nobody may call before their own turn of this number in a round, 1 to `max_turns`.
            The later it is, the longer cards must be remembered.
    """

    players: int = 2
    deck: Sequence[int] | None = None
    open_cards: bool = False
    rounds: int | None = None
    target_points: int | None = None
    target_wins: int | None = None
    wrong_call_penalty: int = 0
    max_turns: int = 50
    earliest_call: int = 1

    def __post_init__(self) -> None:
        for name, (low, high) in _LIMITS.items():
            value = getattr(self, name)
            if value is not None or name not in _OPTIONAL:
                object.__setattr__(self, name, whole_number(name, value, low, high))
        name = f"earliest_call, with max_turns={self.max_turns},"
        object.__setattr__(self, "earliest_call", whole_number(name, self.earliest_call, 1, self.max_turns))
        object.__setattr__(self, "open_cards", true_or_false("open_cards", self.open_cards))
        if self.target_points is not None and self.target_wins is not None:
            raise ValueError(
                f"only one target may be set, not both target_points={self.target_points} "
                f"and target_wins={self.target_wins}"
            )
        if self.deck is not None:
            object.__setattr__(self, "deck", _checked_deck(self.deck, self.players))

    @staticmethod
    def resolve(rules: "Rules | None" = None, /, **rule_fields: Any) -> "Rules":
        """`rules`, or the default ones, with the fields that are given as keywords changed.

        This is how every function that takes `rules` also takes `players=4` and the other fields.

        Raises:
            TypeError: `rules` is no `Rules`, or a keyword is none of its fields.
        """
        if rules is not None and not isinstance(rules, Rules):
            raise TypeError(f"rules must be a tsap_env.Rules, such as Rules(players=4), not {rules!r}")
        for name in rule_fields:
            if name not in RULE_NAMES:
                nearest = difflib.get_close_matches(name.lower(), RULE_NAMES, n=1, cutoff=0.7)
                hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
                raise TypeError(  # TorchRL looks for Python's own first words.
                    f"unexpected keyword argument {name!r}.{hint} It is none of the named arguments, "
                    f"and no field of Rules: {', '.join(RULE_NAMES)}"
                )
        return replace(rules or Rules(), **rule_fields) if rule_fields else rules or Rules()

    @property
    def copies(self) -> tuple[int, ...]:
        """How many of each card the deck has, by code: `deck`, or the standard counts."""
        return DEFAULT_DECK if self.deck is None else tuple(self.deck)

    @property
    def round_limit(self) -> int:
        """The most rounds in a game: `rounds`, or its default."""
        return self.rounds or (MAX_ROUNDS if self.target_points or self.target_wins else 1)

    @property
    def face_up_slots(self) -> tuple[int, ...]:
        """The slots whose cards everybody sees: the outer ones with `open_cards`, else none."""
        return OUTER_SLOTS if self.open_cards else ()

    @property
    def num_actions(self) -> int:
        """The number of actions, which is the length of a mask."""
        return SLOTS * SLOTS * self.players


RULE_NAMES = tuple(field.name for field in fields(Rules))


def _checked_deck(deck: Any, players: int) -> tuple[int, ...]:
    try:
        counts = () if isinstance(deck, Mapping | Set | bytes) else tuple(deck)
    except TypeError:
        counts = ()
    if len(counts) != CODES or not all(is_whole(count) and count >= 0 for count in counts):
        raise ValueError(
            f"deck must be {CODES} whole counts of 0 or more (0 to 9, Swap, Peek, Take 2), not {deck!r}"
        )
    counts = tuple(int(count) for count in counts)
    numbers, specials = sum(counts[:NUMBERS]), sum(counts[NUMBERS:])
    needed = SLOTS * players + 2
    if numbers + specials > MAX_CARDS:
        raise ValueError(f"deck {counts} has {numbers + specials} cards; at most {MAX_CARDS} are allowed")
    if numbers < needed:
        raise ValueError(f"deck {counts} has {numbers} numbers; {players} players need at least {needed}")
    if specials > numbers:
        raise ValueError(f"deck {counts} has {specials} specials; at most its {numbers} numbers are allowed")
    return counts
