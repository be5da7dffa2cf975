"""The web page: a list of studies and a form, rendered on the server."""

import secrets
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import RedirectResponse

from corrpower.api import access
from corrpower.api.answers import with_spec
from corrpower.api.managing import Service, in_lane
from corrpower.inputs.sources import PRESETS
from corrpower.operations.local import Studies
from corrpower.presentation.progress_bar import duration, outlook
from corrpower.web.skin import Form, page
from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import digest

PAGE_SIZE = 20

entrance = APIRouter(include_in_schema=False)
router = APIRouter(include_in_schema=False, dependencies=[Depends(access.require_login)])


Offset = Annotated[int, Query(ge=0, le=10**9)]


def _home(request: Request) -> Response:
    return RedirectResponse(access.url(request, "/"), 303)


@entrance.get("/login")
def login_form(request: Request) -> Response:
    return page(request, "login.html", wrong=False)


@entrance.post("/login")
def login(request: Request, form: Form) -> Response:
    response = _home(request)
    if not access.log_in(request, response, form.get("token", "").strip()):
        return page(request, "login.html", 401, wrong=True)
    return response


@router.get("/")
@router.get("/ui/studies")
def home(request: Request, studies: Service, offset: Offset = 0) -> Response:
    found = studies.list(PAGE_SIZE, offset)
    return page(request, "studies.html", page=found, offset=offset, size=PAGE_SIZE, outlook=outlook)


def _editor(request: Request, text: str, status: int = 200, **values: Any) -> Response:
    defaults: dict[str, Any] = {
        "problems": [],
        "cost": None,
        "key": secrets.token_hex(16),
        "presets": PRESETS,
    }
    return page(request, "new.html", status, text=text, **defaults | values)


@router.get("/new")
@router.get("/ui/editor")
def new(request: Request, preset: str = "quickstart") -> Response:
    return _editor(request, PRESETS.get(preset, PRESETS["quickstart"]).read_text())


@router.post("/new")
async def check_or_submit(request: Request, form: Form) -> Response:
    """A spec is submitted only in the very form whose cost has been shown."""
    text = form.get("spec", "").replace("\r\n", "\n")
    try:
        found = await in_lane(request, with_spec, Studies.check, text.encode(), quick=True)
        if found.cpu_seconds is None:
            raise InputError("this key is required", "n")
        if form.get("checked") == digest(found.spec) and (key := form.get("key", "")).isalnum():
            # The key makes one study of a double click.
            once = {"idempotency_key": f"web {key[:64]}"}
            await in_lane(request, with_spec, Studies.submit, text.encode(), **once)
            return _home(request)
    except InputError as error:
        return _editor(request, text, 422, problems=error.problems)
    return _editor(
        request, text, cost=duration(found.cpu_seconds), study=found, checked=digest(found.spec)
    )


@router.post("/cancel/{study_id}")
def cancel(request: Request, studies: Service, study_id: str) -> Response:
    studies.cancel(study_id)
    return _home(request)


@router.post("/retry/{study_id}")
def retry(request: Request, studies: Service, study_id: str) -> Response:
    studies.retry(study_id)
    return _home(request)
