"""Data files as people save them."""

import csv
import io
import json
import math
import random

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlwt
from scipy import stats

import corrpower
from corrpower.inputs.datafile import read_columns
from corrpower.inputs.pilot import with_pilot_values
from corrpower.inputs.values import Reading
from tests.support.service import cli

CLEAN = "id,Größe,score\n1,1.5,10\n2,2.25,\n3,-0.5,1200\n4,3.5,7\n"
EXPECTED = [[1.5, 2.25, -0.5, 3.5], [10, math.nan, 1200, 7]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def read(tmp_path, content, name="data.csv", columns=("Größe", "score"), **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return values(tmp_path / name, columns, **options)


def values(path, columns=("Größe", "score"), **options):
    """Also checks that a pilot margin gets the same."""
    found = [c.values.tolist() for c in read_columns(path, columns, Reading.parse(options)).columns]
    margin = {"x": {"file": path.name, "column": columns[0], **options}}
    pilot = with_pilot_values(margin, path.parent)["x"]["values"]
    assert pilot == sorted(value for value in found[0] if not math.isnan(value))
    return found


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", "\n\n", "\n,,\n", ",\n")),
        *(CLEAN.replace(",", separator) for separator in ("\t", ";", "|", ", ")),
        CLEAN.replace(",\n", ",NA\n").replace(",", " "),
        CLEAN.replace("score", " SCORE "),
        CLEAN.replace("1200", '"1,200"').replace("-", "\N{MINUS SIGN}"),
        CLEAN.replace("1200", "1.2E+03"),
        "Größe and score, spring term\n\n" + CLEAN,
        CLEAN.replace("\n1,", "\naverage,").replace("\n4,", "\naverage,"),
        EUROPEAN,
        EUROPEAN.replace("1200", "1.200"),
        "sep=;\n" + EUROPEAN,
        EUROPEAN.replace("\n2;", "\nÉlevé;").replace("\n4;", "\nTrès élevé;").encode("cp1252"),
        CLEAN.replace("score\n", "score\n,cm,points\n"),
        CLEAN.replace("score\n", 'score\nID,How tall?,"Well, how many?"\n"{""ImportId"":1}",a,b\n'),
        CLEAN.replace("2.25,", "2.25,.b"),
        CLEAN.replace("\n", ",\n").replace("score,", "score"),
        CLEAN + "Source: made up\n",
        pytest.param(CLEAN.replace("\n", "," * 600 + "\n").replace("\n3,", '\n"3,",'), id="wide"),
        CLEAN.replace("10\n", "10%\n").replace("00\n", "00 %\n").replace("7\n", "7%\n"),
        CLEAN.replace("\n3,", '\n"two\nlines, and more",'),
        pytest.param(CLEAN.replace("\n3,", f'\n"{"long " * 40_000}",'), id="long field"),
        '"Größe" "score"\n"1" 1.5 10\n"2" 2.25 NA\n"5" -0.5 1200\n"9" 3.5 7\n',
        '"Größe"\t"score"\t"z"\n"a"\t1.5\t10\t""\n"b"\t2.25\t\t""\n"c"\t-.5\t1200\t""\n"d"\t3.5\t7\t""',
        "Größe;score\n1,5;10.0\n2,25;\n-0,5;1200.0\n3,5;7.0\n",
    ],
)
def test_every_form_gives_the_clean_values(tmp_path, content):
    np.testing.assert_equal(read(tmp_path, content), EXPECTED)


def test_a_single_column_with_decimal_commas(tmp_path):
    assert read(tmp_path, "time\n1,5\n2,25\n", columns=["time"]) == [[1.5, 2.25]]


