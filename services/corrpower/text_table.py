"""Results for reading in a terminal: type I error and power apart, tests as columns."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corrpower.results import Results

_TITLES = {"type_i_error": "Type I error", "power": "Power"}


def format_results(results: "Results", width: int | None = None) -> str:
    parts = []
    for alpha in dict.fromkeys(row["alpha"] for row in results.rows):
        for kind, title in _TITLES.items():
            if rows := [r for r in results.rows if (r["alpha"], r["kind"]) == (alpha, kind)]:
                parts.append(_section(f"{title} at alpha {alpha:g}", rows, results.factors, width))
    return "\n\n".join([*parts, "\n".join(_notes(results))])


def _section(title: str, rows: list[dict[str, Any]], factors: list[str], width: int | None) -> str:
    varying = [f for f in factors if len({row[f] for row in rows}) > 1] + ["n"]
    fixed = [
        f"{f}: {_level(rows[0][f])}" for f in factors if f not in varying and rows[0][f] is not None
    ]
    cells = list({row["cell"]: row for row in rows}.values())
    stubs = [[factor, *(_level(cell[factor]) for cell in cells)] for factor in varying]
    rates: dict[str, list[str]] = {}
    for row in rows:
        digits = 3 if row["alpha"] >= 0.01 else len(f"{1 / row['alpha']:.0f}") + 1
        text = "-" if row["rate"] is None else f"{row['rate']:.{digits}f}"
        rates.setdefault(row["test"], [row["test"]]).append(text)
    panels = (
        align(stubs[:-1], [stubs[-1], *p]) for p in _panels(stubs, list(rates.values()), width)
    )
    return f"{title} ({', '.join(fixed)})".removesuffix(" ()") + "\n\n" + "\n\n".join(panels)


def _level(value: object) -> str:
    return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def _panels(
    stubs: list[list[str]], columns: list[list[str]], width: int | None
) -> Iterator[list[list[str]]]:
    """Splits the columns so that no line wraps."""
    panel: list[list[str]] = []
    for column in columns:
        needed = sum(max(map(len, c)) + 2 for c in [*stubs, *panel, column]) - 2
        if panel and width and needed > width:
            yield panel
            panel = []
        panel.append(column)
    yield panel


def align(left: Sequence[Sequence[str]], right: Sequence[Sequence[str]] = ()) -> str:
    """Lays out columns, headings first: `left` flush left, then `right` flush right."""
    padded = []
    for column, pad in [*((c, str.ljust) for c in left), *((c, str.rjust) for c in right)]:
        size = max(map(len, column))
        padded.append([pad(text, size) for text in (column[0], "-" * size, *column[1:])])
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))


def _notes(results: "Results") -> Iterator[str]:
    rows = results.rows
    planned, done = rows[0]["planned"], [row["replicates"] for row in rows]
    if results.partial:
        yield f"PARTIAL: rates rest on {min(done):,} to {max(done):,} of {planned:,} replicates."
    else:
        yield f"Each rate rests on {planned:,} replicates."
    if any(done):
        yield f"Monte Carlo standard errors are at most {max(r['mcse'] or 0 for r in rows):.2g}."
    if undefined := {row["test"]: None for row in rows if row["undefined"]}:
        share = max(row["undefined"] / row["replicates"] for row in rows if row["undefined"])
        yield (
            f"Undefined in up to {share:.2%} of a cell's replicates, which count as not "
            f"rejected: {', '.join(undefined)}."
        )
