"""Which test to use: a valid one that loses little at worst and gains on average."""

import numpy as np

from corrpower.aggregator.design import TestInfo
from corrpower.aggregator.snapshot import Snapshot
from corrpower.analysis.advice import advise
from corrpower.analysis.coverage import INTERVAL_OPTIONS, coefficient, interval_standings
from corrpower.analysis.differences import Difference, PowerCells
from corrpower.analysis.grid import Grid
from corrpower.analysis.validity import Sizes
from corrpower.analysis.verdicts import SMALLEST_GAIN, Standing, Verdict, Verdicts, WrongSign
from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import digest

MAX_LOSS = 0.15


def compare(
    snapshot: Snapshot,
    baseline: str | None = None,
    alpha: float | None = None,
    max_loss: float | None = None,
) -> Verdicts:
    max_loss = MAX_LOSS if max_loss is None else max_loss
    if not 0 <= max_loss <= 1:
        raise InputError(f"must be from 0 to 1, got {max_loss}", "max_loss")
    whole = Grid(snapshot, alpha)
    chosen = baseline_of(whole, baseline)
    rivals = _rivals(snapshot, chosen)
    grid = (
        whole if len(rivals) == len(whole.tests) else Grid(snapshot.only({"test": rivals}), alpha)
    )
    base, sizes = grid.test_index(chosen.label), Sizes(grid)
    validity = sizes.validity()
    usable = np.array([found.status != "invalid" for found in validity])
    valid = [
        t
        for t, found in enumerate(validity)
        if found.status == "valid" or (snapshot.first_engine and usable[t])
    ]
    seen, fair = PowerCells(grid), PowerCells(grid, sizes)
    standings = {
        t: _standing(seen.difference(t, base), fair.difference(t, base), max_loss)
        for t in range(len(grid.tests))
        if t != base and fair.numbers
    }
    if not usable[base]:
        _choose_without_baseline(standings, valid, fair)
    for t, standing in standings.items():
        if not usable[t]:
            standing.verdict = "invalid"
        elif t not in valid and standing.verdict in ("recommended", "undecided"):
            standing.verdict = "unchecked"
    _mark_outdone(standings, fair)
    verdicts = Verdicts(
        alpha=grid.alpha,
        baseline=grid.tests[base],
        max_loss=max_loss,
        partial=bool((whole.replicates < whole.columns["planned"]).any()),
        labelled_by=snapshot.software["corrpower"] if snapshot.first_engine else None,
        cells={cell.number: grid.cell_name(cell) for cell in grid.cells},
        scenarios={cell.number: grid.scenario_name(cell) for cell in grid.cells},
        validity=validity if grid is whole else Sizes(whole).validity(),
        wrong_signs=_wrong_signs(whole),
        best=fair.best(usable, sizes.checked),
        losses_to_best=fair.losses_to_best(valid),
        standings=sorted(standings.values(), key=lambda standing: standing.worst_loss.value),
        pairs=seen.pairs(),
        other_questions=[
            t.label for t in snapshot.tests if _null(snapshot, t) != _null(snapshot, chosen)
        ],
        intervals=interval_standings(whole),
        advice=[],
    )
    verdicts.advice = advise(verdicts, snapshot)
    return verdicts


def baseline_of(grid: Grid, named: str | None) -> TestInfo:
    """By default `pearson` if the study has it, and otherwise its first test."""
    pearson = grid.snapshot.full_label("pearson")
    named = named or (pearson if pearson in grid.tests else grid.tests[0])
    return grid.snapshot.tests[grid.test_index(named)]


def _null(snapshot: Snapshot, test: TestInfo) -> object:
    """Only zero means the same for all coefficients: a normal tau of 0.3 is an r of 0.45."""
    against, within = test.entry.get("against"), test.entry.get("within")
    if against or within:
        return against, within, coefficient(test)
    return snapshot.spec["hypothesis"] if against is None else "zero_correlation"


def _rivals(snapshot: Snapshot, baseline: TestInfo) -> list[str]:
    """The tests of the baseline's null. Those that differ by an interval alone decide alike."""
    distinct: dict[str, str] = {}
    for test in (baseline, *snapshot.tests):
        if _null(snapshot, test) == _null(snapshot, baseline):
            unused = (
                ("max_width",) if {"against", "within"} & test.entry.keys() else INTERVAL_OPTIONS
            )
            entry = {key: value for key, value in test.entry.items() if key not in unused}
            distinct.setdefault(digest(entry), test.label)
    return list(distinct.values())


def _standing(seen: Difference, fair: Difference, max_loss: float) -> Standing:
    """A verdict that Monte Carlo error could reverse is `undecided`."""
    loss, gain, best_gain = -fair.minimum, fair.mean, fair.maximum
    verdict: Verdict
    if seen.mean.low > 0 >= gain.low and gain.value < seen.mean.value / 2:
        verdict = "excess_size"
    elif best_gain.high < SMALLEST_GAIN or (gain.high < SMALLEST_GAIN and gain.low <= 0):
        verdict = "no_gain"
    elif loss.low > min(max_loss, best_gain.high):
        verdict = "risky"
    elif gain.low > 0 and max(loss.high, SMALLEST_GAIN) <= best_gain.low and loss.high <= max_loss:
        verdict = "recommended"
    else:
        verdict = "undecided"
    return Standing(
        test=fair.test, worst_loss=loss, mean_gain=gain, best_gain=best_gain, verdict=verdict
    )


def _choose_without_baseline(
    standings: dict[int, Standing], valid: list[int], power: PowerCells
) -> None:
    """The valid tests that lose least to the best, unless one of them has clearly more power."""
    losses = [found.worst_loss for found in power.losses_to_best(valid)]
    if not losses:
        return
    least = min((losses[t] for t in valid), key=lambda loss: loss.value)
    safest = [t for t in valid if losses[t].low <= least.high]
    for t in valid:
        beaten = any(power.difference(other, t).mean.low > 0 for other in safest)
        standings[t].verdict = "recommended" if t in safest and not beaten else "outdone"


def _mark_outdone(standings: dict[int, Standing], power: PowerCells) -> None:
    leaders = [t for t, standing in standings.items() if standing.verdict == "recommended"]
    for t, standing in standings.items():
        if standing.verdict in ("recommended", "undecided") and any(
            standings[leader].worst_loss.value <= standing.worst_loss.value
            and power.difference(leader, t).mean.low > 0
            for leader in leaders
        ):
            standing.verdict = "outdone"


def _wrong_signs(grid: Grid) -> list[WrongSign]:
    """More than alpha of the replicates is more than chance would give without any effect."""
    shares = np.nan_to_num(np.where(grid.null, 0, grid.rates - grid.power))
    return [
        WrongSign(test=test, cell=grid.cells[c].number, share=shares[c, t])
        for t, (test, c) in enumerate(zip(grid.tests, shares.argmax(axis=0), strict=True))
        if shares[c, t] > grid.alpha
    ]
