"""Draws one replicate of a study again, and runs its tests in full."""

import math
from typing import Any

from corrpower.analysis.sample import Outcome, Sample
from corrpower_schema.work import Work
from corrpower_worker.association.base import Findings
from corrpower_worker.batch import carry_on
from corrpower_worker.catalog import catalog
from corrpower_worker.counting import batches


def draw_sample(work: Work, cell: int, tests: list[dict[str, Any]]) -> Sample:
    x, y = catalog().scenario(work.scenario).replicates(work.seed, work.n, work.start, work.stop)
    outcomes = [Outcome(test=test["label"], statistic=None, p_value=None) for test in tests]
    for batch in batches(work, 1.0, carry_on):
        known: Findings = {}
        for outcome, test in zip(outcomes, tests, strict=True):
            evidence = catalog().test(test["entry"]).examine(batch, known)
            if not math.isnan(statistic := float(evidence.statistics[0])):
                outcome.statistic, outcome.p_value = statistic, float(evidence.pvalues()[0])
    data = {"x": x[0].tolist(), "y": y[0].tolist()}
    return Sample(
        cell=cell, replicate=work.start, scenario=work.scenario, outcomes=outcomes, **data
    )
