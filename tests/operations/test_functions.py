"""Plain Python functions as tests and models."""

import os
import subprocess
import sys
import textwrap
import threading

import numpy as np
import pytest
from jupyter_client.manager import start_new_kernel
from scipy import stats

import corrpower
from corrpower.operations.local import Studies
from corrpower_schema.settings import Settings
from corrpower_schema.store.dispatch import dispatch
from corrpower_schema.store.presence import Abilities
from corrpower_worker.execution.engine_version import ENGINE_VERSION
from corrpower_worker.functions.gathering import gathered
from tests.support.specs import counts, spec


def line(random, n, slope, origin=100):
    """A line far from the origin."""
    x = random.normal(size=n)
    return x + origin, slope * x + random.normal(size=n)


def product(x, y):
    return abs(x @ y)


def as_drawn(x, y):
    x.sort()  # which must not reach the other tests
    return float(x.mean() < 50)


def prepared(**changes):
    named, catalog = gathered(spec(n=20, **changes))
    with Studies(Settings(), 1, catalog) as studies:
        return studies.prepare(named)[0]


def by_test(results):
    found = {}
    for row in results.rows:
        found.setdefault(row["test"], []).append(row["rejections"])
    return found


def test_functions_run_beside_the_built_in_tests_and_are_read_without_them(monkeypatch):
    tests = [as_drawn, "pearson", stats.pearsonr, "pearson_permutation"]
    tests += [{"name": product, "permute": True}, {"name": "pearson", "alternative": "less"}]
    tests += [{"name": stats.pearsonr, "alternative": "less", "label": "lower"}]
    tests += [{"name": "combined", "of": [product_p := lambda x, y: 0.0, "pearson"]}, product_p]
    scenarios = {"model": line, "slope": [0, 0.5]}
    design = spec(n=20, replicates=200, resampling_risk=0, tests=tests, scenarios=scenarios)
    results = corrpower.run(design, workers=2, progress=False)
    found = list(by_test(results).values())
    assert found[0] == found[7] == found[8] == [200, 200]
    assert (found[1], found[3], found[5]) == (found[2], found[4], found[6])
    lower = [row["kind"] for row in results.rows if row["test"] == "lower"]
    assert lower == ["type_i_error", "type_i_error"]
    null, other = (row for row in results.rows if row["test"] == "as_drawn")
    assert (null["model"], null["kind"], other["kind"]) == ("line", "type_i_error", "power")
    assert other["population_r"] == pytest.approx(0.2**0.5, abs=0.001)

    assert any(axes.has_data() for axes in results.plot("scenarios").axes)

    monkeypatch.setenv("CORRPOWER_CHUNK_SECONDS", "0.02")
    again = corrpower.run(design, workers=1, progress=False)
    assert again.id != results.id
    assert again.snapshot.status.chunks.done > results.snapshot.status.chunks.done
    assert counts(again) == counts(results)

    with corrpower.connect() as lab:
        page = lab.results(lab.list().studies[1].id).report()
        assert "Python functions, which it does not store" in page
        assert "drawn by the Python function “line” (A line far from the origin)" in page
        assert "Python function “product”, with 199 permutations" in page
        for refused in (
            lambda: lab.extend(results.id, {"replicates": 400}),
            lambda: lab.retry(results.id),
            lambda: lab.sample(results.id, 0, 0),
        ):
            with pytest.raises(corrpower.ConflictError, match="Python functions"):
                refused()


def test_a_service_refuses_functions_and_leaves_their_studies_alone(studies):
    design = spec(tests=["pearson", as_drawn])
    with pytest.raises(corrpower.InputError, match=r"tests\[1\]: .*runs no code"):
        studies.submit(design)
    named, catalog = gathered(design)
    with Studies(studies.settings, 1, catalog) as own:
        own.submit(named)
    ordinary = studies.submit(spec())
    with studies.database.write() as connection:
        sent = dispatch(connection, {Abilities(ENGINE_VERSION): 50}, (), 9)
    assert {chunk.study for chunk in sent} == {ordinary.id}


