"""One test on one data set, from the kernels that the simulations use."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from corrpower_schema.errors import InputError
from corrpower_schema.settings import Settings
from corrpower_schema.spec.fields import Count, Section
from corrpower_schema.spec.study import check_n, check_permutations
from corrpower_schema.spec.top_level import Seed
from corrpower_worker.arrays import Floats
from corrpower_worker.association.kinds import AssociationTest
from corrpower_worker.catalog import catalog
from corrpower_worker.data.batch import Batch, Source


@dataclass(frozen=True)
class TestResult:
    """Both are NaN where the test is undefined, as it is for a constant variable."""

    statistic: float
    pvalue: float
    interval: tuple[float, float] | None = field(default=None, repr=False)
    """Its limits, if the test was given an `interval`, `against` or `within`."""
    df: int | None = field(default=None, repr=False)
    """If the p-value is that of a t test."""


class _Resampling(Section):
    permutations: Count = Field(ge=1)
    seed: Seed


def _choose(
    test: str, permutations: int, seed: int, **options: Any
) -> tuple[AssociationTest, Source]:
    resampling = _Resampling.parse({"permutations": permutations, "seed": seed})
    chosen = catalog().test({"name": test, **options})
    chosen = chosen.with_default_permutations(resampling.permutations)
    check_permutations(chosen, _limits())
    return chosen, Source(resampling.seed, "given data")


# At small n, reading the arguments takes as long as the permutations.
_choose_again = lru_cache(maxsize=64)(_choose)
_limits = cache(Settings.from_environment)


def run_test(
    x: ArrayLike,
    y: ArrayLike,
    test: str,
    *,
    permutations: int = 9999,
    seed: int = 0,
    alpha: float = 0.05,
    given: Sequence[ArrayLike] = (),
    **options: Any,
) -> TestResult:
    """Tests x and y for association. A permutation test uses all its permutations, and an
    interval has the level 1 - `alpha`. `given` lists covariates to control for, each as long as x.

    >>> run_test([1, 2, 3, 4], [1, 2, 3, 4], "spearman", alternative="greater").pvalue == 1 / 24
    True
    """
    plain = (type(test), type(permutations), type(seed)) == (str, int, int)
    plain = plain and all(type(option) is str for option in options.values())
    choose = _choose_again if plain else _choose
    chosen, source = choose(test, permutations, seed, **options)
    if not (isinstance(alpha, float) and 0 < alpha < 1):
        raise InputError(f"must be above 0 and below 1, got {alpha!r}", "alpha")
    xs, ys = _numbers(x, "x"), _numbers(y, "y")
    if len(xs) != len(ys):
        raise InputError(f"x and y have unequal lengths, {len(xs)} and {len(ys)}")
    check_n(chosen, len(xs), _limits())
    covariates = _covariates(given, chosen, len(xs)) if len(given) else []
    x_row, y_row = _scaled_row(xs, "x"), _scaled_row(ys, "y")
    if x_row is None or y_row is None:
        return TestResult(math.nan, math.nan)
    batch = Batch(x_row, y_row, np.zeros(1, np.int64), source, covariates)
    evidence = chosen.examine(batch, {})
    limits = evidence.interval(alpha)
    interval = limits and (float(limits[0][0]), float(limits[1][0]))
    return TestResult(
        float(evidence.statistics[0]), float(evidence.pvalues()[0]), interval, evidence.df
    )


def _covariates(given: Sequence[ArrayLike], test: AssociationTest, n: int) -> list[Floats]:
    """Without those that the ones before them determine, which cost no degree of freedom."""
    test.check_covariates()
    kept, basis = list[Floats](), np.empty((0, n))
    for place, written in enumerate(given):
        if len(values := _numbers(written, name := f"given[{place}]")) != n:
            raise InputError(f"x and {name} have unequal lengths, {n} and {len(values)}")
        if (row := _scaled_row(values, name)) is None:
            continue
        left = centred = row - row.mean()
        for _ in range(2):  # the second pass takes out the rounding of the first
            left = left - left @ basis.T @ basis
        if (size := np.linalg.norm(left)) > 1e-7 * np.linalg.norm(centred):
            kept.append(row)
            basis = np.vstack([basis, left / size])
    if n < (fewest := test.min_n + len(kept)):
        raise InputError(f"with these covariates {test.name} needs n of at least {fewest}, got {n}")
    return kept


def _numbers(values: ArrayLike, name: str) -> NDArray[Any]:
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked values; leave out the incomplete pairs")
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be real numbers, not {array.dtype.name}")
    if array.ndim != 1:
        raise InputError(f"{name} must be one-dimensional, but has shape {array.shape}")
    return array


def _scaled_row(values: NDArray[Any], name: str) -> Floats | None:
    """The values as one replicate whose squares cannot overflow, or None if they are constant."""
    if values.dtype.kind in "iu":
        # Integers are exact, however large, so their offset can go before they become floats.
        values = values.astype(np.uint64) - values.min().astype(np.uint64)
    elif values.dtype.itemsize < 8 and values.dtype.kind == "f":
        # By way of their shortest decimals, so that 0.3 - 0.2 still ties with 0.2 - 0.1.
        values = values.astype(str)
    values = values.astype(np.float64, copy=False)
    low, high = float(values[values.argmin()]), float(values[values.argmax()])
    if not (math.isfinite(low) and math.isfinite(high)):
        place = int(np.argmin(np.isfinite(values)))
        what = "NaN" if np.isnan(values[place]) else "infinity"
        raise InputError(f"{name} has {what} at position {place}")
    if low == high:
        return None
    if abs(exponent := math.frexp(max(-low, high))[1]) > 60:
        values = np.ldexp(values, -exponent)
    # Any other layout would make numba compile again.
    return (values if values.flags.carray else values.copy())[None]
