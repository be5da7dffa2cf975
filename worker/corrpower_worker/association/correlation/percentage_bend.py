import math
from fractions import Fraction

import numpy as np
from pydantic import Field

from corrpower_schema.spec import literature
from corrpower_schema.spec.declarations import Level
from corrpower_schema.spec.fields import Number
from corrpower_worker.arrays import EPSILON, Floats
from corrpower_worker.association.correlation.student import StudentEvidence
from corrpower_worker.association.intervals.coefficient import CoefficientTest
from corrpower_worker.association.kinds import Findings, sorting_seconds
from corrpower_worker.data.batch import Batch
from corrpower_worker.data.evidence import Evidence
from corrpower_worker.kernels.jit import ordered_kernel


class PercentageBend(CoefficientTest):
    """Wilcox's percentage bend correlation, with the t test."""

    name = "percentage_bend"
    title = "the percentage bend correlation"
    sources = (literature.WILCOX_BEND,)
    beta: Number = Field(0.2, ge=0, le=0.5)
    """The share of values that is bent."""

    def procedure(self) -> list[str]:
        return [f"a bending constant of {self.beta:g}"]

    @property
    def min_n(self) -> int:
        return 4

    def evidence(self, batch: Batch, known: Findings) -> Evidence:
        unbent = math.floor((1 - Fraction(repr(self.beta))) * batch.n)
        x, y = (_scores(v.values, np.sort(v.values), unbent) for v in (batch.x, batch.y))
        r = np.vecdot(x, y) / np.sqrt(np.vecdot(x, x) * np.vecdot(y, y))
        return StudentEvidence(self, r.clip(-1, 1), batch.n, batch.n - 2)

    def seconds(self, n: int, level: Level) -> float:
        return sorting_seconds(n)


@ordered_kernel
def _scores(values: Floats, ordered: Floats, unbent: int) -> Floats:
    """(v - centre) / w clipped to +-1, where w is the `unbent`-th smallest distance from the
    median. NaN where w is zero."""
    rows, n = values.shape
    scores = np.full((rows, n), np.nan)
    for row in range(rows):
        v, middle = ordered[row], ordered[row, n // 2]
        median = (v[(n - 1) // 2] - middle) / 2  # like all that follows, relative to `middle`
        # The nearest values are a run of the sorted sample: the narrowest one.
        w = np.inf
        for low in range(n - unbent + 1):
            w = min(w, max(median - (v[low] - middle), v[low + unbent - 1] - middle - median))
        if w == 0:
            continue
        reach = w + 4 * EPSILON * max(abs(middle), w)
        total, within = 0.0, 0
        for i in range(n):
            gap = v[i] - middle
            inside = abs(gap - median) <= reach
            total += gap if inside else math.copysign(w, gap - median)
            within += inside
        centre = total / within
        for i in range(n):
            scores[row, i] = min(1.0, max(-1.0, (values[row, i] - middle - centre) / w))
    return scores
