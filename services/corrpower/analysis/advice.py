"""A comparison in plain words."""

import itertools
from collections.abc import Iterator, Sequence

from corrpower.aggregator.design import TestInfo
from corrpower.aggregator.snapshot import Snapshot
from corrpower.analysis.coverage import coefficient_name
from corrpower.analysis.validity import LIBERAL, TOO_HIGH
from corrpower.analysis.verdicts import SMALLEST_GAIN, Standing, Verdicts
from corrpower_schema.spec.phrases import counted, listed

_SCENARIOS_NAMED = 3
_SLIGHT_R = 0.05
_ONE_SIDED = {"greater": "lower bound", "less": "upper bound"}


def advise(found: Verdicts, data: Snapshot) -> list[str]:
    lines = [
        *_on_intervals(found, data),
        *blind_spot(data),
        *(_on_choice(found) if found.standings else ()),
        *_on_the_others(found),
        *_on_precision(found, data),
        *_on_validity(found, data),
    ]
    if len(data.tests) > 1 and not (found.standings or found.intervals or found.other_questions):
        lines.append("The tests are not compared in power: no cell has results on that for all.")
    if found.labelled_by:
        lines.append(
            f"The cells were labelled by corrpower {found.labelled_by}, which took outliers as "
            "part of the population, ignored signs, and let any null scenario vouch for all. "
            "Run the spec again for today's labels."
        )
    return lines + ["The study is unfinished, so this may change."] * found.partial


def blind_spot(data: Snapshot) -> list[str]:
    """Where all the tests look for a correlation that a shape lacks, the best is no good."""
    no_shape = (data.truths["null_holds"] | (data.truths["direction"] != 0)).any(axis=1)
    shapes = {
        cell.scenario
        for cell, plain in zip(data.cells, no_shape, strict=True)
        if not plain and data.entries[cell.scenario]["model"] != "bivariate"
        if cell.population_r is not None and abs(cell.population_r) < _SLIGHT_R
    }
    if not (shapes and all(test.of_correlation for test in data.tests)):
        return []
    return [
        f"In {counted(len(shapes), 'scenario')} X and Y are related with little or no overall rise "
        "or fall, which is all that these tests look for. Try a test of independence, such as dcor."
    ]


def _record(standing: Standing, one_cell: bool) -> str:
    gain, loss = standing.mean_gain.value, standing.worst_loss.value
    mean = f"{'gains' if gain > 0 else 'loses'} {abs(gain):.2f}"
    mean = mean if abs(gain) >= 0.005 else "has about the same power"
    if one_cell:
        return f"{standing.test} {mean}"
    worst = f"loses {loss:.2f} at worst" if loss >= 0.005 else "loses nothing in any cell"
    # Where the mean alone would not explain the verdict.
    best = f", gains {standing.best_gain.value:.2f} at best," * (0 < gain < loss)
    return f"{standing.test} {mean} on average{best} and {worst}"


def _compared(found: Verdicts) -> list[int]:
    """The cells with power, unless every test is invalid."""
    return [best.cell for best in found.best]


def _records(standings: Sequence[Standing], found: Verdicts) -> str:
    return "; ".join(_record(standing, len(_compared(found)) == 1) for standing in standings)


def _purpose(test: TestInfo) -> str:
    """Advice on one coefficient's interval must not read as advice to estimate another."""
    kind = _ONE_SIDED.get(test.entry.get("alternative", ""), "interval")
    return f"{kind} of the {coefficient_name(test).replace('_', ' ').capitalize()} coefficient"


