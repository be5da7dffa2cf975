"""The list, a study's page, the editor and signing in, in a real browser."""

import sqlite3
from contextlib import closing
from urllib.parse import urlencode

import httpx
import pytest
from selenium.webdriver import Keys

from tests.support.alone import Alone
from tests.support.browser import browser, firefox  # noqa: F401
from tests.support.servers import eventually
from tests.support.specs import spec

# ruff: noqa: F811

NAME = "<img src=x onerror=\"document.title='run'\"> `&amp;"
SPEC = """\
name: typed
replicates: 200
alpha: [0.05, 0.01]
n: 20
tests: [pearson, spearman]
scenarios: {model: signal_noise, relationship: linear, strength: 0.3}
"""


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with Alone(tmp_path_factory.mktemp("guarded"), token="a-token", chunk_seconds=0.2) as site:
        yield site


@pytest.fixture(scope="module")
def tokenless(tmp_path_factory):
    with Alone(tmp_path_factory.mktemp("tokenless"), chunk_seconds=0.2) as site:
        yield site


def visit(browser, site, path):
    """On a site without studies."""
    for study in site.client.list(100).studies:
        site.client.delete(study.id)
    browser.get(site.url + path)
    if site.token:
        browser.fill("#token", site.token, Keys.ENTER)
    browser.find("nav", "Studies")
    return site


@pytest.fixture(params=["tokenless", "guarded"])
def site(request, browser):
    return visit(browser, request.getfixturevalue(request.param), "/ui/studies")


def typed(browser):
    return browser.find("textarea#spec").get_property("value")


def use(browser, selector, text):
    """By keyboard."""
    browser.tab_to(selector, text)
    browser.press(Keys.ENTER)


def audit(browser, site):
    """The pages are the same with a token, but for one button."""
    if site.token:
        browser.assert_accessible()


def test_from_the_editor_to_the_results(browser, site):
    browser.find("h2", "no studies yet")
    audit(browser, site)
    use(browser, "a", "New study")
    browser.find("#cost", "6 cells")
    browser.fill("#spec", SPEC.replace("spearman", "spearmen"))
    use(browser, "button", "Run the study")
    assert "tests[1]: unknown test 'spearmen'" in browser.find("#verdict", "was started").text
    audit(browser, site)
    use(browser, "button", "Line 5")
    browser.press("tests: [pearson, spearman]")
    browser.find("#verdict td", "0.55")  # a strength of 0.3 is no correlation of 0.3

    browser.refresh()
    assert typed(browser) == SPEC
    browser.click("skewed intervals")
    browser.find("#verdict", "30, 100, 300")
    browser.back()
    browser.find("#restored", "Your changes were kept")
    browser.find("#spec").send_keys("seed: 7")  # and Run before it has been checked
    browser.double_click("Run the study")
    browser.find(".badge.done")
    (study,) = site.client.list().studies
    results = site.client.results(study.id)
    assert results.snapshot.spec["seed"] == 7

    def rate(alpha):
        (row,) = results.snapshot.rows({"alpha": alpha, "test": "pearson"})
        return f"{row['rate']:.3f}"

    browser.find("#results td", rate(0.05))
    browser.find("#design td", "0.55")
    browser.tab_to("[name=baseline]")
    browser.press("s", Keys.TAB, Keys.DOWN, Keys.TAB, Keys.ENTER)
    browser.find("#results td", rate(0.01))
    browser.refresh()
    browser.find("#results", "Power against spearman")
    audit(browser, site)
    cookies = {cookie["name"]: cookie["value"] for cookie in browser.get_cookies()}
    with httpx.Client(cookies=cookies) as same:
        assert same.get(browser.find("a", "CSV").get_property("href")).text == results.table("csv")

    use(browser, "button", "Copy the spec")
    browser.find("button", "Copied")
    use(browser, "a", "Report, with figures")
    browser.find("#s9")
    browser.find(".caption", "Power against spearman")
    assert browser.execute_script("return document.images[0].decode().then(() => true)")
    audit(browser, site)
    use(browser, "a", "Back to the study")
    use(browser, "a", "Change a copy")
    assert "seed: 7" in typed(browser)


