"""Turns cells into numbers. Where a word, a code or 1,234 could mean two things, it asks."""

import csv
import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from corrpower.inputs.formats import UNCOMPUTED
from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import Section, as_list, shown

_MISSING = re.compile(r"|\.[a-z]?|[-\u2013\u2014]|#?n/?a|nan|nat|null|#null!|<na>")
_MOST_CATEGORIES = 200
_LOGICAL = {"true": 1.0, "false": 0.0}
_SCORED = re.compile(r"(.+)=\s*(-?\d+\.?\d*)")
_NOTATIONS = {
    mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{other} '\u2019]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
        r"(e[+-]?\d+)?( ?%)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}


def word(cell: Any) -> str:
    """A cell as it is compared: without case, padding, or the fancy forms of spaces and signs."""
    if type(cell) is str and cell.isascii() and " " not in cell:  # most cells, and much faster
        return cell.strip().lower()
    text = "" if cell is None else unicodedata.normalize("NFC", " ".join(str(cell).split()))
    text = text.removesuffix(".0") if isinstance(cell, float) else text
    return text.casefold().replace("\N{MINUS SIGN}", "-")


def is_number(cell: Any) -> bool:
    return any(notation.fullmatch(word(cell)) for notation in _NOTATIONS.values())


def is_word(cell: Any) -> bool:
    return not (is_number(cell) or _MISSING.fullmatch(word(cell)) or word(cell) in _LOGICAL)


class Reading(Section):
    """What the user has said about a file."""

    missing: Any = None
    levels: Any = None
    sheet: Any = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None

    @cached_property
    def missing_words(self) -> set[str]:
        codes = set() if self.missing is None else set(map(word, as_list(self.missing)))
        for code in codes:
            if re.fullmatch(r"-?[\d.]+([,; ]+-?[\d.]+)+", code):
                raise InputError(
                    f"{shown(code)} is not one missing code; give each on its own, and write "
                    "decimals with a point"
                )
        return codes

    @cached_property
    def _levels(self) -> list[Any]:
        if isinstance(self.levels, Mapping):
            return [[f"{answer}={score}"] for answer, score in self.levels.items()]
        return [] if self.levels is None else as_list(self.levels)

    @cached_property
    def scores(self) -> dict[str, float]:
        parts = (part for entry in self._levels for part in _split(entry))
        return {word(m[1]): float(m[2]) for part in parts if (m := _SCORED.fullmatch(part))}

    @cached_property
    def scales(self) -> list[list[str]]:
        """Entries such as `Never,Often` are a scale each, and single answers make one together."""
        entries = [e for e in self._levels if not all(map(_SCORED.fullmatch, _split(e)))]
        single = any(len(_split(entry)) == 1 for entry in entries)
        scales = [list(map(word, s)) for s in ([entries] if single else map(_split, entries))]
        for twice in (text for scale in scales for text in scale if scale.count(text) > 1):
            raise InputError(f"the levels have {shown(twice)} twice")
        return scales


OPTION = re.compile(rf"--({'|'.join(Reading.model_fields)}) ")
"""An option as messages name it. A spec and Python spell it in their own ways."""


def _split(entry: Any) -> list[str]:
    if isinstance(entry, list | tuple):
        return list(map(str, entry))
    return next(csv.reader([" ".join(str(entry).split())], skipinitialspace=True))


@dataclass(frozen=True)
class Cells:
    columns: dict[str, list[Any]]
    places: list[int]
    unit: str

    def place(self, row: int) -> str:
        return f"{self.unit} {self.places[row]}"

    def error(self, name: str, text: str, problem: str) -> InputError:
        row, cell = next((r, c) for r, c in enumerate(self.columns[name]) if word(c) == text)
        return InputError(f"{self.place(row)}, column {shown(name)}: {shown(cell)} {problem}")


@dataclass(frozen=True)
class Column:
    name: str
    values: NDArray[np.float64]
    """NaN where a value is missing."""
    remarks: list[str]
    categorical: bool = False
    """Whether the values only number categories that have no order."""

    def labelled(self, labels: Mapping[Any, str]) -> "Column":
        """Shows what the file says that the numbers mean."""
        seen = set(self.values.tolist()) if labels else set()
        said = [f"{word(value)}={shown(text)}" for value, text in labels.items() if value in seen]
        remark = "labelled " + ", ".join(said[:12]) + ", ..." * (len(said) > 12)
        return replace(self, remarks=self.remarks + [remark] * bool(said))

    def __str__(self) -> str:
        known = self.values[~np.isnan(self.values)]
        span = f" from {known.min():.10g} to {known.max():.10g}" if len(known) else ""
        span = f" in {len(set(known)):,} categories" if self.categorical else span
        return "; ".join([f"{self.name}: {len(known):,} values{span}", *self.remarks]) + "."


def to_columns(
    cells: Cells, reading: Reading, semicolons: bool, covariates: Mapping[str, bool]
) -> list[Column]:
    """`covariates` may hold categories, and says for each whether even its numbers are such."""
    words = {name: list(map(word, column)) for name, column in cells.columns.items()}
    readings = {}
    for name, column in cells.columns.items():
        typed = {t for t, cell in zip(words[name], column, strict=True) if isinstance(cell, str)}
        readings[name] = {m: _numbers(words[name], typed, m, reading) for m in _NOTATIONS}
    # The marks that some column cannot do without.
    proven = {m for r in readings.values() for m, o in (".,", ",.") if len(r[m]) > len(r[o])}
    columns = []
    for name, both in readings.items():
        mark = reading.decimal or _likely_mark(both, proven, semicolons)
        numbers = max(both[mark or "."], *both.values(), key=len)
        if not mark and both["."].keys() == both[","].keys():
            for text in (text for text in numbers if both["."][text] != both[","][text]):
                either = f"could be {both['.'][text]:g} or {both[','][text]:g}"
                raise cells.error(name, text, f"{either}; add --decimal '.' or --decimal ','")
        if not (reading.decimal or semicolons) and (ticked := _ticked_boxes(numbers)):
            problem = "may be two answers that were ticked; if it is a number, add --decimal ','"
            raise cells.error(name, ticked, problem)
        columns.append(_column(cells, name, words[name], numbers, reading, covariates.get(name)))
    return columns


def _numbers(words: list[str], typed: set[str], mark: str, reading: Reading) -> dict[str, float]:
    """Those that are numbers with this mark, which matters only in cells `typed` as text."""
    plain = str.maketrans(mark, ".", ".,".replace(mark, "") + " '\u2019%")
    numbers = {
        text: float(text.translate(plain) if text in typed else text)
        for text in dict.fromkeys(words)
        if _NOTATIONS[mark if text in typed else "."].fullmatch(text)
    }
    return {t: v for t, v in numbers.items() if math.isfinite(v) and t not in reading.missing_words}


def _ticked_boxes(numbers: Mapping[str, float]) -> str | None:
    """Survey tools write several choices as 1,3: rising codes that also stand alone."""
    lists = {text: text.split(",") for text in numbers if "," in text}
    rising = all(len(own) == 2 and own[0] < own[1] for own in lists.values())
    known = all(code in numbers for own in lists.values() for code in own)
    return next(iter(lists), None) if rising and known else None


def _likely_mark(both: dict[str, dict[str, float]], proven: set[str], semicolons: bool) -> str:
    """For a column that both marks fit; empty if it takes the user to say."""
    unclear = [text for text, value in both["."].items() if both[","].get(text, value) != value]
    whole = [value for text, value in both["."].items() if text.isdecimal()]
    if len(proven) == 1:
        (mark,) = proven
        agrees = all(mark in text for text in unclear) and max(whole, default=0) < 100
        groups = all(mark not in text for text in unclear) and len(whole) >= len(unclear)
        return mark if agrees or groups else ""
    doubt = semicolons or max(whole, default=0) >= 100 > min(
        map(both["."].__getitem__, unclear), default=0
    )
    return "" if doubt or any("," in text for text in unclear) else "."


def _column(
    cells: Cells,
    name: str,
    words: list[str],
    numbers: dict[str, float],
    reading: Reading,
    factor: bool | None,
) -> Column:
    counts = Counter(words)
    named = {*reading.scores, *itertools.chain(*reading.scales)}
    codes = {float(code) for code in reading.missing_words if re.fullmatch(r"-?\d+\.?\d*", code)}
    absent = [
        text
        for text in counts
        if text in reading.missing_words
        or numbers.get(text) in codes
        or (text not in named and _MISSING.fullmatch(text))
    ]
    present = [text for text in counts if text not in absent]
    scores = _LOGICAL | reading.scores
    answers = [text for text in present if text not in numbers and text not in scores]
    # A scale must hold the whole column: beside 2, 3 and 4, `Never,Always` is not 1 and 2.
    ranked = [text for text in present if text not in reading.scores]
    fits = [{t: s.index(t) + 1.0 for t in ranked} for s in reading.scales if {*ranked} <= {*s}]
    lacking = ", ".join(f"{counts[t]:,} {shown(t) if t else 'empty'}" for t in absent)
    left_out = [f"left out as missing: {lacking}"] * bool(absent)
    unscored = answers and not any(text in numbers or text in named for text in present)
    if (factor or (factor is not None and unscored)) and word(UNCOMPUTED) not in present:
        if len(present) > min(_MOST_CATEGORIES, sum(counts[text] for text in present) / 2):
            problem = f"is one of {len(present):,} categories, too many to control for"
            raise cells.error(name, present[0], problem)
        places = {text: float(place) for place, text in enumerate(sorted(present))}
        sizes = ", ".join(f"{counts[text]:,} {shown(text)}" for text in sorted(present)[:12])
        remarks = [sizes + ", ..." * (len(present) > 12), *left_out]
        return Column(name, np.array([places.get(t, math.nan) for t in words]), remarks, True)
    if answers and (not fits or any(fit != fits[0] for fit in fits)):
        text = next((text for text in answers if text not in named), answers[0])
        spelled = dict(zip(words[::-1], cells.columns[name][::-1], strict=True))
        found = [str(spelled[text]).strip() for text in answers]
        raise cells.error(name, text, _advice(spelled[text], found, bool(numbers), bool(fits)))
    scores |= fits[0] if answers else {}
    if len({"%" in text for text in present if numbers.get(text)}) > 1:
        text = next(text for text in present if "%" in text)
        raise cells.error(name, text, "has a percent sign and others have none; write all alike")
    meaning = numbers | scores | dict.fromkeys(absent, math.nan)
    values = np.array([meaning[text] for text in words])
    scored = sorted((scores[text], text) for text in present if text in scores)
    remarks = ["scored " + ", ".join(f"{text}={score:g}" for score, text in scored)] * bool(scored)
    return Column(name, values, remarks + left_out)


def _advice(cell: Any, answers: list[str], beside_numbers: bool, rival_scales: bool) -> str:
    if cell == UNCOMPUTED:
        return "cannot be read; open the workbook in Excel or LibreOffice, and save it"
    if rival_scales:
        return "has different scores in two lists of levels; test this column on its own"
    if not beside_numbers and all(
        re.fullmatch(r"[^\w\s]?\s?\d[\d.,:/-]* ?\S*", answer) for answer in answers
    ):
        return "is not a number as it stands; remove any unit, or give --levels 'a,b' in order"
    if not beside_numbers:
        listed = ", ".join(map(shown, answers[:12])) + ", ..." * (len(answers) > 12)
        return (
            f"is not a number. The answers are {listed}. Give them all from lowest to highest, "
            "as in --levels 'Never,Sometimes,Often'"
        )
    text = str(cell).strip()[:40]
    return (
        f"is not a number like the others. Correct or remove it, or add --missing {text!r} to "
        f"leave it out, or --levels {text + '=0'!r} to give it a score"
    )
