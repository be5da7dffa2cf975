"""Each statistic straight from its definition: slow, and the oracle for the kernels."""

import itertools
import math

import numpy as np
from scipy import special, stats


def pearson(x, y):
    return np.corrcoef(x, y)[0, 1]


def spearman(x, y):
    return pearson(stats.rankdata(x), stats.rankdata(y))


def _differences(v):
    return v[:, None] - v[None, :]


def kendall(x, y):
    a, b = np.sign(_differences(x)), np.sign(_differences(y))
    return (a * b).sum() / math.sqrt((a * a).sum() * (b * b).sum())


def winsorized(x, y, trim=0.2):
    g = math.floor(trim * len(x))
    x, y = (np.clip(v, np.sort(v)[g], np.sort(v)[-g - 1]) for v in (x, y))
    return pearson(x, y) if np.ptp(x) and np.ptp(y) else math.nan


def hoeffding(x, y):
    n = len(x)
    a, b = ((np.sign(_differences(v)) + 1) / 2 * (1 - np.eye(n)) for v in (x, y))
    r, s, q = a.sum(1), b.sum(1), (a * b).sum(1)
    total = (
        (r * (r - 1) * s * (s - 1)).sum()
        - 2 * (n - 2) * ((r - 1) * (s - 1) * q).sum()
        + (n - 2) * (n - 3) * (q * (q - 1)).sum()
    )
    return 30 * total / math.perm(n, 5)


def double_centred(matrix):
    return matrix - matrix.mean(0) - matrix.mean(1)[:, None] + matrix.mean()


def dcor(x, y):
    a, b = (double_centred(np.abs(_differences(v))) for v in (x, y))
    return math.sqrt(max(0, (a * b).sum()) / math.sqrt((a * a).sum() * (b * b).sum()))


