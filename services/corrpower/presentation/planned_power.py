"""What a study of one scenario and its matching null says to someone who plans a sample."""

from collections.abc import Sequence
from dataclasses import dataclass

from corrpower.aggregator.snapshot import Row, Snapshot
from corrpower.analysis.comparison import compare
from corrpower_schema.spec.phrases import figure, listed
from corrpower_schema.spec.study import Study


@dataclass(frozen=True)
class Finding:
    """Of one test."""

    test: str
    headline: str
    objection: str
    """Why no plan can rest on it, if none can."""
    power: float | None
    type_i_error: float | None
    curve: Sequence[tuple[float, float]]
    answer: tuple[float, float] | None
    """Its place on the curve."""


def findings(data: Snapshot, study: Study, n: int) -> tuple[list[Finding], list[str], list[str]]:
    """Each test's finding at `n`, the paragraphs of those that are usable, and the advice."""
    verdicts, rows = compare(data.only({"n": [n]})), data.rows()
    found, paragraphs = [], []
    for test in study.tests:
        own = [row for row in rows if row["test"] == test.label]
        here = [row for row in own if row["n"] == n]
        given, null = here[0], next((row for row in here if row["kind"] != "power"), None)
        size = null["rate"] if null else None
        curve = sorted((row["n"], _power(row)) for row in own if row["kind"] == "power")
        power = _power(given) if given["kind"] == "power" else None
        headline, objection = f"Power = {power or 0:.2f}", ""
        if (power or 0) > 0.99:
            headline = "Power > 0.99"
        if power is None:
            headline = "No effect to detect"
            objection = (
                f"The null hypothesis holds for {test.label}, so it has no power: it rejects in "
                f"{given['rate']:.1%} of samples, and each of those is a type I error."
            )
        elif test.label in verdicts.invalid:
            headline = "Do not plan on this test here"
            objection = (
                f"At alpha = {figure(given['alpha'])} and n = {n:,}, {test.label} has a type I "
                f"error of {size:.2g}, so its power of {power:.2f} could not be trusted."
            )
        else:
            paragraphs.append(_paragraph(study, test.test.description(), given, size, data))
        answer = (n, power) if power is not None and not objection else None
        found.append(Finding(test.test.name, headline, objection, power, size, curve, answer))
    return found, paragraphs, verdicts.advice


def _power(row: Row) -> float:
    return float((row["rejections"] - row["wrong_sign"]) / row["replicates"])


def _paragraph(study: Study, test: str, row: Row, size: float | None, data: Snapshot) -> str:
    power = _power(row)
    error = (power * (1 - power) / row["replicates"]) ** 0.5
    shown = f"{error:.3f}" if error >= 0.001 else "under 0.001"
    checked = (
        "The test's type I error under these assumptions is unchecked."
        if size is None
        else f"Under the matching null hypothesis, the type I error at that n is {size:.2g}."
    )
    return (
        f"We will use {test}. The significance level will be alpha = {figure(row['alpha'])}. "
        f"{_assumptions(study)} With n = {row['n']:,}, the power is {power:.3f} (Monte Carlo "
        f"standard error {shown}). {checked} This was found by simulating "
        f"{row['replicates']:,} data sets for each rate with corrpower "
        f"{data.software['corrpower']} and seed {study.spec.seed}."
    )


def advice_paragraph(study: Study, advice: Sequence[str]) -> str:
    spec, names = study.spec, listed(test.label for test in study.tests)
    compared = (
        f"We compared the tests {names} at alpha = {figure(spec.alpha[0])} on {spec.replicates:,} "
        f"data sets of n = {spec.n[0]:,}, simulated by corrpower with seed {spec.seed}."
    )
    return " ".join([compared, _assumptions(study), *advice])


def _assumptions(study: Study) -> str:
    scenario = study.cells[0].scenario
    model = scenario.explanation() if scenario.model != "bivariate" else []
    model += ["That r is the one without the outliers."] * (
        {"r", "outliers"} <= scenario.entry().keys()
    )
    return " ".join([f"In planning we assumed that {scenario.description()}.", *model])
