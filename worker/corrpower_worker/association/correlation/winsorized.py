import math
from fractions import Fraction

import numpy as np
from pydantic import Field

from corrpower_schema.spec import literature
from corrpower_schema.spec.declarations import Level, Samples
from corrpower_schema.spec.fields import Number
from corrpower_schema.spec.phrases import percent
from corrpower_worker.arrays import Floats
from corrpower_worker.association.correlation.student import StudentEvidence
from corrpower_worker.association.intervals.coefficient import CoefficientTest
from corrpower_worker.association.kinds import Findings
from corrpower_worker.data.batch import Batch
from corrpower_worker.data.evidence import Evidence
from corrpower_worker.kernels.jit import helper, kernel
from corrpower_worker.kernels.product_moment import shifted_correlation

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
        g, x, y = self._clipped_each_end(batch.n), batch.x.values, batch.y.values
        r = _clipped_correlation(x, y, _with_tails_apart(x, g), _with_tails_apart(y, g), g)
        return StudentEvidence(self, r, batch.n, self._df(batch.n))

    def seconds(self, n: int, level: Level) -> float:
        return 6e-8 + 6e-9 * n


def _with_tails_apart(values: Floats, g: int) -> Floats:
    """A copy with the values next to the g lowest and the g highest in their sorted places."""
    ordered, n = values.copy(), values.shape[1]
    # Sorting is quicker than selecting where values are few, or few are distinct.
    if n < _SELECTED_FROM or len(set(values[0, :32].tolist())) < 16:
        ordered.sort()
    else:  # one at a time, since numpy vectorises only that
        ordered.partition(g)
        ordered[:, g + 1 :].partition(n - 2 * g - 2)
    return ordered


@helper
def _clip(values: Floats, ordered: Floats, g: int) -> None:
    """The result, less its lowest value, takes the place of `ordered`."""
    low, high = ordered[g], ordered[len(values) - 1 - g]
    for i in range(len(values)):
        ordered[i] = min(high, max(low, values[i])) - low


@kernel
def _clipped_correlation(x: Floats, y: Floats, x_apart: Floats, y_apart: Floats, g: int) -> Floats:
    r = np.empty(len(x))
    for row in range(len(x)):
        _clip(x[row], x_apart[row], g)
        _clip(y[row], y_apart[row], g)
        r[row] = shifted_correlation(x_apart[row], y_apart[row])
    return r
