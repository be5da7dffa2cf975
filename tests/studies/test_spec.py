"""Reading a spec: forgiving about spelling, exact about mistakes."""

import json
from dataclasses import replace
from pathlib import Path

import jsonschema_rs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrpower.inputs.sources import PRESETS, load_spec
from corrpower_schema.errors import InputError
from corrpower_schema.settings import Settings
from corrpower_schema.spec.document import read_document, write_document
from corrpower_schema.spec.json_schema import spec_schema
from corrpower_schema.spec.top_level import StudySpec
from corrpower_worker.catalog import catalog
from tests.support import specs
from tests.support.specs import NULL, spec

CLEAN = """\
name: demo
replicates: 10000
n: [10, 20]
tests:
  - pearson_permutation
scenarios:
  - model: signal_noise
    relationship: [linear, inverted_u]
    strength: low
"""


def study_of(source, **limits):
    if isinstance(source, str):
        source = source.encode()
    if isinstance(source, bytes):
        source = read_document(source, 10**6)
    return specs.study_of(source, **limits)


@pytest.mark.parametrize(
    ("preset", "cells", "tests"), [("quickstart", 12, 4), ("karch", 360, 11), ("tugran", 90, 6)]
)
def test_presets(preset, cells, tests):
    study = specs.study_of(preset)
    assert (len(study.cells), len(study.tests)) == (cells, tests)
    assert jsonschema_rs.is_valid(
        spec_schema(catalog()), load_spec(PRESETS[preset], Settings()).data
    )
    assert study_of(study.spec.model_dump()).fingerprint == study.fingerprint


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n\n"),
        CLEAN.upper().replace("DEMO", "demo"),
        CLEAN.replace("_", "-"),
        CLEAN.replace("_", " "),
        CLEAN.replace("10000", "1e4"),
        CLEAN.replace("10000", "10_000"),
        CLEAN.replace("10000", '"10000"'),
        CLEAN.replace("[10, 20]", "[10, 20, 10]"),
        CLEAN.replace("[10, 20]", "[10,20]"),
        "%YAML 1.2\n---\n" + CLEAN,
        CLEAN.replace("strength: low", "<<: {strength: low, relationship: cyclic}"),
        write_document(read_document(CLEAN.encode(), 1000).data),
        json.dumps(read_document(CLEAN.encode(), 1000).data, indent="\t"),
    ],
)
def test_other_spellings_give_the_same_study(variant):
    assert study_of(variant).fingerprint == study_of(CLEAN).fingerprint


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("replicates", "replicats", "line 2, replicats: unknown key .*did you mean 'replicates'"),
        ("n: [", "name: x\nn: [", "line 3: the key 'name' is given twice"),
        ("n: [", "Name: x\nn: [", "line 3, name: the key 'Name' is given twice"),
        ("10000", "10,000", "line 2, replicates: expected a number.*no separator"),
        ("10000", "10.000", "line 2, replicates: 10.000 is ambiguous"),
        ("10000", "true", "line 2, replicates: expected a number"),
        ("10000", "2.5", "expected a whole number"),
        ("10000", ".nan", "expected a whole number"),
        ("10000", "1e9", "limit of 100,000,000"),
        ("[10, 20]", "[]", "line 3, n: the list is empty"),
        ("[10, 20]", "[10, 20", r"line 3: a \[ is never closed"),
        ("n: [10, 20]\n", "", "n: this key is required"),
        ("[10, 20]", "2", r"line 3, n\[0\]: pearson_permutation needs n of at least 3"),
        ("pearson_permutation", "pearsn", r"line 5, tests\[0\]: .*did you mean 'pearson'"),
        ("pearson_permutation", "{name: dcor, permutations: 18}", "never reject.*at least 19"),
        ("pearson_permutation", "{name: hhg_pearson, permutations: 38}", "at least 39"),
        ("pearson_permutation", "{name: pearson, permutations: 99}", "unknown key 'permutations'"),
        ("inverted_u", "invertedu", r"line 8, scenarios\[0\].relationship\[1\]: .*'inverted_u'"),
        ("low", "1.5", r"line 9, scenarios\[0\].strength: a share of variance"),
        ("    strength: low\n", "", "needs a `strength`"),
        ("model: signal_noise", "model: bivariate", "unknown key 'relationship'"),
        ("demo", "!!python/object:os.system x", "tag .* is not allowed"),
        ("demo", "&a [*a]", "alias refers to itself"),
        ("    strength", "\tstrength", "line 9.*not tabs"),
        ("demo", "[" * 5000, "nested more than"),
        ("inverted_u]", "inverted_u,", r"line 8: a \[ is never closed"),
        ("pearson_permutation", "{name: dcor", "line 5: a { is never closed"),
        ("demo", "'demo", "line 1: a quotation mark is never closed"),
        ("name: demo", "seed:1", "line 1: put a space after the colon: seed: 1"),
        ("replicates: 10000", "seed:1\n", "line 2: put a space after the colon"),
        ("strength: low", "strength:low", "line 9: put a space after the colon"),
        ("model: signal", "model:signal", "line 7: put a space after the colon"),
        ("pearson_permutation", "{name:dcor}", "line 5: put a space after the colon"),
        ("demo", "a study: the first", "line 1: a colon is out of place"),
        ("    strength", "   strength", "line 9: this does not line up"),
        ("[10, 20]", "\n  - 100\n  - 2", r"line 5, n\[1\]: pearson_permutation needs"),
        ("low", "\n      - low\n      - 1.5", r"line 11, scenarios\[0\].strength\[1\]: a share"),
        ("[10, 20]", "[500, 5,500]", "line 3: 5,500 is ambiguous; write 5500, or 5, 500"),
        ("[10, 20]", "[1,000]", "line 3: 1,000 is ambiguous"),
        ("low", "[0,1, 0,3]", r"line 9: 0,1 is ambiguous; write 0\.1"),
        ("strength: low", "correlation: 0.3", "^line 9.*use `model: bivariate`[^\n]*$"),
        ("name: demo", "sample size: 10", "line 1, sample_size: .*sample sizes are `n`"),
        ("name: ", "name:\xa0", "line 1: this line has a no-break space"),
        (CLEAN, f"```yaml\n{CLEAN}```", "line 1: remove the ```"),
        (CLEAN, "", "empty"),
        (CLEAN, "- 1", "expected `key: value` pairs"),
    ],
)
def test_a_mistake_is_named_with_its_place(old, new, message):
    with pytest.raises(InputError, match=message):
        study_of(CLEAN.replace(old, new))


