"""The web page: a list of studies and a form, rendered on the server."""

import secrets
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from corrpower.api import access
from corrpower.api.managing import Service, read_body
from corrpower.inputs.sources import PRESETS
from corrpower.presentation.pages import render
from corrpower.presentation.progress_bar import duration, outlook
from corrpower_schema.errors import InputError
from corrpower_schema.spec.document import read_document
from corrpower_schema.spec.fields import digest

PAGE_SIZE = 20

entrance = APIRouter(include_in_schema=False)
router = APIRouter(include_in_schema=False, dependencies=[Depends(access.require_login)])


async def _form(request: Request, studies: Service) -> dict[str, str]:
    # URL encoding may triple a spec's size.
    body = await read_body(request, 3 * studies.settings.max_spec_bytes + 1000)
    return dict(parse_qsl(body.decode(errors="replace")))


Form = Annotated[dict[str, str], Depends(_form)]
Offset = Annotated[int, Query(ge=0, le=10**9)]


def _page(template: str, status: int = 200, **values: Any) -> Response:
    nonce = secrets.token_urlsafe(12)
    policy = (
        f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'unsafe-inline'; "
        "img-src data:; connect-src 'self'; form-action 'self'; frame-ancestors 'none'"
    )
    headers = {"Content-Security-Policy": policy, "Cache-Control": "no-store"}
    return HTMLResponse(render(template, nonce=nonce, **values), status, headers)


def _home() -> Response:
    return RedirectResponse("/", 303)


@entrance.get("/login")
def login_form() -> Response:
    return _page("login.html", wrong=False)


@entrance.post("/login")
def login(request: Request, form: Form) -> Response:
    response = _home()
    if not access.log_in(request, response, form.get("token", "").strip()):
        return _page("login.html", 401, wrong=True)
    return response


@router.get("/")
def home(studies: Service, offset: Offset = 0) -> Response:
    page = studies.list(PAGE_SIZE, offset)
    return _page("studies.html", page=page, offset=offset, size=PAGE_SIZE, outlook=outlook)


def _editor(text: str, status: int = 200, **values: Any) -> Response:
    defaults: dict[str, Any] = {
        "problems": [],
        "cost": None,
        "key": secrets.token_hex(16),
        "presets": PRESETS,
    }
    return _page("new.html", status, text=text, **defaults | values)


@router.get("/new")
def new(preset: str = "quickstart") -> Response:
    return _editor(PRESETS.get(preset, PRESETS["quickstart"]).read_text())


@router.post("/new")
def check_or_submit(studies: Service, form: Form) -> Response:
    """A spec is submitted only in the very form whose cost has been shown."""
    text = form.get("spec", "").replace("\r\n", "\n")
    try:
        document = read_document(text.encode(), studies.settings.max_spec_bytes)
        found = studies.check(document, quick=True)
        if found.cpu_seconds is None:
            raise InputError("this key is required", "n")
        if form.get("checked") == digest(found.spec) and (key := form.get("key", "")).isalnum():
            # The key makes one study of a double click.
            studies.submit(document, f"web {key[:64]}")
            return _home()
    except InputError as error:
        return _editor(text, 422, problems=error.problems)
    return _editor(text, cost=duration(found.cpu_seconds), study=found, checked=digest(found.spec))


@router.post("/cancel/{study_id}")
def cancel(studies: Service, study_id: str) -> Response:
    studies.cancel(study_id)
    return _home()


@router.post("/retry/{study_id}")
def retry(studies: Service, study_id: str) -> Response:
    studies.retry(study_id)
    return _home()
