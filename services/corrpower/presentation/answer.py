"""The answer of `solve`."""

import os
import textwrap
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from corrpower.aggregator.snapshot import Row
from corrpower.analysis.naming import phrase, scenario_names, varying_factors
from corrpower.presentation import exports
from corrpower.presentation.pivot import Table, records_table
from corrpower.presentation.text import to_text
from corrpower.solving.goal import Goal, Solution
from corrpower_schema.errors import InputError
from corrpower_schema.spec.phrases import figure

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

_MOST_FACTOR_COLUMNS = 3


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
    def _keys(self) -> list[Row]:
        """What tells the rows apart. Labels, or many factors, make one column of names."""
        unknown = ("r", "rho") if self.goal.find == "r" else ()
        scenarios = [{f: row[f] for f in self.factors if f not in unknown} for row in self.rows]
        varying = varying_factors(scenarios)
        named = varying and ("label" in self.factors or len(varying) > _MOST_FACTOR_COLUMNS)
        asked = ["n", "alpha"] if unknown else ["alpha"]
        others = [*(key for key in asked if len({row[key] for row in self.rows}) > 1), "test"]
        return [
            ({"scenario": name} if named else {factor: row[factor] for factor in varying})
            | {key: row[key] for key in others}
            for name, row in zip(scenario_names(scenarios), self.rows, strict=True)
        ]

    @cached_property
    def names(self) -> list[str]:
        return list(map(phrase, self._keys))

    @property
    def _table(self) -> Table:
        goal, unknown = self.goal, self.goal.find
        simulated = any(row["method"] == "simulation" for row in self.rows)
        shown = [
            *["population_r"]
            * (unknown == "n" and any(key.get("r") is None for key in self._keys)),
            unknown,
            *[f"{unknown}_low", f"{unknown}_high"] * simulated,
            *["recruit"] * bool(goal.dropout),
            *(["assurance", "coverage"] if goal.width else ["power", "type_i_error"]),
            "method",
        ]
        aim = f"a width of {goal.width:g}" if goal.width else f"a power of {figure(goal.power)}"
        title = f"{'Sample size' if unknown == 'n' else 'Smallest correlation'} for {aim}"
        body = [
            [*key.values(), *(row[column] for column in shown)]
            for key, row in zip(self._keys, self.rows, strict=True)
        ]
        return Table(title, [*self._keys[0], *shown], body, len(self._keys[0]), goal.digits)

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        counts = dict.fromkeys(["n", "n_low", "n_high", "recruit"], "Int64")
        return pandas.DataFrame(self.rows).astype(counts)

    def to_csv(self) -> str:
        return exports.to_csv(records_table(self.rows))

    def plot(self) -> "Figure":
        """The power curves."""
        from corrpower.presentation.figures.solutions import curves_figure

        if not any(solution.curve for solution in self.solutions):
            raise InputError("there is no power curve to draw: the null hypothesis holds")
        return curves_figure(self.goal, self.solutions, self.names)

    def report(self, path: str | os.PathLike[str] | None = None) -> str:
        """The answer with its power curves as one HTML page, also written to `path` if given."""
        from corrpower.presentation.pages import render
        from corrpower.presentation.report import image_source

        drawn = any(solution.curve for solution in self.solutions)
        page = render(
            "answer.html",
            answer=self,
            summary=self._table,
            curves=image_source(self.plot()) if drawn else None,
        )
        if path is not None:
            Path(path).write_text(page, encoding="utf-8")
        return page

    def text(self, width: int | None = None) -> str:
        """Without a width a paragraph is one line, ready to be pasted."""
        table, paragraphs = to_text([self._table], width=width), [r["sentence"] for r in self.rows]
        if width:
            paragraphs = [textwrap.fill(paragraph, width) for paragraph in paragraphs]
        if len(self.rows) == 1:
            return "\n\n".join([self.solutions[0].headline, table, *paragraphs])
        answers = zip(self.names, self.solutions, paragraphs, strict=True)
        return "\n\n".join([table, *(f"{name}: {s.headline}\n{own}" for name, s, own in answers)])

    def __repr__(self) -> str:
        return self.text()
