"""Reads the YAML or JSON text of a spec, within limits, and finds the line of a mistake."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from corrpower_schema.errors import InputError, Place, Problem, TooLargeError
from corrpower_schema.spec.fields import DOTTED_THOUSANDS, canonical, canonical_keys, shown

MAX_DEPTH = 16
_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {_TAG + t for t in ("map", "seq", "str", "int", "float", "bool", "null", "merge")}


@dataclass(frozen=True)
class Document:
    """A spec as plain data, with its syntax tree if it came from text."""

    data: Any
    root: Node | None = None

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
            raise type(error)(located) from None

    @contextmanager
    def overridden(self, **overrides: object) -> Iterator[dict[str, Any]]:
        """The spec's keys, with the overrides that are not None, and `locating` for the rest."""
        given = {key: value for key, value in overrides.items() if value is not None}
        with self.locating(*given):
            yield canonical_keys(self.data) | given

    def _line_of(self, place: Place) -> int | None:
        node, line = self.root, None
        for step in place:
            if isinstance(node, SequenceNode) and isinstance(step, int) and step < len(node.value):
                marked = node = node.value[step]
            elif isinstance(node, MappingNode) and (
                pairs := [pair for pair in node.value if canonical(pair[0].value) == step]
            ):
                marked, node = pairs[-1]
            else:
                break
            line = marked.start_mark.line + 1
        return line


def check_size(size: int, max_bytes: int, what: str = "the spec") -> None:
    if size > max_bytes:
        raise TooLargeError(f"{what} is larger than the limit of {max_bytes:,} bytes")


def read_document(text: bytes, max_bytes: int) -> Document:
    check_size(len(text), max_bytes)
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH
    try:
        with warnings.catch_warnings(action="ignore"):
            root = yaml.compose(text)
            if root is None:
                raise InputError("the spec is empty")
            _inspect(root, {}, 0, max_bytes)
            return Document(yaml.constructor.construct_document(root), root)
    except MaxDepthExceededError:
        raise InputError(f"the spec is nested more than {MAX_DEPTH} levels deep") from None
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        cause = ", ".join(filter(None, [error.context, error.problem]))
        cause += "; indent with spaces, not tabs" * ("'\\t'" in cause)
        raise InputError([Problem(f"not valid YAML or JSON: {cause}", (), mark.line + 1)]) from None
    except ReaderError as error:
        raise InputError(
            f"not readable as text at position {error.position}; save the spec as UTF-8"
        ) from None
    except InputError:
        raise
    except (YAMLError, ValueError, LookupError, AssertionError) as error:
        raise InputError(f"not valid YAML or JSON: {str(error)[:200]}") from None


def _inspect(node: Node, sizes: dict[int, int], depth: int, max_bytes: int) -> int:
    """The size of `node` with its aliases expanded, found without expanding them."""
    if id(node) in sizes:
        return sizes[id(node)]
    if depth > MAX_DEPTH:
        raise _at(node, "an alias refers to itself")
    if isinstance(node, ScalarNode):
        # A date stays text, and so does a number that only its field can interpret.
        if node.tag in (_TAG + "timestamp", _TAG + "value") or DOTTED_THOUSANDS.fullmatch(
            node.value
        ):
            node.tag = _TAG + "str"
        # JSON escapes a character beyond U+FFFF as two halves, which YAML leaves apart.
        node.value = node.value.encode("utf-16", "surrogatepass").decode("utf-16")
        size = len(node.value) + 1
    else:
        children = _mapping_children(node) if isinstance(node, MappingNode) else node.value
        size = 1 + sum(_inspect(child, sizes, depth + 1, max_bytes) for child in children)
    if node.tag not in _PLAIN_TAGS:
        raise _at(node, f"the YAML tag {shown(node.tag)} is not allowed")
    check_size(size, max_bytes, "the spec, with its YAML aliases expanded,")
    sizes[id(node)] = size
    return size


def _mapping_children(node: MappingNode) -> Iterator[Node]:
    seen = set()
    for key, value in node.value:
        if not isinstance(key, ScalarNode):
            raise _at(key, "a key must be a name")
        if key.value in seen:
            raise _at(key, f"the key {shown(key.value)} is given twice")
        seen.add(key.value)
        yield from (key, value)


def _at(node: Node, message: str) -> InputError:
    return InputError([Problem(message, line=node.start_mark.line + 1)])
