"""Who may use the API: anyone with the token, or, if there is none, programs on this machine."""

import hmac
import re
import secrets
from typing import Annotated, Any
from urllib.parse import urlencode, urlsplit

from fastapi import Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from corrpower.operations.client import is_loopback
from corrpower_schema.errors import InputError
from corrpower_schema.settings import Settings
from corrpower_schema.store import sign_ins

_COOKIE = "corrpower_session"
_SIGNED_IN_SECONDS = 30 * 86400
_PREFIX = re.compile(r"(/[\w~-][\w.~-]*)+", re.ASCII)
_bearer = HTTPBearer(auto_error=False)


def mounted_by_proxy(app: ASGIApp) -> ASGIApp:
    """A proxy that strips a sub-path names it in `X-Forwarded-Prefix`. Anyone may send that,
    since it changes only the links in the sender's own answer, and only within this site."""

    async def mounted(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            prefix = Headers(scope=scope).get("x-forwarded-prefix", "").rstrip("/")
            if _PREFIX.fullmatch(prefix):
                scope = {**scope, "root_path": prefix, "path": prefix + scope["path"]}
        await app(scope, receive, send)

    return mounted


def url(request: Request, path: str) -> str:
    """Where the caller finds `path`. Every link and redirect is built with this."""
    return f"{request.scope.get('root_path', '')}{path}"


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
    # A proxy may drop the port from Host. The browser knows better, and no page can forge this.
    vouched = request.headers.get("sec-fetch-site") == "same-origin"
    try:
        foreign_host = not _token(request) and not is_loopback(urlsplit(f"//{host}").hostname)
        foreign_origin = origin is not None and not vouched and urlsplit(origin).netloc != host
    except ValueError:
        foreign_host = foreign_origin = True
    if foreign_host:
        raise HTTPException(403, "without a token the API answers only to localhost")
    if foreign_origin:
        raise HTTPException(
            403,
            "requests from other web sites are refused; a proxy must pass on the Host header "
            "with its port (in nginx: proxy_set_header Host $http_host)",
        )


def _same(given: str, expected: str) -> bool:
    return secrets.compare_digest(given.encode(), expected.encode())


def _key(request: Request, cookie: str) -> str:
    """It depends on the token, so a new token signs everyone out."""
    return hmac.new((_token(request) or "").encode(), cookie.encode(), "sha256").hexdigest()


def log_in(request: Request, response: Response, given: str) -> bool:
    token = _token(request)
    if token and _same(given, token):
        cookie = secrets.token_urlsafe(32)
        with request.app.state.studies.database.write() as connection:
            sign_ins.void(connection, _key(request, request.cookies.get(_COOKIE, "")))
            sign_ins.add(connection, _key(request, cookie), _SIGNED_IN_SECONDS)
        # Behind a proxy the last hop is plain HTTP, but the Origin is the browser's own address.
        schemes = [request.headers.get(name, "") for name in ("origin", "x-forwarded-proto")]
        secure = any(own.startswith("https") for own in (request.url.scheme, *schemes))
        # Lax, so that a link in a mail works. Whatever changes something is a POST.
        options: dict[str, Any] = {"httponly": True, "samesite": "lax", "secure": secure}
        response.set_cookie(_COOKIE, cookie, _SIGNED_IN_SECONDS, path=url(request, "/"), **options)
    return not token or _same(given, token)


def log_out(request: Request, response: Response) -> None:
    if cookie := request.cookies.get(_COOKIE):
        with request.app.state.studies.database.write() as connection:
            sign_ins.void(connection, _key(request, cookie))
        response.delete_cookie(_COOKIE, url(request, "/"))


async def _logged_in(request: Request) -> bool:
    """A browser sends its cookie unasked, so a change also needs the Origin that was checked."""

    def stored() -> bool:
        with request.app.state.studies.database.read() as connection:
            return sign_ins.holds(connection, _key(request, request.cookies[_COOKIE]))

    if not _token(request):
        return True
    deliberate = request.method == "GET" or "origin" in request.headers
    return deliberate and _COOKIE in request.cookies and await run_in_threadpool(stored)


def from_browser(request: Request) -> bool:
    """Whether a person will read the answer."""
    headers = request.headers
    return "text/html" in headers.get("accept", "") and "authorization" not in headers


def _to_login(request: Request) -> HTTPException:
    """Afterwards it leads back to the page that was asked for, or whose form was sent."""
    wanted = str(request.url) if request.method == "GET" else request.headers.get("referer", "")
    back = re.sub(r"^\w+://[^/]*", "", wanted).removeprefix(url(request, ""))
    query = "" if back in ("", "/") else f"?{urlencode({'next': back})}"
    return HTTPException(303, "sign in first", {"Location": url(request, f"/login{query}")})


async def require_login(request: Request) -> None:
    if not await _logged_in(request):
        raise _to_login(request)


async def require_token(
    request: Request, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> None:
    if (given and _same(given.credentials, _token(request) or "")) or await _logged_in(request):
        return
    if from_browser(request) and request.method == "GET":
        raise _to_login(request)
    raise HTTPException(
        401,
        "the token is missing or wrong; set CORRPOWER_TOKEN, or send `Authorization: Bearer`",
        {"WWW-Authenticate": "Bearer"},
    )
