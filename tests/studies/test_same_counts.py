"""Counts depend on the seed, the scenario, n and the test, and on nothing else."""

import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import corrpower
from corrpower.operations.local import Studies
from corrpower_schema.errors import ConflictError, InputError
from corrpower_schema.settings import Settings
from corrpower_schema.store.tables import studies as studies_table
from corrpower_worker.catalog import catalog
from tests.support.programs import skip_unless_posix
from tests.support.servers import eventually
from tests.support.service import CORRPOWER, PLUGINS, cli, interruptible
from tests.support.specs import NULL, counts, spec, with_intervals

EVERY_TEST = [catalog().typical(name).entry() for name in catalog().tests]


def finish(studies, status):
    assert studies.wait(status.id).state == "done"
    return counts(studies.results(status.id))


def test_workers_and_chunk_size_do_not_matter(monkeypatch):
    first = corrpower.run(spec(tests=EVERY_TEST), workers=1)
    monkeypatch.setenv("CORRPOWER_CHUNK_SECONDS", "0.01")
    second = corrpower.run(spec(tests=EVERY_TEST, name="other"), workers=2)
    assert first.id != second.id
    assert counts(first) == counts(second)


def test_intervals_other_nulls_and_formulas_keep_their_results(monkeypatch):
    """Sums of floats are added in another order, so they agree only to their rounding."""
    whole = with_intervals()
    expected = [pytest.approx(row) for row in corrpower.run(whole, workers=1).rows]
    monkeypatch.setenv("CORRPOWER_CHUNK_SECONDS", "0.001")
    assert corrpower.run(whole | {"name": "in small chunks"}, workers=2).rows == expected
    begun = corrpower.run(with_intervals(replicates=70, tests=whole["tests"][:1]))
    with corrpower.connect() as lab:
        lab.wait(lab.extend(begun.id, {"replicates": 300, "tests": whole["tests"][1:]}).id)
        assert lab.results(begun.id).rows == expected


def test_other_cells_tests_and_alphas_do_not_matter():
    scenarios = [{"model": "bivariate", "rho": [0.9, 0.5, 0]}]
    everything = spec(tests=EVERY_TEST, alpha=[0.1, 0.025, 0.05], n=[30, 6, 8], scenarios=scenarios)
    together = counts(corrpower.run(everything))
    for test in EVERY_TEST:
        assert counts(corrpower.run(spec(tests=[test]))).items() <= together.items()


def test_an_extension_computes_only_what_is_missing(studies):
    status = studies.submit(spec())
    before = finish(studies, status)
    assert studies.extend(status.id, spec()).state == "done"
    more = {
        "n": 12,
        "tests": ["hhg"],
        "alpha": 0.01,
        "scenarios": [{"model": "bivariate", "rho": 0.7}],
    }
    extended = studies.extend(status.id, more)
    assert (extended.state, extended.chunks.done) == ("running", status.chunks.pending)
    assert before.items() <= counts(studies.results(status.id)).items()
    studies.extend(status.id, {"replicates": 500})
    whole = spec(
        replicates=500,
        n=[8, 12, 30],
        tests=[*spec()["tests"], "hhg"],
        alpha=[0.05, 0.01],
        scenarios=[{"model": "bivariate", "rho": [0, 0.5, 0.7]}],
    )
    assert finish(studies, status) == counts(corrpower.run(whole))


@pytest.mark.parametrize(
    "change", [{"seed": 2}, {"permutations": 99}, {"replicates": 10}, {"n": 3}]
)
def test_an_extension_that_cannot_stand_changes_nothing(studies, change):
    status = studies.submit(spec())
    with pytest.raises(InputError):
        studies.extend(status.id, change)
    assert studies.status(status.id).chunks == status.chunks


def test_the_original_spec_of_an_extended_study_gives_its_own_table_without_computing():
    first = corrpower.run(spec())
    with corrpower.connect() as lab:
        lab.wait(lab.extend(first.id, {"replicates": 400, "n": 9, "tests": "xi", "alpha": 0.1}).id)
        lab.cancel(lab.extend(first.id, {"replicates": 10**7, "scenarios": NULL | {"rho": 0.2}}).id)
        again = corrpower.run(spec())
        assert (again.id, again.rows, again.compare()) == (first.id, first.rows, first.compare())
        assert [status.state for status in lab.list().studies] == ["cancelled"]


def test_two_engine_versions_are_never_summed(studies):
    done, unfinished = studies.submit(spec()), studies.submit(spec(seed=2))
    expected = finish(studies, done)
    with studies.database.write() as connection:
        connection.execute(studies_table.update().values(engine_version=0))
    assert finish(studies, done) == expected
    with pytest.raises(ConflictError, match="engine version 0"):
        studies.extend(done.id, {"n": 9})
    with pytest.raises(ConflictError, match="makes a new study"):
        finish(studies, unfinished)
    assert studies.resume(spec())[1].id != done.id


@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_stopped_run_resumes(tmp_path, name):
    skip_unless_posix()
    number = signal.Signals[name]
    path = tmp_path / "spec.json"
    path.write_text(json.dumps(spec(tests=["slow", "dcor"], replicates=1000)))
    environment = PLUGINS | {"CORRPOWER_CHUNK_SECONDS": "0.2", "CORRPOWER_LEASE_SECONDS": "3600"}
    command = [*CORRPOWER, "run", path, "--workers", "2"]
    with (
        Studies(Settings()) as studies,
        subprocess.Popen(
            command, env=os.environ | environment, stderr=subprocess.PIPE, preexec_fn=interruptible
        ) as process,
    ):
        eventually(lambda: any(s.chunks.done for s in studies.list().studies), 200)
        process.send_signal(number)
        message = process.communicate(timeout=30)[1].decode()
        (stopped,) = studies.list().studies
        assert 0 < stopped.progress < 1
        assert "PARTIAL" in repr(studies.results(stopped.id))
        if number == signal.SIGINT:
            assert (process.returncode, "resumes" in message) == (130, True)
        assert "already done" in cli("run", path, **environment).stderr
        resumed = counts(studies.results(stopped.id))
    tests = [{"name": "pearson", "label": "slow"}, "dcor"]
    assert resumed == counts(corrpower.run(spec(tests=tests, replicates=1000)))


def test_the_processor_does_not_matter(tmp_path):
    """Without AVX2 or fused arithmetic, and with HHG on its portable kernel."""
    scenarios = [{"model": "bivariate", "rho": 0.3, "likert": ["none", 7], "floor": {"x": 0.1}}]
    document = spec(tests=["hhg", "hsic", "dcor"], n=[12, 70], scenarios=[*scenarios, NULL])
    (tmp_path / "spec.json").write_text(json.dumps(document))
    generic = cli("run", tmp_path / "spec.json", "--format", "json", NUMBA_CPU_NAME="generic")
    assert json.loads(generic.stdout) == corrpower.run(document | {"name": "native"}).rows


def test_two_runs_of_one_study_both_finish(tmp_path):
    path = tmp_path / "spec.json"
    slow = {"name": "slow", "wait": 0.005}
    path.write_text(json.dumps(spec(tests=[slow, "dcor"], n=9, replicates=600, scenarios=NULL)))
    with ThreadPoolExecutor() as pool:
        runs = list(
            pool.map(lambda _: cli("run", path, CORRPOWER_LEASE_SECONDS="1", **PLUGINS), "ab")
        )
    assert runs[0].stdout == runs[1].stdout != ""
