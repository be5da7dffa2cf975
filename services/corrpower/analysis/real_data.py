"""Tests two columns of a researcher's own data for association."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from corrpower.aggregator.snapshot import Row
from corrpower.analysis.single import run_test
from corrpower.inputs.datafile import read_columns
from corrpower_schema.errors import InputError
from corrpower_schema.measures import Array
from corrpower_schema.settings import Settings
from corrpower_schema.spec.study import label_tests
from corrpower_worker.catalog import catalog

_ADVISED = {"dcor": "primary", "pearson": "exploratory", "mi_kde": "exploratory"}


@dataclass(frozen=True)
class Analysis:
    rows: list[Row]
    """One for each test."""
    notes: list[str]
    x: Array
    y: Array


def analyze(
    file: Path,
    x: str,
    y: str,
    *,
    tests: Sequence[object] | None = None,
    permutations: int = 9999,
    seed: int = 0,
    decimal: str | None = None,
) -> Analysis:
    """Without `tests`: dcor, and for exploration pearson and mi_kde."""
    if x == y:
        raise InputError("--x and --y name the same column")
    try:
        chosen = label_tests([(catalog().test(entry), None) for entry in tests or _ADVISED])
    except InputError as error:
        raise error.within("--tests") from None
    data = np.array(read_columns(file, [x, y], decimal))
    xs, ys = data[:, ~np.isnan(data).any(axis=0)]
    n, incomplete = len(xs), data.shape[1] - len(xs)
    notes, rows = [f"{n:,} complete rows; {incomplete:,} incomplete rows left out."], list[Row]()
    for test in chosen:
        if not tests and n > (largest := test.test.max_n(Settings.from_environment())) and rows:
            notes.append(f"{test.label} is left out: it takes up to {largest:,} rows.")
            continue
        options: dict[str, Any] = {"permutations": permutations, "seed": seed} | test.test.entry()
        result = run_test(xs, ys, options.pop("name"), **options)
        found = [None if math.isnan(v) else v for v in (result.statistic, result.pvalue)]
        row = {"test": test.label, "n": n, "statistic": found[0], "p_value": found[1]}
        role = {} if tests else {"role": _ADVISED[test.label]}
        rows.append(row | role | {"incomplete": incomplete})
    if any(row["p_value"] is None for row in rows):
        notes.append("A test without a value is undefined here: a variable is (nearly) constant.")
    return Analysis(rows, notes, xs, ys)
