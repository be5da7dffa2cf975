"""Arranges result rows into tables, whatever they are then written as."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any, NamedTuple

import numpy as np

from corrpower.aggregator.design import level_text
from corrpower.aggregator.snapshot import Row
from corrpower.analysis.naming import ranking, scenario_names, stated
from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import match_name

_OF_INTERVALS = {
    "coverage": "Coverage",
    "coverage_mcse": "MCSE of coverage",
    "width": "Mean width",
    "width_mcse": "MCSE of mean width",
    "bias": "Bias",
    "bias_mcse": "MCSE of bias",
    "rmse": "RMSE",
    "rmse_mcse": "MCSE of RMSE",
    "population_value": "Population value",
}
_RATES = {"type_i_error": "Type I error", "power": "Power", "adjusted_power": "Size-adjusted power"}
_KINDS = _RATES | _OF_INTERVALS
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)

MARK = "\N{DAGGER}"


class Marked(float):
    """A rate in which wrong signs matter."""


class WithError(NamedTuple):
    value: float
    mcse: float


def wrong_signs_matter(columns: Row) -> Any:
    """For one row, or for arrays of them."""
    if (wrong := columns.get("wrong_sign")) is None:
        return np.zeros(np.shape(columns["rate"]), bool)
    wrong = np.asarray(wrong, float)
    large = (100 * wrong >= columns["replicates"]) | (10 * wrong >= columns["rejections"])
    return large & (wrong > 0)


def rounded(value: float, digits: int = 3) -> str:
    """Halves go up, as in a spreadsheet, whichever side of the half their binary form is on."""
    exact = Decimal(f"{value:.15g}")
    if not exact.is_finite():
        return str(value)
    return f"{_ROUNDING.quantize(exact, Decimal(10) ** -digits):zf}"


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    stubs: int = 1
    """How many columns say what a row is about."""
    digits: int = 3

    def text(self, row: Sequence[Any]) -> list[str]:
        return [*map(level_text, row[: self.stubs]), *map(self._value_text, row[self.stubs :])]

    def _value_text(self, value: object) -> str:
        if isinstance(value, float):  # the mark goes first, so that digits stay aligned
            return MARK * isinstance(value, Marked) + rounded(value, self.digits)
        if isinstance(value, WithError):
            return f"{rounded(value.value, self.digits)} ({rounded(value.mcse, self.digits + 1)})"
        return "-" if value is None else str(value)

    def flush_left(self) -> list[bool]:
        """For each column, whether it holds words."""
        return [any(isinstance(row[c], str) for row in self.rows) for c in range(len(self.header))]


def rate_tables(
    rows: list[Row],
    dimensions: Sequence[str],
    down: Sequence[str] = (),
    across: Sequence[str] = (),
    numbers: bool = False,
) -> list[Table]:
    """The rates with their marks. Size-adjusted power and each measure of an interval are kinds of
    their own, and so are the measures' errors if cells are to hold plain `numbers`."""
    adjusts = any(row.get("adjusted_rate") is not None for row in rows)
    adjusted = [
        _of_kind(row, "adjusted_power", row["adjusted_rate"])
        for row in rows
        if adjusts and row["kind"] == "power"
    ]
    measured = [
        _of_kind(row, kind, row[kind] if numbers else _with_error(row, kind))
        for kind in _OF_INTERVALS
        if numbers or not kind.endswith("_mcse")
        for row in rows
        if row.get("interval")
    ]
    return pivot(rows + adjusted + measured, dimensions, _marked_rate, down, across)


def _of_kind(row: Row, kind: str, value: Any) -> Row:
    return row | {"kind": kind, "rate": value, "wrong_sign": None}


def _with_error(row: Row, measure: str) -> Any:
    value, error = row[measure], row.get(f"{measure}_mcse")
    return value if value is None or error is None else WithError(value, error)


def _marked_rate(row: Row) -> Any:
    return Marked(row["rate"]) if row.get("wrong_sign") and wrong_signs_matter(row) else row["rate"]


