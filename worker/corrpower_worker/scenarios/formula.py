"""A relationship written as a formula in x. It is read as a syntax tree, and never run as code."""

import ast
import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import match_name, shown
from corrpower_worker.arrays import Floats

_MAX_LENGTH = 200
_CONSTANTS = {"pi": np.pi, "e": np.e}
_FUNCTIONS: dict[str, np.ufunc] = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "tanh", "exp", "log", "sqrt")},
    **{"abs": np.abs, "sign": np.sign, "floor": np.floor, "min": np.minimum, "max": np.maximum},
}
_OPERATORS: dict[type[ast.AST], np.ufunc] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide},
    **{ast.Pow: np.power, ast.USub: np.negative, ast.UAdd: np.positive},
    **{ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal},
}


def tidy_formula(text: str) -> str:
    """One spelling for a formula, however it was spaced; `^` is a power, as in R."""
    if len(text) > _MAX_LENGTH:
        raise InputError(f"a formula may have at most {_MAX_LENGTH} characters")
    tidy = ast.unparse(tree := _parse(text.strip().lower().replace("^", "**")))
    _function(tree)
    if len(tidy) > _MAX_LENGTH:
        raise InputError(f"a formula may have at most {_MAX_LENGTH} characters, with its spaces")
    return tidy


def refuse_bare_e(tidy: str) -> None:
    """Many write e for the error. Taken as 2.718 it would silently add no noise at all."""
    nodes = list(ast.walk(_parse(tidy)))
    bases = [n.left for n in nodes if isinstance(n, ast.BinOp) and isinstance(n.op, ast.Pow)]
    if any(isinstance(n, ast.Name) and n.id == "e" and n not in bases for n in nodes):
        raise InputError(
            "e may only be the base of a power, as in e**x. The error is added for you: leave it "
            "out, and set its size with `noise_sd` or `strength`. For the number, write exp(1)",
            "relationship",
        )


@lru_cache(maxsize=256)
def read_formula(tidy: str) -> Callable[[Floats], Floats]:
    function = _function(_parse(tidy))

    def evaluate(x: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.broadcast_to(function(x), x.shape)

    return evaluate


def _parse(text: str) -> ast.expr:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, MemoryError) as error:
        cause = getattr(error, "msg", error)
        raise InputError(
            f"cannot read the formula {shown(text)}: {cause}; write as in 2*x**3 - x"
        ) from None


def _function(node: ast.expr) -> Callable[[Floats], Any]:
    match node:
        case ast.Constant(value=int() | float() as value):
            return lambda _: np.float64(value)
        case ast.Name(id=name):
            name = match_name(name, ["x", *_CONSTANTS], "name")
            return lambda x: _CONSTANTS.get(name, x)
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
    raise InputError(f"{shown(ast.unparse(node))} is not allowed in a formula: use arithmetic in x")


def _applied(function: np.ufunc, *operands: ast.expr) -> Callable[[Floats], Any]:
    parts = [_function(operand) for operand in operands]
    return lambda x: np.asarray(function(*(part(x) for part in parts)), np.float64)
