"""A formula in a spec. It is read as a syntax tree, and never run as code."""

import ast
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import match_name, shown
from corrpower_worker.arrays import Floats

_MAX_LENGTH = 200
_CONSTANTS = {"pi": np.pi, "e": np.e}
_FUNCTIONS: dict[str, np.ufunc] = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "tanh", "exp", "log", "sqrt")},
    **{"abs": np.abs, "sign": np.sign, "floor": np.floor, "min": np.minimum, "max": np.maximum},
    **{"pnorm": ndtr, "qnorm": ndtri},
}
_OPERATORS: dict[type[ast.AST], np.ufunc] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide},
    **{ast.Pow: np.power, ast.USub: np.negative, ast.UAdd: np.positive},
    **{ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal},
}


Values = Mapping[str, Any]


def tidied(text: str) -> str:
    """One spelling for a formula, however it was spaced; `^` is a power, as in R."""
    if len(text) > _MAX_LENGTH:
        raise InputError(f"a formula may have at most {_MAX_LENGTH} characters")
    tidy = ast.unparse(tree := _parse(text.strip().lower().replace("^", "**")))
    _function(tree)
    if len(tidy) > _MAX_LENGTH:
        raise InputError(f"a formula may have at most {_MAX_LENGTH} characters, with its spaces")
    return tidy


def tidy_formula(text: str) -> str:
    """Of a formula in x alone."""
    check_names(tidy := tidied(text), ["x"])
    return tidy


@lru_cache(maxsize=1024)
def names_in(tidy: str) -> frozenset[str]:
    """Of its variables and constants."""
    nodes = list(ast.walk(_parse(tidy)))
    functions = [node.func for node in nodes if isinstance(node, ast.Call)]
    return frozenset(n.id for n in nodes if isinstance(n, ast.Name) and n not in functions)


def check_names(tidy: str, known: Iterable[str]) -> None:
    valid = dict.fromkeys([*known, *_CONSTANTS])
    for name in sorted(names_in(tidy)):
        match_name(name, valid, "name")


def has_bare_e(tidy: str) -> bool:
    """Many write e for the error. Taken as 2.718 it would silently add no noise at all."""
    nodes = list(ast.walk(_parse(tidy)))
    bases = [n.left for n in nodes if isinstance(n, ast.BinOp) and isinstance(n.op, ast.Pow)]
    return any(isinstance(n, ast.Name) and n.id == "e" and n not in bases for n in nodes)


def refuse_bare_e(tidy: str) -> None:
    if has_bare_e(tidy):
        raise InputError(
            "e may only be the base of a power, as in e**x. The error is added for you: leave it "
            "out, and set its size with `noise_sd` or `strength`. For the number, write exp(1)",
            "relationship",
        )


def evaluate(tidy: str, values: Values) -> Floats:
    with np.errstate(all="ignore"):
        return np.asarray(_compiled(tidy)({**_CONSTANTS, **values}))


def read_formula(tidy: str) -> Callable[[Floats], Floats]:
    return lambda x: np.broadcast_to(evaluate(tidy, {"x": x}), x.shape)


@lru_cache(maxsize=1024)
def _compiled(tidy: str) -> Callable[[Values], Any]:
    return _function(_parse(tidy))


def _parse(text: str) -> ast.expr:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, MemoryError) as error:
        cause = getattr(error, "msg", error)
        raise InputError(
            f"cannot read the formula {shown(text)}: {cause}; write as in 2*x**3 - x"
        ) from None


def _function(node: ast.expr) -> Callable[[Values], Any]:
    match node:
        case ast.Constant(value=int() | float() as value):
            return lambda _: np.float64(value)
        case ast.Name(id=name):
            return lambda values: values[name]
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            return _applied(_OPERATORS[type(op)], operand)
        case ast.BinOp(left=a, op=op, right=b) | ast.Compare(left=a, ops=[op], comparators=[b]) if (
            type(op) in _OPERATORS
        ):
            return _applied(_OPERATORS[type(op)], a, b)
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            function = _FUNCTIONS[match_name(name, _FUNCTIONS, "function")]
            if len(arguments) != function.nin:
                raise InputError(f"{name} takes {function.nin} argument{'s' * (function.nin - 1)}")
            return _applied(function, *arguments)
    raise InputError(f"{shown(ast.unparse(node))} is not allowed in a formula: use arithmetic")


def _applied(function: np.ufunc, *operands: ast.expr) -> Callable[[Values], Any]:
    parts = [_function(operand) for operand in operands]
    computed = [place for place, node in enumerate(operands) if not isinstance(node, ast.Name)]

    def apply(values: Values) -> Any:
        arguments = [part(values) for part in parts]
        # An intermediate result is needed no more, so its memory takes the next one.
        spare = next((arguments[place] for place in computed if arguments[place].ndim), None)
        return np.asarray(function(*arguments, out=spare), np.float64)

    return apply
