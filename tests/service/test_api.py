"""The HTTP API on a real server and PostgreSQL, with no workers."""

import json
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

import corrpower
from corrpower.inputs.sources import PRESETS
from corrpower.operations.local import Studies
from corrpower_schema.settings import Settings
from tests.support.servers import eventually, free_port
from tests.support.service import Service
from tests.support.specs import NULL, spec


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
        assert ("HttpOnly" in cookie, "SameSite=lax" in cookie, service.token in cookie) == (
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


def own_api(service, **limits):
    port = free_port()
    limits = {f"CORRPOWER_{name.upper()}": str(value) for name, value in limits.items()}
    process = service.start("api", "--port", port, **limits)
    eventually(lambda: httpx.get(f"http://127.0.0.1:{port}/healthz"), ignoring=httpx.HTTPError)
    return process, corrpower.Client(f"http://127.0.0.1:{port}", service.token)


def lanes(process):
    """The processes that have the memory for it, unlike multiprocessing's own helper."""
    return [child for child in process.children() if child.memory_info().rss > 80e6]


SLOW = spec(tests="greedy", scenarios=NULL)


def test_a_request_is_ended_at_its_time_limit_and_the_next_is_answered(service):
    _, client = own_api(service, max_request_seconds=2)
    with client:
        slow = service.client.submit(SLOW).id
        with pytest.raises(corrpower.InputError, match=r"than the 2 s .*docker compose exec"):
            client.sample(slow, 0, 0)
        assert client.results(slow).partial


def test_a_request_is_ended_at_its_memory_limit(service):
    _, client = own_api(service, max_request_bytes=300 * 10**6)
    with client, pytest.raises(corrpower.InputError, match="than the 300 MB"):
        client.check(spec(tests={"name": "greedy", "megabytes": 400}, scenarios=NULL, replicates=1))


def test_slow_work_holds_up_nothing_small_and_ends_with_its_caller(service):
    process, client = own_api(service)
    study_id, (quick,) = client.submit(SLOW).id, lanes(process)
    with client, socket.create_connection(("127.0.0.1", process.command[-1])) as caller:
        head = f"Host: localhost\r\nAuthorization: Bearer {service.token}\r\n\r\n"
        caller.sendall(f"GET /studies/{study_id}/sample HTTP/1.1\r\n{head}".encode())
        eventually(lambda: not quick.is_running())
        assert client.results(study_id).partial
        eventually(lambda: len(lanes(process)) == 2)
    eventually(lambda: len(lanes(process)) == 1, seconds=20, ignoring=psutil.Error)


def test_the_lanes_end_with_a_killed_server(service):
    process, client = own_api(service)
    with client:
        client.check(spec(), quick=True)
    (quick,) = lanes(process)
    process.stop(signal.SIGKILL)
    eventually(lambda: not quick.is_running() or quick.status() == "zombie", ignoring=psutil.Error)


def test_a_sample_that_would_take_an_hour_is_refused_unstarted(service):
    hhg = spec(tests="hhg", n=1000, permutations=10**6, replicates=1, scenarios=NULL)
    with pytest.raises(corrpower.InputError, match="than the 60 s"):
        service.client.sample(service.client.submit(hhg).id, 0, 0)


def test_what_is_too_large_is_refused_and_its_parts_are_not(service, http):
    alphas = [k / 100 for k in range(20, 0, -1)]
    tests = [{"name": "winsorized", "label": f"w{k}", "trim": k / 100} for k in range(1, 41)]
    large = spec(n=list(range(30, 160)), alpha=alphas, tests=tests, scenarios=NULL, replicates=9999)
    created = http.post("/studies", json=large)
    assert created.status_code == 201, created.text
    path = created.headers["Location"]
    for view, way in [("results", "`corrpower table ID -o FILE`"), ("report", "with a filter")]:
        refusal = http.get(f"{path}/{view}")
        assert (refusal.status_code, way in refusal.json()["detail"]) == (422, True)
    assert len(http.get(f"{path}/results?where=n=30,31,32,33,34").json()) == 4000
    assert http.get(f"{path}/comparison").json()["alpha"] == 0.2
    whole = service.client.results(path.rpartition("/")[2]).snapshot
    assert (whole.totals["replicates"].shape, whole.covariance) == ((130, 40, 20), None)
    with pytest.raises(corrpower.InputError, match="bytes of decisions"):
        service.client.snapshot(whole.status.id, view="analysis")


def test_blocks_of_cells_add_up_to_the_same_snapshot(monkeypatch):
    document = spec(alpha=[0.05, 0.01], nulls="matched", tests=["pearson", "spearman"])
    at_once = corrpower.run(document).snapshot.model_dump()
    monkeypatch.setattr("corrpower.aggregator.collecting._BLOCK_BYTES", 25_000)
    assert corrpower.run(document).snapshot.model_dump() == at_once


def test_schemathesis_finds_no_server_error(service, http, tmp_path):
    # It finds ids in the list, where other tests leave studies that are made to take minutes.
    for left in service.client.list(100).studies:
        service.client.delete(left.id)
    service.client.submit(spec())
    # The spec's schema has thousands of boundary cases, which would be sent six times over to the
    # same reader. Here each goes once as JSON to be checked, and once as YAML to be submitted. As
    # an extension it would only meet an unknown id. The other phases get the whole schema.
    schema = http.get("/openapi.json").json()
    checked, submitted, extended = (
        schema["paths"][path]["post"]["requestBody"]["content"]
        for path in ("/check", "/studies", "/studies/{study_id}/extend")
    )
    del checked["application/yaml"], submitted["application/json"]
    extended.update({media: {"schema": {"type": "object"}} for media in extended})
    (tmp_path / "once.json").write_text(json.dumps(schema))

    def run(source, phases):
        command = [sys.executable, "-m", "schemathesis.cli", "run", source, f"--url={service.url}"]
        command += ["--checks=not_a_server_error", "--max-examples=8", "--seed=1", "--no-color"]
        command += ["--suppress-health-check=all", f"--phases={phases}"]
        command += [f"--header=Authorization: Bearer {service.token}"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    sources = ["once.json", f"{service.url}/openapi.json"]
    with ThreadPoolExecutor() as pool:
        for result in pool.map(run, sources, ["coverage", "examples,fuzzing,stateful"]):
            assert result.returncode == 0, result.stdout
            assert "passed" in result.stdout
    assert "Traceback" not in service.api.log.read_text()
