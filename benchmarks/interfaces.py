"""Seconds that a user waits for each feature, through each interface, at two sizes.

The command and Python work on SQLite, and HTTP on the whole service with two slots. Name features
to run only those.
"""

import sys
import time

import httpx
import numpy as np

import corrpower
from benchmarks.commands import FOLDER, saved
from benchmarks.commands import seconds as command
from benchmarks.timing import rounded, scratch_database, show
from tests.support.service import Service

PILOT = np.random.default_rng(1).gamma(3, size=200).round(2).tolist()
FORMULAS = {"model": "formulas", "draw": {"a": "normal", "b": "normal"}, "x": "a"}
# The keys that each adds to a study, and to its block of scenarios.
STUDIES = {
    "plain": ({}, {}),
    "precision": ({"precision": 0.01, "tests": ["pearson", "dcor"]}, {}),
    "matched nulls": ({"nulls": "matched"}, {"distribution": "lognormal"}),
    "intervals": ({"tests": {"name": "spearman", "interval": "bca"}, "replicates": 500}, {}),
    "equivalence": ({"tests": {"name": "pearson", "within": 0.4}, "nulls": "matched"}, {}),
    "covariates": ({}, {"covariates": 3}),
    "sum scores": ({}, {"items": 6, "likert": 5, "reliability": 0.8}),
    "skewed items": ({}, {"distribution": "exponential", "likert": 7}),
    "pilot margins": ({}, {"distribution": {"values": PILOT}}),
    "formulas": ({}, FORMULAS),
}
QUESTIONS = {
    "solve, exact": ({"tests": "pearson"}, {}, {}),
    "solve, simulated": ({"tests": "spearman"}, {"likert": 5}, {}),
    "solve for a width": ({"tests": "spearman"}, {}, {"width": 0.4}),
}


def spec_of(size, seed, keys, block):
    """Two scenarios at size 1. The seed moves them a little, so that nothing is known of them."""
    values = (np.linspace(0.2, 0.5, 2 * size) + seed / 1000).round(4).tolist()
    effect = {"parameters": {"slope": values}, "y": "slope * a + abs(a) * b"}
    scenarios = {"model": "bivariate"} | block | (effect if "draw" in block else {"r": values})
    plain = {"seed": seed, "n": [30, 100], "tests": ["pearson", "spearman"]}
    return plain | {"scenarios": scenarios} | keys


def timed(call, prepare):
    """On the second of two inputs, after the first has compiled and imported what it needs."""

    def seconds(size, seed):
        given, started = prepare(size, seed), time.perf_counter()
        call(given)
        return rounded(time.perf_counter() - started)

    seconds(1, 0)
    return f"{seconds(1, 1)} / {seconds(10, 1)}"


def row(name, calls, prepare):
    """The command and Python share a database, so each has seeds of its own."""
    return [name] + [
        timed(call, lambda size, seed, k=k: prepare(size, seed + 2 * k)) if call else ""
        for k, call in enumerate(calls)
    ]


def studies(service):
    def on_the_service(spec):
        service.client.wait(study := service.client.submit(spec).id)
        return service.client.results(study).table()

    calls = (
        lambda spec: command("run", saved(spec)),
        on_the_service,
        lambda spec: corrpower.run(spec, progress=False).table(),
    )
    for name, (keys, block) in STUDIES.items():
        yield name, calls, lambda *case, own=(keys, block): spec_of(*case, *own)
    calls = (lambda spec: command("check", saved(spec)), service.client.check, corrpower.check)
    yield "check", calls, lambda *case: spec_of(*case, {}, STUDIES["sum scores"][1] | {"items": 5})


def questions(service):
    for name, (keys, block, goal) in QUESTIONS.items():
        typed = [word for key, value in goal.items() for word in (f"--{key}", value)]
        calls = (
            lambda spec, typed=typed: command("solve", saved(spec), *typed),
            lambda spec, goal=goal: corrpower.solve(spec, client=service.client, **goal),
            lambda spec, goal=goal: corrpower.solve(spec, **goal),
        )
        yield name, calls, lambda *case, own=(keys, block): spec_of(*case, *own)


def results(service):
    tests = ["pearson", "spearman", "kendall", {"name": "rankit", "interval": "fisher"}]
    keys, lab = {"tests": tests, "nulls": "matched"}, corrpower.connect()

    def stored(size, _):
        spec = spec_of(size, 0, keys, {"distribution": ["normal", "lognormal"]})
        service.client.wait(remote := service.client.submit(spec, f"results-{size}").id)
        return corrpower.run(spec, progress=False).id, remote

    def get(path):
        headers = {"Authorization": f"Bearer {service.token}"}
        url = f"{service.url}/studies/{{}}/{path}"
        return lambda ids: httpx.get(
            url.format(ids[1]), headers=headers, timeout=99
        ).raise_for_status()

    for typed, path, call in [
        ("table -o t.xlsx", "results?format=xlsx", lambda own: own.to_xlsx()),
        ("compare", "comparison", lambda own: own.compare()),
        ("report -o r.html", "report", lambda own: own.report()),
        ("plot -o p.svg", "figure", lambda own: own.plot().savefig(FOLDER / "p.svg")),
        ("replicates --cell 0", None, lambda own: own.replicates(0)),
    ]:
        name, *options = (FOLDER / word if "." in word else word for word in typed.split())
        calls = (
            lambda ids, name=name, options=options: command(name, ids[0], *options),
            path and get(path),
            lambda ids, call=call: call(lab.results(ids[0])),
        )
        yield name, calls, stored


def own_data(_):
    def written(size, seed):
        values = np.random.default_rng(seed).standard_normal((300 * size, 3)).round(3)
        np.savetxt(path := FOLDER / "data.csv", values, "%g", ",", header="a,b,c", comments="")
        return path

    for name, given in (("test", []), ("test, given", ["c"])):
        typed = ["--x", "a", "--y", "b", *(f"--given={column}" for column in given)]
        calls = (
            lambda path, typed=typed: command("test", path, *typed),
            None,
            lambda path, given=given: corrpower.analyze(path, "a", "b", given=given),
        )
        yield name, calls, written


if __name__ == "__main__":
    with scratch_database(), Service(FOLDER) as service:
        service.start("scheduler")
        service.await_workers(service.start_worker(2))
        service.await_api()
        for part in (studies, questions, results, own_data):
            rows = [row(*case) for case in part(service) if case[0] in (sys.argv[1:] or case[:1])]
            show(f"{part.__name__}: usual / ten times", ["", "command", "HTTP", "Python"], rows)
