"""What this server has, and whom it takes the client for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from fastapi import APIRouter

import clinvouch
from clinvouch.terminology.formats.writing import FORMATS
from clinvouch.terminology.store import Terminologies
from clinvouch.terminology.systems import ICD10CM, system_label
from clinvouch.valuesets.library import Library
from clinvouch.web.api.bodies import Reviewer
from clinvouch.workspace import Workspace

if TYPE_CHECKING:
    from clinvouch.llm import Client


@dataclass(frozen=True, kw_only=True)
class Overview:
    version: str
    reviewer: str
    signed_in: bool
    """Whether a token established the name. Otherwise the X-Reviewer header gives it."""
    llm: str | None
    library_sets: int
    systems: dict[str, str]
    """The label of each system that a release or the library has, by URI."""
    formats: dict[str, str]


def router(workspace: Workspace, llm: Client | None, *, signed_in: bool) -> APIRouter:
    routes = APIRouter(tags=["server"])

    @routes.get("/overview")
    def overview(reviewer: Reviewer) -> Overview:
        entries = Library(workspace).entries()
        installed = (release.system for release in Terminologies(workspace).releases())
        systems = [ICD10CM, *installed, *sorted({system for entry in entries for system in entry.systems})]
        return Overview(
            version=clinvouch.__version__,
            reviewer=reviewer,
            signed_in=signed_in,
            llm=llm.config.model if llm else None,
            library_sets=len(entries),
            systems={system: system_label(system) for system in systems},
            formats={name: format.label for name, format in FORMATS.items()},
        )

    return routes
