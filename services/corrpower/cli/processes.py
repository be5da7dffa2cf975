"""Commands that start the service's processes."""

import logging
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from corrpower.cli.common import interruptible, say, settings

commands = typer.Typer()

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=1, max=65535)]


def _log_to_stderr() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("corrpower").setLevel(logging.INFO)


@commands.command()
def serve(
    port: Port = 8000,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Open the web page, and compute here. It needs no other process."""
    from corrpower.web.desktop import serve_alone

    _log_to_stderr()
    with interruptible("Stopped. Unfinished studies go on at the next start."):
        serve_alone(settings(), port, browser, say)


@commands.command()
def api(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Serve the HTTP API. Beyond loopback it needs CORRPOWER_TOKEN."""
    from corrpower.web import server

    _log_to_stderr()
    server.serve(settings(), host, port)


@commands.command()
def scheduler() -> None:
    """Feed the queue from the database."""
    from corrpower.scheduler.feeding import run_scheduler

    _log_to_stderr()
    run_scheduler(settings())


@commands.command()
def worker(
    concurrency: Annotated[int | None, typer.Option(min=1, help="Default: all cores.")] = None,
) -> None:
    """Compute chunks from the queue."""
    from corrpower_worker.execution.celery_worker import run_worker
    from corrpower_worker.execution.runner import usable_cores

    say("Loading the kernels; the first start compiles them, which takes about a minute.")
    run_worker(concurrency or usable_cores())


@commands.command()
def flower(host: Host = "127.0.0.1", port: Port = 5555) -> None:
    """Serve Flower, read-only. Log in as corrpower, with CORRPOWER_TOKEN as the password."""
    from corrpower.cli.monitor import run_flower

    run_flower(settings(), host, port)


@commands.command(hidden=True)
def alive(role: Literal["worker", "scheduler"]) -> None:
    """Succeed if such a process on this host has a live heartbeat. For health checks."""
    from corrpower_schema.errors import CorrpowerError
    from corrpower_schema.store.database import Database
    from corrpower_schema.store.presence import alive_here

    with (
        closing(Database(settings().database_url.get_secret_value())) as db,
        db.read() as connection,
    ):
        if not alive_here(connection, role):
            raise CorrpowerError(f"no {role} on this host has a live heartbeat")


@commands.command(hidden=True)
def secrets(
    folder: Path,
    postgres: Annotated[str, typer.Option(help="host:port")],
    redis: Annotated[str, typer.Option(help="host:port")],
) -> None:
    """Generate the passwords and the token that docker-compose.yml needs, unless they exist."""
    from corrpower.cli.secret_files import write_secrets

    write_secrets(folder, postgres, redis)


@commands.command()
def migrate() -> None:
    """Create or upgrade the database's tables."""
    import corrpower_migrations
    from corrpower_schema.store.database import Database

    with closing(Database(settings().database_url.get_secret_value())) as database:
        corrpower_migrations.migrate(database)
    say("The database is up to date.")
