"""Builds plain data from libyaml's events, within limits, and words a mistake in the syntax."""

import re
from collections.abc import Sequence
from typing import Any

import yaml

from corrpower_schema.errors import InputError, Problem, TooLargeError
from corrpower_schema.spec.fields import DOTTED_THOUSANDS, shown

MAX_DEPTH = 16
_DECIMAL = re.compile(r"[-+]?(\d[\d_]*\.?[\d_]*|\.\d[\d_]*)([eE][-+]?\d+)?\Z", re.ASCII)
_OTHER_BASE = re.compile(r"(0x[0-9a-fA-F]+|0o[0-7]+)\Z")
NUMBERS = _DECIMAL, _OTHER_BASE

Lines = dict[int, dict[Any, int]]
"""By the id of a list or dict, then by index or key: the line, if it is not its parent's."""

TOO_DEEP = f"the spec is nested more than {MAX_DEPTH} levels deep"
_WORDS = {
    spelling(word): value
    for word, value in {"": None, "~": None, "null": None, "true": True, "false": False}.items()
    for spelling in (str, str.upper, str.title)
}
_TAGS = {None, "!", *(f"tag:yaml.org,2002:{t}" for t in ("map", "seq", "str", "int", "float"))}
_TIGHT_COLON = re.compile(r"[ -]*([A-Za-z_][\w-]+):([^\s/\\]\S*)")


def check_size(size: int, max_bytes: int, what: str = "the spec") -> None:
    if size > max_bytes:
        raise TooLargeError(f"{what} is larger than the limit of {max_bytes:,} bytes")


