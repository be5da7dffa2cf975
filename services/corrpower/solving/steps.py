"""Works one case out, exactly or by asking for studies. It keeps no state of its own: its next
step follows from the counts that it has been sent, so anyone can replay them and go on."""

import bisect
import math
from collections.abc import Generator, Sequence
from typing import Any, NamedTuple

import numpy as np

from corrpower.aggregator.snapshot import Snapshot
from corrpower.solving import exact
from corrpower.solving.cases import Case
from corrpower.solving.crossing import Found, Point, Probe, Search
from corrpower.solving.goal import Solution
from corrpower.solving.premises import Rate
from corrpower.solving.wording import Outcome, refusal, solution
from corrpower_schema.spec.declarations import ScenarioDeclaration
from corrpower_schema.spec.fields import digest

Spec = dict[str, Any]
_CURVE_TRIALS = 300
_CONTROL_TIMES = 8
"""How many times more replicates the cheap control gets than the test."""


class Counted(NamedTuple):
    """One cell of a step. Where it has a second test, that is the control."""

    replicates: int
    successes: int
    rejections: int
    covered: int
    control: int
    together: int


History = Sequence[Sequence[Sequence[Sequence[int]]]]
"""For each step, study and cell: a `Counted`."""
Steps = Generator[list[Spec], list[list[Counted]], Solution]


def cell_counts(snapshot: Snapshot) -> list[Counted]:
    totals = {name: np.nan_to_num(own[:, :, 0]) for name, own in snapshot.totals.items()}
    size, right = totals["replicates"][:, 0], totals["rejections"] - totals["wrong_sign"]
    covariance = snapshot.detail(snapshot.covariance)[:, 0, 0, -1]
    columns = (
        size,
        totals.get("narrow", right)[:, 0],
        totals["rejections"][:, 0],
        totals.get("covered", right)[:, 0],
        right[:, -1],
        covariance * size**2 + right[:, 0] * right[:, -1] / size,
    )
    return list(map(Counted._make, np.rint(columns).astype(int).T.tolist()))


def without_simulation(case: Case) -> Solution:
    return refusal(case) if case.null_holds else _exactly(case)


def next_step(case: Case, history: History) -> list[Spec] | Solution:
    if not case.simulated:
        return without_simulation(case)
    steps = _Simulation(case).steps()
    try:
        step = next(steps)
        for studies in history:
            step = steps.send([list(map(Counted._make, cells)) for cells in studies])
    except StopIteration as end:
        found: Solution = end.value
        return found
    return step


def _exactly(case: Case) -> Solution:
    direction = case.truth(case.smallest).direction
    sizes = range(case.smallest, case.largest + 1)

    def rate(size: int) -> float:
        return exact.success(case, *case.at(size), direction)

    place = bisect.bisect_left(sizes, case.goal.target, key=rate)
    size = sizes[min(place, len(sizes) - 1)]
    reached = size if place < len(sizes) else None
    roots = np.linspace(sizes[0] ** 0.5, min(sizes[-1], 2.5 * size) ** 0.5, 40)
    curve = [(case.unknown(own), rate(own)) for own in sorted({round(x * x) for x in roots})]
    n, error = case.at(size)[1], None
    if case.goal.width:
        error = Rate(1 - exact.coverage(case, n))
    elif case.null:
        error = Rate(round(exact.success(case, case.null, n, 0), 9))
    found = Found(reached, reached, reached, rate(size), 0)
    return solution(case, Outcome(found, size, error, curve))


