"""A block of a spec: one model, whose lists are factors to be crossed."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from corrpower_schema.errors import InputError
from corrpower_schema.settings import Limits
from corrpower_schema.spec.declarations import AnyCatalog, ScenarioDeclaration
from corrpower_schema.spec.fields import as_list, canonical_keys, digest, shown

Block = dict[str, list[Any]]


def scenario_at(block: Block, choice: Sequence[int], catalog: AnyCatalog) -> ScenarioDeclaration:
    """With the chosen level of each factor. A mistake is placed at that level."""
    chosen = dict(zip(block, choice, strict=True))
    try:
        return catalog.scenario({key: block[key][index] for key, index in chosen.items()})
    except InputError as error:
        raise InputError(
            replace(p, place=(key, chosen[key], *p.place[1:]))
            if p.place and len(block.get(key := str(p.place[0]), ())) > 1
            else p
            for p in error.problems
        ) from None


def factor_levels(block: object) -> Block:
    levels = {key: as_list(value) for key, value in canonical_keys(block).items()}
    for key, values in levels.items():
        if not values:
            raise InputError("the list is empty", key)
    if len(levels.get("model", ())) != 1:
        raise InputError("each scenario block needs exactly one `model`", "model")
    if len(levels.get("label", ())) > 1:
        raise InputError("a block has one label, to which its factors' levels are added", "label")
    return levels


def expand(
    block: Block, catalog: AnyCatalog, calibrated: Iterator[int], limits: Limits
) -> Iterator[ScenarioDeclaration]:
    for choice in itertools.product(*(range(len(levels)) for levels in block.values())):
        scenario = scenario_at(block, choice, catalog)
        if scenario.calibrated and next(calibrated) > limits.max_calibrated:
            raise InputError(
                f"more than the limit of {limits.max_calibrated:,} scenarios have options, margins "
                "or formulas that need numerical calibration"
            )
        scenario.check()
        yield scenario


def canonical_block(block: Block, scenarios: Sequence[ScenarioDeclaration]) -> dict[str, Any]:
    """The block with each level as it was understood, read off the scenarios that it gave."""
    canonical: dict[str, Any] = {"model": scenarios[0].model}
    stride = len(scenarios)
    for key, levels in block.items():
        stride //= len(levels)
        if key != "model":
            holders = scenarios[: stride * len(levels) : stride]
            values = [s.model_dump(mode="json", include={key})[key] for s in holders]
            canonical[key] = values if len(values) > 1 or isinstance(values[0], list) else values[0]
    return canonical


def check_labels(block: Sequence[ScenarioDeclaration], labels: dict[str, str | None]) -> None:
    """A scenario written twice counts once, which must not lose a label."""
    for scenario in block:
        label = scenario.entry().get("label")
        if label not in (None, first := labels.setdefault(digest(scenario.identity()), label)):
            earlier = f"as {shown(first)}" if first else "without a label"
            raise InputError(f"an earlier block has one of these scenarios {earlier}", "label")
