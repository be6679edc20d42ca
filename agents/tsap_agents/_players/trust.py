"""A file may run code only if the user has allowed it."""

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
