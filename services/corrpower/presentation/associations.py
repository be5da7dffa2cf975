"""The answer of `analyze`."""

from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from corrpower.aggregator.snapshot import Row
from corrpower.presentation import exports
from corrpower.presentation.pivot import Table, records_table
from corrpower.presentation.text import to_text
from corrpower_schema.errors import InputError

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

_SHOWN = ["x", "y", "test", "n", "statistic", "df", "ci_low", "ci_high", "interval", "p_value"]
_SHOWN += ["p_adjusted", "role"]
_IF_ANY = {"df", "ci_low", "ci_high", "interval"}
_FOR_SEVERAL_PAIRS = {"x", "y", "p_adjusted"}


@dataclass(frozen=True, repr=False, eq=False)
class Analysis:
    rows: list[Row]
    """One for each pair and test."""
    notes: list[str]
    """What was read, and what was left out."""
    values: dict[str, NDArray[np.float64]]
    """Each variable as it was read, with NaN for what is missing."""

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        numbers = dict.fromkeys(["statistic", "p_value", "p_adjusted", "ci_low", "ci_high"], float)
        return pandas.DataFrame(self.rows).astype(numbers)

    def to_csv(self) -> str:
        return exports.to_csv(records_table(self.rows))

    def table(self) -> str:
        one_pair = len({(row["x"], row["y"]) for row in self.rows}) == 1
        hidden = _FOR_SEVERAL_PAIRS if one_pair else set()
        hidden = hidden | {c for c in _IF_ANY if all(row[c] is None for row in self.rows)}
        header = [name for name in _SHOWN if name in self.rows[0] and name not in hidden]
        lines = [
            [f"{row[c]:.4g}" if isinstance(row[c], float) else row[c] for c in header]
            for row in self.rows
        ]
        return to_text([Table("", header, lines, header.index("n"))])

    def text(self) -> str:
        """The table, and each pair's results in APA style."""
        lines = [self.table().rstrip("\n")]
        for (x, y), rows in groupby(self.rows, itemgetter("x", "y")):
            if defined := [row for row in rows if row["apa"]]:
                lines += ["", f"{x} and {y}", *map(_sentence, defined)]
        return "\n".join(lines)

    def plot(self) -> "Figure":
        """A scatter plot, with categories jittered."""
        from corrpower.presentation.figures import data_figure

        if len(self.values) > 2:
            raise InputError("a plot shows one pair; give one x and one y, and no covariates")
        (x_name, x), (y_name, y) = self.values.items()
        complete = ~(np.isnan(x) | np.isnan(y))
        return data_figure(x[complete], y[complete], x_name, y_name)

    def __repr__(self) -> str:
        return "\n".join([*self.notes, "", self.text()])


def _sentence(row: Row) -> str:
    """The direction is the sample's: it is no claim about the population."""
    sentence = f"  {row['test']}: {row['apa']}."
    if way := {"positive": "higher", "negative": "lower"}.get(row["direction"]):
        given = f", given {row['given']}" if "given" in row else ""
        sentence += f" In this sample, higher {row['x']} goes with {way} {row['y']}{given}."
    return sentence
