"""Dense layers for kernels, a row at a time. Nothing here loads torch.

The sums are kept in LLVM's own vector types, which it lowers to whatever registers the machine has, and
inputs that are zero are skipped, as half are after a ReLU.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from tsap_env._support.jit import COMPILING, inlined, subroutine

LANES = 16  # Floats in a vector, and in a cache line.
_BLOCK = 8 * LANES  # Outputs summed at once: as many as stay in registers.
_WORD = 64  # Inputs that one word of flags covers.
_intrinsic: Any = intrinsic  # Callers leave out the first argument, which numba's annotations miss.
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def padded(units: int) -> int:
    """The length that a layer's `outputs` must have."""
    return -(-units // LANES) * LANES


def pack_layer(weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """A copy of `weight` [outputs, inputs] as [inputs + 1, padded(outputs)], with the bias last."""
    (units, inputs), width = weight.shape, padded(len(bias))
    memory = np.zeros((inputs + 1) * width + LANES, np.float32)
    first = -memory.ctypes.data // memory.itemsize % LANES  # Rows start on cache lines.
    layer = memory[first : first + (inputs + 1) * width].reshape(inputs + 1, width)
    layer[:inputs, :units], layer[inputs, :units] = weight.T, bias
    return layer


@inlined
def linear(layer: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> None:
    """`layer` is from `pack_layer`. The others are contiguous float32 rows, and may be longer."""
    _apply(layer, inputs[:], outputs[:], -np.inf)  # Slices, so that records' fields have one type.


@inlined
def linear_relu(layer: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> None:
    _apply(layer, inputs[:], outputs[:], 0.0)


@subroutine
def _apply(layer: np.ndarray, inputs: np.ndarray, outputs: np.ndarray, floor: float) -> None:
    count, width = len(layer) - 1, layer.shape[1]
    if not COMPILING:  # `view` unwraps the arrays that imitate a kernel's.
        outputs[:width] = np.maximum(inputs[:count].dot(layer[:count].view()) + layer[count].view(), floor)
        return
    for first in range(0, width, _BLOCK):
        sums, vectors = layer[count], min(width - first, _BLOCK) // LANES
        for start in range(0, count, _WORD):
            flags = _nonzero_flags(inputs, start, min(start + _WORD, count))
            least = floor if start + _WORD >= count else -np.inf
            _add_rows(layer, inputs, start, flags, sums, outputs, first, vectors, least)
            sums = outputs


@inlined
def add_outer_product(inputs: np.ndarray, terms: np.ndarray, total: np.ndarray) -> None:
    """total[i] += inputs[i] * terms, for each input that is not zero."""
    for start in range(0, len(inputs), _WORD):
        flags = _nonzero_flags(inputs, start, min(start + _WORD, len(inputs)))
        while flags:
            at = np.uint64(start + trailing_zeros(flags))  # type: ignore[call-arg]
            factor, sums = inputs[at], total[at]
            for unit in range(len(terms)):
                sums[unit] = multiply_add(factor, terms[unit], sums[unit])
            flags &= flags - 1


@inlined
def _nonzero_flags(inputs: np.ndarray, start: int, stop: int) -> int:
    flags, at = 0, start
    while at + LANES <= stop:
        flags |= _nonzero_lanes(inputs, at) << (at - start)
        at += LANES
    while at < stop:
        flags |= (inputs[np.uint64(at)] != 0) << (at - start)
        at += 1
    return flags


def _are_floats(*arrays: Any) -> bool:
    return all(array.dtype == types.float32 and array.layout == "C" for array in arrays)


def _vectors_at(builder: Any, data: Any, position: Any, count: int) -> list[Any]:
    """Pointers to so many vectors. One long vector is several times as slow, unless a power of two."""
    first = builder.bitcast(builder.gep(data, [position]), _VECTOR.as_pointer())
    return [builder.gep(first, [position.type(index)]) for index in range(count)]


def _repeated(builder: Any, number: Any) -> Any:
    blank, zeros = _VECTOR(None), ir.VectorType(ir.IntType(32), LANES)(None)
    return builder.shuffle_vector(builder.insert_element(blank, number, ir.IntType(32)(0)), blank, zeros)


@_intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """left * right + addend in float32, as one instruction where the CPU has it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(*arguments[:2], flags=["contract"])
        return builder.fadd(product, arguments[2], flags=["contract"])

    return types.float32(types.float32, types.float32, types.float32), generate


@_intrinsic
def _nonzero_lanes(_: Any, inputs: Any, at: Any) -> Any:
    """A bit for each of `inputs[at : at + LANES]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(inputs)(context, builder, arguments[0]).data
        vector = builder.load(*_vectors_at(builder, data, arguments[1], 1), align=4)
        flags = builder.fcmp_unordered("!=", vector, vector.type(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(_WORD))

    return (types.int64(inputs, types.int64), generate) if _are_floats(inputs) else None


@_intrinsic
def _add_rows(
    _: Any,
    layer: Any,
    inputs: Any,
    start: Any,
    flags: Any,
    sums: Any,
    outputs: Any,
    first: Any,
    vectors: Any,
    floor: Any,
) -> Any:
    """For so many vectors of columns from `first`, and the rows `start + bit` that `flags` marks:

    outputs[columns] = maximum(sums[columns] + inputs[rows] @ layer[rows, columns], floor)
    """
    whole = types.int64
    signature = types.none(layer, inputs, whole, whole, sums, outputs, whole, whole, types.float32)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        layer, inputs, start, flags, sums, outputs, first, vectors, floor = (
            context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        width, left = builder.extract_value(layer.shape, 1), cgutils.alloca_once_value(builder, flags)
        done = builder.append_basic_block()
        choice = builder.switch(vectors, done)
        for count in range(1, _BLOCK // LANES + 1):  # A loop for each count, whose sums stay in registers.
            enter, test, add, leave = (builder.append_basic_block() for _ in range(4))
            choice.add_case(count, enter)

            builder.position_at_end(enter)
            initial = [builder.load(one, align=4) for one in _vectors_at(builder, sums.data, first, count)]
            totals = [cgutils.alloca_once_value(builder, one) for one in initial]
            builder.branch(test)

            builder.position_at_end(test)
            bits = builder.load(left)
            builder.cbranch(cgutils.is_true(builder, bits), add, leave)

            builder.position_at_end(add)
            row = builder.add(start, builder.cttz(bits, cgutils.true_bit))
            weights = _vectors_at(builder, layer.data, builder.add(builder.mul(row, width), first), count)
            factor = _repeated(builder, builder.load(builder.gep(inputs.data, [row])))
            for total, weight in zip(totals, weights, strict=True):
                product = builder.fmul(builder.load(weight, align=4), factor, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
            builder.store(builder.and_(bits, builder.sub(bits, bits.type(1))), left)
            builder.branch(test)

            builder.position_at_end(leave)
            least = _repeated(builder, floor)
            for total, output in zip(totals, _vectors_at(builder, outputs.data, first, count), strict=True):
                result = builder.load(total)
                is_below = builder.fcmp_ordered("<", result, least)  # NaN is not, and stays.
                builder.store(builder.select(is_below, least, result), output, align=4)
            builder.branch(done)
        builder.position_at_end(done)
        return context.get_dummy_value()

    return (signature, generate) if _are_floats(layer, inputs, sums, outputs) else None
