"""Records that an earlier release pickled."""

from typing import Any

import numpy as np

from tsap_env._engine.state import GAME
from tsap_env._rules import MAX_PLAYERS
from tsap_env._support.files import check_version

PICKLE_VERSION = 2  # Of games, batches and environments. The first release's pickles have no number.


def pickle_version(state: dict[str, Any], what: str) -> int:
    """Take the version out of an object's pickled state, and refuse one from a later release."""
    version = state.pop("format_version", 1)
    check_version(version, PICKLE_VERSION, f"this pickled {what}")
    return version


def upgrade_records(records: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The records in today's layout, field by field. A field that they lack is zero."""
    if records.dtype == dtype:
        return np.require(records, requirements=["C", "W"]).view(dtype)
    upgraded = np.zeros(records.shape, dtype)
    for name in set(records.dtype.names or ()) & set(dtype.names or ()):
        upgraded[name] = records[name]
    return upgraded


def upgrade_games(games: np.ndarray) -> np.ndarray:
    upgraded = upgrade_records(games, GAME)
    if "seen_by" not in (games.dtype.names or ()):
        bits = 1 << np.arange(MAX_PLAYERS)[:, None, None]
        upgraded["seen_by"] = (games["notes"]["known"] * bits).sum(axis=1)
    return upgraded
