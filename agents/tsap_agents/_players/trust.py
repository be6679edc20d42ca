"""Whether a file may make us run code. It may not, unless the user has said so."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple


class Trust(NamedTuple):
    """What the user allows a file to do. `Trust()` allows nothing.

    Attributes:
        pickles: open a pickle, such as a Stable-Baselines3 .zip.
        imports: import the code that a run or a checkpoint names.
        network: the class, or its "module:Class", that the user gave for checkpoints which need one.
    """

    pickles: bool = False
    imports: bool = False
    network: Any = None

    @classmethod
    def of(cls, trust: bool = False, trust_pickle: bool = False, network: Any = None) -> "Trust":
        """From the keywords of a public function."""
        for name, value in ("trust", trust), ("trust_pickle", trust_pickle):
            if not isinstance(value, bool):  # "no" would count as a yes.
                raise ValueError(f"{name} must be True or False, not {value!r}")
        return cls(trust or trust_pickle, trust, network)

    def keywords(self) -> dict[str, Any]:
        """The `trust` and `trust_pickle` keywords for a public function."""
        return {"trust": self.imports, "trust_pickle": self.pickles}


NO_TRUST = Trust()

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
