"""The routes of searches."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from corrpower.api import access
from corrpower.api.answers import with_spec
from corrpower.api.routing import FAILURES, Service, Spec, in_lane, spec_body
from corrpower.operations.local import Studies
from corrpower.solving.goal import Goal, SearchStatus

router = APIRouter(prefix="/searches", responses=FAILURES)


@router.post("", status_code=201, openapi_extra=spec_body())
async def start(
    request: Request, spec: Spec, goal: Annotated[Goal, Query()], response: Response
) -> SearchStatus:
    """Seeks n, or the smallest r, for each scenario and test. The same question is sought once."""
    status: SearchStatus = await in_lane(request, with_spec, Studies.start_search, spec, goal=goal)
    response.headers["Location"] = access.url(request, f"/searches/{status.id}")
    return status


@router.get("/{search_id}")
def search(studies: Service, search_id: str) -> SearchStatus:
    return studies.search(search_id)


@router.delete("/{search_id}", status_code=204)
def cancel(studies: Service, search_id: str) -> None:
    """Stops the search, and forgets it."""
    studies.delete_search(search_id)
