"""Names and filters of results, as they are typed in a command or an address."""

import re
from collections.abc import Sequence

from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import shown


def read_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def read_filters(texts: Sequence[str]) -> dict[str, list[str]]:
    """From `column=a,b`. A comma within brackets belongs to its value."""
    where: dict[str, list[str]] = {}
    for text in texts:
        column, found, values = text.partition("=")
        if not found:
            raise InputError(f"write a filter as column=value, not {shown(text)}")
        where.setdefault(column, []).extend(re.split(r",(?![^(]*\)| \w+=)", values))
    return where
