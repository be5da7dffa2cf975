import math
from fractions import Fraction

from pydantic import Field

from corrpower_schema.spec import literature
from corrpower_schema.spec.declarations import Level, Samples
from corrpower_schema.spec.fields import Number
from corrpower_schema.spec.phrases import percent
from corrpower_worker.arrays import Floats
from corrpower_worker.association.correlation.student import StudentEvidence, correlation
from corrpower_worker.association.intervals.coefficient import CoefficientTest
from corrpower_worker.association.kinds import Findings, sorting_seconds
from corrpower_worker.data.batch import Batch
from corrpower_worker.data.evidence import Evidence
from corrpower_worker.kernels.jit import kernel

_SELECTED_FROM = 257


class Winsorized(CoefficientTest):
    """The Winsorized correlation, with Wilcox's t test."""

    name = "winsorized"
    title = "the Winsorized correlation"
    sources = (literature.WILCOX_WINSORIZED,)
    trim: Number = Field(0.2, ge=0, le=0.49)
    """The share of values that is clipped at each end."""

    def procedure(self) -> list[str]:
        clipped = f"the g most extreme values Winsorized in each tail ({percent(self.trim)} of n"
        return [f"{clipped}, rounded down)"]

    def p_value_procedure(self, samples: Samples) -> str:
        return "a t test on n - 2g - 2 degrees of freedom"

    def _clipped_each_end(self, n: int) -> int:
        # In decimals: 0.29 * 100 is just under 29 in binary.
        return math.floor(Fraction(repr(self.trim)) * n)

    def _df(self, n: int) -> int:
        return n - 2 * self._clipped_each_end(n) - 2

    @property
    def min_n(self) -> int:
        """The n from which there is always a degree of freedom."""
        surely_enough = math.ceil(3 / (1 - 2 * self.trim))
        return 1 + max(n for n in range(2, surely_enough + 1) if self._df(n) < 1)

    def evidence(self, batch: Batch, known: Findings) -> Evidence:
        g = self._clipped_each_end(batch.n)
        r = correlation(_clip(batch.x.values, g), _clip(batch.y.values, g))
        return StudentEvidence(self, r, batch.n, self._df(batch.n))

    def seconds(self, n: int, level: Level) -> float:
        return sorting_seconds(n) / 2


def _clip(values: Floats, g: int) -> Floats:
    ordered, n = values.copy(), values.shape[1]
    if n < _SELECTED_FROM:
        ordered.sort()
    else:  # one at a time, since numpy vectorises only that
        ordered.partition(g)
        ordered[:, g + 1 :].partition(n - 2 * g - 2)
    return _clip_to(values, ordered, g)


@kernel
def _clip_to(values: Floats, ordered: Floats, g: int) -> Floats:
    """The result takes the place of `ordered`."""
    rows, n = values.shape
    for row in range(rows):
        low, high = ordered[row, g], ordered[row, n - 1 - g]
        for i in range(n):
            ordered[row, i] = min(high, max(low, values[row, i]))
    return ordered
