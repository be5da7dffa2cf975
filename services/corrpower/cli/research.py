"""Commands for a researcher's own question: how many participants, and what their data show."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from corrpower.cli.common import (
    PlainFormat,
    Replicates,
    Spec,
    Workers,
    emit,
    file_option,
    interruptible,
    say,
    settings,
)
from corrpower_schema.errors import InputError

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


@commands.command("test")
def analyze(
    file: Annotated[Path, typer.Argument(help="A CSV, TSV, xlsx or SPSS (.sav) file.")],
    x: Annotated[str, typer.Option("--x", help="A column's name.")],
    y: Annotated[str, typer.Option("--y", help="A column's name.")],
    tests: Annotated[
        list[str] | None,
        typer.Option(help="As in a spec: kendall,hsic or '{name: pearson, alternative: less}'."),
    ] = None,
    permutations: Annotated[int, typer.Option(min=1)] = 9999,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    decimal: Annotated[
        str | None, typer.Option(help="The decimal mark, if it is ambiguous.")
    ] = None,
    plot: Annotated[
        Path | None, file_option(help="Save a scatter plot: .svg, .pdf or .png.")
    ] = None,
    format: PlainFormat = "table",
) -> None:
    """Test two columns of a data file for association.

    Without --tests: dcor, and for exploration pearson and mi_kde.
    """
    from corrpower.analysis import real_data
    from corrpower.presentation import exports, pivot, text

    options: dict[str, Any] = {"permutations": permutations, "seed": seed, "decimal": decimal}
    found = real_data.analyze(file, x, y, tests=tests and _entries(tests), **options)
    rows = found.rows
    say("\n".join(found.notes))
    if format == "table":
        header = [name for name in rows[0] if name != "incomplete"]
        lines = [[f"{r[c]:.4g}" if isinstance(r[c], float) else r[c] for c in header] for r in rows]
        emit(text.to_text([pivot.Table("", header, lines)]) + "\n")
    elif format == "json":
        emit(json.dumps(rows) + "\n")
    else:
        emit(exports.to_csv(pivot.records_table("", rows)))
    if plot:
        from corrpower.presentation import canvas, figures

        figure = figures.data_figure(found.x, found.y, x, y)
        emit(canvas.to_bytes(figure, plot.suffix.lstrip(".")), plot)


def _entries(written: list[str]) -> list[Any]:
    from corrpower_schema.spec.document import read_document

    try:
        entries = read_document(f"[{', '.join(written)}]".encode(), settings().max_spec_bytes).data
        if not entries:
            raise InputError("name at least one test")
    except InputError as error:
        raise error.within("--tests") from None
    return list(entries)
