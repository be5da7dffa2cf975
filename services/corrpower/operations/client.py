"""The operations, on a service over HTTP."""

import ipaddress
import json
import time
import uuid
from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import quote, urlencode

import httpx

from corrpower.aggregator.design import Where
from corrpower.aggregator.snapshot import DETAILS, Detail, Snapshot, View
from corrpower.inputs.sources import SpecSource, load_spec
from corrpower.operations.protocol import Check, Operations, outwait
from corrpower.operations.sample import Sample
from corrpower.presentation.progress_bar import Watcher
from corrpower.solving.goal import Goal, SearchStatus
from corrpower_schema import errors
from corrpower_schema.settings import Settings
from corrpower_schema.spec.fields import as_list, shown
from corrpower_schema.status import StudyPage, StudyStatus

# Costly requests take turns, so the wait for one may be that for many.
_IN_TURN = httpx.Timeout(1800, connect=5)
_JSON = {"Content-Type": "application/json"}
INPUT_ERRORS = {
    404: errors.UnknownStudyError,
    409: errors.ConflictError,
    413: errors.TooLargeError,
    422: errors.InputError,
}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Client(Operations):
    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        """The defaults are `CORRPOWER_URL` and `CORRPOWER_TOKEN`."""
        self._settings = Settings.from_environment()
        url = url or self._settings.url
        token = (token or (self._settings.token and self._settings.token.get_secret_value())) or ""
        try:
            base = httpx.URL(url or "")
        except httpx.InvalidURL:
            base = httpx.URL()
        if base.scheme not in ("http", "https") or not base.host:
            hint = "set it to the service's address, such as http://127.0.0.1:8000"
            raise errors.InputError(hint, "CORRPOWER_URL")
        headers = {"Authorization": f"Bearer {_header(token, 'CORRPOWER_TOKEN')}"} if token else {}
        # A transport of our own ignores HTTP_PROXY, which would be handed the token.
        direct = is_loopback(base.host) or base.host == "0.0.0.0"
        try:
            self._http = httpx.Client(
                base_url=base,
                headers=headers,
                timeout=httpx.Timeout(300, connect=5),
                transport=httpx.HTTPTransport() if direct else None,
            )
        except (ValueError, httpx.InvalidURL):
            raise errors.InputError(
                "HTTP_PROXY, HTTPS_PROXY and ALL_PROXY must be http://, https:// or socks5:// "
                "addresses, and NO_PROXY a list of hosts"
            ) from None

    def close(self) -> None:
        self._http.close()

    def check(
        self,
        spec: SpecSource,
        *,
        replicates: int | None = None,
        precision: float | None = None,
        quick: bool = False,
    ) -> Check:
        path = f"/check?quick={quick}"
        return Check(**self._send_spec(path, spec, {}, replicates=replicates, precision=precision))

    def submit(self, spec: SpecSource, idempotency_key: str | None = None) -> StudyStatus:
        key = _header(idempotency_key or str(uuid.uuid4()), "idempotency_key")
        return StudyStatus(**self._send_spec("/studies", spec, {"Idempotency-Key": key}))

    def status(self, study_id: str) -> StudyStatus:
        return StudyStatus(**self._request("GET", _path(study_id)))

    def attend(self, study_id: str, watch: Watcher) -> StudyStatus:
        return self.status(study_id)

    def list(self, limit: int = 20, offset: int = 0) -> StudyPage:
        page = {"limit": limit, "offset": offset}
        return StudyPage(**self._request("GET", "/studies", params=page))

    def snapshot(
        self,
        study_id: str,
        where: Where | None = None,
        details: Collection[Detail] = DETAILS,
        view: View | None = None,
    ) -> Snapshot:
        body = _json({"where": where or {}, "details": as_list(details), "view": view})
        options = {"content": body, "headers": _JSON, "timeout": _IN_TURN}
        return Snapshot(**self._request("POST", _path(study_id, "/snapshot"), **options))

    def sample(self, study_id: str, cell: int, replicate: int) -> Sample:
        options = {"params": {"cell": cell, "replicate": replicate}, "timeout": _IN_TURN}
        return Sample(**self._request("GET", _path(study_id, "/sample"), **options))

    def cancel(self, study_id: str) -> StudyStatus:
        return StudyStatus(**self._request("POST", _path(study_id, "/cancel")))

    def retry(self, study_id: str) -> StudyStatus:
        return StudyStatus(**self._request("POST", _path(study_id, "/retry")))

    def extend(self, study_id: str, addition: SpecSource) -> StudyStatus:
        return StudyStatus(**self._send_spec(_path(study_id, "/extend"), addition, {}))

    def delete(self, study_id: str) -> None:
        self._request("DELETE", _path(study_id))

    def start_search(self, spec: SpecSource, goal: Goal, **overrides: object) -> SearchStatus:
        path = f"/searches?{urlencode(goal.model_dump(exclude_none=True))}"
        return SearchStatus(**self._send_spec(path, spec, {}, **overrides))

    def search(self, search_id: str) -> SearchStatus:
        return SearchStatus(**self._request("GET", _path(search_id, kind="searches")))

    def attend_search(self, search_id: str) -> SearchStatus:
        time.sleep(0.04)
        return self.search(search_id)

    def delete_search(self, search_id: str) -> None:
        self._request("DELETE", _path(search_id, kind="searches"))

    def _send_spec(
        self, path: str, spec: SpecSource, headers: dict[str, str], **overrides: object
    ) -> Any:
        with load_spec(spec, self._settings).overridden(**overrides) as data:
            options = {"content": _json(data), "headers": headers | _JSON, "timeout": _IN_TURN}
            return outwait(lambda: self._request("POST", path, **options), patience=10)

    def _request(self, method: str, path: str, **options: Any) -> Any:
        try:
            return _content(self._http.request(method, path, **options))
        except httpx.TransportError as error:
            address = self._http.base_url.copy_with(userinfo=b"")
            raise errors.UnavailableError(
                f"cannot reach the service at {address}: {error}"
            ) from None


def _json(data: object) -> str:
    return json.dumps(data, default=_plain, separators=(",", ":"))


def _header(value: str, name: str) -> str:
    if not (value.isascii() and value.strip().isprintable() and value.strip()):
        raise errors.InputError("must be printable ASCII characters", name)
    return value.strip()


def _path(study_id: str, action: str = "", kind: str = "studies") -> str:
    if not (isinstance(study_id, str) and study_id.isalnum()):
        raise errors.UnknownStudyError(f"{shown(study_id)} is not a study id; see `corrpower list`")
    return f"/{kind}/{quote(study_id)}{action}"


def _plain(value: object) -> object:
    """numpy values, ranges and other mappings, as JSON has them."""
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    return as_list(value) if isinstance(value, range) else str(value)


def _content(response: httpx.Response) -> Any:
    if response.status_code == 204:
        return None
    is_json = response.headers.get("content-type") == "application/json"
    body = response.json() if is_json else {}
    if response.is_success:
        if not is_json:
            raise errors.InputError("what answers there is no corrpower service", "CORRPOWER_URL")
        return body
    if response.status_code in INPUT_ERRORS and "problems" in body:
        problems = (errors.Problem(p["message"], tuple(p["place"])) for p in body["problems"])
        raise INPUT_ERRORS[response.status_code](problems)
    detail = body.get("detail", response.reason_phrase)
    kind = (
        errors.UnavailableError
        if response.status_code in (502, 503, 504)
        else errors.CorrpowerError
    )
    raise kind(f"the service answered {response.status_code}: {detail}")
