"""Power and type I error, by sample size or another factor."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from corrpower.analysis.validity import LIBERAL, STRINGENT
from corrpower.presentation.canvas import (
    LIBERAL_BAND,
    RING,
    RING_KEY,
    STRINGENT_BAND,
    VERMILION,
    Key,
    line_style,
    panels,
)
from corrpower.presentation.figures.axis import Axis, draw_intervals
from corrpower.presentation.figures.scene import Scene

_BANDS = {"liberal band": (LIBERAL, LIBERAL_BAND), "stringent band": (STRINGENT, STRINGENT_BAND)}
_INSIDE: dict[str, Any] = {"marker": "v", "ms": 4, "mfc": "white", "mew": 0.7, "ls": ""}
_NULL: dict[str, Any] = {
    "marker": "o",
    "ms": 4.5,
    "mfc": "white",
    "mew": 0.9,
    "ls": "",
    "zorder": 5,
}


def power(scene: Scene) -> Figure | None:
    if not (scene := scene.with_power()).series:
        return None
    tests = [t for t in scene.tests if not scene.grid.null[scene.places, t].all()]
    axis = Axis(scene)
    styles = [axis.line(_style(scene, t)) for t in tests]
    # A curve over another factor may start from a null level, such as rho 0.
    rates = scene.powers if scene.x == "n" else scene.grid.rates
    nulls = scene.grid.null & ~np.isnan(rates)
    key: Key = {scene.label(t): Line2D([], [], **s) for t, s in zip(tests, styles, strict=True)}
    if scene.marked[np.ix_(scene.places, tests)].any():
        key |= RING_KEY
    if with_nulls := nulls[np.ix_(scene.places, tests)].any():
        key["the null holds: type I error"] = Line2D([], [], color="black", **_NULL)
    titles = [series.name for series in scene.series]
    measure = "Rejection rate" if with_nulls else "Power"
    figure, axes = panels(titles, scene.width, 1.55, axis.title, measure, key)
    for panel, series in zip(axes, scene.series, strict=True):
        x, own = axis.at(series.places), np.ix_(series.places, tests)
        powers, each_x = rates[own], np.repeat(x, len(tests))
        for line, null, style in zip(powers.T, nulls[own].T, styles, strict=True):
            panel.add_line(Line2D(x, line, **style))
            if null.any():
                panel.add_line(Line2D(x[null], line[null], color=style["color"], **_NULL))
        if (marked := scene.marked[own]).any():
            panel.add_line(Line2D(each_x[marked.ravel()], powers[marked], **RING))
        ends = np.where(np.isnan(powers)[..., None], np.nan, scene.intervals[own]).reshape(-1, 2)
        draw_intervals(panel, each_x, ends, colors=[style["color"] for style in styles] * len(x))
        panel.set(ylim=(-0.03, 1.04), yticks=[0, 0.2, 0.4, 0.6, 0.8, 1])
        panel.grid(axis="y")
        axis.draw(panel)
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
    axis = Axis(scene)
    inside = grid.null & (grid.snapshot.truths["on_edge"] == 0)
    spread = np.linspace(-0.07, 0.07, len(nulls) + 2)[1:-1] * axis.span
    x = axis.at(places) + np.repeat(spread, list(map(len, nulls)))
    top = 1.05 * np.nanmax(scene.intervals[own][grid.null[own]], initial=2 * alpha)
    key: Key = {name: Patch(color=colour) for name, (_, colour) in _BANDS.items()}
    if inside[own].any():
        key["well inside the null: a low rate is right"] = Line2D([], [], color="black", **_INSIDE)
    figure, axes = panels(
        list(map(scene.label, tests)), scene.width, 1.2, axis.title, "Type I error", key
    )
    for panel, t in zip(axes, tests, strict=True):
        for (low, high), colour in _BANDS.values():
            panel.axhspan(low * alpha, high * alpha, color=colour, linewidth=0)
        colour = VERMILION if grid.tests[t] in scene.comparison.invalid else "black"
        null, spare, rates = grid.null[places, t], inside[places, t], grid.rates[places, t]
        draw_intervals(panel, x[null], scene.intervals[places, t][null], colors=colour, alpha=0.4)
        panel.plot(x[null & ~spare], rates[null & ~spare], "o", ms=2.2, color=colour, clip_on=False)
        panel.plot(x[spare], rates[spare], color=colour, clip_on=False, **_INSIDE)
        panel.set_ylim(0, top)
        panel.locator_params("y", nbins=4)
        axis.draw(panel)
    return figure