def test_excel_spss_and_stata(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in [
        ["Spring term"],
        [],
        ["Größe", "Score"],
        [1.5, 10],
        [2.25],
        ["-0.5", 1200],
        [3.5, 7],
    ]:
        sheet.append(row)
    book.save(tmp_path / "data.XLSX")
    frame = pd.DataFrame(dict(zip(["Größe", "score"], EXPECTED, strict=True))).fillna(-99)
    pyreadstat.write_sav(frame, str(tmp_path / "data.sav"), missing_ranges={"score": [-99]})
    pyreadstat.write_dta(frame.replace(-99, math.nan), str(tmp_path / "data.dta"))
    old = xlwt.Workbook()
    page = old.add_sheet("Data")
    for r, row in enumerate(sheet.values):
        for c, cell in enumerate(row):
            page.write(r, c, cell)
    old.save(tmp_path / "data.xls")
    for name in ("data.XLSX", "data.sav", "data.dta", "data.xls"):
        np.testing.assert_equal(values(tmp_path / name), EXPECTED)


def test_unused_spss_columns_may_be_broken(tmp_path):
    frame = pd.DataFrame({"a": [1, 2, 4], "when": [1e18, 0, 0], "note": ["QQQQ", "", ""]})
    path = tmp_path / "data.sav"
    pyreadstat.write_sav(frame, str(path), variable_format={"when": "DATE11"})
    path.write_bytes(path.read_bytes().replace(b"QQQQ", b"Q\xffQQ"))
    assert values(path, ["a"]) == [[1, 2, 4]]


def test_workbooks_that_need_a_word(tmp_path):
    rows = [[None, "Größe", "score"], [None, 1, 2], [None, 2, 7], [None, 4, 3]]
    path = workbook(tmp_path / "a.xlsx", first=rows[:3], second=rows)
    with pytest.raises(ValueError, match=r"'first', 'second'.*--sheet"):
        values(path)
    assert values(path, sheet="Second") == [[1, 2, 4], [2, 7, 3]]
    with pytest.raises(ValueError, match=r"line 5.*formula with no stored value"):
        values(workbook(path, only=[*rows, [None, 5, "=C2+1"]]))
    with pytest.raises(ValueError, match="line 5 is a summary"):
        values(workbook(path, only=[*rows, ["Sum", 7, 12]]))
    titled = [["score"], ["id", "score"], [1, 5], [2, 8]]
    assert values(workbook(path, only=titled), ["score"]) == [[5, 8]]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (
            CLEAN.replace("score", "points"),
            "a.csv",
            "no column is named 'score'.*'id', 'Größe', 'points'",
        ),
        (CLEAN.replace("id", "score"), "a.csv", "more than one column named 'score'"),
        (CLEAN.replace("3.5", "tall"), "a.csv", "line 5, column 'Größe': 'tall' is not a number"),
        (CLEAN.replace("3.5", "inf"), "a.csv", "line 5.*not a number"),
        (CLEAN.replace("3.5", "3,5"), "a.csv", "line 5 has 4 fields but the header has 3"),
        (CLEAN + "Total,6.75,1217\n", "a.csv", "line 6 is a summary"),
        (CLEAN + '"5,1,1\n6,2,2\n', "a.csv", "quotation mark"),
        ("Größe;score\n1;950\n2;1.200\n", "a.csv", "line 3.*could be 1.2 or 1200"),
        ("Größe\tscore\n1\t950\n2\t1.200\n", "a.tsv", "line 3.*could be"),
        ("id Größe score z\n7  2.5 3.1\n", "a.txt", "line 2 has 3 fields"),
        ("", "a.csv", "empty"),
        (CLEAN, "a.xlsx", "not in the format"),
        (CLEAN, "a.sav", "not in the format"),
        (CLEAN, "a.rds", "write.csv"),
        ("Größe,score\n", "a.csv", "no rows"),
        (CLEAN.replace("3.5", "3²"), "a.csv", "line 5.*not a number"),
        (CLEAN.replace("7", "7%"), "a.csv", "line 5.*percent"),
        (CLEAN.replace("2.25", "2,25"), "a.csv", "line 3 has 4 fields"),
        (CLEAN + "M,1.69,405.7\n", "a.csv", "line 6 is a summary"),
        (CLEAN + ",6.75,1217\n", "a.csv", "line 6 is a summary"),
        ('Größe,score,z\n1,2,"a\n3,4,b\n5,6,c"\n7,8,d\n', "a.csv", "quotation mark on line 2"),
        ("Größe\tscore\tz\n1\t5\t6\t\n2\t7\t3\t\n", "a.tsv", "one field more"),
        ("id,Größe,score,z\n1,11,5,6,\n2,12,7,3,\n", "a.csv", "one field more"),
    ],
)
def test_what_is_unclear_is_named(tmp_path, content, name, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content, name)


def test_the_user_settles_an_ambiguous_mark(tmp_path):
    assert read(tmp_path, "Größe;score\n1;950\n2;1.200\n", decimal=",")[1] == [950, 1200]


