"""Each test of the Karch study on its own, beside its peer."""

import warnings

from benchmarks import peers
from benchmarks.timing import rounded, run_seconds, show
from corrpower.inputs.sources import load_spec
from corrpower_schema.settings import Limits
from corrpower_worker.execution.warm_up import compile_kernels

# The tests, their target ratio, and how many of the 10,000 replicates are run and scaled up.
CASES = [
    (["hhg", "hhg_pearson"], 500, 400),
    (["mi_kde"], 150, 400),
    (["taustar"], 100, 5000),
    ([{"name": "hsic", "permutations": 100}], 40, 600),
    (["dcor"], 50, 1000),
    (["pearson_permutation"], 30, 2000),
    (["kendall"], 10, 5000),
    (["spearman"], 2, 10_000),
    (["pearson"], 2, 10_000),
]

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    spec = load_spec("karch", Limits()).data
    compile_kernels()
    run_seconds(spec, replicates=5)
    rows = []
    for tests, target, replicates in CASES:
        name = tests[0] if isinstance(tests[0], str) else tests[0]["name"]
        ours = run_seconds(spec | {"tests": tests}, replicates=replicates) * 10_000 / replicates
        theirs = sum(720_000 * peers.in_a_study(name, n, False) for n in spec["n"])
        label = "`hhg` with `hhg_pearson`" if len(tests) > 1 else f"`{name}`"
        rows.append(
            [label, peers.NAMES[name], *map(rounded, (theirs, ours, theirs / ours)), target]
        )
    show("The Karch study", ["test", "peer", "peer's CPU-s", "our CPU-s", "ratio", "target"], rows)
