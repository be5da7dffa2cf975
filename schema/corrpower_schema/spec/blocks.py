"""A block of a spec: one model, whose lists are factors to be crossed."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from operator import getitem
from typing import Any

from corrpower_schema.errors import InputError, Problem
from corrpower_schema.settings import Limits
from corrpower_schema.spec.declarations import ScenarioDeclaration
from corrpower_schema.spec.fields import as_list, canonical, canonical_keys, digest, shown
from corrpower_schema.spec.lookup import AnyCatalog

Block = dict[tuple[str, ...], list[Any]]
"""The levels of each factor, by its place in the block."""

NESTED_FACTORS = {"formulas": "parameters"}
"""For a model, the key under which each name is a factor of its own."""


def _nested(values: Iterable[tuple[tuple[str, ...], Any]]) -> dict[str, Any]:
    entry: dict[str, Any] = {}
    for (*within, key), value in values:
        (entry.setdefault(within[0], {}) if within else entry)[key] = value
    return entry


def scenario_at(block: Block, choice: Sequence[int], catalog: AnyCatalog) -> ScenarioDeclaration:
    """With the chosen level of each factor."""
    with _placing(block, choice):
        levels = zip(block.items(), choice, strict=True)
        return catalog.scenario(_nested((place, own[index]) for (place, own), index in levels))


@contextmanager
def _placing(block: Block, choice: Sequence[int]) -> Iterator[None]:
    """Places a mistake at the level that was chosen."""

    def placed(problem: Problem) -> Problem:
        for (place, levels), index in zip(block.items(), choice, strict=True):
            if len(levels) > 1 and problem.place[: len(place)] == place:
                return replace(problem, place=(*place, index, *problem.place[len(place) :]))
        return problem

    try:
        yield
    except InputError as error:
        raise InputError(map(placed, error.problems)) from None


def factor_levels(block: object) -> Block:
    given, levels = canonical_keys(block), Block()
    nested = NESTED_FACTORS.get(canonical(next(iter(as_list(given.get("model"))), None)))
    for key, value in given.items():
        if key == nested and isinstance(value, Mapping):
            try:
                levels |= {(key, name): as_list(own) for name, own in canonical_keys(value).items()}
            except InputError as error:
                raise error.within(key) from None
        else:
            levels[key,] = as_list(value)
    for place, values in levels.items():
        if not values:
            raise InputError("the list is empty", *place)
    if len(levels.get(("model",), ())) != 1:
        raise InputError("each scenario block needs exactly one `model`", "model")
    if len(levels.get(("label",), ())) > 1:
        raise InputError("a block has one label, to which its factors' levels are added", "label")
    return levels


def choices(block: Block) -> Iterator[Sequence[int]]:
    return itertools.product(*(range(len(levels)) for levels in block.values()))


def expand(
    block: Block, catalog: AnyCatalog, calibrated: Iterator[int], limits: Limits
) -> Iterator[ScenarioDeclaration]:
    for choice in choices(block):
        scenario = scenario_at(block, choice, catalog)
        if scenario.calibrated and next(calibrated) > limits.max_calibrated:
            raise InputError(
                f"more than the limit of {limits.max_calibrated:,} scenarios have options, margins "
                "or formulas that need numerical calibration"
            )
        with _placing(block, choice):
            scenario.check()
        yield scenario


def canonical_block(block: Block, scenarios: Sequence[ScenarioDeclaration]) -> dict[str, Any]:
    """The block with each level as it was understood, read off the scenarios that it gave."""
    understood: dict[tuple[str, ...], Any] = {("model",): scenarios[0].model}
    stride = len(scenarios)
    for place, levels in block.items():
        stride //= len(levels)
        if place != ("model",):
            holders = scenarios[: stride * len(levels) : stride]
            own: list[Any] = [reduce(getitem, place, s.model_dump(mode="json")) for s in holders]
            understood[place] = own if len(own) > 1 or isinstance(own[0], list) else own[0]
    return _nested(understood.items())


def check_labels(block: Sequence[ScenarioDeclaration], labels: dict[str, str | None]) -> None:
    """A scenario written twice counts once, which must not lose a label."""
    for scenario in block:
        label = scenario.entry().get("label")
        if label not in (None, first := labels.setdefault(digest(scenario.identity()), label)):
            earlier = f"as {shown(first)}" if first else "without a label"
            raise InputError(f"an earlier block has one of these scenarios {earlier}", "label")
