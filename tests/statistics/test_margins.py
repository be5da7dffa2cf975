"""Which of SciPy's distributions can be margins depends on the spec alone."""

import itertools
import time

import pytest

import corrpower
from corrpower_worker.catalog import catalog
from tests.support.specs import NULL, spec


@pytest.mark.parametrize(
    ("margin", "cause"),
    [
        ({"name": "studentized_range", "k": 3, "df": 10}, "too slow at its quantiles"),
        ({"name": "irwinhall", "n": 10**6}, r"\|n\| is over 1,000"),
        ({"name": "ksone", "n": 10**6}, r"\|n\| is over 10,000"),
        ({"name": "nct", "df": 14, "nc": -(10**6)}, r"\|nc\| is over 10,000"),
    ],
)
def test_a_slow_margin_is_refused_with_its_cause(margin, cause):
    with pytest.raises(ValueError, match=f"{margin['name']} cannot be used: .*{cause}"):
        corrpower.run(spec(scenarios=NULL | {"distribution": margin}))


def test_a_slow_machine_accepts_the_same_margins(monkeypatch):
    minutes = itertools.count(step=60)
    for clock in ("process_time", "perf_counter", "monotonic"):
        monkeypatch.setattr(time, clock, lambda: next(minutes))
    scenario = catalog().scenario(NULL | {"distribution": {"name": "irwinhall", "n": 12}})
    x, _ = scenario.replicates(1, 100, 0, 1000)
    assert (x.mean(), x.var()) == pytest.approx((6, 1), abs=0.02)
