"""One BCa interval in a study, beside SciPy's vectorised bootstrap."""

import warnings

from scipy import stats

from benchmarks.timing import cpu_seconds, rounded, run_seconds, show
from corrpower.conformance.samples import draw

PEERS = {
    "pearson": lambda x, y, axis: stats.pearsonr(x, y, axis=axis).statistic,
    "spearman": lambda x, y, axis: stats.spearmanrho(x, y, axis=axis).statistic,
    "kendall": lambda x, y, axis: stats.kendalltau(x, y, axis=axis).statistic,
}


def plain_pearson(x, y, axis):
    """Without the p-value that `pearsonr` also computes."""
    x, y = x - x.mean(axis, keepdims=True), y - y.mean(axis, keepdims=True)
    return (x * y).sum(axis) / ((x * x).sum(axis) * (y * y).sum(axis)) ** 0.5


def row(name, n):
    pair = [values[0] for values in draw("normal", 1, n, effect=0.5)]
    statistics = [PEERS[name], *[plain_pearson] * (name == "pearson")]
    theirs = min(
        cpu_seconds(lambda f=f: stats.bootstrap(pair, f, paired=True, n_resamples=2000), 0.3)
        for f in statistics
    )
    tests = {"name": name, "interval": "bca"}
    spec = {"n": n, "tests": tests, "scenarios": {"model": "bivariate", "rho": 0.5}}
    run_seconds(spec, replicates=10)
    replicates = 128 * (4 + 4000 // n // (1 if name == "pearson" else 4))
    ours = run_seconds(spec, replicates=replicates, workers=1) / replicates
    return [f"`{name}`", n, rounded(1e6 * theirs), rounded(1e6 * ours), rounded(theirs / ours)]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    rows = [row(name, n) for name in PEERS for n in (20, 100, 500)]
    show("BCa, 2,000 resamples", ["coefficient", "n", "SciPy, µs", "ours, µs", "ratio"], rows)
