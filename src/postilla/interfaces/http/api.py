"""Puts the routes, the page and the gate together."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from postilla.interfaces.http import schemas
from postilla.interfaces.http.context import Site, Visitor
from postilla.interfaces.http.gate import STATIC_PATH, Gate
from postilla.interfaces.http.replies import Reply, failure, logger
from postilla.interfaces.http.routes import (
    admin,
    documents,
    openai,
    personal,
    questions,
    review,
    sign_in,
    teaching,
)
from postilla.service.app import Postilla
from postilla.types import Asker

_WEB = Path(__file__).parent.parent / "web"
_FAILURES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": schemas.Failure, "description": "Refused; the message says what to do."},
    503: {"model": schemas.Failure, "description": "The store or a model cannot be used."},
}


def build(app: Postilla, local: Asker | None = None) -> FastAPI:
    """`local` is the asker on loopback while no token exists."""
    site = Site(app, local)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        site.close()

    api = FastAPI(
        title="Postilla",
        summary="Answers questions about policy documents, with the sentence behind each answer.",
        version=version("postilla"),
        docs_url=None,  # both viewers load their scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,
        default_response_class=Reply,
        responses=_FAILURES,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys((HTTPException, RequestValidationError), _refuse),
        lifespan=lifespan,
    )
    api.state.site = site
    api.add_middleware(Gate, site=site)
    for routes in (questions, documents, personal, admin, teaching, review, sign_in, openai):
        api.include_router(routes.router)
    if sign_ins := site.doorkeeper.sign_ins:
        api.include_router(sign_in.Entrance(site, sign_ins).router)

    probe: asyncio.Task[list[str]] | None = None

    def faults() -> list[str]:
        found = app.check()
        site.doorkeeper.check_tokens()  # last, so that a database that has just gone is a failure
        return found

    @api.get("/healthz", tags=["operations"])
    async def health() -> dict[str, str]:
        """503 if questions would fail; `degraded` if they would be answered but not recorded."""
        nonlocal probe
        # Anyone may call it, so callers share one probe: they take one thread, and never queue.
        if probe is None or probe.done():
            probe = asyncio.create_task(asyncio.to_thread(faults))
        found = await asyncio.shield(probe)
        for fault in found:
            logger.warning(fault)
        return {"status": "degraded" if found else "ok"}

    @api.get(
        "/metrics",
        tags=["operations"],
        response_class=Response,
        responses=schemas.content("text/plain"),
    )
    async def metrics(_: Visitor) -> Response:
        return Response(generate_latest(site.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @api.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_WEB / "index.html")

    mimetypes.add_type("text/javascript", ".js")  # some Windows registries say text/plain
    api.mount(STATIC_PATH, StaticFiles(directory=_WEB))
    return api


async def _refuse(_: Request, error: Exception) -> Response:
    return failure(error)
