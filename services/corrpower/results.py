"""A study's table of rates."""

import csv
import io
import itertools
import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from corrpower.text_table import format_results

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, repr=False)
class Results:
    id: str
    rows: list[dict[str, Any]]
    """One for each cell, test and alpha."""

    @property
    def partial(self) -> bool:
        return any(row["replicates"] < row["planned"] for row in self.rows)

    @property
    def factors(self) -> list[str]:
        """The columns that describe a scenario."""
        return list(itertools.takewhile(lambda column: column != "n", self.rows[0]))

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        estimates = ["rate", "mcse", "ci_low", "ci_high", "population_r"]
        return pandas.DataFrame(self.rows).astype(dict.fromkeys(estimates, float))

    def to_json(self) -> str:
        return json.dumps(self.rows) + "\n"

    def to_csv(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(self.rows[0])
        writer.writerows(map(_inert, row.values()) for row in self.rows)
        return text.getvalue()

    def __repr__(self) -> str:
        return format_results(self)


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    starts_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if starts_formula else value
