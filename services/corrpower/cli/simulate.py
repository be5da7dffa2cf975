"""Commands that work on a spec, on this machine."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from corrpower.cli.common import (
    Output,
    Replicates,
    Spec,
    TableFormat,
    Workers,
    compute_here,
    emit,
    file_option,
    print_results,
    say,
    settings,
    table_format,
)

commands = typer.Typer()


@commands.command()
def run(
    spec: Spec,
    replicates: Replicates = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Instead of the spec's seed.")] = None,
    workers: Workers = None,
    format: TableFormat = None,
    output: Output = None,
    report: Annotated[Path | None, file_option(help="Also write an HTML report.")] = None,
) -> None:
    """Run a study here and print its tables. The same spec again resumes."""
    from corrpower.studies import Studies, prepare

    chosen_format = table_format(format, output)
    study, plan = prepare(spec, settings(), replicates=replicates, seed=seed)
    with Studies(settings()) as studies:
        status = studies.find_or_create(study, plan)
        size = f"{len(study.cells):,} cells, {len(study.tests)} tests"
        earlier = f"; {status.percent} was already done" if status.progress else ""
        say(f"Study {status.id} ({status.name}): {size}{earlier}.")
        compute_here(studies, status.id, workers, "the same command")
        print_results(results := studies.results(status.id), chosen_format, output)
    if report:
        emit(results.report(), report)


@commands.command()
def check(
    spec: Spec,
    replicates: Replicates = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Estimate roughly, without timing.")
    ] = False,
) -> None:
    """Validate a spec, and estimate its CPU time by timing a few replicates."""
    from corrpower.estimate import timed_estimate
    from corrpower.progress import duration
    from corrpower.studies import prepare

    study, plan = prepare(spec, settings(), replicates=replicates)
    print(f"{study.spec.name} is valid.")
    print(f"cells:       {len(study.cells):,}")
    print(f"tests:       {', '.join(test.label for test in study.tests)}")
    print(f"replicates:  {study.spec.replicates:,} a cell, in {plan.chunk_count:,} chunks in all")
    sys.stdout.flush()
    seconds = plan.seconds if quick else timed_estimate(study, plan)
    print(f"CPU time:    about {duration(seconds)}")


@commands.command()
def tests() -> None:
    """List the tests, with their options and sample sizes."""
    from corrpower.presentation.tables import Table
    from corrpower.presentation.text import to_text
    from corrpower_worker.catalog import catalog

    rows = []
    for name, kind in catalog().tests.items():
        sizes = f"{kind.typical().min_n} to {kind.typical().max_n(settings()):,}"
        summary = (kind.__doc__ or "").partition("\n")[0]
        rows.append((name, sizes, ", ".join(kind.model_fields), summary))
    print(to_text([Table("", ("test", "n", "options", "what it is"), rows)]))


@commands.command()
def schema() -> None:
    """Print the study format as a JSON Schema, for editors."""
    import json

    from corrpower_schema.json_schema import spec_schema
    from corrpower_worker.catalog import catalog

    print(json.dumps(spec_schema(catalog()), indent=2))
