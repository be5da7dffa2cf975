"""A seed draws the same data, and the tests decide the same, as in release 0.1.0.

The keys of the JSON files beside this one are the scenarios and tests, written as in a spec. A
change of any value needs a new engine version. To pin a new scenario, or one whose data were wrong:

    python -m tests.released.test_golden '{model: bivariate, rho: 0.3}'
"""

import json
import os
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from ruamel.yaml import YAML

import corrpower
from corrpower_worker.catalog import catalog

HERE = Path(__file__).parent
SEED = 2026
parse = YAML(typ="safe").load


def pinned(name):
    return json.loads((HERE / f"{name}.json").read_text())


def pin(name, values):
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in values.items()]
    (HERE / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def data_digest(scenario):
    """Weighted sums of X and Y, which any value or its place moves, but not its last bit.

    The second range of replicates spans two blocks of random numbers.
    """
    model, sums = catalog().scenario(parse(scenario)), []
    for n, start, stop in ((7, 0, 50), (300, 100, 120)):
        for values in model.replicates(SEED, n, start, stop):
            weights = np.cos(np.arange(values.size))
            sums.append(float(f"{weights @ np.arcsinh(values).ravel():.12g}"))
    return sums


def rejections(tests, scenarios, n, alpha):
    """For each test, its counts in the order of scenario, n and alpha."""
    labelled = [parse(test) | {"label": f"test {i}"} for i, test in enumerate(tests)]
    found = {test: [] for test in tests}
    for scenario in scenarios:
        study = {"seed": SEED, "replicates": 200, "permutations": 199, "n": n, "alpha": alpha}
        study |= {"tests": labelled, "scenarios": [parse(scenario)]}
        rows = corrpower.run(study, progress=False).rows
        for row in sorted(rows, key=lambda row: (row["n"], row["alpha"])):
            found[tests[int(row["test"].split()[1])]].append(row["rejections"])
    return found


def scenario_rejections(scenario):
    """Each scenario has permutations of its own."""
    tests = ["{name: pearson}", "{name: dcor}"]
    return list(rejections(tests, [scenario], [12, 40], [0.05]).values())


def rejections_of_tests(tests):
    """Under the null, a line, a curve, and with ties. At n = 5 every permutation is used."""
    scenarios = [
        "{model: bivariate, rho: 0, distribution: lognormal}",
        "{model: bivariate, rho: -0.3}",
        "{model: signal_noise, relationship: cyclic, strength: medium, error: skewed}",
        "{model: bivariate, rho: 0.4, likert: {x: 3, y: 7}}",
    ]
    return rejections(tests, scenarios, [5, 20, 70], [0.05, 0.2])


@pytest.mark.parametrize(("scenario", "digest"), pinned("data").items(), ids=list(pinned("data")))
def test_a_seed_draws_the_same_data(scenario, digest):
    assert data_digest(scenario) == pytest.approx(digest, rel=0, abs=1e-7)


@pytest.mark.parametrize("scenario", pinned("data"))
def test_a_scenario_gives_the_same_counts(scenario):
    assert scenario_rejections(scenario) == pinned("rejections-by-scenario")[scenario]


def test_every_test_decides_the_same():
    expected = pinned("rejections-by-test")
    assert len({parse(test)["name"] for test in expected}) >= 17
    assert rejections_of_tests(list(expected)) == expected


FINGERPRINTS = {
    "e9c2bccb760dda11": {
        "n": 10,
        "replicates": 20,
        "tests": "pearson",
        "scenarios": {"model": "bivariate", "rho": 0},
    },
    "2120bb0b9d7ed505": {
        "name": "every key",
        "seed": 3,
        "replicates": 20,
        "permutations": 99,
        "alpha": [0.05, 0.1],
        "resampling_risk": 0.001,
        "hypothesis": "zero_correlation",
        "n": [10, 20],
        "tests": ["pearson_studentized", {"name": "winsorized", "trim": 0.1, "label": "light"}],
        "scenarios": [
            {"model": "bivariate", "rho": [0, 0.3], "likert": 5, "reliability": {"x": 0.8}},
            {"model": "signal_noise", "relationship": "linear", "strength": "low", "outliers": 1},
        ],
    },
}


@pytest.mark.parametrize(("fingerprint", "spec"), FINGERPRINTS.items(), ids=["defaults", "all"])
def test_a_spec_keeps_its_fingerprint(fingerprint, spec, local_database):
    """It is how a stored study is found again."""
    corrpower.run(spec, progress=False)
    with closing(sqlite3.connect(local_database.removeprefix("sqlite:///"))) as database:
        assert database.execute("SELECT fingerprint FROM studies").fetchall() == [(fingerprint,)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CORRPOWER_DATABASE_URL"] = f"sqlite:///{folder}/studies.sqlite3"
        for name, find in ("data", data_digest), ("rejections-by-scenario", scenario_rejections):
            pin(name, pinned(name) | {scenario: find(scenario) for scenario in sys.argv[1:]})
