"""Commands that start the service's processes."""

import logging
from contextlib import closing
from typing import Annotated

import typer

from corrpower.cli.common import say, settings

commands = typer.Typer()

Host = Annotated[str, typer.Option(help="Any address but loopback needs CORRPOWER_TOKEN.")]
Port = Annotated[int, typer.Option(min=1, max=65535)]


def _log_to_stderr() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("corrpower").setLevel(logging.INFO)


@commands.command()
def api(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Serve the HTTP API."""
    from corrpower.api import serve

    _log_to_stderr()
    serve(settings(), host, port)


@commands.command()
def scheduler() -> None:
    """Feed the queue from the database."""
    from corrpower.scheduler import run_scheduler

    _log_to_stderr()
    run_scheduler(settings())


@commands.command()
def worker(
    concurrency: Annotated[int | None, typer.Option(min=1, help="Default: all cores.")] = None,
) -> None:
    """Compute chunks from the queue."""
    from corrpower_worker.celery_worker import run_worker
    from corrpower_worker.runner import usable_cores

    say("Loading the kernels; the first start compiles them, which takes about a minute.")
    run_worker(settings(), concurrency or usable_cores())


@commands.command()
def migrate() -> None:
    """Create or upgrade the database's tables."""
    import corrpower_migrations
    from corrpower_schema.database import Database

    with closing(Database(settings().database_url.get_secret_value())) as database:
        corrpower_migrations.migrate(database)
    say("The database is up to date.")
