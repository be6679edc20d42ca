"""The agents that are entered in a measurement: as a list, and which of them are one and the same."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tsap_agents._players.names import label_of
from tsap_agents._support.fingerprints import fingerprint
from tsap_env import Agent


def listed(value: Any, name: str) -> list[Any]:
    """A list from one agent or name, or from any ordered collection of them."""
    is_one = isinstance(value, str | os.PathLike) or callable(value) or hasattr(value, "act")
    if is_one or not isinstance(value, Iterable):
        return [value]
    if isinstance(value, Mapping | set | frozenset):
        raise ValueError(f"{name} must be a list, whose order counts, and not a {type(value).__name__}")
    return list(value)


def refuse_repeats(agents: Sequence[Agent], where: str) -> None:
    """One agent that stood for two runs would make them seem to agree, and narrow the interval."""
    first_with: dict[str, int] = {}
    for position, agent in enumerate(agents if len(agents) > 1 else ()):
        if (first := first_with.setdefault(fingerprint(agent), position)) != position:
            raise ValueError(
                f"{where} has one agent twice, as {label_of(agents[first])} and as {label_of(agent)}. "
                "Each counts as a run with a seed of its own, so list it once"
            )
