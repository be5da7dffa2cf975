"""Computes one chunk: draws its data sets, runs the tests and counts the rejections."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from corrpower_schema.declarations import Level, digest
from corrpower_schema.work import HISTOGRAM_BINS, Counts, Measure, Work
from corrpower_worker.arrays import Bools, Floats
from corrpower_worker.association.base import AssociationTest, Findings
from corrpower_worker.batch import Batch, Source, carry_on
from corrpower_worker.catalog import catalog
from corrpower_worker.scenarios.base import block_size
from corrpower_worker.variable import varies

# Set-up that takes memory also takes time, so the bound on time bounds a batch's memory too.
_SECONDS_PER_BATCH = 1.5
_BLOCKS_PER_BATCH = 4


def count_chunk(work: Work, checkpoint: Callable[[], None] = carry_on) -> list[Counts]:
    tallies = [_Tally(measure, work) for measure in work.measures]
    seconds = sum(tally.test.seconds(work.n, tally.levels[0]) for tally in tallies)
    for batch in batches(work, seconds, checkpoint):
        known: Findings = {}
        for tally in tallies:
            checkpoint()
            tally.add(batch, known)
    return [counts for tally in tallies for counts in tally.counts()]


def batches(work: Work, seconds_each: float, checkpoint: Callable[[], None]) -> Iterator[Batch]:
    """The chunk's data sets, without those that have a constant variable."""
    scenario = catalog().scenario(work.scenario)
    source = Source(work.seed, digest(scenario.identity()), checkpoint)
    size = min(_BLOCKS_PER_BATCH * block_size(work.n), 1 + int(_SECONDS_PER_BATCH / seconds_each))
    for aligned in range(work.start - work.start % size, work.stop, size):
        start, stop = max(work.start, aligned), min(work.stop, aligned + size)
        x, y = scenario.replicates(work.seed, work.n, start, stop)
        if not math.isfinite(x.sum() + y.sum()):
            raise ArithmeticError("the scenario drew a value that is not a finite number")
        defined, replicates = varies(x) & varies(y), np.arange(start, stop)
        if defined.all():
            yield Batch(x, y, replicates, source)
        elif defined.any():
            yield Batch(x[defined], y[defined], replicates[defined], source)


class _Tally:
    """One test's statistics and decisions over a chunk."""

    def __init__(self, measure: Measure, work: Work) -> None:
        self.test: AssociationTest = catalog().test(measure.test)
        self.levels = [Level.of(alpha, work.resampling_risk) for alpha in measure.alphas]
        self._measure, self._start = measure, work.start
        self._statistics: Floats = np.full(work.stop - work.start, np.nan)
        self._decisions: Bools = np.zeros((len(self.levels), work.stop - work.start), np.bool_)

    def add(self, batch: Batch, known: Findings) -> None:
        evidence = self.test.examine(batch, known)
        places = batch.replicates - self._start
        self._statistics[places] = evidence.statistics
        defined = ~np.isnan(evidence.statistics)
        for decisions, level in zip(self._decisions, self.levels, strict=True):
            decisions[places] = evidence.rejects(level, defined)

    def counts(self) -> Iterator[Counts]:
        values = self._statistics[~np.isnan(self._statistics)]
        undefined = len(self._statistics) - len(values)
        summary = self._summarize(values) if self.test.coefficient_range else ()
        for alpha, decisions in zip(self._measure.alphas, self._decisions, strict=True):
            bits = np.packbits(decisions, bitorder="little").tobytes()
            yield Counts(self._measure.key, alpha, int(decisions.sum()), undefined, bits, *summary)

    def _summarize(self, values: Floats) -> tuple[bytes, int, float, float]:
        assert self.test.coefficient_range
        low, high = self.test.coefficient_range
        # The nudge keeps a value on a bin's edge, as ranks give, from falling by its rounding.
        bins = ((values - low) * (HISTOGRAM_BINS / (high - low)) + 1e-9).astype(np.int64)
        histogram = np.bincount(bins.clip(0, HISTOGRAM_BINS - 1), minlength=HISTOGRAM_BINS)
        positive = int((values > 1e-12).sum())
        total, squares = float(values.sum()), float(np.square(values).sum())
        return histogram.astype("<u4").tobytes(), positive, total, squares
