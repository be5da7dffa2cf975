"""Help on a spec's keys, from the declarations of the study, the models and the tests."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from corrpower_schema.spec.fields import Section, describe
from corrpower_schema.spec.top_level import StudySpec
from corrpower_worker.catalog import catalog


class Key(NamedTuple):
    name: str
    meaning: str
    choices: tuple[str, ...]
    default: str | None


class Topic(NamedTuple):
    summary: str
    keys: list[Key]


@cache
def topics() -> tuple[Topic, dict[str, Topic], dict[str, Topic]]:
    """The study's, each model's and each test's."""
    known = catalog()
    return (
        topic(StudySpec),
        {name: topic(model) for name, model in known.models.items()},
        {name: topic(test) for name, test in known.tests.items()},
    )


@cache
def topic(section: type[Section]) -> Topic:
    schema = section.model_json_schema()
    # A class's own keys come before those that it shares with others.
    notes: dict[str, str] = {}
    for own in section.__mro__:
        if issubclass(own, Section):
            notes |= {name: notes.get(name) or note for name, note in _notes(own).items()}
    keys = []
    for name in dict.fromkeys([*notes, *section.model_fields]):
        if field := section.model_fields.get(name):
            described = schema["properties"][key := field.alias or name]
            default = described.get("default")
            keys.append(
                Key(
                    key,
                    field.description or notes.get(name, ""),
                    tuple(_choices(described)),
                    None if default is None or isinstance(default, dict) else describe(default),
                )
            )
    return Topic(schema.get("description", "").partition("\n\n")[0], keys)


@cache
def _notes(section: type[Section]) -> dict[str, str]:
    """The string under each field. Pydantic can read them, but would in every process."""
    try:
        definition: Any = ast.parse(textwrap.dedent(inspect.getsource(section))).body[0]
    except OSError:  # a plug-in that has come without its source
        return {}
    notes = {}
    for statement, following in pairwise([*definition.body, None]):
        match statement, following:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(ast.Constant(str(note))):
                notes[name] = note
            case ast.AnnAssign(target=ast.Name(id=name)), _:
                notes[name] = ""
    return notes


def _choices(described: dict[str, Any]) -> Iterator[str]:
    yield from described.get("enum", ())
    for option in described.get("anyOf", ()):
        yield from _choices(option)
