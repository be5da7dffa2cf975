"""Tables for other programs. In each format, a user's text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from corrpower.presentation.layout import Part, paged, wrap
from corrpower.presentation.pivot import MARK, Marked, Table
from corrpower_schema.errors import InputError

_LATEX_LETTERS = 84  # of \footnotesize, in a line of the class `article`
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384

_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{character: f"{{{character}}}" for character in "[]*"},  # not options of a line break
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        MARK: r"\dag{}",
        "|": r"\textbar{}",
    }
)
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$#@^]|(?<![^\W_])_|_(?![^\W_])|:(?=//)")


def to_csv(table: Table) -> str:
    text = io.StringIO()
    lines = (map(_inert, row) for row in (table.header, *table.rows))
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    starts_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if starts_formula else value


def to_markdown(tables: Sequence[Table], notes: Sequence[str] = ()) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", text)

    def line(texts: Iterable[str]) -> str:
        return f"| {' | '.join(map(escaped, texts))} |"

    parts = []
    for table in tables:
        ruler = line(":--" if left else "--:" for left in table.flush_left())
        body = "\n".join(
            [line(table.header), ruler, *(line(table.text(row)) for row in table.rows)]
        )
        parts += [table.title and f"**{escaped(table.title)}**", body]
    return "\n\n".join(filter(None, [*parts, escaped(" ".join(notes))])) + "\n"


def to_latex(tables: Sequence[Table], notes: Sequence[str] = ()) -> str:
    lines = [
        r"% Needs \usepackage{booktabs,longtable}",
        r"\begingroup\footnotesize\setlength{\tabcolsep}{3pt}\setlength{\LTcapwidth}{\linewidth}",
    ]
    for table in tables:
        for part in paged(table, _LATEX_LETTERS):
            lines += _longtable(part, notes)
    return "\n".join([*lines, r"\endgroup"]) + "\n"


def _longtable(part: Part, notes: Sequence[str]) -> Iterator[str]:
    sides = ["rl"[left] for left in part.flush_left]

    def line(texts: Sequence[str], anchor: str = "t") -> str:
        cells = zip(texts, part.widths, sides, strict=True)
        return " & ".join(_stacked(*cell, anchor) for cell in cells) + r" \\"

    head = [r"\toprule", line(part.header, "b"), r"\midrule"]
    yield rf"\begin{{longtable}}{{{''.join(sides)}}}"
    yield rf"\caption{{{' '.join([part.title + '.', *notes]).translate(_LATEX)}}} \\"
    yield from [*head, r"\endfirsthead", *head, r"\endhead", r"\bottomrule", r"\endfoot"]
    for heading, rows in part.groups:
        if heading:
            text = _stacked(heading, max(30, part.width - 6), "l", "t")
            yield rf"\addlinespace\multicolumn{{{len(sides)}}}{{l}}{{\itshape {text}}} \\*"
        # A short group stays on one page with its heading.
        yield from (line(row) + "*" * (bool(heading) and len(rows) <= 12) for row in rows[:-1])
        yield line(rows[-1])
    yield r"\end{longtable}"


def _stacked(text: str, letters: int, side: str, anchor: str) -> str:
    if len(text) <= letters:
        return text.translate(_LATEX)
    lines = r"\\".join(line.translate(_LATEX) for line in wrap(text, letters))
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{lines}\end{{tabular}}"


def check_sheet(rows: int, columns: int = 1) -> None:
    if rows > _SHEET_ROWS or columns > _SHEET_COLUMNS:
        raise InputError(
            f"a sheet in Excel holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns, too few "
            "for these results; use CSV, or a filter"
        )


def to_xlsx(tables: Sequence[Table], notes: Sequence[str], everything: Table) -> bytes:
    """A sheet for each table, and a last one with every column of every row."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book, bold = Workbook(write_only=True), Font(bold=True)

    def cell(sheet: Any, value: Any, **style: Any) -> Any:
        if not style and not isinstance(value, str):
            return value
        made = WriteOnlyCell(sheet, value)
        if isinstance(value, str):
            made.data_type = "s"  # or text that starts with = becomes a formula
        for name, setting in style.items():
            setattr(made, name, setting)
        return made

    for number, table in enumerate([*tables, everything], 1):
        plain = table is everything
        check_sheet(len(table.rows) + (1 if plain else 4), len(table.header))
        sheet = book.create_sheet(
            "All rows" if plain else f"{number} {table.title.split(' (')[0]}"[:31]
        )
        texts = zip(table.header, *map(table.text, table.rows[:500]), strict=True)
        for column, own in enumerate(texts, 1):
            sheet.column_dimensions[get_column_letter(column)].width = 3 + max(map(len, own))
        for text in [] if plain else [table.title, " ".join(notes), None]:
            sheet.append([cell(sheet, text)])
        sheet.append([cell(sheet, text, font=bold) for text in table.header])
        digits = "0." + "0" * table.digits
        styles: dict[type, dict[str, str]] = {
            float: {} if plain else {"number_format": digits},
            Marked: {"number_format": f'"{MARK}"{digits}'},
        }
        for row in table.rows:
            stubs = [cell(sheet, value) for value in row[: table.stubs]]
            values = [cell(sheet, v, **styles.get(type(v), {})) for v in row[table.stubs :]]
            sheet.append(stubs + values)
    book.save(file := io.BytesIO())
    return file.getvalue()
