"""Divides what a study still lacks into chunks of about equal cost."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from corrpower_schema.precision import Precision
from corrpower_schema.settings import Settings
from corrpower_schema.spec.cells import Cell
from corrpower_schema.spec.declarations import Level
from corrpower_schema.spec.study import Study, check_limit
from corrpower_schema.work import Assignment

# Bounds a chunk's memory where replicates are very cheap.
_MAX_CHUNK_REPLICATES = 2**21


@dataclass(frozen=True)
class Span:
    """Replicates of one cell that need one worklist."""

    cell: Cell
    worklist: int
    start: int
    stop: int
    seconds_each: float
    chunk_count: int
    waits: bool
    """Whether the counts before it decide which of its rows are computed."""

    @property
    def seconds(self) -> float:
        return (self.stop - self.start) * self.seconds_each

    def ranges(self) -> Iterator[tuple[int, int]]:
        size, parts = self.stop - self.start, self.chunk_count
        for part in range(parts):
            yield self.start + size * part // parts, self.start + size * (part + 1) // parts


@dataclass(frozen=True)
class Plan:
    worklists: list[list[Assignment]]
    spans: list[Span]

    @property
    def chunk_count(self) -> int:
        return sum(span.chunk_count for span in self.spans)

    @property
    def seconds(self) -> float:
        return sum(span.seconds for span in self.spans)


def plan_study(study: Study, settings: Settings, earlier: Study | None = None) -> Plan:
    """All of `study`, or what it adds to `earlier`."""
    known_cells = {(c.scenario_key, c.n) for c in earlier.cells} if earlier else set()
    known = {(t.key, a) for t in earlier.tests for a in earlier.spec.alpha} if earlier else set()
    worklists = [_assignments(study, set())] + ([_assignments(study, known)] if earlier else [])

    @cache
    def cost(worklist: int, n: int, in_full: tuple[bool, ...]) -> float:
        return _seconds(study, worklists[worklist], n, in_full)

    spans = []
    for cell in study.cells:
        done = (
            earlier.spec.replicates if earlier and (cell.scenario_key, cell.n) in known_cells else 0
        )
        in_full = tuple(not t.exact for t in cell.truths) if study.spec.nulls == "matched" else ()
        for worklist, (start, stop) in enumerate([(done, study.spec.replicates), (0, done)]):
            if start < stop and worklists[worklist]:
                seconds = cell.scenario.seconds(cell.n) + cost(worklist, cell.n, in_full)
                size = min(max(1.0, settings.chunk_seconds / seconds), _MAX_CHUNK_REPLICATES)
                for first, last, waits in _stages(cell, start, stop, study.spec.precision):
                    parts = math.ceil((last - first) / size)
                    spans.append(Span(cell, worklist, first, last, seconds, parts, waits))
    plan = Plan(worklists, spans)
    what = f"chunks (about {plan.seconds / 3600:,.0f} CPU-hours)"
    check_limit(plan.chunk_count, settings.max_chunks, what, "replicates")
    return plan


def _stages(
    cell: Cell, start: int, stop: int, precision: float | None
) -> Iterator[tuple[int, int, bool]]:
    """The range cut at the looks, and whether each part waits for one."""
    if not precision or all(truth.null_holds for truth in cell.truths):
        yield start, stop, False
        return
    rule = Precision(precision)
    if not any(truth.null_holds for truth in cell.truths):
        stop = min(stop, rule.final_look)
    cuts = {start, stop, *range(0, rule.final_look + 1, rule.step)}
    for first, last in itertools.pairwise(sorted(cut for cut in cuts if start <= cut <= stop)):
        yield first, last, first >= rule.step


def cost_shares(study: Study, worklist: list[Assignment]) -> dict[int, dict[str, float]]:
    """By n, each test's part in the cost of a worklist."""
    shares = {}
    for n in study.spec.n:
        seconds = {own.key: _seconds(study, [own], n, ()) for own in worklist}
        shares[n] = {key: own / sum(seconds.values()) for key, own in seconds.items()}
    return shares


def _assignments(study: Study, known: set[tuple[str, float]]) -> list[Assignment]:
    return [
        Assignment(test.key, test.test.entry(), alphas)
        for test in study.tests
        if (alphas := [alpha for alpha in study.spec.alpha if (test.key, alpha) not in known])
    ]


def _seconds(study: Study, worklist: list[Assignment], n: int, in_full: tuple[bool, ...]) -> float:
    """Alphas share their permutations, so the smallest sets the cost, unless all are needed."""
    tests = {test.key: test.test for test in study.tests}
    risks = {key: 0.0 for key, needed in zip(tests, in_full, strict=False) if needed}
    return sum(
        tests[a.key].total_seconds(
            n, Level.of(min(a.alphas), risks.get(a.key, study.spec.resampling_risk))
        )
        for a in worklist
    )
