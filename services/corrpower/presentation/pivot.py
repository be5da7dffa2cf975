"""Arranges result rows into tables, whatever they are then written as."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from corrpower.aggregator.design import Where, level_text
from corrpower.aggregator.snapshot import Row
from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import match_name, shown

_KINDS = {"type_i_error": "Type I error", "power": "Power"}


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    stubs: int = 1
    """How many columns say what a row is about."""
    digits: int = 3

    def text(self, row: Sequence[Any]) -> list[str]:
        values = (
            "-" if v is None else f"{v:z.{self.digits}f}" if isinstance(v, float) else str(v)
            for v in row[self.stubs :]
        )
        return [*map(level_text, row[: self.stubs]), *values]

    def flush_left(self) -> list[bool]:
        """For each column, whether it holds words."""
        return [any(isinstance(row[c], str) for row in self.rows) for c in range(len(self.header))]


def read_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def read_filters(texts: Sequence[str]) -> Where:
    """From `column=a,b`. A comma within brackets belongs to its value."""
    where: dict[str, list[str]] = {}
    for text in texts:
        column, found, values = text.partition("=")
        if not found:
            raise InputError(f"write a filter as column=value, not {shown(text)}")
        where.setdefault(column, []).extend(re.split(r",(?![^(]*\)| \w+=)", values))
    return where


def pivot(
    rows: list[Row],
    dimensions: Sequence[str],
    down: Sequence[str] = (),
    across: Sequence[str] = (),
    value: Callable[[Row], Any] = lambda row: row["rate"],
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
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for row in sorted(rows, key=lambda row: "kind" in apart and row["kind"] == "power"):
        groups.setdefault(tuple(row[name] for name in apart), []).append(row)
    free = [name for name in dimensions if name not in down + across + apart]
    return [_table(group, down, across, free, apart, value) for group in groups.values()]


def _table(
    rows: list[Row],
    down: Sequence[str],
    across: Sequence[str],
    free: Sequence[str],
    apart: Sequence[str],
    value: Callable[[Row], Any],
) -> Table:
    first = rows[0]
    varying = [name for name in free if name == "n" or len({row[name] for row in rows}) > 1]
    stubs = [*down, *varying]
    fixed = [
        f"{f}: {level_text(first[f])}" for f in free if f not in varying and first[f] is not None
    ]
    title = _KINDS[first["kind"]] if "kind" in apart else "Rejection rate"
    title += f" at alpha {first['alpha']:g}" if "alpha" in apart else ""
    lines: dict[tuple[Any, ...], dict[tuple[Any, ...], Any]] = {}
    columns: dict[tuple[Any, ...], str] = {}
    for row in rows:
        column = tuple(row[name] for name in across)
        if column not in columns:
            levels = [f"{n} {level_text(row[n]) or 'none'}".removeprefix("test ") for n in across]
            columns[column] = ", ".join(levels) or "rate"
        lines.setdefault(tuple(row[name] for name in stubs), {})[column] = value(row)
    # Levels keep the order in which the study first has them.
    places = [list(dict.fromkeys(row[name] for row in rows)) for name in down]
    ordered = sorted(lines, key=lambda key: [p.index(k) for p, k in zip(places, key, strict=False)])
    smallest = min(row["alpha"] for row in rows)
    return Table(
        title + (f" ({', '.join(fixed)})" if fixed else ""),
        [*stubs, *columns.values()],
        [[*key, *map(lines[key].get, columns)] for key in ordered],
        len(stubs),
        3 if smallest >= 0.01 else len(f"{1 / smallest:.0f}") + 1,
    )


def notes(rows: list[Row]) -> Iterator[str]:
    planned, done = rows[0]["planned"], [row["replicates"] for row in rows]
    if min(done) < planned:
        yield f"PARTIAL: rates rest on {min(done):,} to {max(done):,} of {planned:,} replicates."
    else:
        yield f"Each rate rests on {planned:,} replicates."
    if any(done):
        yield f"Monte Carlo standard errors are at most {max(r['mcse'] or 0 for r in rows):.2g}."
    if undefined := {row["test"]: None for row in rows if row["undefined"]}:
        share = max(row["undefined"] / row["replicates"] for row in rows if row["undefined"])
        yield (
            f"Undefined in up to {share:.2%} of a cell's replicates, which count as not "
            f"rejected: {', '.join(undefined)}."
        )


def records_table(title: str, records: Sequence[Row], stubs: int = 1, digits: int = 3) -> Table:
    return Table(title, list(records[0]), [list(r.values()) for r in records], stubs, digits)
