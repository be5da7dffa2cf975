"""Estimates a study's CPU time by timing a sample of it.

A plan's own estimate knows neither this machine nor how soon permutations will stop, which
depends on the strength of each effect.
"""

import time

import numpy as np

from corrpower_schema.precision import SUMS, Precision
from corrpower_schema.spec.plan import Plan, Span, cost_shares
from corrpower_schema.spec.study import Study
from corrpower_schema.work import Tally, Work
from corrpower_worker.catalog import FullCatalog
from corrpower_worker.execution.counting import count_chunk

_SAMPLES = 32
_PLANNED_SECONDS = 2.5
_SLOWEST_REPLICATE = 3.0


def timed_estimate(study: Study, plan: Plan, catalog: FullCatalog) -> float:
    # Cells are sampled in proportion to their planned cost. The golden ratio spreads the points
    # evenly without falling into step with the grid.
    costs = np.cumsum([span.seconds for span in plan.spans])
    points = (0.5 + np.arange(_SAMPLES) * (5**0.5 - 1) / 2) % 1
    picks, weights = np.unique(np.searchsorted(costs, points * costs[-1]), return_counts=True)
    ratios = [
        _actual_over_planned(study, plan, plan.spans[pick], weight / _SAMPLES, catalog)
        for pick, weight in zip(picks, weights, strict=True)
    ]
    shared = sum(
        catalog.test(assignment.test).shared_seconds(
            n, study.spec.levels[0], study.spec.replicates, len(study.scenarios)
        )
        for assignment in plan.worklists[0]
        for n in study.spec.n
    )
    return float(np.average(ratios, weights=weights)) * plan.seconds + shared


def _actual_over_planned(
    study: Study, plan: Plan, span: Span, share: float, catalog: FullCatalog
) -> float:
    if span.seconds_each > _SLOWEST_REPLICATE:
        return 1.0
    budget = share * min(_PLANNED_SECONDS, plan.seconds / 4)
    size = min(span.stop, 1 + int(budget / span.seconds_each))
    spec, cell = study.spec, span.cell
    truths = {test.key: truth for test, truth in zip(study.tests, cell.truths, strict=True)}
    work = Work(
        spec.seed,
        spec.resampling_risk,
        cell.scenario.entry(),
        cell.n,
        0,
        size,
        plan.worklists[0],
        truths,
        adjusts=spec.nulls == "matched",
    )
    count_chunk(work, catalog)  # compiles, and does what is done once
    started = time.thread_time()
    tallies = count_chunk(work, catalog)
    ratio = (time.thread_time() - started) / (size * span.seconds_each)
    if spec.precision and size > 1:
        planned = max(own.stop for own in plan.spans if own.cell is cell)
        stops = _likely_stops(Precision(spec.precision), work, tallies)
        shares = cost_shares(study, work.assignments)[cell.n]
        ratio *= sum(share * min(1, stops[key] / planned) for key, share in shares.items())
    return ratio


def _likely_stops(rule: Precision, work: Work, tallies: list[Tally]) -> dict[str, float]:
    """For each test, from so few replicates that only the mean over many cells can be trusted."""
    stops = {key: np.inf if truth.null_holds else 0 for key, truth in work.truths.items()}
    for tally in tallies:
        for count in (tally.sums.get(name, 0) for name in SUMS):
            variance = count * (work.stop - count) / (work.stop * (work.stop - 1))
            # Caution and the wait for a look add about one step.
            stops[tally.test] = max(stops[tally.test], variance / rule.error**2 + rule.step)
    return stops