def test_the_json_schema_takes_every_example_and_the_shorthands():
    examples = Path("examples").glob("*.yaml")
    documents = [read_document(path.read_bytes(), 10**6).data for path in examples]
    schema = jsonschema_rs.validator_for(spec_schema(catalog()))
    for document in [*documents, spec(n=9, tests="pearson", scenarios=NULL)]:
        schema.validate(document)
    assert not schema.is_valid(spec(tests="pearsn"))


def test_a_new_key_at_its_default_changes_no_fingerprint():
    class Later(StudySpec):
        colour: str = "blue"

    study = study_of(CLEAN)
    same, other = (Later(**study.spec.model_dump(), **more) for more in ({}, {"colour": "red"}))
    assert replace(study, spec=same).fingerprint == study.fingerprint
    assert replace(study, spec=other).fingerprint != study.fingerprint


def test_all_mistakes_are_shown_at_once():
    slips = {"replicates": "replicats", "20]": "twenty]", "pearson_": "person_", "linear": "liner"}
    text = CLEAN.replace("low", "[2, low, 3]")
    for right, wrong in slips.items():
        text = text.replace(right, wrong)
    with pytest.raises(InputError) as caught:
        study_of(text)
    assert [(p.line, p.path.removeprefix("scenarios[0].")) for p in caught.value.problems] == [
        *[(2, "replicats"), (3, "n[1]"), (5, "tests[0]")],
        *[(8, "relationship[0]"), (9, "strength[0]"), (9, "strength[2]")],
    ]


WORDS = st.text() | st.sampled_from(["1e4", "no", "010", "1_0", "a:b", "10.000", "0o7", "😀"])
DATA = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | WORDS,
    lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner),
    max_leaves=12,
)


@given(DATA)
def test_any_data_come_back_from_json_and_from_our_yaml(data):
    for text in (json.dumps([data]), json.dumps([data], separators=",:"), write_document([data])):
        assert read_document(text.encode(), 10**6).data == [data]


def test_text_that_is_not_unicode_is_named():
    with pytest.raises(InputError, match="save the spec as UTF-8"):
        study_of(CLEAN.replace("demo", "Tuğran").encode("cp1254"))


def test_aliases_count_toward_the_size():
    levels = [f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]" for i in range(1, 12)]
    with pytest.raises(InputError, match="aliases expanded"):
        study_of("\n".join(["a0: &a0 x", *levels]))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scenarios": [{**NULL, "df": range(1, 10**4), "skewness": range(1, 10**4)}]}, "cells"),
        ({"n": 5001, "tests": ["hhg"]}, "limit of 5,000"),
        ({"n": 10**6 + 1}, "limit of 1,000,000"),
        ({"n": 5000, "tests": ["hhg"], "permutations": 10**5}, "one replicate .* CPU-seconds"),
        ({"n": 1000, "tests": ["hhg"], "replicates": 10**8}, "chunks"),
        ({"permutations": 10**6 + 1}, "permutations"),
        ({"scenarios": [{"model": "bivariate", "rho": 1}]}, "rho: must be less than 1"),
        ({"alpha": 5}, "alpha"),
        ({"tests": [{"name": "dcor", "label": "kendall"}, "kendall"]}, "two tests have the label"),
    ],
)
def test_limits(changes, message):
    with pytest.raises(InputError, match=message):
        study_of(spec(**changes))


def test_the_operator_sets_the_limits(monkeypatch):
    monkeypatch.setenv("CORRPOWER_MAX_CELLS", "3")
    with pytest.raises(InputError, match="limit of 3"):
        study_of(spec())


def test_a_cell_written_twice_counts_once():
    line = {"model": "signal_noise", "relationship": "linear"}
    blocks = [{**line, "strength": ["low", 0.1]}, {**line, "noise_sd": 6}, {**NULL, "df": [3, 5]}]
    assert len(study_of(spec(n=np.array([9]), scenarios=blocks)).cells) == 2


def test_namesakes_are_labelled_by_what_differs():
    tests = [
        "winsorized",
        {"name": "winsorized", "trim": 0.1},
        "dcor",
        {"name": "dcor", "permutations": 199},
    ]
    labels = [test.label for test in study_of(spec(tests=tests)).tests]
    assert labels == ["winsorized(trim=0.2)", "winsorized(trim=0.1)", "dcor"]
