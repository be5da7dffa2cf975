"""A study's results, and everything that can be made from them."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from corrpower.aggregator.design import Where
from corrpower.aggregator.snapshot import Row, Snapshot, check_rows
from corrpower.presentation import exports, footnotes, pivot
from corrpower.presentation.text import to_text
from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import as_list, digest, match_name

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

    from corrpower.presentation.findings import Comparison
    from corrpower_worker.catalog import FullCatalog

Names = str | Sequence[str]
_TEXT_FORMATS = ("table", "csv", "json", "markdown", "latex", "html")
_P_VALUES_DRAWN = 1000


@dataclass(frozen=True, repr=False)
class Results:
    snapshot: Snapshot
    _pictured: dict[str, tuple[Any, Any] | None] = field(default_factory=dict, compare=False)
    """Samples for figures that were drawn while a run's functions were at hand."""

    @property
    def id(self) -> str:
        return self.snapshot.status.id

    @cached_property
    def rows(self) -> list[Row]:
        """One for each cell, test and alpha."""
        return self.snapshot.rows()

    @property
    def partial(self) -> bool:
        return self.snapshot.partial

    @property
    def factors(self) -> list[str]:
        return self.snapshot.factors

    @property
    def _credit(self) -> str:
        return f"Study: {self.snapshot.spec['name']}."

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        estimates = [k for k, v in self.snapshot.columns().items() if v.dtype.kind == "f"]
        return pandas.DataFrame(self.rows).astype(
            dict.fromkeys([*estimates, "population_r"], float)
        )

    def table(
        self,
        format: str = "table",
        *,
        rows: Names = (),
        columns: Names = (),
        where: Where | None = None,
        width: int | None = None,
    ) -> str:
        """As `table`, `csv`, `json`, `markdown`, `latex` or `html`.

        CSV has one line for each cell, test and alpha, unless `rows` or `columns` are chosen.
        """
        format = match_name(format, _TEXT_FORMATS, "format")
        chosen, down, across = self.snapshot.rows(where), as_list(rows), as_list(columns)
        if format == "json":
            return json.dumps(chosen) + "\n"
        if format == "csv" and not (down or across):
            return exports.to_csv(pivot.records_table(chosen))
        if format == "csv":
            placed = [name.strip().lower() for name in down + across]
            down = [name for name in ("kind", "alpha") if name not in placed] + down
            return exports.to_csv(
                *pivot.rate_tables(chosen, self.snapshot.dimensions, down, across, numbers=True)
            )
        arranged = pivot.rate_tables(chosen, self.snapshot.dimensions, down, across)
        notes = list(footnotes.notes(chosen))
        if format == "html":
            from corrpower.presentation.pages import render

            return render("tables.html", tables=arranged, notes=notes)
        if format == "table":
            return to_text(arranged, notes, width) + "\n"
        notes = [self._credit, *notes]
        return (exports.to_latex if format == "latex" else exports.to_markdown)(arranged, notes)

    def to_xlsx(
        self, *, rows: Names = (), columns: Names = (), where: Where | None = None
    ) -> bytes:
        chosen = self.snapshot.rows(where)
        exports.check_sheet(1 + len(chosen))
        arranged = pivot.rate_tables(
            chosen, self.snapshot.dimensions, as_list(rows), as_list(columns), numbers=True
        )
        return exports.to_xlsx(
            arranged, [self._credit, *footnotes.notes(chosen)], pivot.records_table(chosen)
        )

    def compare(
        self,
        baseline: str | None = None,
        *,
        alpha: float | None = None,
        max_loss: float | None = None,
    ) -> "Comparison":
        """Validity, differences in power and advice, against `pearson` or else the first test."""
        from corrpower.analysis.comparison import compare
        from corrpower.presentation.findings import Comparison

        return Comparison(**dict(compare(self.snapshot, baseline, alpha, max_loss)))

    def distributions(self) -> "pandas.DataFrame":
        """The sampling distribution of each bounded coefficient in each cell."""
        import pandas

        return pandas.DataFrame(self.snapshot.distribution_rows())

    def plot(
        self,
        figure: str = "power",
        *,
        where: Where | None = None,
        baseline: str | None = None,
        alpha: float | None = None,
        x: str | None = None,
    ) -> "Figure":
        """`power`, `type_i_error`, `coverage` or `width` over the factor `x`; or `trade_off`,
        `pairwise`, `scenarios`, `distributions` or `p_values`."""
        from corrpower.presentation.figures import Scene, draw

        comparison = self.compare(baseline, alpha=alpha)
        scene = Scene.of(self.snapshot, comparison, self._sample, where)
        tests = [scene.grid.tests[t] for t in scene.tests]
        count = min(_P_VALUES_DRAWN, self.snapshot.spec["replicates"])

        def recompute(cell: int) -> Any:
            from corrpower.recomputing import p_values

            return p_values(self.snapshot.only({"cell": cell, "test": tests}), count)

        return draw(figure, scene, x, recompute, count)

    def replicate_rows(self, cell: int, first: int | None = None) -> list[Row]:
        """Each replicate's statistic, p-value, decision and interval, computed again here."""
        from corrpower.recomputing import replicate_rows

        return replicate_rows(self.snapshot.only({"cell": [cell]}), first)

    def replicates(self, cell: int, first: int | None = None) -> "pandas.DataFrame":
        """As `replicate_rows`."""
        import pandas

        table = pandas.DataFrame(self.replicate_rows(cell, first))
        numbers = ["statistic", "p_value", "ci_low", "ci_high", "population_value"]
        return table.astype(dict.fromkeys(numbers, float))

    def _with_pictures(self, own: "FullCatalog") -> "Results":
        entries = (entry for entry in self.snapshot.entries.values() if "function" in entry)
        return replace(self, _pictured={digest(e): self._sample(e, own) for e in entries})

    def _sample(
        self, entry: dict[str, Any], own: "FullCatalog | None" = None
    ) -> tuple[Any, Any] | None:
        from corrpower.presentation.figures.scene import SAMPLE_SIZE
        from corrpower_worker.catalog import catalog

        if picture := self._pictured.get(digest(entry)):
            return picture
        try:
            scenario = (own or catalog()).scenario(entry)
            n = max(SAMPLE_SIZE, scenario.min_n)
            x, y = scenario.replicates(self.snapshot.spec["seed"], n, 0, 1)
        except InputError:  # a plug-in that is not installed here
            return None
        return x[0], y[0]

    def report(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        baseline: str | None = None,
        alpha: float | None = None,
    ) -> str:
        """One self-contained HTML page, which is also written to `path` if that is given."""
        from corrpower.presentation.report import build_report
        from corrpower_worker.functions.gathering import describing

        check_rows(self.snapshot.totals["replicates"].size, "report")
        comparison = self.compare(baseline, alpha=alpha)
        alphas = [other for other in self.snapshot.alphas if other != comparison.alpha]
        others = [self.compare(baseline, alpha=other) for other in alphas]
        known = describing([t.entry for t in self.snapshot.tests], self.snapshot.spec["scenarios"])
        page = build_report(self.snapshot, [comparison, *others], known, self._sample)
        if path is not None:
            Path(path).write_text(page, encoding="utf-8")
        return page

    def __repr__(self) -> str:
        return self.table().rstrip("\n")

    def _repr_html_(self) -> str:
        return self.table("html")
