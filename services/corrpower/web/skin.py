"""What all pages share: how one is rendered, and how its forms are read and protected."""

import secrets
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from corrpower.api import access
from corrpower.api.routing import Service, read_body
from corrpower.presentation.pages import render
from corrpower_schema.spec.fields import digest

STATIC = Path(__file__).parent / "static"


def pages(prefix: str = "") -> APIRouter:
    """Its routes need a sign-in, and a POST to them is refused if another site has sent it.
    Any site can link to a GET, which therefore must not start or change anything."""
    guard = Depends(access.require_login)
    return APIRouter(prefix=prefix, include_in_schema=False, dependencies=[guard])


async def _form(request: Request, studies: Service) -> dict[str, str]:
    # URL encoding may triple a spec's size.
    body = await read_body(request, 3 * studies.settings.max_spec_bytes + 1000)
    fields = parse_qsl(body.decode(errors="replace"))
    return {name: value.replace("\r\n", "\n") for name, value in fields}


Form = Annotated[dict[str, str], Depends(_form)]


def page(request: Request, template: str, status: int = 200, /, **values: Any) -> Response:
    """Templates get `url(path)`, `static(name)`, and the `nonce` that an inline script needs."""
    nonce = secrets.token_urlsafe(12)
    policy = (
        f"default-src 'none'; script-src 'self' 'nonce-{nonce}'; style-src 'self' 'unsafe-inline'; "
        "img-src 'self' data:; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; "
        "base-uri 'none'"
    )
    headers = {
        "Content-Security-Policy": policy,
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
    }
    url = partial(access.url, request)
    shared = {
        "nonce": nonce,
        "url": url,
        "static": lambda name: url(f"/static/{name}?{_version(name)}"),
        "here": request.url.path.removeprefix(url("")),
        "has_token": bool(request.app.state.studies.settings.token),
    }
    return HTMLResponse(render(template, **shared | values), status, headers)


def redirect(request: Request, path: str) -> Response:
    """The answer to a POST that has changed something, so that a reload does not repeat it."""
    return RedirectResponse(access.url(request, path), 303)


def failure_page(request: Request, status: int, message: str) -> Response:
    printable = message.encode(errors="backslashreplace").decode()
    return page(request, "failure.html", status, status=status, message=printable)


@cache
def _version(name: str) -> str:
    """So that no browser keeps an earlier release's file."""
    return digest((STATIC / name).read_text(encoding="utf-8"))