class _Simulation:
    def __init__(self, case: Case) -> None:
        self._case, self._studies, self._replicates = case, 0, 0
        self._explained = 0.0
        """The share of the test's variance that the control has explained."""

    def steps(self) -> Steps:
        case, largest = self._case, self._case.largest
        search = Search(case.goal.target, case.smallest, largest, case.spec.replicates)
        probes = search.run(case.guess)
        try:
            probe = next(probes)
            while True:
                probe = probes.send((yield from self._points(probe)))
        except StopIteration as end:
            found: Found = end.value
        error, falls = None, None
        if found.size:
            # The rest of the curve, and the test's error rate where that is not known.
            shares = {round(share * found.size) for share in (0.3, 0.6, 1.6)}
            sizes = sorted({min(max(size, case.smallest), largest) for size in shares})
            scenario, n = case.at(found.size)
            exact_size = not case.goal.width and case.truth(found.size).exact
            judged = scenario if case.goal.width else None if exact_size else case.null
            specs = [self._spec(list(map(case.at, sizes)), _CURVE_TRIALS)]
            specs += [self._spec([(judged, n)], case.spec.replicates)] if judged else []
            cells, *checks = yield specs
            points = [
                Point(s, c.successes, c.replicates) for s, c in zip(sizes, cells, strict=True)
            ]
            search.add(points)
            if (last := points[-1]).rate < case.goal.target and last.clear_of(case.goal.target):
                falls = (case.unknown(last.size), last.rate) if last.size > found.size else None
            error = Rate(case.alpha, at_most=True) if exact_size else None
            for (cell,) in checks:
                misses = cell.replicates - cell.covered if case.goal.width else cell.rejections
                error = Rate(misses / cell.replicates, cell.replicates)
        curve = [(case.unknown(point.size), point.rate) for point in search.points]
        return solution(
            case, Outcome(found, found.size or largest, error, curve, self._replicates, falls)
        )

    def _points(self, probe: Probe) -> Generator[list[Spec], list[list[Counted]], list[Point]]:
        """A costly test is run beside Pearson's, whose power many cheap replicates pin down. What
        chance has done to Pearson's rate it has largely done to the test's, and is taken off."""
        cells = list(map(self._case.at, probe.sizes))
        scenario, n = cells[-1]
        costly = self._case.seconds(n) > 3 * _CONTROL_TIMES * scenario.seconds(n)
        with_control = costly and not self._case.goal.width and bool(scenario.population().r)
        control = ["pearson"] * with_control
        if not (control and probe.trials == self._case.spec.replicates and self._explained > 0.2):
            (plain,) = yield [self._spec(cells, probe.trials, control)]
            self._explained = float(np.mean([_regression(cell)[1] for cell in plain]))
            return [
                Point(s, c.successes, c.replicates) for s, c in zip(probe.sizes, plain, strict=True)
            ]
        kept = _CONTROL_TIMES / (1 + _CONTROL_TIMES)
        replicates = math.ceil(probe.trials * (1 - kept * self._explained))
        more = self._spec(
            cells, min(_CONTROL_TIMES * replicates, self._case.limits.max_replicates), counts=False
        )
        both, alone = yield [self._spec(cells, replicates, control), more | {"tests": control}]
        points = []
        for size, cell, cheap in zip(probe.sizes, both, alone, strict=True):
            slope, explained = _regression(cell)
            power = (cell.control + cheap.control) / (cell.replicates + cheap.replicates)
            rate = (cell.successes - slope * cell.control) / cell.replicates + slope * power
            trials = cell.replicates / (
                1 - explained * cheap.replicates / (cell.replicates + cheap.replicates)
            )
            points.append(Point(size, min(max(rate, 0), 1) * trials, trials))
        return points

    def _spec(
        self,
        cells: Sequence[tuple[ScenarioDeclaration, int]],
        replicates: int,
        control: Sequence[str] = (),
        counts: bool = True,
    ) -> Spec:
        """A seed of its own for each study makes its replicates fresh."""
        case = self._case
        self._studies += 1
        self._replicates += counts * replicates * len(cells)
        return case.spec.model_dump(exclude_none=True) | {
            "seed": int(digest([case.spec.seed, "solve", self._studies]), 16),
            "replicates": replicates,
            "alpha": case.alpha,
            "n": [n for _, n in cells],
            "tests": [case.test.entry() | {"label": "planned"}, *control],
            "scenarios": [scenario.block() for scenario in dict.fromkeys(s for s, _ in cells)],
        }


def _regression(cell: Counted) -> tuple[float, float]:
    """The slope of the test's decisions on the control's, and the share of variance explained."""
    own, control, both = (
        v / cell.replicates for v in (cell.successes, cell.control, cell.together)
    )
    if not (0 < own < 1 and 0 < control < 1):
        return 0.0, 0.0
    slope = (both - own * control) / (control * (1 - control))
    return slope, slope * (both - own * control) / (own * (1 - own))
