"""Working on several small numbers at once, which numba does not do by itself for short arrays.

Each function comes in plain Python, which says what it does, and in LLVM's portable terms, for kernels.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

EACH_BYTE = 0x01010101  # Times a byte, it is a word of four such bytes.
_WORD, _FLOAT = ir.IntType(32), ir.FloatType()


def read_word(four_bytes: np.ndarray) -> int:
    return int(four_bytes.view(np.uint32)[0])


def write_word(four_bytes: np.ndarray, word: int) -> None:
    four_bytes.view(np.uint32)[0] = word & 0xFFFFFFFF


def write_scaled(floats: np.ndarray, start: int, field: np.ndarray, scale: float) -> None:
    """Write a record's whole field of signed integers from `start` on, scaled, with 0 for a negative."""
    floats[start : start + field.size] = np.maximum(field.ravel() * scale, 0) + 0.0


type_callable(read_word)(lambda _: lambda four_bytes: types.int64)
type_callable(write_word)(lambda _: lambda four_bytes, word: types.void)
type_callable(write_scaled)(lambda _: lambda floats, start, field, scale: types.void)


def _address(context: Any, builder: Any, kind: Any, array: Any, of: Any, *start: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, start) if start else data, of.as_pointer())


@lower_builtin(read_word, types.Array)
def _read_word(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    word = builder.load(_address(context, builder, signature.args[0], values[0], _WORD), align=1)
    return builder.zext(word, ir.IntType(64))


@lower_builtin(write_word, types.Array, types.int64)
def _write_word(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = _address(context, builder, signature.args[0], values[0], _WORD)
    builder.store(builder.trunc(values[1], _WORD), address, align=1)
    return context.get_dummy_value()


@lower_builtin(write_scaled, types.Array, types.int64, types.NestedArray, types.float64)
def _write_scaled(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (floats, start, field, scale), lanes = values, signature.args[2].nitems
    integers = ir.VectorType(ir.IntType(signature.args[2].dtype.bitwidth), lanes)
    vector = ir.VectorType(_FLOAT, lanes)
    read = builder.load(_address(context, builder, signature.args[2], field, integers), align=1)
    scales = builder.insert_element(vector(None), builder.fptrunc(scale, _FLOAT), _WORD(0))
    scales = builder.shuffle_vector(scales, scales, ir.VectorType(_WORD, lanes)(None))
    scaled, zeros = builder.fmul(builder.sitofp(read, vector), scales), vector(None)
    positive = builder.select(builder.fcmp_ordered(">", scaled, zeros), scaled, zeros)
    builder.store(positive, _address(context, builder, signature.args[0], floats, vector, start), align=4)
    return context.get_dummy_value()
