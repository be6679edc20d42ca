"""The engine's NumPy records, from an earlier layout to today's."""

import numpy as np

from tsap_env._engine.state import GAME, NONE, NOTES
from tsap_env._rules import MAX_PLAYERS, SLOTS


def upgrade_records(records: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The records in today's layout, field by field. A field that they lack is zero."""
    if records.dtype == dtype:
        return np.require(records, requirements=["C", "W"]).view(dtype)
    upgraded = np.zeros(records.shape, dtype)
    for name in set(records.dtype.names or ()) & set(dtype.names or ()):
        inner = dtype[name].base
        upgraded[name] = upgrade_records(records[name], inner) if inner.names else records[name]
    return upgraded


def upgrade_games(games: np.ndarray) -> np.ndarray:
    names = games.dtype.names or ()
    if games["notes"].shape[1:] == GAME["notes"].shape:
        return upgrade_records(games, GAME)
    # Before version 3 each card had a note of its own, whose `lay_at` counted the seats from seat 0.
    upgraded = upgrade_records(games[[name for name in names if name != "notes"]], GAME)
    for name in NOTES.names or ():
        upgraded["notes"][name] = games["notes"][name]
    lay_at, places = games["notes"]["lay_at"], SLOTS * games["rules"]["players"][:, None, None, None]
    from_observer = (lay_at - SLOTS * np.arange(MAX_PLAYERS)[:, None, None]) % places
    upgraded["notes"]["lay_at"] = np.where(lay_at == NONE, NONE, from_observer)
    if "seen_by" not in names:
        bits = 1 << np.arange(MAX_PLAYERS)[:, None, None]
        upgraded["seen_by"] = (games["notes"]["known"] * bits).sum(axis=1)
    return upgraded
