"""Asking the CPU early for the memory that a step will use. Otherwise a large batch mostly waits for it.

On an AMD EPYC (Zen 3) a step of 16,384 games takes 29% longer without this, and one of 1,024 about 8%.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tsap_env._engine.state import GAME, NONE, NOTES
from tsap_env._rules import MAX_PLAYERS
from tsap_env._support.jit import COMPILING, inlined

_CACHE_LINE = 64
_GAMES_AHEAD = 2
_GAME_BYTES, _NOTE_BYTES = GAME.itemsize, NOTES.itemsize
_NOTES = GAME.fields["notes"][1]  # type: ignore[index]
_NOTES_OF_ONE = MAX_PLAYERS * _NOTE_BYTES
_LINES_AT_ONCE = 8


def _lines(*spans: tuple[str, int]) -> np.ndarray:
    """An offset in each cache line of so many bytes from the start of each field."""
    starts = [(GAME.fields[name][1], size) for name, size in spans]  # type: ignore[index]
    return np.array([start + step for start, size in starts for step in range(0, size + 32, _CACHE_LINE)])


# What most steps use, and what the end of a round does.
_EVERY_STEP = _lines(("rules", 480), ("discards", 16), ("discards_recalled_by", 16))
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
def prefetch_games(games: np.ndarray, row: int) -> None:
    """Ask for what the games after this row will use. Past the end, a prefetch does nothing."""
    if not COMPILING:
        return
    start, players = (row + _GAMES_AHEAD) * _GAME_BYTES, games[row].rules.players
    for offset in _EVERY_STEP:
        _prefetch(games, start + offset)  # type: ignore[call-arg]
    for notes in range(_NOTES, _NOTES + players * _NOTES_OF_ONE, _NOTES_OF_ONE):
        _prefetch(games, start + notes)  # type: ignore[call-arg]
        _prefetch(games, start + notes + players * _NOTE_BYTES - 1)
    if row + 1 < len(games) and games[row + 1].caller != NONE:
        for offset in _LAST_STEP:
            _prefetch(games, (row + 1) * _GAME_BYTES + offset)  # type: ignore[call-arg]


@inlined
def prefetch_row(array: np.ndarray, row: int) -> None:
    if not COMPILING:
        return
    width = array.strides[0]
    for start in range(row * width, (row + 1) * width, _LINES_AT_ONCE * _CACHE_LINE):
        for line in range(_LINES_AT_ONCE):
            _prefetch(array, start + line * _CACHE_LINE)  # type: ignore[call-arg]
