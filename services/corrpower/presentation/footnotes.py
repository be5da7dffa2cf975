"""What stands under a table of rates."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, Context
from typing import Any

import numpy as np

from corrpower.aggregator.snapshot import Row
from corrpower.presentation.pivot import MARK, wrong_signs_matter
from corrpower_schema.measures import Z_95

WRONG_SIGNS = (
    "Rejections with the wrong sign add at least 0.01 to this rate, or are at least a tenth of it."
)


def _replicate_notes(rows: list[Row]) -> Iterator[str]:
    fewest, most = (f"{end(row['replicates'] for row in rows):,}" for end in (min, max))
    precision, planned = rows[0].get("precision"), max(row["planned"] for row in rows)
    if any(row["replicates"] < row["planned"] for row in rows):
        at_most = "at most " * bool(precision)
        yield f"PARTIAL: rates rest on {fewest} to {most} of {at_most}{planned:,} replicates."
    elif fewest == most:
        yield f"Each rate rests on {most} replicates."
    else:
        yield (
            f"Rates rest on {fewest} to {most} replicates: a power stops once its standard error "
            f"is within {precision:g}."
        )
    if short := sum(row.get("precise") is False for row in rows):
        yield (
            f"{short:,} of {len(rows):,} rates reached the limit of {planned:,} replicates before "
            f"a standard error of {precision:g} was assured; raise `replicates` for that."
        )


def notes(rows: list[Row]) -> Iterator[str]:
    intervals = [row for row in rows if row.get("interval")]
    yield from _replicate_notes(rows)
    if any(row["replicates"] for row in rows):
        which = " of rejection rates" * bool(intervals)
        yield f"Monte Carlo standard errors{which} are at most {_bound(rows, 'mcse')}."
    if any(row.get("wrong_sign") and wrong_signs_matter(row) for row in rows):
        yield f"{MARK} {WRONG_SIGNS}"
    if len({(row["cell"], row["kind"]) for row in rows}) > len({row["cell"] for row in rows}):
        yield (
            "The tests' null hypotheses differ, so a cell can give one test's power and another's "
            "type I error; a dash stands for the other kind."
        )
    if adjusted := [row for row in rows if row.get("adjusted_rate") is not None]:
        error = _bound(adjusted, "adjusted_mcse")
        yield (
            "Size-adjusted power is at the cut-off that gives a type I error of alpha in the "
            f"matching null (a dash if there is none); its standard errors are at most {error}."
        )
    if intervals:
        yield (
            "Intervals have the level 1 - alpha. Coverage, bias and RMSE refer to the population "
            "value of each test's own coefficient. In brackets: Monte Carlo standard errors (MCSE)."
        )
    if failed := [row for row in intervals if row["undefined_intervals"]]:
        share = max(row["undefined_intervals"] / row["replicates"] for row in failed)
        yield (
            f"No interval in up to {share:.2%} of a cell's replicates, which count as not covering "
            f"and have no width: {', '.join({row['test']: None for row in failed})}."
        )
    if undefined := {row["test"]: None for row in rows if row["undefined"]}:
        share = max(row["undefined"] / row["replicates"] for row in rows if row["undefined"])
        yield (
            f"Undefined in up to {share:.2%} of a cell's replicates, which count as not "
            f"rejected: {', '.join(undefined)}."
        )


def error_bound(errors: Any, replicates: Any) -> str:
    """Rounded up, so that "at most" is true. A rate of 0 or 1 has the standard error that it would
    have at the far end of its score interval, and not 0."""
    errors, replicates = np.asarray(errors, float), np.asarray(replicates, float)
    largest = np.where(errors == 0, Z_95 / (replicates + Z_95**2), np.nan_to_num(errors)).max()
    return f"{Context(3, ROUND_CEILING).create_decimal(f'{largest:.12g}'):f}"


def _bound(rows: list[Row], column: str) -> str:
    return error_bound([row[column] for row in rows], [row["replicates"] for row in rows])
