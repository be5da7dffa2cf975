"""Tables, figures and the report; and a user's text stays text in all of them."""

import base64
import csv
import io
import re
import shutil
import subprocess
from decimal import ROUND_HALF_UP, Decimal
from xml.etree import ElementTree

import openpyxl
import pytest
from markdown_it import MarkdownIt

import corrpower
from corrpower.presentation import exports, footnotes, layout, pivot
from corrpower.presentation.canvas import to_bytes
from corrpower.presentation.figures import Scene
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
    wide = [[f"a long name for level {i} of this factor", 10, *[0.5] * 17] for i in (1, 2)]
    names = ["scenario", "n", *(f"winsorized(alternative=greater, trim=0.{i})" for i in range(17))]
    body += exports.to_latex([pivot.Table("Wide", names, wide, 2)], [pivot.MARK])
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "a.tex").write_text(f"{preamble}\n{body}\\end{{document}}")
    result = subprocess.run(
        ["pdflatex", "-halt-on-error", "a"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert result.returncode == 0, result.stdout
    assert b"Overfull" not in result.stdout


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
    figure.savefig(file := io.BytesIO(), format="pdf")
    assert b"/FontFile2" in file.getvalue()
    assert b"/Type3" not in file.getvalue()


def test_the_parts_of_a_wide_table_fit_and_lose_nothing():
    header = ["rho", "n", *(f"test_number_{t}" for t in range(40))]
    rows = [
        [rho, n, *(n + rho + t / 1000 for t in range(40))] for rho in (0.1, 0.2) for n in (5, 9)
    ]
    parts = layout.paged(pivot.Table("Wide", header, rows, 2), 80)
    assert max(part.width for part in parts) <= 82
    found = {
        (heading, row[0], name): text
        for part in parts
        for heading, own in part.groups
        for row in own
        for name, text in zip(part.header[1:], row[1:], strict=True)
    }
    assert found == {
        (f"rho {rho}", str(n), name): f"{value:.3f}"
        for rho, n, *values in rows
        for name, value in zip(header[2:], values, strict=True)
    }


def test_halves_round_up_as_in_a_spreadsheet():
    for count in range(2001):
        expected = (Decimal(count) / 2000).quantize(Decimal("0.001"), ROUND_HALF_UP)
        assert pivot.rounded(count / 2000) == str(expected)
    assert pivot.rounded(-0.0001) == "0.000"


def test_a_workbook_that_excel_cannot_open_is_refused():
    long = pivot.Table("Long", ["n"], [[1]] * 1_048_573)
    with pytest.raises(ValueError, match="holds 1,048,576 rows"):
        exports.to_xlsx([long], [], pivot.Table("", ["n"], [[1]]))


@pytest.mark.parametrize(("state", "said"), [("failed", "failed"), ("cancelled", "was cancelled")])
def test_the_report_of_a_stopped_study_says_so_and_urges_nothing(state, said):
    whole = corrpower.run(spec(tests=["pearson", "kendall"], n=9, alpha=[0.05, 0.1])).snapshot
    status = whole.status.model_copy(update={"state": state, "progress": 0.5})
    half = whole.model_copy(update={"status": status, "spec": whole.spec | {"replicates": 600}})
    page = corrpower.Results(half).report()
    assert re.findall("<strong>(.*?)</strong>", page.split(">Methods</h2>")[0]) == [
        f"This study {said} at 50%."
    ]
    assert "Findings at alpha 0.1" in page


def test_wrong_signs_are_marked_and_adjusted_power_has_its_tables_in_every_format():
    scenario = {"model": "bivariate", "rho": [0.02, 0.8], "distribution": "lognormal"}
    tests = ["spearman", {"name": "hoeffding", "method": "asymptotic"}]
    results = corrpower.run(spec(tests=tests, n=12, scenarios=scenario, nulls="matched"))
    rows = {(row["rho"], row["test"]): row for row in results.rows}
    marked = pivot.rounded(rows[0.02, "spearman"]["rate"])
    adjusted = rows[0.8, "hoeffding"]["adjusted_rate"]
    texts = [results.table(format) for format in ("table", "markdown", "html", "latex")]
    for text in [*texts, results.report()]:
        text = text.replace(r"\dag{}", pivot.MARK)
        assert set(re.findall(pivot.MARK + r"([\d.]+)", text)) == {marked}
        assert footnotes.WRONG_SIGNS in text
        assert pivot.rounded(adjusted) in text.split("Size-adjusted power at alpha 0.05")[1]
    assert results.table("csv", columns="test").endswith(f",{adjusted}\n")
    sheets = openpyxl.load_workbook(io.BytesIO(results.to_xlsx())).worksheets
    assert sheets[1]["C5"].number_format == f'"{pivot.MARK}"0.000'
    assert sheets[2]["D6"].value == pytest.approx(adjusted)
    assert [len(panel.lines) for panel in results.plot(x="n").axes] == [3, 2]


def test_a_few_scenarios_cover_the_levels_and_a_level_stands_together():
    levels = {"relationship": ["linear", "cyclic"], "error": ["normal", "skewed"]}
    blocks = [{"model": "signal_noise", **levels, "strength": s} for s in ("low", "high")]
    results = corrpower.run(spec(tests="pearson", n=9, scenarios=blocks))
    table = csv.DictReader(io.StringIO(results.table("csv", columns="test")))
    assert [row["relationship"] for row in table] == ["linear"] * 4 + ["cyclic"] * 4
    two = Scene.of(results.snapshot, results.compare(), None).varied(2)
    assert [series.name for series in two.series] == ["linear, low, normal", "cyclic, high, skewed"]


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
        "Software",
        "References",
    ]
    assert ("Undefined results" in page) == ("alpha" in changes)
    (tmp_path / "again.yaml").write_text(re.search("<pre>(.*)</pre>", page, re.DOTALL)[1])
    assert corrpower.run(tmp_path / "again.yaml").id == results.id
