"""The command that tests a researcher's own data."""

from pathlib import Path
from typing import Annotated, Any

import typer

from corrpower.cli.common import (
    PlainFormat,
    emit,
    emit_figure,
    emit_records,
    figure_option,
    say,
    settings,
)
from corrpower_schema.errors import InputError

commands = typer.Typer()


@commands.command("test")
def analyze(
    file: Annotated[Path, typer.Argument(help="A CSV, TSV, Excel, SPSS or Stata file.")],
    x: Annotated[list[str], typer.Option("--x", help="A column's name. May be repeated.")],
    y: Annotated[list[str], typer.Option("--y", help="A column's name. May be repeated.")],
    given: Annotated[
        list[str] | None,
        typer.Option(
            help="A column to control for; 'factor(site)' if its numbers are categories. "
            "May be repeated."
        ),
    ] = None,
    tests: Annotated[
        list[str] | None,
        typer.Option(help="As in a spec: kendall,hsic or '{name: pearson, alternative: less}'."),
    ] = None,
    permutations: Annotated[int, typer.Option(min=1)] = 9999,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    alpha: Annotated[float, typer.Option(help="Intervals have the level 1 - alpha.")] = 0.05,
    missing: Annotated[
        list[str] | None,
        typer.Option(help="A code such as -99, or '' if there are none. May be repeated."),
    ] = None,
    levels: Annotated[
        list[str] | None,
        typer.Option(
            help="'Never,Sometimes,Often' scores 1 to 3; None=0 one word. May be repeated."
        ),
    ] = None,
    sheet: Annotated[str | None, typer.Option(help="The name of a workbook's sheet.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Of the text, such as cp1251.")] = None,
    decimal: Annotated[
        str | None, typer.Option(help="The decimal mark, if it is ambiguous.")
    ] = None,
    plot: Annotated[Path | None, figure_option("a scatter plot")] = None,
    format: PlainFormat = "table",
) -> None:
    """Test each --x against each --y, with Holm's adjustment across the pairs.

    Without --tests: dcor, and for exploration pearson and mi_kde; or with --given, pearson.
    """
    from corrpower.inputs.values import Reading
    from corrpower.operations.analyzing import analyze_with

    if plot and len(x) * len(y) > 1:
        raise InputError("it shows one pair; give one --x and one --y", "--plot")
    if plot and given:
        raise InputError("a scatter plot does not control for covariates; omit --given", "--plot")
    said = {"missing": missing, "levels": levels, "sheet": sheet, "encoding": encoding}
    reading = Reading.parse(said | {"decimal": decimal})
    entries = tests and _entries(tests)
    found = analyze_with(file, x, y, reading, entries, permutations, seed, alpha, given or ())
    say("\n".join(found.notes))
    if format == "table":
        emit(found.text() + "\n")
    else:
        emit_records(found.rows, format == "json")
    if plot:
        emit_figure(found.plot(), plot)


def _entries(written: list[str]) -> list[Any]:
    from corrpower_schema.spec.document import read_document

    try:
        entries = read_document(f"[{', '.join(written)}]".encode(), settings().max_spec_bytes).data
        if not entries:
            raise InputError("name at least one test")
    except InputError as error:
        raise error.within("--tests") from None
    return list(entries)
