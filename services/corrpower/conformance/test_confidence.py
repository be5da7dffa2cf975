"""Every interval that a test offers, and the other nulls that follow from it."""

from typing import Any

import numpy as np
import pytest

from corrpower.conformance.samples import batch_of, draw
from corrpower_worker.association.intervals.coefficient import CoefficientTest
from corrpower_worker.catalog import catalog
from corrpower_worker.data.batch import Batch
from corrpower_worker.data.evidence import Evidence

pytestmark = pytest.mark.parametrize(
    "entry",
    [
        pytest.param(
            {"name": name, **test.example, "interval": method, "resamples": 200},
            id=f"{name}-{method}",
        )
        for name, test in catalog().tests.items()
        if issubclass(test, CoefficientTest)
        for method in test.methods
    ],
)
with_ties_too = pytest.mark.parametrize("margin", ["normal", "likert"])


def _examined(entry: dict[str, Any], batch: Batch, **options: float) -> Evidence:
    return catalog().test(entry | options).examine(batch, {})


def _limits(entry: dict[str, Any], batch: Batch, alpha: float) -> Any:
    return np.array(_examined(entry, batch).interval(alpha))


@with_ties_too
def test_intervals_nest_and_ignore_unit_and_origin(entry: dict[str, Any], margin: str) -> None:
    x, y = draw(margin, 20, 25, effect=0.4)
    wide, narrow = (_limits(entry, batch_of(x, y), alpha) for alpha in (0.05, 0.2))
    assert (np.diff([wide[0], *narrow, wide[1]], axis=0) >= 0).all()
    assert np.abs(wide).max() <= 1 + 1e-12
    assert _limits(entry, batch_of(4 * x + 8, y / 2), 0.05) == pytest.approx(wide, abs=1e-6)


def test_an_interval_does_not_depend_on_its_batch(entry: dict[str, Any]) -> None:
    x, y = draw("normal", 140, 12, effect=0.4)
    whole = batch_of(x, y)
    part = Batch(x[120:], y[120:], whole.replicates[120:], whole.source)
    expected = _limits(entry, whole, 0.05)[:, 120:]
    assert _limits(entry, part, 0.05) == pytest.approx(expected, abs=1e-12, nan_ok=True)


def test_it_covers_zero_under_independence(entry: dict[str, Any]) -> None:
    low, high = _limits(entry, batch_of(*draw("normal", 3000, 50)), 0.05)
    assert 0.9 < np.mean((low <= 0) & (high >= 0)) < 0.985


@with_ties_too
def test_other_nulls_follow_the_interval(entry: dict[str, Any], margin: str) -> None:
    if "permutations" in catalog().tests[entry["name"]].model_fields:
        pytest.skip("a permutation test has no other null")
    batch = batch_of(*draw(margin, 100, 25, effect=0.2))
    low, high = _limits(entry, batch, 0.1)
    against = _examined(entry, batch, against=0.3123).pvalues() <= 0.1
    assert np.array_equal(against, (low > 0.3123) | (high < 0.3123))
    within = _examined(entry, batch, within=0.4567).pvalues() <= 0.05
    assert np.array_equal(within, (low > -0.4567) & (high < 0.4567))
