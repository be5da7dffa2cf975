"""The coverage and the width of intervals."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from corrpower.analysis.validity import LIBERAL
from corrpower.presentation.canvas import GREY, LIBERAL_BAND, Key, line_style, panels
from corrpower.presentation.figures.axis import Axis, draw_intervals
from corrpower.presentation.figures.scene import Scene
from corrpower_schema.measures import Z_95, Array, wilson


def coverage(scene: Scene) -> Figure | None:
    if not (tests := _measured(scene, "coverage")):
        return None
    grid, alpha = scene.grid, scene.grid.alpha
    with np.errstate(invalid="ignore", divide="ignore"):
        covered = np.rint(grid.columns["coverage"] * grid.replicates)
        ends = np.stack(wilson(covered, grid.replicates), axis=-1)
    key: Key = {f"liberal band around {1 - alpha:g}": Patch(color=LIBERAL_BAND)}
    figure, axes = _curves(scene, tests, "coverage", "Coverage", ends, key)
    lowest = np.nanmin(ends[np.ix_(scene.places, tests)], initial=1 - 2 * alpha)
    for panel in axes:
        panel.axhspan(
            *(1 - alpha * edge for edge in LIBERAL[::-1]), color=LIBERAL_BAND, lw=0, zorder=0
        )
        panel.axhline(1 - alpha, color=GREY, linewidth=0.7, zorder=1)
        panel.set_ylim(lowest - (1 - lowest) / 25, 1 + (1 - lowest) / 25)
    return figure


def width(scene: Scene) -> Figure | None:
    if not (tests := _measured(scene, "width")):
        return None
    mean, error = (scene.grid.columns[name] for name in ("width", "width_mcse"))
    ends = np.stack([mean - Z_95 * error, mean + Z_95 * error], axis=-1)
    figure, axes = _curves(scene, tests, "width", "Mean width", ends, {})
    for panel in axes:
        panel.set_ylim(0, 1.1 * np.nanmax(mean[np.ix_(scene.places, tests)], initial=0.01))
        panel.grid(axis="y")
    return figure


def _measured(scene: Scene, column: str) -> list[int]:
    values = scene.grid.columns.get(column)
    return [t for t in scene.tests if values is not None and (values[scene.places, t] >= 0).any()]


def _curves(
    scene: Scene, tests: list[int], column: str, title: str, ends: Array, more: Key
) -> tuple[Figure, list[Axes]]:
    axis, grid = Axis(scene), scene.grid
    failing = {own.test for own in scene.comparison.intervals if own.status == "fails"}
    styles = {t: axis.line(line_style(t) | {"lw": 1.1, "ms": 3.2}) for t in tests}
    key: Key = {
        grid.tests[t] + " (fails)" * (grid.tests[t] in failing): Line2D([], [], **style)
        for t, style in styles.items()
    }
    titles = [series.name for series in scene.series]
    figure, axes = panels(titles, scene.width, 1.55, axis.title, title, key | more)
    shifts = np.linspace(-0.04, 0.04, len(tests) + 2)[1:-1] * axis.span
    for panel, series in zip(axes, scene.series, strict=True):
        for shift, (t, style) in zip(shifts, styles.items(), strict=True):
            x = axis.at(series.places) + shift
            panel.add_line(Line2D(x, grid.columns[column][series.places, t], **style))
            draw_intervals(panel, x, ends[series.places, t], colors=style["color"])
        panel.locator_params("y", nbins=5)
        axis.draw(panel)
    return figure, axes
