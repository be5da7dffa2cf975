"""Commands that work on stored studies: the service's if CORRPOWER_URL is set, else local ones."""

from typing import TYPE_CHECKING, Annotated

import typer

from corrpower.cli.common import Spec, StudyId, Workers, connect, interruptible, say

if TYPE_CHECKING:
    from corrpower.operations.protocol import Operations
    from corrpower_schema.status import StudyStatus

commands = typer.Typer()

Wait = Annotated[bool, typer.Option("--wait", help="Show progress until the service has finished.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@commands.command()
def submit(
    spec: Spec,
    wait: Wait = False,
    idempotency_key: Annotated[str | None, typer.Option(help="One key makes one study.")] = None,
) -> None:
    """Send a study to the service, or compute it here if there is none. Prints its id."""
    with connect() as studies:
        status = studies.submit(spec, idempotency_key)
        print(status.id, flush=True)
        _see_through(studies, status, wait)


@commands.command("list")
def list_studies(
    limit: Annotated[int, typer.Option(min=1, max=100)] = 20,
    offset: Annotated[int, typer.Option(min=0, max=10**9)] = 0,
    as_json: AsJson = False,
) -> None:
    """List studies, newest first."""
    from corrpower.presentation.pivot import Table
    from corrpower.presentation.text import to_text

    with connect() as studies:
        page = studies.list(limit, offset)
    header = ("id", "created", "state", "progress", "name")
    rows = [
        (s.id, f"{s.created_at.astimezone():%Y-%m-%d %H:%M}", s.state, s.percent, s.name)
        for s in page.studies
    ]
    print(page.model_dump_json() if as_json else to_text([Table("", header, rows)]))
    if page.total > offset + limit:
        say(f"{page.total - offset - limit:,} more: add --offset {offset + limit}")


@commands.command()
def status(study_id: StudyId, as_json: AsJson = False) -> None:
    """Show a study's progress, ETA and errors."""
    with connect() as studies:
        found = studies.status(study_id)
    print(found.model_dump_json() if as_json else _describe(found))


@commands.command()
def cancel(study_id: StudyId) -> None:
    """Stop a study. What has been counted stays."""
    with connect() as studies:
        print(_describe(studies.cancel(study_id)))


@commands.command()
def retry(study_id: StudyId, wait: Wait = False, workers: Workers = None) -> None:
    """Take up a failed, cancelled or interrupted study again."""
    with connect(workers) as studies:
        _see_through(studies, studies.retry(study_id), wait)
        print(_describe(studies.status(study_id)))


@commands.command()
def extend(study_id: StudyId, spec: Spec, wait: Wait = False, workers: Workers = None) -> None:
    """Add replicates, sizes, scenarios, tests or alphas to a study.

    SPEC may hold just the keys to add to. Only what is missing is computed.
    """
    with connect(workers) as studies:
        _see_through(studies, studies.extend(study_id, spec), wait)
        print(_describe(studies.status(study_id)))


@commands.command()
def delete(study_id: StudyId) -> None:
    """Delete a study and its results for good."""
    with connect() as studies:
        studies.delete(study_id)
    say(f"Deleted study {study_id}.")


def _see_through(studies: "Operations", status: "StudyStatus", wait: bool) -> None:
    from corrpower.presentation.progress_bar import watching

    farewell = f"Stopped. Finished chunks are saved; `corrpower retry {status.id}` goes on."
    with interruptible(farewell), watching(True) as watch:
        status = (studies.wait if wait else studies.attend)(status.id, watch)
    for warning in status.warnings:
        say(f"warning: {warning}")
    if status.finished:
        status.raise_unless_done()
        say(f"Done. `corrpower table {status.id}` prints the results.")


def _describe(status: "StudyStatus") -> str:
    from corrpower.presentation.progress_bar import duration

    chunks = ", ".join(f"{count:,} {state}" for state, count in status.chunks if count)
    eta = f", ETA {duration(status.eta_seconds)}" if status.eta_seconds else ""
    return "\n".join(
        [
            f"{status.id} ({status.name}): {status.state}, {status.percent}{eta}",
            f"chunks: {chunks}",
            f"CPU time: {duration(status.cpu_seconds)}",
            *(f"warning: {warning}" for warning in status.warnings),
            *(f"failed: {error}" for error in status.errors),
        ]
    )
