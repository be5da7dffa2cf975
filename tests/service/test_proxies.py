"""Real nginx in front of the API, configured as the manual says, and proxies beside the client."""

import html
import os
import re
import socket
from pathlib import Path

import httpx
import pytest

import corrpower
from tests.support.programs import programs
from tests.support.servers import Process, eventually, free_port
from tests.support.service import CORRPOWER
from tests.support.specs import spec

TOKEN = "a-token"
MANUAL = (Path(__file__).parents[2] / "docs/service.md").read_text()


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("proxied"), free_port()
    settings = {"CORRPOWER_TOKEN": TOKEN, "CORRPOWER_DATABASE_URL": f"sqlite:///{folder}/db"}
    process = Process(
        [*CORRPOWER, "api", "--port", port], folder / "log", env=os.environ | settings
    )
    try:
        eventually(lambda: httpx.get(f"http://127.0.0.1:{port}/healthz"), ignoring=httpx.HTTPError)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()


@pytest.fixture(scope="module")
def site(api, tmp_path_factory):
    """The manual's location, and one with the `Host $host` that most guides give."""
    folder, port = tmp_path_factory.mktemp("nginx"), free_port()
    location = re.search(r"```nginx\n(.*?)```", MANUAL, re.S)[1]
    location = location.replace("http://127.0.0.1:8000", api)
    portless = location.replace("/corrpower", "/portless").replace("$http_host", "$host")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(
        "user root;" * (os.geteuid() == 0)  # its default group may not exist
        + f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ access_log off;"
        + "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
        + f"server {{ listen 127.0.0.1:{port}; {location} {portless} }} }}"
    )
    command = [programs("nginx") / "nginx", "-e", "stderr", "-c", folder / "nginx.conf"]
    process, url = Process(command, folder / "log"), f"http://127.0.0.1:{port}"
    try:
        eventually(lambda: httpx.get(f"{url}/corrpower/healthz"), 20, httpx.HTTPError)
        yield url
    finally:
        process.kill()


@pytest.mark.parametrize(
    ("prefix", "headers"), [("/corrpower", {}), ("/portless", {"Sec-Fetch-Site": "same-origin"})]
)
def test_a_browser_logs_in_and_every_link_stays_under_the_sub_path(site, prefix, headers):
    with corrpower.Client(site + prefix, TOKEN) as client:
        study_id = client.submit(spec()).id
    headers = headers | {"Origin": site}
    with httpx.Client(base_url=site, headers=headers, follow_redirects=True) as browser:
        form = browser.get(f"{prefix}/ui/studies")
        assert form.url.path == re.search('action="(.*?)"', form.text)[1] == f"{prefix}/login"
        home = browser.post(form.url, data={"token": TOKEN, "next": form.url.params["next"]})
        assert (home.url.path, study_id in home.text) == (f"{prefix}/ui/studies", True)
        assert [cookie.path for cookie in browser.cookies.jar] == [f"{prefix}/"]
        own = f"{prefix}/ui/studies/{study_id}"
        paths = [f"{prefix}/ui/editor", own, f"{own}/design", f"{own}/cancel"]
        pages = home.text + "".join(browser.get(path).text for path in paths)
        for link in set(re.findall('(?:href|src|data-follow)="(/.*?)"', pages)):
            assert browser.get(html.unescape(link)).status_code == 200, link
        cancelled = browser.post(re.search('action="(.*?/cancel)"', pages)[1])
        assert (cancelled.url.path, "cancelled" in cancelled.text) == (own, True)
        created = browser.post(f"{prefix}/studies", json=spec())
        assert browser.get(created.headers["Location"]).json()["id"] == created.json()["id"]
        assert f"'{prefix}/openapi.json'" in browser.get(f"{prefix}/docs").text


@pytest.mark.parametrize("prefix", ["/corrpower", "/portless"])
def test_a_page_on_another_port_is_still_refused(site, prefix):
    headers = {"Origin": "http://127.0.0.1:1", "Sec-Fetch-Site": "same-site"}
    refusal = httpx.post(f"{site}{prefix}/login", data={"token": TOKEN}, headers=headers)
    assert (refusal.status_code, "$http_host" in refusal.text) == (403, True)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_cookie_is_secure_if_the_browser_used_tls(site, scheme):
    origin = {"Origin": site.replace("http", scheme)}
    answer = httpx.post(f"{site}/corrpower/login", data={"token": TOKEN}, headers=origin)
    assert ("Secure" in answer.headers["Set-Cookie"]) == (scheme == "https")


@pytest.mark.parametrize(
    "prefix", ["//example.org", "/\\example.org", "https://example.org", "/.."]
)
def test_a_prefix_cannot_lead_to_another_site(api, prefix):
    assert httpx.get(api, headers={"X-Forwarded-Prefix": prefix}).headers["Location"] == "/login"


@pytest.mark.parametrize(("variable", "scheme"), [("http_proxy", "http"), ("all_proxy", "socks5")])
def test_the_client_reaches_its_own_machine_without_a_proxy(api, monkeypatch, variable, scheme):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with socket.socket() as proxy:  # bound but not listening, so it refuses whatever comes
        proxy.bind(("127.0.0.1", 0))
        monkeypatch.setenv(variable, f"{scheme}://127.0.0.1:{proxy.getsockname()[1]}")
        with corrpower.Client(api, TOKEN) as client:
            assert client.list().total >= 0
        corrpower.Client("https://corrpower.invalid").close()


def test_a_proxy_of_an_unknown_kind_is_named(monkeypatch):
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.setenv("all_proxy", "gopher://127.0.0.1:1")
    with pytest.raises(corrpower.InputError, match="ALL_PROXY"):
        corrpower.Client("https://corrpower.invalid")
