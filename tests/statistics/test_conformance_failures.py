"""The conformance suite catches the mistakes that the manual says it does."""

import numpy as np
import pytest

from corrpower.conformance import test_tests as checks
from corrpower.plugin import PlainPermutationTest
from corrpower_worker.catalog import catalog
from corrpower_worker.data.evidence import KnownPValues


class DividesByTheQuartiles(PlainPermutationTest):
    name = "careless"

    def measure(self, x, y):
        return abs(x @ y) / np.ptp(np.quantile(x, [0.25, 0.75]))


class ForgetsOneTail(catalog().tests["pearson"]):
    name = "careless"

    def evidence(self, batch, known):
        two_sided = super().evidence(batch, known)
        return KnownPValues(two_sided.statistics, two_sided.pvalues() / 2)


def test_an_infinite_statistic_on_nearly_constant_input(monkeypatch):
    monkeypatch.setitem(catalog().tests, "careless", DividesByTheQuartiles)
    with pytest.raises(AssertionError, match="must be NaN"):
        checks.test_copes_with_nearly_constant_input("careless")


def test_a_formula_that_rejects_too_often(monkeypatch):
    monkeypatch.setitem(catalog().tests, "careless", ForgetsOneTail)
    with pytest.raises(AssertionError):
        checks.test_holds_its_size("careless", "normal", small=False)
