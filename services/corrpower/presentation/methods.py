"""A study's methods section, in the order of ADEMP, with its references."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from corrpower.aggregator.design import TestInfo
from corrpower.aggregator.snapshot import Snapshot
from corrpower.analysis.validity import FALSE_ALARM, LIBERAL, STRINGENT, TOO_HIGH
from corrpower.presentation.footnotes import error_bound
from corrpower.presentation.interval_prose import (
    SOURCES,
    interval_estimands,
    interval_measures,
    interval_sources,
    other_nulls,
)
from corrpower.presentation.mechanisms import design_paragraphs
from corrpower_schema.errors import InputError
from corrpower_schema.precision import Precision
from corrpower_schema.spec.declarations import Samples, TestDeclaration
from corrpower_schema.spec.fields import describe
from corrpower_schema.spec.literature import BRADLEY, MORRIS, PHIPSON_SMYTH, WILSON, citation
from corrpower_schema.spec.lookup import AnyCatalog
from corrpower_schema.spec.phrases import capitalized, counted, figure, listed

_STOPPED = {"cancelled": "was cancelled", "failed": "failed"}
_SOFTWARE = {"numpy": "NumPy", "scipy": "SciPy", "numba": "Numba", "python": "Python"}


def methods_section(data: Snapshot, catalog: AnyCatalog) -> dict[str, list[str]]:
    """The paragraphs under each heading, as plain text."""
    tests = [_installed(test, catalog) for test in data.tests]
    section = {
        "Aims": [_aims(data)],
        "Data-generating mechanisms": [
            " ".join(_size(data)),
            *design_paragraphs(data, catalog),
            " ".join(_additions(data)),
        ],
        "Estimands": [" ".join(_estimands(data)), " ".join(interval_estimands(data))],
        "Methods": [*_methods(data, tests, _samples(data, catalog)), interval_sources(data)],
        "Performance measures": [
            " ".join(part(data)) for part in (_measures, _validity, interval_measures)
        ],
        "Software": [_software(data)],
    }
    text = " ".join(paragraph for paragraphs in section.values() for paragraph in paragraphs)
    known = {BRADLEY, MORRIS, PHIPSON_SMYTH, WILSON, *SOURCES.values()}.union(
        *(t.references() for t in tests if t)
    )
    section["References"] = sorted((r for r in known if citation(r) in text), key=str.casefold)
    return {heading: list(filter(None, own)) for heading, own in section.items()}


def _installed(test: TestInfo, catalog: AnyCatalog) -> TestDeclaration | None:
    try:
        return catalog.test(test.entry)
    except InputError:  # a plug-in that ran on the service need not be installed here
        return None


def _has_covariates(entry: dict[str, Any]) -> bool:
    return entry["model"] == "bivariate" and "covariates" in entry


def _samples(data: Snapshot, catalog: AnyCatalog) -> Samples:
    sizes, entries = {cell.n for cell in data.cells}, data.entries.values()
    if not all(map(_has_covariates, entries)):
        return Samples(sizes)
    counts = {catalog.scenario(entry).covariate_count for entry in entries}
    return Samples(sizes, "k" if len(counts) > 1 else counts.pop())


def _aims(data: Snapshot) -> str:
    null = data.truths["null_holds"]
    aims = listed(["type I error rate"] * bool(null.any()) + ["power"] * (not null.all()))
    intervals = sum("interval" in test.entry for test in data.tests)
    also = f", and the coverage and width of {counted(intervals, 'confidence interval')},"
    return (
        f"We estimated the {aims} of {counted(len(data.tests), 'test')} of association between two "
        f"variables, X and Y{also if intervals else ','} by Monte Carlo simulation. We report the "
        "study in the ADEMP structure "
        f"({citation(MORRIS)})."
    )


def _size(data: Snapshot) -> Iterator[str]:
    scenarios = counted(len({cell.scenario for cell in data.cells}), "scenario")
    sizes = listed(f"{n:,}" for n in sorted({cell.n for cell in data.cells}))
    yield f"We studied {scenarios} at n = {sizes}, giving {counted(len(data.cells), 'cell')}."
    done, planned = data.totals["replicates"], counted(data.spec["replicates"], "data set")
    fewest, most = int(done.min()), int(done.max())
    amount = f"{most:,}" if fewest == most else f"between {fewest:,} and {most:,}"
    rule = Precision.of(data.spec)
    if rule:
        planned = f"at most {planned}"
        yield from _stopping(data, rule)
    if not data.partial:
        yield f"Rates rest on {amount} data sets." if rule else f"We drew {planned} for each cell."
        return
    yield (
        f"The simulation {_STOPPED.get(data.status.state, 'had not finished')}: of the {planned} "
        f"planned for each cell, {amount} had been analysed."
    )
    if empty := int((done.max(axis=(1, 2)) == 0).sum()):
        yield f"There were no results for {counted(empty, 'cell')}."


def _stopping(data: Snapshot, rule: Precision) -> Iterator[str]:
    ceiling, nulls = counted(data.spec["replicates"], "data set"), data.truths["null_holds"]
    shares = "rejection rate" + " and of any coverage" * ("covered" in data.totals)
    if not nulls.all():
        yield (
            f"Where its null hypothesis was false, each test was run on up to {ceiling}. After "
            f"every {rule.step:,} it was stopped if the Monte Carlo standard error of its {shares} "
            f"was at most {rule.error:g}, at the value nearest to 0.5 in the 95% score interval."
        )
    if nulls.any():
        yield f"Type I error rates were not stopped early; each was given {ceiling}."
    if short := int(np.ma.filled(~data.columns()["precise"], False).sum()):
        yield (
            f"{counted(short, 'rate')} reached that limit before a standard error of "
            f"{rule.error:g} was assured."
        )


def _additions(data: Snapshot) -> Iterator[str]:
    has_pilot = (
        "reliability" in own
        and any("pilot " in str(own[key]) for key in own if "distribution" in key)
        for own in data.levels.values()
    )
    if any(has_pilot) and not data.first_engine:
        yield (
            "A pilot variable's distribution already holds its measurement error, so there the "
            "reliability weakened the underlying correlation and left the distribution as it was."
        )
    if data.spec.get("nulls") == "matched":
        yield (
            "We added each scenario's matching null, where one could be built. It kept the "
            "distributions, measurement and outliers, and removed only the association under test."
        )
        which = "Any that are in the selection" if data.filtered else "These"
        yield f"{which} are included in the numbers of scenarios and cells."
        if other_nulls(data):
            yield (
                "For a test against a value or for equivalence, the matching null instead had the "
                "underlying correlation that put the test's own coefficient at that value, or at "
                "the nearer bound."
            )


def _estimands(data: Snapshot) -> Iterator[str]:
    zero = data.spec["hypothesis"] == "zero_correlation"
    others = other_nulls(data)
    for null_text, labels in others.items():
        yield f"For {listed(labels)}, the null hypothesis was that the coefficient {null_text}."
    if sum(map(len, others.values())) < len(data.tests):
        subject = "For any other test, the" if others else "The"
        relation = "uncorrelated" if zero else "independent"
        controlled = any(map(_has_covariates, data.entries.values()))
        given = ", given the true values of any covariates" * controlled
        yield f"{subject} null hypothesis was that X and Y are {relation}{given}."
    if data.first_engine:
        yield (
            "Cells were classified by the rules of corrpower 0.1.0, which counted any outliers as "
            "part of the population, and took no account of a test's side."
        )
    else:
        if any("outliers" in entry for entry in data.entries.values()):
            yield (
                "It referred to the population before outliers were added, so a rejection that "
                "outliers alone caused was a type I error."
            )
        if any("alternative" in str(t.entry) and "against" not in t.entry for t in data.tests):
            yield "For a one-sided test it also held where the association had the other sign."
    null = data.truths["null_holds"]
    always, never = int(null.all(axis=1).sum()), int((~null).all(axis=1).sum())
    cases = {"true": always, "false": never, "true for only some tests": len(null) - always - never}
    found = listed(f"{case} in {counted(count, 'cell')}" for case, count in cases.items() if count)
    yield f"The null hypothesis was {found}."
    if measured := _cells_with(data, "measured"):
        yield (
            f"In {counted(measured, 'cell')} this did not follow from the model, and was decided "
            "numerically, on a large sample from the population."
        )


def _cells_with(data: Snapshot, truth: str) -> int:
    return 0 if data.first_engine else int(data.truths[truth].astype(bool).any(axis=1).sum())


def _methods(
    data: Snapshot, tests: list[TestDeclaration | None], samples: Samples
) -> Iterator[str]:
    alphas = listed(map(figure, data.alphas))
    shared = "All tests were applied to the same data sets. " * (len(tests) > 1)
    yield (
        f"{shared}A test rejected if its p-value was at most alpha, which was {alphas}"
        f"{' in turn' * (len(data.alphas) > 1)}. Names in brackets are those used in the results."
    )
    for stored, test in zip(data.tests, tests, strict=True):
        options = describe({key: value for key, value in stored.entry.items() if key != "name"})
        text = test.description(samples) if test else f"the test “{stored.entry['name']}”"
        text += f" ({options})" if options and not test else ""
        yield f"{capitalized(text)} [{stored.label}]."
    if any(map(_has_covariates, data.entries.values())):
        yield (
            "Where there were k covariates, each coefficient was the partial one: the correlation "
            "of the residuals from a linear regression on the covariates as measured, for a rank "
            "test after all variables had been ranked or scored. Every test of zero was then a t "
            "test on n - 2 - k degrees of freedom, and Fisher's z had n - k in the place of n."
        )
    parts = (part for test in tests if test for part, _ in test.components(Fraction(1)))
    if any(part.permutation_count for part in parts):
        yield " ".join(_permuting(data.spec.get("resampling_risk")))


def _permuting(risk: float | None) -> Iterator[str]:
    yield (
        "With B random permutations of Y, of which b gave a statistic at least as extreme as the "
        f"observed one, the p-value was (b + 1) / (B + 1) ({citation(PHIPSON_SMYTH)}). Where a "
        "sample had no more than B permutations, all were used."
    )
    if risk != 0:
        yield (
            "Permuting could stop once the decision was all but certain; the probability that this "
            f"changed a decision was at most {figure(risk) if risk else 'alpha / 500'}."
        )


def _measures(data: Snapshot) -> Iterator[str]:
    yield (
        "We report the share of data sets in which a test rejected: its type I error rate where "
        "the null hypothesis was true, and its power elsewhere. A test that was undefined, as for "
        "a constant variable, counted as not rejecting."
    )
    if _cells_with(data, "direction"):
        yield (
            "Where the association had a direction, rejections in which a correlation had the "
            "opposite sign were also counted separately. They are part of the reported rates, but "
            "did not count as power in comparing tests."
        )
    if data.spec.get("nulls") == "matched":
        yield (
            "Size-adjusted power is the power at the cut-off that gave a type I error rate of "
            "alpha in the matching null; its standard error allows for both cells. A test whose "
            "rate there was at most alpha by construction was not adjusted."
        )
    if (done := data.totals["replicates"]).any() and data.spec.get("precision"):
        largest = error_bound(data.columns()["mcse"], done)
        yield f"The Monte Carlo standard errors of the rejection rates were at most {largest}."
    elif done.any():
        fewest = int(done[done > 0].min())
        yield (
            f"With {'at least ' * data.partial}{counted(fewest, 'data set')} behind each rate, its "
            f"Monte Carlo standard error is at most {math.ceil(5000 / math.sqrt(fewest)) / 1e4:g}."
        )
    yield f"Intervals for rates are 95% score intervals ({citation(WILSON)})."
    if len(data.tests) > 1:
        yield "Standard errors of differences between tests allow for their shared data sets."


def _validity(data: Snapshot) -> Iterator[str]:
    if data.truths["null_holds"].any():
        yield (
            f"Type I error rates were judged by the liberal ({LIBERAL[0]} to {LIBERAL[1]} times "
            f"alpha) and stringent ({STRINGENT[0]} to {STRINGENT[1]} times alpha) criteria of "
            f"robustness ({citation(BRADLEY)}). A test was set aside if its rate exceeded "
            f"{TOO_HIGH} times alpha in any null cell, by a one-sided binomial test at the "
            f"{FALSE_ALARM} level, Bonferroni-corrected for the number of null cells."
        )
    if not data.first_engine:
        if (data.truths["null_holds"] & ~data.truths["on_edge"]).any():
            yield "Away from the boundary of the null hypothesis, only the upper limits applied."
        yield (
            "A test counted as valid for a scenario only if its type I error rate there was at "
            "most alpha by construction, or if the 95% interval of that rate in a matching null "
            f"ended at or below {LIBERAL[1]} times alpha; otherwise the rate was unchecked."
        )
        if len(data.tests) > 1:
            yield "Power that a type I error rate above alpha explained did not count as a gain."


def _software(data: Snapshot) -> str:
    rest = (f"{title} {data.software[name]}" for name, title in _SOFTWARE.items())
    return (
        f"The simulation was run in corrpower {data.software['corrpower']}, with {listed(rest)}. "
        f"The random seed was {data.spec['seed']}."
    )
