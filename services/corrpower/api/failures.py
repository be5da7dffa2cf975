"""Turns errors into HTTP responses of one shape."""

import json
import logging
from dataclasses import asdict

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel

from corrpower_schema import errors

log = logging.getLogger(__name__)

_CODES = {errors.UnknownStudyError: 404, errors.ConflictError: 409, errors.TooLargeError: 413}


class Failure(BaseModel):
    detail: str
    problems: list[errors.Problem] = []


def install(app: FastAPI) -> None:
    app.exception_handler(errors.InputError)(_bad_input)
    app.exception_handler(RequestValidationError)(_bad_request)
    app.exception_handler(errors.CorrpowerError)(_unavailable)


def _response(code: int, body: object, headers: dict[str, str] | None = None) -> Response:
    # Escaped to ASCII, because a message may quote text that is not valid Unicode.
    return Response(json.dumps(body), code, headers, "application/json")


def _bad_input(_: Request, error: errors.InputError) -> Response:
    body = {"detail": str(error), "problems": [asdict(problem) for problem in error.problems]}
    return _response(_CODES.get(type(error), 422), body)


def _bad_request(request: Request, error: RequestValidationError) -> Response:
    problems = (errors.Problem(e["msg"], tuple(e["loc"][1:])) for e in error.errors())
    return _bad_input(request, errors.InputError(problems))


def _unavailable(_: Request, error: errors.CorrpowerError) -> Response:
    """The cause of an outage names hosts and users, so it goes to the log alone."""
    log.warning("%s", error)
    outage = isinstance(error, errors.UnavailableError)
    detail = "the database is unavailable" if outage else str(error)
    return _response(503, {"detail": detail}, {"Retry-After": "5"})
