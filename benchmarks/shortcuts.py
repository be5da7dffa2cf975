"""Decisions with the default shortcuts against `resampling_risk: 0`, on the same data sets."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.timing import show
from corrpower_schema.truth import Truth
from corrpower_schema.work import Assignment, Work
from corrpower_worker.association.kinds import RankPermutationTest
from corrpower_worker.catalog import catalog
from corrpower_worker.execution.counting import count_chunk
from corrpower_worker.execution.runner import usable_cores

REPLICATES, RISK = 2800, 0.05 / 500
TESTS = [
    t
    for name in catalog().tests
    if (t := catalog().typical(name).with_default_permutations(1000)).permutation_count
]
SMALLEST_P = {"name": "combined", "of": ["mi_kde", "pearson"], "method": "min_p"}
TESTS.append(catalog().test(SMALLEST_P).with_default_permutations(1000))
LABELS = [*(test.name for test in TESTS[:-1]), "min_p"]
CELLS = [
    (model | options, n)
    for n in (12, 25, 60)
    for model in (
        *({"model": "bivariate", "rho": rho} for rho in (0, 2.2 / n**0.5, 0.85)),
        {"model": "signal_noise", "relationship": "inverted_u", "strength": "medium"},
    )
    for options in ({}, {"likert": 5}, {"outliers": {"count": 1, "size": 8}})
]


def differences(cell):
    """For each test and replicate: the quick decision less the full one."""
    truths = dict.fromkeys(LABELS, Truth(True))
    assignments = [Assignment(k, t.entry(), [0.05]) for k, t in zip(LABELS, TESTS, strict=True)]
    quick, full = (
        [
            np.frombuffer(c.decisions, np.uint8)
            for c in count_chunk(
                Work(1, risk, *cell, 0, REPLICATES, assignments, truths), catalog()
            )
        ]
        for risk in (None, 0)
    )
    return np.unpackbits(quick, axis=1).astype(int) - np.unpackbits(full, axis=1)


if __name__ == "__main__":
    with ThreadPoolExecutor(usable_cores()) as pool:
        found = np.array(list(pool.map(differences, CELLS)))
    untied = np.array(["likert" not in scenario for scenario, _ in CELLS])
    direct, pooled = [], []
    for t, test in enumerate(TESTS):
        pools = untied & isinstance(test, RankPermutationTest)
        same = found[~pools, t]
        direct.append(
            [f"`{LABELS[t]}`", f"{same.size:,}", np.count_nonzero(same), RISK * same.size]
        )
        if pools.any():
            own = found[pools, t]
            each = own.sum(axis=1) / np.sqrt(np.maximum(np.count_nonzero(own, axis=1), 1))
            overall = own.sum() / np.count_nonzero(own) ** 0.5
            pooled.append(
                [
                    f"`{LABELS[t]}`",
                    f"{own.size:,}",
                    np.count_nonzero(own),
                    overall,
                    np.abs(each).max(),
                ]
            )
    show(
        "On the same permutations",
        ["test", "data sets", "disagreements", "allowed by the risk"],
        direct,
        1,
    )
    show(
        "With a pool",
        ["test", "data sets", "disagreements", "z overall", "largest z of a cell"],
        pooled,
        1,
    )
