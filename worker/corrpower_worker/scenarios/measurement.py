"""Applies a scenario's options, in their fixed order, to the values that its model draws.

Each option is stated in terms of the population as the earlier ones leave it, so its cut points
and standard deviations are found once, on a large and evenly spread reference sample.
"""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from scipy.special import ndtri

from corrpower_schema.errors import InputError
from corrpower_worker.arrays import Bools, Floats
from corrpower_worker.data.normal import normals
from corrpower_worker.data.randomness import EvenRandomness, Randomness, Shape, WeightedRandomness
from corrpower_worker.kernels.jit import kernel
from corrpower_worker.scenarios.model import Model
from corrpower_worker.scenarios.options import Pair

_REFERENCE_SIZE = 2**18
CUT_POINT_ERROR = 0.1 / _REFERENCE_SIZE**0.5
"""About how far cut points from the reference sample can move a correlation."""
_Step = Callable[[Floats, Randomness], Floats]


class Measurement:
    def __init__(self, scenario: Model) -> None:
        self._scenario, random = scenario, EvenRandomness()
        restriction = scenario.range_restriction
        size = _REFERENCE_SIZE * (4 if restriction else 1)
        sample = [values.ravel() for values in scenario.draw(random, (1, size))]
        self.x_range: tuple[float, float] | None = None
        if restriction:
            self._selector = "xy".index(restriction.variable)
            low, high = np.quantile(sample[self._selector], [restriction.low, restriction.high])
            self._range = (
                low if restriction.low else -np.inf,
                high if restriction.high < 1 else np.inf,
            )
            self.x_range = self._range if restriction.variable == "x" else None
            kept = self._in_range(sample)
            if kept.mean() < restriction.kept / 2:
                raise InputError("too few values lie in this range", "range_restriction")
            sample = [values[kept] for values in sample]
        self._steps: tuple[list[_Step], list[_Step]] = ([], [])
        self.finite = list(scenario.finite_variances)
        sample = [self._calibrate(variable, sample[variable], random) for variable in (0, 1)]
        self._sds = [float(values.std()) for values in sample]
        self.centres = [float(values.mean()) for values in sample]
        categories = scenario.likert and scenario.likert.x and scenario.likert.y
        self.has_tails = scenario.pointwise and not categories

    def _in_range(self, sample: list[Floats]) -> Bools:
        values = sample[self._selector]
        return np.asarray((values >= self._range[0]) & (values <= self._range[1]))

    def _calibrate(self, variable: int, values: Floats, random: Randomness) -> Floats:
        scenario, name = self._scenario, "XY"[variable]

        def setting(pair: Pair[float] | None) -> float:
            return (pair and pair.of(variable)) or 0.0

        def add(step: _Step) -> Floats:
            self._steps[variable].append(step)
            return step(values, random)

        def sd(option: str) -> float:
            if not self.finite[variable]:
                raise InputError(f"this needs a standard deviation, and {name} has none", option)
            return float(values.std())

        reliability, items = scenario.added_reliability(variable), scenario.items_of(variable)
        error_sd = sd("reliability") * (1 / reliability - 1) ** 0.5 if reliability < 1 else 0.0
        categories = scenario.likert and scenario.likert.of(variable)
        if categories and items > 1:
            item_sd = error_sd * items**0.5
            one_item = values + item_sd * random.normals(values.shape)
            cuts = np.quantile(one_item, _shares_below(categories))
            values = add(partial(_sum_score, items, item_sd, cuts))
            self.finite[variable] = True
        elif error_sd or items > 1:
            values = add(lambda v, random: items * (v + error_sd * random.normals(v.shape)))
        floor, ceiling = setting(scenario.floor), setting(scenario.ceiling)
        if floor or ceiling:
            low, high = np.quantile(values, [floor, 1 - ceiling], method="inverted_cdf")
            values = add(
                lambda v, _: v.clip(low if floor else -np.inf, high if ceiling else np.inf)
            )
            self.finite[variable] |= bool(floor and ceiling)
        if categories and items == 1:
            values = add(partial(_categorize, np.quantile(values, _shares_below(categories))))
            self.finite[variable] = True
        if scenario.outliers and scenario.outliers.shifts[variable]:
            sd("outliers")
        if not 1e-30 < np.ptp(values) < 1e30:
            raise InputError(f"{name} would be constant, or too large or too small to work with")
        return values

    def target(self, random: Randomness, shape: Shape) -> list[Floats]:
        """The variables of `draw_all`, as measured."""
        return self._observed(self._selected(random, shape), random)

    def weighted(self, random: WeightedRandomness) -> tuple[list[Floats], Floats]:
        """The target population as points with weights, which are 0 outside a restricted range."""
        sample = self._scenario.draw_all(random, random.shape)
        random.wide = False
        kept = self._in_range(sample) if self._scenario.range_restriction else 1
        return self._observed(sample, random), random.weights * kept

    def _observed(self, sample: list[Floats], random: Randomness) -> list[Floats]:
        for variable, steps in enumerate(self._steps):
            for step in steps:
                sample[variable] = step(sample[variable], random)
        return sample

    def contaminated(self, x: Floats, y: Floats, random: Randomness) -> tuple[Floats, Floats]:
        if not (outliers := self._scenario.outliers):
            return x, y
        moved = random.random(x.shape) < outliers.share if outliers.share else None
        moved = np.arange(x.shape[1]) < (outliers.count or 0) if moved is None else moved
        x_shift, y_shift = (s * sd for s, sd in zip(outliers.shifts, self._sds, strict=True))
        return x + moved * x_shift, y + moved * y_shift

    def _selected(self, random: Randomness, shape: Shape) -> list[Floats]:
        if not self._scenario.range_restriction:
            return self._scenario.draw_all(random, shape)
        parts, missing = [], shape[0] * shape[1]
        while missing > 0:
            sample = list(self._scenario.draw(random, shape))
            kept = self._in_range(sample)
            parts.append(np.stack([values[kept][:missing] for values in sample]))
            missing -= parts[-1].shape[1]
        return list(np.hstack(parts).reshape(2, *shape))


