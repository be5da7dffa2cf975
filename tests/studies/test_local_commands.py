"""The commands that describe specs and tests, and those that stop and resume a local study."""

import json
import re

import jsonschema_rs
import pytest

import corrpower
from corrpower_worker.catalog import catalog
from tests.support.commands import printed
from tests.support.service import cli
from tests.support.specs import counts, spec


@pytest.mark.parametrize("options", [[], ["--quick"]])
def test_check_describes_a_spec_and_stores_nothing(options, tmp_path):
    (tmp_path / "spec.json").write_text(json.dumps(spec()))
    text = printed("check", tmp_path / "spec.json", "--replicates", 1234, *options)
    assert "small is valid" in text
    assert re.search(r"cells: +4\n", text)
    assert "pearson, kendall, dcor, taustar" in text
    assert "1,234 a cell" in text
    assert re.search(r"CPU time: .*\d", text)
    assert json.loads(printed("list", "--json"))["total"] == 0


def test_check_names_the_line_of_a_mistake(tmp_path):
    (tmp_path / "bad.yaml").write_text(
        "n: 9\ntests: [kendal]\nscenarios: {model: bivariate, rho: 0}"
    )
    result = cli("check", tmp_path / "bad.yaml")
    assert (result.returncode, result.stdout) == (2, "")
    assert re.match(r"error: line 2, tests\[0\]: .*did you mean 'kendall'", result.stderr)


def test_tests_lists_each_with_its_sizes_and_options():
    lines = {line.split()[0]: line for line in printed("tests").splitlines()[2:]}
    assert list(lines) == list(catalog().tests)
    assert re.search(r"4 to 5,000 +permutations", lines["hhg"])
    assert "trim" in lines["winsorized"]


def test_schema_tells_a_good_spec_from_a_bad_one():
    validator = jsonschema_rs.validator_for(json.loads(printed("schema")))
    assert validator.is_valid(spec())
    assert not validator.is_valid(spec(tests=["kendal"]))
    assert not validator.is_valid(spec(replicate=10))


def test_cancel_stops_a_study_and_retry_finishes_it(studies, database_url, monkeypatch):
    expected = counts(corrpower.run(spec(name="uninterrupted")))
    monkeypatch.setenv("CORRPOWER_DATABASE_URL", database_url)
    study_id = studies.submit(spec()).id
    assert "cancelled, 0%" in printed("cancel", study_id)
    assert studies.status(study_id).state == "cancelled"
    assert "done, 100%" in printed("retry", study_id)
    assert counts(studies.results(study_id)) == expected
