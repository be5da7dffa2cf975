"""Opens a data file or a data frame as rows of cells. Libraries are imported when they are used."""

import csv
import io
import itertools
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import canonical

MAX_BYTES = 200 * 10**6
_SAMPLE = 2**20  # bytes that settle the encoding
_WIDE = 500  # characters in a line
UNCOMPUTED = "a formula with no stored value"
_EXPORTS = {
    ".rds .rda .rdata": 'in R, use write.csv(data, "data.csv")',
    ".sas7bdat .xpt": "in SAS, use PROC EXPORT with DBMS=CSV",
    ".ods .numbers .xlsb .omv .jasp .jmp .mtw .por": "export it as CSV from its program",
    ".parquet .feather .json .jsonl .pkl .h5": "load it with pandas, and use to_csv",
    ".mat": "in MATLAB, use writetable",
    ".zip .gz .bz2 .xz .7z": "unpack it first",
    ".pdf .doc .docx .html .htm .spv": "paste the table into a spreadsheet, and save it as CSV",
}

Line = tuple[int, Sequence[Any], str]
"""A row's number, its cells and, in a text file, how it was written."""


@dataclass(frozen=True)
class View:
    """One way to see the data as rows: one sheet, or with one separator."""

    lines: Callable[..., Iterable[Line]]
    """Given a number, it need read no more lines than that. See `_text` for a second argument."""
    sheet: str = ""
    separator: str = ""
    labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)
    """By column, what the file says that its numbers mean."""


@dataclass(frozen=True)
class Upload:
    """A file that is only in memory."""

    name: str
    content: bytes

    def open(self, mode: Literal["rb"]) -> io.BytesIO:
        return io.BytesIO(self.content)

    def read_bytes(self) -> bytes:
        return self.content

    def __str__(self) -> str:
        return self.name


File = Path | Upload


def file_views(path: File, names: Sequence[str], encoding: str | None) -> list[View]:
    size = path.stat().st_size if isinstance(path, Path) else len(path.content)
    if size > MAX_BYTES or not size:
        raise InputError(f"it is over the limit of {MAX_BYTES:,} bytes" if size else "it is empty")
    suffix = Path(path.name).suffix.lower()
    for suffixes, advice in _EXPORTS.items():
        if suffix in suffixes.split():
            raise InputError(f"{suffix} files are not read; {advice}")
    if suffix in (".sav", ".zsav", ".dta"):
        return _statistical(path, names, encoding)
    if suffix in (".xlsx", ".xlsm", ".xls"):
        return _xls(path) if suffix == ".xls" else _xlsx(path)
    from charset_normalizer import from_bytes

    if not encoding:
        likely = ["utf_8", "utf_16", "cp1252"]
        with path.open("rb") as file:
            sample = bytearray(file.read(_SAMPLE))
            while not sample[-2:].isascii() and (more := file.read(2)):  # end on a whole character
                sample += more
        found = from_bytes(bytes(sample), threshold=1, cp_isolation=likely).best()
        if not found:
            raise InputError("it is not text, or needs its encoding, as in --encoding 'cp1251'")
        encoding = found.encoding
    csv.field_size_limit(MAX_BYTES)
    return [View(partial(_text, path, encoding, s), separator=s) for s in "\t;,| "]


def frame_view(
    header: Sequence[Any], columns: Iterable[Any], labels: Mapping[str, Mapping[Any, str]]
) -> View:
    rows = [header, *zip(*columns, strict=True)]
    return View(lambda *_: ((number, row, "") for number, row in enumerate(rows)), labels=labels)


def _text(
    path: File, encoding: str, separator: str, limit: int | None = None, wanted: Sequence[int] = ()
) -> Iterator[Line]:
    """Fields that are not `wanted` may be left blank, in rows that have the first wanted one."""
    places = sorted(set(wanted)) if separator != " " else []
    # A byte that does not fit becomes a sign that is no digit, so it cannot change a number.
    with io.TextIOWrapper(path.open("rb"), encoding, "replace") as file:
        start = file.readline().removeprefix("\ufeff")
        lines = enumerate(itertools.islice(itertools.chain([start], file), limit), 1)

        def continued(number: int, record: list[str]) -> Iterator[str]:
            yield record[0].strip(" \n") if separator == " " else record[0]
            for _, line in lines:
                record.append(line)
                yield line
            if not limit:
                raise InputError(f"a quotation mark on line {number} is never closed")

        for number, line in lines:
            row = _some_fields(line, separator, places) if places and len(line) > _WIDE else []
            if row and row[wanted[0]].strip():
                yield number, row, line
            else:
                source = continued(number, record := [line])
                row = next(csv.reader(source, delimiter=separator, skipinitialspace=True))
                yield number, row, "".join(record)


