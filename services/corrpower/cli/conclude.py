"""Commands that show a stored study's results."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from corrpower.cli.common import (
    PARTIAL,
    Filters,
    Output,
    PlainFormat,
    StudyId,
    TableFormat,
    connect,
    emit,
    emit_figure,
    emit_records,
    figure_option,
    file_option,
    print_results,
    say,
    table_format,
    terminal_width,
)
from corrpower_schema.errors import InputError

commands = typer.Typer()

Baseline = Annotated[
    str | None, typer.Option(help="A test's label; default: pearson, or the first.")
]
Alpha = Annotated[float | None, typer.Option(help="Default: the study's first.")]


@commands.command()
def table(
    study_id: StudyId,
    format: TableFormat = None,
    rows: Annotated[str, typer.Option(help="What goes down, as in relationship,test.")] = "",
    columns: Annotated[str, typer.Option(help="What goes across; default: test.")] = "",
    where: Filters = None,
    output: Output = None,
) -> None:
    """Print or export a study's results, also while it runs."""
    from corrpower.inputs.filters import read_filters

    with connect() as studies:
        results = studies.results(study_id, read_filters(where or []), details=())
    print_results(results, table_format(format, output), output, rows, columns)


@commands.command()
def compare(
    study_id: StudyId,
    baseline: Baseline = None,
    alpha: Alpha = None,
    max_loss: Annotated[
        float | None, typer.Option(help="The most power to lose in any cell; default: 0.15.")
    ] = None,
    format: Annotated[Literal["table", "json"], typer.Option(case_sensitive=False)] = "table",
) -> None:
    """Say which tests are valid, and which to use."""
    from corrpower.presentation.findings import comparison_text

    with connect() as studies:
        found = studies.comparison(study_id, baseline, alpha, max_loss)
    emit(
        (found.model_dump_json() if format == "json" else comparison_text(found, terminal_width()))
        + "\n"
    )


@commands.command()
def distributions(study_id: StudyId, format: PlainFormat = "table") -> None:
    """Summarize the coefficients' sampling distributions. JSON holds the histograms too."""
    from corrpower.presentation import findings, text

    with connect() as studies:
        data = studies.distributions(study_id)
    if not (rows := data.distribution_rows()):
        raise InputError("the study has no results yet for a test with a bounded coefficient")
    if format == "table":
        emit(text.to_text(findings.distribution_tables(data), width=terminal_width()) + "\n")
    else:
        nested = () if format == "json" else ("range", "histogram")
        kept = [{k: v for k, v in row.items() if k not in nested} for row in rows]
        emit_records(kept, format == "json")
    if data.partial:
        say(PARTIAL)


@commands.command()
def report(
    study_id: StudyId,
    output: Annotated[Path, file_option("--output", "-o", help="The HTML file.")] = Path(
        "report.html"
    ),
    baseline: Baseline = None,
    alpha: Alpha = None,
) -> None:
    """Write a study's findings, figures, tables and methods as one HTML page."""
    with connect() as studies:
        emit(studies.for_report(study_id).report(baseline=baseline, alpha=alpha), output)


@commands.command()
def plot(
    study_id: StudyId,
    output: Annotated[Path, figure_option("the figure", "--output", "-o")],
    figure: Annotated[
        str,
        typer.Option(
            help="power, type_i_error, coverage, width, trade_off, pairwise, scenarios, "
            "distributions or p_values."
        ),
    ] = "power",
    x: Annotated[
        str | None, typer.Option("--x", help="The factor across; default: n, if that varies.")
    ] = None,
    where: Filters = None,
    baseline: Baseline = None,
    alpha: Alpha = None,
) -> None:
    """Save one of a study's figures."""
    from corrpower.inputs.filters import read_filters

    with connect() as studies:
        filters = read_filters(where or [])
        results = studies.for_figure(study_id, figure, filters, alpha)
        drawn = results.plot(figure, where=filters, baseline=baseline, x=x)
    emit_figure(drawn, output)


@commands.command()
def replicates(
    study_id: StudyId,
    cell: Annotated[int, typer.Option(help="From the `cell` column of the CSV results.")],
    first: Annotated[int | None, typer.Option(help="Only so many; default: all.")] = None,
    where: Filters = None,
    format: Annotated[
        Literal["csv", "json"] | None,
        typer.Option(case_sensitive=False, help="Default: by the output file's ending, or csv."),
    ] = None,
    output: Output = None,
) -> None:
    """Compute a cell's replicates again here, and print each one's statistic, p and interval."""
    from corrpower.inputs.filters import read_filters

    if (chosen := table_format(format, output)) not in ("table", "csv", "json"):
        raise InputError(f"replicates come as csv or json, not {chosen}")
    with connect() as studies:
        results = studies.results(study_id, read_filters(where or []), details=())
    emit_records(results.replicate_rows(cell, first), chosen == "json", output)


@commands.command()
def sample(
    study_id: StudyId,
    cell: Annotated[int, typer.Option(help="From the `cell` column of the CSV results.")] = 0,
    replicate: Annotated[int, typer.Option(help="Counted from 0.")] = 0,
    format: Annotated[Literal["csv", "json"], typer.Option(case_sensitive=False)] = "csv",
) -> None:
    """Print one replicate's data set and its full p-values."""
    with connect() as studies:
        drawn = studies.sample(study_id, cell, replicate)
    emit(drawn.model_dump_json() + "\n" if format == "json" else drawn.to_csv())
