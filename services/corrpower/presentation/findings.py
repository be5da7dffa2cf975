"""A comparison and the sampling distributions, as tables."""

import textwrap

from corrpower.aggregator.snapshot import Snapshot
from corrpower.analysis.differences import Best
from corrpower.analysis.grid import Grid
from corrpower.analysis.validity import LIBERAL, STRINGENT, TOO_HIGH, NullRate
from corrpower.analysis.verdicts import Verdicts
from corrpower.presentation.pivot import Table, rounded
from corrpower.presentation.text import to_text

_VERDICTS = {
    "recommended": "recommended",
    "undecided": "too close to call",
    "outdone": "another does better",
    "risky": "risks too much",
    "no_gain": "no mean gain",
    "excess_size": "gains by excess type I error",
    "unchecked": "type I error unchecked",
    "invalid": "not valid",
}
BAND_KEY = (
    f"S: inside Bradley's stringent band ({STRINGENT[0]} to {STRINGENT[1]} alpha). L: inside the "
    f"liberal band ({LIBERAL[0]} to {LIBERAL[1]} alpha), and L? if it may be inside the stringent "
    f"one too. x: outside both. ?: too few replicates to tell. !: clearly over {TOO_HIGH} alpha. "
    "Judged by 95% intervals. Where a one-sided null holds with room to spare, only the upper "
    "limits apply."
)


def validity_table(comparison: Verdicts) -> Table:
    def tally(cells: list[NullRate], band: str) -> str:
        verdicts = [getattr(cell, band) for cell in cells]
        return " / ".join(str(verdicts.count(v)) for v in ("inside", "unclear", "outside"))

    rows = [
        [
            found.test,
            found.status.replace("unknown", "unchecked"),
            *(f((cell.rate for cell in found.cells), default=None) for f in (min, max)),
            *(tally(found.cells, band) for band in ("liberal", "stringent")),
        ]
        for found in comparison.validity
    ]
    title = (
        f"Type I error at alpha {comparison.alpha:g}, and the null cells inside / unclear / outside"
    )
    header = ["test", "status", "lowest", "highest", "liberal band", "stringent band"]
    return Table(f"{title} Bradley's bands", header, rows, digits=3 + (comparison.alpha < 0.01))


def _marked(cell: NullRate) -> str:
    if cell.stringent == "inside":
        mark = "S"
    elif cell.liberal == "inside":
        mark = "L?" if cell.stringent == "unclear" else "L"
    else:
        mark = "x" if cell.liberal == "outside" else "?"
    return f"{rounded(cell.rate, 3 + (cell.rate < 0.01))} {mark}{'!' * cell.too_high}"


def bands_table(comparison: Verdicts) -> Table:
    marks = [{cell.cell: _marked(cell) for cell in found.cells} for found in comparison.validity]
    rows = [
        [name, *(own.get(cell) for own in marks)]
        for cell, name in comparison.cells.items()
        if any(cell in own for own in marks)
    ]
    header = ["null cell", *(found.test for found in comparison.validity)]
    return Table("Type I error in each null cell", header, rows)


def best_table(comparison: Verdicts) -> Table:
    def names(best: Best) -> str:
        everyone = best.checked and len(best.tests) > 1 and {*best.tests} == {*comparison.valid}
        tests = "all valid tests tie" if everyone else " = ".join(best.tests)
        return (
            tests if best.checked or comparison.labelled_by else f"{tests} (type I error unchecked)"
        )

    rows = [[comparison.cells[best.cell], best.rate, names(best)] for best in comparison.best]
    title = (
        "The best valid tests in each cell (= joins those within Monte Carlo error of the first)"
    )
    return Table(title, ["cell", "power", "tests"], rows)


