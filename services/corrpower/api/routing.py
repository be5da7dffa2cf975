"""What routes share: the studies, the body of a request, and the way to a lane."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request

from corrpower.api.failures import Failure
from corrpower.api.lanes import Lanes, Task
from corrpower.operations.local import Studies
from corrpower_schema.spec.json_schema import spec_schema
from corrpower_schema.spec.syntax import check_size
from corrpower_worker.catalog import catalog

T = TypeVar("T")

FAILURES: dict[int | str, dict[str, Any]] = {
    code: {"model": Failure} for code in (401, 403, 404, 409, 413, 422, 503)
}


async def _studies(request: Request) -> Studies:
    studies: Studies = request.app.state.studies
    return studies


Service = Annotated[Studies, Depends(_studies)]


async def in_lane(request: Request, make: Callable[..., T], *arguments: Any, **options: Any) -> T:
    """`make(studies, *arguments, **options)`, within the limits of one request."""
    lanes: Lanes = request.app.state.lanes
    return await lanes.run(Task(make, arguments, options), request.is_disconnected)


async def read_body(request: Request, max_bytes: int) -> bytes:
    """Stops reading at the limit, whatever length the client has declared."""
    body = bytearray()
    async for part in request.stream():
        body += part
        check_size(len(body), max_bytes)
    return bytes(body)


async def _body(request: Request, studies: Service) -> bytes:
    return await read_body(request, studies.settings.max_spec_bytes)


Spec = Annotated[bytes, Depends(_body)]


def spec_body(**changes: object) -> dict[str, Any]:
    content = {"schema": spec_schema(catalog()) | changes}
    types = dict.fromkeys(["application/json", "application/yaml"], content)
    return {"requestBody": {"required": True, "content": types}}
