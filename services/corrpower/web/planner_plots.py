"""Places points for the planner's inline SVG, since matplotlib is too slow to follow typing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from corrpower.presentation.jitter import has_few_values, jittered
from corrpower.presentation.planned_power import Finding
from corrpower_worker.arrays import Floats
from corrpower_worker.catalog import catalog

_POINTS = 200
_EXAMPLE_RHO = 0.3


@dataclass(frozen=True)
class Scatter:
    points: list[tuple[float, float]]
    """In percent of the frame."""
    caption: str


def scatter(block: dict[str, Any]) -> Scatter:
    unknown = block["model"] == "bivariate" and "r" not in block
    scenario = catalog().scenario(block | {"rho": _EXAMPLE_RHO} if unknown else block)
    scenario.check()
    size = max(_POINTS, min(scenario.min_n, 5 * _POINTS))
    both = [own[0] for own in scenario.replicates(0, size, 0, 1)] if size >= scenario.min_n else []
    placed = map(_placed, jittered(*both))
    caption = f"{size} simulated participants, where {scenario.description()}."
    caption += " The correlation is only an example." * unknown
    caption += " Equal scores are spread a little." * any(map(has_few_values, both))
    return Scatter(list(zip(*placed, strict=True)), caption)


def _placed(values: Floats) -> list[float]:
    shares = (values - values.min()) / np.ptp(values)
    return list((4 + 92 * shares).round(1).tolist())


@dataclass(frozen=True)
class Axis:
    """From zero or a round number, to a round number."""

    ticks: list[float]

    def percent(self, value: float) -> float:
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


def curve_axis(findings: Sequence[Finding]) -> Axis | None:
    values = [0, *(x for finding in findings if len(finding.curve) > 1 for x, _ in finding.curve)]
    if not (span := max(values) - min(values)):
        return None
    unit = 10 ** math.floor(math.log10(span / 5))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= span / 5)
    first, last = math.floor(min(values) / step), math.ceil(max(values) / step)
    return Axis([round(i * step, 9) for i in range(first, last + 1)])
