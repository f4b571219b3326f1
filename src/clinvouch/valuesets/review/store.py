"""The sets under review in a workspace."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import chain, count
from typing import NamedTuple, get_args

from clinvouch.errors import InputError, NotFoundError
from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.formats.identifiers import own_urn
from clinvouch.terminology.formats.verdicts import Verdict
from clinvouch.terminology.store import Terminologies
from clinvouch.terminology.systems import normalize_code, resolve_system
from clinvouch.valuesets.library import Library
from clinvouch.valuesets.request import Request
from clinvouch.valuesets.review import history as stored
from clinvouch.valuesets.review.history import History
from clinvouch.valuesets.review.placement import NOWHERE, Place, places, release_names, vouched_for
from clinvouch.valuesets.review.records import (
    ConflictError,
    Deciding,
    Entry,
    Header,
    Origin,
    Proposal,
    Review,
    Suggestion,
    Summary,
    Version,
)
from clinvouch.valuesets.review.standing import derive_row
from clinvouch.workspace import Workspace, notify

MOST_CODES = 100_000
"""In one proposal, or in one decision."""

_PROPOSALS = get_args(Origin)


class _Basis(NamedTuple):
    header: Header
    suggestions: dict[Code, Suggestion]
    places: dict[Code, Place]


class Reviews:
    """Each write is on disk when it returns. Safe to use from several threads and processes.

    `seen` is the revision at which a reviewer last read the set, and by default the current one. A decision
    that contradicts one which its reviewer had not seen is kept beside that one, as a conflict.
    """

    def __init__(self, workspace: Workspace | None = None) -> None:
        self.workspace = workspace or Workspace()
        self._database = self.workspace.database("reviews", stored.MIGRATIONS)
        # What a revision or a version number stands for never changes, so these cannot go stale.
        self._basis_under = lru_cache(32)(self._read_basis)
        self._members = lru_cache(128)(self._read_members)
        self._summary = lru_cache(4096)(self._summarise)

    def start(self, proposal: Proposal, *, reviewer: str) -> str:
        """Store a new set, and return its id, which is made from its title."""
        _check_size(proposal.suggestions)
        slug = Request(proposal.header.title, proposal.header.scope).id[:58].rstrip("-")
        # Publishing must not replace a library set that happens to have the same id.
        in_library = {entry.id for entry in Library(self.workspace).entries()}
        with self._database.writing() as sql:
            taken = in_library | stored.read_revisions(sql).keys()
            set_id = next(id for id in chain([slug], (f"{slug}-{n}" for n in count(2))) if id not in taken)
            History(sql, set_id, new=True).append_proposal(proposal, reviewer)
        return set_id

    def propose(self, set_id: str, proposal: Proposal, *, reviewer: str) -> None:
        """Replace a set's proposal. Every decision stands."""
        _check_size(proposal.suggestions)
        with self._database.writing() as sql:
            History(sql, set_id).append_proposal(proposal, reviewer)

    def revisions(self) -> dict[str, int]:
        """The last revision of every set, by id."""
        with self._database.reading() as sql:
            return stored.read_revisions(sql)

    def summaries(self) -> list[Summary]:
        """The most recently changed first."""
        revisions = self.revisions()
        return sorted(map(self._summary, revisions, revisions.values()), key=lambda s: s.time, reverse=True)

    def read(self, set_id: str, *, since: int | None = None, until: int | None = None) -> Review:
        """The set now, or at revision `until`. With `since`, perhaps only the rows changed after it."""
        with self._database.reading() as sql:
            return self._review(History(sql, set_id, until=until), stored.read_versions(sql, set_id), since)

    def history(self, set_id: str, *, limit: int | None = None, before: int | None = None) -> list[Entry]:
        """Newest first."""
        with self._database.reading() as sql:
            return History(sql, set_id).entries(limit, before)

    def decide(
        self,
        set_id: str,
        verdicts: Mapping[Code, Verdict],
        *,
        reviewer: str,
        seen: int | None = None,
        note: str = "",
        how: Deciding = "decide",
    ) -> None:
        """Record the verdicts as one step. A code that the set does not list yet is added to it."""
        if not verdicts:
            raise InputError("The decision names no code. Choose at least one.")
        _check_size(verdicts)
        marks = dict(zip(self._known(set_id, verdicts), map(Verdict, verdicts.values()), strict=True))
        with self._database.writing() as sql:
            History(sql, set_id).append(how, reviewer, marks=marks, seen=seen, note=note)

    def undo(self, set_id: str, *, reviewer: str) -> None:
        """Withdraw the reviewer's own last decision. The history keeps both entries."""
        with self._database.writing() as sql:
            history = History(sql, set_id)
            if (revision := history.last_to_undo(reviewer)) is None:
                raise InputError(f"{reviewer} has no decision to undo in this set.")
            history.append("undo", reviewer, undoes=revision)

    def comment(self, set_id: str, text: str, *, reviewer: str, code: Code | None = None) -> None:
        """Comment on a code, or on the whole set."""
        if not text.strip():
            raise InputError("The comment is empty. Write something first.")
        marks = dict.fromkeys(self._known(set_id, [code] if code else []))
        with self._database.writing() as sql:
            History(sql, set_id).append("comment", reviewer, marks=marks, note=text)

    def archive(self, set_id: str, *, reviewer: str, archived: bool = True) -> None:
        """Put a set aside, or bring it back. Nothing is deleted, and its versions stay published."""
        with self._database.writing() as sql:
            History(sql, set_id).append("archive" if archived else "restore", reviewer)

    def publish(
        self,
        set_id: str,
        *,
        reviewer: str,
        seen: int | None = None,
        note: str = "",
        accept_pending: bool = False,
    ) -> Version:
        """Sign the included codes as the next version, and add it to the library.

        With `accept_pending`, undecided codes stay out and suspect members stay in.
        """
        with self._database.writing() as sql:
            history = History(sql, set_id)
            review = self._review(history, stored.read_versions(sql, set_id))
            if seen is not None and history.latest(*_PROPOSALS, *get_args(Deciding), "undo") > seen:
                raise ConflictError("The set has changed since you read it. Check the changes, then publish.")
            _check_ready(review, accept_pending)
            version = self._sign(history, review, reviewer, note)
        # Should this be interrupted, publishing again finds the same version and completes it.
        Library(self.workspace).add([self.members(version)])
        return version

    def versions(self, id_or_url: str | None = None) -> tuple[Version, ...]:
        """The published versions of one set, or of all, oldest first."""
        with self._database.reading() as sql:
            return stored.read_versions(sql, id_or_url)

    def version(self, set_id: str, number: int | None = None) -> Version:
        """By default, the latest."""
        versions = self.versions(set_id)
        if found := [version for version in versions if number in (None, version.number)]:
            return found[-1]
        step = f"Its latest is {len(versions)}." if versions else "See `clinvouch valueset list`."
        which = "version" if number is None else f"version {number}"
        raise NotFoundError(f"{set_id!r} has no published {which}. {step}")

    def members(self, version: Version) -> CodeSet:
        return CodeSet(
            id=version.id,
            title=version.title,
            scope=version.scope,
            url=version.url,
            version=str(version.number),
            publisher=version.reviewer,
            codes=self._members(version.id, version.number),
        )

    def _review(self, history: History, versions: Iterable[Version], since: int | None = None) -> Review:
        basis = self._basis(history)
        partial = since is not None and history.latest(*_PROPOSALS, "publish") <= since <= history.revision
        marks = history.marks(history.touched_after(since or 0) if partial else None)
        added = places((code for code in marks if code not in basis.suggestions), self.workspace)
        owned = _is_owned(history)
        rows = (
            derive_row(
                code,
                basis.suggestions.get(code),
                marks.get(code, ()),
                basis.places.get(code) or added.get(code, NOWHERE),
                owned=owned,
            )
            for code in (marks if partial else {**basis.suggestions, **marks})
        )
        return Review(
            id=history.id,
            revision=history.revision,
            header=basis.header,
            versions=tuple(version for version in versions if version.revision <= history.revision),
            archived=_is_archived(history),
            partial=partial,
            rows=tuple(rows),
        )

    def _sign(self, history: History, review: Review, reviewer: str, note: str) -> Version:
        members = review.code_set()
        releases = release_names(members.codes, self.workspace)
        for last in review.versions[-1:]:
            same_header = (last.title, last.scope, last.releases) == (members.title, members.scope, releases)
            if same_header and self._members(last.id, last.number) == members.codes:
                notify(f"Nothing has changed since version {last.number}, so no new version was made.")
                return last
        # The signature is the decision for each member that had none, so no later draft can drop it.
        unclaimed = (
            r for r in review.rows if r.verdict == Verdict.INCLUDE and (r.pending or not r.decisions)
        )
        marks = {row.as_code(): row.verdict for row in unclaimed}
        time = history.append("publish", reviewer, marks=marks, note=note)
        version = Version(
            id=review.id,
            number=len(review.versions) + 1,
            revision=history.revision,
            title=members.title,
            scope=members.scope,
            url=own_urn(review.id),
            size=len(members.codes),
            reviewer=stored.reviewer_name(reviewer),
            time=time,
            note=note.strip(),
            releases=releases,
        )
        history.append_version(version, members.codes)
        return version

    def _known(self, set_id: str, given: Iterable[Code]) -> list[Code]:
        """The codes in order, spelled and named as the set or their release has them."""
        codes = list(map(spelled, given))
        with self._database.reading() as sql:
            history = History(sql, set_id)
            suggestions = self._basis(history).suggestions
            known = {code: suggestions[code].code for code in codes if code in suggestions}
            known |= {code: code for code in history.marks({c.code for c in codes if c not in known})}
        known |= {code: code for code in vouched_for([c for c in codes if c not in known], self.workspace)}
        return [known[code] for code in codes]

    def _basis(self, history: History) -> _Basis:
        releases = tuple(Terminologies(self.workspace).releases())
        return self._basis_under(releases, history.id, history.latest(*_PROPOSALS))

    def _read_basis(self, releases: object, set_id: str, revision: int) -> _Basis:
        """`releases` is part of the cache's key, so that codes are placed again when one is installed."""
        with self._database.reading() as sql:
            proposal = stored.read_proposal(sql, set_id, revision)
        suggestions = {suggestion.code: suggestion for suggestion in proposal.suggestions}
        return _Basis(proposal.header, suggestions, places(suggestions, self.workspace))

    def _read_members(self, set_id: str, number: int) -> tuple[Code, ...]:
        with self._database.reading() as sql:
            return stored.read_members(sql, set_id, number)

    def _summarise(self, set_id: str, revision: int) -> Summary:
        with self._database.reading() as sql:
            history = History(sql, set_id, until=revision)
            proposal = stored.read_proposal(sql, set_id, history.latest(*_PROPOSALS))
            marks, owned, archived = history.marks(), _is_owned(history), _is_archived(history)
            version = sum(each.revision <= revision for each in stored.read_versions(sql, set_id))
            (last,) = history.entries(limit=1)
        # Most of a pool is left out and untouched, and no count needs a code's place in its release.
        listed = {s.code: s for s in proposal.suggestions if s.verdict != Verdict.EXCLUDE}
        rows = [
            derive_row(code, listed.get(code), marks.get(code, ()), NOWHERE, owned=owned)
            for code in {**listed, **marks}
        ]
        codes = tuple(sorted(row.as_code() for row in rows if row.verdict == Verdict.INCLUDE))
        return Summary(
            id=set_id,
            title=proposal.header.title,
            included=len(codes),
            pending=sum(row.pending for row in rows),
            conflicts=sum(row.conflict for row in rows),
            version=version or None,
            changed=bool(version) and codes != self._members(set_id, version),
            archived=archived,
            reviewer=last.reviewer,
            time=last.time,
        )


