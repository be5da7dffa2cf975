"""Tests a researcher's own data, always on their own machine."""

import itertools
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from corrpower.analysis.real_data import Battery
from corrpower.inputs.datafile import read_columns
from corrpower.inputs.values import OPTION, Reading
from corrpower.presentation.associations import Analysis
from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import as_list

if TYPE_CHECKING:
    import pandas


def analyze(
    data: "str | os.PathLike[str] | pandas.DataFrame",
    x: str | Sequence[str],
    y: str | Sequence[str],
    *,
    tests: str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]] | None = None,
    permutations: int = 9999,
    seed: int = 0,
    missing: str | float | Sequence[str | float] | None = None,
    levels: str | Sequence[str | Sequence[str]] | Mapping[str, float] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> Analysis:
    """Tests each column in `x` against each in `y`, with Holm's adjustment across the pairs.

    Without `tests`: dcor, and for exploration pearson and mi_kde. The last five options settle
    what is ambiguous in the data, and an error names the one that is needed.
    """
    said = {"missing": missing, "levels": levels, "sheet": sheet, "encoding": encoding}
    reading = Reading.parse(said | {"decimal": decimal})
    xs, ys = ([str(name) for name in as_list(names)] for names in (x, y))
    chosen = None if tests is None else as_list(tests)
    try:
        return analyze_with(data, xs, ys, reading, chosen, permutations, seed)
    except InputError as error:
        raise InputError(OPTION.sub(r"\1=", str(error)).replace("--tests", "tests")) from None


def analyze_with(
    source: object,
    xs: Sequence[str],
    ys: Sequence[str],
    reading: Reading,
    tests: Sequence[object] | None,
    permutations: int,
    seed: int,
) -> Analysis:
    pairs = dict[frozenset[str], tuple[str, str]]()
    for x, y in itertools.product(xs, ys):
        if x != y:  # a pair that comes in both orders is one hypothesis
            pairs.setdefault(frozenset((x, y)), (x, y))
    if not pairs:
        raise InputError("x and y must name different columns")
    names = list(dict.fromkeys([*xs, *ys]))
    data = read_columns(source, names, reading)
    column = dict(zip(names, data.columns, strict=True))
    battery = Battery(tests, permutations, seed)
    rows, notes = battery.run([(column[x], column[y]) for x, y in pairs.values()])
    return Analysis(rows, data.notes + notes, {c.name: c.values for c in data.columns})
