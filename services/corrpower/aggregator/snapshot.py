"""A study's results at one moment. Rows, grids and comparisons are views of it."""

import base64
import io
import zlib
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from corrpower.aggregator.design import Design, Where, no_such_row
from corrpower_schema.errors import InputError
from corrpower_schema.measures import DISTRIBUTION, Array, Measure, row_columns, row_measures
from corrpower_schema.precision import Precision
from corrpower_schema.status import StudyStatus

Row = dict[str, Any]
Detail = Literal["pairing", "distributions"]
"""What a table of rates can do without."""
DETAILS: tuple[Detail, ...] = ("pairing", "distributions")
View = Literal["analysis", "report", "download"]
"""What a snapshot is for. One that would be too large for that is refused before it is read."""

_MAX_ROWS: dict[View, tuple[int, str]] = {
    "report": (50_000, "a report holds up to {:,} rates; use `table` and `plot` with a filter"),
    "download": (
        100_000,
        "a download holds up to {:,} rows; choose some with `where`, or get them all with "
        "`corrpower table ID -o FILE`",
    ),
}


def check_rows(rows: int, view: View | None) -> None:
    if view in _MAX_ROWS and rows > _MAX_ROWS[view][0]:
        most, message = _MAX_ROWS[view]
        raise InputError(message.format(most))


def _pack(array: Array) -> str:
    np.save(file := io.BytesIO(), array)
    return base64.b64encode(zlib.compress(file.getbuffer(), 1)).decode()


def _unpack(given: Array | str) -> Any:
    if not isinstance(given, str):
        return given
    return np.load(io.BytesIO(zlib.decompress(base64.b64decode(given))))


Packed = Annotated[
    Array,
    PlainValidator(_unpack),
    PlainSerializer(_pack),
    WithJsonSchema({"type": "string", "description": "An .npy file, in zlib, in base64."}),
]


