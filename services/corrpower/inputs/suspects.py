"""Numbers that are no observations: rows of totals or means, and codes for missing values."""

import itertools
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corrpower.inputs.values import Cells, Column, is_number, word
from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import shown

_LAST_ROWS = 12
_SURE = re.compile(
    r"(grand |sub-? ?)?(totals?|totaal|totale|sum|summe|somme|suma|gesamt|means?|mittelwert"
    r"|moyenne)\W*"
)
# These may as well be a rating, a sex, a state or a name.
_POSSIBLE = re.compile(
    r"(average|avg|median|media|overall|all|m|n|sd|se|sem|std?\.? ?(dev\w*)?|standard deviation"
    r"|var|variance|min|minimum|max|maximum|count)\W*"
)


def refuse_summaries(columns: Sequence[Column], labels: Sequence[Any], lines: list[int]) -> None:
    """A summary shows by its label, or by values that follow from the rows above it."""
    words = list(map(word, labels))
    counts, last = Counter(words), len(words) - _LAST_ROWS
    numbered = sum(n for text, n in counts.items() if is_number(text)) > 0.6 * len(words)
    sure = {
        t for t, n in counts.items() if _SURE.fullmatch(t) and (n == 1 or numbered or "sub" in t)
    }
    possible = {t for t, n in counts.items() if n == 1 and _POSSIBLE.fullmatch(t)}
    for row, text in enumerate(words):
        if not (text in sure or text in possible or row >= max(last, 3)):
            continue
        filled = [column.values for column in columns if not np.isnan(column.values[row])]
        found = text in sure or (text in possible and numbered)
        if not found and row >= 3:
            spaced = lines[row] - lines[row - 1] > max(np.diff(lines[max(row - 20, 0) : row]))
            apart = bool(spaced) or (numbered and not is_number(text))
            signs = [_follows(v[row], v[:row], text in possible, apart) for v in filled]
            found = all(signs) and 2 in signs
        if found and filled:
            raise InputError(
                f"line {lines[row]} is a summary of the other rows, such as their total or mean, "
                "and not a case; remove it, and any others like it"
            )


def _follows(value: float, above: Any, labelled: bool, apart: bool) -> int:
    """0 if the value is no statistic of those above, 1 if it may be by chance, and else 2."""
    if len(above := above[~np.isnan(above)]) < 3:
        return 0
    digits = len(np.format_float_positional(value, 10, trim="-").partition(".")[2])
    with np.errstate(all="ignore"):

        def near(*statistics: Any) -> bool:
            return any(abs(value - s) <= 0.501 * 10.0**-digits for s in statistics)

        total, centre = near(above.sum()), near(above.mean(), above.std(ddof=1), above.std())
        if labelled:
            return 2 * (
                total or centre or near(np.median(above), min(above), max(above), len(above))
            )
        finer = digits > 0 and np.array_equal(above, above.round(digits - 1))
        exact = abs(value - above.sum()) < 1e-9 * abs(value)
        large = exact and len(set(above)) > 4 and abs(value) > 3 * abs(above).max()
    return (total or centre) * (1 + bool(apart or large or (centre and finer)))


def refuse_codes(
    columns: Sequence[Column], cells: Cells, labels: Mapping[str, Mapping[Any, str]]
) -> None:
    for column in columns:
        own = labels.get(column.name, {})
        code = _missing_code(column.values)
        if code is None and not column.categorical:
            code = _labelled_code(column.values, own)
        if code is not None:
            label = f", labelled {shown(own[code])}," if code in own else ""
            raise InputError(
                f"{cells.place(int(np.argmax(column.values == code)))}, column "
                f"{shown(column.name)}: {code:.0f}{label} lies far from the other values. If it "
                f"means missing, add --missing {code:.0f}; if it is real, add --missing ''"
            )


def _labelled_code(values: NDArray[np.float64], labels: Mapping[Any, str]) -> float | None:
    """A labelled value such as -1, 8 or 99 that a gap parts from the scale, as "don't know" is."""
    if not (codes := {v for v in labels if re.fullmatch(r"-\d+|[789]+", word(v))}):
        return None
    seen = set(values[~np.isnan(values)].tolist())
    every = seen | {value for value in labels if is_number(value)}
    if not (scale := every - codes):
        return None
    low, high = min(scale), max(scale)
    while high + 1 in every:
        high += 1
    # In a scale from -3 to 3 with labelled ends, -3 is no code.
    return min((c for c in codes & seen if c > high or (c < 0 <= low and -c != high)), default=None)


def _missing_code(values: NDArray[np.float64]) -> float | None:
    """A whole number far outside all the rest that is repeated or all nines."""
    unique, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    # Codes come in families, such as -99, -98 and 999, that would hide each other.
    for low, high in itertools.product(range(4), range(len(unique), len(unique) - 4, -1)):
        if high - low < 2 or counts[low:high].sum() < max(4, counts.sum() / 4):
            continue
        least, most, suspects = float(unique[low]), float(unique[high - 1]), []
        for place in (*range(low), *range(high, len(unique))):
            value, repeated = float(unique[place]), counts[place] > 1
            gap, span = max(least - value, value - most), most - least
            nines = value.is_integer() and set(f"{abs(value):.0f}") == {"9"}
            if value == 9:  # after a rating scale; among counts it is just a count
                far = repeated and least >= 1 and gap >= max(span, 4)
            elif nines:
                far = gap > 1.5 * span or value < 0 <= least
            else:
                far = gap > 5 * span and (gap > 30 or value < 0 <= least)
            if not far:
                break
            suspects += [value] * bool(nines or (repeated and value and value.is_integer()))
        else:
            if suspects:
                return suspects[0]
    return None
