"""The small parts from which sentences about a study are built."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class Term(NamedTuple):
    """How prose speaks of one option of a scenario. Both functions take the option's value."""

    subject: str
    """What "was" follows, as in "the reliability"."""
    value: Callable[[Any], str]
    meaning: Callable[[Any], Iterable[str]] = lambda _: ()
    """Sentences that define it."""
    unset: str = "none"


def listed(phrases: Iterable[str], last: str = "and") -> str:
    """With semicolons if the phrases have commas of their own."""
    *most, final = items = list(phrases)
    if most and any(re.search(", | and ", re.sub(r"\([^()]*\)", "", item)) for item in items):
        return f"{'; '.join(most)}; {last} {final}"
    return f"{', '.join(most)} {last} {final}" if most else final


def capitalized(text: str) -> str:
    """Leaves the other letters as they are."""
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def figure(value: float) -> str:
    return f"{value:,.10g}"


def percent(share: float) -> str:
    return f"{figure(100 * share)}%"


def plain(level: object) -> str:
    """A level that has no words of its own."""
    return "none" if level is None else figure(level) if isinstance(level, float) else str(level)
