"""Tests a researcher's own data, always on their own machine."""

import itertools
import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from corrpower.analysis.real_data import Battery
from corrpower.inputs.datafile import read_columns
from corrpower.inputs.values import OPTION, Reading
from corrpower.presentation.associations import Analysis
from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import as_list, shown

if TYPE_CHECKING:
    import pandas


def analyze(
    data: "str | os.PathLike[str] | pandas.DataFrame",
    x: str | Sequence[str],
    y: str | Sequence[str],
    *,
    given: str | Sequence[str] = (),
    tests: str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]] | None = None,
    permutations: int = 9999,
    seed: int = 0,
    alpha: float = 0.05,
    missing: str | float | Sequence[str | float] | None = None,
    levels: str | Sequence[str | Sequence[str]] | Mapping[str, float] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> Analysis:
    """Tests each column in `x` against each in `y`, with Holm's adjustment across the pairs.

    Without `tests`: dcor, and for exploration pearson and mi_kde; or pearson, if `given` names
    columns to control for. Their words are categories, as are the numbers of "factor(name)".
    Intervals have the level 1 - `alpha`.
    The last five options settle what is ambiguous in the data, and an error names the one that
    is needed.
    """
    said = {"missing": missing, "levels": levels, "sheet": sheet, "encoding": encoding}
    reading = Reading.parse(said | {"decimal": decimal})
    xs, ys, controls = ([str(name) for name in as_list(names)] for names in (x, y, given))
    chosen = None if tests is None else as_list(tests)
    try:
        return analyze_with(data, xs, ys, reading, chosen, permutations, seed, alpha, controls)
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
    alpha: float,
    given: Sequence[str],
) -> Analysis:
    pairs = dict[frozenset[str], tuple[str, str]]()
    for x, y in itertools.product(xs, ys):
        if x != y:  # a pair that comes in both orders is one hypothesis
            pairs.setdefault(frozenset((x, y)), (x, y))
    if not pairs:
        raise InputError("x and y must name different columns")
    names = list(dict.fromkeys([*xs, *ys]))
    covariates = dict(map(_covariate, given))
    if both := [name for name in covariates if name in names]:
        raise InputError(f"{shown(both[0])} cannot be both tested and controlled for")
    data = read_columns(source, names, reading, covariates)
    column = dict(zip(names, data.columns, strict=False))
    battery = Battery(tests, permutations, seed, alpha, data.columns[len(names) :])
    rows, notes = battery.run([(column[x], column[y]) for x, y in pairs.values()])
    return Analysis(rows, data.notes + notes, {c.name: c.values for c in data.columns})


def _covariate(written: str) -> tuple[str, bool]:
    """Its column, and whether that is declared categorical, as in R's formulas."""
    declared = re.fullmatch(r"(?i)factor\((.+)\)", written.strip())
    return (declared[1].strip(), True) if declared else (written, False)
