"""Tables for a terminal."""

from collections.abc import Iterator, Sequence

from corrpower.presentation.pivot import Table


def to_text(tables: Sequence[Table], notes: Sequence[str] = (), width: int | None = None) -> str:
    parts = [part for table in tables for part in (table.title, *_panels(table, width))]
    return "\n\n".join(filter(None, [*parts, "\n".join(notes)]))


def _panels(table: Table, width: int | None) -> Iterator[str]:
    """Splits the columns so that no line wraps."""
    columns = []
    texts = zip(table.header, *map(table.text, table.rows), strict=True)
    for (heading, *values), left in zip(texts, table.flush_left(), strict=True):
        size, pad = max(map(len, [heading, *values])), str.ljust if left else str.rjust
        columns.append([pad(text, size) for text in (heading, "-" * size, *values)])
    stubs, panel = columns[: table.stubs], list[list[str]]()
    for column in columns[table.stubs :]:
        if panel and width and sum(len(c[0]) + 2 for c in [*stubs, *panel, column]) - 2 > width:
            yield _lines(stubs + panel)
            panel = []
        panel.append(column)
    yield _lines(stubs + panel)


def _lines(columns: list[list[str]]) -> str:
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))
