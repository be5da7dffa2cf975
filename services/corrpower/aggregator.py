"""Builds the table of power and type I error from the stored counts, on demand."""

import math
from statistics import NormalDist
from typing import Any

from sqlalchemy import Connection

from corrpower_schema.store import studies, totals

Z_95 = NormalDist().inv_cdf(0.975)


def result_rows(connection: Connection, study_id: str) -> list[dict[str, Any]]:
    """One row for each cell, test and alpha, whether or not it has been computed yet."""
    study = studies.get(connection, study_id)
    cells, counted = (
        totals.described_cells(connection, study_id),
        totals.totals(connection, study_id),
    )
    no_factors = dict.fromkeys(factor for cell in cells for factor in cell.factors)
    rows = []
    for cell in cells:
        factors = no_factors | cell.factors
        for test in study.tests:
            for alpha in study.spec["alpha"]:
                done, rejections, undefined = counted.get(
                    (cell.number, test["key"], alpha), (0, 0, 0)
                )
                rows.append(
                    {
                        **factors,
                        "n": cell.n,
                        "test": test["label"],
                        "alpha": alpha,
                        "kind": cell.kind,
                        "replicates": done,
                        "planned": study.spec["replicates"],
                        "rejections": rejections,
                        "undefined": undefined,
                        **estimate(rejections, done),
                        "population_r": cell.population_r,
                        "cell": cell.number,
                    }
                )
    return rows


def estimate(rejections: int, replicates: int) -> dict[str, float | None]:
    if not replicates:
        return dict.fromkeys(["rate", "mcse", "ci_low", "ci_high"])
    rate = rejections / replicates
    low, high = wilson(rejections, replicates)
    mcse = math.sqrt(rate * (1 - rate) / replicates)
    return {"rate": rate, "mcse": mcse, "ci_low": low, "ci_high": high}


def wilson(successes: int, trials: int, z: float = Z_95) -> tuple[float, float]:
    centre = (successes + z * z / 2) / (trials + z * z)
    radius = z * math.sqrt(successes * (1 - successes / trials) + z * z / 4) / (trials + z * z)
    return (centre - radius if successes else 0.0), (centre + radius if successes < trials else 1.0)