def spelled(code: Code) -> Code:
    """The code under its system's URI, as that system writes it."""
    system = resolve_system(code.system)
    if not (text := normalize_code(system, code.code)):
        raise InputError("A code is empty. Fill it in.")
    return replace(code, system=system, code=text)


def _is_owned(history: History) -> bool:
    return bool(history.latest("import", "publish"))


def _is_archived(history: History) -> bool:
    return history.latest("archive") > history.latest("restore")


def _check_size(codes: Collection[object]) -> None:
    if len(codes) > MOST_CODES:
        raise InputError(f"That is {len(codes):,} codes; the limit is {MOST_CODES:,}. Take a narrower part.")


def _check_ready(review: Review, accept_pending: bool) -> None:
    if conflicts := [row.code for row in review.rows if row.conflict]:
        raise ConflictError(
            f"Codes about which reviewers disagree: {len(conflicts):,}, such as {conflicts[0]}. "
            "Decide each again, then publish."
        )
    if (pending := sum(row.pending for row in review.rows)) and not accept_pending:
        raise InputError(
            f"Codes still to review: {pending:,}. Decide them, or accept them as they stand "
            "(--accept-pending): undecided codes stay out, and suspect members stay in."
        )
    if all(row.verdict != Verdict.INCLUDE for row in review.rows):
        raise InputError("No code is included, so there is nothing to publish. Include at least one.")
