"""Each test's power against the baseline's."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from corrpower.presentation.canvas import (
    BLUE,
    GREY,
    LETTER,
    LINE,
    RING,
    RING_KEY,
    VERMILION,
    Key,
    keyed,
    panels,
)
from corrpower.presentation.figures.scene import Scene
from corrpower.presentation.layout import wrap


def trade_off(scene: Scene) -> Figure | None:
    shown = {scene.grid.tests[t]: scene.label(t) for t in scene.tests}
    if not (standings := [s for s in scene.comparison.standings if s.test in shown]):
        return None
    letters = int(0.42 * scene.width / LETTER)
    names = [
        wrap(shown[s.test] + " (recommended)" * (s.verdict == "recommended"), letters)
        for s in standings
    ]
    bars = {
        "mean difference": (-0.19, BLUE, [s.mean_gain for s in standings]),
        "difference in the worst cell": (0.19, VERMILION, [-s.worst_loss for s in standings]),
    }
    key: Key = {label: Patch(color=colour) for label, (_, colour, _) in bars.items()}
    left = 0.2 + LETTER * max(len(line) for name in names for line in name)
    title = wrap(
        f"Power minus that of {scene.comparison.baseline}", int((scene.width - left) / LETTER)
    )
    bottom, height = 0.32 + LINE * len(title), LINE * max(2, *map(len, names)) * len(names)
    figure = keyed(scene.width, bottom + height + 0.08, key)
    panel = figure.add_panel(left, bottom, scene.width - left - 0.2, height)
    for offset, colour, estimates in bars.values():
        y = np.arange(len(standings)) + offset
        panel.barh(y, [e.value for e in estimates], 0.36, color=colour)
        panel.hlines(y, [e.low for e in estimates], [e.high for e in estimates], "black", lw=0.8)
    panel.axvline(0, color="black", linewidth=0.8)
    panel.use_sticky_edges = False
    panel.set_yticks(range(len(names)), ["\n".join(name) for name in names])
    panel.set(ylim=(len(names) - 0.4, -0.6), xlabel="\n".join(title))
    panel.locator_params("x", nbins=int(1.6 * (scene.width - left)) + 1)
    panel.grid(axis="x")
    panel.set_axisbelow(True)
    return figure


def pairwise(scene: Scene) -> Figure | None:
    base = scene.grid.test_index(scene.comparison.baseline)
    powers, marked = scene.powers[scene.places], scene.marked[scene.places]
    shared = ~np.isnan(powers + powers[:, [base]])
    rivals = [t for t in scene.tests if scene.grid.tests[t] not in scene.comparison.other_questions]
    if not (others := [t for t in rivals if t != base and shared[:, t].any()]):
        return None
    ringed = (marked | marked[:, [base]]) & shared
    figure, axes = panels(
        list(map(scene.label, others)),
        scene.width,
        1.35 if len(others) > 3 else 1.7,
        f"Power of {scene.comparison.baseline}",
        "Power",
        RING_KEY if ringed[:, others].any() else {},
    )
    for panel, t in zip(axes, others, strict=True):
        panel.plot([0, 1], [0, 1], color=GREY, linewidth=0.7)
        size, opacity = (2.5, 0.55) if len(powers) > 50 else (4, 0.9)
        panel.plot(powers[:, base], powers[:, t], "o", ms=size, color=BLUE, alpha=opacity, mew=0)
        panel.plot(powers[ringed[:, t], base], powers[ringed[:, t], t], **RING)
        panel.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), yticks=[0, 0.5, 1])
        panel.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
    return figure
