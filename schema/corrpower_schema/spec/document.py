"""A spec as plain data that knows its lines, and its way from and to text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import yaml

from corrpower_schema.errors import InputError, Place, Problem
from corrpower_schema.spec.fields import canonical, canonical_keys
from corrpower_schema.spec.syntax import NUMBERS, Lines, Reader, check_size, syntax_problem

# JSON escapes a character beyond U+FFFF as two halves, which YAML refuses.
_HALVES = re.compile(rb"(?i)(?<!\\)\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})")


@dataclass(frozen=True)
class Document:
    data: Any
    written: Any = None
    """As it was read from text, before anything was filled in."""
    lines: Lines = field(default_factory=dict)

    @contextmanager
    def locating(self, *overridden: str) -> Iterator[None]:
        """Adds line numbers to the input errors raised inside, but not for overridden keys."""
        try:
            yield
        except InputError as error:
            located = (
                p if p.path in overridden else replace(p, line=self._line_of(p.place))
                for p in error.problems
            )
            raise type(error)(sorted(located, key=lambda problem: problem.line or 0)) from None

    @contextmanager
    def overridden(self, **overrides: object) -> Iterator[dict[str, Any]]:
        """The spec's keys, with the overrides that are not None, and `locating` for the rest."""
        given = {key: value for key, value in overrides.items() if value is not None}
        with self.locating(*given):
            yield canonical_keys(self.data) | given

    def _line_of(self, place: Place) -> int | None:
        node, line = self.written, None
        for step in place:
            if isinstance(node, dict) and (keys := [k for k in node if canonical(k) == step]):
                step = keys[-1]
            elif not (isinstance(node, list) and isinstance(step, int) and step < len(node)):
                if step == 0:  # one value stands for a list of one
                    continue
                break
            line = self.lines.get(id(node), {}).get(step, line)
            node = node[step]
        return line


def read_document(text: bytes, max_bytes: int) -> Document:
    """YAML 1.2 or JSON."""
    check_size(len(text), max_bytes)
    joined = _HALVES.sub(
        lambda m: rb"\U%08x" % ord(bytes.fromhex((m[1] + m[2]).decode()).decode("utf-16-be")), text
    )
    reader = Reader(yaml.CBaseLoader(joined), max_bytes)
    try:
        return Document(data := reader.document(), data, reader.lines)
    except yaml.MarkedYAMLError as error:
        lines = text.decode(errors="replace").replace("\0", "").splitlines()
        raise InputError([syntax_problem(error, lines, reader.brackets)]) from None
    except yaml.reader.ReaderError as error:
        cause = f"not readable as text at position {error.position}; save the spec as UTF-8"
        raise InputError([Problem(cause)]) from None


class _Writer(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


# So that a text such as 1e4, which is no number in YAML 1.1, gets quoted.
for _number in NUMBERS:
    _Writer.add_implicit_resolver("tag:yaml.org,2002:float", _number, list("+-.0123456789"))


def write_document(data: object) -> str:
    options: dict[str, Any] = {
        "default_flow_style": None,
        "sort_keys": False,
        "allow_unicode": True,
    }
    return str(yaml.dump(data, Dumper=_Writer, width=96, **options))
