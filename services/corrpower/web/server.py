"""The API and the web pages, as one application."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.metadata import version

import uvicorn
from fastapi import Depends, FastAPI
from fastapi.staticfiles import StaticFiles

from corrpower.api import access, failures, managing, planning, reading
from corrpower.api.lanes import Lanes
from corrpower.operations.local import Studies
from corrpower.web import editor, entrance, planner, skin, study_list, study_page
from corrpower_schema.settings import Settings


def create_app(settings: Settings) -> FastAPI:
    studies, lanes = Studies(settings), Lanes(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with studies, closing(lanes):
            lanes.open()
            yield

    app = FastAPI(
        title="corrpower",
        summary="Power and type I error of tests of association, by simulation.",
        version=version("corrpower"),
        lifespan=lifespan,
        redoc_url=None,
        dependencies=[Depends(access.refuse_foreign_requests)],
    )
    app.state.studies, app.state.lanes = studies, lanes
    app.add_middleware(access.mounted_by_proxy)
    failures.install(app, skin.failure_page)
    app.include_router(managing.health)
    for router in (managing.checks, managing.router, reading.router, planning.router):
        app.include_router(router, dependencies=[Depends(access.require_token)])
    for pages in (entrance, planner, study_list, study_page, editor):
        app.include_router(pages.router)
    app.mount("/static", StaticFiles(directory=skin.STATIC))
    return app


def serve(settings: Settings, host: str, port: int) -> None:
    access.check_binding(host, settings)
    app = create_app(settings)
    logging.getLogger(__name__).info("listening on http://%s:%d", host, port)
    uvicorn.run(
        app,
        host=host,
        port=port,
        access_log=False,
        log_level="warning",
        timeout_graceful_shutdown=5,
    )
