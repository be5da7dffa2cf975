"""Commands for a researcher's own question: how many participants, and what their data show."""

import json
import math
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

_ADVISED = {"dcor": "primary", "pearson": "exploratory", "mi_kde": "exploratory"}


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

    from corrpower import solver
    from corrpower.client import Client

    client = Client() if settings().url else None
    with interruptible("Stopped."), Console(stderr=True).status("Searching") as spinner:
        found = solver.solve(
            spec,
            power,
            max_n=max_n,
            replicates=replicates,
            workers=workers,
            client=client,
            watch=lambda done, total: spinner.update(f"Searching: {done} of {total} found"),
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
    import numpy as np

    from corrpower.datafile import read_columns
    from corrpower.presentation import exports, tables, text
    from corrpower.single import run_test
    from corrpower_worker.catalog import catalog

    if x == y:
        raise InputError("--x and --y name the same column")
    chosen = _chosen_tests(tests or list(_ADVISED))
    data = np.array(read_columns(file, [x, y], decimal))
    complete = data[:, ~np.isnan(data).any(axis=0)]
    n, incomplete = complete.shape[1], data.shape[1] - complete.shape[1]
    say(f"{n:,} complete rows; {incomplete:,} incomplete rows left out.")
    rows: list[dict[str, Any]] = []
    for label, entry in chosen.items():
        if not tests and n > (largest := catalog().test(entry).max_n(settings())) and rows:
            say(f"{label} is left out: it takes up to {largest:,} rows.")
            continue
        options: dict[str, Any] = {"permutations": permutations, "seed": seed} | entry
        result = run_test(complete[0], complete[1], options.pop("name"), **options)
        found = [None if math.isnan(v) else v for v in (result.statistic, result.pvalue)]
        row = {"test": label, "n": n, "statistic": found[0], "p_value": found[1]}
        rows.append(row | ({} if tests else {"role": _ADVISED[label]}) | {"incomplete": incomplete})
    if format == "table":
        header = [name for name in rows[0] if name != "incomplete"]
        lines = [[f"{r[c]:.4g}" if isinstance(r[c], float) else r[c] for c in header] for r in rows]
        emit(text.to_text([tables.Table("", header, lines)]) + "\n")
    else:
        emit(
            json.dumps(rows) + "\n"
            if format == "json"
            else exports.to_csv(tables.records_table("", rows))
        )
    if any(row["p_value"] is None for row in rows):
        say("A test without a value is undefined here: a variable is constant, or nearly so.")
    if plot:
        from corrpower.presentation import canvas, figures

        emit(
            canvas.to_bytes(
                figures.data_figure(complete[0], complete[1], x, y), plot.suffix.lstrip(".")
            ),
            plot,
        )


def _chosen_tests(written: list[str]) -> dict[str, dict[str, Any]]:
    from corrpower_schema.document import read_document
    from corrpower_schema.study import label_tests
    from corrpower_worker.catalog import catalog

    try:
        entries = read_document(f"[{', '.join(written)}]".encode(), settings().max_spec_bytes).data
        if not entries:
            raise InputError("name at least one test")
        labelled = label_tests([(catalog().test(entry), None) for entry in entries])
    except InputError as error:
        raise error.within("--tests") from None
    return {test.label: test.test.entry() for test in labelled}
