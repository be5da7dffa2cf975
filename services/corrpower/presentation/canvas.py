"""What all figures share: their style, their grid of panels, and how they are saved."""

import io
import math
import re
import textwrap
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from corrpower_schema.spec.fields import match_name

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers and dashes differ too.
BLUE, VERMILION, GREY = "#0072B2", "#D55E00", "#767676"
_COLOURS = ["#000000", BLUE, VERMILION, "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]
_MARKERS, _DASHES = "os^Dv<>PXph*", ["-", "--", ":", "-."]

WIDTH = 9.0
_STYLE: Any = {
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "axes.titlepad": 4,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "legend.frameon": False,
    "text.parse_math": False,  # a dollar sign in a label is a dollar sign
    "svg.fonttype": "none",
    "svg.hashsalt": "corrpower",
    "pdf.fonttype": 42,
}
_drawing = threading.RLock()


@contextmanager
def styled() -> Iterator[None]:
    """matplotlib's settings are global, so threads take turns."""
    with _drawing, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


class Picture(Figure):
    """A figure that shows in a notebook without pyplot."""

    def _repr_svg_(self) -> str:
        return to_bytes(self, "svg").decode()


def line_style(index: int) -> dict[str, Any]:
    colour, dashes = _COLOURS[index % len(_COLOURS)], _DASHES[index // len(_COLOURS) % len(_DASHES)]
    return {"color": colour, "marker": _MARKERS[index % len(_MARKERS)], "linestyle": dashes}


def _wrap(title: str, letters: int) -> str:
    """Breaks between a title's levels if it can, and else between words or after an underscore."""
    lines = [""]
    for level in re.split("(?<=, )", title):
        for piece in [level] if len(level) <= letters + 2 else re.split("(?<=[ _])", level):
            if lines[-1] and len((lines[-1] + piece).rstrip(", ")) > letters:
                lines.append("")
            lines[-1] += piece
    lines = [part for line in lines for part in textwrap.wrap(line, letters + 2)]
    return "\n".join(lines[:5]) + "..." * (len(lines) > 5)


def panels(
    titles: Sequence[str],
    columns: int,
    height: float,
    x: str,
    y: str,
    legend_rows: int = 0,
    row_titles: Sequence[str] = (),
) -> tuple[Figure, list[Axes]]:
    """A grid whose panels have the same scales, labelled at its edges. Its spacing is worked out
    here, because matplotlib's layout engines take longer than the drawing."""
    columns = min(columns, len(titles))
    rows, width = math.ceil(len(titles) / columns), WIDTH if columns > 2 else 3 + 2.4 * columns
    letters = int(14 * (width - 0.8) / columns) - 2
    wrapped = [_wrap(title, letters) for title in titles]
    above = 0.2 + 0.2 * bool(row_titles) + 0.14 * max(text.count("\n") + 1 for text in wrapped)
    left, bottom, gap = 0.62, 0.5, 0.16
    total = bottom + rows * (height + above) + 0.2 * legend_rows
    figure, each = Picture(figsize=(width, total)), (width - left) / columns
    axes = []
    for place, title in enumerate(wrapped):
        row, column = divmod(place, columns)
        corner = (
            (left + column * each) / width,
            (bottom + (rows - 1 - row) * (height + above)) / total,
        )
        panel = figure.add_axes((*corner, (each - gap) / width, height / total))
        panel.set_title(title, y=1)
        panel.tick_params(
            labelleft=column == 0, labelbottom=place + columns >= len(titles), length=2
        )
        axes.append(panel)
        if row_titles and column == 0:
            top = corner[1] + (height + above - 0.26) / total
            figure.text(corner[0], top, row_titles[row][:140], weight="bold")
    figure.text((left + width) / 2 / width, 0.07 / total, x, ha="center")
    middle = (bottom + (rows * (height + above) - above) / 2) / total
    figure.text(0.06 / width, middle, y, va="center", rotation=90)
    return figure, axes


def to_bytes(figure: Figure, format: str) -> bytes:
    format = match_name(format, ["svg", "pdf", "png"], "figure format")
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
    with styled():
        figure.savefig(file := io.BytesIO(), format=format, dpi=200, metadata=undated)
    return file.getvalue()