def test_solve_finds_the_n_of_pearsons_test():
    def pearson(x, y):
        from scipy.special import betainc

        return betainc(len(x) / 2 - 1, 0.5, 1 - np.corrcoef(x, y)[0, 1] ** 2)

    design = {"tests": pearson, "scenarios": {"model": "bivariate", "rho": 0.5}}
    (row,) = corrpower.solve(design, replicates=1000, workers=1).rows
    assert (row["test"], row["n"]) == ("pearson_2", pytest.approx(29, abs=3))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, y: None, "must return a p-value, .* returned nothing"),
        (lambda x, y: (0.3, 0.01), r"returned \(0.3, 0.01\)"),
        (lambda x, y: x[0] > 0, "must return a p-value"),
        (lambda x, y: 2.5, "no p-value.*permute"),
        (lambda x, y: np.random.default_rng().random(), "two results for the same data"),
        (lambda x, y: stats.pearsonr(x, y[1:]), "raised ValueError"),
        (lambda x: 0.5, "raised TypeError"),
    ],
)
def test_a_faulty_test_is_shown_with_its_line(function, message):
    with pytest.raises(corrpower.CorrpowerError, match=rf"(?s){message}.*\n    \(lambda x"):
        corrpower.check(spec(tests=function))


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"model": lambda random, n: random.normal(size=(n, 2))}, "must return x and y"),
        ({"model": lambda random, n: np.full((2, n), np.nan)}, "not a finite number"),
        ({"model": lambda _, n: np.random.default_rng().random((2, n))}, "its first argument"),
        ({"model": lambda _, n: np.random.default_rng(1).random((2, n))}, "same data every time"),
        ({"model": lambda random, n, lock=threading.Lock(): 0}, "cannot be sent"),  # noqa: B008
        ({"model": lambda random, n, outliers=0: 0}, "outliers has a meaning of its own"),
        ({"model": line}, r"scenarios\[0\].slope: line needs a value"),
        ({"model": line, "slop": 1}, "did you mean 'slope'"),
    ],
)
def test_a_faulty_model_is_refused(block, message):
    with pytest.raises(corrpower.CorrpowerError, match=message):
        prepared(scenarios=block)


def test_a_model_without_variances_has_no_correlation():
    study = prepared(scenarios={"model": lambda random, n: random.standard_t(2, (2, n))})
    assert (study.cells[0].population_r, study.cells[0].truths[0].null_holds) == (None, True)


def test_a_script_needs_no_guard_and_survives_a_crash(tmp_path):
    script = """
        import os, corrpower
        print("started")
        parent = os.getpid()
        def level(p):
            return lambda x, y: p if os.getpid() == parent or p else os._exit(1)
        design = {"n": 9, "replicates": 20, "scenarios": {"model": "bivariate", "rho": 0}}
        print(corrpower.run(design | {"tests": level(0.01)}, progress=False).rows[0]["rejections"])
        try:
            corrpower.run(design | {"tests": level(0)}, progress=False)
        except corrpower.CorrpowerError as error:
            print(error)
    """
    (path := tmp_path / "script.py").write_text(textwrap.dedent(script))
    done = subprocess.run([sys.executable, path], capture_output=True, text=True)
    assert done.stdout.startswith("started\n20\na process died"), done.stderr
    assert not done.stderr


@pytest.fixture
def cell(tmp_path):
    """Runs code in a real Jupyter kernel, and gives what it printed or raised."""
    manager, client = start_new_kernel(
        cwd=tmp_path, env=os.environ | {"IPYTHONDIR": str(tmp_path)}, startup_timeout=200
    )

    def run(code):
        shown = []
        client.execute_interactive(
            textwrap.dedent(code), output_hook=lambda message: shown.append(message["content"])
        )
        return "".join(part.get("text", part.get("evalue", "")) for part in shown)

    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_in_a_notebook(cell):
    first = cell("""
        import corrpower, scipy.stats
        def helper(): return 0.0
        def mine(x, y): return helper()
        def run():
            tests = ["pearson", scipy.stats.pearsonr, mine]
            design = {"n": 20, "tests": tests, "scenarios": {"model": "bivariate", "rho": 0.4}}
            rows = corrpower.run(design, replicates=500, progress=False).rows
            print(*(row["rejections"] for row in rows))
        run()
    """)
    ours, scipys, mine = first.split()
    assert (scipys, mine) == (ours, "500")
    assert cell("def helper(): return 1.0\nrun()").split() == [ours, ours, "0"]
    failure = cell("def helper():\n    return 1 / len([])\nrun()")
    assert "the test mine raised ZeroDivisionError" in failure
    assert "line 2, in helper\n    return 1 / len([])" in failure