class Snapshot(Design, frozen=True):
    status: StudyStatus
    spec: dict[str, Any]
    """As it was stored. It is never checked again, since the rules may have changed."""
    software: dict[str, str]
    entries: dict[int, dict[str, Any]]
    """By scenario: as it would be written in a spec."""
    truths: dict[str, Packed]
    """[cell, test] for each field of `Truth`."""
    totals: dict[str, Packed]
    """[cell, test, alpha] for `replicates` and the measures' sums."""
    covariance: Packed | None = None
    """[cell, alpha, test, test] of the rates, which share their data sets."""
    histograms: Packed | None = None
    """[cell, test, alpha, bin] of the coefficients, in equal bins over each one's range. Without
    a precision one alpha stands for all."""

    @property
    def histogram(self) -> Array | None:
        """[cell, test, bin] at the first alpha."""
        return None if self.histograms is None else self.histograms[:, :, 0]

    @property
    def planned(self) -> Array:
        """[cell, test, alpha]: the spec's replicates, or those at which a row has stopped."""
        done, rule = self.totals["replicates"], Precision.of(self.spec)
        stopped = (
            rule.stopped(self.totals, self.truths["null_holds"][:, :, None]) if rule else False
        )
        return np.where(stopped, done, self.spec["replicates"]).astype(np.int64)

    @property
    def partial(self) -> bool:
        return bool((self.totals["replicates"] < self.planned).any())

    @property
    def first_engine(self) -> bool:
        """Whether release 0.1.0 labelled its cells, each with one kind for all tests."""
        return self.status.engine_version == 1

    def only(self, where: Where | None) -> Self:
        """Without the cells, tests and alphas that have no row under the filter."""
        chosen = self.select(where)
        present = self._kinds()[np.ix_(chosen.cells, chosen.tests)]
        if not (kept := np.isin(present, chosen.kinds).any(axis=1)).any():
            raise no_such_row("kind", chosen.kinds[0], set(present.flat))
        chosen = chosen._replace(cells=np.compress(kept, chosen.cells).tolist())
        (cells, tests, alphas, _), narrow = chosen, self.narrowed(chosen)

        def cut(array: Array | None, *places: list[int]) -> Array | None:
            if array is None or all(
                len(own) == size for own, size in zip(places, array.shape, strict=False)
            ):
                return array
            return array[np.ix_(*places)]

        arrays = {
            "entries": {number: self.entries[number] for number in narrow.levels},
            "truths": {name: cut(own, cells, tests) for name, own in self.truths.items()},
            "totals": {name: cut(own, cells, tests, alphas) for name, own in self.totals.items()},
            "covariance": cut(self.covariance, cells, alphas, tests, tests),
            "histograms": cut(
                self.histograms, cells, tests, alphas if self.spec.get("precision") else [0]
            ),
        }
        return narrow.model_copy(update=arrays)

    def _kinds(self) -> Array:
        return np.where(self.truths["null_holds"], "type_i_error", "power").astype(object)

    def measured(self, measure: Measure) -> dict[str, Array]:
        with np.errstate(invalid="ignore", divide="ignore"):
            return measure.columns(self.totals)

    def columns(self) -> dict[str, Array]:
        """[cell, test, alpha] for each column of the rows that is not a factor."""
        number, _, n, r = np.array(self.cells, object).T[:, :, None, None]
        found = {
            "n": n,
            "test": np.array([test.label for test in self.tests], object)[:, None],
            "alpha": np.array(self.alphas, object),
            "kind": self._kinds()[:, :, None],
            "replicates": self.totals["replicates"].astype(np.int64),
            "planned": self.planned,
            "population_r": r,
            "cell": number,
            "interval": np.array([test.entry.get("interval") for test in self.tests])[:, None],
            "population_value": self.truths["value"][:, :, None],
        }
        for measure in row_measures(self.spec):
            found |= self.measured(measure)
        if rule := Precision.of(self.spec):
            precise = np.ma.array(
                rule.reached(self.totals), mask=found["replicates"] < self.planned
            )
            found |= {"precision": np.array(rule.error, object), "precise": precise}
        shape = self.totals["replicates"].shape
        return {
            name: found[name] if found[name].shape == shape else np.broadcast_to(found[name], shape)
            for name in row_columns(self.spec)
        }

    def rows(self, where: Where | None = None) -> list[Row]:
        """One for each cell, test and alpha, whether or not it has been computed yet."""
        if where:
            return self.only(where).rows()
        columns = self.columns()
        places = np.nonzero(np.isin(columns["kind"], self.kinds))
        factors = {
            factor: np.array([self.level(cell, factor) for cell in self.cells], object)[places[0]]
            for factor in self.factors
        }
        return records(factors | {name: column[*places] for name, column in columns.items()})

    def distribution_rows(self) -> list[Row]:
        """One for each cell and test with a bounded coefficient that has been defined."""
        histogram = self.detail(self.histogram)
        cells, tests = np.nonzero(histogram.any(axis=2))
        summaries = {k: v[cells, tests, 0] for k, v in self.measured(DISTRIBUTION).items()}
        return [
            {name: self.level(self.cells[c], name) for name in [*self.factors, "n"]}
            | {"test": self.tests[t].label, **summary}
            | {"population_r": self.cells[c].population_r, "cell": self.cells[c].number}
            | {"range": self.tests[t].range, "histogram": histogram[c, t].tolist()}
            for c, t, summary in zip(cells, tests, records(summaries), strict=True)
        ]

    def detail(self, array: Array | None) -> Array:
        if array is None:
            raise InputError(
                "these results lack the details for this: they were not asked for, or are over "
                "the limit of their size. Read one alpha, or fewer cells or tests, with `where`"
            )
        return array


def records(columns: dict[str, Array]) -> list[Row]:
    """With plain Python values, and None where there is no value."""
    lists = [
        (np.ma.masked_invalid(column) if column.dtype.kind == "f" else column).tolist()
        for column in columns.values()
    ]
    return [dict(zip(columns, values, strict=True)) for values in zip(*lists, strict=True)]
