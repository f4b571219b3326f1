"""Drafting, auditing and searching, none of which stores anything."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from clinvouch import valuesets
from clinvouch.terminology.codes import CodeSet
from clinvouch.valuesets.auditing import Audit
from clinvouch.valuesets.guidance.records import MOST_ANSWERS, Answer, Reply
from clinvouch.valuesets.lookup import CodeMatch
from clinvouch.valuesets.results import Draft
from clinvouch.valuesets.review.placement import spelled
from clinvouch.valuesets.review.records import MOST_CODES
from clinvouch.valuesets.usage import Usage
from clinvouch.web.api.bodies import Body, Coding, Name
from clinvouch.web.failures import BusyError
from clinvouch.web.work import Lane
from clinvouch.workspace import Workspace

if TYPE_CHECKING:
    from clinvouch.llm import Client


class Answered(Body):
    question: Name
    """A question's id."""
    answer: Reply


class Idea(Body):
    title: str
    scope: str = ""
    systems: list[Name] = Field([], max_length=50)
    """Names or URIs. None means any."""
    period: Name = ""
    """The years of a study, such as 2013-2025."""
    answers: list[Answered] = Field([], max_length=MOST_ANSWERS)
    """To the questions of earlier drafts of this idea, in the order they were given."""


class Members(Body):
    title: str
    scope: str = ""
    codes: list[Coding] = Field(max_length=MOST_CODES)


class Drafting:
    """The long work on value sets."""

    def __init__(self, workspace: Workspace, llm: "Client | None", usage: Usage | None) -> None:
        self.workspace, self.usage, self.lane = workspace, usage, Lane()
        self._llm, self._has_drafted = llm, False

    def draft(self, idea: Idea) -> Draft:
        made = valuesets.draft(
            idea.title,
            scope=idea.scope,
            systems=idea.systems,
            period=idea.period,
            answers=[Answer(each.question, each.answer) for each in idea.answers],
            llm=self._llm,
            usage=self.usage,
            workspace=self.workspace,
        )
        self._has_drafted = True
        return made

    def reindex(self) -> None:
        """Index a changed library now, so that the next draft need not. A first index is left to a draft,
        which shows its progress."""
        if self._has_drafted:
            with suppress(BusyError):
                self.lane.start(lambda: valuesets.Drafter.open(workspace=self.workspace))


def router(drafting: Drafting) -> APIRouter:
    routes, lane, workspace = APIRouter(tags=["value sets"]), drafting.lane, drafting.workspace

    @routes.post("/valuesets/draft", response_model=Draft)
    async def draft(request: Request, idea: Idea) -> Response:
        """The ranked pool for a title."""
        return await lane.answer(request, lambda: drafting.draft(idea))

    @routes.post("/valuesets/audit", response_model=Audit)
    async def audit(request: Request, members: Members) -> Response:
        """The missing and the suspect codes of a set."""

        def work() -> Audit:
            codes = tuple(dict.fromkeys(spelled(coding.as_code()) for coding in members.codes))
            code_set = CodeSet(id="", title=members.title, scope=members.scope, codes=codes)
            return valuesets.audit(code_set, workspace=workspace)

        return await lane.answer(request, work)

    @routes.get("/codes", response_model=list[CodeMatch])
    async def search_codes(
        request: Request,
        text: str,
        system: Annotated[tuple[str, ...], Query()] = (),
        limit: Annotated[int, Query(ge=1, le=200)] = 20,
    ) -> Response:
        """Codes by code, wording, abbreviation or meaning, best first."""
        return await lane.answer(
            request, lambda: valuesets.search_codes(text, systems=system, limit=limit, workspace=workspace)
        )

    return routes
