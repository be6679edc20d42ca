"""A history's 64-bit hash, which names its information set. Saved solutions depend on it."""

from typing import Any

import numpy as np

from tsap_env._engine.events import Event
from tsap_env._engine.streams import mix
from tsap_env._observation.history import Column
from tsap_env._support.jit import kernel, subroutine

_BASE = np.uint64(0x2545F4914F6CDD1D)


@subroutine
def extend_key(key: np.uint64, row: np.ndarray) -> np.uint64:
    for value in row:
        key = key * _BASE + np.uint64(value + 1)
    return mix(key)


@kernel
def _hash_histories(histories: np.ndarray, keys: np.ndarray) -> None:
    for index in range(len(histories)):
        for row in histories[index]:
            if row[Column.EVENT.value] != Event.PADDING:
                keys[index] = extend_key(keys[index], row)


def keys_of(histories: Any) -> np.ndarray:
    shape = np.shape(histories)
    if len(shape) != 3 or shape[2] != len(Column):
        raise ValueError(
            f"histories must have the shape (batch, events, {len(Column)}), as Batch(history=True) gives "
            f"them, not {shape}"
        )
    keys = np.zeros(shape[0], np.uint64)
    _hash_histories(np.require(histories, np.int16, ["C", "W"]), keys)
    return keys
