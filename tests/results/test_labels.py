"""What scenarios and one-sided tests are called."""

import csv
import io

import pytest

import corrpower
from tests.support.specs import NULL, spec, study_of

BLOCKS = [
    {"model": "bivariate", "rho": [0.2, 0.5], "likert": 5},
    {"model": "signal_noise", "relationship": "linear", "strength": "low"},
    {"model": "bivariate", "rho": 0.3},
]
GREATER = {"name": "pearson", "alternative": "greater"}


def test_labels_name_scenarios_everywhere_and_change_no_count():
    blocks = [BLOCKS[0] | {"label": "Survey"}, BLOCKS[1] | {"label": "Line"}, BLOCKS[2]]
    plain, labelled = (
        corrpower.run(spec(tests=["pearson", "kendall"], n=9, scenarios=own))
        for own in (BLOCKS, blocks)
    )
    assert [r["rejections"] for r in labelled.rows] == [r["rejections"] for r in plain.rows]
    names = ["Survey, rho 0.2", "Survey, rho 0.5", "Line", "bivariate, normal, rho 0.3"]
    table = csv.DictReader(io.StringIO(labelled.table("csv", columns="test")))
    assert [row["scenario"] for row in table] == names
    assert [panel.get_title().replace("\n", " ") for panel in labelled.plot().axes] == names
    assert list(labelled.compare().cells.values()) == [f"{name}, n = 9" for name in names]
    assert len(labelled.snapshot.rows({"label": "survey"})) == 4


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ([NULL | {"label": ["a", "b"]}], "a block has one label"),
        ([NULL | {"label": "a"}, NULL | {"label": "b"}], "one of these scenarios as 'a'"),
        ([NULL, NULL | {"label": "b"}], "without a label"),
    ],
)
def test_no_label_is_silently_dropped(blocks, message):
    with pytest.raises(ValueError, match=message):
        study_of(spec(scenarios=blocks))


def test_a_one_sided_test_names_its_side_and_answers_without_it():
    results, label = corrpower.run(spec(tests=["kendall", GREATER])), "pearson(alternative=greater)"
    assert {row["test"] for row in results.snapshot.rows({"test": "Pearson"})} == {label}
    assert results.compare().baseline == results.compare("pearson").baseline == label
    both = corrpower.run(spec(tests=[GREATER, GREATER | {"alternative": "less"}]))
    with pytest.raises(ValueError, match="no row has test = 'pearson'"):
        both.table(where={"test": "pearson"})
