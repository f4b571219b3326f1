"""Putting the application together."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

import clinvouch
from clinvouch.valuesets.review.store import Reviews
from clinvouch.web.access import Access, Guard
from clinvouch.web.api import drugs, overview, patients, reviews, valuesets
from clinvouch.web.api.patients import Cohort
from clinvouch.web.failures import LARGEST_BODY, explain_failures
from clinvouch.web.fhir import routes as fhir
from clinvouch.web.work import STREAM
from clinvouch.workspace import Workspace

if TYPE_CHECKING:
    from clinvouch.llm import Client
    from clinvouch.valuesets.usage import Usage

_STATIC = Path(__file__).with_name("static")
_DESCRIPTION = (
    'A failure is `{"detail": "the cause and the next step"}`. Drafts, audits, searches, patient views '
    f"and drug answers send lines of progress first to a client that accepts `{STREAM}`."
)


def create_app(
    *,
    access: Access | None = None,
    cohort: Cohort | None = None,
    llm: Client | None = None,
    usage: Usage | None = None,
    workspace: Workspace | None = None,
) -> ASGIApp:
    """Every path and model that a request can reach is fixed here: no request names one."""
    access, store = access or Access(), Reviews(workspace)
    app = FastAPI(
        title="Clinvouch",
        version=clinvouch.__version__,
        description=_DESCRIPTION,
        openapi_url="/api/openapi.json",
        # FastAPI's own documentation pages load their scripts from another host.
        docs_url=None,
        redoc_url=None,
        max_body_size=LARGEST_BODY,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    explain_failures(app)
    drafting = valuesets.Drafting(store.workspace, llm, usage)
    for router in (
        overview.router(store.workspace, llm, signed_in=bool(access.tokens)),
        valuesets.router(drafting),
        reviews.router(store, drafting),
        patients.router(cohort),
        drugs.router(store.workspace, llm),
    ):
        app.include_router(router, prefix="/api")
    app.include_router(fhir.router(store), prefix="/fhir", include_in_schema=False)
    app.mount("/static", StaticFiles(directory=_STATIC))

    @app.get("/", include_in_schema=False)
    async def workbench() -> Response:
        return FileResponse(_STATIC / "index.html")

    return Guard(app, access, drafts_are_private=llm is not None or usage is not None)
