"""A comparison in plain words."""

from collections.abc import Iterator, Sequence

from corrpower.analysis.verdicts import Standing, Verdicts


def listed(names: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def advise(comparison: Verdicts) -> list[str]:
    caveat = ["The study is unfinished, so this may change."] if comparison.partial else []
    return [*_on_power(comparison), *_on_validity(comparison), *caveat]


def _record(standing: Standing) -> str:
    loss = standing.worst_loss.value
    worst = f"loses {loss:.2f} at worst" if loss >= 0.005 else "loses nothing in any cell"
    return f"{standing.test} gains {standing.mean_gain.value:.2f} on average and {worst}"


def _on_power(comparison: Verdicts) -> Iterator[str]:
    base = comparison.baseline
    if not comparison.standings:
        yield "There is nothing to compare: that takes two tests and a cell with dependence."
        return
    chosen, undecided = comparison.with_verdict("recommended"), comparison.with_verdict("undecided")
    if chosen:
        yield (
            f"For these scenarios, use {listed(comparison.recommended, 'or')}. In power against "
            f"{base}, {'; '.join(map(_record, chosen))}."
        )
        yield from _between(chosen, comparison)
    elif base in comparison.invalid:
        yield f"The baseline {base} is not valid here, so compare again with a baseline that is."
    elif undecided:
        yield f"No test is clearly a better choice than {base} for these scenarios."
    else:
        yield f"For these scenarios, stay with {base}: no valid test gains enough at little risk."
    if undecided:
        yield f"Too close to call without more replicates: {'; '.join(map(_record, undecided))}."
    if risky := comparison.with_verdict("risky"):
        yield f"Better on average, but at a price: {'; '.join(map(_record, risky))}."


def _between(chosen: Sequence[Standing], comparison: Verdicts) -> Iterator[str]:
    """Names a leader on either count only if it is clear of all the others."""
    names = {standing.test for standing in chosen}
    pairs = [pair for pair in comparison.pairs if {pair.test, pair.other} <= names]
    if not pairs:
        return
    safest, *rest = chosen
    leads = []
    if all(safest.worst_loss.high < other.worst_loss.low for other in rest):
        leads.append(f"{safest.test} risks the least")
    if all(pair.mean.low > 0 for pair in pairs if pair.test == pairs[0].test):
        leads.append(f"{pairs[0].test} has the most power on average")
    tie = "; on the other count they are within Monte Carlo error" if len(leads) == 1 else ""
    yield f"Of these, {listed(leads)}{tie}." if leads else "They tie within Monte Carlo error."


def _on_validity(comparison: Verdicts) -> Iterator[str]:
    for found in comparison.validity:
        if found.status == "invalid":
            worst = max((cell for cell in found.cells if cell.too_high), key=lambda cell: cell.rate)
            yield (
                f"Do not use {found.test}: at alpha {comparison.alpha:g} its type I error reaches "
                f"{worst.rate:.3g} ({comparison.cells[worst.cell]})."
            )
    if unknown := [found.test for found in comparison.validity if found.status == "unknown"]:
        whose = "any test" if len(unknown) == len(comparison.validity) else listed(unknown)
        yield f"Without results for a null scenario, it is unknown whether {whose} holds its alpha."
    elif len(comparison.invalid) < len(comparison.validity):
        other = "other " if comparison.invalid else ""
        yield f"No {other}test's type I error is clearly above 1.2 times alpha."
