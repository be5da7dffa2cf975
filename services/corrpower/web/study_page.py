"""A study's page, and what can be done there. Its costly parts have addresses of their own, so
that progress and Cancel never wait for them."""

import textwrap
from contextlib import suppress
from typing import Literal
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse

from corrpower.api import access
from corrpower.api.answers import with_spec
from corrpower.api.routing import Service, in_lane
from corrpower.operations.local import Studies
from corrpower.presentation.progress_bar import duration
from corrpower.web import study_results, understanding
from corrpower.web.skin import Form, page, pages, redirect
from corrpower_schema.errors import InputError, UnknownStudyError

router = pages("/ui/studies/{study_id}")

_ADDITIONS = {
    "replicates": "replicates: {}",
    "n": "n: [{}]",
    "tests": "tests: [{}]",
    "alpha": "alpha: [{}]",
    "scenarios": "scenarios:\n{}",
}


@router.get("")
def study(
    request: Request,
    studies: Service,
    study_id: str,
    baseline: str | None = None,
    alpha: float | None = None,
) -> Response:
    chosen = {"baseline": baseline, "alpha": alpha}
    query = urlencode({name: value for name, value in chosen.items() if value is not None})
    return page(
        request, "study.html", study=studies.status(study_id), query=query, duration=duration
    )


@router.get("/design")
async def design(request: Request, study_id: str) -> Response:
    understood, text = await in_lane(request, understanding.of_study, study_id)
    return page(request, "study_design.html", id=study_id, understood=understood, text=text)


@router.get("/results")
async def results(
    request: Request, study_id: str, baseline: str | None = None, alpha: float | None = None
) -> Response:
    found = await in_lane(request, study_results.summary, study_id, baseline, alpha)
    return page(request, "study_results.html", id=study_id, **found)


@router.get("/report")
async def report(
    request: Request, study_id: str, baseline: str | None = None, alpha: float | None = None
) -> Response:
    back = access.url(request, f"/ui/studies/{study_id}")
    return HTMLResponse(
        await in_lane(request, study_results.report, study_id, baseline, alpha, back)
    )


@router.get("/extend")
def extension_form(request: Request, studies: Service, study_id: str) -> Response:
    return page(request, "extend.html", study=studies.status(study_id), form={}, problems=[])


@router.post("/extend")
async def extend(request: Request, studies: Service, study_id: str, form: Form) -> Response:
    given = {key: form[key] for key in _ADDITIONS if form.get(key, "").strip()}
    lines = (_ADDITIONS[key].format(textwrap.indent(own, "  ")) for key, own in given.items())
    try:
        if not given:
            raise InputError("there is nothing to add; fill in at least one field")
        await in_lane(request, with_spec, Studies.extend, "\n".join(lines).encode(), study_id)
    except InputError as error:
        status = await run_in_threadpool(studies.status, study_id)
        return page(request, "extend.html", 422, study=status, form=form, problems=error.problems)
    return redirect(request, f"/ui/studies/{study_id}")


@router.get("/{action}")
def confirm(
    request: Request, studies: Service, study_id: str, action: Literal["cancel", "delete"]
) -> Response:
    status = studies.status(study_id)
    if action == "cancel" and status.finished:
        return redirect(request, f"/ui/studies/{study_id}")
    return page(request, "confirm.html", study=status, action=action)


@router.post("/cancel")
def cancel(request: Request, studies: Service, study_id: str) -> Response:
    return redirect(request, f"/ui/studies/{studies.cancel(study_id).id}")


@router.post("/resume")
def resume(request: Request, studies: Service, study_id: str) -> Response:
    return redirect(request, f"/ui/studies/{studies.retry(study_id).id}")


@router.post("/delete")
def delete(request: Request, studies: Service, study_id: str) -> Response:
    with suppress(UnknownStudyError):  # the form was sent twice
        studies.delete(study_id)
    return redirect(request, "/ui/studies")
