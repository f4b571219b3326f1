"""Questions, statements and medication lists, and the documents that their evidence quotes."""

import secrets
from collections import OrderedDict
from dataclasses import dataclass
from threading import Lock
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request, Response

from clinvouch import drugs
from clinvouch.drugs.documents import Document
from clinvouch.drugs.medications.input_kinds import InputKind
from clinvouch.drugs.medications.results import MedicationReview
from clinvouch.drugs.results import Answer
from clinvouch.drugs.store import Entry
from clinvouch.errors import NotFoundError
from clinvouch.web.api.bodies import Body, Number, Reviewer
from clinvouch.web.work import Lane, json_response
from clinvouch.workspace import Workspace

if TYPE_CHECKING:
    from clinvouch.llm import Client

_INPUTS_KEPT = 200


class Text(Body):
    text: str


class Statements(Text):
    passages: tuple[str, ...] = ()
    """Evidence to check against, in place of the stored documents."""


class NewInput(Text):
    kind: InputKind | None = None
    """What to read it as, in place of what it looks like."""


@dataclass(frozen=True)
class Guess:
    kind: InputKind


@dataclass(frozen=True)
class Input:
    id: str
    text: str
    kind: InputKind
    guessed: InputKind


class Inputs:
    """The latest texts from the Drugs page, held in memory alone, so that a reload or Back finds them."""

    def __init__(self) -> None:
        self._held: OrderedDict[tuple[str, str], Input] = OrderedDict()
        self._lock = Lock()

    def add(self, reviewer: str, entry: Input) -> Input:
        with self._lock:
            self._held[reviewer, entry.id] = entry
            if len(self._held) > _INPUTS_KEPT:
                self._held.popitem(last=False)
        return entry

    def get(self, reviewer: str, id: str) -> Input:
        if entry := self._held.get((reviewer, id)):
            return entry
        raise NotFoundError("The server no longer holds that text. Enter it again.")


@dataclass(frozen=True)
class Documents:
    total: int
    documents: list[Entry]


def router(workspace: Workspace, llm: "Client | None") -> APIRouter:
    routes, lane = APIRouter(prefix="/drugs", tags=["drugs"]), Lane()
    inputs = Inputs()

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

    @routes.post("/check", response_model=MedicationReview)
    async def check(request: Request, body: Text) -> Response:
        """Review a medication list: a note, table or FHIR Bundle. It is never stored or sent to an LLM."""
        return await lane.answer(request, lambda: drugs.check(body.text, workspace=workspace))

    @routes.post("/kind", response_model=Guess)
    def guess_kind(body: Text) -> Response:
        """Whether a text looks like a question, a text to verify or a medication list."""
        return json_response(Guess(drugs.input_kind(body.text, workspace=workspace)))

    @routes.post("/inputs", response_model=Input)
    def hold_input(body: NewInput, reviewer: Reviewer) -> Response:
        """Hold a text in the server's memory, for its sender alone."""
        guessed = drugs.input_kind(body.text, workspace=workspace)
        entry = Input(secrets.token_hex(12), body.text, body.kind or guessed, guessed)
        return json_response(inputs.add(reviewer, entry))

    @routes.get("/inputs/{id}", response_model=Input)
    def read_input(id: str, reviewer: Reviewer) -> Response:
        return json_response(inputs.get(reviewer, id))

    @routes.get("/documents", response_model=Documents)
    def list_documents(offset: Number = 0, limit: Number = 100) -> Response:
        entries = drugs.list_documents(workspace=workspace)
        return json_response(Documents(len(entries), entries[offset:][:limit]))

    @routes.get("/document", response_model=Document)
    def read_document(id: str) -> Response:
        """The offsets of evidence count this text's Unicode code points."""
        return json_response(drugs.read_document(id, workspace=workspace))

    return routes
