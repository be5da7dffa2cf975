"""Replaces each `{file, column}` in a spec by the column's values, on the user's own machine."""

import math
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from corrpower_schema.errors import InputError, Place
from corrpower_schema.settings import MAX_PILOT_VALUES
from corrpower_schema.spec.fields import Section, Text, canonical
from corrpower_schema.spec.syntax import MAX_DEPTH, TOO_DEEP

if TYPE_CHECKING:
    from corrpower.inputs.formats import File
    from corrpower.inputs.values import Reading


class _PilotColumn(Section):
    file: str
    column: Text
    label: Text | None = None
    missing: Any = None
    levels: Any = None
    sheet: Any = None
    encoding: Any = None
    decimal: Any = None
    discrete: bool | None = None


def with_pilot_values(spec: Any, folder: Path) -> Any:
    """Paths are relative to `folder`, which is the spec's own."""
    known = dict[str, dict[str, Any]]()  # a column that many scenarios use is read and shown once

    def replaced(data: Any, place: Place) -> Any:
        if len(place) > MAX_DEPTH:
            raise InputError(TOO_DEEP)
        if isinstance(data, list | tuple):
            return [replaced(item, (*place, i)) for i, item in enumerate(data)]
        if not isinstance(data, Mapping):
            return data
        if not place or "file" not in map(canonical, data):
            return {k: replaced(v, (*place, canonical(k))) for k, v in data.items()}
        try:
            named = _PilotColumn.parse(
                {k: str(v) if isinstance(v, Path) else v for k, v in data.items()}
            )
            if (key := repr(named)) not in known:
                known[key] = _values(named, folder)
            return known[key]
        except InputError as error:
            raise error.within(*place) from None

    return replaced(spec, ())


def _values(named: _PilotColumn, folder: Path) -> dict[str, Any]:
    from corrpower.inputs.values import OPTION, Reading

    reading = Reading.parse({key: getattr(named, key) for key in Reading.model_fields})
    try:
        values, notes = read_margin(folder / Path(named.file).expanduser(), named.column, reading)
    except InputError as error:
        raise InputError(OPTION.sub(r"\1: ", str(error))) from None
    print("Pilot margin.", *notes, file=sys.stderr)
    return {"label": named.label or named.column, "values": values, "discrete": named.discrete}


def read_margin(file: "File", column: str, reading: "Reading") -> tuple[list[float], list[str]]:
    """The column's values, and notes on what was read."""
    from corrpower.inputs.datafile import read_columns

    data = read_columns(file, [column], reading)
    # Sorted, so that neither the spec nor a report can link a participant's two values.
    values = sorted(value for value in data.columns[0].values.tolist() if not math.isnan(value))
    if len(values) > MAX_PILOT_VALUES:
        values = [
            values[round(i * (len(values) - 1) / (MAX_PILOT_VALUES - 1))]
            for i in range(MAX_PILOT_VALUES)
        ]
    return values, data.notes
