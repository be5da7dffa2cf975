"""The figures of a study."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from corrpower.aggregator.design import Where
from corrpower.aggregator.snapshot import Snapshot
from corrpower.analysis.grid import Grid
from corrpower.analysis.validity import LIBERAL, STRINGENT
from corrpower.analysis.verdicts import Verdicts
from corrpower.presentation.canvas import BLUE, GREY, VERMILION, Picture, line_style, panels, styled
from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import match_name

MAX_PANELS = 120
SAMPLE_SIZE = 120

Scenario = tuple[dict[str, Any], list[int]]
"""Its entry, and its cells' places in the grid by rising n."""
Sampler = Callable[[dict[str, Any]], tuple[Any, Any] | None]
"""Gives a sample of the scenario with this entry, if it can be drawn here."""


class Figures:
    """Each method draws the scenarios given, or all that suit it; None if there are none."""

    def __init__(
        self, snapshot: Snapshot, comparison: Verdicts, sampler: Sampler, where: Where | None = None
    ) -> None:
        self._snapshot, self._comparison, self._sampler = snapshot, comparison, sampler
        self._grid = grid = Grid(snapshot, comparison.alpha)
        chosen, places = snapshot.select(where), dict[int, list[int]]()
        self._tests = chosen.tests
        for place in chosen.cells:
            if set(grid.columns["kind"][place, self._tests]) & set(chosen.kinds):
                places.setdefault(grid.cells[place].scenario, []).append(place)
        self.scenarios: list[Scenario] = [(snapshot.entries[s], own) for s, own in places.items()]
        self.dependent = [s for s in self.scenarios if not grid.null[s[1][0], self._tests].all()]
        self._sizes = np.array([cell.n for cell in grid.cells])

    def named(self, name: str) -> Figure:
        kinds: dict[str, Callable[[], Figure | None]] = {
            "power": self.power,
            "type_i_error": self.type_i_error,
            "trade_off": self.trade_off,
            "pairwise": self.pairwise,
            "scenarios": self.samples,
            "distributions": self.distributions,
        }
        with styled():
            if (figure := kinds[match_name(name, kinds, "figure")]()) is None:
                raise InputError(f"the study has no results for the figure {name}")
        return figure

    def _titles(self, scenarios: Sequence[Scenario]) -> list[str]:
        if len(scenarios) > MAX_PANELS:
            raise InputError(f"{len(scenarios)} scenarios are too many for a figure; filter them")
        return [self._grid.scenario_name(self._grid.cells[places[0]]) for _, places in scenarios]

    def families(self, scenarios: Sequence[Scenario], size: int) -> list[Sequence[Scenario]]:
        """Parts that fit a page: by the first factor, if that has few levels."""
        groups: dict[object, list[Scenario]] = {}
        for scenario in scenarios:
            cell = self._grid.cells[scenario[1][0]]
            groups.setdefault(
                tuple(self._snapshot.level(cell, f) for f in self._grid.varying[:1]), []
            ).append(scenario)
        parted = len(scenarios) > size and len(scenarios) >= 3 * len(groups)
        return [
            group[start : start + size]
            for group in (groups.values() if parted else [list(scenarios)])
            for start in range(0, len(group), size)
        ]

    def _label(self, t: int) -> str:
        test = self._grid.tests[t]
        return f"{test} (not valid)" if test in self._comparison.invalid else test

    @cached_property
    def _intervals(self) -> Any:
        return np.stack([self._grid.columns["ci_low"], self._grid.columns["ci_high"]], axis=-1)

    def _draw_intervals(self, panel: Axes, x: Any, ends: Any, **style: Any) -> None:
        segments = np.stack([np.column_stack([x, x]), ends], axis=-1)
        panel.add_collection(LineCollection(list(segments), linewidths=0.8, **style), autolim=False)

    def _size_axis(self, panel: Axes) -> None:
        """Logarithmic, with ticks at the study's own sizes as far as they have room."""
        sizes = np.unique(self._sizes[[p for _, places in self.scenarios for p in places]])
        span = math.log(sizes[-1] / sizes[0]) or 1
        ticks = [sizes[0]]
        for size in sizes[1:]:
            if math.log(size / ticks[-1]) > span / 8:
                ticks.append(size)
        panel.set_xlim(math.log(sizes[0]) - span / 14, math.log(sizes[-1]) + span / 14)
        panel.set_xticks(np.log(ticks), list(map(str, ticks)))

    def power(self, scenarios: Sequence[Scenario] = ()) -> Figure | None:
        if not (scenarios := scenarios or self.dependent):
            return None
        # Among many lines, the baseline and the recommended tests stand out.
        few, leading = (
            len(self._tests) <= 6,
            {self._comparison.baseline, *self._comparison.recommended},
        )
        styles: list[dict[str, Any]] = [
            line_style(t)
            | (
                {"lw": 1.6, "ms": 3.8, "zorder": 3}
                if few or self._grid.tests[t] in leading
                else {"lw": 0.7, "ms": 2.6}
            )
            for t in self._tests
        ]
        for t, style in zip(self._tests, styles, strict=True):
            if (
                self._grid.tests[t] == self._comparison.baseline
            ):  # on top, and thin enough to see past
                style |= {"zorder": 4, "lw": 1.1, "ms": 2.8}
        labels = list(map(self._label, self._tests))
        across = max(1, min(6, int(40 * min(len(scenarios) + 1, 3) / (7 + max(map(len, labels))))))
        columns = 3 if len(scenarios) in (3, 5, 6, 9) else 4
        figure, axes = panels(
            self._titles(scenarios), columns, 1.75, "n", "Power", math.ceil(len(labels) / across)
        )
        for panel, (_, places) in zip(axes, scenarios, strict=True):
            x = np.log(self._sizes[places])
            for t, style in zip(self._tests, styles, strict=True):
                panel.add_line(Line2D(x, self._grid.rates[places, t], **style))
            ends = self._intervals[places][:, self._tests].reshape(-1, 2)
            colours = [style["color"] for style in styles] * len(places)
            self._draw_intervals(panel, np.repeat(x, len(styles)), ends, colors=colours)
            panel.set(ylim=(-0.02, 1.04), yticks=[0, 0.2, 0.4, 0.6, 0.8, 1])
            panel.grid(axis="y", color="#e6e6e6", linewidth=0.6)
            self._size_axis(panel)
        handles = [Line2D([], [], **style) for style in styles]
        figure.legend(handles, labels, loc="upper center", ncols=across, borderaxespad=0)
        return figure

    def type_i_error(self) -> Figure | None:
        grid, alpha = self._grid, self._grid.alpha
        if not (nulls := [places for _, places in self.scenarios if grid.null[places[0]].all()]):
            return None
        places = np.concatenate(nulls)
        spread = np.linspace(-0.07, 0.07, len(nulls) + 2)[1:-1] * (np.ptp(np.log(self._sizes)) or 1)
        x = np.log(self._sizes[places]) + np.repeat(spread, list(map(len, nulls)))
        top = 1.05 * np.nanmax(self._intervals[places][:, self._tests], initial=2 * alpha)
        titles = list(map(self._label, self._tests))
        figure, axes = panels(
            titles, 3 if len(titles) in (5, 6, 9) else 4, 1.5, "n", "Type I error", 1
        )
        bands = {"liberal band": (LIBERAL, "#e8eef4"), "stringent band": (STRINGENT, "#bfd3e6")}
        for panel, t in zip(axes, self._tests, strict=True):
            for (low, high), colour in bands.values():
                panel.axhspan(low * alpha, high * alpha, color=colour, linewidth=0)
            colour = VERMILION if grid.tests[t] in self._comparison.invalid else "black"
            self._draw_intervals(panel, x, self._intervals[places, t], colors=colour, alpha=0.4)
            panel.plot(x, grid.rates[places, t], "o", markersize=2.2, color=colour)
            panel.set_ylim(0, top)
            panel.locator_params("y", nbins=4)
            self._size_axis(panel)
        handles = [Patch(color=colour) for _, colour in bands.values()]
        figure.legend(handles, bands, loc="upper center", ncols=2, borderaxespad=0)
        return figure

    def trade_off(self) -> Figure | None:
        shown = {self._grid.tests[t]: self._label(t) for t in self._tests}
        if not (standings := [s for s in self._comparison.standings if s.test in shown]):
            return None
        height = 0.85 + 0.27 * len(standings)
        figure = Picture(figsize=(7.5, height))
        names = [
            shown[s.test][:44] + " (recommended)" * (s.verdict == "recommended") for s in standings
        ]
        left = (0.25 + 0.068 * max(map(len, names))) / 7.5
        panel = figure.add_axes((left, 0.48 / height, 0.97 - left, 1 - 0.8 / height))
        for offset, colour, label, estimates in (
            (-0.19, BLUE, "mean difference", [s.mean_gain for s in standings]),
            (0.19, VERMILION, "difference in the worst cell", [-s.worst_loss for s in standings]),
        ):
            values, y = [e.value for e in estimates], np.arange(len(standings)) + offset
            panel.barh(y, values, 0.36, color=colour, label=label)
            panel.hlines(
                y, [e.low for e in estimates], [e.high for e in estimates], "black", lw=0.8
            )
        panel.axvline(0, color="black", linewidth=0.8)
        panel.use_sticky_edges = False
        panel.set_yticks(range(len(names)), names)
        panel.set(
            ylim=(len(names) - 0.4, -0.6), xlabel=f"Power minus that of {self._comparison.baseline}"
        )
        panel.grid(axis="x", color="#e6e6e6", linewidth=0.6)
        panel.set_axisbelow(True)
        figure.legend(loc="upper center", ncols=2, borderaxespad=0)
        return figure

    def pairwise(self) -> Figure | None:
        base = self._grid.test_index(self._comparison.baseline)
        others = [t for t in self._tests if t != base]
        if not (others and self.dependent):
            return None
        rates = self._grid.rates[np.concatenate([places for _, places in self.dependent])]
        columns = min(len(others), 5)
        x, height = f"Power of {self._comparison.baseline}", 1.5 if columns > 3 else 2.1
        figure, axes = panels(list(map(self._label, others)), columns, height, x, "Power")
        for panel, t in zip(axes, others, strict=True):
            panel.plot([0, 1], [0, 1], color=GREY, linewidth=0.7)
            size, opacity = (2.5, 0.55) if len(rates) > 50 else (4, 0.9)
            panel.plot(rates[:, base], rates[:, t], "o", ms=size, color=BLUE, alpha=opacity, mew=0)
            panel.set(
                xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1]
            )
        return figure

    def samples(self, scenarios: Sequence[Scenario] = ()) -> Figure | None:
        drawn = [(s, self._sampler(s[0])) for s in (scenarios or self.scenarios)[: MAX_PANELS + 1]]
        scenarios = [scenario for scenario, sample in drawn if sample]
        if not scenarios:
            return None
        columns, height = (5 if len(scenarios) % 4 and not len(scenarios) % 5 else 4), 1.2
        figure, axes = panels(self._titles(scenarios), columns, height, "X", "Y")
        for panel, sample in zip(axes, (sample for _, sample in drawn if sample), strict=True):
            scatter(panel, *sample)
            panel.set(xticks=[], yticks=[])
        return figure

    def distributions(self, scenarios: Sequence[Scenario] = ()) -> Figure | None:
        scenarios = scenarios or self.scenarios
        found = {(row["cell"], row["test"]): row for row in self._snapshot.distribution_rows()}
        tests = [test for t in self._tests if (test := self._snapshot.tests[t]).range]
        if not (tests and found):
            return None
        if len(scenarios) * len(tests) > MAX_PANELS:
            raise InputError("too many scenarios and tests for one figure; filter them")
        titles = [test.label for test in tests] * len(scenarios)
        sizes = np.unique(self._sizes[scenarios[0][1]])
        sizes = np.unique(sizes[[0, len(sizes) // 2, -1]])
        figure, axes = panels(
            titles, len(tests), 0.8, "Coefficient", "Density", 1, self._titles(scenarios)
        )
        wanted = ((places, test) for _, places in scenarios for test in tests)
        styles: list[dict[str, Any]] = [
            {"color": c, "linestyle": s}
            for c, s in ((VERMILION, ":"), (BLUE, "--"), ("black", "-"))
        ]
        for panel, (places, test) in zip(axes, wanted, strict=True):
            assert test.range
            cells = {self._sizes[p]: self._grid.cells[p].number for p in places}
            for size, style in zip(sizes, styles, strict=False):
                if distribution := found.get((cells.get(size, -1), test.label)):
                    # Two bins to a step evens out the few values that ranks can take.
                    shares = (
                        np.reshape(distribution["histogram"], (-1, 2)).sum(axis=1)
                        / distribution["count"]
                    )
                    edges = np.linspace(*test.range, len(shares) + 1)
                    panel.plot(np.repeat(edges, 2)[1:-1], np.repeat(shares, 2), lw=0.9, **style)
            low, high = test.range
            panel.set(xlim=test.range, ylim=(0, None), yticks=[])
            panel.set_xticks(
                ticks := [t for t in (-0.5, 0, 0.5) if low <= t <= high], map("{:g}".format, ticks)
            )
        handles = [Line2D([], [], **style) for style in styles[: len(sizes)]]
        figure.legend(
            handles, [f"n = {n}" for n in sizes], loc="upper center", ncols=3, borderaxespad=0
        )
        return figure


def scatter(panel: Axes, x: Any, y: Any, size: float = 2.4) -> None:
    """A variable with few values is jittered, or its points would hide each other."""
    random, spread = np.random.default_rng(0), []
    for values in (x, y):
        levels = np.unique(values)
        gap = np.diff(levels).min() if 1 < len(levels) <= min(15, len(values) / 3) else 0
        spread.append(values + gap * random.uniform(-0.18, 0.18, len(values)))
    many = len(x) > 5000
    panel.plot(*spread, "o", ms=1 if many else size, color=BLUE, alpha=0.6, mew=0, rasterized=many)


def data_figure(x: Any, y: Any, x_name: str, y_name: str) -> Figure:
    with styled():
        figure = Picture(figsize=(4.5, 4), layout="constrained")
        panel = figure.add_subplot(xlabel=x_name, ylabel=y_name)
        scatter(panel, x, y, 4)
    return figure
