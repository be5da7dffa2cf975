"""The planner in a real browser, on `corrpower serve`."""

import html
import io
import json
import re
import secrets
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx
import pandas
import pyreadstat
import pytest
import yaml
from selenium.webdriver import Keys

import corrpower
from corrpower.web.planner import MAX_UPLOAD_BYTES
from corrpower.web.planner_question import defaults
from tests.support.alone import Alone
from tests.support.browser import browser, firefox  # noqa: F401
from tests.support.servers import eventually
from tests.support.service import cli

# ruff: noqa: F811

PILOT = Path(__file__).parents[2] / "examples/pilot.csv"
MARKUP = "<img src=x onerror=document.title='run'>"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Alone(tmp_path_factory.mktemp("open")) as alone:
        yield alone


def stored(server, table):
    with closing(sqlite3.connect(server.database_url.removeprefix("sqlite:///"))) as database:
        return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def choose(browser, name, value):
    browser.find(f"#{name} [value='{value}'], [name={name}][value='{value}']").click()


def calculate(browser):
    browser.find("#calculate").click()
    return browser.find("[data-state=done] #answer", seconds=120)


def paragraphs(browser):
    return [own.text for own in browser.all("[id^=paragraph-]")]


def test_by_keyboard_to_the_command_lines_sample_size_and_back(server, browser):
    browser.get(server.url)
    browser.assert_accessible()
    before = browser.find("#picture circle").get_attribute("cx")
    browser.tab_to("#x_kind")
    browser.press("A L")
    browser.find("#picture figcaption", "5 equally likely categories for X only")
    assert browser.find("#picture circle").get_attribute("cx") != before
    browser.tab_to("[value=spearman]")
    browser.press(Keys.SPACE)
    browser.tab_to("#calculate")
    browser.press(Keys.ENTER)
    browser.find("[data-state=done]", seconds=120)

    options = ["--r", 0.3, "--likert", "{x: 5}", "--tests", "pearson,spearman"]
    rows = json.loads(cli("solve", *options, "--format", "json").stdout)
    assert [own.text for own in browser.all(".number")] == [f"n = {row['n']}" for row in rows]
    assert paragraphs(browser) == [row["sentence"] for row in rows]
    assert len(browser.all(".curve polyline")) == 2
    browser.tab_to("[data-copy]")
    browser.press(Keys.ENTER)
    browser.find("[data-copy]", "Copied")
    browser.assert_accessible()

    browser.fill("#r", "0.45")
    browser.find("[data-state=idle] figcaption", "r was 0.45")
    assert not browser.all(".number")
    browser.refresh()
    assert browser.find("#r").get_property("value") == "0.45"
    browser.back()
    browser.find(".number", f"n = {rows[0]['n']}")
    assert browser.find("#r").get_property("value") == "0.3"

    browser.click("Open as a spec")
    spec = yaml.safe_load(browser.find("textarea").get_property("value"))
    assert spec["n"] == sorted({row["n"] for row in rows})
    assert spec["scenarios"] == [{"model": "bivariate", "r": 0.3, "likert": {"x": 5}}]


def test_the_smallest_effect_with_rarer_options(server, browser):
    browser.get(server.url)
    choose(browser, "question", "r")
    assert not browser.find("#r").is_displayed()
    browser.click("More options")
    choose(browser, "alternative", "less")
    browser.fill("#covariates", "2")
    browser.fill("#comparisons", "3")
    calculate(browser)
    expected = corrpower.solve(n=100, alternative="less", covariates=2, comparisons=3)
    assert paragraphs(browser) == [expected.rows[0]["sentence"]]


def test_power_is_the_command_lines_and_a_double_click_computes_it_once(server, browser):
    count = server.client.list().total
    browser.get(f"{server.url}/?question=power&n=40&x_kind=sum&y_kind=skewed")
    assert server.client.list().total == count
    browser.double_click("Calculate")
    browser.find("[data-state=done]")
    calculate(browser)
    assert server.client.list().total == count + 1
    sum_score = ["--items", "{x: 7}", "--likert", "{x: 5}", "--reliability", "{x: 0.8}"]
    skewed = ["--distribution", "{y: {name: lognormal, skewness: 2.1}}"]
    run = cli("run", "--r", "0.3,0", "--n", 40, *sum_score, *skewed, "--format", "json")
    power, size = (row["rate"] - row["wrong_sign"] / 10_000 for row in json.loads(run.stdout))
    assert browser.find(".number").text == f"Power = {power:.2f}"
    assert [own.text for own in browser.all("#answer td")][1:] == [f"{power:.3f}", f"{size:.3f}"]
    browser.click("See the whole study")
    browser.find("h1", "Planner: power at n = 40")


