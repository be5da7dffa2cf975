"""What a methods section says of intervals, and of nulls other than zero."""

from collections.abc import Iterator

from corrpower.aggregator.snapshot import Snapshot
from corrpower.analysis.validity import FALSE_ALARM, LIBERAL
from corrpower_schema.spec.literature import (
    BONETT_WRIGHT,
    BRADLEY,
    EFRON,
    FIELLER,
    MORRIS,
    citation,
)
from corrpower_schema.spec.phrases import figure, listed

SOURCES = {"spearman": BONETT_WRIGHT, "kendall": FIELLER, "bca": EFRON}
_CITED_FOR = {
    "spearman": "the variance of z for Spearman's coefficient",
    "kendall": "the variance of z for Kendall's coefficient",
    "bca": "the BCa interval",
}
_SIDES = {"greater": "is at most", "less": "is at least"}


def other_nulls(data: Snapshot) -> dict[str, list[str]]:
    """The tests' labels, by what their null hypothesis says of the coefficient."""
    nulls: dict[str, list[str]] = {}
    for test in data.tests:
        if (bound := test.entry.get("within")) is not None:
            nulls.setdefault(f"is at least {figure(bound)} from zero", []).append(test.label)
        elif (value := test.entry.get("against")) is not None:
            relation = _SIDES.get(test.entry.get("alternative", ""), "equals")
            nulls.setdefault(f"{relation} {figure(value)}", []).append(test.label)
    return nulls


def _with_interval(data: Snapshot) -> list[dict[str, object]]:
    return [test.entry for test in data.tests if "interval" in test.entry]


def interval_estimands(data: Snapshot) -> Iterator[str]:
    if _with_interval(data):
        outliers = any("outliers" in entry for entry in data.entries.values())
        yield (
            "The estimand of each interval was its own coefficient in the population of X and Y as "
            f"measured{', before outliers were added' * outliers}. Where that did not follow from "
            "the model, it was computed numerically."
        )


def interval_sources(data: Snapshot) -> str:
    used = set()
    for entry in (test.entry for test in data.tests):
        default = "fisher" if {"against", "within"} & entry.keys() else None
        method = entry.get("interval", default)
        used.add(entry["name"] if method == "fisher" else method)
    cited = [f"{_CITED_FOR[key]} ({citation(SOURCES[key])})" for key in SOURCES if key in used]
    return f"We used the published form of {listed(cited)}." if cited else ""


def interval_measures(data: Snapshot) -> Iterator[str]:
    if not (entries := _with_interval(data)):
        return
    yield (
        "For each confidence interval, at the level 1 - alpha, we report its coverage and mean "
        "width, and the bias and root mean squared error of its coefficient, each with its Monte "
        f"Carlo standard error ({citation(MORRIS)}). An undefined interval counted as not "
        "covering; the other measures leave undefined values out."
    )
    if any("alternative" in entry for entry in entries):
        yield "The interval of a one-sided test was one-sided too, and reached to -1 or 1."
    yield (
        "An interval held its level if in every cell it missed the estimand at a rate of at most "
        f"{LIBERAL[1]} times alpha ({citation(BRADLEY)}), and the 95% interval of that rate ended "
        f"at or below twice alpha. It failed if the rate exceeded {LIBERAL[1]} times alpha in any "
        f"cell, by a one-sided binomial test at the {FALSE_ALARM} level, Bonferroni-corrected for "
        "the number of cells."
    )
    if len(entries) > 1:
        yield (
            "Intervals of one coefficient that held their level were compared by the geometric "
            "mean of their widths over the cells."
        )
