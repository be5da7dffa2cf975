"""Reads named columns of numbers from a CSV, TSV, xlsx or SPSS file."""

import csv
import io
import itertools
import math
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import charset_normalizer

from corrpower.inputs.decimals import to_numbers
from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import canonical, shown

MAX_BYTES = 200 * 10**6
_HEADER_WITHIN = 50
_SEPARATORS = ("\t", ";", ",", "|", " ")
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|median)\s*:?", re.IGNORECASE)

Line = tuple[int, Sequence[Any]]


@dataclass(frozen=True)
class _Reading:
    """One way to see the file as rows: with one separator, or one sheet."""

    lines: Callable[[], Iterator[Line]]
    name: str


def read_columns(path: Path, names: Sequence[str], decimal: str | None = None) -> list[list[float]]:
    """The columns, with NaN for what is missing. Rows that are wholly empty are skipped."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
        readers = {".xlsx": _sheets, ".xlsm": _sheets, ".sav": _spss, ".zsav": _spss}
        with warnings.catch_warnings(action="ignore"):
            return _columns(readers.get(path.suffix.lower(), _separated)(path), names, decimal)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _separated(path: Path) -> list[_Reading]:
    content = path.read_bytes()
    text = str(charset_normalizer.from_bytes(content, threshold=1).best() or "")
    if not text.strip() or "\0" in text:
        raise InputError("it is empty, or not a CSV, TSV, xlsx or SPSS file")

    def reading(separator: str) -> _Reading:
        def lines() -> Iterator[Line]:
            source = io.StringIO(text + "\n\0", newline="")
            reader, done = csv.reader(source, delimiter=separator, skipinitialspace=True), 0
            for row in reader:
                # The NUL is on a line of its own, unless a field has swallowed the rest.
                if row != ["\0"] and row and row[-1].endswith("\0"):
                    raise InputError(f"a quotation mark on line {done + 1} is never closed")
                done = reader.line_num
                yield done, [] if row == ["\0"] else row

        return _Reading(lines, separator)

    return list(map(reading, _SEPARATORS))


def _sheets(path: Path) -> list[_Reading]:
    import openpyxl

    try:
        content = io.BytesIO(path.read_bytes())
        if sum(member.file_size for member in zipfile.ZipFile(content).infolist()) > 5 * MAX_BYTES:
            raise InputError("it unpacks to more than the limit")
        book = openpyxl.load_workbook(content, read_only=True, data_only=True)
    except (zipfile.BadZipFile, LookupError, SyntaxError):
        raise InputError("it is not an xlsx workbook") from None

    def reading(sheet: Any) -> _Reading:
        sheet.reset_dimensions()  # some programs state them wrongly, which would cut rows off
        return _Reading(
            lambda: enumerate(sheet.iter_rows(values_only=True), 1), f"sheet {sheet.title}"
        )

    return list(map(reading, book.worksheets))


def _spss(path: Path) -> list[_Reading]:
    import pyreadstat

    try:
        columns, _ = pyreadstat.read_sav(str(path), output_format="dict")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise InputError(f"it is not a readable SPSS file: {error}") from None
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return [_Reading(lambda: enumerate(rows), "SPSS")]


def _filled(row: Sequence[Any]) -> int:
    """How far a row reaches, without its empty cells at the end."""
    size = len(row)
    while size and (row[size - 1] is None or not str(row[size - 1]).strip()):
        size -= 1
    return size


def _places(header: Sequence[Any], name: str) -> list[int]:
    exact = [place for place, cell in enumerate(header) if str(cell).strip() == name]
    return exact or [
        place for place, cell in enumerate(header) if canonical(cell) == canonical(name)
    ]


def _find_header(readings: Sequence[_Reading], names: Sequence[str]) -> tuple[_Reading, Line]:
    """The header is the first row that holds all the names, which also settles the separator."""
    found, seen = list[tuple[_Reading, Line]](), list[Sequence[Any]]()
    for reading in readings:
        if reading.name == " " and found:  # or the words of a title could pass for a header
            break
        # Quotation marks may make no sense with the wrong separator.
        with suppress(InputError, csv.Error):
            for number, row in itertools.islice(reading.lines(), _HEADER_WITHIN):
                if all(_places(row, name) for name in names):
                    found.append((reading, (number, row)))
                    break
                seen += [row] * (reading.name != " ")
    if not found:
        header = max(
            seen,
            key=lambda row: (sum(bool(_places(row, n)) for n in names), _filled(row)),
            default=[],
        )
        missing = " or ".join(shown(name) for name in names if not _places(header, name))
        columns = ", ".join(str(cell)[:40] for cell in header[:40] if cell)
        raise InputError(f"no column is named {missing}; the header seems to be: {columns}")
    if (
        len(sheets := [reading.name for reading, _ in found if reading.name.startswith("sheet")])
        > 1
    ):
        raise InputError(f"{' and '.join(sheets)} both have these columns; save one on its own")
    return max(found, key=lambda candidate: _filled(candidate[1][1]))


def _refuse_summaries(labels: Sequence[str], lines: Sequence[int]) -> None:
    """A total or a mean closes a table, whereas "average" among the cases is a value."""
    for label, line in list(zip(labels, lines, strict=True))[-4:]:
        if _SUMMARY.fullmatch(label) and labels.count(label) == 1:
            raise InputError(f"line {line} is a summary ({shown(label)}), not a case; remove it")


def _columns(
    readings: Sequence[_Reading], names: Sequence[str], decimal: str | None
) -> list[list[float]]:
    reading, (header_line, header) = _find_header(readings, names)
    for name in names:
        if len(_places(header, name)) > 1:
            raise InputError(f"line {header_line} has more than one column named {shown(name)}")
    places, width = [_places(header, name)[0] for name in names], _filled(header)
    numbers, labels, cells = [], [], [list[Any]() for _ in names]
    for number, row in reading.lines():
        if number <= header_line or not (size := _filled(row)):
            continue
        # Between spaces, an empty field would shift the rest of its row.
        if (size > width and reading.name in _SEPARATORS) or (size < width and reading.name == " "):
            raise InputError(
                f"line {number} has {size} fields but the header has {width}; is there a "
                "separator inside a value, or a name or a value missing?"
            )
        labels.append(str(row[0]).strip())
        numbers.append(number)
        for own, place in zip(cells, places, strict=True):
            own.append(row[place] if place < len(row) else math.nan)
    _refuse_summaries(labels, numbers)
    return to_numbers(dict(zip(names, cells, strict=True)), numbers, decimal, reading.name == ";")
