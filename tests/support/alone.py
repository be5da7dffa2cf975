"""`corrpower serve` on a database of its own."""

import os

import httpx

from corrpower.operations.client import Client
from tests.support.servers import Process, eventually, free_port
from tests.support.service import CORRPOWER, PLUGINS, interruptible


class Alone:
    def __init__(self, folder, **settings):
        self.port, self.token = free_port(), settings.get("token")
        self.url, self.database_url = f"http://127.0.0.1:{self.port}", f"sqlite:///{folder}/own.db"
        self.scratch = folder / "temporary"
        self.scratch.mkdir()
        settings["database_url"] = self.database_url
        own = {f"CORRPOWER_{k.upper()}": str(v) for k, v in settings.items()}
        self.process = Process(
            [*CORRPOWER, "serve", "--no-browser", "--port", self.port],
            folder / "serve.log",
            env=os.environ | PLUGINS | own | {"TMPDIR": str(self.scratch)},
            preexec_fn=interruptible,
        )
        self.client = Client(self.url, self.token)

    def __enter__(self):
        eventually(lambda: httpx.get(f"{self.url}/healthz").is_success, ignoring=httpx.HTTPError)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.client.__exit__()
