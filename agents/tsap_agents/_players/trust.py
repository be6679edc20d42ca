"""A file may run code only if the user has allowed it."""

from typing import Any, NamedTuple

from tsap_env._support.checks import true_or_false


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
        trust, trust_pickle = true_or_false("trust", trust), true_or_false("trust_pickle", trust_pickle)
        return cls(trust or trust_pickle, trust, network)

    def keywords(self) -> dict[str, Any]:
        """The `trust` and `trust_pickle` keywords for a public function."""
        return {"trust": self.imports, "trust_pickle": self.pickles}


NO_TRUST = Trust()