def normal_cuts(scenario: Model, variable: int, z: Floats) -> Floats:
    """What floor, ceiling and categories make of a standard normal variable."""
    floor, ceiling = ((p and p.of(variable)) or 0.0 for p in (scenario.floor, scenario.ceiling))
    low, high = ndtri([floor, 1 - ceiling])
    if categories := scenario.likert and scenario.likert.of(variable):
        return _categorize(ndtri(_shares_below(categories)).clip(low, high), z.clip(low, high))
    return np.asarray(z.clip(low, high))


def _sum_score(items: int, sd: float, cuts: Floats, true: Floats, random: Randomness) -> Floats:
    total = np.zeros(true.shape)
    for _ in range(items):
        # Random even for a reference sample, whose dimensions are too few for so many.
        total += _categorize(cuts, true + sd * normals(random, true.shape))
    return total


def _shares_below(categories: int | tuple[float, ...]) -> Floats:
    shares = np.cumsum(np.ones(categories) if isinstance(categories, int) else categories)
    return np.asarray(shares[:-1] / shares[-1])


def _categorize(cuts: Floats, values: Floats, _: Randomness | None = None) -> Floats:
    return _count_cuts(cuts, values.ravel()).reshape(values.shape)


@kernel
def _count_cuts(cuts: Floats, values: Floats) -> Floats:
    """1 plus the number of cuts below each value; for a few cuts, quicker than a search."""
    categories = np.empty(len(values))
    for start in range(0, len(values), 1024):
        own, counts = values[start : start + 1024], categories[start : start + 1024]
        counts.fill(1.0)
        for cut in cuts:
            for i in range(len(own)):
                counts[i] += own[i] > cut
    return categories


@lru_cache(maxsize=2048)
def measurement_of(scenario: Model) -> Measurement:
    return Measurement(scenario)
