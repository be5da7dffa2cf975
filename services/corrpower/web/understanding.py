"""What a spec was understood to ask for, in words. This runs in a lane."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from corrpower.aggregator.design import FIRST
from corrpower.analysis.grid import Grid
from corrpower.analysis.naming import scenario_names
from corrpower.operations.local import Studies
from corrpower.presentation.mechanisms import block_paragraphs
from corrpower.presentation.progress_bar import duration
from corrpower_schema.errors import InputError
from corrpower_schema.spec.declarations import TestDeclaration
from corrpower_schema.spec.document import Document, write_document


class Understood(NamedTuple):
    spec: dict[str, Any]
    tests: list[str]
    scenarios: list[tuple[str, float | None]]
    """Each one's name, and the Pearson correlation of its population."""
    paragraphs: list[str]


def _named(test: TestDeclaration, label: str) -> str:
    """A label that is more than the name tells apart the variants of one test."""
    return test.full_name() + ("" if label == test.name else f" [{label}]")


def of_document(studies: Studies, document: Document) -> tuple[Understood, str]:
    """With the CPU time that it will take."""
    study, plan = studies.prepare(document)
    correlations = {cell.scenario_key: cell.population_r for cell in study.cells}
    names = scenario_names([{"model": s.model, **s.factors()} for s in study.scenarios.values()])
    spec = study.spec.model_dump(exclude_none=True)
    understood = Understood(
        spec,
        [_named(own.test, own.label) for own in study.tests],
        [(name, correlations[key]) for name, key in zip(names, study.scenarios, strict=True)],
        list(filter(None, block_paragraphs(spec["scenarios"], studies.catalog))),
    )
    return understood, duration(plan.seconds)


def of_study(studies: Studies, study_id: str) -> tuple[Understood, str]:
    """With its spec as text. That is not checked again, since the rules may have changed."""
    data = studies.snapshot(study_id, {"alpha": FIRST}, ())

    def tests() -> Iterator[str]:
        for own in data.tests:
            try:
                yield _named(studies.catalog.test(own.entry), own.label)
            except InputError:  # a plug-in that is not installed here
                yield own.label

    correlations = {cell.scenario: cell.population_r for cell in data.cells}
    understood = Understood(
        data.spec,
        list(tests()),
        [(name, correlations[number]) for number, name in Grid(data).names.items()],
        list(filter(None, block_paragraphs(data.spec["scenarios"], studies.catalog))),
    )
    return understood, write_document(data.spec)


def spec_text(studies: Studies, study_id: str) -> str:
    return write_document(studies.snapshot(study_id, {"cell": 0}, ()).spec)
