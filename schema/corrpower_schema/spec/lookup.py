"""Looks up the tests and scenario models that a spec names."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from corrpower_schema.errors import InputError
from corrpower_schema.spec.declarations import ScenarioDeclaration, TestDeclaration
from corrpower_schema.spec.fields import (
    Section,
    Text,
    as_list,
    canonical,
    canonical_keys,
    match_name,
)


class _Label(Section):
    label: Text | None


T_co = TypeVar("T_co", bound=TestDeclaration, covariant=True)
S_co = TypeVar("S_co", bound=ScenarioDeclaration, covariant=True)


@dataclass(frozen=True)
class Catalog(Generic[T_co, S_co]):
    """The tests and scenario models that a spec may name."""

    tests: Mapping[str, type[T_co]]
    models: Mapping[str, type[S_co]]
    code: Mapping[type, str] = field(default_factory=dict)
    """A digest of each plug-in's source. The engine version does that for the built-in ones."""

    def plugins(self) -> dict[str, str]:
        """The digests of all plug-ins, under the names that `code_of` gives."""
        kinds: dict[str, type] = {f"test {name}": kind for name, kind in self.tests.items()}
        kinds |= {f"model {name}": kind for name, kind in self.models.items()}
        return {name: self.code[kind] for name, kind in kinds.items() if kind in self.code}

    def code_of(
        self, tests: Iterable[TestDeclaration], scenarios: Iterable[ScenarioDeclaration] = ()
    ) -> dict[str, str]:
        """The digests of the plug-ins among these, under names such as "test spread"."""
        found = {f"model {s.model}": self.code.get(type(s)) for s in scenarios}
        for test in tests:
            found |= {f"test {test.name}": self.code.get(type(test)), **self.code_of(test.parts)}
        return {name: code for name, code in found.items() if code}

    def test(self, entry: object) -> T_co:
        options = canonical_keys({"name": entry} if isinstance(entry, str) else entry)
        name = match_name(options.pop("name", None), self.tests, "test")
        return self.tests[name].parse(options, context=self)

    def labelled_tests(self, entry: object) -> list[tuple[T_co, str | None]]:
        """An entry of a spec, which may have a label, and makes a test for each `interval`."""
        options = canonical_keys({"name": entry} if isinstance(entry, str) else entry)
        label = _Label.parse({"label": options.pop("label", None)}).label
        if len(intervals := as_list(options.get("interval"))) == 1 and None in intervals:
            return [(self.test(options), label)]
        if not intervals:
            raise InputError("the list is empty", "interval")
        return [
            (
                self.test(options | {"interval": interval}),
                f"{label} ({canonical(interval)})" if label and len(intervals) > 1 else label,
            )
            for interval in intervals[:10]
        ]

    def typical(self, name: str) -> T_co:
        """The test with example values for its required options."""
        return self.test({"name": name, **self.tests[name].example})

    def scenario(self, entry: object) -> S_co:
        options = canonical_keys(entry)
        model = match_name(options.pop("model", None), self.models, "model", "model")
        return self.models[model].parse(options)


AnyCatalog = Catalog[TestDeclaration, ScenarioDeclaration]
