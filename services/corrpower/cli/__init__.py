"""The `corrpower` command. Commands import what they need when they run, so help is quick."""

import atexit
import gc
import io
import os
import sys

import typer

from corrpower.cli import conclude, manage, own_data, processes, simulate, solve
from corrpower_schema.errors import CorrpowerError, InputError

app = typer.Typer(
    help="Power and type I error of tests of association, by simulation.\n\n"
    "Start with: corrpower solve --r 0.3, or corrpower run quickstart",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (simulate, solve, own_data, conclude, manage, processes):
    app.add_typer(group.commands)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"corrpower {version('corrpower')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, help="Show the version."
    ),
) -> None:
    pass


def main() -> None:
    # Workers already fill the cores, and an idle BLAS thread spins.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage; collecting among them takes a fifth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="corrpower")
    except (CorrpowerError, OSError) as error:
        for line in str(error).splitlines():
            print(f"error: {line}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
