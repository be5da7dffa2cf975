"""Who may use the API: anyone with the token, or, if there is none, programs on this machine."""

import ipaddress
import secrets
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from corrpower_schema.errors import InputError
from corrpower_schema.settings import Settings

_bearer = HTTPBearer(auto_error=False)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def check_binding(host: str, settings: Settings) -> None:
    if not settings.token and not is_loopback(host):
        raise InputError(
            f"listening on {host or 'all addresses'} would open this to other machines; "
            "set CORRPOWER_TOKEN first, or use --host 127.0.0.1"
        )


def _token(request: Request) -> str | None:
    token = request.app.state.studies.settings.token
    return token and str(token.get_secret_value())


async def refuse_foreign_requests(request: Request) -> None:
    """A web page must not drive the API: not from its own origin, nor by pointing its name here."""
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    try:
        foreign_host = not _token(request) and not is_loopback(urlsplit(f"//{host}").hostname)
        foreign_origin = origin is not None and urlsplit(origin).netloc != host
    except ValueError:
        foreign_host = foreign_origin = True
    if foreign_host:
        raise HTTPException(403, "without a token the API answers only to localhost")
    if foreign_origin:
        raise HTTPException(403, "requests from other web sites are refused")


async def require_token(
    request: Request, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> None:
    token = _token(request)
    if token and not (given and secrets.compare_digest(given.credentials.encode(), token.encode())):
        raise HTTPException(
            401,
            "the token is missing or wrong; set CORRPOWER_TOKEN, or send `Authorization: Bearer`",
            {"WWW-Authenticate": "Bearer"},
        )
