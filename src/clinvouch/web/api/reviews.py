"""The sets under review. A write returns the rows that have changed since the revision it names as `seen`."""

import io
import secrets
from dataclasses import dataclass, fields
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from clinvouch.errors import InputError, NotFoundError
from clinvouch.files.sources import File
from clinvouch.terminology.comparing import SetDiff, diff_sets
from clinvouch.terminology.formats.layout import ListLayout
from clinvouch.terminology.formats.verdicts import Verdict
from clinvouch.terminology.formats.writing import FORMATS, FormatName
from clinvouch.valuesets.review.exchange import export_review, import_for_review, members_at
from clinvouch.valuesets.review.placement import branch_members
from clinvouch.valuesets.review.proposals import propose_draft
from clinvouch.valuesets.review.records import (
    MOST_CODES,
    Entry,
    Guidance,
    Preview,
    Proposal,
    Review,
    Summary,
    Version,
)
from clinvouch.valuesets.review.sheets import Applied, apply_sheet
from clinvouch.valuesets.review.store import Reviews
from clinvouch.web.api.bodies import Body, Coding, Name, Number, Reviewer
from clinvouch.web.api.valuesets import Answered, Drafting, Idea
from clinvouch.web.work import json_response

Which = Number | Literal["draft"]
FileName = Annotated[
    str, Query(max_length=255, description="Tells the format, and names the file in errors.")
]
_PREVIEWS_KEPT = 16
_UPLOAD = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}


class Seen(Body):
    seen: Number
    """The revision at which the reviewer last read the set."""


class Verdicts(Seen):
    verdict: Verdict
    codes: list[Coding] = Field([], max_length=MOST_CODES)
    branch: Coding | None = None
    """Also this code and every code below it in its release."""
    note: str = ""


class Remark(Seen):
    text: str
    code: Coding | None = None


class Signature(Seen):
    note: str = ""
    accept_pending: bool = False
    """Undecided codes stay out, and suspect members stay in."""


class Reply(Seen, Answered):
    pass


class Title(Seen):
    title: str


class Acceptance(Body):
    preview: Name
    """The `id` that the preview gave."""


class Archiving(Seen):
    archived: bool


@dataclass(frozen=True)
class Started:
    ids: list[str]


@dataclass(frozen=True)
class Previewed:
    id: str
    changes: Preview


@dataclass(frozen=True, slots=True, kw_only=True)
class Undone(Review):
    message: str


def router(reviews: Reviews, drafting: Drafting) -> APIRouter:
    routes = APIRouter(prefix="/reviews", tags=["reviews"])
    _add_starting(routes, reviews, drafting)
    _add_redrafting(routes, reviews, drafting)
    _add_reading(routes, reviews)
    _add_asking(routes, reviews, drafting)
    _add_deciding(routes, reviews, drafting)
    return routes


def _add_starting(routes: APIRouter, reviews: Reviews, drafting: Drafting) -> None:
    @routes.post("", response_model=Started)
    async def start(request: Request, idea: Idea, reviewer: Reviewer) -> Response:
        """Draft a set and put it under review."""
        return await drafting.lane.answer(
            request, lambda: Started([reviews.start(propose_draft(drafting.draft(idea)), reviewer=reviewer)])
        )

    @routes.post("/import", response_model=Started, openapi_extra=_UPLOAD)
    async def import_file(
        request: Request,
        name: FileName,
        reviewer: Reviewer,
        system: str | None = None,
        column: Annotated[tuple[str, ...], Query()] = (),
        category: str | None = None,
        subcodes: bool = False,
    ) -> Response:
        """Audit each set in the file that is the body, and put it under review."""
        file = await _upload(request, name)
        layout = ListLayout(column=column, category=category, subcodes=subcodes)

        def work() -> Started:
            return Started(import_for_review(reviews, file, reviewer=reviewer, system=system, layout=layout))

        return await drafting.lane.answer(request, work)

    @routes.post("/{id}/sheet", response_model=Applied, openapi_extra=_UPLOAD)
    async def apply_review_sheet(request: Request, id: str, name: FileName, reviewer: Reviewer) -> Response:
        """Record the decisions on the edited review sheet that is the body."""
        file = await _upload(request, name)
        return await drafting.lane.answer(
            request, lambda: apply_sheet(reviews, file, reviewer=reviewer, set_id=id)[0]
        )


def _add_redrafting(routes: APIRouter, reviews: Reviews, drafting: Drafting) -> None:
    previews: dict[str, tuple[str, Proposal, int]] = {}

    @routes.post("/{id}/draft", response_model=Review)
    async def draft_again(request: Request, id: str, idea: Idea, reviewer: Reviewer) -> Response:
        """Replace the proposal with a new draft. Every decision holds."""

        def work() -> Review:
            reviews.propose(id, propose_draft(drafting.draft(idea)), reviewer=reviewer)
            return reviews.read(id)

        return await drafting.lane.answer(request, work)

    @routes.post("/{id}/preview", response_model=Previewed)
    async def preview(request: Request, id: str, idea: Idea) -> Response:
        """What a new draft would add and remove. The set stays as it is until the preview is accepted."""

        def work() -> Previewed:
            proposal = propose_draft(drafting.draft(idea))
            previewed = Previewed(secrets.token_hex(8), reviews.preview(id, proposal))
            previews[previewed.id] = id, proposal, previewed.changes.seen
            for old in list(previews)[:-_PREVIEWS_KEPT]:
                previews.pop(old, None)
            return previewed

        return await drafting.lane.answer(request, work)

    @routes.post("/{id}/accept", response_model=Review)
    def accept(id: str, body: Acceptance, reviewer: Reviewer) -> Response:
        """Replace the proposal with the one that was previewed. 409 if the set has changed since."""
        if (held := previews.get(body.preview)) is None or held[0] != id:
            raise NotFoundError("The server no longer holds that preview. Draft again.")
        _, proposal, seen = held
        reviews.propose(id, proposal, reviewer=reviewer, seen=seen)
        return json_response(reviews.read(id))


