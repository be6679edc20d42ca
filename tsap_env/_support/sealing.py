"""Pickling a game's state with a format version and a checksum."""

import pickle
import zlib
from typing import Any

import numpy as np

from tsap_env._support.files import check_version

PICKLE_VERSION = 3  # Of games, batches and environments.


def sealed(state: dict[str, Any]) -> dict[str, Any]:
    """An object's state, to pickle. Kernels check no bounds, so its plain data goes under a checksum."""
    data = {
        name: value
        for name, value in state.items()
        if isinstance(value, np.ndarray | tuple | int) or name in ("rules", "_rules")
    }
    content = pickle.dumps(data, protocol=5)
    others = {name: value for name, value in state.items() if name not in data}
    return others | {"format_version": PICKLE_VERSION, "data": content, "checksum": zlib.crc32(content)}


def unseal(state: dict[str, Any], what: str) -> int:
    """Undo `sealed` in place, and return the version. Refuse damage, and a state from a later release."""
    version = state.pop("format_version", 1)
    check_version(version, PICKLE_VERSION, f"this pickled {what}")
    if version == PICKLE_VERSION or "data" in state or "checksum" in state:
        content = state.pop("data", None)
        if not isinstance(content, bytes) or zlib.crc32(content) != state.pop("checksum", None):
            raise ValueError(f"this pickled {what} is damaged: it does not match its checksum")
        state |= pickle.loads(content)
    return version
