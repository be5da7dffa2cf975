"""Tables, figures and the report; and a user's text stays text in all of them."""

import base64
import csv
import io
import re
import shutil
import subprocess
from xml.etree import ElementTree

import openpyxl
import pytest
from markdown_it import MarkdownIt

import corrpower
from corrpower.presentation.canvas import to_bytes
from tests.support.service import cli
from tests.support.specs import NULL, spec

LABELS = ["<script>alert(1)</script>", "=1+1", "a_b & 50%", r"[x] $\b{ ~^#|*y* _z_"]


@pytest.fixture
def hostile():
    tests = [
        {"name": name, "label": label} for name, label in zip(spec()["tests"], LABELS, strict=True)
    ]
    return corrpower.run(spec(name=LABELS[0], tests=tests))


def test_text_stays_text_in_csv_and_xlsx(hostile):
    inert = [LABELS[0], "'=1+1", *LABELS[2:]]
    assert [row["test"] for row in csv.DictReader(io.StringIO(hostile.table("csv")))][:4] == inert
    assert next(csv.reader(io.StringIO(hostile.table("csv", columns="test"))))[-4:] == inert
    for sheet in openpyxl.load_workbook(io.BytesIO(hostile.to_xlsx())):
        cells = [cell for row in sheet.iter_rows() for cell in row]
        assert {cell.data_type for cell in cells} == {"s", "n"}
        assert set(LABELS) <= {cell.value for cell in cells}


def test_text_stays_text_in_markdown(hostile):
    page = MarkdownIt("commonmark").enable("table").render(hostile.table("markdown"))
    assert [cell.text for cell in ElementTree.fromstring(f"<p>{page}</p>").iter("th")][
        1:5
    ] == LABELS


def test_text_stays_text_in_html_and_its_figures(hostile):
    page = hostile.report()
    assert "<script" not in page + hostile._repr_html_()
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    pictures = [base64.b64decode(data) for data in re.findall(r'base64,([^"]+)', page)]
    texts = {node.text for picture in pictures for node in ElementTree.fromstring(picture).iter()}
    assert set(LABELS) <= texts


def test_text_stays_text_in_latex(hostile):
    table = hostile.table("latex", rows="test")
    assert r"a\_b \& 50\%" in table
    assert r"{[}x{]} \$\textbackslash{}b\{ \textasciitilde{}\textasciicircum{}\#\textbar{}" in table


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(hostile, tmp_path):
    body = hostile.table("latex") + hostile.table("latex", rows="test")
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "a.tex").write_text(f"{preamble}\n{body}\\end{{document}}")
    result = subprocess.run(
        ["pdflatex", "-halt-on-error", "a"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert result.returncode == 0, result.stdout


def test_rows_columns_and_a_filter():
    results = corrpower.run(spec())
    rates = {(r["test"], r["n"]): r["rate"] for r in results.rows if r["rho"] == 0.5}
    text = results.table(
        "csv", rows="test", columns="N", where={"rho": "0.50", "test": ["DCOR", "kendall"]}
    )
    assert text.splitlines() == [
        "kind,alpha,test,n 8,n 30",
        *(f"power,0.05,{test},{rates[test, 8]},{rates[test, 30]}" for test in ("kendall", "dcor")),
    ]
    with pytest.raises(ValueError, match="no row has n = 9; there are: 30, 8"):
        results.table(where={"n": 9})
    with pytest.raises(ValueError, match="the filter on n lists no value"):
        results.table(where={"n": []})


def test_the_commands_write_files(tmp_path):
    study_id = corrpower.run(spec()).id
    starts = {"t.xlsx": b"PK", "t.tex": b"% Needs", "t.md": b"**Type I", "f.pdf": b"%PDF"}
    for name, start in starts.items():
        command = "table" if name[0] == "t" else "plot"
        assert cli(command, study_id, "--where", "n=8,30", "-o", tmp_path / name).returncode == 0
        assert (tmp_path / name).read_bytes().startswith(start)


def test_figures_save_in_three_formats():
    figure = corrpower.run(spec()).plot()
    assert [to_bytes(figure, f)[1:4] for f in ("svg", "pdf", "png")] == [b"?xm", b"PDF", b"PNG"]
    assert len(figure.axes[0].lines) == 4


@pytest.mark.parametrize(
    "changes",
    [
        {"scenarios": NULL, "tests": "hhg", "n": 9},
        {"scenarios": {**NULL, "rho": 0.3, "likert": {"x": [0.1, 0.9]}}, "alpha": [0.1, 0.05]},
    ],
)
def test_the_report_of_an_odd_study_can_be_rerun_from_its_spec(changes, tmp_path):
    results = corrpower.run(spec(**changes))
    page = results.report()
    headings = re.findall(r"<strong>([A-Z][-a-z ]+)\.</strong>", page)
    assert headings == [
        "Aims",
        "Data-generating mechanisms",
        "Estimands",
        "Methods",
        "Performance measures",
    ]
    assert ("Undefined results" in page) == ("alpha" in changes)
    (tmp_path / "again.yaml").write_text(re.search("<pre>(.*)</pre>", page, re.DOTALL)[1])
    assert corrpower.run(tmp_path / "again.yaml").id == results.id