def test_the_command_tests_complete_rows(tmp_path):
    (tmp_path / "data.csv").write_text(CLEAN)
    arguments = ["test", tmp_path / "data.csv", "--x", "größe", "--y", "score", "--format", "csv"]
    result = cli(*arguments, "--plot", tmp_path / "plot.png")
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert [(r["test"], r["n"], r["role"]) for r in rows] == [
        ("dcor", "3", "primary"),
        ("pearson", "3", "exploratory"),
        ("mi_kde", "3", "exploratory"),
    ]
    assert "1 incomplete" in result.stderr
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    chosen = cli(*arguments, "--tests", "kendall,{name: pearson, alternative: less}").stdout
    expected = stats.pearsonr([1.5, -0.5, 3.5], [10, 1200, 7], alternative="less").pvalue
    assert pd.read_csv(io.StringIO(chosen)).p_value[1] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("cells", "message", "options", "expected"),
    [
        ("2 4 1 3 -99", "line 6.*--missing -99", {"missing": -99}, [2, 4, 1, 3, math.nan]),
        ("2 4 1 3 -99", "--missing ''", {"missing": ""}, [2, 4, 1, 3, -99]),
        ("2 4 1 3 -9 888 888", "--missing", {"missing": [-9, 888]}, [2, 4, 1, 3] + [math.nan] * 3),
        ("2 None 1", "line 3.*--levels 'None=0'", {"levels": "None=0"}, [2, 0, 1]),
        ("None 2 1", "line 2.*--missing 'None'", {"missing": "none"}, [math.nan, 2, 1]),
        ("Often Never often", "'Often', 'Never'", {"levels": "Never,Rarely,Often"}, [3, 1, 3]),
        ("low high NA", "--levels", {"levels": ["low", "high"]}, [1, 2, math.nan]),
        ("b a b", "--levels", {"levels": ["x,y", "a,b"]}, [2, 1, 2]),
        ("lo 2 hi", "--levels", {"levels": {"lo": 1, "hi": 5}}, [1, 2, 5]),
    ],
)
def test_it_asks_and_the_option_answers(tmp_path, cells, message, options, expected):
    content = "\n".join(["answer", *cells.split()])
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content, columns=["answer"])
    np.testing.assert_equal(read(tmp_path, content, columns=["answer"], **options), [expected])


def test_several_ticked_answers_are_no_decimal(tmp_path):
    (path := tmp_path / "survey.csv").write_text('a,b\n1,1\n"1,2",2\n2,4\n3,3\n"2,3",5\n')
    with pytest.raises(corrpower.InputError, match=r"line 3, .*two answers"):
        corrpower.analyze(path, "a", "b")
    assert corrpower.analyze(path, "a", "b", tests="pearson", decimal=",").values["a"][1] == 1.2


def test_a_scale_is_not_mixed_with_numbers(tmp_path):
    with pytest.raises(ValueError, match="line 2"):
        read(tmp_path, "a\nlo\n2\n3\nhi\n", columns=["a"], levels="lo,hi")


def test_another_code_page_and_logical_values(tmp_path):
    content = "id;Тревога\n1;TRUE\n2;false\n".encode("cp1251")
    with pytest.raises(ValueError, match="--encoding"):
        read(tmp_path, content, columns=["Тревога"])
    assert read(tmp_path, content, columns=["Тревога"], encoding="cp1251") == [[1, 0]]


def written(table, chance):
    """The table in a random dress, and whether that has anything that may be refused."""
    separator, marks = chance.choice(",;\t|"), chance.choices(".,", k=2)
    rows = [[str(i), *map("{:g}".format, row)] for i, row in enumerate(table, 1)]
    statistics = {"Total": np.sum, "": np.sum, "M": np.mean, "SD": np.std, "Gemiddelde": np.mean}
    summaries = chance.sample(list(statistics), chance.choice([0, 0, 0, 1, 3]))
    rows += [[]] * chance.randrange(2)
    rows += [[s, *(f"{v:.2f}" for v in statistics[s](table, axis=0))] for s in summaries]
    rows = [
        r and [r[0], *(c.replace(".", m) for c, m in zip(r[1:], marks, strict=True))] for r in rows
    ]
    notes = ["", "très bien", 'a 5" nail', "one, two; three", "two\nlines", "wide " * 120]
    rows = [row and [*row, chance.choice(notes)] for row in rows]
    titles = [["Größe and score, 2024"], [], ["Wave", "2"]][: chance.randrange(4)]
    labels = [["No.", "How tall?", "Points (0-100)", "Say"], ["", "cm", "", ""]]
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=separator,
        quoting=chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        lineterminator=chance.choice(["\n", "\r\n"]),
    ).writerows([*titles, ["id", "Größe", "score", "note"], *labels[: chance.randrange(3)], *rows])
    encoding = chance.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    return text.getvalue().encode(encoding), bool(summaries)


def test_any_dress_gives_the_same_numbers_or_a_refusal(tmp_path):
    table = np.random.default_rng(1).normal([170, 40], 12, (15, 2)).round(1)
    for seed in range(300):
        content, has_summary = written(table, random.Random(seed))
        if has_summary:
            with pytest.raises(corrpower.InputError, match="is a summary"):
                read(tmp_path, content)
        else:
            assert read(tmp_path, content) == table.T.tolist(), seed


def test_clean_data_are_not_refused(tmp_path):
    draw = np.random.default_rng(2)
    for n in [8, 20, 100] * 20:
        for column in (
            [*draw.normal(500, 50, n).round(), 4210],
            draw.negative_binomial(1, 0.2, n).tolist(),
            [*draw.permutation([1, 2, 3, 4, 5] * n).tolist(), 3],
            [0, 0, 0, *draw.integers(400, 450, n).tolist()],
        ):
            content = "\n".join(["a", *map(str, column)])
            assert read(tmp_path, content, columns=["a"]) == [column]


