"""Formulas against the same numpy code, and a plain function on one and two workers.

python -m benchmarks.own_designs [formulas] [functions]
"""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy import stats
from scipy.special import ndtri

import corrpower
from benchmarks.timing import cpu_seconds, scratch_database, show
from corrpower.operations.local import Studies
from corrpower_schema.settings import Settings
from corrpower_worker.data.randomness import Randomness

DESIGNS = Path(__file__).parents[1] / "examples/designs"
SHAPE = (327, 100)


def ring(random):
    u = random.uniform(0, 6.2832, SHAPE)
    return [f(u) + 0.5 * random.standard_normal(SHAPE) for f in (np.cos, np.sin)]


def unequal_spread(random):
    x = random.standard_normal(SHAPE)
    return x, random.standard_normal(SHAPE) / (abs(x) + 1)


def elliptical_t(random):
    (a, b), w = random.standard_normal((2, *SHAPE)), np.sqrt(random.chisquare(8, SHAPE) / 8)
    return a / w, (0.5 * a + 0.75**0.5 * b) / w


def contaminated(random):
    (a, b), width = random.standard_normal((2, *SHAPE)), 1 + 2 * (random.random(SHAPE) < 0.1)
    return a * width, (0.3 * a + 0.91**0.5 * b) * width


def clayton(random):
    u, v = random.random((2, *SHAPE))
    return ndtri(u), ndtri((1 + u**-2.0 * (v ** (-2 / 3) - 1)) ** -0.5)


def formulas():
    rows = []
    for name, code in {
        "shapes": ring,
        "unequal-spread": unequal_spread,
        "elliptical-t": elliptical_t,
        "contaminated-normal": contaminated,
        "clayton": clayton,
    }.items():
        with Studies(Settings()) as studies:
            scenarios = studies.prepare(DESIGNS / f"{name}.yaml")[0].scenarios.values()
        last = [scenario for scenario in scenarios if scenario.dependence == "kept"][-1]
        draws = partial(last.draw, Randomness(0), SHAPE), partial(code, np.random.default_rng(0))
        ours, numpy = (1e9 * cpu_seconds(draw, 0.3) / np.prod(SHAPE) for draw in draws)
        rows.append([name, ours, numpy, numpy / ours])
    show("CPU nanoseconds for a pair", ["Example", "formulas", "numpy", "Ratio"], rows, digits=2)


def functions():
    spec = {"n": 50, "tests": stats.pearsonr, "scenarios": {"model": "bivariate", "rho": 0.3}}

    def wall_seconds(workers, replicates):
        started = time.perf_counter()
        corrpower.run(spec, replicates=replicates, workers=workers, progress=False)
        return time.perf_counter() - started

    with scratch_database():
        wall_seconds(1, 1)
        times = {size: [wall_seconds(w, size) for w in (1, 2)] for size in (1, 150_000)}
    rows = [[size, one, two, one / two] for size, (one, two) in times.items()]
    header = ["Replicates", "One worker", "Two", "Ratio"]
    show("Wall seconds for scipy.stats.pearsonr as a test", header, rows, digits=2)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["formulas", "functions"]:
        {"formulas": formulas, "functions": functions}[part]()
