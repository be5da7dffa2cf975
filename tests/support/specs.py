"""Small specs, and what is compared between two runs of one."""

from corrpower.operations.local import Studies
from corrpower_schema.settings import Settings

NULL = {"model": "bivariate", "rho": 0}


def spec(**changes):
    return {
        "name": "small",
        "seed": 1,
        "replicates": 300,
        "permutations": 199,
        "n": [8, 30],
        "tests": ["pearson", "kendall", "dcor", "taustar"],
        "scenarios": [{"model": "bivariate", "rho": [0, 0.5]}],
    } | changes


def with_intervals(**changes):
    tests = [
        {"name": "pearson", "interval": ["fisher", "adf", "percentile", "bca"], "resamples": 99},
        {"name": "kendall", "interval": "bca", "resamples": 99, "against": 0.2},
        {"name": "spearman", "within": 0.6},
    ]
    skewed = {"name": "fleishman", "skewness": 2, "kurtosis": 7}
    formulas = {"draw": {"a": "normal", "b": skewed}, "x": "a", "y": "a + 2 * b"}
    scenarios = [NULL | {"rho": 0.5, "distribution": skewed}, {"model": "formulas", **formulas}]
    return spec(n=15, tests=tests, scenarios=scenarios) | changes


def precise_spec(**changes):
    """At rho = 0.3 the null of one test holds, and those of the others do not."""
    tests = ["pearson", "dcor", {"name": "pearson", "interval": "fisher", "against": 0.3}]
    scenarios = [{"model": "bivariate", "rho": [0, 0.3, 0.8]}]
    more = {"precision": 0.02, "replicates": 700, "alpha": [0.05, 0.01]}
    return spec(tests=tests, scenarios=scenarios, **more) | changes


def study_of(source, **limits):
    with Studies(Settings(**limits)) as studies:
        return studies.prepare(source)[0]


def counts(results):
    """By what a row describes, not by where it stands."""
    factors = results.factors
    return {
        (
            tuple(row[f] for f in factors if row[f] is not None),
            row["n"],
            row["test"],
            row["alpha"],
        ): (
            row["replicates"],
            row["rejections"],
            row["undefined"],
        )
        for row in results.rows
    }
