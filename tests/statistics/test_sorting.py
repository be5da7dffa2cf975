"""The quick sorts, against numpy and SciPy."""

import numpy as np
import pytest
from scipy import stats

from corrpower_worker.data.variable import Variable

SHAPES = {
    "plain": lambda v: v,
    "tied, with both zeros": np.round,
    "categories far from zero": lambda v: v.round() - 1e9,
    "whole numbers far apart": lambda v: v.round() * 1e6,
    "whole numbers past 32 bits": lambda v: v.round() + 2**32,
    "categories but for the last": lambda v: (
        v.round() + (np.arange(v.size) == v.size - 1).reshape(v.shape) / 2
    ),
    "ranks": lambda v: stats.rankdata(v, axis=1),
    "equal but for the last bits": lambda v: v.round() + v * 1e-15,
    "after an outlier": lambda v: np.where(np.arange(v.shape[1]), v, 1e18),
    "huge": lambda v: np.tanh(v) * 1.7e308,
    "tiny": lambda v: v * 1e-310,
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("n", [3, 12, 13, 256, 257, 5000])
def test_rows_are_sorted_and_ranked(n, shape):
    values = SHAPES[shape](np.random.default_rng(n).standard_normal((2 + 6000 // n, n)))
    variable, ordered = Variable(values), np.sort(values)
    assert (np.sort(variable.order) == np.arange(n)).all()
    assert np.array_equal(variable.sorted, ordered)
    assert np.array_equal(np.take_along_axis(values, variable.order, 1), ordered)
    assert np.array_equal(variable.tied, (ordered[:, 1:] == ordered[:, :-1]).any(axis=1))
    assert np.array_equal(variable.below + 1, stats.rankdata(ordered, "min", axis=1))
    assert np.array_equal(variable.up_to, stats.rankdata(ordered, "max", axis=1))
