"""CPU seconds that the fastest known peer takes for one test with 1,000 permutations.

Needs R with the packages energy and Hmisc.
"""

import subprocess
from functools import cache

import dcor
import numpy as np
from pingouin.correlation import percbend
from scipy import special, stats

from benchmarks.timing import cpu_seconds

# These R packages cannot be installed everywhere, so their milliseconds were recorded once, on a
# machine where energy took 25 ms at n = 150. They are scaled by what energy takes now.
_SIZES = [10, 20, 50, 100, 150, 1000]
RECORDED = {
    "hhg": [16, 51, 308, 1177, 2672],
    "mi_kde": [15, 19, 34, 83, 159, 7760],
    "taustar": [9.3, 11, 16, 26, 40, 241],
    "hsic": [2.6, 3.1, 5.9, 16, 33, 1802],  # with 100 permutations
}
RECORDED |= {"hhg_pearson": RECORDED["hhg"], "combined": RECORDED["mi_kde"]}
NAMES = {
    "pearson": "SciPy",
    "pearson_permutation": "SciPy",
    "spearman": "SciPy",
    "kendall": "SciPy or R",
    "winsorized": "SciPy",
    "hoeffding": "Hmisc",
    "dcor": "energy or dcor",
    "hsic": "dHSIC, scaled",
    "hhg": "HHG, scaled",
    "taustar": "independence, scaled",
    "mi_kde": "mpmi, scaled",
    "hhg_pearson": "HHG, scaled",
    "xi": "SciPy",
    "percentage_bend": "pingouin",
    "rankit": "SciPy",
    "pearson_studentized": "SciPy",
    "combined": "mpmi, scaled",
}


def sample(shape, tied):
    x, y = np.random.default_rng(1).standard_normal((2, *shape))
    return [np.digitize(v, [-0.84, -0.25, 0.25, 0.84]) * 1.0 if tied else v for v in (x, y)]


@cache
def _in_r(call, n, tied):
    cut = "function(v) 1 * findInterval(v, c(-.84, -.25, .25, .84))" if tied else "identity"
    program = f"""set.seed(1); f <- {cut}; x <- f(rnorm({n})); y <- f(rnorm({n}))
    g <- function() suppressWarnings({call}); invisible(g()); k <- 0; t <- proc.time()[[1]]
    m <- {1 + 300 // n}; while (proc.time()[[1]] - t < 0.3) {{ for (i in 1:m) g(); k <- k + m }}
    cat((proc.time()[[1]] - t) / k)"""
    result = subprocess.run(
        ["Rscript", "-e", program],
        capture_output=True,
        check=True,
    )
    return float(result.stdout)


def _energy(n, tied):
    return _in_r("energy::dcor.test(x, y, R = 1000)", n, tied)


def machine_factor():
    return _energy(150, False) / 0.025


def _recorded(test, n):
    """Interpolated on logarithmic scales, and continued straight past either end."""
    times = np.log(RECORDED[test])
    sizes = np.log(_SIZES[: len(times)])
    i = np.clip(np.searchsorted(sizes, np.log(n)), 1, len(sizes) - 1)
    slope = (times[i] - times[i - 1]) / (sizes[i] - sizes[i - 1])
    return np.exp(times[i] + slope * (np.log(n) - sizes[i])) / 1000 * machine_factor()


def _permuted(statistic):
    def run(x, y):
        x, y = stats.zscore(x), stats.zscore(y)
        options = {
            "permutation_type": "pairings",
            "n_resamples": 1000,
            "batch": 1 + 10**6 // len(x),
        }
        stats.permutation_test(
            (y,), lambda y, axis: statistic(x, y), alternative="greater", **options
        )

    return run


def _clipped(v):
    g, ordered = v.shape[-1] // 5, np.sort(v)
    return v.clip(ordered[..., g, None], ordered[..., -1 - g, None])


def _pearson_of(transform):
    return lambda x, y: stats.pearsonr(transform(x), transform(y), axis=-1)


_ON_AN_AXIS = {
    "pearson": _pearson_of(lambda v: v),
    "spearman": _pearson_of(lambda v: stats.rankdata(v, axis=-1)),
    "winsorized": _pearson_of(_clipped),
    "rankit": _pearson_of(
        lambda v: special.ndtri((stats.rankdata(v, axis=-1) - 0.5) / v.shape[-1])
    ),
    "xi": lambda x, y: stats.chatterjeexi(x, y, axis=-1),
}
_ONE_BY_ONE = _ON_AN_AXIS | {
    "spearman": stats.spearmanr,
    "kendall": stats.kendalltau,
    "percentage_bend": percbend,
    "pearson_permutation": _permuted(lambda x, y: np.abs(y @ x)),
    "pearson_studentized": _permuted(lambda x, y: np.abs(y @ x) / np.sqrt((y * y) @ (x * x))),
}


@cache
def single(test, n, tied):
    if test in RECORDED:
        return _recorded(test, n)
    if test == "hoeffding":
        return _in_r("Hmisc::hoeffd(x, y)", n, tied)
    x, y = sample((n,), tied)
    if test == "dcor":
        dcor.distance_covariance_sqr(x, y, method="avl")  # compiles
        # Its own test function is quadratic; a user could loop over its fast statistic instead.
        looped = 1000 * cpu_seconds(lambda: dcor.distance_covariance_sqr(x, y, method="avl"))
        return min(looped, _energy(n, tied)) if n <= 1000 else looped
    seconds = cpu_seconds(lambda: _ONE_BY_ONE[test](x, y))
    if test == "kendall" and n <= 150:
        return min(seconds, _in_r("cor.test(x, y, method = 'kendall')", n, tied))
    return seconds


def in_a_study(test, n, tied):
    """For each data set, with its generation, and on many at once where the peer can.

    It is timed anew beside each of our runs, since the machine's speed drifts within minutes.
    """
    rows = 1 + 200_000 // n
    drawing = cpu_seconds(lambda: sample((rows, n), tied)) / rows
    if test not in _ON_AN_AXIS:
        return drawing + single(test, n, tied)
    x, y = sample((rows, n), tied)
    return drawing + cpu_seconds(lambda: _ON_AN_AXIS[test](x, y)) / rows
