"""Data files as people save them."""

import csv
import io
import math

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from scipy import stats

from corrpower.inputs.datafile import read_columns
from tests.support.service import cli

CLEAN = "id,Größe,score\n1,1.5,10\n2,2.25,\n3,-0.5,1200\n4,3.5,7\n"
EXPECTED = [[1.5, 2.25, -0.5, 3.5], [10, math.nan, 1200, 7]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def read(tmp_path, content, name="data.csv", columns=("Größe", "score"), **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_columns(tmp_path / name, columns, **options)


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
    ],
)
def test_every_form_gives_the_clean_values(tmp_path, content):
    np.testing.assert_equal(read(tmp_path, content), EXPECTED)


def test_a_single_column_with_decimal_commas(tmp_path):
    assert read(tmp_path, "time\n1,5\n2,25\n", columns=["time"]) == [[1.5, 2.25]]


def test_xlsx_and_spss(tmp_path):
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
    for name in ("data.XLSX", "data.sav"):
        np.testing.assert_equal(read_columns(tmp_path / name, ["Größe", "score"]), EXPECTED)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (
            CLEAN.replace("score", "points"),
            "a.csv",
            "no column is named 'score'.*id, Größe, points",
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
        (CLEAN, "a.xlsx", "not an xlsx"),
        (CLEAN, "a.sav", "not a readable SPSS"),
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
