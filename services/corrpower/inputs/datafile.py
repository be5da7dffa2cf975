"""Finds named columns among the titles, labels and totals of a researcher's data."""

import itertools
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corrpower.inputs.formats import Line, Upload, View, file_views, frame_view
from corrpower.inputs.suspects import refuse_codes, refuse_summaries
from corrpower.inputs.values import Cells, Column, Reading, is_number, is_word, to_columns, word
from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import canonical, shown

_HEADER_WITHIN, _LABEL_ROWS = 50, 3
_ID = re.compile(r".*(id|nr|no|number|#)|(subj|part|case|resp|row|obs).*|", re.IGNORECASE)


@dataclass(frozen=True)
class Data:
    columns: list[Column]
    notes: list[str]
    """What was read, and what was left out."""


def read_columns(
    source: Any,
    names: Sequence[str],
    reading: Reading,
    covariates: Mapping[str, bool] | None = None,
) -> Data:
    """`source` is a path, an upload or a data frame. Rows that are wholly empty are skipped.

    The columns of `covariates` come last. Their words are categories, and where it says True, so
    are their numbers.
    """
    tested, factors = len(names), list((covariates or {}).values())
    names = [*names, *(covariates or {})]
    is_file = isinstance(source, str | os.PathLike | Upload)
    title = str(source) if is_file else "the data frame"
    with _opening(title):
        if is_file:
            file = source if isinstance(source, Upload) else Path(source).expanduser()
            views = file_views(file, names, reading.encoding)
        else:
            views = [_frame(source, names)]
        view, header = _find_header(views, names, reading.sheet)
        cells, labels, notes = _cells(view, header, names, tested, reading)
    title += f", sheet {shown(view.sheet)}" if view.sheet else ""
    try:
        by_title = dict(zip(list(cells.columns)[tested:], factors, strict=True))
        columns = to_columns(cells, reading, view.separator == ";", by_title)
        columns = [c.labelled(view.labels.get(c.name, {})) for c in columns]
        if is_file:
            refuse_summaries(columns[:tested], labels, cells.places)
        if "" not in reading.missing_words:
            refuse_codes(columns, cells, view.labels if is_file else {})
    except InputError as error:
        raise InputError(f"{title}: {error}") from None
    rows = f"{len(labels):,} rows, from {cells.place(0)} to {cells.place(-1)}"
    return Data(columns, [f"Read {title}: {rows}.", *notes, *map(str, columns)])


def column_names(file: Upload, reading: Reading) -> list[str]:
    """Those of each sheet's likeliest header, to choose from."""
    headers: dict[str, list[str]] = {}
    with _opening(file.name):
        # Any name that it lacks makes a statistical file give its header alone.
        for view in file_views(file, ["?"], reading.encoding):
            if view.separator == " " and len(headers.get("", ())) > 1:
                break
            for _, row, _ in itertools.islice(view.lines(_HEADER_WITHIN), _HEADER_WITHIN):
                words = [str(cell).strip() for cell in row if is_word(cell)]
                headers[view.sheet] = max(headers.get(view.sheet, []), words, key=len)
        if not (names := list(dict.fromkeys(itertools.chain(*headers.values())))):
            raise InputError("no row names the columns; add one at the top")
    return names


