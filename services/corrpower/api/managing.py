"""The routes that create and manage studies. Each is one call to `Studies`."""

import uuid
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from sqlalchemy import select

from corrpower.api import access
from corrpower.api.answers import with_spec
from corrpower.api.failures import Failure
from corrpower.api.routing import FAILURES, Service, Spec, in_lane, spec_body
from corrpower.operations.local import Studies
from corrpower.operations.protocol import Check
from corrpower_schema.status import StudyPage, StudyStatus

health = APIRouter(responses={503: {"model": Failure}})
checks = APIRouter(responses=FAILURES)
router = APIRouter(prefix="/studies", responses=FAILURES)


@health.get("/healthz")
def healthz(studies: Service) -> dict[str, str]:
    """Answers 200 while the database does. Needs no token."""
    with studies.database.read() as connection:
        connection.execute(select(1))
    return {"status": "ok"}


@checks.post("/check", openapi_extra=spec_body())
async def check(request: Request, spec: Spec, quick: bool = True) -> Check:
    """Validates a spec without storing it, and estimates its cost: by timing it, if not `quick`."""
    return await in_lane(request, with_spec, Studies.check, spec, quick=quick)


@router.post("", status_code=201, openapi_extra=spec_body())
async def submit(
    request: Request,
    spec: Spec,
    response: Response,
    idempotency_key: Annotated[str | None, Header(pattern=r"^[ -~]{1,200}$")] = None,
) -> StudyStatus:
    """Creates a study from a spec in JSON or YAML. One `Idempotency-Key` makes one study."""
    key = idempotency_key or str(uuid.uuid4())  # since a task may be repeated
    status: StudyStatus = await in_lane(
        request, with_spec, Studies.submit, spec, idempotency_key=key
    )
    response.headers["Location"] = access.url(request, f"/studies/{status.id}")
    return status


@router.get("")
def list_studies(
    studies: Service,
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> StudyPage:
    return studies.list(limit, offset)


@router.get("/{study_id}")
def status(studies: Service, study_id: str) -> StudyStatus:
    return studies.status(study_id)


@router.post("/{study_id}/cancel")
def cancel(studies: Service, study_id: str) -> StudyStatus:
    """Stops the study. What has been counted stays."""
    return studies.cancel(study_id)


@router.post("/{study_id}/retry")
def retry(studies: Service, study_id: str) -> StudyStatus:
    """Takes up a failed or cancelled study again."""
    return studies.retry(study_id)


@router.post("/{study_id}/extend", openapi_extra=spec_body(required=[]))
async def extend(request: Request, study_id: str, addition: Spec) -> StudyStatus:
    """Adds replicates, sizes, scenarios, tests or alphas. Only what is missing is computed."""
    return await in_lane(request, with_spec, Studies.extend, addition, study_id)


@router.delete("/{study_id}", status_code=204)
def delete(studies: Service, study_id: str) -> None:
    studies.delete(study_id)
