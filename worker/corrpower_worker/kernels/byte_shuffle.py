"""Table look-ups for a vector of bytes at once. For processors with AVX2 or AVX-512 only."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from corrpower_worker.arrays import Bytes
from corrpower_worker.kernels.jit import helper
from corrpower_worker.kernels.simd import FEATURES, WIDTH, address, primitive, shuffle, splat

AVAILABLE = "+avx2" in FEATURES
_GROUP = 64 if WIDTH == 64 else 16
"""How many entries one instruction picks from."""
_BYTES = ir.VectorType(ir.IntType(8), WIDTH)


def _call(builder: Any, name: str, *args: Any) -> Any:
    signature = ir.FunctionType(_BYTES, [_BYTES, _BYTES])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


@primitive
def _pick(_: Any, table: Any, offset: Any, indices: Any) -> Any:
    """table[offset + index % _GROUP] for each index, or 0 where the index is negative."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.VectorType(ir.IntType(8), _GROUP)
        group = builder.load(address(context, builder, table, args, kind), align=1, typ=kind)
        if WIDTH == 64:
            found = _call(builder, "llvm.x86.avx512.permvar.qi.512", group, args[2])
            negative = builder.icmp_signed("<", args[2], _BYTES(None))
            return builder.select(negative, _BYTES(None), found)
        doubled = shuffle(builder, group, group, range(WIDTH))
        return _call(builder, "llvm.x86.avx2.pshuf.b", doubled, args[2])

    return indices(table, types.intp, indices), build


@primitive
def _next_group(_: Any, indices: Any) -> Any:
    """Takes a group off each index; a negative one stays negative."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, f"llvm.ssub.sat.v{WIDTH}i8", args[0], _BYTES([_GROUP] * WIDTH))

    return indices(indices), build


def encode(tables: Bytes) -> Bytes:
    """Prepares tables of 256 entries for `look_up`: each group becomes its difference from the
    one before, but for the first of each 128."""
    groups = tables.reshape(-1, 128 // _GROUP, _GROUP)
    return np.diff(groups, axis=1, prepend=np.uint8(0)).reshape(tables.shape)


@helper
def look_up(encoded: Bytes, start: int, size: int, indices: Any) -> Any:
    """table[index] in two consecutive tables, as the sum of the differences up to each index's
    group. Every index is below `size`."""
    first, second = _pick(encoded, start, indices), _pick(encoded, start + 256, indices)
    rest = indices
    # A fixed count with an early exit unrolls into straight code; a variable count does not.
    for group in range(_GROUP, 256, _GROUP):
        if group >= size:
            break
        rest = indices + splat(np.uint8(128)) if group == 128 else _next_group(rest)
        first += _pick(encoded, start + group, rest)
        second += _pick(encoded, start + 256 + group, rest)
    return first, second
