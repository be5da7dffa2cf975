"""What a figure is drawn from: some scenarios and tests of a study, and the room that it has."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from corrpower.aggregator.design import Where
from corrpower.aggregator.snapshot import Snapshot
from corrpower.analysis.grid import Grid
from corrpower.analysis.naming import scenario_names, stated
from corrpower.analysis.verdicts import Verdicts
from corrpower.presentation.canvas import PAGE
from corrpower.presentation.pivot import wrong_signs_matter
from corrpower_schema.measures import Array
from corrpower_schema.spec.fields import match_name

SAMPLE_SIZE = 120
_TWINS = {"r": "rho", "rho": "r"}
"""Factors that move together."""

Sampler = Callable[[dict[str, Any]], tuple[Any, Any] | None]
"""Gives a sample of the scenario with this entry, if it can be drawn here."""


def are_numbers(levels: Iterable[object]) -> bool:
    return all(type(level) in (int, float) for level in levels)


class Series(NamedTuple):
    """The cells that one line joins, which differ in one factor alone."""

    name: str
    scenario: int
    places: list[int]
    """In the grid, by its rising levels."""


@dataclass(frozen=True)
class Scene:
    grid: Grid
    comparison: Verdicts
    sampler: Sampler
    series: Sequence[Series]
    tests: list[int]
    width: float = PAGE
    x: str = "n"
    """The factor that varies within a series."""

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

    def level(self, place: int) -> Any:
        return self.grid.snapshot.level(self.grid.cells[place], self.x)

    def along(self, x: str | None = None) -> Self:
        """By default n, or if that is fixed, the numeric factor that joins the most cells."""
        factors = self.grid.snapshot.factors
        if x is not None:
            x = match_name(x, ["n", *factors], "factor")
            return self if x == "n" else self._regrouped(x)
        if len(set(self.sizes[self.places])) > 1:
            return self
        # A null scenario that lacks the factor does not rule it out.
        telling = self.with_power().places or self.places
        scenes = (self._regrouped(factor) for factor in self.grid.varying)
        numeric = [scene for scene in scenes if are_numbers(map(scene.level, telling))]
        return min([self, *numeric], key=lambda scene: len(scene.series))

    def _regrouped(self, x: str) -> Self:
        snapshot, cells, scene = self.grid.snapshot, self.grid.cells, replace(self, x=x)
        factors = stated(snapshot.factors, snapshot.levels.values())
        others = [f for f in factors if f not in (x, _TWINS.get(x), "label")]
        groups: dict[tuple[Any, ...], dict[int, list[int]]] = {}
        for place in self.places:
            levels = tuple(snapshot.level(cells[place], factor) for factor in others)
            groups.setdefault(levels, {}).setdefault(cells[place].n, []).append(place)
        names = scenario_names(
            [
                dict(zip(others, levels, strict=True)) | {"label": self._label_of(by_size.values())}
                for levels, by_size in groups.items()
            ]
        )
        series = [
            Series(
                f"{name}, n = {n}".removeprefix(", "),
                cells[own[0]].scenario,
                sorted(own, key=scene.level) if are_numbers(map(scene.level, own)) else own,
            )
            for name, by_size in zip(names, groups.values(), strict=True)
            for n, own in by_size.items()
        ]
        return replace(scene, series=series)

    def _label_of(self, lines: Iterable[list[int]]) -> str | None:
        """A label names a line unless it names one point of it. Matching nulls have none."""
        scenarios = {self.grid.cells[place].scenario for line in lines for place in line}
        labels = [self.grid.snapshot.levels[scenario].get("label") for scenario in scenarios]
        given = list(filter(None, labels))
        return given[0] if len(set(given)) == 1 and len(given) >= min(2, len(labels)) else None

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
        remarks = {"invalid": " (not valid)", "unknown": " (type I error unchecked)"}
        return test + remarks.get(status, "")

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