@contextmanager
def _opening(title: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except OSError as error:
        raise InputError(f"cannot read {title}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"{title}: {error}") from None
    except Exception as error:  # the libraries raise errors of every kind on a damaged file
        raise InputError(
            f"{title}: it is damaged, not in the format that its name says, or needs another "
            f"encoding, as in --encoding 'cp1252' ({str(error)[:200]})"
        ) from error


def _frame(frame: Any, names: Sequence[str]) -> View:
    import pandas

    if not isinstance(frame, pandas.DataFrame):
        raise InputError(f"expected a path or a pandas data frame, got {type(frame).__name__}")
    if all(_places(frame.columns, name) for name in names):
        frame = frame.iloc[:, sorted({p for name in names for p in _places(frame.columns, name)})]
    columns, labels = [], {}
    for name, column in frame.items():
        if getattr(column.dtype, "ordered", False) and any(map(is_word, column.cat.categories)):
            labels[str(name)] = dict(enumerate(map(str, column.cat.categories), 1))
            column = (column.cat.codes + 1).where(column.notna())
        columns.append(column.tolist())
    return frame_view(list(frame.columns), columns, labels)


def _places(header: Sequence[Any], name: str) -> list[int]:
    exact = [place for place, cell in enumerate(header) if str(cell).strip() == name]
    return exact or [p for p, cell in enumerate(header) if _key(cell) == _key(name)]


def _key(name: Any) -> str:
    return canonical(word(name))


def _find_header(views: list[View], names: Sequence[str], sheet: str | None) -> tuple[View, Line]:
    """The header is the row that holds all the names, which also settles the separator."""
    sheets = ", ".join(shown(view.sheet) for view in views if view.sheet) or "none"
    if sheet and not (views := [view for view in views if word(view.sheet) == word(sheet)]):
        raise InputError(f"no sheet is named {shown(sheet)}; it has {sheets}")

    def likeness(line: Line) -> tuple[int, int]:
        return sum(bool(_places(line[1], name)) for name in names), sum(map(is_word, line[1]))

    best, found = list[Line](), list[tuple[View, Line]]()
    for view in views:
        if view.separator == " " and found:  # or the words of a title could pass for a header
            break
        top, named = list[Line](), False
        for line in itertools.islice(view.lines(20 * _HEADER_WITHIN), _HEADER_WITHIN):
            if named and sum(map(is_number, line[1])) > sum(map(is_word, line[1])):
                break
            top.append(line)
            named = named or likeness(line)[0] == len(names)
        if named:
            found.append((view, max(top, key=likeness)))
        best += top * (view.separator != " ")
    if not found:
        header = max(best, key=likeness, default=(0, (), ""))[1]
        absent = " or ".join(shown(name) for name in names if not _places(header, name))
        seen = ", ".join(shown(cell) for cell in header[:40] if word(cell)) or "empty"
        garbled = views[0].separator and (not seen.isascii() or "\\x00" in seen)
        hint = ". If that is garbled, give the encoding, as in --encoding 'cp1251'" * bool(garbled)
        raise InputError(f"no column is named {absent}; the header seems to be: {seen}{hint}")
    if len(found) > 1 and found[0][0].sheet:
        titles = [shown(view.sheet) for view, _ in found]
        raise InputError(f"sheets {', '.join(titles)} have these columns; add --sheet {titles[0]}")
    return max(found, key=lambda candidate: likeness(candidate[1]))


def _cells(
    view: View, header: Line, names: Sequence[str], tested: int, reading: Reading
) -> tuple[Cells, list[Any], list[str]]:
    """The columns' cells, each row's first untested cell, and notes on what was skipped."""
    start, heads, _ = header
    for name in names:
        if len(_places(heads, name)) > 1:
            raise InputError(f"the header has more than one column named {shown(name)}")
    places, notes = [_places(heads, name)[0] for name in names], []
    titles = [str(heads[place]).strip() for place in places]
    if len(set(places)) < len(places):
        raise InputError(f"{' and '.join(map(shown, names))} name one column twice")
    top = list(itertools.islice(_under(start, view.lines(), not start), _HEADER_WITHIN))
    last = top[-1][0] if top else start
    extra = bool(view.separator) and all(len(row) == len(heads) + 1 for _, row, _ in top)
    if shift := bool(top) and extra and _has_row_names(header, top, view.separator):
        places = [place + 1 for place in places]
        notes.append("The first field of each row is taken as its name, as R writes it.")
    if start and (skipped := _label_rows(top, places, reading)):
        for number, row, _ in top[:skipped]:
            texts = ", ".join(shown(cell) for p, cell in enumerate(row) if p in places)
            notes.append(f"Line {number} is left out: it holds labels or units ({texts}).")
        top = top[skipped:]
    if not top:
        raise InputError("there are no rows of data under the header")
    cells, labels = Cells({title: [] for title in titles}, [], "line" if start else "row"), []
    remarks = 0
    own_places = places[:tested]
    label = next(place for place in itertools.count() if place not in own_places)
    width, trailing = len(heads) + shift, extra and not shift
    for line in itertools.chain(top, _under(last, view.lines(None, [label, *places]), not start)):
        number, row, _ = line
        if len(row) == 1 and min(places) and is_word(row[0]) and not is_word(top[0][1][0]):
            remarks += 1
            continue
        if view.separator:
            _check_fields(line, view.separator, width, trailing, places)
        cells.places.append(number)
        labels.append(next((c for p, c in enumerate(row) if p not in own_places and word(c)), None))
        for own, place in zip(cells.columns.values(), places, strict=True):
            own.append(row[place] if place < len(row) else None)
    if remarks:
        notes.append(f"Lines left out because they hold only a remark: {remarks:,}.")
    return cells, labels, notes


def _under(number: int, lines: Iterable[Line], all_cases: bool) -> Iterator[Line]:
    return (line for line in lines if line[0] > number and (all_cases or any(map(word, line[1]))))


def _has_row_names(header: Line, top: Sequence[Line], separator: str) -> bool:
    """Each row has one field more than the header: R's name first, or an empty field last."""
    firsts = [row[0].strip() for _, row, _ in top]
    if len(set(firsts)) < len(firsts):
        return False
    texts = [text.rstrip("\n") for _, _, text in (header, *top)]
    if all(t.startswith('"') for t in texts) and not all(t.endswith(separator) for t in texts[1:]):
        return True
    # If the header starts with an id, so must the fields after a row's name.
    first = [row[bool(_ID.fullmatch(header[1][0].strip()))].strip() for _, row, _ in top]
    counted = all(map(str.isdecimal, first)) and first == sorted(set(first), key=int)
    if counted or (len(set(first)) == len(first) and not any(map(is_number, first))):
        raise InputError(
            f"the rows have one field more than the header on line {header[0]}; add the missing "
            "name, at the start if they begin with row names, or else at the end"
        )
    return False


def _label_rows(top: Sequence[Line], places: Sequence[int], reading: Reading) -> int:
    """How many rows hold questions or units: words, and no answers, above numbers."""
    rows = [row for _, row, _ in top]
    counts = Counter(word(row[p]) for row in rows for p in places if p < len(row))
    answers = {"none", *reading.scores, *itertools.chain(*reading.scales), *reading.missing_words}
    for count, row in enumerate(rows[:_LABEL_ROWS], 1):
        if any('{"ImportId"' in str(cell) for cell in row):  # Qualtrics
            return count
    for count, row in enumerate(rows[:_LABEL_ROWS]):
        own = [word(row[p]) for p in places if p < len(row) and is_word(row[p])]
        pairs = (pair for below in rows[count + 1 :] for pair in zip(row, below, strict=False))
        if (
            any(map(is_number, row))
            or any(text in answers or counts[text] > len(places) for text in own)
            or not any(is_word(cell) and is_number(under) for cell, under in pairs)
        ):
            return count
    return _LABEL_ROWS


def _check_fields(line: Line, separator: str, width: int, trailing: bool, used: list[int]) -> None:
    """Refuses a row whose values may have moved to other columns, or into a quotation."""
    number, row, text = line
    size = len(row) - (trailing and len(row) > width and not row[-1].strip())
    if size > width or (size < width and separator == " "):
        raise InputError(
            f"line {number} has {size} fields but the header has {width}; is there a "
            "separator inside a value, or a name or a value missing?"
        )
    if '"' in text and (size < width or "\n" in text[:-1]):
        parts = (part.split(separator) for part in text.split("\n"))
        rows = [
            f for f in parts if len(f) >= width and any(is_number(f[p].strip('"')) for p in used)
        ]
        if len(rows) > (size == width):
            raise InputError(
                f"a quotation mark on line {number} swallows the values after it; remove it"
            )
