"""Arguments and output that several commands share."""

import os
import shutil
import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from corrpower.client import Client
    from corrpower.results import Results
    from corrpower.studies import Studies
    from corrpower_schema.settings import Settings


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


Spec = Annotated[
    str,
    typer.Argument(metavar="SPEC", help="A YAML or JSON file, or quickstart, karch or tugran."),
]
StudyId = Annotated[str, typer.Argument(metavar="ID", help="From `corrpower list`.")]
FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False)]
Replicates = Annotated[int | None, typer.Option(min=1, help="Instead of the spec's number.")]
Workers = Annotated[int | None, typer.Option(min=1, max=1024, help="Threads; default: all cores.")]


def say(message: str) -> None:
    print(message, file=sys.stderr)


def settings() -> "Settings":
    from corrpower_schema.settings import Settings

    return Settings.from_environment()


def backend() -> "Client | Studies":
    """The service if CORRPOWER_URL is set, and otherwise the local database."""
    if settings().url:
        from corrpower.client import Client

        return Client()
    from corrpower.studies import Studies

    return Studies(settings())


def compute_here(studies: "Studies", study_id: str, workers: int | None, resume: str) -> None:
    from corrpower.local import compute
    from corrpower.progress import progress_display

    try:
        with progress_display() as watch:
            compute(studies, study_id, workers, watch).raise_unless_done()
    except KeyboardInterrupt:
        say(f"Stopped. Finished chunks are saved; {resume} resumes.")
        # A normal exit would wait for, or tear LLVM from under, a thread that is compiling.
        os._exit(130)


def print_results(results: "Results", format: Format) -> None:
    from corrpower.text_table import format_results

    if format is Format.TABLE:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
        print(format_results(results, width))
        return
    sys.stdout.buffer.write(
        (results.to_csv() if format is Format.CSV else results.to_json()).encode()
    )
    if results.partial:
        say("These results are partial: compare `replicates` with `planned`.")
