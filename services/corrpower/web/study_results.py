"""The results that a study's page shows, and its report. These run in a lane."""

from typing import Any

from corrpower.aggregator.snapshot import Snapshot
from corrpower.analysis.comparison import baseline_of
from corrpower.analysis.grid import Grid
from corrpower.operations.local import Studies
from corrpower.presentation import findings
from corrpower.presentation.footnotes import notes
from corrpower.presentation.pages import render
from corrpower.presentation.pivot import rate_tables

_MAX_RATES = 1500
"""More are left to the report and the downloads."""


def _controls(data: Snapshot, baseline: str | None, alpha: float | None) -> dict[str, Any]:
    labels, alphas = [test.label for test in data.tests], data.spec["alpha"]
    return {"tests": labels, "baseline": baseline, "alphas": alphas, "alpha": alpha}


def summary(
    studies: Studies, study_id: str, baseline: str | None, alpha: float | None
) -> dict[str, Any]:
    found = studies.for_comparison(study_id, alpha)
    data, comparison = found.snapshot, found.compare(baseline)
    rows = found.rows if data.totals["replicates"].size <= _MAX_RATES else []
    compared = (findings.intervals_table, findings.standings_table, findings.validity_table)
    nulls = bool(data.truths["null_holds"].any())
    return {
        "controls": _controls(data, comparison.baseline, comparison.alpha),
        "partial": data.partial,
        "advice": comparison.advice,
        "rates": rate_tables(rows, data.dimensions) if rows else [],
        "notes": list(notes(rows)) if rows else [],
        "compared": [make(comparison) for make in compared[: 2 + nulls]],
    }


def report(
    studies: Studies, study_id: str, baseline: str | None, alpha: float | None, back: str
) -> str:
    """Under a bar that leads `back`, and changes the baseline and alpha."""
    found = studies.for_report(study_id)
    grid = Grid(found.snapshot, alpha)
    controls = _controls(found.snapshot, baseline_of(grid, baseline).label, grid.alpha)
    bar = render("report_bar.html", back=back, controls=controls)
    return found.report(baseline=baseline, alpha=alpha).replace("<body>", f"<body>{bar}", 1)
