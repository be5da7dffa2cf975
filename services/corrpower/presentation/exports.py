"""Tables for other programs. In each format, a user's text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

from corrpower.presentation.pivot import Table

_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{character: f"{{{character}}}" for character in "[]*"},  # not options of a line break
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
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
    def line(texts: Iterable[str]) -> str:
        return " & ".join(text.translate(_LATEX) for text in texts) + r" \\"

    lines = [r"% Needs \usepackage{booktabs,longtable}"]
    for table in tables:
        head = [r"\toprule", line(table.header), r"\midrule"]
        lines += [
            rf"\begin{{longtable}}{{{''.join('rl'[left] for left in table.flush_left())}}}",
            rf"\caption{{{' '.join([table.title + '.', *notes]).translate(_LATEX)}}} \\",
            *[*head, r"\endfirsthead", *head, r"\endhead", r"\bottomrule", r"\endfoot"],
            *(line(table.text(row)) for row in table.rows),
            r"\end{longtable}",
        ]
    return "\n".join(lines) + "\n"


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
        sheet = book.create_sheet(
            "All rows" if plain else f"{number} {table.title.split(' (')[0]}"[:31]
        )
        texts = zip(table.header, *map(table.text, table.rows[:500]), strict=True)
        for column, own in enumerate(texts, 1):
            sheet.column_dimensions[get_column_letter(column)].width = 3 + max(map(len, own))
        for text in [] if plain else [table.title, " ".join(notes), None]:
            sheet.append([cell(sheet, text)])
        sheet.append([cell(sheet, text, font=bold) for text in table.header])
        rounded = {} if plain else {"number_format": "0." + "0" * table.digits}
        for row in table.rows:
            stubs = [cell(sheet, value) for value in row[: table.stubs]]
            sheet.append(stubs + [cell(sheet, value, **rounded) for value in row[table.stubs :]])
    book.save(file := io.BytesIO())
    return file.getvalue()
