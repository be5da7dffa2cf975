"""Plug-ins with unusual options and results."""

import math
from dataclasses import replace

import numpy as np
import pytest

import corrpower
from corrpower.conformance.samples import batch_of, draw
from corrpower.operations.local import Studies
from corrpower.plugin import PlainPermutationTest, Scenario
from corrpower_schema.settings import Settings
from corrpower_worker.catalog import catalog
from tests.support.specs import spec


class Powers(PlainPermutationTest):
    name = "powers"
    exponents: list[int]
    weights: dict[str, float] | None = None

    def measure(self, x, y):
        return sum(abs(x**k @ y) for k in self.exponents) if self.exponents else math.nan


class Polynomial(Scenario):
    model = "polynomial"
    coefficients: list[float]

    @property
    def independent(self):
        return False

    def draw(self, random, shape):
        x = random.normals(shape)
        return x, np.polyval(self.coefficients, x) + random.normals(shape)


class Clashing(Polynomial):
    model = "clashing"
    rate: float = 1


@pytest.fixture
def studies():
    ours = replace(
        catalog(),
        tests={**catalog().tests, "powers": Powers},
        models={**catalog().models, "polynomial": Polynomial, "clashing": Clashing},
    )
    with Studies(Settings(), catalog=ours) as studies:
        yield studies


def test_options_may_be_lists_and_dicts(studies):
    test = {"name": "powers", "exponents": [1, 2], "weights": {"values": 1}}
    block = {"model": "polynomial", "coefficients": [[3, 0, 0]], "likert": 7}
    document = spec(n=30, replicates=20, permutations=19, tests=[test], scenarios=block)
    study_id = studies.submit(document).id
    assert studies.wait(studies.extend(study_id, {"replicates": 30}).id).state == "done"
    (row,) = studies.results(study_id).rows
    assert (row["coefficients"], row["replicates"], row["rate"] > 0.9) == ("3.0/0.0/0.0", 30, True)


def test_an_option_may_not_hide_a_column(studies):
    with pytest.raises(corrpower.InputError, match=r"scenarios\[0\].rate: .*a column rate"):
        studies.check(spec(scenarios={"model": "clashing", "coefficients": [[1, 0]]}))


@pytest.mark.parametrize("method", [None, "bonferroni", "min_p"])
def test_a_statistic_without_a_value_has_no_pvalue(studies, method):
    undefined = [{"name": "powers", "exponents": [], "weights": w} for w in (None, {})]
    entry = {"name": "combined", "of": undefined, "method": method} if method else undefined[0]
    test = studies.catalog.test(entry).with_default_permutations(19)
    assert np.isnan(test.examine(batch_of(*draw("normal", 3, 12)), {}).pvalues()).all()
