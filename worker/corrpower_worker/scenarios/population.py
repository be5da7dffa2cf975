"""What is true of a scenario's target population. Structure decides what it can. The rest is
measured on fixed samples, each with its own error, from which the cut-off for zero follows."""

from functools import lru_cache, partial

import numpy as np
from scipy.special import chdtrc

from corrpower_schema.truth import CLEARLY, Population
from corrpower_worker.arrays import Floats, Ints
from corrpower_worker.data.randomness import Randomness, WeightedRandomness
from corrpower_worker.scenarios.covariates import partial_r, spread_out
from corrpower_worker.scenarios.measurement import CUT_POINT_ERROR, measurement_of
from corrpower_worker.scenarios.model import Model

_SHAPE = (16, 2**14)
_WANTED_ERROR, _MOST_ROUNDS = 2.5e-4, 64
_BINS = 256
_FALSE_ALARM = 1e-7


@lru_cache(maxsize=2048)
def population_of(model: Model) -> Population:
    measurement = measurement_of(model) if model.calibrated and not model.normal_theory() else None
    independent, direction = model.structure(measurement.x_range if measurement else None)
    # Categories can hide all dependence, as a median split of X hides a symmetric U shape.
    measured = independent is None or not (independent or direction or not model.likert)
    if measured or (direction is None and not independent):
        table = _crosstab(*measurement_of(model).target(Randomness(1), (1, 2**19)))
        independent = _says_nothing(table) if measured else independent
        direction = _trend(table) if direction is None else direction
    exists = all(measurement.finite if measurement else model.finite_variances)
    if model.covariate_count:
        return _controlled(model, bool(independent), direction or 0, exists)
    if independent or model.dependence != "kept":
        return Population(True, 0.0 if exists else None, measured=measured and bool(independent))
    r, error = model.observed_r, CUT_POINT_ERROR * model.reshaped
    if exists and (r is None or model.reshaped or model.exact_r is None):
        r, error = _measured_r(model) if r is None else (r, error)
        if direction and r * direction < -CLEARLY * error:  # as selection on Y can bring about
            direction = 0
        if r != model.asked_r:
            r = round(r, 4) + 0.0 if direction or abs(r) > CLEARLY * error else 0.0
        error = max(error, 3e-5)  # of that rounding
    symmetric = r == 0 and not model.calibrated
    samples = None if symmetric else partial(_samples, model)
    return Population(False, r if exists else None, direction or 0, measured, error, samples)


def _controlled(model: Model, independent: bool, direction: int, exists: bool) -> Population:
    """Covariates as measured can leave a partial correlation of any sign, even in a null."""
    r, error = model.observed_r, CUT_POINT_ERROR * model.reshaped
    if exists and r is None:
        r, error = _measured_r(model)
    if r is not None and r != model.asked_r and not model.normal_theory():
        r, error = round(r, 4) + 0.0, max(error, 3e-5)
    samples = partial(_samples, model)
    return Population(independent, r if exists else None, direction, False, error, samples)


@lru_cache(maxsize=1)
def _samples(model: Model) -> list[Floats]:
    random = WeightedRandomness(0, _SHAPE, wide=False)
    x, y, *total = measurement_of(model).target(random, _SHAPE)
    return [x, y, *(spread_out(total[0], model.covariate_count, random) if total else ())]


def _measured_r(model: Model) -> tuple[float, float]:
    """The (partial) correlation and its standard error, by the jackknife over independent rows."""
    measurement, rows = measurement_of(model), list[Floats]()
    while True:
        random = WeightedRandomness(len(rows), _SHAPE, wide=measurement.has_tails)
        (x, y, *total), weights = measurement.weighted(random)
        x, y = x - measurement.centres[0], y - measurement.centres[1]
        pairs = [(x, y), *((own, z) for z in total for own in (x, y))]
        rows.append(np.stack([_sums(*pair, weights) for pair in pairs], axis=1))
        each = np.vstack(rows)
        without_one = _correlation(each.sum(0) - each)
        error = float(without_one.std() * (len(each) - 1) ** 0.5)
        if error <= _WANTED_ERROR or len(rows) == _MOST_ROUNDS:
            r = float(_correlation(each.sum(0)))
            return r, float(np.hypot(error, CUT_POINT_ERROR * model.reshaped))


def _sums(x: Floats, y: Floats, weights: Floats) -> Floats:
    wx, wy = weights * x, weights * y
    # Not `vecdot`, whose BLAS threads spin for many times as long on a busy machine.
    products = map(partial(np.einsum, "ij,ij->i"), (wx, wy, wx), (x, y, y))
    return np.column_stack([weights.sum(1), wx.sum(1), wy.sum(1), *products])


def _correlation(sums: Floats) -> Floats:
    """From the `_sums` of X and Y, followed by those of each with the covariates, if any."""
    _, x, y, xx, yy, xy = sums.T / sums.T[0]
    each = (xy - x * y) / np.sqrt(xx - x * x) / np.sqrt(yy - y * y)
    return np.asarray(each[0] if len(each) == 1 else partial_r(*each))


def _crosstab(x: Floats, y: Floats) -> Ints:
    """Counts in bins of about equal shares, without the empty ones."""
    places = []
    for values in (x.ravel(), y.ravel()):
        some = np.sort(values[::15][: 2**15])  # from all over, in case a model draws in order
        cuts = np.unique(some)
        cuts = cuts[:-1] if len(cuts) <= _BINS else np.unique(some.reshape(_BINS, -1)[:-1, -1])
        places.append(cuts.searchsorted(values))
    table = np.bincount(places[0] * _BINS + places[1], minlength=_BINS**2).reshape(_BINS, _BINS)
    return table[np.ix_(table.any(axis=1), table.any(axis=0))]


def _merged(table: Ints, most: int) -> Ints:
    """With neighbouring rows joined, so that no more than `most` are left."""
    return np.add.reduceat(table, np.unique(np.arange(most) * len(table) // most))


def _says_nothing(table: Ints) -> bool:
    """Chi-square tests on ever finer grids, which together see any shape."""
    for bins in (2, 3, 4, 8, 16, 64, _BINS):
        counts = _merged(_merged(table, bins).T, bins)
        expected = np.outer(counts.sum(1), counts.sum(0)) / counts.sum()
        df = (counts.shape[0] - 1) * (counts.shape[1] - 1)
        if chdtrc(df, ((counts - expected) ** 2 / expected).sum()) < _FALSE_ALARM:
            return False
    return True


def _trend(table: Ints) -> int:
    """1 if the mean rank of Y clearly rises with X somewhere and nowhere falls; -1 likewise."""
    groups = _merged(table, 16)
    ranks = (np.cumsum(groups.sum(0)) - groups.sum(0) / 2) / groups.sum()
    sizes = groups.sum(1)
    means = groups @ ranks / sizes
    variances = (groups @ ranks**2 / sizes - means**2) / sizes
    low, high = np.triu_indices(len(groups), 1)
    steps = means[high] - means[low]
    reach = CLEARLY * np.sqrt(np.abs(variances[low] + variances[high])) + 1e-12
    return int((steps > reach).any()) - int((steps < -reach).any())
