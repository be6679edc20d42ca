"""Networks as earlier releases stored them: in checkpoints, in a trainer's file and in pickles.

Version 1 describes the built-in network by a `shape`, and has no checksum. Version 2 names any class, with
its options. Version 3 allows more options. Version 4 adds the constructor's seed and the reference outputs.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from tsap_agents._migrations.settings import todays_code
from tsap_env import Rules


class Shape(NamedTuple):
    """How the first release described a network."""

    width: int = 128
    slot_width: int = 32
    memory_width: int = 0

    def options(self) -> dict[str, Any]:
        """The same, as the options of `SlotNetwork`."""
        return self._asdict() | {"features": "basic"}


def description_in(document: Mapping[str, Any]) -> dict[str, Any]:
    """The network's class, options and rules, from the JSON of a checkpoint or a trainer of any version."""
    if "network" in document:
        stored = document["network"]
        name, options, rules = todays_code(str(stored["class"])), stored["options"], stored["rules"]
    else:
        shape = document["shape"]
        options = (Shape(**shape) if isinstance(shape, dict) else Shape(*shape)).options()
        name, rules = "tsap_agents.networks:SlotNetwork", document.get("rules", {})
    return {"class": name, "options": options, "rules": rules}


def upgrade_checkpoint(document: Mapping[str, Any]) -> dict[str, Any]:
    """A checkpoint's JSON in today's form."""
    return {"variants": [], **document, "network": description_in(document)}


def upgrade_slot_network(state: dict[str, Any]) -> dict[str, Any]:
    """The attributes of a pickled `SlotNetwork` in today's form."""
    state = dict(state)
    if "shape" in state:
        state["_options"] = state.pop("shape").options()
        state |= {"rules": Rules(), "any_players": True, "_full": False, "raw": None, "referee": None}
    if "clock" not in state["_modules"]:
        state.setdefault("clock", None)
    return state