def test_pairs_are_adjusted_within_each_test(tmp_path):
    draw = np.random.default_rng(3)
    frame = pd.DataFrame(draw.normal(size=(30, 4)) + draw.normal(size=(30, 1)), columns=[*"abcd"])
    frame.loc[4, "a"] = None
    found = corrpower.analyze(frame, ["a", "b"], ["c", "d"], tests=["pearson", "kendall"])
    for _, family in found.to_pandas().groupby("test"):
        assert family.n.tolist() == [29, 29, 30, 30]
        p = family.p_value.to_numpy()
        # Holm's test is the closure of Bonferroni's.
        closed = [max(min(1, q * (p >= q).sum()) for q in p[p <= own]) for own in p]
        assert family.p_adjusted.tolist() == pytest.approx(closed)
    assert found.rows[-2]["p_value"] == pytest.approx(stats.pearsonr(frame.b, frame.d).pvalue)
    assert "a: 29 values from" in str(found)
    frame.to_csv(tmp_path / "a.csv")
    arguments = "--x a --x b --y c --y d --tests pearson,kendall --format json"
    assert json.loads(cli("test", tmp_path / "a.csv", *arguments.split()).stdout) == found.rows
    assert len(corrpower.analyze(frame, [*"abc"], [*"abc"], tests="pearson").rows) == 3


def test_a_pilot_margin_shows_what_was_read_and_asks_in_a_specs_words(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("a\n1\n2\n5\n3\n999\n")
    margin = {"file": "a.csv", "column": "a"}
    with pytest.raises(corrpower.InputError, match="add missing: 999"):
        with_pilot_values({"x": margin}, tmp_path)
    with_pilot_values(dict.fromkeys("xy", margin | {"missing": 999}), tmp_path)
    shown = capsys.readouterr().err
    assert shown.count("a: 4 values from 1 to 5; left out as missing: 1 '999'") == 1


def test_labels_are_shown_and_a_labelled_code_is_asked_about(tmp_path):
    path = tmp_path / "a.sav"
    frame = pd.DataFrame({"a": [1, 2, 5, 3, 8], "b": [-3, 0, 1, 3, 2], "c": [1, 9, 8, 7, 6]})
    labels = {"a": {1: "Never", 8: "Don't know"}, "b": {-3: "no", 3: "yes"}, "c": {9: "Very"}}
    pyreadstat.write_sav(frame, str(path), variable_value_labels=labels)
    with pytest.raises(ValueError, match=r"8, labelled .Don't know.*--missing 8"):
        values(path, ["a"])
    np.testing.assert_equal(values(path, ["a"], missing=8), [[1, 2, 5, 3, math.nan]])
    assert "labelled -3='no', 3='yes'" in str(corrpower.analyze(path, "b", "c", tests="pearson"))


def test_an_ordered_categorical_is_scored_in_its_order():
    answers = pd.Categorical(["high", "low", None, "mid"], ["low", "mid", "high"], ordered=True)
    (column,) = read_columns(pd.DataFrame({"a": answers}), ["a"], Reading()).columns
    np.testing.assert_equal(column.values, [3, 1, math.nan, 2])


@pytest.mark.parametrize(
    ("options", "message"),
    [({"missing": "8,9"}, "each on its own"), ({"levels": "a,b,b,c"}, "'b' twice")],
)
def test_slips_in_the_options_are_refused(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, CLEAN, **options)


def test_long_wide_files_are_read_and_checked_like_narrow_ones(tmp_path):
    table = np.random.default_rng(4).integers(1000, 2000, (80, 130))
    chance, names = random.Random(4), [f"v{place}" for place in range(130)]
    firsts = ["a", "", '"b, c"', '"two\nlines"', 'a 5" nail']
    lines = [",".join([chance.choice(firsts), *map(str, row)]) for row in table]
    content = "\n".join([",".join(["id", *names]), *lines]) + "\n"
    for places in ([0, 129], [70, 3], [5, 6]):
        found = read(tmp_path, content, columns=[names[place] for place in places])
        assert found == table[:, places].T.tolist()
    for row, message in [("a" + ",1500" * 131, "132 fields"), ("Total" + ",1500" * 130, "summary")]:
        with pytest.raises(ValueError, match=message):
            read(tmp_path, content + row, columns=["v3", "v70"])


def test_a_byte_of_another_encoding_far_down_never_changes_a_number(tmp_path):
    start = b"a,note\n1," + b"x" * 2**20 + b"\n"
    assert read(tmp_path, start + b"2,\xe9\n4,\n", columns=["a"]) == [[1, 2, 4]]
    with pytest.raises(ValueError, match=r"line 3.*not a number"):
        read(tmp_path, start + b"\x962,\n4,\n", columns=["a"])
