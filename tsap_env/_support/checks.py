"""Checks of users' values, with errors that name the cause and the way out."""

import difflib
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from tsap_env._support.language import Message

MAX_SEED = 2**64 - 1
MAX_GAMES_AT_ONCE = 2**20


def is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    if not is_whole(value) or not low <= value <= high:
        template = "{name} must be a whole number from {low:,} to {high:,}, not {value!r}"
        raise ValueError(Message(template, name=name, low=low, high=high, value=value))
    return int(value)


def real_number(name: str, value: Any, low: float, high: float) -> float:
    if not isinstance(value, Real) or isinstance(value, bool) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def true_or_false(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):  # "no" would count as a yes.
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def check_seed(seed: Any) -> int:
    return whole_number("seed", seed, 0, MAX_SEED)


def unknown(kind: str, name: object, valid: Iterable[str]) -> str:
    """The message for a name that is not among the valid ones, with the nearest that is."""
    valid = list(valid)
    nearest = difflib.get_close_matches(str(name).lower(), valid, n=1, cutoff=0.5)
    hint = Message(" Did you mean {word!r}?", word=nearest[0]) if nearest else ""
    template = "unknown {kind} {name!r}.{hint} Choose from: {valid}"
    return Message(template, kind=Message(kind), name=name, hint=hint, valid=", ".join(valid))


def one_of(kind: str, name: object, valid: Iterable[str]) -> str:
    """The valid name that `name` spells, in any letter case."""
    valid = list(valid)
    if isinstance(name, str) and name.strip().lower() in valid:
        return name.strip().lower()
    raise ValueError(unknown(kind, name, valid))
