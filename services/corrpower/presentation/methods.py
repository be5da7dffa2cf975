"""A study's methods section, in ADEMP order (Morris, White and Crowther, 2019)."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from corrpower.aggregator.design import level_text
from corrpower.aggregator.snapshot import Snapshot
from corrpower.analysis.advice import listed
from corrpower.analysis.grid import Grid
from corrpower_schema.errors import InputError
from corrpower_schema.spec.declarations import AnyCatalog
from corrpower_schema.spec.fields import describe

_OPTIONS = {
    "range_restriction": "only cases within the stated population quantiles were sampled",
    "reliability": "normal measurement error was added to give the stated reliability",
    "floor": "the stated lowest share of the population got one score",
    "ceiling": "the stated highest share of the population got one score",
    "likert": "values were cut into categories at population quantiles",
    "outliers": "some observations were moved by the stated number of standard deviations",
    "dependence": "X and Y were taken from separate samples to remove their dependence",
}


def methods_section(data: Snapshot, catalog: AnyCatalog) -> dict[str, str]:
    grid, spec = Grid(data), data.spec
    null = "zero correlation" if spec["hypothesis"] == "zero_correlation" else "independence"
    tests = _counted(len(data.tests), "test")
    versions = ", ".join(f"{name} {version}" for name, version in data.software.items())
    replicates, nulls = spec["replicates"], int(grid.null.all(axis=1).sum())
    return {
        "Aims": f"We studied the type I error and power of {tests} of association between two "
        "variables, by Monte Carlo simulation.",
        "Data-generating mechanisms": " ".join(_mechanisms(data, catalog)),
        "Estimands": f"The target was the null hypothesis of {null} between X and Y. It was true "
        f"in {_counted(nulls, 'cell')} and false in {len(grid.cells) - nulls:,}.",
        "Methods": " ".join(_tests(data, catalog)),
        "Performance measures": "We report the share of data sets in which a test rejected: its "
        "type I error where the null hypothesis was true, and its power elsewhere. An undefined "
        f"test counted as not rejecting. With {replicates:,} replicates, the Monte Carlo standard "
        f"error of a rate is at most {0.5 / math.sqrt(replicates):.2g}; "
        "intervals are Wilson's, at 95%. "
        "Standard errors of differences between tests allow for their shared data. Type I error "
        "was judged by Bradley's liberal (0.5 to 1.5 alpha) and stringent (0.9 to 1.1 alpha) "
        "criteria, and a test was set aside if its error clearly exceeded 1.2 alpha in any cell "
        "(one-sided binomial tests at .01, Bonferroni-corrected for the number of null cells). "
        f"The simulation used {versions}, with seed {spec['seed']}.",
    }


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _summary(name: str, catalog: AnyCatalog) -> str:
    """A plug-in that ran on the service need not be installed here."""
    kind = catalog.tests.get(name)
    return ((kind and kind.__doc__) or name).partition("\n")[0].rstrip(".")


def _explained(entry: dict[str, Any], catalog: AnyCatalog) -> list[str]:
    try:
        return catalog.scenario(entry).explanation()
    except InputError:  # a plug-in that is not installed here, or what an earlier release allowed
        return []


def _mechanisms(data: Snapshot, catalog: AnyCatalog) -> Iterator[str]:
    sizes = listed([str(n) for n in sorted(data.spec["n"])])
    yield (
        f"We studied {_counted(len(data.levels), 'scenario')} at n = {sizes}, which makes "
        f"{_counted(len(data.cells), 'cell')}, with {data.spec['replicates']:,} data sets each."
    )
    factors = data.factors
    for model in dict.fromkeys(own["model"] for own in data.levels.values()):
        explained = (_explained(e, catalog) for e in data.entries.values() if e["model"] == model)
        yield from dict.fromkeys(filter(None, itertools.chain(*itertools.zip_longest(*explained))))
        scenarios = [own for own in data.levels.values() if own["model"] == model]
        levels = {
            factor: list(dict.fromkeys(level_text(s[factor]) for s in scenarios if factor in s))
            for factor in factors[1:]
        }
        described = "; ".join(f"{f}: {', '.join(own)}" for f, own in levels.items() if own)
        yield f"The levels were {described}." if described else ""
    if steps := [text for option, text in _OPTIONS.items() if option in factors]:
        yield f"Where a scenario states it, and in this order, {listed(steps)}."


def _tests(data: Snapshot, catalog: AnyCatalog) -> Iterator[str]:
    alphas = listed([f"{alpha:g}" for alpha in data.spec["alpha"]])
    yield f"All tests were applied to the same data sets, and rejected at p <= alpha = {alphas}."
    for test in data.tests:
        options = describe({key: value for key, value in test.entry.items() if key != "name"})
        summary = _summary(test.entry["name"], catalog)
        yield f"{test.label}: {summary}{f' ({options})' if options else ''}."
    yield "Correlation tests were two-sided unless stated otherwise."
    if any("permutations" in test.entry for test in data.tests):
        yield (
            "A permutation p-value was (1 + the number of permuted statistics at least as large as "
            "the observed one) / (1 + the number of permutations), or exact if all permutations "
            "were no more than that number."
        )
        if risk := data.spec.get("resampling_risk", "alpha / 500"):
            yield (
                "Permuting stopped once the decision was settled, which changed a decision with a "
                f"probability of at most {risk}."
            )
