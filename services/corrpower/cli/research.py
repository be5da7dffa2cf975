"""Commands for a researcher's own question: how many participants."""

import json
from typing import Annotated

import typer

from corrpower.cli.common import (
    PlainFormat,
    Replicates,
    Spec,
    Workers,
    emit,
    interruptible,
)

commands = typer.Typer()


@commands.command()
def solve(
    spec: Spec,
    power: Annotated[float, typer.Option(help="The power to reach.")] = 0.8,
    max_n: Annotated[int, typer.Option(min=3, help="Give up beyond this sample size.")] = 2000,
    replicates: Replicates = None,
    workers: Workers = None,
    format: PlainFormat = "table",
) -> None:
    """Find the sample size for each scenario and test; on the service if CORRPOWER_URL is set."""
    from rich.console import Console

    from corrpower.operations import entry_points

    with interruptible("Stopped."), Console(stderr=True).status("Searching") as spinner:
        found = entry_points.solve(
            spec,
            power,
            max_n=max_n,
            replicates=replicates,
            workers=workers,
            progress=lambda done, total: spinner.update(f"Searching: {done} of {total} found"),
        )
    emit(
        found.to_csv()
        if format == "csv"
        else f"{json.dumps(found.rows) if format == 'json' else found}\n"
    )
