"""How a study's data were generated, in words: each block of the design as it was crossed."""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from corrpower.aggregator.snapshot import Snapshot
from corrpower_schema.errors import InputError
from corrpower_schema.spec.blocks import choices, factor_levels, scenario_at
from corrpower_schema.spec.declarations import ScenarioDeclaration
from corrpower_schema.spec.fields import as_list, describe, digest
from corrpower_schema.spec.lookup import AnyCatalog
from corrpower_schema.spec.phrases import capitalized, counted, listed, plain

Block = dict[str, Any]
_STEPS = ("range_restriction", "reliability", "floor", "ceiling", "likert")


def design_paragraphs(data: Snapshot, catalog: AnyCatalog) -> Iterator[str]:
    blocks, shown = data.spec["scenarios"], _shown_scenarios(data, catalog)
    whole = [_scenarios(block, catalog) for block in blocks]
    told = _selected(whole, shown) if data.filtered else dict(enumerate(whole))
    yield from _paragraphs([blocks[place] for place in told], list(told.values()))
    cells = {(_key(shown[cell.scenario]), cell.n) for cell in data.cells if cell.scenario in shown}
    if not set(itertools.product(map(_key, itertools.chain(*whole)), data.spec["n"])) <= cells:
        source = "this design" if list(told.values()) == whole else "a larger study"
        yield (
            f"The results reported here are a selection from {source}, and the numbers of "
            "scenarios and cells are those of the selection."
        )


def block_paragraphs(blocks: Sequence[Block], catalog: AnyCatalog) -> Iterator[str]:
    """For a spec that need not have run."""
    return _paragraphs(blocks, [_scenarios(block, catalog) for block in blocks])


def _paragraphs(
    blocks: Sequence[Block], expanded: Sequence[Sequence[ScenarioDeclaration]]
) -> Iterator[str]:
    """What each model does, then what its options mean, then a paragraph for each block."""
    everyone = list(itertools.chain(*expanded))
    models = list(dict.fromkeys(block["model"] for block in blocks))
    for model in models:
        if own := _once([s.explanation() for s in everyone if s.model == model]):
            yield f"{_model_name(model).capitalize()}. {own}" if len(models) > 1 else own
    yield " ".join(dict.fromkeys(_meanings(everyone)))
    seen: set[str] = set()
    for number, (block, scenarios) in enumerate(zip(blocks, expanded, strict=True), 1):
        name = f"Block {number}" if len(blocks) > 1 else "The design"
        name += f" (“{block['label']}”)" if block.get("label") else ""
        if len(models) > 1 or not scenarios:
            name += f", under the {_model_name(block['model'])},"
        sentences = list(_crossing(name, _levels(scenarios) if scenarios else _written(block)))
        new = set(map(_key, scenarios)) - seen
        seen |= new
        if len(new) < len(scenarios):
            sentences.append(
                "Combinations that gave the same population were simulated once, so this added "
                f"{counted(len(new), 'scenario')}."
            )
        yield " ".join(sentences)


def _key(scenario: ScenarioDeclaration) -> str:
    return digest(scenario.identity())


def _shown_scenarios(data: Snapshot, catalog: AnyCatalog) -> dict[int, ScenarioDeclaration]:
    shown = {}
    for number, entry in data.entries.items():
        with suppress(InputError):
            shown[number] = catalog.scenario(entry)
    return shown


def _selected(
    blocks: list[list[ScenarioDeclaration]], shown: dict[int, ScenarioDeclaration]
) -> dict[int, list[ScenarioDeclaration]]:
    """By place: what a filter left of each block, or all of it where that is no full crossing.

    A block of which nothing is left stays only if an added null may stem from it.
    """
    keys, planned = set(map(_key, shown.values())), set(map(_key, itertools.chain(*blocks)))
    with_nulls = {own.model for own in shown.values() if _key(own) not in planned}
    selected = {}
    for place, block in enumerate(blocks):
        if left := [scenario for scenario in block if _key(scenario) in keys]:
            crossed = math.prod(map(len, _levels(left).values())) == len(left)
            selected[place] = left if crossed else block
        elif not block or block[0].model in with_nulls:
            selected[place] = block
    return selected


def _model_name(model: str) -> str:
    return f"{model.replace('_', '-')} model"


def _once(explanations: Sequence[Sequence[str]]) -> str:
    return " ".join(
        dict.fromkeys(filter(None, itertools.chain(*itertools.zip_longest(*explanations))))
    )


def _scenarios(block: Block, catalog: AnyCatalog) -> list[ScenarioDeclaration]:
    try:
        levels = factor_levels(block)
        return [scenario_at(levels, choice, catalog) for choice in choices(levels)]
    except InputError:  # a plug-in that is not installed here, or what an earlier release allowed
        return []


def _options(scenarios: Sequence[ScenarioDeclaration]) -> list[str]:
    """Those in use: a plug-in's own first, then the others in the order in which they apply."""
    used = dict.fromkeys(option for scenario in scenarios for option in scenario.options_in_use())
    # From the end, so that the options which models share come after every model's own.
    worded = list(dict.fromkeys(o for s in scenarios for o in reversed(list(s.terms))))[::-1]
    return [o for o in used if o not in worded] + [o for o in worded if o in used]


def _meanings(scenarios: Sequence[ScenarioDeclaration]) -> Iterator[str]:
    for option in _options(scenarios):
        for scenario in scenarios:
            yield from scenario.meaning(option)
    if max((sum(o in s.options_in_use() for o in _STEPS) for s in scenarios), default=0) > 1:
        yield "These steps were applied in the order given here."


def _levels(scenarios: Sequence[ScenarioDeclaration]) -> dict[str, list[str]]:
    return {
        scenarios[0].subject(option): list(dict.fromkeys(s.setting(option) for s in scenarios))
        for option in _options(scenarios)
    }


def _written(block: Block) -> dict[str, list[str]]:
    return {
        f"the setting {option}": [plain(describe(level)) for level in as_list(levels)]
        for option, levels in block.items()
        if option not in ("model", "label")
    }


def _crossing(name: str, levels: dict[str, list[str]]) -> Iterator[str]:
    varied = {subject: own for subject, own in levels.items() if len(own) > 1}
    fixed = [f"{subject} was {own[0]}" for subject, own in levels.items() if len(own) == 1]
    if not varied:
        yield f"{name} had one scenario{', in which ' + listed(fixed) if fixed else ''}."
        return
    sizes = " \N{MULTIPLICATION SIGN} ".join(str(len(own)) for own in varied.values())
    yield (
        f"{name} fully crossed {len(varied)} factors ({sizes})."
        if len(varied) > 1
        else f"{name} varied one factor."
    )
    for subject, own in varied.items():
        yield f"{capitalized(subject)} was {listed(own, 'or')}."
    if fixed:
        yield f"Throughout, {listed(fixed)}."
