"""What scenarios are called, and their order, in tables, panels and prose."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from corrpower.aggregator.design import level_text

Levels = Mapping[str, Any]

_SELF_EXPLANATORY = {
    *("label", "scenario", "model", "relationship", "strength", "error", "distribution", "test")
}


def phrase(levels: Levels) -> str:
    """A number needs its factor's name, and most words do not."""
    return ", ".join(
        level
        if factor in _SELF_EXPLANATORY and isinstance(level, str)
        else f"{factor} {level_text(level)}"
        for factor, level in levels.items()
        if level is not None
    )


def varying_factors(scenarios: Sequence[Levels]) -> list[str]:
    factors = stated(dict.fromkeys(factor for own in scenarios for factor in own), scenarios)
    return [f for f in factors if len({own.get(f) for own in scenarios}) > 1]


def stated(factors: Iterable[str], scenarios: Iterable[Levels]) -> list[str]:
    """Without rho where it only follows from r."""
    follows = all(own.get("r") is not None for own in scenarios if own.get("rho") is not None)
    return [factor for factor in factors if factor != "rho" or not follows]


def scenario_names(scenarios: Sequence[Levels]) -> list[str]:
    """A label, with what tells apart those who share it; or else all that varies in the study."""
    namesakes: dict[str | None, list[Levels]] = {}
    for own in scenarios:
        namesakes.setdefault(own.get("label"), []).append(own)
    telling = {label: ["label", *varying_factors(own)] for label, own in namesakes.items()}
    telling[None] = varying_factors(scenarios)
    return [
        phrase({factor: own.get(factor) for factor in telling[own.get("label")]})
        or phrase({factor: own[factor] for factor in stated(own, [own]) if factor != "model"})
        or phrase(own)
        for own in scenarios
    ]


def ranking(levels: Iterable[Any]) -> dict[Any, int]:
    """Levels keep the order in which the study first has them."""
    return {level: rank for rank, level in enumerate(dict.fromkeys(levels))}


def reading_order(keys: Sequence[Sequence[Any]]) -> list[int]:
    """Places of the keys, such that equal beginnings stand together."""
    ranks = ranking(level for key in keys for level in enumerate(key))
    return sorted(range(len(keys)), key=lambda k: [ranks[level] for level in enumerate(keys[k])])