class Reader:
    def __init__(self, parser: Any, max_bytes: int) -> None:
        self._next, self._max_bytes = parser.get_event, max_bytes
        self._anchors: dict[str, tuple[Any, int] | None] = {}
        self._size = 0
        """So far, with aliases counted as what they stand for."""
        self.lines: Lines = {}
        self.brackets: list[Any] = []
        """The events of the lists and mappings in brackets that are still open."""

    def document(self) -> Any:
        self._next()
        if isinstance(self._next(), yaml.StreamEndEvent):
            raise InputError("the spec is empty")
        data, _ = self._value(self._next(), 0, 0), self._next()
        if not isinstance(event := self._next(), yaml.StreamEndEvent):
            raise _at(event, "a second document starts here; a spec is one")
        return data

    def _value(self, event: Any, depth: int, line: int) -> Any:
        if type(event) is yaml.AliasEvent:
            return self._aliased(event)
        if event.tag not in _TAGS:
            raise _at(event, f"the YAML tag {shown(event.tag)} is not allowed")
        before = self._size
        if event.anchor:
            self._anchors[event.anchor] = None
        if type(event) is yaml.ScalarEvent:
            self._size += len(event.value) + 1
            quoted = event.style or (event.tag or "").endswith("str")
            value = event.value if quoted else _scalar(event.value)
        elif depth >= MAX_DEPTH:
            raise _at(event, TOO_DEEP)
        else:
            self._size += 1
            self.brackets += [event] * event.flow_style
            read = self._list if type(event) is yaml.SequenceStartEvent else self._mapping
            value = read(depth + 1, line)
            if event.flow_style:
                self.brackets.pop()
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - before
        return value

    def _aliased(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise _at(
                event, f"no anchor is named {shown(event.anchor)}; quote a text that starts with *"
            )
        if (found := self._anchors[event.anchor]) is None:
            raise _at(event, "an alias refers to itself")
        self._size += found[1]
        check_size(self._size, self._max_bytes, "the spec, with its YAML aliases expanded,")
        return found[0]

    def _list(self, depth: int, line: int) -> list[Any]:
        items: list[Any] = []
        previous: Any = None
        spaced, doubtful = False, None
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            start = event.start_mark
            if (own := start.line + 1) != line:
                self.lines.setdefault(id(items), {})[len(items)] = own
            items.append(item := self._value(event, depth, own))
            if type(item) is str and not event.anchor:
                _refuse_tight_colon(event)
            if previous and previous.end_mark.line == start.line:
                gap = start.column - previous.end_mark.column
                spaced |= gap > 1
                if gap == 1 and type(item) is type(items[-2]) is int and not event.anchor:
                    doubtful = doubtful or _one_number(previous, event)
            previous = event if type(event) is yaml.ScalarEvent else None
        if doubtful and spaced:
            raise doubtful
        return items

    def _mapping(self, depth: int, line: int) -> dict[Any, Any]:
        pairs: dict[Any, Any] = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            own = event.start_mark.line + 1
            if type(event) is not yaml.ScalarEvent:
                raise _at(event, "a key must be a name")
            _refuse_tight_colon(event)
            if (key := event.value) in pairs:
                raise _at(event, f"the key {shown(key)} is given twice")
            if own != line:
                self.lines.setdefault(id(pairs), {})[key] = own
            self._size += len(key) + 1
            pairs[key] = self._value(self._next(), depth, own)
        merged = pairs.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            if not isinstance(other, dict):
                raise _at(event, "`<<` takes `key: value` pairs, or a list of them")
            # Merged keys come first, and the order of a block's keys is that of its cells.
            joined = other | pairs
            pairs.clear()
            pairs |= joined
        return pairs


def _scalar(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    # A date stays text, and so does a number that only its field can interpret.
    if len(text) > 400 or DOTTED_THOUSANDS.fullmatch(text):
        return text
    if _DECIMAL.match(text):
        plain = text.replace("_", "")
        return int(plain) if plain.lstrip("+-").isdigit() else float(plain)
    if _OTHER_BASE.match(text):
        return int(text, 0)
    return float(text.replace(".", "")) if text.lower().lstrip("+-") in (".inf", ".nan") else text


def _one_number(first: Any, second: Any) -> InputError | None:
    """Two whole numbers with a bare comma between them may be one, as 5,500 or 0,3 are."""
    left, right = first.value, second.value
    if not (right.isdigit() and ((len(left) <= 3 and len(right) == 3) or left.lstrip("-") == "0")):
        return None
    one = f"{left}.{right}" if left.lstrip("-") == "0" else left + right
    doubt = _at(
        first, f"{left},{right} is ambiguous; write {one}, or {left}, {right} for two values"
    )
    if len(right) > 1 and right.startswith("0"):
        raise doubt
    return doubt


def _refuse_tight_colon(event: Any) -> None:
    if not event.style and (found := _TIGHT_COLON.match(event.value)):
        raise _at(event, _space_after(found))


def _space_after(found: re.Match[str]) -> str:
    return f"put a space after the colon: {found[1][:40]}: {found[2][:40]}"


def syntax_problem(error: Any, lines: Sequence[str], brackets: Sequence[Any]) -> Problem:
    """A parser stumbles only some way after a slip, so this looks back for it."""
    stumbled = error.problem_mark.line
    began = error.context_mark.line if error.context_mark else stumbled

    def indent(number: int) -> int:
        return len(lines[number]) - len(lines[number].lstrip()) if number < len(lines) else 0

    if "nesting" in error.problem:
        return Problem(TOO_DEEP, line=stumbled + 1)
    if "quoted scalar" in (error.context or "") and "escape" not in error.problem:
        return Problem("a quotation mark is never closed", line=began + 1)
    for opening in reversed(brackets):
        if (line := opening.start_mark.line) < stumbled and indent(stumbled) <= indent(line):
            pair = "[]" if type(opening) is yaml.SequenceStartEvent else "{}"
            return Problem(f"a {pair[0]} is never closed; add the {pair[1]}", line=line + 1)
    filled = [n for n in range(min(stumbled + 1, len(lines))) if lines[n].partition("#")[0].strip()]
    for number in filled[-2:]:
        if "\N{NO-BREAK SPACE}" in lines[number]:
            return Problem("this line has a no-break space; type it again", line=number + 1)
        if lines[number].startswith("```"):
            return Problem("remove the ``` lines around the spec", line=number + 1)
        if found := _TIGHT_COLON.match(lines[number].lstrip("\ufeff")):
            return Problem(_space_after(found), line=number + 1)
    if "simple key" in (error.context or ""):
        return Problem("expected `key: value`; start a remark with #", line=began + 1)
    if stumbled < len(lines) and "\t" in lines[stumbled][: indent(stumbled)] and not brackets:
        return Problem("indent with spaces, not tabs", line=stumbled + 1)
    if "mapping values" in error.problem:
        cause = (
            "a colon is out of place: check the indentation, and quote a text that holds a colon"
        )
    elif "block" in (error.context or ""):
        cause = "this does not line up with the lines above, or a bracket or quote is left over"
    else:
        cause = f"not valid YAML or JSON: {error.problem}"
    return Problem(cause, line=min(stumbled + 1, len(lines)))


def _at(event: Any, message: str) -> InputError:
    return InputError([Problem(message, line=event.start_mark.line + 1)])
