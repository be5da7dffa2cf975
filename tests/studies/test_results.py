"""The table of rates, from Python and from the command line."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import corrpower
from corrpower_schema.measures import wilson
from corrpower_schema.truth import Truth
from corrpower_schema.work import Assignment, Work
from corrpower_worker.catalog import catalog
from corrpower_worker.execution.counting import count_chunk
from corrpower_worker.scenarios.bivariate import Bivariate
from tests.support.service import PLUGINS, cli
from tests.support.specs import NULL, spec

REFERENCE = Path(__file__).parents[1] / "reference"


def test_pearsons_power_is_the_exact_one():
    exact = pd.read_csv(REFERENCE / "pearson-exact-power.csv")
    grid = {"model": "bivariate", "rho": exact.rho.unique()}
    results = corrpower.run(
        spec(replicates=50_000, n=exact.n.unique(), tests="pearson", scenarios=grid)
    )
    both = results.to_pandas().merge(exact)
    assert len(both) == 30
    error = np.sqrt(both.power * (1 - both.power) / 50_000)
    assert (np.abs(both.rate - both.power) <= 4 * error + 1e-4).all()
    assert ((both.kind == "type_i_error") == (both.rho == 0)).all()


@pytest.mark.parametrize("successes", [0, 1, 17, 40])
def test_wilsons_interval_against_scipy(successes):
    expected = stats.binomtest(successes, 40).proportion_ci(method="wilson")
    assert wilson(successes, 40) == pytest.approx(tuple(expected))


def test_a_chunk_stores_each_decision_and_counts_constant_samples(monkeypatch):
    def rare_binary(self, random, shape):
        x = 1.0 * (random.random(shape) < 0.2)
        return x, x + random.normal(size=shape)

    monkeypatch.setattr(Bivariate, "draw_all", rare_binary)
    x, y = Bivariate(rho=0).replicates(1, 8, 50, 450)
    single = [corrpower.run_test(*pair, "pearson") for pair in zip(x, y, strict=True)]
    r, p = np.array([(result.statistic, result.pvalue) for result in single]).T
    assignment = Assignment("k", {"name": "pearson"}, [0.05])
    work = Work(1, None, NULL, 8, 50, 450, [assignment], {"k": Truth(True)})
    (counts,) = count_chunk(work, catalog())
    assert counts.sums["undefined"] == np.isnan(r).sum() > 0
    assert np.array_equal(
        np.unpackbits(np.frombuffer(counts.decisions, np.uint8), bitorder="little"), p <= 0.05
    )
    assert (counts.sums["rejections"], counts.sums["positive"]) == (
        (p <= 0.05).sum(),
        (r > 0).sum(),
    )
    assert counts.sums["total"] == pytest.approx(np.nansum(r))
    assert np.array_equal(counts.histograms["estimate"], np.histogram(r, 100, (-1, 1))[0])


def test_a_narrow_terminal_gets_panels():
    text = corrpower.run(spec()).table(width=28)
    rulers = [line for line in text.splitlines() if line.startswith("--")]
    assert len(rulers) > 2
    assert max(map(len, rulers)) <= 28


def test_the_quickstart_prints_its_tables_without_celery():
    program = (
        "import sys, corrpower; print(corrpower.run('quickstart')); print('celery' in sys.modules)"
    )
    python = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    table = cli("run", "quickstart").stdout
    assert python.stdout == table + "False\n"
    assert table.startswith("Type I error at alpha 0.05")
    assert "relationship    n  pearson  spearman  kendall   dcor" in table
    rows = json.loads(cli("run", "quickstart", "--format", "json").stdout)
    assert len(rows) == 48
    assert rows[0].keys() >= {"model", "relationship", "n", "kind", "planned", "mcse", "ci_high"}


def test_processes_may_create_the_database_at_once(database_url):
    with ThreadPoolExecutor() as pool:
        runs = pool.map(lambda _: cli("migrate", CORRPOWER_DATABASE_URL=database_url), range(4))
        assert [run.stderr for run in runs] == ["The database is up to date.\n"] * 4


@pytest.mark.parametrize(
    ("arguments", "environment", "code", "message"),
    [
        (["run", "missing.yaml"], {}, 2, "cannot read missing.yaml"),
        (["status", "nope"], {}, 2, "no study has the id"),
        (["submit", "quickstart"], {"CORRPOWER_URL": "here"}, 2, "CORRPOWER_URL"),
        (["api", "--host", "0.0.0.0"], {}, 2, "set CORRPOWER_TOKEN"),
        (["flower"], {}, 2, "CORRPOWER_TOKEN"),
        (["list"], {"CORRPOWER_LEASE_SECONDS": "soon"}, 2, "CORRPOWER_LEASE_SECONDS"),
        (
            ["list"],
            {"CORRPOWER_DATABASE_URL": "mysql://u:hunter2@x/y"},
            2,
            "CORRPOWER_DATABASE_URL",
        ),
    ],
)
def test_a_failure_is_a_message(arguments, environment, code, message):
    result = cli(*arguments, **environment)
    assert (result.returncode, result.stdout) == (code, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert "hunter2" not in result.stderr


def test_a_failed_local_run_says_why_and_keeps_the_rest(tmp_path):
    (tmp_path / "spec.json").write_text(json.dumps(spec(n=[13, 14], tests="crash", scenarios=NULL)))
    failed = cli("run", tmp_path / "spec.json", **PLUGINS)
    assert failed.returncode == 1
    assert "cell 0, replicates 0 to 299: ZeroDivisionError: thirteen" in failed.stderr
    assert "Traceback" not in failed.stderr
    assert (
        "already done" in cli("run", tmp_path / "spec.json", **PLUGINS, CRASH_IS_MENDED="1").stderr
    )
