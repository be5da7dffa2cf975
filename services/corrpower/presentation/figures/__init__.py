"""The figures of a study. Each draws a scene, or gives None if nothing in it suits."""

from collections.abc import Callable

from matplotlib.figure import Figure

from corrpower.presentation.canvas import styled
from corrpower.presentation.figures.contrasts import pairwise, trade_off
from corrpower.presentation.figures.rates import power, type_i_error
from corrpower.presentation.figures.scene import Scene
from corrpower.presentation.figures.shapes import data_figure, distributions, samples
from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import match_name

__all__ = ["FIGURES", "Scene", "data_figure", "draw"]

FIGURES: dict[str, Callable[[Scene], Figure | None]] = {
    "power": power,
    "type_i_error": type_i_error,
    "trade_off": trade_off,
    "pairwise": pairwise,
    "scenarios": samples,
    "distributions": distributions,
}


def draw(name: str, scene: Scene) -> Figure:
    with styled():
        if (figure := FIGURES[match_name(name, FIGURES, "figure")](scene)) is None:
            raise InputError(f"the study has no results for the figure {name}")
    return figure
