"""Performance measures. Each reduces a test's outcomes to sums that add across chunks, and turns
the totals into columns. The database stores any sums by name, so a new measure needs no column."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from corrpower_schema.truth import Truth

Array = NDArray[Any]
Totals = Mapping[str, Array]
"""`replicates`, and each sum over the finished chunks: NaN where no chunk has stored it."""

Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Outcomes:
    """What one test at one alpha gave for each replicate of a chunk."""

    truth: Truth
    rejected: Array
    estimate: Array
    """The statistic; NaN where the test is undefined."""
    estimate_range: tuple[float, float] | None
    opposed: Array
    """Whether the sign is the opposite of the true direction."""
    p_value: Array | None = None
    limits: Array | None = None
    """[2, replicate]: of its interval; NaN where that is undefined."""
    max_width: float | None = None


class Measure(ABC):
    sums: ClassVar[tuple[str, ...]]
    """The names of the numbers that `tally` gives."""
    facts: ClassVar[tuple[str, ...]] = ()
    """Columns that it brings along from the study's design."""

    @abstractmethod
    def tally(self, outcomes: Outcomes) -> dict[str, Any]:
        """Numbers, and histograms as lists; nothing if the measure does not apply."""

    @abstractmethod
    def columns(self, totals: Totals) -> dict[str, Array]:
        """NaN, or masked, where there is no value."""

    def asked_for(self, spec: Mapping[str, Any]) -> bool:
        """Whether the rows of a study with this spec have the measure's columns."""
        return True


class Rejections(Measure):
    sums = ("rejections", "undefined")

    def tally(self, outcomes: Outcomes) -> dict[str, Any]:
        return {
            "rejections": int(np.count_nonzero(outcomes.rejected)),
            "undefined": int(np.count_nonzero(np.isnan(outcomes.estimate))),
        }

    def columns(self, totals: Totals) -> dict[str, Array]:
        counts = {name: np.nan_to_num(totals[name]).astype(np.int64) for name in self.sums}
        rate = totals["rejections"] / totals["replicates"]
        low, high = wilson(totals["rejections"], totals["replicates"])
        mcse = np.sqrt(rate * (1 - rate) / totals["replicates"])
        return counts | {"rate": rate, "mcse": mcse, "ci_low": low, "ci_high": high}


class WrongSign(Measure):
    sums = ("wrong_sign",)

    def tally(self, outcomes: Outcomes) -> dict[str, Any]:
        return {"wrong_sign": int(np.count_nonzero(outcomes.rejected & outcomes.opposed))}

    def columns(self, totals: Totals) -> dict[str, Array]:
        never_stored = np.isnan(totals["wrong_sign"]) & (totals["replicates"] > 0)
        counts = np.nan_to_num(totals["wrong_sign"]).astype(np.int64)
        return {"wrong_sign": np.ma.array(counts, mask=never_stored)}


class AdjustedRate(Measure):
    """The power at a size of alpha. It takes two cells, so the aggregator works it out."""

    sums = ("adjusted_rate", "adjusted_mcse")
    # Equal steps in ln(-ln p), from p = 1e-300 to 0.95; one step moves 0.05 by 7%.
    _EDGES = np.exp(-np.exp(np.linspace(6.54, -2.96, 381)))
    bins = len(_EDGES) + 1

    def tally(self, outcomes: Outcomes) -> dict[str, Any]:
        if outcomes.p_value is None:
            return {}
        counted = np.where(outcomes.opposed, 1, np.nan_to_num(outcomes.p_value, nan=1))
        return {
            "p_value": np.bincount(self._EDGES.searchsorted(counted), minlength=self.bins).tolist()
        }

    def columns(self, totals: Totals) -> dict[str, Array]:
        return {name: totals[name] for name in self.sums}

    def asked_for(self, spec: Mapping[str, Any]) -> bool:
        return spec.get("nulls") == "matched"


