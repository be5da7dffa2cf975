"""The horizontal axis of a curve: the sample size, or any factor."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from corrpower.aggregator.design import level_text
from corrpower.presentation.figures.scene import Scene, are_numbers
from corrpower_schema.measures import Array

_LETTERS = 19  # across the narrowest panel


class Axis:
    """Logarithmic for n and linear for other numbers. Words stand evenly, and are not joined."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        levels = list(dict.fromkeys(map(scene.level, scene.places)))
        self.joined = are_numbers(levels)
        scale = math.log if scene.x == "n" else float
        self._at = (
            {level: scale(level) for level in sorted(levels)}
            if self.joined
            else {level: float(place) for place, level in enumerate(levels)}
        )
        self._low, self._high = min(self._at.values()), max(self._at.values())
        self.span = (self._high - self._low) or 1
        # Words that would touch are numbered, and spelt out under the figure.
        self._texts = [level_text(level) or "none" for level in self._at]
        self.title = scene.x
        if not self.joined and (max(map(len, self._texts)) + 1) * len(levels) > _LETTERS + 2:
            self.title += ": " + ", ".join(f"{k} = {t}" for k, t in enumerate(self._texts, 1))
            self._texts = [str(k + 1) for k in range(len(levels))]

    def at(self, places: Sequence[int]) -> Array:
        return np.array([self._at[self._scene.level(place)] for place in places])

    def line(self, style: dict[str, Any]) -> dict[str, Any]:
        return style if self.joined else style | {"linestyle": ""}

    def draw(self, panel: Axes) -> None:
        """With ticks at the study's own levels, as far as their digits have room."""
        (last, *others) = zip(self._at.values(), self._texts, strict=True)
        ticks = [last]
        for at, text in others:
            needed = self.span * (len(text + last[1]) + 1) / (2 * _LETTERS)
            if not self.joined or at - last[0] > needed:
                ticks.append(last := (at, text))
        margin = self.span / 14 if self.joined else 0.5
        panel.set_xlim(self._low - margin, self._high + margin)
        panel.set_xticks([at for at, _ in ticks], [text for _, text in ticks])


def draw_intervals(panel: Axes, x: Any, ends: Any, **style: Any) -> None:
    segments = np.stack([np.column_stack([x, x]), ends], axis=-1)
    panel.add_collection(LineCollection(list(segments), linewidths=0.8, **style), autolim=False)
