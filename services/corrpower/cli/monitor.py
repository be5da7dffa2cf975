"""Flower, which shows workers and tasks."""

from corrpower_schema.errors import InputError
from corrpower_schema.settings import Settings
from corrpower_worker.execution.broker import celery_app


def run_flower(settings: Settings, host: str, port: int) -> None:
    if not settings.token:
        raise InputError("set it, because it is Flower's password", "CORRPOWER_TOKEN")
    from flower.options import options
    from flower.urls import handlers

    # Flower serves it without asking for the password.
    handlers.remove(next(h for h in handlers if isinstance(h, tuple) and h[0] == "/metrics"))

    # Set directly: as an argument it would be split at commas.
    options.basic_auth = [f"corrpower:{settings.token.get_secret_value()}"]
    arguments = [f"--address={host}", f"--port={port}", "--read_only", "--max_tasks=10000"]
    arguments.append("--tasks_columns=uuid,args,state,exception,received,runtime,worker")
    celery_app(settings).start(["flower", *arguments, "--purge_offline_workers=3600"])