def _on_intervals(found: Verdicts, data: Snapshot) -> Iterator[str]:
    level, tests = f"{100 * (1 - found.alpha):g}%", {test.label: test for test in data.tests}
    for _, group in itertools.groupby(found.intervals, lambda interval: interval.family):
        family = list(group)
        holding = [own.test for own in family if own.status == "holds"]
        use = f"For a {level} {_purpose(tests[family[0].test])}, use"
        if len(holding) > 1:
            best = [own.test for own in family if own.shortest]
            width = "it is the shortest" if len(best) == 1 else "they tie as the shortest"
            yield (
                f"{use} {listed(best, 'or')}: {width} of those that hold their level "
                f"({', '.join(holding)})."
            )
        elif holding:
            alone = "it alone is shown to hold" if len(family) > 1 else "it holds"
            yield f"{use} {holding[0]}: {alone} its level in every cell."
        elif len(family) > 1:
            most = max(own.lowest_coverage for own in family)
            nearest = [own.test for own in family if own.lowest_coverage == most]
            yield (
                f"None of {listed((own.test for own in family), 'or')} is shown to hold {level} in "
                f"every cell; {listed(nearest)} come{'s' * (len(nearest) == 1)} nearest."
            )
        for own in family:
            # Halves go up, as in the tables.
            lowest = f"{own.lowest_coverage + 1e-12:.3f} ({found.cells[own.cell]})"
            if own.status == "fails":
                yield f"The interval of {own.test} does not hold {level}: it covers only {lowest}."
            elif own.status == "unclear":
                doubt = f" It is least certain for {found.cells[own.doubtful_cell]}."
                yield (
                    f"More replicates are needed to judge the interval of {own.test}, which covers "
                    f"{lowest} at worst.{doubt * (own.doubtful_cell != own.cell)}"
                )
    if found.intervals:
        least = f"{100 * (1 - LIBERAL[1] * found.alpha):g}%"
        yield f"A {level} interval counts as holding its level if it covers at least {least}."


def _on_choice(found: Verdicts) -> Iterator[str]:
    base, chosen = found.baseline, found.with_verdict("recommended")
    cells = _compared(found)
    where = "this scenario" if len({found.scenarios[c] for c in cells}) == 1 else "these scenarios"
    averaged = " on average" * (len(cells) > 1)
    # A test may be the one to use while its interval fails.
    here = f"For a p-value in {where}" if found.intervals else f"For {where}"
    use = f"{here}, use {listed(found.recommended or [''], 'or')}."
    slightly_better = [
        s.test
        for s in found.with_verdict("no_gain")
        if s.test in found.valid and s.mean_gain.low > 0 and s.worst_loss.low <= found.max_loss
    ]
    if base in found.invalid and chosen:
        reason = "No other test is valid" if len(found.valid) == 1 else "No valid test does better"
        yield f"{use} {reason}, and the baseline {base} rejects too often."
    elif base in found.invalid:
        yield "No test can be recommended: none is shown to hold its error rate here."
    elif chosen:
        yield f"{use} In power against {base}, {_records(chosen, found)}."
        yield from _between(chosen, found)
    elif base not in found.valid:
        if safest := [loss for loss in found.losses_to_best if loss.test in found.valid]:
            best = min(safest, key=lambda loss: loss.worst_loss.value)
            yield f"No valid test clearly beats {base}, but its own type I error is unchecked."
            yield f"Of the tests that are shown to be valid, {best.test} risks the least power."
        else:
            yield "No test can be recommended yet: none is shown to hold its error rate."
    elif found.with_verdict("unchecked"):
        yield f"No test that is shown to be valid is clearly a better choice than {base}."
    elif found.with_verdict("undecided"):
        yield f"No test is clearly a better choice than {base} for {where}."
    elif slightly_better:
        yield (
            f"{here}, use {listed([*slightly_better, base], 'or')}: {base} has less "
            f"power{averaged}, but by under {SMALLEST_GAIN}."
        )
    else:
        yield f"{here}, stay with {base}: no valid test gains enough at little risk."


