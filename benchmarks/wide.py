"""Every test beside its peer, over sample sizes, ties and alphas. Name tests to run only those."""

import sys
import warnings

from benchmarks import peers
from benchmarks.timing import cpu_seconds, rounded, run_seconds, show
from corrpower import run_test
from corrpower_schema.settings import Limits
from corrpower_schema.spec.declarations import Level
from corrpower_worker.catalog import catalog

SIZES = [5, 30, 150, 300, 1000, 5000, 100_000]
OPTIONS = {"hoeffding": {"method": "asymptotic"}, "combined": {"of": ["mi_kde", "pearson"]}}
PAIRS = [
    ["mi_kde", "pearson"],
    ["mi_kde", "dcor"],
    ["dcor", "spearman"],
    ["hhg", "pearson"],
    ["dcor", "kendall"],
]


def declared(test, permutations=1000):
    return (
        catalog()
        .test({"name": test, **OPTIONS.get(test, {})})
        .with_default_permutations(permutations)
    )


def one_test(test, n, tied):
    wanted = 100 if test == "hsic" else 1000  # as its peer was recorded
    x, y = peers.sample((n,), tied)
    run_test(x, y, test, permutations=16, **OPTIONS.get(test, {}))  # compiles
    # Where all would take long, fewer are timed and the time is scaled up, set-up and all.
    fitting = 1.5 * wanted / declared(test, wanted).seconds(n, Level.of(0.05, 0))
    used = min(wanted, max(16, int(fitting) // 16 * 16))
    seconds = cpu_seconds(lambda: run_test(x, y, test, permutations=used, **OPTIONS.get(test, {})))
    return peers.single(test, n, tied) / (seconds * wanted / used)


def one_study(test, n, tied, alpha):
    """At a power near one half, where permutations can stop the least early."""
    permutations = 100 if test == "hsic" and alpha == 0.05 else 1000
    each = declared(test, permutations).seconds(n, Level.of(alpha, None)) + 1.2e-8 * n
    if each > 0.7:
        return None
    rho = min(0.8, (2 if alpha == 0.05 else 2.8) / n**0.5)
    spec = {
        "n": n,
        "alpha": alpha,
        "replicates": (replicates := max(12, int(0.3 / each))),
        "tests": [declared(test, permutations).entry()],
        "scenarios": {"model": "bivariate", "rho": rho, "likert": 5 if tied else None},
    }
    scale = permutations / 100 if test == "hsic" else 1
    # What a process does only once: compiling, and HHG's certificate for each n.
    once = test in ("hhg", "hhg_pearson") and not tied
    run_seconds(spec, seed=2, replicates=replicates if once else 2 + replicates // 20)
    return scale * peers.in_a_study(test, n, tied) / (run_seconds(spec, workers=1) / replicates)


def smallest_p_over_bonferroni(parts, n):
    def seconds(method):
        test = {"name": "combined", "of": parts, "method": method}
        scenario = {"model": "bivariate", "rho": 2 / n**0.5}
        spec = {"n": n, "permutations": 1000, "tests": [test], "scenarios": scenario}
        run_seconds(spec, replicates=200)
        return run_seconds(spec, replicates=300_000 // n, workers=1)

    return rounded(seconds("min_p") / seconds("bonferroni"))


def table(title, measure, tests):
    rows = []
    for test in tests:
        rows.append([f"`{test}`", peers.NAMES[test]])
        for n in SIZES:
            too_large = n > declared(test).max_n(Limits()) or (test == "hoeffding" and n > 5000)
            ratios = [None if too_large else measure(test, n, tied) for tied in (False, True)]
            rows[-1].append(
                " / ".join(rounded(r) if r else "-" for r in ratios) if any(ratios) else ""
            )
    show(title, ["test", "peer", *(f"{n:,}" for n in SIZES)], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    chosen = sys.argv[1:] or list(peers.NAMES)
    print(f"Times the peer's speed, without / with ties. Scaled by {peers.machine_factor():.2f}.")
    table("run_test", one_test, chosen)
    if "dcor" in chosen:
        x, y = peers.sample((30,), False)
        ratio = 10 * peers.single("dcor", 30, False) / cpu_seconds(lambda: run_test(x, y, "dcor"))
        print(f"\ndcor at n = 30 with the default 9,999 permutations: {rounded(ratio)}")
    if "combined" in chosen:
        rows = [
            [" and ".join(parts), *(smallest_p_over_bonferroni(parts, n) for n in (30, 150))]
            for parts in PAIRS
        ]
        show("min_p's time over Bonferroni's", ["tests", "30", "150"], rows)
    for alpha in (0.05, 0.005):
        table(f"run, alpha {alpha}", lambda *case, alpha=alpha: one_study(*case, alpha), chosen)
