"""Draws one replicate of a study again, and runs its tests in full."""

import math
from typing import Any

from corrpower.aggregator.collecting import Foresee
from corrpower.operations.sample import Sample, SampleResult
from corrpower_schema.spec.declarations import Level
from corrpower_schema.work import Work
from corrpower_worker.association.kinds import Findings
from corrpower_worker.catalog import FullCatalog
from corrpower_worker.execution.counting import batches


def draw_sample(
    work: Work,
    cell: int,
    alpha: float,
    tests: list[dict[str, Any]],
    catalog: FullCatalog,
    foresee: Foresee,
) -> Sample:
    in_full = Level.of(0.5, 0)  # no shortcut helps with a p-value
    foresee(sum(catalog.test(test["entry"]).seconds(work.n, in_full) for test in tests))
    scenario = catalog.scenario(work.scenario)
    x, y, *covariates = scenario.variables(work.seed, work.n, work.start, work.stop)[:, 0].tolist()
    outcomes = [SampleResult(test=test["label"], statistic=None, p_value=None) for test in tests]
    for batch in batches(work, scenario, 1.0):
        known: Findings = {}
        for outcome, test in zip(outcomes, tests, strict=True):
            evidence = catalog.test(test["entry"]).examine(batch, known)
            if not math.isnan(statistic := float(evidence.statistics[0])):
                outcome.statistic, outcome.p_value = statistic, float(evidence.pvalues()[0])
            if (limits := evidence.interval(alpha)) and not math.isnan(limits[0][0]):
                outcome.interval = float(limits[0][0]), float(limits[1][0])
    drawn = {"scenario": work.scenario, "x": x, "y": y, "covariates": covariates}
    return Sample(cell=cell, alpha=alpha, replicate=work.start, outcomes=outcomes, **drawn)
