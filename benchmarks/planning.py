"""How soon `solve` answers, how often its intervals cover, and what a search costs.

Name the parts to run. `cost` compares with the `corrpower` command in the variable RELEASED.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import time

import corrpower
from benchmarks.commands import FOLDER, saved
from benchmarks.timing import scratch_database, show
from tests.support.service import CORRPOWER, Service, cli

# A floor that no case reaches leaves the data normal, but makes the search simulate.
AS_IF_NORMAL = {"model": "bivariate", "floor": 1e-9}


def median_seconds(ask, seeds=range(1, 6)):
    times = []
    for seed in (0, *seeds):
        started = time.perf_counter()
        ask(seed)
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


def waits():
    for options in ("--r 0.3", "--n 120", "--r 0.3 --likert 5 --tests spearman"):
        typed = ["solve", *options.split(), "--seed"]
        yield f"`solve {options}`, s", median_seconds(lambda seed, typed=typed: cli(*typed, seed))
    with Service(FOLDER) as service:
        service.start("scheduler")
        service.await_workers(service.start_worker(2))
        service.await_api()
        for options in ({"tests": "spearman", "likert": 5}, {"tests": "dcor"}):
            asked = {"r": 0.3, "client": service.client, **options}
            seconds = median_seconds(lambda seed, asked=asked: corrpower.solve(seed=seed, **asked))
            yield f"On a running service, r = 0.3 and {options}, s", seconds


def coverage():
    for unknown, known, scenario, options in [
        *(("n", n, {"r": r}, {}) for r, n in [(0.1, 782), (0.3, 84), (0.5, 29)]),
        ("r", 0.2523, {}, {"find": "r", "n": 120}),
    ]:
        spec = {"tests": "pearson", "scenarios": AS_IF_NORMAL | scenario}
        rows = [corrpower.solve(spec, seed=seed, **options).rows[0] for seed in range(100)]
        covered = sum(row[f"{unknown}_low"] <= known <= row[f"{unknown}_high"] for row in rows)
        yield f"Of 100 seeds, the interval covers {unknown} = {known}", covered


def _work(command, test, seed):
    """Its CPU time, and the width of its interval."""
    spec = {"seed": seed, "tests": test, "scenarios": {"model": "bivariate", "rho": 0.3}}
    path = saved(spec)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with scratch_database():
        (row,) = json.loads(subprocess.check_output([*command, "solve", path, "--format", "json"]))
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, row["n_high"] - row[
        "n_low"
    ]


def cost():
    for test in ("dcor", "hhg_pearson"):
        for name, command in (("0.1.0", [os.environ["RELEASED"]]), ("this", CORRPOWER)):
            seconds, widths = zip(*(_work(command, test, seed) for seed in range(5)), strict=True)
            yield f"`{test}`, {name}: CPU time, s", statistics.mean(seconds[1:])
            yield f"`{test}`, {name}: width of the interval", statistics.mean(widths)


if __name__ == "__main__":
    for part in (waits, coverage, cost):
        if part.__name__ in sys.argv[1:]:
            with scratch_database():
                show(part.__name__, ["measure", "result"], list(part()), 2)