def test_a_test_that_rejects_too_often_is_no_plan(server, browser):
    skewed = "x_kind=skewed&y_kind=skewed&x_skewness=6&y_skewness=6&alpha=0.01&n=30"
    browser.get(f"{server.url}/?question=power&{skewed}")
    assert "Do not plan on this test here" in calculate(browser).text
    assert not paragraphs(browser)
    choose(browser, "question", "test")
    assert len(browser.all("[name=tests]:checked")) == 4
    for name in ("kendall", "dcor"):
        choose(browser, "tests", name)
    browser.find("[data-state=idle]")
    answer = calculate(browser).text
    assert answer.startswith("For this scenario, use spearman")
    assert "Do not use pearson" in answer
    browser.assert_accessible()


@pytest.mark.parametrize(
    ("typed", "said", "unsaid"),
    [
        ({"shape": "inverted_u"}, "no overall rise or fall", "stay with|methods section"),
        ({"shape": "cyclic", "question": "power"}, "no overall rise or fall", "verdict"),
        ({"shape": "inverted_u", "tests": "pearson,dcor"}, "use dcor", "on average"),
        ({"r": "0"}, "No effect to detect", "methods section"),
        ({"r": "-0.5", "alternative": "greater"}, "<td>0.000</td>", "<td>0.0[1-9]"),
        ({"x_kind": "likert"}, "the underlying distribution was", "the distribution was"),
        ({"question": "power", "covariates": "2"}, "t test on n - 4 degrees", "n - 2 |Edgeworth"),
    ],
)
def test_answers_that_could_be_misread(server, typed, said, unsaid):
    asked = {"question": "test", "n": "60", "tests": "pearson,spearman", "replicates": "1000"}

    def answer():
        form = defaults() | asked | typed | {"action": "start"}
        text = httpx.post(f"{server.url}/ui/plan", data=form, timeout=60).text
        return 'data-state="done"' in text and text

    text = eventually(answer, 120)
    assert said in text
    assert not re.search(unsaid, text)


def test_a_mistake_is_shown_at_its_field_and_can_be_mended(server, browser):
    browser.get(server.url)
    browser.fill("#r", "3")
    browser.find("#r-error", "must be less than 1")
    browser.find("#calculate").click()
    eventually(lambda: browser.switch_to.active_element == browser.find("#r[aria-invalid=true]"))
    browser.assert_accessible()
    browser.fill("#r", "0,3" + Keys.ENTER)
    browser.find(".number", "n = 84")
    assert not browser.all("[aria-invalid=true]")


@pytest.mark.parametrize(
    ("typed", "field", "words"),
    [
        ({"r": ""}, "r", "enter a number"),
        ({"r": "0.99", "x_kind": "skewed"}, "r", "out of reach"),
        ({"power": "80"}, "power", "less than 1"),
        ({"y_kind": "sum", "y_items": "0"}, "y_items", "got 0"),
        ({"x_kind": "pilot"}, "x_kind", "choose a pilot file"),
        ({"question": "test"}, "tests", "at least two"),
        ({"question": "power", "n": "2.5"}, "n", "whole number"),
        ({"question": "r", "n": "10.000"}, "n", "as 10000"),
        ({"replicates": "2,000"}, "replicates", "as 2000"),
        ({"question": MARKUP}, "question", "choose one of"),
        ({"tests": "dcor", "alternative": "less"}, "alternative", "dcor has no direction"),
        ({"shape": "cyclic", "y_kind": "skewed"}, "y_kind", "a curved shape"),
    ],
)
def test_wrong_input_starts_nothing(server, typed, field, words):
    before = stored(server, "searches"), server.client.list().total
    reply = httpx.post(f"{server.url}/ui/plan", data=defaults() | typed | {"action": "start"})
    assert words in json.loads(re.search("data-problems='(.*)'", reply.text)[1])[field]
    assert (stored(server, "searches"), server.client.list().total) == before
    assert MARKUP not in httpx.get(server.url, params=typed).text


@pytest.mark.parametrize("question", ["n", "power"])
def test_long_work_ends_with_stop_or_with_a_change(server, browser, question):
    def working():
        return stored(server, "chunks WHERE state = 'running'")

    browser.get(f"{server.url}/?question={question}&tests=slow&replicates=200000&x_kind=likert")
    browser.find("#calculate").click()
    browser.find("#stop")
    browser.refresh()
    browser.assert_accessible()
    eventually(working)
    browser.find("#stop").click()
    browser.find("[data-state=idle]")
    eventually(lambda: not working())
    browser.find("#calculate").click()
    eventually(working)
    choose(browser, "y_kind", "likert")
    eventually(lambda: not working())


