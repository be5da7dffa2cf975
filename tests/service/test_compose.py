"""docker-compose.yml without Docker: its own commands, environment and checks, as processes."""

import contextlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

import corrpower
from tests.support.programs import programs
from tests.support.servers import Postgres, Process, eventually, free_port
from tests.support.specs import counts, spec

ROOT = Path(__file__).parents[2]
ONE_SHOT = {"secrets", "migrate"}


@pytest.fixture(scope="module")
def services():
    command = [programs("compose") / "docker-compose", "config", "--format", "json"]
    return json.loads(subprocess.run(command, cwd=ROOT, check=True, capture_output=True).stdout)[
        "services"
    ]


def test_only_the_api_and_flower_are_published_and_only_on_loopback(services):
    published = {
        name: [p["host_ip"] for p in s["ports"]] for name, s in services.items() if "ports" in s
    }
    assert published == {"api": ["127.0.0.1"], "flower": ["127.0.0.1"]}


def test_services_restart_are_checked_and_are_not_root(services):
    assert "\nUSER corrpower\n" in (ROOT / "Dockerfile").read_text()
    for name, service in services.items():
        assert "build" in service or service["user"] == name
        assert "build" not in service or service["pull_policy"] == "build"
        if name not in ONE_SHOT:
            assert (service["restart"], "healthcheck" in service) == ("unless-stopped", True)


class LocalCompose:
    """Container paths, host names and ports become local ones; nothing else changes."""

    def __init__(self, services, folder):
        self.services, self.folder = services, folder
        self.ports = {port: free_port() for port in ("5432", "6379", "8000", "5555")}
        self.renames = {"/secrets": f"{folder}/secrets", "0.0.0.0": "127.0.0.1", "$$": "$"}
        self.renames |= {"postgres:": "127.0.0.1:", "redis:": "127.0.0.1:", **self.ports}

    def local(self, text):
        pattern = "|".join(map(re.escape, self.renames))
        return re.sub(pattern, lambda match: str(self.renames[match[0]]), text)

    def environment(self, name):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("CORRPOWER_")}
        own = {k: self.local(v) for k, v in self.services[name].get("environment", {}).items()}
        path = [Path(sys.executable).parent, programs("servers"), os.environ["PATH"]]
        return inherited | own | {"PATH": os.pathsep.join(map(str, path))}

    def command(self, name):
        return [self.local(part) for part in self.services[name]["command"]]

    def start(self, name, *more):
        command, log = [*self.command(name), *more], self.folder / f"{name}.log"
        return Process(command, log, env=self.environment(name), cwd=self.folder)

    def healthy(self, name):
        kind, *check = map(self.local, self.services[name]["healthcheck"]["test"])
        check = ["sh", "-c", *check] if kind == "CMD-SHELL" else check
        return not subprocess.run(check, env=self.environment(name), capture_output=True).returncode


def test_the_compose_commands_run_a_study_that_flower_shows(services, tmp_path):
    compose = LocalCompose(services, tmp_path)
    assert compose.start("secrets").popen.wait() == 0
    token = (tmp_path / "secrets/corrpower_token").read_text().strip()
    assert compose.start("secrets").popen.wait() == 0
    assert (tmp_path / "secrets/corrpower_token").read_text().strip() == token

    with contextlib.ExitStack() as stack:
        # What the PostgreSQL image's entry point does with its environment.
        environment = compose.environment("postgres")
        password = Path(environment["POSTGRES_PASSWORD_FILE"]).read_text().strip()
        postgres = Postgres(password, compose.ports["5432"], compose.command("postgres")[1:])
        stack.callback(postgres.close)
        postgres.new_database(environment["POSTGRES_USER"])
        listen = ["--bind", "127.0.0.1", "--port", compose.ports["6379"]]
        stack.callback(compose.start("redis", *listen).kill)
        assert compose.start("migrate").popen.wait() == 0
        assert not compose.healthy("worker")
        for name in ("flower", "api", "scheduler", "worker", "worker"):
            stack.callback(compose.start(name).kill)
        eventually(lambda: (tmp_path / "worker.log").read_text().count("ready.") == 2, 300)
        for name in services.keys() - ONE_SHOT:
            eventually(lambda name=name: compose.healthy(name))

        api, flower = (f"http://127.0.0.1:{compose.ports[port]}" for port in ("8000", "5555"))
        client = stack.enter_context(corrpower.Client(api, token))
        status = client.wait(client.submit(spec()).id)
        assert counts(client.results(status.id)) == counts(corrpower.run(spec()))

        login = ("corrpower", token)

        def shown():
            tasks = httpx.get(f"{flower}/api/tasks", auth=login).json().values()
            return {task["args"] for task in tasks if task["state"] == "SUCCESS"}

        expected = {f"study {status.id}, cell {cell}, replicates 0-299" for cell in range(4)}
        eventually(lambda: shown() == expected)
        assert len(httpx.get(f"{flower}/api/workers?status=1", auth=login).json()) == 2
        assert httpx.get(f"{flower}/api/tasks").status_code == 401
        assert httpx.post(f"{flower}/api/task/revoke/x", auth=login).status_code == 403
        assert httpx.get(f"{flower}/metrics").status_code in (401, 404)
        assert 'data-column="args"' in httpx.get(f"{flower}/tasks", auth=login).text

    logs = "".join(log.read_text() for log in tmp_path.glob("*.log"))
    for name in ("corrpower_token", "postgres_password", "redis_password"):
        assert (tmp_path / "secrets" / name).read_text().strip() not in logs
