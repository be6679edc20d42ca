"""From users' settings to game records."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tsap_env._engine.state import GAME, Phase
from tsap_env._rules import Rules
from tsap_env._support.checks import MAX_GAMES_AT_ONCE, one_of, whole_number

REWARDS = ("win", "margin")


class Memory(NamedTuple):
    """A `memory=` setting, read. `str()` gives its plain spelling.

    Attributes:
        forget_rate: the chance to lose each remembered fact at the end of each own turn.
        momentary: the seat is shown only what has happened since its last decision.
    """

    forget_rate: float = 0.0
    momentary: bool = False

    @classmethod
    def parse(cls, setting: Any, name: str = "memory") -> "Memory":
        """Read "perfect", "none" or "forget:P". Anything else raises a `ValueError` about `name`."""
        expected = f'{name} must be "perfect", "none" or "forget:P" with P from 0 to 1, not {setting!r}'
        kind, _, rate = str(setting).strip().lower().partition(":")
        if isinstance(setting, str) and kind in ("perfect", "none") and not rate:
            return Memory(momentary=kind == "none")
        try:
            probability = float(rate if kind == "forget" else kind)
        except ValueError:
            raise ValueError(expected) from None
        if kind != "forget":
            raise ValueError(f"{expected}: a bare number could be the chance to forget or to remember")
        if not 0 <= probability <= 1:
            raise ValueError(expected)
        return Memory(forget_rate=probability)

    def __str__(self) -> str:
        if self.momentary:
            return "none"
        return f"forget:{self.forget_rate!r}" if self.forget_rate else "perfect"


def parse_memories(setting: str | Sequence[str], players: int) -> list[Memory]:
    if not isinstance(setting, list | tuple):
        return [Memory.parse(setting)] * players
    if len(setting) != players:
        raise ValueError(f"memory needs one setting for each of the {players} seats, not {setting!r}")
    return [Memory.parse(one) for one in setting]


def new_games(rules: Rules, size: int, reward: str = "win", memories: Sequence[Memory] = ()) -> np.ndarray:
    """Records for `size` games, not yet dealt."""
    games = np.zeros(whole_number("the number of games at once", size, 1, MAX_GAMES_AT_ONCE), GAME)
    games["phase"] = Phase.OVER
    fields = games["rules"]
    for name in ("players", "open_cards", "target_points", "target_wins", "wrong_call_penalty", "max_turns"):
        fields[name] = getattr(rules, name) or 0
    fields["copies"] = rules.copies
    fields["round_limit"] = rules.round_limit
    fields["turns_before_call"] = (rules.earliest_call - 1) * rules.players
    fields["margin_reward"] = one_of("reward", reward, REWARDS) == "margin"
    for seat, memory in enumerate(memories):
        games["memory"][:, seat] = memory
    return games


def copy_games(games: np.ndarray) -> np.ndarray:
    # As bytes: NumPy copies records field by field, which is far slower.
    return games.view(np.uint8).copy().view(games.dtype)