def test_a_failure_is_shown_with_its_cause(server, browser):
    browser.get(f"{server.url}/?question=power&n=13&tests=crash&replicates=100")
    browser.find("#calculate").click()
    assert "ZeroDivisionError: thirteen" in browser.find("[data-state=failed] #answer").text
    browser.assert_accessible()


def test_of_a_pilot_file_only_the_margin_is_kept(server, browser, tmp_path):
    data = pandas.read_csv(PILOT).rename(columns={"stress": MARKUP}).fillna(-99)
    data.assign(participant="Confidential").to_csv(file := tmp_path / "pilot.csv", index=False)
    browser.get(f"{server.url}/?x_kind=pilot")
    browser.find("#x_file").send_keys(str(file))
    browser.find("#x_column option", MARKUP).click()
    browser.find("#x_note", "missing: ")
    browser.assert_accessible()
    browser.fill("#x_missing", "-99" + Keys.TAB)
    browser.find("#picture figcaption", f"“{MARKUP}” (39 values)")
    browser.refresh()
    browser.find("#picture figcaption", "39 values")
    calculate(browser)
    margin = {"file": PILOT, "column": "stress", "label": MARKUP}
    expected = [corrpower.solve(r=0.3, distribution={"x": margin}).rows[0]["sentence"]]
    assert paragraphs(browser) == expected
    assert not browser.all("main img")

    assert "values" not in browser.current_url
    assert expected[0] in html.unescape(httpx.get(browser.current_url).text)
    assert not list(server.scratch.iterdir())
    kept = b"".join(own.read_bytes() for own in server.scratch.parent.glob("*.*"))
    assert b"Confidential" not in kept
    browser.click("Open as a spec")
    spec = yaml.safe_load(browser.find("textarea").get_property("value"))
    assert len(spec["scenarios"][0]["distribution"]["x"]["values"]) == 39


def test_each_format_is_read_from_memory_within_the_limit(server, tmp_path):
    def upload(name, content, **query):
        address = f"{server.url}/ui/plan/pilot"
        return httpx.post(address, params={"name": name, **query}, content=content, timeout=60)

    data = pandas.DataFrame({"mood": [3.5, 1, 2, 5, 4], "age": [20, 30, 25, 22, 41]})
    data.to_excel(book := io.BytesIO(), index=False)
    pyreadstat.write_sav(data, tmp_path / "a.sav")
    contents = {
        "a.csv": b"My pilot study of mood\n"
        + data.to_csv(sep=";", decimal=",", index=False).encode(),
        "a.xlsx": book.getvalue(),
        "a.sav": (tmp_path / "a.sav").read_bytes(),
    }
    for name, content in contents.items():
        assert upload(name, content).json() == {"columns": ["mood", "age"]}
        assert upload(name, content, column="mood").json()["values"] == "1.0 2.0 3.5 4.0 5.0"
    assert "damaged" in upload("a.xlsx", b"text").json()["error"]
    assert "limit" in upload("a.csv", b"1" * (MAX_UPLOAD_BYTES + 1)).json()["error"]
    assert not list(server.scratch.iterdir())


def test_with_a_token_only_the_page_itself_starts_work(browser, tmp_path):
    with Alone(tmp_path, token=secrets.token_hex(12)) as server:
        start, plan = defaults() | {"action": "start"}, f"{server.url}/ui/plan"
        browser.get(f"{server.url}/?r=0.5&action=start")
        browser.find("[name=token]").send_keys(server.token, Keys.ENTER)
        browser.find("[data-state=idle] figcaption", "r was 0.5")
        cookies = {own["name"]: own["value"] for own in browser.get_cookies()}
        for address in (plan, f"{plan}/pilot?name=a.csv"):
            assert not httpx.post(address, data=start).is_success
            foreign = {"Origin": "http://elsewhere.example", "Sec-Fetch-Site": "cross-site"}
            reply = httpx.post(address, data=start, cookies=cookies, headers=foreign)
            assert reply.status_code == 403
        assert stored(server, "searches") == 0
        assert calculate(browser).text.startswith("n = 29")

        browser.delete_all_cookies()
        browser.find("#r").send_keys("5")
        browser.find("[name=token]").send_keys(server.token, Keys.ENTER)
        browser.find("#planner")
        server.process.kill()
        browser.fill("#r", "0.2")
        browser.find("#offline", "does not answer")
        assert not browser.all(".number")
