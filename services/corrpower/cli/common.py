"""Arguments and output that several commands share."""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from corrpower_schema.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from corrpower.aggregator.snapshot import Row
    from corrpower.operations.protocol import Operations
    from corrpower.results import Results
    from corrpower_schema.settings import Settings

PARTIAL = "These results are partial: the study is unfinished."
_SUFFIXES = {".md": "markdown", ".tex": "latex"} | {
    f".{s}": s for s in ("csv", "json", "html", "xlsx")
}


def _writable(path: Path | None) -> Path | None:
    """Checked before the work, so that none is done in vain."""
    if path and not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    return path


def file_option(*names: str, help: str) -> object:
    return typer.Option(*names, help=help, dir_okay=False, callback=_writable)


def _drawable(path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".svg", ".pdf", ".png"):
        raise InputError(f"cannot draw {path}: name it .svg, .pdf or .png")
    return _writable(path)


def figure_option(what: str, *names: str) -> object:
    help = f"Save {what}: .svg, .pdf or .png."
    return typer.Option(*names, help=help, dir_okay=False, callback=_drawable)


Spec = Annotated[
    str,
    typer.Argument(metavar="SPEC", help="A YAML or JSON file, or quickstart, karch or tugran."),
]
OptionalSpec = Annotated[
    str | None,
    typer.Argument(metavar="[SPEC]", help="A YAML or JSON file or a preset; or give options."),
]
Seed = Annotated[int | None, typer.Option(min=0, help="Instead of the spec's seed.")]
StudyId = Annotated[str, typer.Argument(metavar="ID", help="From `corrpower list`.")]
Replicates = Annotated[int | None, typer.Option(min=1, help="Instead of the spec's number.")]
Precision = Annotated[
    float | None, typer.Option(help="Stop each power at this standard error, such as 0.005.")
]
Workers = Annotated[int | None, typer.Option(min=1, max=1024, help="Threads; default: all cores.")]
Output = Annotated[Path | None, file_option("--output", "-o", help="Write to this file.")]
PlainFormat = Annotated[Literal["table", "csv", "json"], typer.Option(case_sensitive=False)]
TableFormat = Annotated[
    Literal["table", "csv", "json", "markdown", "latex", "html", "xlsx"] | None,
    typer.Option(case_sensitive=False, help="Default: by the output file's ending, or table."),
]
Filters = Annotated[
    list[str] | None,
    typer.Option("--where", help="Keep some rows, as in n=10,20 or test=dcor. May be repeated."),
]


def say(message: str) -> None:
    print(message, file=sys.stderr)


def emit(content: str | bytes, output: Path | None = None) -> None:
    data = content.encode() if isinstance(content, str) else content
    if output:
        output.write_bytes(data)
        say(f"Wrote {output}.")
    else:
        sys.stdout.buffer.write(data)


def emit_records(records: "list[Row]", as_json: bool, output: Path | None = None) -> None:
    from corrpower.presentation import exports, pivot

    emit(
        json.dumps(records) + "\n" if as_json else exports.to_csv(pivot.records_table(records)),
        output,
    )


def emit_figure(figure: "Figure", output: Path) -> None:
    from corrpower.presentation.canvas import to_bytes

    emit(to_bytes(figure, output.suffix.lstrip(".")), output)


def terminal_width() -> int | None:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def settings() -> "Settings":
    from corrpower_schema.settings import Settings

    return Settings.from_environment()


def connect(workers: int | None = None) -> "Operations":
    from corrpower.operations import entry_points

    return entry_points.connect(workers=workers)


@contextmanager
def interruptible(farewell: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say(farewell)
        # A normal exit would wait for, or tear LLVM from under, a thread that is compiling.
        os._exit(130)


def table_format(format: str | None, output: Path | None) -> str:
    format = format or _SUFFIXES.get(output.suffix.lower() if output else "", "table")
    if format == "xlsx" and not output and sys.stdout.isatty():
        raise InputError("xlsx needs a file: add -o results.xlsx")
    return format


def print_results(
    results: "Results",
    format: str,
    output: Path | None,
    rows: str = "",
    columns: str = "",
) -> None:
    from corrpower.inputs.filters import read_names

    down, across = read_names(rows), read_names(columns)
    if format == "xlsx":
        emit(results.to_xlsx(rows=down, columns=across), output)
    else:
        width = None if output else terminal_width()
        emit(results.table(format, rows=down, columns=across, width=width), output)
    if results.partial and format in ("csv", "json"):
        say(PARTIAL)
