"""Turns errors into HTTP responses: JSON of one shape for programs, and a page for people."""

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from corrpower.api import access
from corrpower.operations.client import INPUT_ERRORS
from corrpower_schema import errors

log = logging.getLogger(__name__)

_CODES = {kind: code for code, kind in INPUT_ERRORS.items()}


class Failure(BaseModel):
    detail: str
    problems: list[errors.Problem] = []


def install(app: FastAPI, page: Callable[[Request, int, str], Response]) -> None:
    """`page` shows a status and its message to a browser."""
    app.state.failure_page = page
    app.exception_handler(errors.InputError)(_bad_input)
    app.exception_handler(RequestValidationError)(_bad_request)
    app.exception_handler(errors.CorrpowerError)(_unavailable)
    app.exception_handler(HTTPException)(_refused)
    app.exception_handler(Exception)(_broken)


def _response(
    request: Request,
    code: int,
    detail: str,
    headers: Mapping[str, str] | None = None,
    problems: Sequence[errors.Problem] = (),
) -> Response:
    if code >= 400 and access.from_browser(request):
        page: Response = request.app.state.failure_page(request, code, detail)
        page.headers.update(headers or {})
        return page
    body = {"detail": detail} | ({"problems": list(map(asdict, problems))} if problems else {})
    # Escaped to ASCII, because a message may quote text that is not valid Unicode.
    return Response(json.dumps(body), code, headers, "application/json")


def _bad_input(request: Request, error: errors.InputError) -> Response:
    return _response(request, _CODES.get(type(error), 422), str(error), problems=error.problems)


def _bad_request(request: Request, error: RequestValidationError) -> Response:
    problems = (errors.Problem(e["msg"], tuple(e["loc"][1:])) for e in error.errors())
    return _bad_input(request, errors.InputError(problems))


def _unavailable(request: Request, error: errors.CorrpowerError) -> Response:
    """The cause of an outage names hosts and users, so it goes to the log alone."""
    log.warning("%s", error)
    outage = isinstance(error, errors.UnavailableError)
    detail = "the database is unavailable" if outage else str(error)
    return _response(request, 503, detail, {"Retry-After": "5"})


async def _refused(request: Request, error: HTTPException) -> Response:
    return _response(request, error.status_code, error.detail, error.headers)


def _broken(request: Request, _: Exception) -> Response:
    return _response(request, 500, "this is a fault in corrpower; the server's log has the details")
