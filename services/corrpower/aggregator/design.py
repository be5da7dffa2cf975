"""A study's cells, tests and alphas, and how a filter chooses among them."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self, get_args

from pydantic import BaseModel, Field

from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import as_list, canonical, match_name, shown
from corrpower_schema.truth import Kind

Where = Mapping[str, Any]
"""For each column, the value or the list of values to keep."""

FIRST = "first"
"""In a filter on alpha: the study's first, which is the default of comparisons and figures."""

_SIDE = re.compile(r"\(alternative=\w+\)|(?<=\()alternative=\w+, |, alternative=\w+")


class CellInfo(NamedTuple):
    number: int
    scenario: int
    n: int
    population_r: float | None


class TestInfo(BaseModel, frozen=True):
    key: str
    label: str
    entry: dict[str, Any]
    range: tuple[float, float] | None
    """Of its coefficient, if that is bounded."""
    of_correlation: bool = False
    """Whether it looks only for a rise or fall."""


class Selection(NamedTuple):
    """Places in a design's lists, and the kinds of row."""

    cells: list[int]
    tests: list[int]
    alphas: list[int]
    kinds: list[Kind]


class Design(BaseModel, frozen=True):
    factors: list[str]
    """The columns that describe a scenario, `model` first."""
    levels: dict[int, dict[str, Any]]
    """By scenario: its level of each factor that it has."""
    cells: list[CellInfo]
    tests: list[TestInfo]
    alphas: list[float]
    kinds: list[Kind] = Field(list(get_args(Kind)))
    """Of the rows that are shown, since one cell may hold both."""
    filtered: bool = False
    """Whether a filter has left out some of the study."""

    @property
    def dimensions(self) -> list[str]:
        return [*self.factors, "n", "test", "alpha", "kind"]

    def level(self, cell: CellInfo, column: str) -> Any:
        if column in ("n", "cell"):
            return cell.n if column == "n" else cell.number
        return self.levels[cell.scenario].get(column)

    def full_label(self, written: Any) -> Any:
        """A one-sided test may be named without its side, if that can mean no other test."""
        labels = [test.label for test in self.tests]
        meant = [own for own in labels if _same(_SIDE.sub("", own), written)]
        exact = any(_same(own, written) for own in labels)
        return meant[0] if len(meant) == 1 and not exact else written

    def select(self, where: Where | None) -> Selection:
        if not isinstance(where or {}, Mapping):
            raise InputError(f"write it as {{'n': [10, 20]}}, not {shown(where)}", "where")
        cells, kinds = list(range(len(self.cells))), self.kinds
        tests, alphas = list(range(len(self.tests))), list(range(len(self.alphas)))
        for written, wanted in (where or {}).items():
            match column := match_name(written, [*self.dimensions, "cell"], "column"):
                case "test":
                    labels = list(map(self.full_label, as_list(wanted)))
                    tests = _kept({t: self.tests[t].label for t in tests}, column, labels)
                case "alpha":
                    values = [self.alphas[0] if own == FIRST else own for own in as_list(wanted)]
                    alphas = _kept({a: self.alphas[a] for a in alphas}, column, values)
                case "kind":
                    kinds = _kept({kind: kind for kind in kinds}, column, wanted)
                case _:
                    levels = {c: self.level(self.cells[c], column) for c in cells}
                    cells = _kept(levels, column, wanted)
        return Selection(cells, tests, alphas, kinds)

    def narrowed(self, chosen: Selection) -> Self:
        cells = [self.cells[c] for c in chosen.cells]
        lists = (self.cells, self.tests, self.alphas, self.kinds)
        kept = {
            "levels": {cell.scenario: self.levels[cell.scenario] for cell in cells},
            "cells": cells,
            "tests": [self.tests[t] for t in chosen.tests],
            "alphas": [self.alphas[a] for a in chosen.alphas],
            "kinds": chosen.kinds,
            "filtered": self.filtered
            or sum(len(own) for own in chosen) < sum(len(own) for own in lists),
        }
        return self.model_copy(update=kept)


def level_text(value: object) -> str:
    return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def no_such_row(column: str, value: object, present: Iterable[object]) -> InputError:
    levels = ", ".join(sorted(level_text(level) or "none" for level in present)[:30])
    return InputError(f"no row has {column} = {shown(value)}; there are: {levels}")


def _kept(levels: Mapping[Any, Any], column: str, wanted: object) -> list[Any]:
    if not (values := as_list(wanted)):
        raise InputError(f"the filter on {column} lists no value")
    present, kept = set(levels.values()), set()
    for value in values:
        if not (matches := {level for level in present if _same(level, value)}):
            raise no_such_row(column, value, present)
        kept |= matches
    return [place for place, level in levels.items() if level in kept]


def _same(level: object, wanted: Any) -> bool:
    try:
        return bool(float(wanted) == level or wanted == level)
    except (TypeError, ValueError):
        return canonical(level) == canonical(wanted)