def losses_table(comparison: Verdicts) -> Table:
    statuses = {found.test: found.status for found in comparison.validity}
    rows = [
        [
            found.test,
            *((loss := found.worst_loss).value, loss.se),
            statuses[found.test].replace("unknown", "unchecked"),
            comparison.cells[loss.cell or 0] if loss.value > 0 else "",
        ]
        for found in sorted(comparison.losses_to_best, key=lambda found: found.worst_loss.value)
    ]
    header = ["test", "worst loss", "SE", "status", "worst cell"]
    return Table("Power against the best valid test of each cell", header, rows, digits=4)


def intervals_table(comparison: Verdicts) -> Table:
    rows = [
        [
            own.test,
            "holds, shortest" if own.shortest else own.status,
            own.mean_width,
            own.lowest_coverage,
            comparison.cells[own.cell],
        ]
        for own in comparison.intervals
    ]
    header = ["interval", "level", "geometric mean width", "lowest coverage", "worst cell"]
    return Table(f"Intervals at {100 * (1 - comparison.alpha):g}%", header, rows)


def pairs_table(comparison: Verdicts) -> Table:
    def name(test: str) -> str:
        return f"{test} (not valid)" if test in comparison.invalid else test

    rows = [
        [
            name(p.test),
            name(p.other),
            *(v for e in (p.maximum, p.mean, p.minimum) for v in (e.value, e.se)),
        ]
        for p in comparison.pairs
    ]
    header = ["test", "minus", "maximum", "SE", "mean", "SE", "minimum", "SE"]
    title = "Differences in power"
    if len({frozenset(cell.cell for cell in own.cells) for own in comparison.validity}) > 1:
        title += ", with a power of 0 for a test in a cell where only its own null hypothesis holds"
    return Table(title, header, rows, 2, 4)


def standings_table(comparison: Verdicts) -> Table:
    rows = [
        [
            s.test,
            *(s.worst_loss.value, s.worst_loss.se, s.mean_gain.value, s.mean_gain.se),
            _VERDICTS[s.verdict],
            comparison.cells[s.worst_loss.cell or 0] if s.worst_loss.value > 0 else "",
        ]
        for s in comparison.standings
    ]
    header = ["test", "worst loss", "SE", "mean gain", "SE", "verdict", "worst cell"]
    return Table(f"Power against {comparison.baseline}", header, rows, digits=4)


def comparison_text(comparison: Verdicts, width: int | None = None) -> str:
    def wrapped(text: str, indent: str = "") -> str:
        return textwrap.fill(text, min(width or 100, 100), subsequent_indent=indent)

    parts = [to_text([validity_table(comparison)], width=width)]
    if (bands := bands_table(comparison)).rows:
        parts.append(to_text([bands], [wrapped(BAND_KEY)], width))
    tables = [
        make(comparison)
        for make in (best_table, pairs_table, losses_table, standings_table, intervals_table)
    ]
    parts.append(to_text([table for table in tables if table.rows], width=width))
    parts.append("Advice\n\n" + "\n".join(wrapped(f"- {line}", "  ") for line in comparison.advice))
    return "\n\n".join(filter(None, parts))


class Comparison(Verdicts):
    """Validity, differences in power and advice. It prints as its tables."""

    def __repr__(self) -> str:
        return comparison_text(self)

    __str__ = __repr__


def distribution_tables(snapshot: Snapshot) -> list[Table]:
    grid = Grid(snapshot)
    found = {(row["cell"], row["test"]): row for row in snapshot.distribution_rows()}
    tests = [test.label for test in snapshot.tests if test.range]
    titles = {"mean": "Mean", "sd": "Standard deviation", "positive": "Share of positive values"}
    return [
        Table(
            f"{title} of the coefficient",
            ["scenario", "n", "population_r", *tests],
            [
                [grid.scenario_name(cell), cell.n, cell.population_r]
                + [found.get((cell.number, test), {}).get(summary) for test in tests]
                for cell in grid.cells_as_read
            ],
            2,
        )
        for summary, title in (titles.items() if tests else [])
    ]
