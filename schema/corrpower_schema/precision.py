"""When a row has replicates enough. That depends on its own counts at fixed looks, and on nothing
else, so it stops at the same replicate however the study ran."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from corrpower_schema.measures import Array, Totals, wilson

SUMS = ("rejections", "covered")
"""The counts whose shares are to be precise. `covered` is NaN for a test without an interval."""

_LOOKS = 10
# Stopping biases a rate by up to about 1 / replicates, so the first look waits for this many
# over the precision.
_FIRST_LOOK = 4


@dataclass(frozen=True)
class Precision:
    error: float
    """The standard error to reach."""

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Precision | None":
        return cls(error) if (error := settings.get("precision")) else None

    @cached_property
    def step(self) -> int:
        """The replicates from look to look: a part of what a rate of one half needs."""
        return math.ceil(round(max(0.25 / self.error**2 / _LOOKS, _FIRST_LOOK / self.error), 6))

    @cached_property
    def final_look(self) -> int:
        """By then any rate and any coverage have stopped."""
        return self.step * math.ceil((round(0.25 / self.error**2, 6) + 1) / self.step)

    def last_look(self, replicate: int) -> int:
        return min(replicate - replicate % self.step, self.final_look)

    def next_look(self, replicate: int) -> float:
        return self.last_look(replicate) + self.step if replicate < self.final_look else math.inf

    def needed(self, totals: Totals) -> Array:
        """The replicates that the least favourable shares in their 95% intervals would need."""
        counts = (totals.get(name, np.nan) for name in SUMS)
        with np.errstate(invalid="ignore", divide="ignore"):
            shares = (np.clip(0.5, *wilson(own, totals["replicates"])) for own in counts)
            rate, coverage = (np.round(p * (1 - p) / self.error**2, 6) for p in shares)
        # The standard error of a coverage divides by one replicate less.
        return np.where(totals["replicates"] > 0, np.fmax(rate, coverage + 1), np.inf)

    def reached(self, totals: Totals) -> Array:
        return np.asarray(self.needed(totals) <= totals["replicates"])

    def stopped(self, totals: Totals, null_holds: Array) -> Array:
        """A size is judged against alpha, which takes every replicate that it can get."""
        return np.asarray(
            self.reached(totals) & (totals["replicates"] % self.step == 0) & ~null_holds
        )
