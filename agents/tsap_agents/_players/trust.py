"""Whether a file may make us run code. It may not, unless the user has said so."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple


class Trust(NamedTuple):
    pickles: bool = False
    imports: bool = False  # Of the class that a checkpoint names.
    network: Any = None  # The class that the user gave for such checkpoints.


_GRANTED = ContextVar("granted", default=Trust())  # noqa: B039 (a tuple cannot change)


def granted() -> Trust:
    return _GRANTED.get()


@contextmanager
def trusting(trust_pickle: bool = False, trust: bool = False, network: Any = None) -> Iterator[None]:
    """Every `load` inside, however deep, acts as if it had been given these keywords."""
    for name, value in ("trust_pickle", trust_pickle), ("trust", trust):
        if not isinstance(value, bool):  # "no" would count as a yes.
            raise ValueError(f"{name} must be True or False, not {value!r}")
    outer = granted()
    token = _GRANTED.set(
        Trust(outer.pickles or trust_pickle or trust, outer.imports or trust, network or outer.network)
    )
    try:
        yield
    finally:
        _GRANTED.reset(token)
