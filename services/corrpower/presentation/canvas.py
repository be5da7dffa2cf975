"""What all figures share: their style, their grid of panels, and how they are saved."""

import io
import math
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from corrpower.presentation.layout import wrap
from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import match_name

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers and dashes differ too.
BLUE, VERMILION, GREY = "#0072B2", "#D55E00", "#767676"
LIBERAL_BAND, STRINGENT_BAND = "#e8eef4", "#bfd3e6"
_COLOURS = ["#000000", BLUE, VERMILION, "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]
_MARKERS, _DASHES = "os^Dv<>PXph*", ["-", "--", ":", "-."]

PAGE, PHONE = 7.2, 3.6
"""Widths in inches, at which text keeps its size on A4 and on a phone."""
LETTER, LINE = 0.066, 0.14
MAX_PANELS = 120

Key = dict[str, Artist]
"""The entries of a legend."""
RING: dict[str, Any] = {"marker": "o", "ms": 7.5, "mfc": "none", "mec": GREY, "mew": 0.7, "ls": ""}
RING_KEY: Key = {"counts many wrong signs": Line2D([], [], **RING)}

_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titlepad": 4,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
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
    """A figure that shows in a notebook without pyplot, and keeps its style however it is saved."""

    def add_panel(self, left: float, bottom: float, width: float, height: float) -> Axes:
        """In inches."""
        across, up = self.get_size_inches()
        return self.add_axes((left / across, bottom / up, width / across, height / up))

    def write(self, x: float, y: float, text: str, **style: Any) -> None:
        """In inches."""
        self.text(x / self.get_figwidth(), y / self.get_figheight(), text, **style)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with styled():
            super().savefig(*arguments, **options)

    def _repr_svg_(self) -> str:
        return to_bytes(self, "svg").decode()


def line_style(index: int) -> dict[str, Any]:
    colour, dashes = _COLOURS[index % len(_COLOURS)], _DASHES[index // len(_COLOURS) % len(_DASHES)]
    return {"color": colour, "marker": _MARKERS[index % len(_MARKERS)], "linestyle": dashes}


def _lines(texts: Sequence[str], inches: float) -> tuple[list[str], float]:
    """The texts wrapped to a width, and the height of the tallest."""
    wrapped = [wrap(text, int(inches / LETTER)) for text in texts]
    return ["\n".join(lines) for lines in wrapped], LINE * max(map(len, wrapped), default=0)


def keyed(width: float, height: float, key: Key) -> Picture:
    """A figure with this much room under its legend."""
    if not key:
        return Picture(figsize=(width, height))
    labels, _ = _lines(list(key), width - 0.5)
    widths = [0.42 + LETTER * max(map(len, label.split("\n"))) for label in labels]

    def by_column(values: Sequence[float], columns: int) -> list[Any]:
        return np.array_split(values, columns)  # as matplotlib fills a legend

    fitting = (c for c in range(1, len(key) + 1) if sum(map(max, by_column(widths, c))) <= width)
    columns = max(fitting, default=1)
    heights = [0.035 + LINE * (1 + label.count("\n")) for label in labels]
    figure = Picture(figsize=(width, height + 0.05 + max(map(sum, by_column(heights, columns)))))
    figure.legend(key.values(), labels, loc="upper center", ncols=columns, borderaxespad=0)
    return figure


def panels(
    titles: Sequence[str],
    width: float,
    height: float,
    x: str,
    y: str,
    key: Key,
    headings: Sequence[str] = (),
    narrowest: float = 1.45,
) -> tuple[Figure, list[Axes]]:
    """A grid whose panels have the same scales, labelled at its edges. Each heading starts a row,
    for an equal share of the panels. The spacing is worked out here, because matplotlib's layout
    engines take longer than the drawing."""
    if len(titles) > MAX_PANELS:
        raise InputError(f"a figure holds up to {MAX_PANELS} panels; filter the scenarios or tests")
    left, gap, share = 0.3 if headings else 0.63, 0.14, len(titles) // (len(headings) or 1)
    rows = math.ceil(share / int((width - left) / narrowest))
    columns = math.ceil(share / rows)
    width = min(width, 2.4 + 2.4 * columns)
    each = (width - left) / columns
    titles, title_height = _lines(titles, each)
    headings, heading_height = _lines(headings, (width - left) / 1.15)
    (x,), x_height = _lines([x], width - left)
    step = height + title_height + 0.3
    heading_height += 0.08 * bool(headings)
    block, bottom = rows * step + heading_height, 0.3 + x_height
    top = bottom + block * (len(headings) or 1)
    figure, axes = keyed(width, top, key), []
    for number, heading in enumerate(headings):
        figure.write(left, top - number * block - 0.27, heading, weight="bold", va="top")
    for place, title in enumerate(titles):
        number, within = divmod(place, share)
        row, column = divmod(within, columns)
        base = top - number * block - heading_height - (row + 1) * step
        panel = figure.add_panel(left + column * each, base, each - gap, height)
        panel.set_title(title, y=1)
        panel.tick_params(labelleft=column == 0, length=2)
        axes.append(panel)
    figure.write((left + width - gap) / 2, 0.07, x, ha="center")
    figure.write(0.04, (bottom + top - step + height) / 2, y, va="center", rotation=90)
    return figure, axes


def to_bytes(figure: Figure, format: str) -> bytes:
    format = match_name(format, ["svg", "pdf", "png"], "figure format")
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
    figure.savefig(file := io.BytesIO(), format=format, dpi=200, metadata=undated)
    return file.getvalue()
