"""Transposes squares of small integers, with their rows fetched and placed by index."""

from typing import Any

from llvmlite import ir
from numba import types

from corrpower_worker.kernels.simd import WIDTH, address, primitive, shuffle

PIECE = 16
"""The bytes in a square's row. Processors shuffle fastest within so many."""
PIECES = WIDTH // PIECE


@primitive
def transpose(_: Any, source: Any, rows: Any, target: Any, places: Any) -> Any:
    """Loads as many vectors as a piece has elements, which lays PIECES squares side by side.

    With rows = (start, stride, index, at), vector i is at start + stride * index[at + i].
    With places = (start, stride, index, at, shift, index_shift), column i of square q goes to
    start + stride * index[at + i + q * index_shift] + q * shift.
    """
    side = PIECE * 8 // source.dtype.bitwidth

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        element, offset = context.get_value_type(source.dtype), context.get_value_type(types.intp)
        whole, piece = ir.VectorType(element, side * PIECES), ir.VectorType(element, side)

        def pointer(argument: int, kind: Any, i: int, q: int = 0) -> Any:
            index_type = signature.args[argument + 1][2]
            start, stride, index, at, *shifts = (
                builder.extract_value(args[argument + 1], k)
                for k in range(len(signature.args[argument + 1]))
            )
            if q:
                start = builder.add(start, builder.mul(shifts[0], offset(q)))
                at = builder.add(at, builder.mul(shifts[1], offset(q)))
            entry = context.get_value_type(index_type.dtype)
            found = address(
                context, builder, index_type, (index, builder.add(at, offset(i))), entry
            )
            steps = builder.mul(stride, builder.zext(builder.load(found, typ=entry), offset))
            place = (args[argument], builder.add(start, steps))
            return address(context, builder, signature.args[argument], place, kind)

        vectors = [builder.load(pointer(0, whole, i), align=1, typ=whole) for i in range(side)]
        for i, vector in enumerate(_transposed(builder, vectors)):
            for q in range(PIECES):
                column = shuffle(builder, vector, vector, range(q * side, (q + 1) * side))
                builder.store(column, pointer(2, piece, i, q), align=1)

    return types.none(source, rows, target, places), build


def _transposed(builder: Any, vectors: list[Any]) -> list[Any]:
    side, lanes = len(vectors), vectors[0].type.count
    half = side // 2
    low = [
        q + i + other for q in range(0, lanes, side) for i in range(half) for other in (0, lanes)
    ]
    # Interleaving each row with the one half a square on rotates an element's index by one bit.
    for _ in range(half.bit_length()):
        vectors = [
            shuffle(builder, vectors[i], vectors[i + half], [place + shift for place in low])
            for i in range(half)
            for shift in (0, half)
        ]
    return vectors
