"""What the data, the coefficients and the p-values look like."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from corrpower.presentation.canvas import (
    BLUE,
    GREY,
    MAX_PANELS,
    VERMILION,
    Key,
    Picture,
    line_style,
    panels,
    styled,
)
from corrpower.presentation.figures.scene import Scene
from corrpower.presentation.jitter import jittered
from corrpower_schema.measures import Array

_BY_SIZE: list[dict[str, Any]] = [
    {"color": colour, "linestyle": dashes}
    for colour, dashes in ((VERMILION, ":"), (BLUE, "--"), ("black", "-"))
]


def samples(scene: Scene) -> Figure | None:
    entries = scene.grid.snapshot.entries
    drawn = [
        (series.name, sample)
        for series in scene.series[: MAX_PANELS + 1]
        if (sample := scene.sampler(entries[series.scenario]))
    ]
    if not drawn:
        return None
    figure, axes = panels([name for name, _ in drawn], scene.width, 1.1, "X", "Y", {})
    for panel, (_, sample) in zip(axes, drawn, strict=True):
        _scatter(panel, *sample)
        panel.set(xticks=[], yticks=[])
    return figure


def distributions(scene: Scene) -> Figure | None:
    snapshot = scene.grid.snapshot
    histogram = snapshot.detail(snapshot.histogram)
    ranges = {t: limits for t in scene.tests if (limits := snapshot.tests[t].range)}
    if not histogram[np.ix_(scene.places, list(ranges))].any():
        return None
    sizes = np.unique(scene.sizes[scene.places])
    styles = dict(zip(np.unique(sizes[[0, len(sizes) // 2, -1]]), _BY_SIZE, strict=False))
    key: Key = {f"n = {n}": Line2D([], [], **style) for n, style in styles.items()}
    titles = [scene.grid.tests[t] for t in ranges] * len(scene.series)
    headings = [series.name for series in scene.series]
    figure, axes = panels(titles, scene.width, 0.6, "Coefficient", "Density", key, headings, 1.05)
    for panel, (series, t) in zip(axes, itertools.product(scene.series, ranges), strict=True):
        low, high = ranges[t]
        for place in series.places:
            if (style := styles.get(scene.sizes[place])) and (counts := histogram[place, t]).any():
                # Two bins to a step evens out the few values that ranks can take.
                shares = counts.reshape(-1, 2).sum(axis=1) / counts.sum()
                edges = np.linspace(low, high, len(shares) + 1)
                panel.plot(np.repeat(edges, 2)[1:-1], np.repeat(shares, 2), lw=0.9, **style)
        ticks = [tick for tick in (-0.5, 0, 0.5) if low <= tick <= high]
        panel.set(xlim=(low, high), ylim=(0, None), yticks=[])
        panel.set_xticks(ticks, map("{:g}".format, ticks))
    return figure


def p_values(scene: Scene, recompute: Callable[[int], Array], count: int) -> Figure | None:
    """`recompute` gives [test, replicate] for a cell's number. An undefined p is never reached."""
    if not (cells := [scene.grid.cells[place] for place in scene.places]):
        return None
    styles: list[dict[str, Any]] = [line_style(t) | {"lw": 1, "ms": 3} for t in scene.tests]
    key: Key = {
        scene.label(t): Line2D([], [], **s) for t, s in zip(scene.tests, styles, strict=True)
    }
    key["uniform"] = Line2D([], [], color=GREY, lw=0.7)
    x = f"p-value, in the first {count:,} replicates"
    titles = list(map(scene.grid.cell_name, cells))
    figure, axes = panels(titles, scene.width, 1.35, x, "Share at or below", key)
    steps = np.linspace(0, 1, 501)
    for panel, cell in zip(axes, cells, strict=True):
        panel.plot([0, 1], [0, 1], color=GREY, lw=0.7)
        for t, own, style in zip(scene.tests, recompute(cell.number), styles, strict=True):
            shares = np.sort(own).searchsorted(steps, "right") / count
            panel.plot(steps, shares, markevery=(10 + 23 * t % 125, 125), **style)
        panel.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), yticks=[0, 0.5, 1])
        panel.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
    return figure


def _scatter(panel: Axes, x: Any, y: Any, size: float = 2.4) -> None:
    many = len(x) > 5000
    panel.plot(
        *jittered(x, y), "o", ms=1 if many else size, color=BLUE, alpha=0.6, mew=0, rasterized=many
    )


def data_figure(x: Any, y: Any, x_name: str, y_name: str) -> Figure:
    with styled():
        figure = Picture(figsize=(4.5, 4), layout="constrained")
        panel = figure.add_subplot(xlabel=x_name, ylabel=y_name)
        _scatter(panel, x, y, 4)
    return figure
