import math
from typing import Any

import numpy as np
import pytest

from corrpower.analysis.single import TestResult as Outcome
from corrpower.analysis.single import run_test
from corrpower.conformance.samples import MARGINS, batch_of, draw, named
from corrpower_schema.spec.declarations import Level
from corrpower_worker.association.kinds import AssociationTest, PermutationTest, ResamplingTest
from corrpower_worker.catalog import catalog


def every(kind: type) -> pytest.MarkDecorator:
    return pytest.mark.parametrize(
        "name", [name for name, test in catalog().tests.items() if issubclass(test, kind)]
    )


every_test, every_margin = every(AssociationTest), pytest.mark.parametrize("margin", MARGINS)


def _run(x: Any, y: Any, name: str) -> Outcome:
    return run_test(x, y, name, permutations=199, **catalog().tests[name].example)


@every(PermutationTest)
@every_margin
@pytest.mark.parametrize("n", [9, 70, 300, 600])
def test_permutations_side_by_side_equal_one_at_a_time(name: str, margin: str, n: int) -> None:
    x, y = draw(margin, 20, n)
    batch = batch_of(x[:2], y[:2])
    test = named(name)
    assert isinstance(test, PermutationTest)
    statistic, rows = test.statistic(batch), batch.rows
    orders = np.random.default_rng(1).random((batch.size, 21, n)).argsort().astype(np.uint32)
    orders[:, 3] = batch.pairing
    singly = np.hstack([statistic.values(rows, orders[:, [b]].copy()) for b in range(21)])
    tolerance = np.reshape(statistic.tolerance, (-1, 1))
    assert np.all(np.abs(statistic.values(rows, orders) - singly) <= tolerance / 2)
    assert np.array_equal(statistic.reaches(rows, orders), singly >= statistic.threshold[:, None])


@every_test
@pytest.mark.parametrize("margin", ["normal", "likert", "binary", "one_decimal"])
@pytest.mark.parametrize(
    ("scale", "offset"), [(1, 1e8), (1e-8, 0), (3, -7), (1e200, 0), (1e-200, 0)]
)
def test_unit_and_origin_do_not_matter(name: str, margin: str, scale: float, offset: float) -> None:
    for x, y in zip(*draw(margin, 3, 24, effect=0.3), strict=True):
        plain = _run(x, y, name)
        moved = _run(x * scale + offset, y * scale + offset, name)
        assert moved.pvalue == pytest.approx(plain.pvalue, abs=1e-6, nan_ok=True)
        assert moved.statistic == pytest.approx(plain.statistic, abs=1e-6, nan_ok=True)


@every_test
def test_number_types_do_not_matter(name: str) -> None:
    x, y = (np.rint(v[0] * 10) for v in draw("likert", 1, 30, effect=0.3))
    expected = _run(x, y, name).pvalue
    converters: list[Any] = [list, np.int8, np.uint64, lambda v: np.float32(v / 10)]
    for convert in converters:
        assert _run(convert(x), convert(y), name).pvalue == pytest.approx(expected, nan_ok=True)


@every_test
def test_copes_with_nearly_constant_input(name: str) -> None:
    """No test is handed a constant variable, but rare categories give it the next thing.

    All values but one are equal here, so the quartiles are too. The test may be undefined, but
    must then say so by NaN, and must leave the batch's other data sets alone.
    """
    lone, ordinary = np.eye(24), np.vstack(draw("normal", 1, 24, effect=0.5))
    x = np.array([lone[0], -lone[0], lone[0], lone[0], ordinary[0], ordinary[0]])
    y = np.array([lone[0], lone[5], np.arange(24) % 2, ordinary[1], lone[0], ordinary[1]])
    with np.errstate(all="ignore"):
        evidence = named(name).examine(batch_of(x, y), {})
        statistics, pvalues = evidence.statistics, evidence.pvalues()
    defined = ~np.isnan(statistics)
    assert np.isfinite(statistics[defined]).all(), "an undefined statistic must be NaN"
    assert np.all((pvalues[defined] >= 0) & (pvalues[defined] <= 1))
    assert np.isnan(pvalues[~defined]).all()
    assert statistics[-1] == pytest.approx(_run(x[-1], y[-1], name).statistic)


@every_test
def test_works_at_its_smallest_n_and_refuses_less(name: str) -> None:
    n = named(name).min_n
    x, y = (v[0] for v in draw("normal", 1, n))
    assert 0 <= _run(x, y, name).pvalue <= 1
    with pytest.raises(ValueError, match=f"at least {n}"):
        _run(x[1:], y[1:], name)


@every_test
@every_margin
@pytest.mark.parametrize("n", [5, 25])
def test_decisions_follow_the_pvalue(name: str, margin: str, n: int) -> None:
    batch = batch_of(*draw(margin, 150, n, effect=0.4))
    evidence = named(name).examine(batch, {})
    for alpha in (0.05, 0.2, 0.01):
        decided = evidence.rejects(Level.of(alpha, 0), np.ones(batch.size, bool))
        assert np.array_equal(decided, evidence.pvalues() <= alpha)


@every_test
@pytest.mark.parametrize("margin", ["normal", "likert", "binary"])
@pytest.mark.parametrize("small", [True, False], ids=["small", "larger"])
def test_holds_its_size(name: str, margin: str, small: bool) -> None:
    """Permutations are exact at any n, whereas a formula may need a sample of some size."""
    sizes = (6, 20) if isinstance(named(name), ResamplingTest) else (20, 100)
    n = max(sizes[0] if small else sizes[1], named(name).min_n)
    batch = batch_of(*draw(margin, 5000, n))
    evidence = named(name).examine(batch, {})
    size = evidence.rejects(Level.of(0.05, None), np.ones(batch.size, bool)).mean()
    assert size <= 0.05 + 4 * math.sqrt(0.05 * 0.95 / batch.size)
