"""A study's results, and everything that can be made from them."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from corrpower.analysis.data import Row, StudyData, factor_names, is_partial
from corrpower.presentation import exports, tables
from corrpower.presentation.tables import Where
from corrpower.presentation.text import to_text
from corrpower_schema.fields import as_list, match_name

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

    from corrpower.analysis.comparison import Comparison

Names = str | Sequence[str]
FORMATS = ("table", "csv", "json", "markdown", "latex", "html", "xlsx")


@dataclass(frozen=True, repr=False)
class Results:
    id: str
    rows: list[Row]
    """One for each cell, test and alpha."""
    fetch_data: Callable[[], StudyData]

    @cached_property
    def data(self) -> StudyData:
        """Fetched when first needed, since a table of rates does not need it."""
        return self.fetch_data()

    @property
    def partial(self) -> bool:
        return is_partial(self.rows)

    @property
    def factors(self) -> list[str]:
        return factor_names(self.rows)

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        estimates = ["rate", "mcse", "ci_low", "ci_high", "population_r"]
        return pandas.DataFrame(self.rows).astype(dict.fromkeys(estimates, float))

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
        format = match_name(format, FORMATS[:-1], "format")
        chosen, down, across = tables.select(self.rows, where), as_list(rows), as_list(columns)
        if format == "json":
            return json.dumps(chosen) + "\n"
        if format == "csv" and not (down or across):
            return exports.to_csv(tables.records_table("", chosen))
        if format == "csv":
            placed = [name.strip().lower() for name in down + across]
            down = [name for name in ("kind", "alpha") if name not in placed] + down
            return exports.to_csv(*tables.pivot(chosen, down, across))
        arranged, notes = tables.pivot(chosen, down, across), list(tables.notes(chosen))
        if format == "html":
            from corrpower.presentation.pages import render

            return render("tables.html", tables=arranged, notes=notes)
        if format == "table":
            return to_text(arranged, notes, width) + "\n"
        return (exports.to_latex if format == "latex" else exports.to_markdown)(arranged, notes)

    def to_xlsx(
        self, *, rows: Names = (), columns: Names = (), where: Where | None = None
    ) -> bytes:
        chosen = tables.select(self.rows, where)
        arranged = tables.pivot(chosen, as_list(rows), as_list(columns))
        return exports.to_xlsx(
            arranged, list(tables.notes(chosen)), tables.records_table("", chosen)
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

        return compare(self.data, baseline, alpha, max_loss)

    def distributions(self) -> "pandas.DataFrame":
        """The sampling distribution of each bounded coefficient in each cell."""
        import pandas

        from corrpower.presentation.findings import distribution_rows

        return pandas.DataFrame(distribution_rows(self.data))

    def plot(
        self,
        figure: str = "power",
        *,
        where: Where | None = None,
        baseline: str | None = None,
        alpha: float | None = None,
    ) -> "Figure":
        """`power`, `type_i_error`, `trade_off`, `pairwise`, `scenarios` or `distributions`."""
        from corrpower.presentation.figures import Figures

        return Figures(self.data, self.compare(baseline, alpha=alpha), where).named(figure)

    def report(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        baseline: str | None = None,
        alpha: float | None = None,
    ) -> str:
        """One self-contained HTML page, which is also written to `path` if that is given."""
        from corrpower.presentation.report import build_report

        page = build_report(self.data, self.compare(baseline, alpha=alpha))
        if path is not None:
            Path(path).write_text(page, encoding="utf-8")
        return page

    def __repr__(self) -> str:
        return self.table().rstrip("\n")

    def _repr_html_(self) -> str:
        return self.table("html")