def _between(chosen: Sequence[Standing], found: Verdicts) -> Iterator[str]:
    """Names a leader on either count only if it is clear of all the others."""
    names = {standing.test for standing in chosen}
    pairs = [pair for pair in found.pairs if {pair.test, pair.other} <= names]
    if not pairs:
        return
    if len(_compared(found)) == 1:  # one with clearly less power would have been outdone
        yield "They tie within Monte Carlo error."
        return
    safest, *rest = chosen
    leads = []
    if all(safest.worst_loss.high < other.worst_loss.low for other in rest):
        leads.append(f"{safest.test} risks the least")
    if all(pair.mean.low > 0 for pair in pairs if pair.test == pairs[0].test):
        leads.append(f"{pairs[0].test} has the most power on average")
    tie = "; on the other count they are within Monte Carlo error" if len(leads) == 1 else ""
    yield f"Of these, {listed(leads)}{tie}." if leads else "They tie within Monte Carlo error."


def _on_the_others(found: Verdicts) -> Iterator[str]:
    if found.baseline not in found.invalid:
        if undecided := found.with_verdict("undecided"):
            yield f"Too close to call without more replicates: {_records(undecided, found)}."
        if unchecked := found.with_verdict("unchecked"):
            yield (
                "Not recommended while their type I error is unchecked: "
                f"{_records(unchecked, found)}."
            )
        if risky := [s for s in found.with_verdict("risky") if s.mean_gain.low > 0]:
            yield f"Better on average, but at a price: {_records(risky, found)}."
        for standing in found.with_verdict("excess_size"):
            yield (
                f"{standing.test} rejects more often than {found.baseline}, but that is no gain: "
                "it also does so where the null hypothesis holds."
            )
    if found.other_questions:
        yield (
            f"The power of {listed(found.other_questions)} is not compared with that of "
            f"{found.baseline}, which tests another null hypothesis."
        )
    for wrong in found.wrong_signs:
        yield (
            f"{wrong.test} rejects with the wrong sign in up to {wrong.share:.1%} of the samples "
            f"({found.cells[wrong.cell]}). Those rejections do not count as power."
        )


def _on_precision(found: Verdicts, data: Snapshot) -> Iterator[str]:
    undecided = found.baseline not in found.invalid and found.with_verdict("undecided")
    unclear = any(own.status == "unclear" for own in found.intervals)
    if (undecided or unclear) and (data.planned < data.spec["replicates"]).any():
        yield (
            f"Some rates stopped at the precision of {data.spec['precision']:g}, so to give them "
            "more replicates, run the study again with a smaller `precision`, or none."
        )


def _how_to_check(data: Snapshot) -> str:
    if data.spec.get("nulls") != "matched":
        remedy = "“nulls: matched” adds those that can be built"
    else:
        remedy = "the study has all that can be built, but they may need more replicates"
    hidden = " The filter on these results may also hide some." * data.filtered
    return f"A matching null with enough replicates checks that; {remedy}.{hidden}"


def _on_validity(found: Verdicts, data: Snapshot) -> Iterator[str]:
    unchecked: dict[tuple[str, ...], list[str]] = {}
    for own in found.validity:
        if own.status == "invalid":
            worst = max((cell for cell in own.cells if cell.too_high), key=lambda cell: cell.rate)
            part = "the p-value of " * any(own.test == other.test for other in found.intervals)
            yield (
                f"Do not use {part}{own.test}: at alpha {found.alpha:g} its type I error reaches "
                f"{worst.rate:.3g} ({found.cells[worst.cell]})."
            )
        elif own.unchecked:
            names = tuple(dict.fromkeys(found.scenarios[cell] for cell in own.unchecked))
            unchecked.setdefault(names, []).append(own.test)
    for names, tests in unchecked.items():
        more = len(names) - _SCENARIOS_NAMED
        where = "; ".join(names[:_SCENARIOS_NAMED]) + f"; and {more} more" * (more > 0)
        yield f"The type I error of {listed(tests)} is unchecked for: {where or 'this scenario'}."
    if unchecked:
        yield _how_to_check(data)
    if valid := [own.test for own in found.validity if own.status == "valid"]:
        how = f"not clearly above {TOO_HIGH} times alpha"
        if found.labelled_by:
            how = f"{how} in any null cell"
        else:
            how = f"at most alpha by construction, or {how} in a matching null"
        yield f"The type I error of {listed(valid)} is under control: it is {how}."
