"""Questions and statements about drugs, and the documents that their evidence quotes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request, Response

from clinvouch import drugs
from clinvouch.drugs.documents import Document
from clinvouch.drugs.results import Answer
from clinvouch.drugs.store import Entry
from clinvouch.web.api.bodies import Body, Number
from clinvouch.web.work import Lane, json_response
from clinvouch.workspace import Workspace

if TYPE_CHECKING:
    from clinvouch.llm import Client


class Text(Body):
    text: str


class Statements(Text):
    passages: tuple[str, ...] = ()
    """Evidence to check against, in place of the stored documents."""


@dataclass(frozen=True)
class Documents:
    total: int
    documents: list[Entry]


def router(workspace: Workspace, llm: "Client | None") -> APIRouter:
    routes, lane = APIRouter(prefix="/drugs", tags=["drugs"]), Lane()

    @routes.post("/ask", response_model=Answer)
    async def ask(request: Request, body: Text) -> Response:
        """Answer a question from the stored labels."""
        return await lane.answer(request, lambda: drugs.ask(body.text, llm=llm, workspace=workspace))

    @routes.post("/verify", response_model=Answer)
    async def verify(request: Request, body: Statements) -> Response:
        """Check each statement of a text against the stored labels."""
        return await lane.answer(
            request, lambda: drugs.verify(body.text, body.passages, llm=llm, workspace=workspace)
        )

    @routes.get("/documents", response_model=Documents)
    def list_documents(offset: Number = 0, limit: Number = 100) -> Response:
        entries = drugs.list_documents(workspace=workspace)
        return json_response(Documents(len(entries), entries[offset:][:limit]))

    @routes.get("/document", response_model=Document)
    def read_document(id: str) -> Response:
        """The offsets of evidence count this text's Unicode code points."""
        return json_response(drugs.read_document(id, workspace=workspace))

    return routes
