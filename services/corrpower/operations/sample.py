"""One replicate's data set and full p-values, so that anyone can check them elsewhere."""

from typing import Any

from pydantic import BaseModel


class SampleResult(BaseModel):
    test: str
    statistic: float | None
    """None where the test is undefined."""
    p_value: float | None
    interval: tuple[float, float] | None = None


class Sample(BaseModel):
    cell: int
    replicate: int
    alpha: float
    """The intervals have the level 1 - alpha."""
    scenario: dict[str, Any]
    x: list[float]
    y: list[float]
    covariates: list[list[float]] = []
    """As measured; each is as long as x."""
    outcomes: list[SampleResult]

    def to_csv(self) -> str:
        """The outcomes come first, as comments, which R's and pandas's readers can skip."""
        lines = [f"# cell {self.cell}; replicate {self.replicate}; n = {len(self.x)}"]
        for outcome in self.outcomes:
            # Without commas, so that a spreadsheet keeps a label inside the comment's own cell.
            label = outcome.test.replace(",", "").replace(";", "")
            found = f"statistic = {outcome.statistic}  p = {outcome.p_value}"
            if outcome.interval:
                low, high = outcome.interval
                found += f"  {100 * (1 - self.alpha):g}% interval = {low} to {high}"
            lines.append(f"# {label}: {'undefined' if outcome.p_value is None else found}")
        lines.append(",".join(["x", "y", *(f"c{k + 1}" for k in range(len(self.covariates)))]))
        rows = zip(self.x, self.y, *self.covariates, strict=True)
        return "\n".join([*lines, *(",".join(map(repr, row)) for row in rows)]) + "\n"
