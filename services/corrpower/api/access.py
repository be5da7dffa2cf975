"""Who may use the API: anyone with the token, or, if there is none, programs on this machine."""

import hmac
import ipaddress
import secrets
from typing import Annotated, Any
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from corrpower_schema.errors import InputError
from corrpower_schema.settings import Settings

_COOKIE = "corrpower_session"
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


def _same(given: str, expected: str) -> bool:
    return secrets.compare_digest(given.encode(), expected.encode())


def _session(token: str) -> str:
    """Derived from the token, which itself is never put in a cookie."""
    return hmac.new(token.encode(), b"web session", "sha256").hexdigest()


def log_in(request: Request, response: Response, given: str) -> bool:
    token = _token(request)
    if token and _same(given, token):
        secure = request.url.scheme == "https"
        options: dict[str, Any] = {"httponly": True, "samesite": "strict", "secure": secure}
        response.set_cookie(_COOKIE, _session(token), max_age=30 * 86400, **options)
    return not token or _same(given, token)


def _logged_in(request: Request) -> bool:
    """A browser sends its cookie unasked, so a change also needs the Origin that was checked."""
    token = _token(request)
    deliberate = request.method == "GET" or "origin" in request.headers
    return not token or (deliberate and _same(request.cookies.get(_COOKIE, ""), _session(token)))


async def require_login(request: Request) -> None:
    if not _logged_in(request):
        raise HTTPException(303, "log in first", {"Location": "/login"})


async def require_token(
    request: Request, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> None:
    if not (_logged_in(request) or (given and _same(given.credentials, _token(request) or ""))):
        raise HTTPException(
            401,
            "the token is missing or wrong; set CORRPOWER_TOKEN, or send `Authorization: Bearer`",
            {"WWW-Authenticate": "Bearer"},
        )
