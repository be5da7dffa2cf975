"""The whole service as local processes."""

import os
import re
import secrets
import signal
import subprocess
import sys
from pathlib import Path

import httpx
from sqlalchemy import text

from corrpower.operations.client import Client
from corrpower_schema.store.database import Database
from tests.support.servers import Postgres, Process, Redis, eventually, free_port

CORRPOWER = [sys.executable, "-m", "corrpower"]
PLUGINS = {"PYTHONPATH": str(Path(__file__).parent / "plugins")}


def interruptible():
    """For `preexec_fn`: what a shell starts in the background ignores Ctrl-C."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def cli(*arguments, **environment):
    command = [*CORRPOWER, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


class Service:
    def __init__(self, folder, **settings):
        self.folder, self.processes = folder, []
        self.postgres, self.redis = Postgres(), Redis(folder)
        self.token, self.port = secrets.token_hex(12), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        settings |= {"database_url": self.postgres.new_database(), "broker_url": self.redis.url}
        settings |= {"token": self.token, "url": self.url}
        self.environment = {f"CORRPOWER_{k.upper()}": str(v) for k, v in settings.items()} | PLUGINS
        self.database = Database(settings["database_url"])
        self.client = Client(self.url, self.token)
        self.api = self.start("api", "--port", self.port)

    def start(self, *arguments, program=CORRPOWER, **environment):
        log = self.folder / f"{len(self.processes)}-{Path(arguments[0]).name}.log"
        environment = os.environ | self.environment | environment
        self.processes.append(Process([*program, *arguments], log, env=environment))
        return self.processes[-1]

    def start_worker(self, concurrency=1, **environment):
        return self.start("worker", "--concurrency", concurrency, **environment)

    def await_api(self):
        eventually(lambda: httpx.get(f"{self.url}/healthz").is_success, ignoring=httpx.HTTPError)

    def await_workers(self, *workers):
        """Until each has announced that it is ready since it last started."""

        def ready(worker):
            log = worker.log.read_text()
            assert worker.popen.poll() is None, log
            return re.search(rf"{worker.popen.pid}@\S+ ready", log)

        eventually(lambda: all(map(ready, workers)), seconds=300)

    @property
    def queue(self):
        """Its name, where all workers are alike."""
        rows = eventually(
            lambda: self.query("SELECT queue FROM chunks WHERE queue IS NOT NULL LIMIT 1")
        )
        return rows[0].queue

    def query(self, sql, **parameters):
        with self.database.read() as connection:
            return connection.execute(text(sql), parameters).all()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
        self.client.__exit__()
        self.database.close()
        self.redis.close()
        self.postgres.close()
