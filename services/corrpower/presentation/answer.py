"""The answer of `solve`."""

import os
import textwrap
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from corrpower.aggregator.snapshot import Row
from corrpower.analysis.naming import phrase
from corrpower.presentation import exports
from corrpower.presentation.pivot import Table, records_table
from corrpower.presentation.text import to_text
from corrpower.solving.goal import Goal, Solution
from corrpower_schema.errors import InputError

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Answer:
    goal: Goal
    factors: list[str]
    solutions: list[Solution]

    @cached_property
    def rows(self) -> list[Row]:
        """One for each scenario, test and alpha."""
        return [dict.fromkeys(self.factors) | solution.row for solution in self.solutions]

    @cached_property
    def _stubs(self) -> list[str]:
        """The columns that tell the rows apart."""
        given = [f for f in self.factors if self.goal.find == "n" or f not in ("r", "rho")]
        given = [f for f in given if f != "rho" or None in (row.get("r") for row in self.rows)]
        asked = [*given, *["n"] * (self.goal.find == "r"), "alpha"]
        return [*(name for name in asked if len({row[name] for row in self.rows}) > 1), "test"]

    @property
    def names(self) -> list[str]:
        return [
            phrase({name: row[name] for name in self._stubs}).replace("test ", "")
            for row in self.rows
        ]

    @property
    def table(self) -> Table:
        goal, unknown = self.goal, self.goal.find
        simulated = any(row["method"] == "simulation" for row in self.rows)
        shown = [
            *["population_r"] * (unknown == "n" and "r" not in self._stubs),
            unknown,
            *[f"{unknown}_low", f"{unknown}_high"] * simulated,
            *["recruit"] * bool(goal.dropout),
            *(["assurance", "coverage"] if goal.width else ["power", "type_i_error"]),
            "method",
        ]
        aim = f"a width of {goal.width:g}" if goal.width else f"a power of {goal.power:g}"
        title = f"{'Sample size' if unknown == 'n' else 'Smallest correlation'} for {aim}"
        header = [*self._stubs, *shown]
        return Table(
            title, header, [[row[c] for c in header] for row in self.rows], len(self._stubs)
        )

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        counts = dict.fromkeys(["n", "n_low", "n_high", "recruit"], "Int64")
        return pandas.DataFrame(self.rows).astype(counts)

    def to_csv(self) -> str:
        return exports.to_csv(records_table("", self.rows))

    def plot(self) -> "Figure":
        """The power curves."""
        from corrpower.presentation.figures.planning import curves_figure

        if not any(solution.curve for solution in self.solutions):
            raise InputError("there is no power curve to draw: the null hypothesis holds")
        return curves_figure(self.goal, self.solutions, self.names)

    def report(self, path: str | os.PathLike[str] | None = None) -> str:
        """The answer with its power curves as one HTML page, also written to `path` if given."""
        from corrpower.presentation.pages import render
        from corrpower.presentation.report import image_source

        drawn = any(solution.curve for solution in self.solutions)
        page = render(
            "answer.html", answer=self, curves=image_source(self.plot()) if drawn else None
        )
        if path is not None:
            Path(path).write_text(page, encoding="utf-8")
        return page

    def text(self, width: int | None = None) -> str:
        """Without a width a paragraph is one line, ready to be pasted."""
        several = len(self.rows) > 1
        leads = [
            f"{name}: " * several + solution.headline
            for name, solution in zip(self.names, self.solutions, strict=True)
            if not (several and solution.usable)
        ]
        sentences = [row["sentence"] for row in self.rows]
        paragraphs = [textwrap.fill(own, width) for own in sentences] if width else sentences
        return "\n\n".join(
            filter(None, ["\n".join(leads), to_text([self.table], width=width), *paragraphs])
        )

    def __repr__(self) -> str:
        return self.text()
