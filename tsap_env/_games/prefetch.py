"""Asking the CPU early for the next game's record. Otherwise a large batch mostly waits for memory."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tsap_env._engine.state import GAME, NONE
from tsap_env._observation.knowledge import KNOWLEDGE
from tsap_env._support.jit import COMPILING, inlined

_CACHE_LINE = 64
_GAMES_AHEAD = 2
_GAME_BYTES, _KNOWLEDGE_BYTES = GAME.itemsize, KNOWLEDGE.itemsize
_LINES_AT_ONCE = 8


def _lines(*spans: tuple[str, int]) -> np.ndarray:
    """An offset in each cache line of so many bytes from the start of each field."""
    starts = [(GAME.fields[name][1], size) for name, size in spans]  # type: ignore[index]
    return np.array([start + step for start, size in starts for step in range(0, size + 32, _CACHE_LINE)])


# What most steps use, and what the end of a round does.
_EVERY_STEP = _lines(("rules", 480), ("discards", 16), ("discards_recalled_by", 16), ("notes", 192))
_LAST_STEP = _lines(("put_back_start", 512))


@intrinsic
def _prefetch(typing_context: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.gep(builder.bitcast(start, cgutils.voidptr_t), [arguments[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read, every_cache, as_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [address, to_read, every_cache, as_data])

    return types.void(array, offset), generate


@inlined
def prefetch_after(games: np.ndarray, knowledge: np.ndarray, observations: np.ndarray, row: int) -> None:
    """Ask for the memory that the games after this row will read and write."""
    if not COMPILING:
        return
    ahead = row + _GAMES_AHEAD  # Past the end, a prefetch does nothing.
    for offset in _EVERY_STEP:
        _prefetch(games, ahead * _GAME_BYTES + offset)  # type: ignore[call-arg]
    for offset in range(0, _KNOWLEDGE_BYTES, _CACHE_LINE):
        _prefetch(knowledge, ahead * _KNOWLEDGE_BYTES + offset)  # type: ignore[call-arg]
    if row + 1 < len(games) and games[row + 1].caller != NONE:
        for offset in _LAST_STEP:
            _prefetch(games, (row + 1) * _GAME_BYTES + offset)  # type: ignore[call-arg]
    width = observations.strides[0] if len(observations) else 0
    for start in range(row * width, (row + 1) * width, _LINES_AT_ONCE * _CACHE_LINE):
        for line in range(_LINES_AT_ONCE):
            _prefetch(observations, start + line * _CACHE_LINE)  # type: ignore[call-arg]
