"""The figures of a study. Each draws a scene, or gives None if nothing in it suits."""

from collections.abc import Callable

from matplotlib.figure import Figure

from corrpower.presentation.canvas import styled
from corrpower.presentation.figures.contrasts import pairwise, trade_off
from corrpower.presentation.figures.interval_curves import coverage, width
from corrpower.presentation.figures.rates import power, type_i_error
from corrpower.presentation.figures.scene import Scene
from corrpower.presentation.figures.shapes import data_figure, distributions, p_values, samples
from corrpower_schema.errors import InputError
from corrpower_schema.measures import Array
from corrpower_schema.spec.fields import match_name

__all__ = ["FIGURES", "Scene", "data_figure", "draw"]

FIGURES: dict[str, Callable[[Scene], Figure | None]] = {
    "power": power,
    "type_i_error": type_i_error,
    "coverage": coverage,
    "width": width,
    "trade_off": trade_off,
    "pairwise": pairwise,
    "scenarios": samples,
    "distributions": distributions,
}
CURVES = ("power", "coverage", "width")


def draw(
    name: str, scene: Scene, x: str | None, recompute: Callable[[int], Array], count: int
) -> Figure:
    """Only `p_values` calls `recompute`, for so many replicates, and so it is not in the report."""
    figures = FIGURES | {"p_values": lambda scene: p_values(scene, recompute, count)}
    name = match_name(name, figures, "figure")
    if name in CURVES or (name == "type_i_error" and x):
        scene = scene.along(x)
    elif x:
        raise InputError(f"only {', '.join(CURVES)} and type_i_error are drawn over a factor", "x")
    with styled():
        if (figure := figures[name](scene)) is None:
            raise InputError(f"the study has no results for the figure {name}")
    return figure
