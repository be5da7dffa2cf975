"""How a study's data were generated, in words: each block of the design as it was crossed."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from corrpower.aggregator.snapshot import Snapshot
from corrpower_schema.errors import InputError
from corrpower_schema.spec.blocks import choices, factor_levels, scenario_at
from corrpower_schema.spec.declarations import AnyCatalog, ScenarioDeclaration
from corrpower_schema.spec.fields import as_list, describe, digest
from corrpower_schema.spec.phrases import counted, listed, plain

Block = dict[str, Any]
_STEPS = ("range_restriction", "reliability", "floor", "ceiling", "likert")


def design_paragraphs(data: Snapshot, catalog: AnyCatalog) -> Iterator[str]:
    blocks = data.spec["scenarios"]
    expanded = [_scenarios(block, catalog) for block in blocks]
    yield from _paragraphs(blocks, expanded)
    seen = {digest(scenario.identity()) for scenario in itertools.chain(*expanded)}
    if not set(itertools.product(seen, data.spec["n"])) <= _shown_cells(data, catalog):
        yield (
            "The results reported here are a selection from this design, and the numbers of "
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
        new = {digest(scenario.identity()) for scenario in scenarios} - seen
        seen |= new
        if len(new) < len(scenarios):
            sentences.append(
                "Combinations that gave the same population were simulated once, so this added "
                f"{counted(len(new), 'scenario')}."
            )
        yield " ".join(sentences)


def _shown_cells(data: Snapshot, catalog: AnyCatalog) -> set[tuple[str, int]]:
    keys = {}
    for number, entry in data.entries.items():
        with suppress(InputError):
            keys[number] = digest(catalog.scenario(entry).identity())
    return {(keys.get(cell.scenario, ""), cell.n) for cell in data.cells}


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
        yield f"{subject[0].upper()}{subject[1:]} was {listed(own, 'or')}."
    if fixed:
        yield f"Throughout, {listed(fixed)}."