def _gaussian_gram(v):
    distances = np.sort(np.abs(_differences(v))[np.triu_indices(len(v), 1)])
    median = distances[len(distances) // 2]
    return np.exp(-((_differences(v) / median) ** 2)) if median else 1.0 * (_differences(v) == 0)


def hsic(x, y):
    return (double_centred(_gaussian_gram(x)) * _gaussian_gram(y)).sum() / len(x)


def hhg(x, y):
    n, total = len(x), 0.0
    for i in range(n):
        near = []
        for v in (x, y):
            distances = np.delete(np.abs(v - v[i]), i)
            rounding = 4 * np.finfo(float).eps * np.abs(v).max()
            near.append(distances[None, :] <= distances[:, None] + rounding)
        others = ~np.eye(n - 1, dtype=bool)
        for a, b in itertools.product((near[0], ~near[0]), (near[1], ~near[1])):
            observed = (a & b & others).sum(1)
            expected = (a & others).sum(1) * (b & others).sum(1) / (n - 2)
            total += special.rel_entr(observed, expected).sum()
    return total


def taustar(x, y):
    quadruples = np.array(list(itertools.permutations(range(len(x)), 4))).T

    def apart(a, b, c, d):
        return 1 * (np.maximum(a, b) < np.minimum(c, d)) + (np.minimum(a, b) > np.maximum(c, d))

    def sign(v):
        z1, z2, z3, z4 = v[quadruples]
        return apart(z1, z3, z2, z4) - apart(z1, z2, z3, z4)

    return (sign(x) * sign(y)).mean()


def taustar_by_pairs(x, y):
    """The same from counts of quadrants, O(n^2), for samples too large for the definition."""
    grid = stats.contingency.crosstab(x, y).count.astype(float)

    def corner(flip_x, flip_y):
        """[u, v] counts the points on the given sides of the cuts before row u and column v."""
        sums = np.pad(grid[::flip_x, ::flip_y].cumsum(0).cumsum(1), (1, 0))
        return sums[::flip_x, ::flip_y]

    def pairs(count):
        return count * (count - 1) / 2

    def exactly(values):
        return np.diff(np.diff(values, axis=0), axis=1)

    ll, lu, rl, ru = corner(1, 1), corner(1, -1), corner(-1, 1), corner(-1, -1)
    concordant = (exactly(pairs(ll)) * pairs(ru[1:, 1:])).sum()
    concordant -= (exactly(pairs(lu)) * pairs(rl[1:, :-1])).sum()
    discordant = 0
    for (i, sign_x), (j, sign_y) in itertools.product([(np.s_[1:], 1), (np.s_[:-1], -1)], repeat=2):
        discordant += sign_x * sign_y * (ll[i, j] * lu[i, 1:] * rl[1:, j] * ru[1:, 1:]).sum()
    return (2 * concordant - discordant) / (3 * math.comb(len(x), 4))


def bandwidth(v):
    n, sd = len(v), np.std(v, ddof=1)
    scale = min(sd, stats.iqr(v) / 1.349) or sd

    def psi(order, g):
        u = _differences(v / scale) / g
        return (special.eval_hermitenorm(order, u) * stats.norm.pdf(u)).mean() / g ** (order + 1)

    g8 = (2**6.5 / (9 * n)) ** (1 / 11)
    g6 = (15 * math.sqrt(2 / math.pi) / (n * psi(8, g8))) ** (1 / 9)
    g4 = (-3 * math.sqrt(2 / math.pi) / (n * psi(6, g6))) ** (1 / 7)
    return scale * (15 / (n * psi(4, g4))) ** (1 / 5)


def mi_kde(x, y):
    a, b = (np.maximum(0, 1 - (_differences(v) / bandwidth(v)) ** 2) for v in (x, y))
    return np.log(len(x) * (a * b).sum(1) / (a.sum(1) * b.sum(1))).mean()


def rankit(x, y):
    return pearson(*(stats.norm.ppf((stats.rankdata(v) - 0.5) / len(v)) for v in (x, y)))


def percentage_bend(x, y, beta=0.2):
    scores = []
    for v in (x, y):
        gaps = (v - np.median(v)).round(11)
        w = np.sort(np.abs(gaps))[math.floor((1 - beta) * len(v)) - 1]
        if w == 0:
            return math.nan
        within = np.abs(gaps) <= w
        centre = (v[within].sum() + w * ((gaps > w).sum() - (gaps < -w).sum())) / within.sum()
        scores.append(np.clip((v - centre) / w, -1, 1))
    a, b = scores
    return a @ b / math.sqrt((a @ a) * (b @ b))


def pearson_studentized(x, y):
    products = (x - x.mean()).round(12) * (y - y.mean()).round(12)
    return products.sum() / (math.sqrt(products @ products) or 1)


def xi(x, y):
    """With ties in x, which are broken at random, the range of values that can result."""
    if len(set(x)) == len(x):
        return stats.chatterjeexi(x, y).statistic
    ranks, n = stats.rankdata(y, "max"), len(y)
    runs = [ranks[x == value] for value in np.unique(x)]
    fewest = sum(np.ptp(run) for run in runs)
    most = sum(np.ptp(run) * (len(run) - 1) for run in runs)
    most += sum(np.abs(a[:, None] - b).max() for a, b in itertools.pairwise(runs))
    at_least = stats.rankdata(-y, "max")
    return tuple(
        1 - n * jumps / (2 * (at_least * (n - at_least)).sum()) for jumps in (most, fewest)
    )


STATISTICS = {
    "pearson": pearson,
    "pearson_permutation": pearson,
    "spearman": spearman,
    "kendall": kendall,
    "winsorized": winsorized,
    "hoeffding": hoeffding,
    "dcor": dcor,
    "hsic": hsic,
    "hhg": hhg,
    "taustar": lambda x, y: taustar(x, y) if len(x) <= 14 else taustar_by_pairs(x, y),
    "mi_kde": mi_kde,
    "hhg_pearson": hhg,
    "xi": xi,
    "percentage_bend": percentage_bend,
    "rankit": rankit,
    "pearson_studentized": pearson_studentized,
    "combined": mi_kde,
}
