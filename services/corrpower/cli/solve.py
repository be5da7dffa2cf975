"""The command that plans a study."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from corrpower.cli.common import (
    OptionalSpec,
    PlainFormat,
    Replicates,
    Seed,
    Workers,
    emit,
    emit_figure,
    emit_records,
    figure_option,
    file_option,
    interruptible,
    terminal_width,
)
from corrpower.cli.fileless import ShowSpec, print_spec, with_spec_options

commands = typer.Typer()


@commands.command()
@with_spec_options
def solve(
    spec: OptionalSpec = None,
    *,
    options: dict[str, Any],
    find: Annotated[
        Literal["n", "r"] | None,
        typer.Option("--for", help="What to find; default: n, or r for --n without --r or a spec."),
    ] = None,
    power: Annotated[float, typer.Option(help="The power to reach.")] = 0.8,
    width: Annotated[
        float | None, typer.Option(help="Plan for an interval's width instead.")
    ] = None,
    assurance: Annotated[float, typer.Option(help="The share of samples to meet --width.")] = 0.8,
    dropout: Annotated[float, typer.Option(help="The share of recruits that will be lost.")] = 0,
    comparisons: Annotated[int, typer.Option(help="Divide alpha among so many.")] = 1,
    max_n: Annotated[int | None, typer.Option(help="Give up beyond this sample size.")] = None,
    replicates: Replicates = None,
    seed: Seed = None,
    workers: Workers = None,
    format: PlainFormat = "table",
    report: Annotated[
        Path | None, file_option(help="Save it with its power curve, as HTML.")
    ] = None,
    plot: Annotated[Path | None, figure_option("the curve")] = None,
    show_spec: ShowSpec = False,
) -> None:
    """Find the sample size, or the smallest correlation, as in: solve --r 0.3 --likert 5"""
    from corrpower.inputs.brief import briefed, unknown_of
    from corrpower.operations import entry_points

    if show_spec:
        unknown = find or unknown_of(spec, options)
        with briefed(spec, options, unknown, replicates=replicates, seed=seed) as brief:
            return print_spec(*brief)
    with interruptible("Stopped."):
        found = entry_points.solve(
            spec,
            power,
            find=find,
            width=width,
            assurance=assurance,
            dropout=dropout,
            comparisons=comparisons,
            max_n=max_n,
            replicates=replicates,
            seed=seed,
            workers=workers,
            **options,
        )
    if format == "table":
        emit(found.text(min(terminal_width() or 0, 100)) + "\n")
    else:
        emit_records(found.rows, format == "json")
    if report:
        emit(found.report(), report)
    if plot:
        emit_figure(found.plot(), plot)
    return None
