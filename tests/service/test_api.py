"""The HTTP API on a real server and PostgreSQL, with no workers."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from corrpower.inputs.sources import PRESETS
from corrpower.operations.local import Studies
from corrpower_schema.settings import Settings
from tests.support.servers import eventually, free_port
from tests.support.service import Service
from tests.support.specs import spec


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("api"), max_chunks=5000) as service:
        service.await_api()
        yield service


@pytest.fixture
def http(service):
    headers = {"Authorization": f"Bearer {service.token}"}
    with httpx.Client(base_url=service.url, headers=headers, timeout=60) as client:
        yield client


@pytest.fixture(scope="module")
def tokenless(service):
    url = f"http://127.0.0.1:{(port := free_port())}"
    service.start("api", "--port", port, CORRPOWER_TOKEN="")
    eventually(lambda: httpx.get(f"{url}/healthz"), ignoring=httpx.HTTPError)
    return url


def test_a_studys_life(http):
    created = http.post("/studies", content=PRESETS["quickstart"].read_bytes())
    assert created.status_code == 201
    path = created.headers["Location"]
    assert (http.get(path).json()["state"], http.get(path).json()["progress"]) == ("queued", 0)
    results = http.get(f"{path}/results")
    assert (results.headers["Corrpower-Partial"], results.json()[0]["rate"]) == ("true", None)
    assert http.get(f"{path}/results?format=csv").text.startswith("model,relationship,")
    assert http.post(f"{path}/cancel").json()["state"] == "cancelled"
    assert http.post(f"{path}/retry").json()["state"] == "queued"
    assert http.post(f"{path}/extend", json={"n": 30}).json()["chunks"]["pending"] == 16
    assert http.delete(path).status_code == 204
    assert http.get(path).status_code == 404


def test_the_list_is_paged_newest_first(http):
    for name in ("a", "b", "c 😀"):
        http.post("/studies", content=json.dumps(spec(name=name)))
    pages = [http.get("/studies", params={"limit": 2, "offset": o}).json() for o in (0, 2)]
    assert [study["name"] for page in pages for study in page["studies"]][:3] == ["c 😀", "b", "a"]


def test_one_idempotency_key_makes_one_study(http):
    def post(document):
        return http.post("/studies", json=document, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(6) as pool:
        assert len({response.json()["id"] for response in pool.map(post, [spec()] * 6)}) == 1
    assert post(spec(seed=2)).status_code == 409


PILOT = {"model": "bivariate", "rho": 0, "distribution": {"file": __file__, "column": "x"}}
BOMB = "a0: &a0 x\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1},' * 9}]\n" for i in range(1, 12))


@pytest.mark.parametrize(
    ("body", "code", "cause"),
    [
        pytest.param(iter([b" " * 10**5] * 11), 413, "larger than the limit", id="streamed"),
        pytest.param(BOMB, 413, "aliases expanded", id="aliases"),
        pytest.param("[" * 10**5, 422, "nested", id="nested"),
        pytest.param(b"\xff\x00\x01", 422, "UTF-8", id="binary"),
        pytest.param('{"\\ud800": 1}', 422, "not valid", id="half a character"),
        pytest.param(json.dumps(spec(scenarios=PILOT)), 422, "opens no files", id="path"),
        pytest.param(json.dumps(spec(tests=["dcorr"])), 422, "did you mean 'dcor'", id="typo"),
    ],
)
def test_bad_bodies_are_refused(http, body, code, cause):
    response = http.post("/studies", content=body)
    assert (response.status_code, cause in response.json()["detail"]) == (code, True)


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Basic abc", b"Bearer \xff"])
def test_the_token_is_required(service, header):
    response = httpx.post(f"{service.url}/studies", json=spec(), headers={"Authorization": header})
    assert response.status_code == 401


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({}, 201),
        ({"Host": "localhost:1234", "Origin": "http://localhost:1234"}, 201),
        ({"Host": "[::1]:1234"}, 201),
        ({"Host": "example.org"}, 403),
        ({"Host": "localhost.example.org"}, 403),
        ({"Origin": "https://example.org"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_without_a_token_no_web_page_can_drive_the_api(tokenless, headers, code):
    assert httpx.post(f"{tokenless}/studies", json=spec(), headers=headers).status_code == code


def test_the_login_cookie_cannot_be_used_by_another_site(service):
    with httpx.Client(base_url=service.url) as browser:
        assert browser.get("/").headers["Location"] == "/login"
        assert browser.post("/login", data={"token": "wrong"}).status_code == 401
        cookie = browser.post("/login", data={"token": service.token}).headers["Set-Cookie"]
        assert ("HttpOnly" in cookie, "strict" in cookie, service.token in cookie) == (
            True,
            True,
            False,
        )
        assert browser.get("/studies").status_code == 200
        for origin, code in [
            ({}, 401),
            ({"Origin": "http://127.0.0.1:1"}, 403),
            ({"Origin": service.url}, 201),
        ]:
            assert browser.post("/studies", json=spec(), headers=origin).status_code == code


def test_every_view_of_a_study_works_before_and_after_it_has_run(service, http):
    study_id = http.post("/studies", json=spec(seed=5)).json()["id"]
    figures = ["power", "type_i_error", "scenarios"]
    views = [f"results?format={name}" for name in ("csv", "markdown", "latex", "xlsx")]
    views += ["comparison", "distributions", "report", "sample"]
    for _ in range(2):
        for view in [*views, *(f"figure?name={name}" for name in figures)]:
            assert http.get(f"/studies/{study_id}/{view}").status_code == 200, view
        with Studies(
            Settings(database_url=service.environment["CORRPOWER_DATABASE_URL"])
        ) as studies:
            studies.wait(study_id)
        figures += ["trade_off", "pairwise", "distributions"]
    saved_as = http.get(f"/studies/{study_id}/results?format=csv").headers["Content-Disposition"]
    assert saved_as.startswith(f"attachment; filename=small-{study_id}.csv;")
    assert (
        http.get(f"/studies/{study_id}/results?where=n=8&where=test=dcor").json()[0]["test"]
        == "dcor"
    )


def test_schemathesis_finds_no_server_error(service, tmp_path):
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"]
    options = ["--checks=not_a_server_error", "--max-examples=8", "--seed=1", "--no-color"]
    options += ["--suppress-health-check=all", f"--header=Authorization: Bearer {service.token}"]
    result = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert "passed" in result.stdout
    assert "Traceback" not in service.api.log.read_text()
