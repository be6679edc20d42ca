"""Asking the CPU early for the next game's record. Otherwise a large batch mostly waits for memory."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tsap_env._engine.state import GAME
from tsap_env._support.jit import COMPILING, inlined

_CACHE_LINE = 64
_GAMES_AHEAD = 2
# The bytes that a step is likely to use: all before the piles, and so many at the start of each field after.
_HEADS = {"deck": 72, "discards": 16, "discards_recalled_by": 16, "notes": 200}
_SPANS = [(0, GAME.fields["deck"][1]), *((GAME.fields[name][1], size) for name, size in _HEADS.items())]  # type: ignore[index]
_OFFSETS = np.array(
    [
        start + min(step, size - 1)
        for start, size in _SPANS
        for step in range(0, size + _CACHE_LINE - 1, _CACHE_LINE)
    ]
)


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
    ahead = min(row + _GAMES_AHEAD, len(games) - 1)
    for offset in _OFFSETS:
        _prefetch(games, ahead * games.itemsize + offset)  # type: ignore[call-arg]
    for offset in range(0, knowledge.itemsize, _CACHE_LINE):
        _prefetch(knowledge, ahead * knowledge.itemsize + offset)  # type: ignore[call-arg]
    for offset in range(0, observations.strides[0] * (len(observations) > 0), _CACHE_LINE):
        _prefetch(observations, row * observations.strides[0] + offset)  # type: ignore[call-arg]
