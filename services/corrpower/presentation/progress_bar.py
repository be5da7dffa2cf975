"""Shows a study's progress on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from corrpower_schema.status import StudyStatus

Watcher = Callable[[StudyStatus], None]
Progress = bool | Watcher
"""Whether to show progress, or a function that is told of it."""

_SECONDS_BETWEEN_LINES = 15


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"


def outlook(status: StudyStatus) -> str:
    if status.finished:
        return status.state
    return "" if status.eta_seconds is None else f"ETA {duration(status.eta_seconds)}"


@contextmanager
def watching(progress: Progress) -> Iterator[Watcher]:
    """A bar on a terminal or in a notebook; elsewhere a line now and then."""
    if callable(progress) or not progress:
        yield progress or (lambda _: None)
        return
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    live = console.is_terminal or console.is_jupyter
    name, note = (TextColumn(f"{{task.fields[{f}]}}", markup=False) for f in ("name", "note"))
    columns = (name, BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), note)
    bar = Bar(*columns, console=console, transient=True, disable=not live)
    task, last_line = bar.add_task("", total=1, name="", note=""), time.monotonic()

    def watch(status: StudyStatus) -> None:
        nonlocal last_line
        remark = "; ".join(filter(None, [outlook(status), *status.warnings]))
        bar.update(task, completed=status.progress, name=status.name, note=remark)
        if not live and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            console.print(f"{status.name}: {status.percent} {remark}", soft_wrap=True)
            last_line = time.monotonic()

    if live:
        with bar:
            yield watch
    else:
        yield watch