class Interval(Measure):
    """How the coefficient and its interval do, against the value in the target population."""

    facts = ("interval", "population_value")
    sums = ("intervals", "covered", "widths", "widths_2", "errors", "errors_2", "errors_4")

    def tally(self, outcomes: Outcomes) -> dict[str, Any]:
        if outcomes.limits is None or (value := outcomes.truth.value) is None:
            return {}
        (low, high), errors = outcomes.limits, outcomes.estimate - value
        widths, errors = (own[~np.isnan(own)] for own in (high - low, errors))
        squares = errors * errors
        covered = np.count_nonzero((low <= value) & (value <= high))
        powers = (widths, widths * widths, errors, squares, squares * squares)
        found = (len(widths), int(covered), *(float(own.sum()) for own in powers))
        return dict(zip(self.sums, found, strict=True))

    def columns(self, totals: Totals) -> dict[str, Array]:
        def mean(total: str, of_squares: str, count: Array) -> tuple[Array, Array]:
            average = totals[total] / count
            variance = np.maximum(totals[of_squares] / count - average**2, 0)
            return average, np.sqrt(variance / (count - 1))

        estimates, failed = (totals["replicates"] - totals[n] for n in ("undefined", "intervals"))
        mse, mse_error = mean("errors_2", "errors_4", estimates)
        found = {
            "bias": mean("errors", "errors_2", estimates),
            "rmse": (np.sqrt(mse), mse_error / (2 * np.sqrt(mse))),
            "coverage": mean("covered", "covered", totals["replicates"]),
            "width": mean("widths", "widths_2", totals["intervals"]),
        }
        pairs = (((name, value), (f"{name}_mcse", error)) for name, (value, error) in found.items())
        counts = np.ma.array(np.nan_to_num(failed).astype(np.int64), mask=np.isnan(failed))
        return dict(itertools.chain(*pairs)) | {"undefined_intervals": counts}

    def asked_for(self, spec: Mapping[str, Any]) -> bool:
        return any("interval" in test for test in spec["tests"])


class Assurance(Measure):
    """The share of data sets whose interval is narrow enough."""

    sums = ("narrow",)

    def tally(self, outcomes: Outcomes) -> dict[str, Any]:
        if outcomes.limits is None or outcomes.max_width is None:
            return {}
        low, high = outcomes.limits
        return {"narrow": int(np.count_nonzero(high - low <= outcomes.max_width))}

    def columns(self, totals: Totals) -> dict[str, Array]:
        share = totals["narrow"] / totals["replicates"]
        error = np.sqrt(share * (1 - share) / totals["replicates"])
        return {"assurance": share, "assurance_mcse": error}

    def asked_for(self, spec: Mapping[str, Any]) -> bool:
        return any("max_width" in test for test in spec["tests"])


class SamplingDistribution(Measure):
    """Of a bounded coefficient, over the replicates where it is defined."""

    sums = ("positive", "total", "total_squares")
    bins = 100

    def tally(self, outcomes: Outcomes) -> dict[str, Any]:
        if not outcomes.estimate_range:
            return {}
        values = outcomes.estimate[~np.isnan(outcomes.estimate)]
        low, high = outcomes.estimate_range
        counts = np.zeros(self.bins, np.int64)
        for part in np.array_split(values, 1 + len(values) // 2**15):  # to stay in the cache
            # The nudge keeps a value on a bin's edge, as ranks give, from falling by its rounding.
            bins = ((part - low) * (self.bins / (high - low)) + 1e-9).astype(np.int64)
            counts += np.bincount(bins.clip(0, self.bins - 1), minlength=self.bins)
        return {
            "positive": int(np.count_nonzero(values > 1e-12)),
            "total": float(values.sum()),
            "total_squares": float(np.square(values, out=values).sum()),
            "estimate": counts.tolist(),
        }

    def columns(self, totals: Totals) -> dict[str, Array]:
        count = np.nan_to_num(totals["replicates"] - totals["undefined"]).astype(np.int64)
        with np.errstate(invalid="ignore"):
            mean, positive = totals["total"] / count, totals["positive"] / count
        squares = np.maximum(totals["total_squares"] - count * mean**2, 0)
        sd = np.sqrt(squares / np.maximum(count - 1, 1))
        return {"count": count, "mean": mean, "sd": sd, "positive": positive}

    def asked_for(self, spec: Mapping[str, Any]) -> bool:
        return False  # it has a table of its own


ADJUSTED, DISTRIBUTION = AdjustedRate(), SamplingDistribution()
MEASURES: tuple[Measure, ...] = (
    Rejections(),
    WrongSign(),
    ADJUSTED,
    Interval(),
    Assurance(),
    DISTRIBUTION,
)


def row_measures(spec: Mapping[str, Any]) -> list[Measure]:
    return [measure for measure in MEASURES if measure.asked_for(spec)]


def row_columns(spec: Mapping[str, Any]) -> list[str]:
    """The columns that follow the factors in a study's rows."""
    nothing = {name: np.empty(0) for m in MEASURES for name in ("replicates", *m.sums)}
    rates, *others = ([*measure.facts, *measure.columns(nothing)] for measure in row_measures(spec))
    # Further measures come last, so that asking for one moves no other column.
    return [
        *("n", "test", "alpha", "kind", "replicates", "planned", *rates, "population_r", "cell"),
        *(name for names in others for name in names),
        *(("precision", "precise") if spec.get("precision") else ()),
    ]


def wilson(successes: Any, trials: Any, z: float = Z_95) -> tuple[Any, Any]:
    centre = (successes + z * z / 2) / (trials + z * z)
    radius = z * np.sqrt(successes * (1 - successes / trials) + z * z / 4) / (trials + z * z)
    return (
        np.where(successes == 0, 0.0, centre - radius),
        np.where(successes == trials, 1.0, centre + radius),
    )