def test_cancel_resume_extend_and_delete(browser, site):
    study_id = site.client.submit(spec(name=NAME, tests="slow", n=8, replicates=20_000)).id
    browser.click("Show what is new")
    use(browser, ".studies a", NAME)
    browser.find("#results .box.bad")  # as they arrive
    audit(browser, site)
    use(browser, "a", "Cancel")
    browser.find("h1", f"Cancel “{NAME}”?")
    audit(browser, site)
    assert site.client.status(study_id).state == "running"
    browser.double_click("Cancel the study")
    browser.find(".badge.cancelled")
    browser.back()  # there is nothing left to ask
    browser.find(".badge.cancelled")
    use(browser, "button", "Resume")
    browser.find(".badge.running")
    site.client.cancel(study_id)  # as a colleague might
    browser.find(".badge.cancelled")

    use(browser, "a", "Extend")
    use(browser, "button", "Extend the study")
    browser.find("#verdict", "nothing to add")
    browser.fill("#n", "9, 10")
    browser.fill("#replicates", "5", Keys.ENTER)
    browser.find("#verdict", "Replicates: the study has 20,000 already")
    audit(browser, site)
    browser.find("#replicates").clear()
    browser.double_click("Extend the study")
    browser.find("#design", "8, 9, 10")

    use(browser, "a", "Delete")
    use(browser, "a", "Keep it")
    browser.double_click("Delete…")
    browser.find("h1", f"Delete “{NAME}”?")
    assert (browser.title.startswith("Delete"), site.client.list().total) == (True, 1)
    browser.double_click("Delete the study")
    browser.find("h2", "no studies yet")
    browser.back()
    browser.find("#failure", f"No study has the id '{study_id}'")
    audit(browser, site)


def test_no_row_moves_and_a_failure_gives_its_cause(browser, tokenless):
    client = visit(browser, tokenless, "/ui/studies").client
    small = spec(tests="pearson", n=8, replicates=10)
    failing = client.submit(small | {"name": "oldest", "tests": "crash", "n": 13}).id
    ids = [client.submit(small).id for _ in range(19)]
    browser.get(f"{tokenless.url}/ui/studies?offset=100")
    before = [row.get_attribute("id") for row in browser.all(".studies li")]
    client.submit(small)
    client.submit(small)
    client.delete(ids[0])
    browser.find("#news a")
    browser.find(f"#study-{ids[0]}", "has been deleted")
    browser.find(f"#study-{failing} .badge.failed")
    assert [row.get_attribute("id") for row in browser.all(".studies li")] == before
    browser.assert_accessible()
    use(browser, "#news a", "")
    browser.click("Older")
    browser.find("nav", "21 to 21 of 21")
    browser.click("oldest")
    browser.find("#notes", "thirteen")
    browser.assert_accessible()


def test_signing_in_and_out_loses_neither_the_address_nor_the_text(browser, guarded):
    address = f"{guarded.url}/ui/editor?{urlencode({'spec': SPEC})}"
    browser.get(address)
    browser.fill("#token", "wrong", Keys.ENTER)
    browser.find("[role=alert]", "That is not the token")
    browser.assert_accessible()
    browser.press(guarded.token, Keys.ENTER)
    browser.find("#cost")
    assert typed(browser) == SPEC

    # A link on another site, as in webmail.
    browser.get(f"data:text/html,<a href='{guarded.url}/studies/abc/report'>mail</a>")
    browser.click("mail")
    browser.find("#failure", "No study has the id 'abc'")

    browser.get(address)
    cookie = {own["name"]: own["value"] for own in browser.get_cookies()}
    browser.find("#spec").send_keys("seed: 7")
    with httpx.Client(base_url=guarded.url, cookies=cookie) as elsewhere:
        elsewhere.post("/logout", headers={"Origin": guarded.url})
    browser.click("Run the study")
    browser.find("#verdict", "You are signed out")
    browser.refresh()
    browser.fill("#token", guarded.token, Keys.ENTER)
    browser.find("#restored", "were kept")
    assert typed(browser) == f"{SPEC}seed: 7"
    with closing(sqlite3.connect(guarded.database_url.removeprefix("sqlite:///"))) as database:
        database.execute("ALTER TABLE sign_ins RENAME TO away")  # so that the database fails
        browser.click("Run the study")
        browser.find("#verdict", "The database is unavailable")
        database.execute("ALTER TABLE away RENAME TO sign_ins")
    assert typed(browser) == f"{SPEC}seed: 7"
    use(browser, "button", "Discard them")
    assert typed(browser) == SPEC

    use(browser, "button", "Sign out")
    browser.find("#token")
    browser.back()
    eventually(lambda: "next=" in browser.current_url)


def test_a_form_on_another_site_starts_nothing(browser, site):
    fields = f"<textarea name=spec>{SPEC}</textarea><button name=run value=run>Go</button>"
    form = f"<form method=post action='{site.url}/ui/editor'>{fields}</form>"
    browser.get(f"data:text/html,{form.replace(chr(10), '%0A')}")
    browser.click("Go")
    browser.find("#failure", "other web sites are refused")
    assert site.client.list().total == 0
