"""Explicit float32 vectors for numba.

numba vectorises loops, but stores every partial sum to memory. These keep them in registers. LLVM maps them to
whatever the processor has, so the code runs anywhere. Nothing here checks bounds.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

STEP = 16
REGISTER = ir.VectorType(ir.FloatType(), STEP)
ZERO = ir.Constant(REGISTER, None)


class Vector(types.Type):
    """``width`` lanes, a multiple of 16. Held in pieces, since LLVM takes odd-sized vectors apart lane by lane."""

    def __init__(self, width: int) -> None:
        self.pieces = width // STEP
        super().__init__(f"float32x{width}")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.ArrayType(REGISTER, vector.pieces))


def _join(builder: Any, pieces: Iterable[Any]) -> Any:
    return cgutils.pack_array(builder, list(pieces))


def _pairs(builder: Any, a: Any, b: Any) -> Any:
    return zip(cgutils.unpack_tuple(builder, a), cgutils.unpack_tuple(builder, b), strict=True)


def _addresses(context: Any, builder: Any, kind: Any, args: Any, vector: Vector) -> list[Any]:
    start = builder.gep(context.make_array(kind)(context, builder, args[0]).data, [args[1]])
    steps = (builder.gep(start, [cgutils.intp_t(STEP * i)]) for i in range(vector.pieces))
    return [builder.bitcast(step, REGISTER.as_pointer()) for step in steps]


@intrinsic(prefer_literal=True)
def zeros(_: Any, width: Any) -> Any:
    """A vector of zeros; ``width`` must be a constant."""
    vector = Vector(width.literal_value)
    return vector(width), lambda _, builder, *__: _join(builder, [ZERO] * vector.pieces)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, width: Any) -> Any:
    """``array[index:index + width]``."""
    vector = Vector(width.literal_value)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _join(builder, (builder.load(at, align=4) for at in _addresses(context, builder, array, args, vector)))

    return vector(array, types.intp, width), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """``array[index:index + width] = vector``."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        for i, at in enumerate(_addresses(context, builder, array, args, vector)):
            builder.store(builder.extract_value(args[2], i), at, align=4)

    return types.none(array, types.intp, vector), emit


@intrinsic
def add_scaled(_: Any, total: Any, factor: Any, vector: Any) -> Any:
    """``total + factor * vector`` for a scalar ``factor``."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        first = builder.insert_element(ZERO, args[1], cgutils.int32_t(0))
        x = builder.shuffle_vector(first, ZERO, ir.Constant(ir.VectorType(cgutils.int32_t, STEP), None))
        fused = ["contract"]
        pairs = _pairs(builder, args[0], args[2])
        return _join(builder, (builder.fadd(a, builder.fmul(x, b, flags=fused), flags=fused) for a, b in pairs))

    return total(total, types.float32, vector), emit


@intrinsic
def maximum(_: Any, first: Any, second: Any) -> Any:
    """Lane-wise maximum."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return _join(
            builder, (builder.select(builder.fcmp_ordered(">", a, b), a, b) for a, b in _pairs(builder, *args))
        )

    return first(first, second), emit


@intrinsic
def nonzero(_: Any, vector: Any) -> Any:
    """An integer with one bit set for each lane that is not zero; at most 48 lanes."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        int64 = ir.IntType(64)
        bits = int64(0)
        for i, piece in enumerate(cgutils.unpack_tuple(builder, args[0])):
            lanes = builder.bitcast(builder.fcmp_unordered("!=", piece, ZERO), ir.IntType(STEP))
            bits = builder.or_(bits, builder.shl(builder.zext(lanes, int64), int64(STEP * i)))
        return bits

    return types.int64(vector), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """Position of the lowest set bit."""
    return types.uint64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], cgutils.true_bit)
