"""Which test to use: a valid one that loses little at worst and gains much on average."""

from corrpower.aggregator.snapshot import Snapshot
from corrpower.analysis.advice import advise
from corrpower.analysis.differences import Difference, PowerCells
from corrpower.analysis.grid import Grid
from corrpower.analysis.validity import assess_validity
from corrpower.analysis.verdicts import Standing, Verdict, Verdicts
from corrpower_schema.errors import InputError

MAX_LOSS = 0.15
_SMALLEST_GAIN = 0.01


def compare(
    snapshot: Snapshot,
    baseline: str | None = None,
    alpha: float | None = None,
    max_loss: float | None = None,
) -> Verdicts:
    """The baseline is `pearson` if the study has it, and otherwise its first test."""
    max_loss = MAX_LOSS if max_loss is None else max_loss
    if not 0 <= max_loss <= 1:
        raise InputError(f"must be from 0 to 1, got {max_loss}", "max_loss")
    grid = Grid(snapshot, alpha)
    pearson = snapshot.full_label("pearson")
    base = grid.test_index(baseline or (pearson if pearson in grid.tests else grid.tests[0]))
    validity, power = assess_validity(grid), PowerCells(grid)
    eligible = [t for t, found in enumerate(validity) if found.status != "invalid"]
    others = [t for t in range(len(grid.tests)) if t != base and power.numbers]
    standings = {t: _standing(power.difference(t, base), t in eligible, max_loss) for t in others}
    leaders = [t for t in others if standings[t].verdict == "recommended"]
    for t in others:
        if standings[t].verdict in ("recommended", "undecided") and any(
            standings[leader].worst_loss.high <= standings[t].worst_loss.low
            and power.difference(leader, t).mean.low > 0
            for leader in leaders
        ):
            standings[t].verdict = "outdone"
    comparison = Verdicts(
        alpha=grid.alpha,
        baseline=grid.tests[base],
        max_loss=max_loss,
        partial=bool((grid.replicates < snapshot.spec["replicates"]).any()),
        cells={cell.number: grid.cell_name(cell) for cell in grid.cells},
        validity=validity,
        best=power.best(eligible),
        standings=sorted(standings.values(), key=lambda standing: standing.worst_loss.value),
        pairs=power.pairs() if power.numbers else [],
        advice=[],
    )
    comparison.advice = advise(comparison)
    return comparison


def _standing(difference: Difference, valid: bool, max_loss: float) -> Standing:
    """A verdict that Monte Carlo error could reverse is `undecided`."""
    loss, gain = -difference.minimum, difference.mean
    verdict: Verdict
    if not valid:
        verdict = "invalid"
    elif gain.high < _SMALLEST_GAIN:
        verdict = "no_gain"
    elif loss.low > min(max_loss, gain.high):
        verdict = "risky"
    elif loss.high <= min(max_loss, gain.low) and gain.low >= _SMALLEST_GAIN:
        verdict = "recommended"
    else:
        verdict = "undecided"
    return Standing(test=difference.test, worst_loss=loss, mean_gain=gain, verdict=verdict)
