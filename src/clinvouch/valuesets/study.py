"""The lists of a study, from wherever they are kept, each with what a reader needs to trust it."""

import re
from dataclasses import dataclass
from pathlib import Path

from clinvouch.errors import InputError, NotFoundError
from clinvouch.terminology.codes import CodeSet
from clinvouch.terminology.formats import ListLayout, read_sets
from clinvouch.valuesets.library import Library
from clinvouch.valuesets.review.records import Version
from clinvouch.valuesets.review.store import Reviews
from clinvouch.workspace import Workspace, notify

_AT_VERSION = re.compile(r"(?P<id>.+?)(@(?P<at>\d{1,9}|draft))?", re.DOTALL)
_DECIDING = ("decide", "sheet", "answer")


@dataclass(frozen=True, slots=True, kw_only=True)
class StudyList:
    code_set: CodeSet
    source: str
    """Where it came from: a review, the library, or a file's name."""
    signed: Version | None = None
    reviewers: tuple[str, ...] = ()
    """Everyone who decided about its codes."""
    pending: int = 0
    """The codes that an unsigned draft has still to review."""


def find_lists(
    *names: str | Path,
    system: str | None = None,
    layout: ListLayout | None = None,
    workspace: Workspace | None = None,
) -> list[StudyList]:
    """Each name is a file, a set under review (`id`, `id@2` or `id@draft`), or a set in the library.

    A set under review gives its latest published version, or else its draft. With no names, all of those do.
    """
    reviews, library = Reviews(workspace), Library(workspace)
    if not names and not (names := tuple(sorted(s.id for s in reviews.summaries() if not s.archived))):
        raise InputError("No set is under review. Name the files or the library's sets that you want.")
    found: list[StudyList] = []
    for name in map(str, names):
        parts = _AT_VERSION.fullmatch(name)
        if name and Path(name).expanduser().exists():
            sets = read_sets(name, system=system, layout=layout, find_set=library.find, workspace=workspace)
            found += (StudyList(code_set=code_set, source=Path(name).name) for code_set in sets)
        elif parts and parts["id"] in reviews.revisions():
            found.append(_under_review(reviews, parts["id"], parts["at"]))
        elif stored := library.find(name):
            found.append(StudyList(code_set=stored, source="library"))
        else:
            raise NotFoundError(
                f"{name!r} is not a file, a set under review or a set in the library. "
                "See `clinvouch valueset list` and `clinvouch library list`."
            )
    return found


def _under_review(reviews: Reviews, set_id: str, at: str | None) -> StudyList:
    if at == "draft" or not (at or reviews.versions(set_id)):
        review = reviews.read(set_id)
        return StudyList(
            code_set=review.code_set(),
            source="review",
            reviewers=_reviewers(reviews, set_id, review.revision),
            pending=sum(row.pending for row in review.rows),
        )
    version = reviews.version(set_id, int(at) if at else None)
    members = reviews.members(version)
    if not at and reviews.read(set_id).code_set().codes != members.codes:
        notify(
            f"{set_id} has changed since version {version.number}, which is used. "
            f"For the draft, name {set_id}@draft."
        )
    reviewers = _reviewers(reviews, set_id, version.revision)
    return StudyList(code_set=members, source="review", signed=version, reviewers=reviewers)


def _reviewers(reviews: Reviews, set_id: str, revision: int) -> tuple[str, ...]:
    entries = reversed(reviews.history(set_id, before=revision + 1))
    return tuple(dict.fromkeys(entry.reviewer for entry in entries if entry.action in _DECIDING))