def _add_reading(routes: APIRouter, reviews: Reviews) -> None:
    @routes.get("", response_model=list[Summary])
    def list_sets() -> Response:
        return json_response(reviews.summaries())

    @routes.get("/{id}", response_model=Review)
    def read(id: str, since: Number | None = None) -> Response:
        """Every row or, where `partial` is true, those that changed after revision `since`."""
        return json_response(reviews.read(id, since=since))

    @routes.get("/{id}/history", response_model=list[Entry])
    def history(
        id: str, limit: Annotated[int, Query(ge=1, le=1000)] = 100, before: Number | None = None
    ) -> Response:
        return json_response(reviews.history(id, limit=limit, before=before))

    @routes.get("/{id}/diff", response_model=SetDiff)
    def compare(id: str, before: Which, after: Which = "draft") -> Response:
        sets = (members_at(reviews, id, which) for which in (before, after))
        return json_response(diff_sets(*sets, workspace=reviews.workspace))

    @routes.get("/{id}/export", response_class=Response)
    def export(id: str, format: FormatName, at: Which = "draft") -> Response:
        export_review(reviews, id, at, format, content := io.BytesIO())
        # Only an id that exists gets here, and those are made of letters, digits and hyphens.
        name = f"{id}-{'draft' if at == 'draft' else f'v{at}'}{FORMATS[format].suffix}"
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Response(content.getvalue(), headers=headers, media_type=FORMATS[format].media_type)


def _add_asking(routes: APIRouter, reviews: Reviews, drafting: Drafting) -> None:
    @routes.get("/{id}/questions", response_model=Guidance)
    def questions(id: str) -> Response:
        """Those that would settle the most now, best first, and the errors that are expected to remain."""
        return json_response(reviews.guidance(id, usage=drafting.usage))

    @routes.post("/{id}/answers", response_model=Review)
    def answer(id: str, body: Reply, reviewer: Reviewer) -> Response:
        """409 if the questions have changed since `seen`, or this one is settled."""
        reviews.answer(id, body.question, body.answer, reviewer=reviewer, seen=body.seen)
        return json_response(reviews.read(id, since=body.seen))


def _add_deciding(routes: APIRouter, reviews: Reviews, drafting: Drafting) -> None:
    def changes(id: str, body: Seen) -> Response:
        return json_response(reviews.read(id, since=body.seen))

    @routes.post("/{id}/decisions", response_model=Review)
    def decide(id: str, body: Verdicts, reviewer: Reviewer) -> Response:
        """A verdict that contradicts one made after `seen` is kept too, and its row shows the conflict."""
        codes = [coding.as_code() for coding in body.codes]
        codes += branch_members(body.branch.as_code(), reviews.workspace) if body.branch else []
        reviews.decide(
            id, dict.fromkeys(codes, body.verdict), reviewer=reviewer, seen=body.seen, note=body.note
        )
        return changes(id, body)

    @routes.post("/{id}/undo", response_model=Undone)
    def undo(id: str, body: Seen, reviewer: Reviewer) -> Response:
        """Withdraw the reviewer's own last decision, answer, sheet, new draft or renaming."""
        message = reviews.undo(id, reviewer=reviewer)
        review = reviews.read(id, since=body.seen)
        return json_response(
            Undone(message=message, **{f.name: getattr(review, f.name) for f in fields(review)})
        )

    @routes.post("/{id}/title", response_model=Review)
    def rename(id: str, body: Title, reviewer: Reviewer) -> Response:
        reviews.rename(id, body.title, reviewer=reviewer)
        return changes(id, body)

    @routes.post("/{id}/comments", response_model=Review)
    def comment(id: str, body: Remark, reviewer: Reviewer) -> Response:
        reviews.comment(id, body.text, reviewer=reviewer, code=body.code.as_code() if body.code else None)
        return changes(id, body)

    @routes.post("/{id}/archive", response_model=Review)
    def archive(id: str, body: Archiving, reviewer: Reviewer) -> Response:
        reviews.archive(id, reviewer=reviewer, archived=body.archived)
        return changes(id, body)

    @routes.post("/{id}/versions", response_model=Version)
    def publish(id: str, body: Signature, reviewer: Reviewer) -> Response:
        """409 if the set has changed since `seen`, or has conflicts."""
        version = reviews.publish(
            id, reviewer=reviewer, seen=body.seen, note=body.note, accept_pending=body.accept_pending
        )
        drafting.reindex()
        return json_response(version)


async def _upload(request: Request, name: str) -> File:
    if not (content := await request.body()):
        raise InputError(f"{name} is empty. Choose the file again.")
    return File.from_bytes(name, content)
