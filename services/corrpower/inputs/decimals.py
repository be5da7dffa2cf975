"""Turns a file's cells into numbers, without guessing whether 1,234 is over a thousand."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import shown

_MISSING = {"", ".", "-", "na", "n/a", "nan", "null", "none", "#n/a", "#null!", "<na>"}
_GROUPED = (re.compile(r"[1-9]\d\d"), re.compile(r"[1-9]\d?\.\d{3}"))
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}'"


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{other}{_SPACES}]\d{{3}})+)"
    return re.compile(rf"[+-]?({whole}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?", re.ASCII)


_NOTATIONS = {
    mark: (_pattern(mark, other), str.maketrans(mark, ".", other + _SPACES))
    for mark, other in (".,", ",.")
}


def _read(cell: Any, mark: str) -> float | None:
    """None if the cell is no number in the notation with this decimal mark."""
    if cell is None:
        return math.nan
    if isinstance(cell, int | float):
        return float(cell)
    text = str(cell).strip().lower().replace("\N{MINUS SIGN}", "-")
    if text in _MISSING:
        return math.nan
    pattern, plain = _NOTATIONS[mark]
    return float(text.translate(plain)) if pattern.fullmatch(text) else None


def _looks_grouped(columns: Mapping[str, Sequence[Any]]) -> bool:
    """Whole numbers in the hundreds beside values such as 1.200."""
    return any(
        all(any(form.fullmatch(str(cell).strip()) for cell in cells) for form in _GROUPED)
        for cells in columns.values()
    )


def to_numbers(
    columns: Mapping[str, Sequence[Any]],
    lines: Sequence[int],
    decimal: str | None,
    semicolons: bool,
) -> list[list[float]]:
    """One decimal mark must fit every value. If both do, and disagree, the user has to choose."""
    if decimal not in (None, *_NOTATIONS):
        raise InputError(f"the decimal mark must be . or , but is {shown(decimal)}")
    commas = any(
        isinstance(cell, str) and "," in cell for cells in columns.values() for cell in cells
    )
    marks = (
        [decimal]
        if decimal
        else [".", ","]
        if commas or semicolons or _looks_grouped(columns)
        else ["."]
    )
    readings: list[Any] = [
        [[_read(c, mark) for c in cells] for cells in columns.values()] for mark in marks
    ]
    readings.sort(key=lambda reading: sum(values.count(None) for values in reading))
    rival = readings[-1] if not any(None in values for values in readings[-1]) else readings[0]
    for (name, cells), values, others in zip(columns.items(), readings[0], rival, strict=True):
        for line, cell, value, other in zip(lines, cells, values, others, strict=True):
            if value is None or math.isinf(value):
                problem = (
                    "is not a number like the others; leave a missing value empty, or write NA"
                )
            elif abs(value - other) > 0:
                problem = (
                    f"could be {value:g} or {other:g}; give the decimal mark, as in --decimal ."
                )
            else:
                continue
            raise InputError(f"line {line}, column {shown(name)}: {shown(str(cell))} {problem}")
    numbers: list[list[float]] = readings[0]
    return numbers
