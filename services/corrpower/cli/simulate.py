"""Commands that work on a spec."""

from pathlib import Path
from typing import Annotated, Any

import typer

from corrpower.cli.common import (
    OptionalSpec,
    Output,
    Precision,
    Replicates,
    Seed,
    Spec,
    TableFormat,
    Workers,
    connect,
    emit,
    file_option,
    interruptible,
    print_results,
    say,
    settings,
    table_format,
)
from corrpower.cli.fileless import ShowSpec, print_spec, with_spec_options

commands = typer.Typer()


@commands.command()
@with_spec_options
def run(
    spec: OptionalSpec = None,
    *,
    options: dict[str, Any],
    replicates: Replicates = None,
    precision: Precision = None,
    seed: Seed = None,
    workers: Workers = None,
    format: TableFormat = None,
    output: Output = None,
    report: Annotated[Path | None, file_option(help="Also write an HTML report.")] = None,
    show_spec: ShowSpec = False,
) -> None:
    """Run a study here and print its tables, as in: run --r 0.3 --n 50,100

    The same spec again resumes.
    """
    from corrpower.aggregator.snapshot import DETAILS
    from corrpower.inputs.brief import briefed
    from corrpower.operations.local import Studies

    chosen_format = table_format(format, output)
    brief = briefed(spec, options, replicates=replicates, precision=precision, seed=seed)
    with brief as (source, overrides), Studies(settings(), workers) as studies:
        if show_spec:
            return print_spec(source, overrides)
        study, status = studies.resume(source, **overrides)
        size = f"{len(study.cells):,} cells, {len(study.tests)} tests"
        earlier = f"; {status.percent} was already done" if status.progress else ""
        say(f"Study {status.id} ({status.name}): {size}{earlier}.")
        with interruptible("Stopped. Finished chunks are saved; the same command resumes."):
            results = studies.finish(study, status, True, DETAILS if report else ())
    print_results(results, chosen_format, output)
    if report:
        emit(results.report(), report)
    return None


@commands.command()
def check(
    spec: Spec,
    replicates: Replicates = None,
    precision: Precision = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Estimate roughly, without timing.")
    ] = False,
) -> None:
    """Validate a spec, and estimate its CPU time by timing a few replicates."""
    from corrpower.presentation.progress_bar import duration

    with connect() as studies:
        found = studies.check(spec, replicates=replicates, precision=precision, quick=quick)
    if found.cpu_seconds is None:
        print(f"{found.name} is valid for `solve`. To run it, add `n`.")
        print(f"scenarios:   {found.scenarios:,}\ntests:       {', '.join(found.tests)}")
        return
    print(f"{found.name} is valid.")
    print(f"cells:       {found.cells:,}")
    print(f"tests:       {', '.join(found.tests)}")
    at_most = "at most " * ("precision" in found.spec)
    print(f"replicates:  {at_most}{found.replicates:,} a cell, in {found.chunks:,} chunks in all")
    print(f"CPU time:    {at_most * quick}about {duration(found.cpu_seconds)}")


@commands.command()
def tests() -> None:
    """List the tests, with their options and sample sizes."""
    from corrpower.presentation.pivot import Table
    from corrpower.presentation.text import to_text
    from corrpower_worker.catalog import catalog

    rows = []
    for name, kind in catalog().tests.items():
        test = catalog().typical(name)
        sizes = f"{test.min_n} to {test.max_n(settings()):,}"
        summary = (kind.__doc__ or "").partition("\n")[0]
        rows.append((name, sizes, ", ".join(kind.model_fields), summary))
    print(to_text([Table("", ("test", "n", "options", "what it is"), rows)]))


@commands.command()
def schema() -> None:
    """Print the study format as a JSON Schema, for editors."""
    import json

    from corrpower_schema.spec.json_schema import spec_schema
    from corrpower_worker.catalog import catalog

    print(json.dumps(spec_schema(catalog()), indent=2))
