"""Fits text and tables to a page whose width is counted in letters."""

import itertools
import math
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from corrpower.analysis.naming import phrase
from corrpower.presentation.pivot import Table

_GAP = 2
_LONGEST_WORD = 14

Group = tuple[str, list[list[str]]]
"""A heading, which may be empty, and the rows under it."""


@dataclass(frozen=True)
class Part:
    """Some of a table's columns, after one that says what each row is about."""

    title: str
    header: list[str]
    groups: list[Group]
    flush_left: list[bool]
    widths: list[int]

    @property
    def width(self) -> int:
        return sum(self.widths) + _GAP * len(self.widths)

    @property
    def length(self) -> int:
        return sum(len(rows) for _, rows in self.groups)


def words(text: str) -> list[str]:
    """The pieces between which a line may break."""
    return re.split(r"(?<=[ _/])|(?<=\w\()|(?<==)(?=\w{3})", text)


def wrap(text: str, letters: int) -> list[str]:
    """Breaks between a name's levels if it can, and else between words."""
    lines = [""]
    for level in re.split("(?<=, )", text):
        for piece in [level] if len(level.rstrip()) <= letters else words(level):
            if lines[-1] and len((lines[-1] + piece).rstrip()) > letters:
                lines.append("")
            lines[-1] += piece
    return [part for line in lines for part in textwrap.wrap(line, letters)]


def paged(table: Table, width: int) -> list[Part]:
    """As few parts as fit the width, each with all the rows."""
    if not table.rows:
        return []
    header, groups, left = _grouped(table)
    columns = zip(*(row for _, rows in groups for row in rows), strict=True)
    needs = [
        (max(len(word.strip()) for word in words(heading)), max(map(len, texts)))
        for heading, texts in zip(header, columns, strict=True)
    ]
    # Long names are wrapped harder if that saves a part.
    choices = [
        [max(min(word, _LONGEST_WORD), min(text, most), 1) for word, text in needs]
        for most in (width // 2, width // 3, width // 5, _LONGEST_WORD)
    ]
    widths = min(choices, key=lambda choice: len(_shares(choice, width)))
    shares = [[0, *share] for share in _shares(widths, width)]
    by = [name for name in table.header[: table.stubs] if name != header[0]]
    title = table.title + f", by {', '.join(by)}" * (len(by) > 1)
    return [
        Part(
            title + f", part {number} of {len(shares)}" * (len(shares) > 1),
            [header[c] for c in share],
            [(heading, [[row[c] for c in share] for row in rows]) for heading, rows in groups],
            [left[c] for c in share],
            [widths[c] for c in share],
        )
        for number, share in enumerate(shares, 1)
    ]


def _grouped(table: Table) -> tuple[list[str], list[Group], list[bool]]:
    """Leaves one column of stubs. The others become headings, or join it if no rows share them."""
    last, left = table.stubs - 1, table.flush_left()

    def name(row: Sequence[object], stubs: int) -> str:
        return phrase(dict(zip(table.header[:stubs], row, strict=False)))

    groups = [
        (heading, [table.text(row)[last:] for row in rows])
        for heading, rows in itertools.groupby(table.rows, lambda row: name(row, last))
    ]
    if last == 0 or (last > 0 and len(groups) < len(table.rows)):
        return list(table.header[last:]), groups, left[last:]
    rows = [[name(row, table.stubs), *table.text(row)[table.stubs :]] for row in table.rows]
    return ["", *table.header[table.stubs :]], [("", rows)], [True, *left[table.stubs :]]


def _shares(widths: Sequence[int], width: int) -> list[list[int]]:
    """Divides the columns after the first, evenly enough that none is left on its own."""

    def filled(most: float) -> list[list[int]]:
        shares, used = [list[int]()], widths[0]
        for column, own in enumerate(widths[1:], 1):
            if shares[-1] and (used + _GAP + own > width or len(shares[-1]) >= most):
                shares.append([])
                used = widths[0]
            shares[-1].append(column)
            used += _GAP + own
        return shares

    fewest = filled(math.inf)
    return min(filled((len(widths) - 1) / len(fewest)), fewest, key=len)