def _some_fields(line: str, separator: str, places: list[int]) -> list[str]:
    """After the last quotation mark, only counts the fields, but for these and the last.
    Empty if the line has to be read in full."""
    if (cut := line.find(separator, line.rfind('"') + 1)) < 1:
        return []
    row, rest = [line[:cut]], line[cut + 1 :].rstrip("\n") + separator
    if '"' in row[0]:
        reader = csv.reader([*row, ""], delimiter=separator, skipinitialspace=True)
        row = next(reader)
        if reader.line_num > 1:  # the quotation goes on
            return []
    for place in places:
        if (skipped := place - len(row)) >= 0:
            rest = rest.replace(separator, "\n", skipped)
            cell, found, rest = rest[rest.rfind("\n") + 1 :].partition(separator)
            if not found:
                return []
            row += [""] * skipped
            row.append(cell)
    if rest:
        row += [""] * rest.count(separator)
        row[-1] = rest[:-1].rpartition(separator)[2]
    return row


def _xlsx(path: File) -> list[View]:
    import openpyxl

    content = io.BytesIO(path.read_bytes())
    if sum(member.file_size for member in zipfile.ZipFile(content).infolist()) > 5 * MAX_BYTES:
        raise InputError(f"it unpacks to over the limit of {5 * MAX_BYTES:,} bytes")
    book = cache(lambda values: openpyxl.load_workbook(content, read_only=True, data_only=values))

    def rows(title: str, values: bool) -> Any:
        sheet = book(values)[title]
        sheet.reset_dimensions()  # some programs state them wrongly, which would cut rows off
        return sheet.iter_rows()

    @cache
    def formulas(title: str) -> set[str]:
        return {c.coordinate for row in rows(title, False) for c in row if c.data_type == "f"}

    def value(title: str, cell: Any) -> Any:
        blank = cell.value is None and cell.data_type == "n" and hasattr(cell, "coordinate")
        return UNCOMPUTED if blank and cell.coordinate in formulas(title) else cell.value

    def lines(title: str, *_: Any) -> Iterator[Line]:
        for number, row in enumerate(rows(title, True), 1):
            yield number, [value(title, cell) for cell in row], ""

    return [View(partial(lines, sheet.title), sheet.title) for sheet in book(True).worksheets]


def _xls(path: File) -> list[View]:
    import xlrd

    def value(cell: Any) -> Any:  # dates and errors are stored as numbers
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        return "a date" if cell.ctype == xlrd.XL_CELL_DATE else cell.value

    def lines(sheet: Any, *_: Any) -> Iterator[Line]:
        return ((n, list(map(value, row)), "") for n, row in enumerate(sheet.get_rows(), 1))

    book = xlrd.open_workbook(file_contents=path.read_bytes(), logfile=io.StringIO())
    return [View(partial(lines, sheet), sheet.name) for sheet in book.sheets()]


def _statistical(path: File, names: Sequence[str], encoding: str | None) -> list[View]:
    import pyreadstat

    reader = pyreadstat.read_dta if path.name.lower().endswith(".dta") else pyreadstat.read_sav

    def read(**options: Any) -> Any:
        source = str(path) if isinstance(path, Path) else path.open("rb")
        return reader(source, output_format="dict", encoding=encoding, **options)

    about = read(metadataonly=True)[1]
    header = about.column_names
    used = [name for name in header if canonical(name) in map(canonical, names)]
    columns = read(usecols=used)[0] if len(used) >= len(names) else dict.fromkeys(header, ())
    return [frame_view(list(columns), columns.values(), about.variable_value_labels)]
