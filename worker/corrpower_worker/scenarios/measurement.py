"""Applies a scenario's options, in their fixed order, to the values that its model draws.

Each option is stated in terms of the population as the earlier ones leave it, so its cut points
and standard deviations are found once, on a large and evenly spread reference sample.
"""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from corrpower_schema.errors import InputError
from corrpower_worker.arrays import Bools, Floats
from corrpower_worker.data.randomness import EvenRandomness, Randomness, Shape
from corrpower_worker.scenarios.model import Model
from corrpower_worker.scenarios.options import Pair

_REFERENCE_SIZE = 2**18
_NO_DEPENDENCE = 4e-4  # the gap that a normal correlation of 0.0025 leaves
_Step = Callable[[Floats, Randomness], Floats]


class Measurement:
    def __init__(self, scenario: Model) -> None:
        self._scenario, random = scenario, EvenRandomness()
        restriction = scenario.range_restriction
        size = _REFERENCE_SIZE * (4 if restriction else 1)
        sample = [values.ravel() for values in scenario.draw(random, (1, size))]
        if restriction:
            self._selector = "xy".index(restriction.variable)
            low, high = np.quantile(sample[self._selector], [restriction.low, restriction.high])
            self._range = (
                low if restriction.low else -np.inf,
                high if restriction.high < 1 else np.inf,
            )
            kept = self._in_range(sample)
            if kept.mean() < restriction.kept / 2:
                raise InputError("too few values lie in this range", "range_restriction")
            sample = [values[kept] for values in sample]
        self._steps: tuple[list[_Step], list[_Step]] = ([], [])
        self._finite = list(scenario.finite_variances)
        sample = [self._calibrate(variable, sample[variable], random) for variable in (0, 1)]
        self._sds = [float(values.std()) for values in sample]
        self.correlation = _correlation(*sample) if all(self._finite) else None
        self.rank_correlation, self.independent = 0.0, False
        """Categories can hide all dependence, as a median split of X hides a symmetric U shape."""
        if abs(self.correlation or 0) < 0.01 and not scenario.independent:
            self.rank_correlation = _correlation(*map(_midranks, sample))
            if (likert := scenario.likert) and (likert.x or likert.y):
                self.independent = _says_nothing_of(*(sample if likert.x else sample[::-1]))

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
            if not self._finite[variable]:
                raise InputError(f"this needs a standard deviation, and {name} has none", option)
            return float(values.std())

        if 0 < (reliability := setting(scenario.reliability)) < 1:
            error_sd = sd("reliability") * (1 / reliability - 1) ** 0.5
            values = add(lambda v, random: v + error_sd * random.normals(v.shape))
        floor, ceiling = setting(scenario.floor), setting(scenario.ceiling)
        if floor or ceiling:
            low, high = np.quantile(values, [floor, 1 - ceiling], method="inverted_cdf")
            values = add(
                lambda v, _: v.clip(low if floor else -np.inf, high if ceiling else np.inf)
            )
            self._finite[variable] |= bool(floor and ceiling)
        if categories := scenario.likert and scenario.likert.of(variable):
            shares = np.cumsum(np.ones(categories) if isinstance(categories, int) else categories)
            values = add(partial(_categorize, np.quantile(values, shares[:-1] / shares[-1])))
            self._finite[variable] = True
        if scenario.outliers and scenario.outliers.shifts[variable]:
            sd("outliers")
        if not 1e-30 < np.ptp(values) < 1e30:
            raise InputError(f"{name} would be constant, or too large or too small to work with")
        return values

    def draw(self, random: Randomness, shape: Shape) -> tuple[Floats, Floats]:
        sample = self._selected(random, shape)
        for variable, steps in enumerate(self._steps):
            for step in steps:
                sample[variable] = step(sample[variable], random)
        if outliers := self._scenario.outliers:
            moved = random.random(shape) < outliers.share if outliers.share else None
            moved = np.arange(shape[1]) < (outliers.count or 0) if moved is None else moved
            for variable, shift in enumerate(outliers.shifts):
                sample[variable] = sample[variable] + moved * (shift * self._sds[variable])
        return sample[0], sample[1]

    def _selected(self, random: Randomness, shape: Shape) -> list[Floats]:
        if not self._scenario.range_restriction:
            return list(self._scenario.draw(random, shape))
        parts, missing = [], shape[0] * shape[1]
        while missing > 0:
            sample = list(self._scenario.draw(random, shape))
            kept = self._in_range(sample)
            parts.append(np.stack([values[kept][:missing] for values in sample]))
            missing -= parts[-1].shape[1]
        return list(np.hstack(parts).reshape(2, *shape))


def _categorize(cuts: Floats, values: Floats, _: Randomness) -> Floats:
    """1 plus the number of cuts below each value; for a few cuts, quicker than a search."""
    categories = np.ones(values.shape, np.uint8)
    for cut in cuts:
        categories += values > cut
    return categories.astype(np.float64)


def _correlation(x: Floats, y: Floats) -> float:
    return float(np.mean((x - x.mean()) * (y - y.mean())) / (x.std() * y.std()))


def _says_nothing_of(categories: Floats, other: Floats) -> bool:
    """Whether the joint distribution function is the product of its margins everywhere."""
    order = other.argsort()
    categories, run_ends = categories[order], np.flatnonzero(np.diff(other[order]))
    return all(
        np.abs(np.cumsum(low - low.mean())[run_ends]).max() < _NO_DEPENDENCE * len(other)
        for low in (categories <= level for level in np.unique(categories)[:-1])
    )


def _midranks(values: Floats) -> Floats:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[places])


@lru_cache(maxsize=2048)
def measurement_of(scenario: Model) -> Measurement:
    return Measurement(scenario)
