"""What a figure is drawn from: some scenarios and tests of a study, and the room that it has."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from corrpower.aggregator.design import Where
from corrpower.aggregator.snapshot import Snapshot
from corrpower.analysis.grid import Grid
from corrpower.analysis.verdicts import Verdicts
from corrpower.presentation.canvas import PAGE
from corrpower.presentation.pivot import wrong_signs_matter
from corrpower_schema.measures import Array

SAMPLE_SIZE = 120

Sampler = Callable[[dict[str, Any]], tuple[Any, Any] | None]
"""Gives a sample of the scenario with this entry, if it can be drawn here."""


class Series(NamedTuple):
    """The cells that one line joins: a scenario's."""

    name: str
    scenario: int
    places: list[int]
    """In the grid, by rising n."""


@dataclass(frozen=True)
class Scene:
    grid: Grid
    comparison: Verdicts
    sampler: Sampler
    series: Sequence[Series]
    tests: list[int]
    width: float = PAGE

    @classmethod
    def of(
        cls, snapshot: Snapshot, comparison: Verdicts, sampler: Sampler, where: Where | None = None
    ) -> Self:
        grid, chosen = Grid(snapshot, comparison.alpha), snapshot.select(where)
        places: dict[int, list[int]] = {}
        for place in sorted(chosen.cells, key=lambda place: grid.cells[place].n):
            if set(grid.columns["kind"][place, chosen.tests]) & set(chosen.kinds):
                places.setdefault(grid.cells[place].scenario, []).append(place)
        series = [Series(name, s, places[s]) for s, name in grid.names.items() if s in places]
        return cls(grid, comparison, sampler, series, chosen.tests)

    @property
    def places(self) -> list[int]:
        return [place for series in self.series for place in series.places]

    @cached_property
    def sizes(self) -> Array:
        return np.array([cell.n for cell in self.grid.cells])

    @cached_property
    def powers(self) -> Array:
        """[cell, test]: NaN where the rate is a type I error."""
        return np.where(self.grid.null, np.nan, self.grid.rates)

    @cached_property
    def intervals(self) -> Array:
        return np.stack([self.grid.columns["ci_low"], self.grid.columns["ci_high"]], axis=-1)

    @cached_property
    def marked(self) -> Array:
        """[cell, test]: whether wrong signs matter."""
        return np.asarray(wrong_signs_matter(self.grid.columns))

    def label(self, t: int) -> str:
        test = self.grid.tests[t]
        status = next(found.status for found in self.comparison.validity if found.test == test)
        return test + {"invalid": " (not valid)", "unknown": " (size unchecked)"}.get(status, "")

    def with_power(self) -> Self:
        null = self.grid.null[:, self.tests]
        return replace(self, series=[s for s in self.series if not null[s.places].all()])

    def varied(self, most: int) -> Self:
        """At most so many scenarios, each with the levels that have been shown least so far."""
        if len(self.series) <= most:
            return self
        levels = [list(self.grid.snapshot.levels[s.scenario].items()) for s in self.series]
        left, shown = dict(enumerate(levels)), Counter[tuple[str, Any]]()
        for _ in range(most):
            least = min(left, key=lambda s: sum(map(shown.__getitem__, left[s])) / len(left[s]))
            shown.update(left.pop(least))
        return replace(self, series=[s for place, s in enumerate(self.series) if place not in left])

    def families(self, size: int) -> list[Self]:
        """Parts that fit a page: by the label or the first factor, if that has few levels."""
        groups: dict[object, list[Series]] = {}
        for series in self.series:
            own = self.grid.snapshot.levels[series.scenario]
            first = own.get("label") or tuple(map(own.get, self.grid.varying[:1]))
            groups.setdefault(first, []).append(series)
        parted = len(self.series) > size and len(self.series) >= 3 * len(groups)
        return [
            replace(self, series=group[start : start + size])
            for group in (groups.values() if parted else [list(self.series)])
            for start in range(0, len(group), size)
        ]
