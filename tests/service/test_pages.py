"""What the pages promise that needs no browser."""

import html
import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from corrpower.web import key_help
from corrpower.web.editor import examples
from corrpower.web.server import create_app
from corrpower_schema.settings import Settings
from corrpower_schema.spec.document import read_document
from tests.support.specs import spec

SITE = "http://localhost"
BROWSER = {"Accept": "text/html", "Origin": SITE}


def visitor(database_url, token="a-token", cookies=None):
    """Without the lanes, which start only when they are needed."""
    app = create_app(Settings(database_url=database_url, token=token))
    return TestClient(app, SITE, headers=BROWSER, cookies=cookies, follow_redirects=False)


@pytest.fixture
def web(local_database):
    client = visitor(local_database)
    client.post("/login", data={"token": "a-token"})
    yield client
    client.app.state.lanes.close()
    client.app.state.studies.close()


def test_a_sign_in_ends_with_its_sign_out_its_time_or_its_token(database_url):
    first, second = visitor(database_url), visitor(database_url)
    for client in (first, second):
        client.post("/login", data={"token": "a-token"})
    copied = visitor(database_url, cookies=dict(first.cookies))
    renewed = visitor(database_url, "another", dict(second.cookies))

    def let_in():
        return [own.get("/ui/studies").is_success for own in (copied, second, renewed)]

    assert let_in() == [True, True, False]
    first.post("/logout")
    assert let_in() == [False, True, False]
    with first.app.state.studies.database.write() as connection:
        connection.exec_driver_sql("UPDATE sign_ins SET valid_until = valid_until - 31 * 86400")
    assert let_in() == [False, False, False]
    for client in (first, second, copied, renewed):
        client.app.state.studies.close()


def test_a_report_s_link_leads_through_the_sign_in_and_programs_get_json(web):
    web.post("/logout")
    link = "/studies/abc/report?alpha=0.01"
    assert f'value="{link}"' in web.get(web.get(link).headers["Location"]).text
    assert web.get(link, headers={"Accept": "*/*"}).json()["detail"].startswith("the token")
    assert web.post("/login", data={"token": "a-token", "next": link}).headers["Location"] == link


@pytest.mark.parametrize("wanted", ["//localhost:1", "/\\localhost:1", "/\t/localhost:1", SITE])
def test_a_sign_in_leads_to_no_other_site(web, wanted):
    assert web.post("/login", data={"token": "a-token", "next": wanted}).headers["Location"] == "/"


@pytest.mark.parametrize("origin", ["http://localhost:1", "null", None])
def test_no_form_is_taken_from_elsewhere(web, origin):
    study_id = web.app.state.studies.submit(spec(tests="pearson")).id
    del web.headers["Origin"]
    headers = {"Origin": origin} if origin else {}
    actions = [f"studies/{study_id}/{own}" for own in ("cancel", "resume", "extend", "delete")]
    for action in ["editor", *actions]:
        answer = web.post(f"/ui/{action}", headers=headers)
        assert answer.status_code == 403 or answer.headers["Location"] == "/login"
    assert web.app.state.studies.status(study_id).state == "queued"


@pytest.mark.parametrize(
    ("path", "code", "words"),
    [
        ("/nowhere", 404, "nothing at this address"),
        ("/ui/studies/<b>", 404, "No study has the id '<b>'"),
        ("/ui/studies?offset=-1", 422, "greater than or equal to 0"),
        ("/ui/editor?example=karh", 422, "karch"),
    ],
)
def test_a_mistake_gets_a_page(web, path, code, words):
    answer = web.get(path)
    assert (answer.status_code, "<b>'" in answer.text) == (code, False)
    assert words in html.unescape(answer.text)


def test_an_outage_and_too_large_a_form_get_a_page(web):
    answer = web.post("/ui/editor", content=b"spec=" + b"x" * 10**7)
    assert (answer.status_code, "<h1>" in answer.text) == (413, True)
    down = visitor("postgresql://nobody@/nothing?host=/nonexistent", cookies=dict(web.cookies))
    answer = down.get("/ui/studies")
    assert (answer.status_code, "The database is unavailable." in answer.text) == (503, True)


def test_the_studies_of_release_0_1_0_have_their_pages(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "released/0.1.0/studies.sqlite3", tmp_path / "old")
    with visitor(f"sqlite:///{tmp_path}/old", None) as web:
        found = web.get("/studies").json()["studies"]
        assert len(found) == 5
        for study in found:
            own = f"/ui/studies/{study['id']}"
            assert "Population r" in web.get(f"{own}/design").text
            assert "Power at alpha" in web.get(f"{own}/results").text
            assert "scenarios:" in web.get("/ui/editor", params={"study": study["id"]}).text


def test_the_editor_s_examples_have_sizes_and_need_no_file():
    assert {"quickstart", "questionnaire", "clayton"} <= examples().keys()
    for example in examples().values():
        assert "n" in read_document(example.text.encode(), 10**6).data
        assert ("file:" in example.text, bool(example.gist)) == (False, True)


def test_the_help_is_what_the_declarations_say():
    study, models, tests = key_help.topics()
    assert all(key.meaning for key in study.keys)
    keys = {key.name: key for key in models["signal_noise"].keys + tests["spearman"].keys}
    assert "share of Y's variance" in keys["strength"].meaning
    assert keys["alternative"][2:] == (("two_sided", "greater", "less"), "two_sided")
