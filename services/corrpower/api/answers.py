"""The costly part of each route, down to the bytes of its answer. These run in a lane."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

from pydantic_core import to_json

from corrpower.aggregator.design import Where
from corrpower.operations.local import Studies
from corrpower.results import Results
from corrpower_schema.spec.document import read_document

T = TypeVar("T")

TABLES = {
    "json": ("application/json", None),
    "csv": ("text/csv", "csv"),
    "markdown": ("text/markdown", "md"),
    "latex": ("application/x-tex", "tex"),
    "xlsx": ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx"),
}
IMAGES = {"svg": "image/svg+xml", "pdf": "application/pdf", "png": "image/png"}


class Reply(NamedTuple):
    content: bytes
    media_type: str = "application/json"
    headers: dict[str, str] | None = None


def with_spec(
    studies: Studies, operation: Callable[..., T], text: bytes, *before: Any, **options: Any
) -> T:
    """Reading a spec is costly too."""
    document = read_document(text, studies.settings.max_spec_bytes)
    return operation(studies, *before, document, **options)


def as_json(studies: Studies, operation: Callable[..., Any], *arguments: Any) -> Reply:
    return Reply(to_json(operation(studies, *arguments), inf_nan_mode="null"))


def distributions(studies: Studies, study_id: str, where: Where) -> list[dict[str, Any]]:
    return studies.distributions(study_id, where).distribution_rows()


def table(studies: Studies, study_id: str, where: Where, format: str, **layout: Any) -> Reply:
    found = Results(studies.snapshot(study_id, where, (), "download"))
    media, suffix = TABLES[format]
    headers = {"Corrpower-Partial": str(found.partial).lower()}
    if suffix:
        headers |= _saved_as(found, f".{suffix}", "attachment")
    if format == "xlsx":
        return Reply(found.to_xlsx(**layout), media, headers)
    return Reply(found.table(format, **layout).encode(), media, headers)


def report(studies: Studies, study_id: str, **options: Any) -> Reply:
    found = studies.for_report(study_id)
    return Reply(found.report(**options).encode(), "text/html", _saved_as(found, ".html"))


def figure(
    studies: Studies,
    study_id: str,
    name: str,
    format: str,
    where: Where,
    baseline: str | None,
    alpha: float | None,
    x: str | None,
) -> Reply:
    from corrpower.presentation.canvas import to_bytes

    found = studies.for_figure(study_id, name, where, alpha)
    drawn = found.plot(name, where=where, baseline=baseline, x=x)
    return Reply(to_bytes(drawn, format), IMAGES[format], _saved_as(found, f".{format}"))


def _saved_as(found: Results, ending: str, disposition: str = "inline") -> dict[str, str]:
    """Names the file after the study, also in ASCII for the clients that read nothing else."""
    name = "-".join([*re.findall(r"\w+", found.snapshot.spec["name"][:60]), found.id]) + ending
    plain = re.sub(r"[^ -~]", "_", name)
    value = f"{disposition}; filename={plain}; filename*=UTF-8''{quote(name)}"
    return {"Content-Disposition": value}
