"""The planner's routes. Its address holds the question, and shows an answer that is stored."""

from contextlib import suppress
from typing import Any

from fastapi import Request, Response

from corrpower.api.routing import Service, in_lane, read_body
from corrpower.inputs.datafile import column_names
from corrpower.inputs.formats import Upload
from corrpower.inputs.pilot import read_margin
from corrpower.inputs.values import OPTION, Reading
from corrpower.operations.local import Studies
from corrpower.web import planner_fields, planner_plots
from corrpower.web.planner_answers import Outcome, outcome, stored_margins
from corrpower.web.planner_question import Asked, at_its_field, defaults
from corrpower.web.skin import Form, page, pages
from corrpower_schema.errors import InputError, UnknownStudyError
from corrpower_schema.spec.document import write_document

MAX_UPLOAD_BYTES = 10**7

router = pages()


@router.get("/")
def planner(request: Request, studies: Service) -> Response:
    typed = defaults() | dict(request.query_params)
    if answer_id := typed.get("margins"):
        with suppress(UnknownStudyError):  # the form then asks for the file
            typed |= stored_margins(studies, answer_id)
    form = {
        "usual_tests": planner_fields.USUAL_TESTS,
        "reading": list(Reading.model_fields),
        "upload_limit": MAX_UPLOAD_BYTES,
    }
    return page(request, "planner.html", **_shown(studies, Asked(typed)), **form)


@router.post("/ui/plan")
def follow(request: Request, studies: Service, form: Form) -> Response:
    """It takes no lane, where it could wait: the fields bound its cost to a few seconds."""
    shown = _shown(studies, Asked(form), form.get("action", ""))
    return page(request, "planner_outcome.html", **shown)


def _shown(studies: Studies, asked: Asked, action: str = "") -> dict[str, Any]:
    picture, found, problems = None, Outcome(), {}
    try:
        with suppress(InputError):  # reading the spec finds it again, and says where it is
            picture = planner_plots.scatter(asked.block)
        found = outcome(studies, asked, action)
    except InputError as error:
        problems = dict(map(at_its_field, reversed(error.problems)))
    return {
        "asked": asked,
        "fields": planner_fields.fields(),
        "tests": planner_fields.offered_tests(),
        "picture": picture,
        "problems": dict(reversed(problems.items())),
        "outcome": found,
        "axis": planner_plots.curve_axis(found.findings),
        "spec": write_document(found.spec) if found.state == "done" else "",
    }


@router.post("/ui/plan/pilot")
async def pilot(request: Request, name: str, column: str = "") -> dict[str, Any]:
    """The file is the body, and is only ever in memory. It is sent again for each column."""
    given = {k: v for k, v in request.query_params.items() if v and k in Reading.model_fields}
    try:
        upload = Upload(name, await read_body(request, MAX_UPLOAD_BYTES))
        return await in_lane(request, _read_pilot, upload, column, given)
    except InputError as error:
        return {"error": OPTION.sub(r"\1: ", str(error))}


def _read_pilot(_: Studies, upload: Upload, column: str, given: dict[str, Any]) -> dict[str, Any]:
    if "missing" in given:
        given["missing"] = [code.strip("'") for code in given["missing"].split()]
    reading = Reading.parse({k: v if k == "missing" else v.strip("'") for k, v in given.items()})
    if not column:
        return {"columns": column_names(upload, reading)}
    values, notes = read_margin(upload, column, reading)
    return {"values": " ".join(map(str, values)), "note": " ".join(notes[1:])}
