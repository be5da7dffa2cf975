"""Table look-ups and transposition for 32 bytes at once. For processors with AVX2 only."""

from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target

from corrpower_worker.arrays import Bytes
from corrpower_worker.kernels.jit import helper
from corrpower_worker.kernels.simd import Vector, address, load, primitive, splat, store

GROUP = 16
_BYTES, _HALF = ir.VectorType(ir.IntType(8), 32), ir.VectorType(ir.IntType(8), GROUP)
_WORDS = ir.VectorType(ir.IntType(64), 4)


@cache
def available() -> bool:
    return "+avx2" in cpu_target.target_context.codegen().magic_tuple()[2]


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _shuffle(builder: Any, left: Any, right: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(ir.IntType(32), 32)(places))


@primitive
def _pick(_: Any, table: Any, offset: Any, indices: Any) -> Any:
    """table[offset + index % 16] for each index, or 0 where the index is negative."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        group = builder.load(address(context, builder, table, args, _HALF), align=1, typ=_HALF)
        doubled = _shuffle(builder, group, group, list(range(32)))
        return _call(builder, "llvm.x86.avx2.pshuf.b", _BYTES, doubled, args[2])

    return indices(table, types.intp, indices), build


@primitive
def _next_group(_: Any, indices: Any) -> Any:
    """Takes 16 off each index; a negative one stays negative."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "llvm.ssub.sat.v32i8", _BYTES, args[0], _BYTES([GROUP] * 32))

    return indices(indices), build


@primitive
def _shifted_up(_: Any, vector: Any) -> Any:
    """Zeros, then the first group."""
    places = [*range(32, 48), *range(GROUP)]
    return vector(vector), lambda _c, builder, _s, args: _shuffle(
        builder, args[0], _BYTES(None), places
    )


@primitive
def add_bytes(_: Any, sums: Any, values: Any) -> Any:
    """Adds the sum of each eight bytes to one of four sums."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.add(
            args[0], _call(builder, "llvm.x86.avx2.psad.bw", _WORDS, args[1], _BYTES(None))
        )

    return sums(Vector(types.int64, 4), values), build


@primitive
def transpose(_: Any, source: Any, offset: Any, stride: Any, target: Any, start: Any) -> Any:
    """Writes 32 rows of 16 bytes as 16 consecutive rows of 32."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def row(number: int) -> Any:
            place = builder.add(args[1], builder.mul(args[2], args[2].type(number)))
            pointer = address(context, builder, source, (args[0], place), _HALF)
            return builder.load(pointer, align=1, typ=_HALF)

        rows = [_shuffle(builder, row(i), row(i + GROUP), list(range(32))) for i in range(GROUP)]
        low = [half + i + other for half in (0, 16) for i in range(8) for other in (0, 32)]
        # Interleaving row i with row i + 8 rotates the bits of an element's index by one.
        for _ in range(4):
            rows = [
                _shuffle(builder, rows[i], rows[i + 8], [place + shift for place in low])
                for i in range(8)
                for shift in (0, 8)
            ]
        for number, vector in enumerate(rows):
            place = builder.add(args[4], args[4].type(32 * number))
            builder.store(
                vector, address(context, builder, target, (args[3], place), _BYTES), align=1
            )

    return types.none(source, types.intp, types.intp, target, types.intp), build


@helper
def encode(table: Bytes, encoded: Bytes) -> None:
    """Prepares a table for `look_up`: each group of 16 becomes its difference from the one before,
    but for the first of each 128. The length is a multiple of 32; the two may be one array."""
    for start in range(len(table) - 32, -1, -32):
        if start % 128:
            store(encoded, start, load(table, start) - load(table, start - GROUP))
        else:
            store(encoded, start, load(table, start) - _shifted_up(load(table, start)))


@helper
def look_up(encoded: Bytes, size: int, at0: int, indices0: Any, at1: int, indices1: Any) -> Any:
    """table[index] for 32 indices, as the sum of the differences up to each one's group.

    It serves two tables at a time, at offsets `at0` and `at1`, which halves the branches.
    """
    found0, found1 = _pick(encoded, at0, indices0), _pick(encoded, at1, indices1)
    rest0, rest1, upper_half = indices0, indices1, splat(np.uint8(128))
    # A fixed count with an early exit unrolls into straight code; a variable count does not.
    for group in range(GROUP, 256, GROUP):
        if group >= size:
            break
        rest0 = indices0 + upper_half if group == 128 else _next_group(rest0)
        rest1 = indices1 + upper_half if group == 128 else _next_group(rest1)
        found0 += _pick(encoded, at0 + group, rest0)
        found1 += _pick(encoded, at1 + group, rest1)
    return found0, found1
