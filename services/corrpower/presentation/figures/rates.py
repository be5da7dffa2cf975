"""Power and type I error, by sample size."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from corrpower.analysis.validity import LIBERAL, STRINGENT
from corrpower.presentation.canvas import RING, RING_KEY, VERMILION, Key, line_style, panels
from corrpower.presentation.figures.scene import Scene

_BANDS = {"liberal band": (LIBERAL, "#e8eef4"), "stringent band": (STRINGENT, "#bfd3e6")}
_INSIDE: dict[str, Any] = {"marker": "v", "ms": 4, "mfc": "white", "mew": 0.7, "ls": ""}


def power(scene: Scene) -> Figure | None:
    if not (scene := scene.with_power()).series:
        return None
    tests = [t for t in scene.tests if not scene.grid.null[scene.places, t].all()]
    styles = [_style(scene, t) for t in tests]
    key: Key = {scene.label(t): Line2D([], [], **s) for t, s in zip(tests, styles, strict=True)}
    if scene.marked[np.ix_(scene.places, tests)].any():
        key |= RING_KEY
    titles = [series.name for series in scene.series]
    figure, axes = panels(titles, scene.width, 1.55, "n", "Power", key)
    for panel, series in zip(axes, scene.series, strict=True):
        x, own = np.log(scene.sizes[series.places]), np.ix_(series.places, tests)
        powers, each_x = scene.powers[own], np.repeat(x, len(tests))
        for line, style in zip(powers.T, styles, strict=True):
            panel.add_line(Line2D(x, line, **style))
        if (marked := scene.marked[own]).any():
            panel.add_line(Line2D(each_x[marked.ravel()], powers[marked], **RING))
        ends = np.where(np.isnan(powers)[..., None], np.nan, scene.intervals[own]).reshape(-1, 2)
        _draw_intervals(panel, each_x, ends, colors=[style["color"] for style in styles] * len(x))
        panel.set(ylim=(-0.03, 1.04), yticks=[0, 0.2, 0.4, 0.6, 0.8, 1])
        panel.grid(axis="y", color="#e6e6e6", linewidth=0.6)
        _size_axis(panel, scene)
    return figure


def _style(scene: Scene, t: int) -> dict[str, Any]:
    """Among many lines, the baseline and the recommended tests stand out."""
    test = scene.grid.tests[t]
    if test == scene.comparison.baseline:  # on top, and thin enough to see past
        return line_style(t) | {"lw": 1.1, "ms": 2.8, "zorder": 4}
    if len(scene.tests) <= 6 or test in scene.comparison.recommended:
        return line_style(t) | {"lw": 1.6, "ms": 3.8, "zorder": 3}
    return line_style(t) | {"lw": 0.7, "ms": 2.6}


def type_i_error(scene: Scene) -> Figure | None:
    grid, alpha = scene.grid, scene.grid.alpha
    nulls = [s.places for s in scene.series if grid.null[np.ix_(s.places, scene.tests)].any()]
    if not nulls:
        return None
    places = [place for own in nulls for place in own]
    tests = [t for t in scene.tests if grid.null[places, t].any()]
    own = np.ix_(places, tests)
    inside = grid.null & (grid.snapshot.truths["on_edge"] == 0)
    spread = np.linspace(-0.07, 0.07, len(nulls) + 2)[1:-1] * (np.ptp(np.log(scene.sizes)) or 1)
    x = np.log(scene.sizes[places]) + np.repeat(spread, list(map(len, nulls)))
    top = 1.05 * np.nanmax(scene.intervals[own][grid.null[own]], initial=2 * alpha)
    key: Key = {name: Patch(color=colour) for name, (_, colour) in _BANDS.items()}
    if inside[own].any():
        key["well inside the null: a low rate is right"] = Line2D([], [], color="black", **_INSIDE)
    figure, axes = panels(list(map(scene.label, tests)), scene.width, 1.2, "n", "Type I error", key)
    for panel, t in zip(axes, tests, strict=True):
        for (low, high), colour in _BANDS.values():
            panel.axhspan(low * alpha, high * alpha, color=colour, linewidth=0)
        colour = VERMILION if grid.tests[t] in scene.comparison.invalid else "black"
        null, spare, rates = grid.null[places, t], inside[places, t], grid.rates[places, t]
        _draw_intervals(panel, x[null], scene.intervals[places, t][null], colors=colour, alpha=0.4)
        panel.plot(x[null & ~spare], rates[null & ~spare], "o", ms=2.2, color=colour, clip_on=False)
        panel.plot(x[spare], rates[spare], color=colour, clip_on=False, **_INSIDE)
        panel.set_ylim(0, top)
        panel.locator_params("y", nbins=4)
        _size_axis(panel, scene)
    return figure


def _draw_intervals(panel: Axes, x: Any, ends: Any, **style: Any) -> None:
    segments = np.stack([np.column_stack([x, x]), ends], axis=-1)
    panel.add_collection(LineCollection(list(segments), linewidths=0.8, **style), autolim=False)


def _size_axis(panel: Axes, scene: Scene) -> None:
    """Logarithmic, with ticks at the study's own sizes as far as their digits have room."""
    sizes = np.unique(scene.sizes[scene.places])
    span = math.log(sizes[-1] / sizes[0]) or 1
    ticks = [sizes[0]]
    for size in sizes[1:]:
        if math.log(size / ticks[-1]) > span * (len(f"{size}{ticks[-1]}") + 1) / 38:
            ticks.append(size)
    panel.set_xlim(math.log(sizes[0]) - span / 14, math.log(sizes[-1]) + span / 14)
    panel.set_xticks(np.log(ticks), list(map(str, ticks)))
