"""The power curves of a planning question."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from corrpower.presentation.canvas import GREY, keyed, line_style, styled
from corrpower.solving.goal import Goal, Solution

_WIDTH, _HEIGHT, _MOST_CURVES = 4.6, 2.9, 28


def curves_figure(goal: Goal, solutions: Sequence[Solution], names: Sequence[str]) -> Figure:
    drawn = [(name, s) for name, s in zip(names, solutions, strict=True) if s.curve][:_MOST_CURVES]
    styles: list[dict[str, Any]] = [
        line_style(index + 1) | {"ms": 3, "lw": 1.3} for index in range(len(drawn))
    ]
    for style, (_, solution) in zip(styles, drawn, strict=True):
        style["marker"] = style["marker"] if solution.row["method"] == "simulation" else ""
    with styled():
        key = {
            name: Line2D([], [], **style) for (name, _), style in zip(drawn, styles, strict=True)
        }
        figure = keyed(_WIDTH, _HEIGHT, dict(key) if len(key) > 1 else {})
        panel = figure.add_panel(0.55, 0.45, _WIDTH - 0.7, _HEIGHT - 0.55)
        panel.axhline(goal.target, color=GREY, lw=0.7, ls="--")
        for (_, solution), style in zip(drawn, styles, strict=True):
            panel.plot(*zip(*solution.curve, strict=True), **style)
            if solution.usable:
                answer = solution.row[goal.find]
                panel.plot([answer, answer], [0, goal.target], color=GREY, lw=0.7, ls=":")
                panel.plot(answer, goal.target, "o", ms=6, color=style["color"], mec="black")
        panel.set(
            xlabel="Sample size, n" if goal.find == "n" else "Observed correlation, r",
            ylabel="Share of intervals that are narrow enough" if goal.width else "Power",
            ylim=(0, 1.02),
        )
    return figure
