"""Commands that work on a spec, on this machine."""

import sys
from typing import Annotated

import typer

from corrpower.cli.common import (
    Format,
    FormatOption,
    Replicates,
    Spec,
    Workers,
    compute_here,
    print_results,
    say,
    settings,
)

commands = typer.Typer()


@commands.command()
def run(
    spec: Spec,
    replicates: Replicates = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Instead of the spec's seed.")] = None,
    workers: Workers = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Run a study here and print its tables. The same spec again resumes."""
    from corrpower.studies import Studies, prepare

    study, plan = prepare(spec, settings(), replicates=replicates, seed=seed)
    with Studies(settings()) as studies:
        status = studies.find_or_create(study, plan)
        size = f"{len(study.cells):,} cells, {len(study.tests)} tests"
        earlier = f"; {status.percent} was already done" if status.progress else ""
        say(f"Study {status.id} ({status.name}): {size}{earlier}.")
        compute_here(studies, status.id, workers, "the same command")
        print_results(studies.results(status.id), format)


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
    from corrpower.text_table import align
    from corrpower_worker.catalog import catalog

    rows = [("test", "n", "options", "what it is")]
    for name, kind in catalog().tests.items():
        sizes = f"{kind().min_n} to {kind().max_n(settings()):,}"
        summary = (kind.__doc__ or "").partition("\n")[0]
        rows.append((name, sizes, ", ".join(kind.model_fields), summary))
    print(align(list(zip(*rows, strict=True))))


@commands.command()
def schema() -> None:
    """Print the study format as a JSON Schema, for editors."""
    import json

    from corrpower_schema.json_schema import spec_schema
    from corrpower_worker.catalog import catalog

    print(json.dumps(spec_schema(catalog()), indent=2))
