"""Finds a spec: a file, the name of a preset, or a dict."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from corrpower.inputs.pilot import with_pilot_values
from corrpower_schema.errors import InputError, Place
from corrpower_schema.settings import Limits
from corrpower_schema.spec.document import Document, read_document
from corrpower_schema.spec.fields import canonical
from corrpower_schema.spec.syntax import MAX_DEPTH

SpecSource = str | os.PathLike[str] | Mapping[str, Any] | Document

PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.yaml"))}
_ONLY_HERE = (
    "a function can be a test or a model only in corrpower.run, or in corrpower.check and "
    "corrpower.solve without a service. A service runs no code that is sent to it; "
    "install yours there as a plug-in"
)


def function_in(data: object, place: Place = ()) -> Place:
    """Where a spec first has a Python function, if anywhere."""
    if callable(data):
        return place
    if not isinstance(data, Mapping | list | tuple) or len(place) > MAX_DEPTH:
        return ()
    parts = data.items() if isinstance(data, Mapping) else enumerate(data)
    return next(filter(None, (function_in(part, (*place, key)) for key, part in parts)), ())


def load_spec(source: SpecSource, limits: Limits) -> Document:
    """A `Document` is what the service has received, so no file that it names is opened."""
    if isinstance(source, Document):
        return source
    if not isinstance(source, str | os.PathLike):
        if place := function_in(data := with_pilot_values(source, Path())):
            raise InputError(_ONLY_HERE, *place)
        return Document(data)
    path = Path(source).expanduser()
    if canonical(source) in PRESETS and not path.is_file():
        path = PRESETS[canonical(source)]
    try:
        with path.open("rb") as file:
            text = file.read(limits.max_spec_bytes + 1)
    except OSError as error:
        raise InputError(
            f"cannot read {source}: {error.strerror}. "
            f"Give a YAML or JSON file, or a preset: {', '.join(PRESETS)}"
        ) from None
    document = read_document(text, limits.max_spec_bytes)
    with document.locating():
        return replace(document, data=with_pilot_values(document.data, path.parent))
