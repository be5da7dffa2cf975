"""Databases that release 0.1.0 wrote still give what it printed for them."""

import json
import re
import shutil
from pathlib import Path

import pytest

from corrpower.analysis.comparison import MAX_LOSS
from tests.support.commands import printed

RELEASE = Path(__file__).parent / "0.1.0"
THEN = {path.stem: json.loads(path.read_text()) for path in sorted(RELEASE.glob("*.json"))}
COMMANDS = {
    "rows": ["table"],
    "comparison": ["compare"],
    "comparison with kendall": ["compare", "--baseline", "kendall"],
    "comparison at 0.01": ["compare", "--alpha", "0.01"],
    "distributions": ["distributions"],
}

every_study = pytest.mark.parametrize("name", THEN)


@pytest.fixture
def ids(database_url, monkeypatch):
    """Opens a copy of the old database, and gives each study's id by its name."""
    monkeypatch.setenv("CORRPOWER_DATABASE_URL", database_url)
    if database_url.startswith("sqlite"):
        shutil.copyfile(RELEASE / "studies.sqlite3", database_url.removeprefix("sqlite:///"))
    else:
        import psycopg

        with psycopg.connect(database_url) as connection:
            connection.execute((RELEASE / "postgresql.sql").read_text())
        printed("migrate")
    return {s["name"]: s["id"] for s in json.loads(printed("list", "--json"))["studies"]}


def assert_holds(now, then, place):
    """Every old key has its old value. Keys may be added, and advice follows today's rule."""
    if isinstance(then, dict):
        assert then.keys() <= now.keys(), place
        # That rule lets a test's best gain, and not its mean one, make up for its worst loss.
        rejudged = then.get("verdict") in ("risky", "undecided") and (
            then["mean_gain"]["low"] < then["worst_loss"]["high"]
            and then["worst_loss"]["low"] <= MAX_LOSS
        )
        for key in then.keys() - {"advice", "verdict" if rejudged else ""}:
            assert_holds(now[key], then[key], f"{place}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), place
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{place}[{index}]")
    else:
        assert now == (pytest.approx(then, rel=1e-9) if isinstance(then, float) else then), place


def thousandths(text):
    return [int(rate.replace(".", "")) for rate in re.findall(r"\b[01]\.\d{3}\b", text)]


def rates_in_tables(text):
    return thousandths("".join(re.findall(r"(?ms)^-+ [ -]+\n(.*?\n)(?:\n|\Z)", text)))


def test_the_studies_are_listed(ids):
    listed = json.loads(printed("list", "--json"))["studies"]
    assert [s["name"] for s in listed] == [
        "mislabelled",
        "pilot",
        "cancelled",
        "extended",
        "finished",
    ]
    for status in listed:
        assert_holds(status, THEN[status["name"]]["status"], status["name"])


@every_study
def test_rows_comparisons_and_distributions_keep_their_values(ids, name):
    for view in THEN[name].keys() & COMMANDS.keys():
        now = json.loads(printed(*COMMANDS[view], ids[name], "--format", "json"))
        assert_holds(now, THEN[name][view], view)
    assert "pearson" in printed("compare", ids[name])


@every_study
def test_the_text_table_keeps_its_rates(ids, name):
    now, then = printed("table", ids[name]), "\n".join(THEN[name]["table"])
    assert len(rates_in_tables(then)) == sum(row["replicates"] > 0 for row in THEN[name]["rows"])
    # A half may round either way; one rejection moves a rate by more.
    assert rates_in_tables(now) == pytest.approx(rates_in_tables(then), abs=1)
    assert ("partial" in now.lower()) == (name == "cancelled")


@every_study
def test_the_report_holds_the_rates(ids, name, tmp_path):
    printed("report", ids[name], "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    shown = thousandths(" ".join(re.findall(r"(?s)<td\b.*?</td>", page)))
    for row in THEN[name]["rows"]:
        if row["replicates"]:
            assert any(abs(rate - 1000 * row["rate"]) < 0.501 for rate in shown), row
    assert len(re.findall("<img|<svg", page)) >= 5


@pytest.mark.parametrize(
    ("name", "figure", "text"),
    [
        ("cancelled", "power", "kendall"),
        ("extended", "type_i_error", "hsic"),
        ("finished", "trade_off", "dcor"),
        ("finished", "pairwise", "dcor"),
        ("pilot", "distributions", "kendall"),
        ("mislabelled", "scenarios", "3 * e"),
    ],
)
def test_figures_are_drawn(ids, name, figure, text, tmp_path):
    printed("plot", ids[name], "--figure", figure, "-o", tmp_path / "figure.svg")
    assert text in (tmp_path / "figure.svg").read_text()
