"""Computes one chunk: draws its data sets, runs the tests and tallies their outcomes."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from corrpower_schema.errors import ConflictError
from corrpower_schema.measures import MEASURES, Outcomes
from corrpower_schema.spec.declarations import Level
from corrpower_schema.spec.fields import digest
from corrpower_schema.work import Assignment, Tally, Work
from corrpower_worker.arrays import Bools, Floats
from corrpower_worker.association.kinds import AssociationTest, Findings
from corrpower_worker.catalog import FullCatalog
from corrpower_worker.data.batch import Batch, Source, carry_on
from corrpower_worker.data.variable import varies
from corrpower_worker.scenarios.scenario import Scenario, block_size

# Set-up that takes memory also takes time, so the bound on time bounds a batch's memory too.
_SECONDS_PER_BATCH = 1.5
_BLOCKS_PER_BATCH = 4
_VALUES_PER_BATCH = 2**22


def count_chunk(
    work: Work, catalog: FullCatalog, checkpoint: Callable[[], None] = carry_on
) -> list[Tally]:
    return [_tally(*found) for found in chunk_outcomes(work, catalog, checkpoint)]


def _tally(test: str, alpha: float, outcomes: Outcomes) -> Tally:
    found = {k: v for measure in MEASURES for k, v in measure.tally(outcomes).items()}
    return Tally(
        test,
        alpha,
        np.packbits(outcomes.rejected & ~outcomes.opposed, bitorder="little").tobytes(),
        sums={k: v for k, v in found.items() if not isinstance(v, list)},
        histograms={k: v for k, v in found.items() if isinstance(v, list)},
    )


def chunk_outcomes(
    work: Work, catalog: FullCatalog, checkpoint: Callable[[], None] = carry_on
) -> list[tuple[str, float, Outcomes]]:
    """For each test's key, and each of its alphas."""
    records = [_Record(catalog.test(a.test), a, work) for a in work.assignments]
    scenario = catalog.scenario(work.scenario)
    for name, code in catalog.code_of((record.test for record in records), [scenario]).items():
        if work.code.get(name, code) != code:
            raise ConflictError(
                f"the plug-in {name} has other code here than the study was made with; "
                "install the same code everywhere and restart, or run a new study"
            )
    seconds = sum(record.test.total_seconds(work.n, record.levels[0]) for record in records)
    kept = sum(record.test.values_kept for record in records)
    seconds = max(seconds, _SECONDS_PER_BATCH * kept / _VALUES_PER_BATCH)
    for batch in batches(work, scenario, seconds, checkpoint):
        known: Findings = {}
        for record in records:
            checkpoint()
            record.add(batch, known)
    return [found for record in records for found in record.outcomes()]


def batches(
    work: Work, scenario: Scenario, seconds_each: float, checkpoint: Callable[[], None] = carry_on
) -> Iterator[Batch]:
    """The chunk's data sets, without those that have a constant variable."""
    source = Source(work.seed, digest(scenario.identity()), checkpoint)
    size = min(_BLOCKS_PER_BATCH * block_size(work.n), 1 + int(_SECONDS_PER_BATCH / seconds_each))
    for aligned in range(work.start - work.start % size, work.stop, size):
        start, stop = max(work.start, aligned), min(work.stop, aligned + size)
        x, y, *covariates = data = scenario.variables(work.seed, work.n, start, stop)
        if not math.isfinite(x.sum() + y.sum()):
            raise ArithmeticError("the scenario drew a value that is not a finite number")
        defined, replicates = varies(x) & varies(y), np.arange(start, stop)
        if defined.all():
            yield Batch(x, y, replicates, source, covariates)
        elif defined.any():
            x, y, *covariates = data.compress(defined, axis=1)
            yield Batch(x, y, replicates[defined], source, covariates)


class _Record:
    """One test's outcomes over a chunk."""

    def __init__(self, test: AssociationTest, assignment: Assignment, work: Work) -> None:
        self.test, self._assignment, self._start = test, assignment, work.start
        self.levels = [Level.of(alpha, work.resampling_risk) for alpha in assignment.alphas]
        self._truth = work.truths[assignment.key]
        self._statistics: Floats = np.full(work.stop - work.start, np.nan)
        self._decisions: Bools = np.zeros((len(self.levels), work.stop - work.start), np.bool_)
        self._opposed: Bools = np.zeros(work.stop - work.start, np.bool_)
        self._pvalues = self._statistics.copy() if work.adjusts and not self._truth.exact else None
        with_interval = "interval" in assignment.test
        shape = (len(self.levels), 2, work.stop - work.start)
        self._limits = np.full(shape, np.nan) if with_interval else None

    def add(self, batch: Batch, known: Findings) -> None:
        evidence = self.test.examine(batch, known)
        places = batch.replicates - self._start
        defined = evidence.defined()
        # Of a statistic that estimates nothing, only whether it exists is tallied.
        estimates = self.test.coefficient_range or self._limits is not None
        self._statistics[places] = (
            evidence.statistics if estimates else np.where(defined, 0, np.nan)
        )
        if self._truth.direction:
            self._opposed[places] = evidence.signed() * self._truth.direction < 0
        if self._pvalues is not None:
            self._pvalues[places] = evidence.pvalues()
        if self._limits is not None:
            self._limits[:, :, places] = list(map(evidence.interval, self._assignment.alphas))
        for decisions, level in zip(self._decisions, self.levels, strict=True):
            decisions[places] = evidence.rejects(level, defined)

    def outcomes(self) -> Iterator[tuple[str, float, Outcomes]]:
        for a, alpha in enumerate(self._assignment.alphas):
            outcomes = Outcomes(
                self._truth,
                self._decisions[a],
                self._statistics,
                self.test.coefficient_range,
                self._opposed,
                self._pvalues,
                None if self._limits is None else self._limits[a],
                self._assignment.test.get("max_width"),
            )
            yield self._assignment.key, alpha, outcomes
