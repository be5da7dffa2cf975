"""What a study of one scenario and its matching null says to someone who plans a sample."""

from collections.abc import Sequence
from dataclasses import dataclass

from corrpower.aggregator.snapshot import Row, Snapshot
from corrpower.analysis.comparison import compare
from corrpower.solving.premises import Rate, assumptions, effect, type_i_error
from corrpower_schema.spec.declarations import Samples, TestDeclaration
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
            paragraphs.append(_paragraph(data, study, test.test, given, null))
        answer = (n, power) if power is not None and not objection else None
        found.append(Finding(test.test.name, headline, objection, power, size, curve, answer))
    return found, paragraphs, verdicts.advice


def _power(row: Row) -> float:
    return float((row["rejections"] - row["wrong_sign"]) / row["replicates"])


def _paragraph(
    data: Snapshot, study: Study, test: TestDeclaration, row: Row, null: Row | None
) -> str:
    scenario, power = study.cells[0].scenario, Rate(_power(row), row["replicates"])
    error = f"{power.error:.3f}" if power.error >= 0.001 else "under 0.001"
    described = test.description(Samples([row["n"]], scenario.covariate_count))
    return (
        f"We will use {described}. The significance level will be alpha = {figure(row['alpha'])}. "
        f"{' '.join(assumptions(scenario, effect(scenario, [test])))} With n = {row['n']:,}, the "
        f"power is {power.value:.3f} (Monte Carlo standard error {error}). "
        f"{type_i_error(scenario, test, Rate(null['rate']) if null else None)} This was found by "
        f"simulating {row['replicates']:,} data sets for each rate with corrpower "
        f"{data.software['corrpower']} and seed {study.spec.seed}."
    )


def advice_paragraph(study: Study, advice: Sequence[str]) -> str:
    spec, names = study.spec, listed(test.label for test in study.tests)
    compared = (
        f"We compared the tests {names} at alpha = {figure(spec.alpha[0])} on {spec.replicates:,} "
        f"data sets of n = {spec.n[0]:,}, simulated by corrpower with seed {spec.seed}."
    )
    scenario = study.cells[0].scenario
    assumed = assumptions(scenario, effect(scenario, [own.test for own in study.tests]))
    return " ".join([compared, *assumed, *advice])
