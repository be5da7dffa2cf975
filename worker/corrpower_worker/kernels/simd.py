"""Short vectors for kernels, as LLVM's portable vector types.

numba widens small integers and keeps accumulators in memory, so loops across lanes do not
vectorise well on their own. Offsets count elements from the start of a contiguous array,
and are not checked.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
WIDTH = 64 if "+avx512vbmi" in FEATURES else 32
"""The bytes in a vector of unsigned integers."""
LANES = 16
"""The elements in any other vector."""
_FUSED = ("contract",)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int | None = None) -> None:
        self.dtype = dtype
        unsigned = isinstance(dtype, types.Integer) and not dtype.signed
        self.lanes = lanes or (WIDTH * 8 // dtype.bitwidth if unsigned else LANES)
        super().__init__(name=f"Vector({dtype}, {self.lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def primitive(typer: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(typer)  # type: ignore[no-any-return]


def address(context: Any, builder: Any, array_type: Any, args: Any, of: Any) -> Any:
    array, offset = args[:2]
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), of.as_pointer())


def shuffle(builder: Any, left: Any, right: Any, places: Iterable[int]) -> Any:
    chosen = list(places)
    return builder.shuffle_vector(left, right, ir.VectorType(ir.IntType(32), len(chosen))(chosen))


def _broadcast(builder: Any, value: Any, lanes: int) -> Any:
    single = builder.insert_element(
        ir.VectorType(value.type, lanes)(None), value, ir.IntType(32)(0)
    )
    return shuffle(builder, single, single, [0] * lanes)


def _loader(lanes: int | None) -> Callable[..., Any]:
    @primitive
    def load(_: Any, array: Any, offset: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = context.get_value_type(signature.return_type)
            return builder.load(address(context, builder, array, args, vector), align=1, typ=vector)

        return Vector(array.dtype, lanes)(array, types.intp), build

    return load


load, load_four = _loader(None), _loader(4)


@primitive
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = address(context, builder, array, args, args[2].type)
        builder.store(args[2], pointer, align=1)

    return types.none(array, types.intp, Vector(array.dtype, vector.lanes)), build


@primitive
def at(_: Any, array: Any, offset: Any) -> Any:
    """One element, without the check for a negative index."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element = context.get_value_type(array.dtype)
        return builder.load(address(context, builder, array, args, element), typ=element)

    return array.dtype(array, types.intp), build


@primitive
def item_bytes(_: Any, array: Any) -> Any:
    """As a constant, which `itemsize` is not."""
    size = array.dtype.bitwidth // 8
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, size)


@primitive
def splat(_: Any, value: Any) -> Any:
    """The same value in every lane."""
    vector = Vector(value)
    return vector(value), lambda _c, builder, _s, args: _broadcast(builder, args[0], vector.lanes)


@primitive
def as_bytes(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(signature.return_type))

    return Vector(types.uint8)(vector), build


@primitive
def widened(_: Any, vector: Any) -> Any:
    """Bytes as 16-bit integers, and floats as doubles."""
    real = isinstance(vector.dtype, types.Float)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        extend = builder.fpext if real else builder.zext
        return extend(args[0], context.get_value_type(signature.return_type))

    return Vector(types.float64 if real else types.uint16, vector.lanes)(vector), build


@primitive
def maximum(_: Any, left: Any, right: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args), *args)

    return left(left, right), build


@primitive
def minimum(_: Any, left: Any, right: Any) -> Any:
    """Of unsigned integers."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.icmp_unsigned("<", *args), *args)

    return left(left, right), build


@primitive
def below(_: Any, left: Any, right: Any) -> Any:
    """-1 in each lane where left < right as signed integers, and 0 elsewhere."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sext(builder.icmp_signed("<", *args), args[0].type)

    return left(left, right), build


@primitive
def count_below(_: Any, counts: Any, left: Any, right: Any) -> Any:
    """counts - below(left, right)."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, holds = args[0].type, builder.icmp_signed("<", *args[1:])
        if WIDTH < 64:
            return builder.sub(args[0], builder.sext(holds, kind))
        # AVX-512 adds under a mask in one step, but LLVM takes two if it knows that it adds 1.
        hide = ir.InlineAsm(ir.FunctionType(kind, [kind]), "", "=v,0")
        one = builder.call(hide, [kind([1] * kind.count)], attrs=("readnone", "nounwind"))
        return builder.select(holds, builder.add(args[0], one), args[0])

    return counts(counts, left, right), build


@primitive
def add_after(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Adds `value` to the elements after `offset` within its aligned group of eight."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        index, group = args[1].type, ir.VectorType(args[2].type, 8)
        lane = builder.and_(args[1], index(7))
        pointer = address(context, builder, array, (args[0], builder.sub(args[1], lane)), group)
        after = builder.icmp_signed(
            ">", ir.VectorType(index, 8)(list(range(8))), _broadcast(builder, lane, 8)
        )
        step = builder.select(after, _broadcast(builder, args[2], 8), cgutils.get_null_value(group))
        add = builder.fadd if isinstance(array.dtype, types.Float) else builder.add
        builder.store(add(builder.load(pointer, align=1, typ=group), step), pointer, align=1)

    return types.none(array, types.intp, array.dtype), build


def _define_arithmetic(name: str) -> None:
    @primitive
    def apply(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            if isinstance(left.dtype, types.Float):
                return getattr(builder, "f" + name)(*args, flags=_FUSED)
            return getattr(builder, name)(*args)

        return left(left, right), build

    def choose(left: Any, right: Any) -> Any:
        if isinstance(left, Vector) and left == right:
            return lambda left, right: apply(left, right)
        return None

    choose.__annotations__ = {}  # numba requires the signature of the implementation
    for function in (getattr(operator, name), getattr(operator, "i" + name.rstrip("_"))):
        overload(function)(choose)


for _name in ("add", "sub", "mul", "and_", "xor"):
    _define_arithmetic(_name)