def pivot(
    rows: list[Row],
    dimensions: Sequence[str],
    value: Callable[[Row], Any],
    down: Sequence[str] = (),
    across: Sequence[str] = (),
) -> list[Table]:
    """One table for each kind and alpha, unless those are placed. Nothing is ever averaged: what
    varies and has no place joins the rows."""
    down, across = (
        [match_name(n, dimensions, "column") for n in names] for names in (down, across)
    )
    across = across or ([] if "test" in down else ["test"])
    if len({*down, *across}) < len(down) + len(across):
        raise InputError("a column can go down or across, and only once")
    apart = [name for name in ("alpha", "kind") if name not in down + across]
    free = [name for name in dimensions if name not in down + across + apart]
    if "r" in dimensions and {*across} - {"test", "n", "alpha", "kind"}:
        free = stated(free, rows)  # rho would give each column a line of its own
    if "label" in free:
        rows, free = _named(rows, free)
    ranks = {name: ranking(row[name] for row in rows) for name in (*down, *across, *free)}
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for row in sorted(rows, key=lambda row: "kind" in apart and list(_KINDS).index(row["kind"])):
        groups.setdefault(tuple(row[name] for name in apart), []).append(row)
    return [_table(group, down, across, free, apart, ranks, value) for group in groups.values()]


def _named(rows: list[Row], free: Sequence[str]) -> tuple[list[Row], list[str]]:
    """Where there are labels, one column of names stands for the factors that vary."""
    factors = [name for name in free if name not in ("n", "test")]
    keys = [tuple(row[name] for name in factors) for row in rows]
    scenarios = {key: dict(zip(factors, key, strict=True)) for key in keys}
    names = dict(zip(scenarios, scenario_names(list(scenarios.values())), strict=True))
    fixed = [f for f in factors if f != "label" and len({s[f] for s in scenarios.values()}) == 1]
    named = [row | {"scenario": names[key]} for row, key in zip(rows, keys, strict=True)]
    return named, ["scenario", *fixed, *(name for name in free if name not in factors)]


def _table(
    rows: list[Row],
    down: Sequence[str],
    across: Sequence[str],
    free: Sequence[str],
    apart: Sequence[str],
    ranks: dict[str, dict[Any, int]],
    value: Callable[[Row], Any],
) -> Table:
    first = rows[0]
    varying = [name for name in free if name == "n" or len({row[name] for row in rows}) > 1]
    stubs = [*down, *varying]
    fixed = [
        f"{f}: {level_text(first[f])}" for f in free if f not in varying and first[f] is not None
    ]
    mixed = "Rejection rate" if all(row["kind"] in _RATES for row in rows) else "Performance"
    title = _KINDS[first["kind"]] if "kind" in apart else mixed
    title += f" at alpha {first['alpha']:g}" if "alpha" in apart else ""
    lines: dict[tuple[Any, ...], dict[tuple[Any, ...], Any]] = {}
    columns: dict[tuple[Any, ...], str] = {}
    for row in rows:
        column = tuple(row[name] for name in across)
        if column not in columns:
            levels = [f"{n} {level_text(row[n]) or 'none'}".removeprefix("test ") for n in across]
            columns[column] = ", ".join(levels) or "rate"
        lines.setdefault(tuple(row[name] for name in stubs), {})[column] = value(row)
    ordered = sorted(lines, key=lambda key: [ranks[n][k] for n, k in zip(stubs, key, strict=True)])
    order = sorted(columns, key=lambda key: [ranks[n][k] for n, k in zip(across, key, strict=True)])
    smallest = min(row["alpha"] for row in rows)
    return Table(
        title + (f" ({', '.join(fixed)})" if fixed else ""),
        [*stubs, *map(columns.__getitem__, order)],
        [[*key, *map(lines[key].get, order)] for key in ordered],
        len(stubs),
        (3 if smallest >= 0.01 else len(f"{1 / smallest:.0f}") + 1)
        + first["kind"].endswith("_mcse"),
    )


def records_table(records: Sequence[Row]) -> Table:
    return Table("", list(records[0]), [list(record.values()) for record in records])
