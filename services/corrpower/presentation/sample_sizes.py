"""The answer of `solve`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from corrpower.aggregator.snapshot import Row
from corrpower.presentation import exports
from corrpower.presentation.pivot import Table, records_table
from corrpower.presentation.text import to_text

if TYPE_CHECKING:
    import pandas

_SIZES = ["n", "n_low", "n_high"]


@dataclass(frozen=True, repr=False)
class SampleSizes:
    factors: list[str]
    rows: list[Row]

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.rows).astype(dict.fromkeys(_SIZES, "Int64"))

    def to_csv(self) -> str:
        return exports.to_csv(records_table("", self.rows))

    def __repr__(self) -> str:
        varying = [f for f in [*self.factors, "alpha"] if len({r[f] for r in self.rows}) > 1]
        header = [*varying, "test", *_SIZES, "power", "type_i_error"]
        title = f"Sample size for a power of {self.rows[0]['target']:g}"
        table = Table(
            title, header, [[row[c] for c in header] for row in self.rows], len(varying) + 1
        )
        return "\n\n".join([to_text([table]), *(row["sentence"] for row in self.rows)])
