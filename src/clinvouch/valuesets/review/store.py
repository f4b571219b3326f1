"""The sets under review in a workspace."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache

from clinvouch.errors import InputError, NotFoundError
from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.formats.verdicts import Verdict
from clinvouch.valuesets.guidance.records import Answer, Reply
from clinvouch.valuesets.library import Library
from clinvouch.valuesets.request import Request
from clinvouch.valuesets.review import history as stored
from clinvouch.valuesets.review.history import History
from clinvouch.valuesets.review.records import (
    ConflictError,
    Entry,
    Guidance,
    Preview,
    Proposal,
    Review,
    Row,
    Summary,
    Version,
)
from clinvouch.valuesets.review.schema import MIGRATIONS
from clinvouch.valuesets.review.signing import sign
from clinvouch.valuesets.review.state import State, States
from clinvouch.valuesets.review.transaction import Transaction
from clinvouch.valuesets.usage import Usage
from clinvouch.workspace import Workspace

_UNDONE = {
    "draft": "new draft",
    "selection": "selection",
    "decide": "decision",
    "sheet": "sheet",
    "answer": "answer",
    "rename": "renaming",
}


class Reviews:
    """Each write is on disk when it returns. Safe to use from several threads and processes.

    `seen` is the revision at which a reviewer last read the set, and by default the current one. A decision
    that contradicts one which its reviewer had not seen is kept beside that one, as a conflict.
    """

    def __init__(self, workspace: Workspace | None = None) -> None:
        self.workspace = workspace or Workspace()
        self._database = self.workspace.database("reviews", MIGRATIONS)
        self._states = States(self.workspace)
        # What a revision or a version number stands for never changes, so these cannot go stale.
        self._members = lru_cache(128)(self._read_members)
        self._summary = lru_cache(4096)(self._summarise)

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """All that is done in the block is stored, or none of it."""
        with self._database.writing() as sql:
            yield Transaction(sql, self._states, self.workspace)

    def start(self, proposal: Proposal, *, reviewer: str) -> str:
        """Store a new set, and return its id, which is made from its title."""
        with self.writing() as transaction:
            return transaction.start(proposal, reviewer).id

    def propose(self, set_id: str, proposal: Proposal, *, reviewer: str, seen: int | None = None) -> None:
        """Replace a set's proposal. Every decision holds, and `undo` brings the earlier proposal back."""
        with self.writing() as transaction:
            history = transaction.open(set_id)
            if seen is not None and history.has_changed_since(seen):
                raise ConflictError("The set has changed since the preview. Draft it again.")
            transaction.propose(history, proposal, reviewer)

    def preview(self, set_id: str, proposal: Proposal) -> Preview:
        """What `propose` would do. Nothing is stored."""
        with self.writing() as transaction, transaction.on_trial():
            history = transaction.open(set_id)
            before = transaction.state(history).review
            transaction.propose(history, proposal, "Preview")
            after = transaction.state(history).review
        old, new = set(before.code_set().codes), set(after.code_set().codes)
        pending = sum(row.pending for row in after.rows)
        return Preview(
            before.revision, tuple(sorted(new - old)), tuple(sorted(old - new)), len(old & new), pending
        )

    def rename(self, set_id: str, title: str, *, reviewer: str) -> None:
        """Change the title alone. The id and the codes stay."""
        title = Request(title).title
        with self.writing() as transaction:
            history = transaction.open(set_id)
            if title != history.title():
                transaction.warn_of_twin(title)
                history.append("rename", reviewer, note=title)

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
        state = self._state(set_id, until)
        if since is None or not 1 <= since <= state.review.revision:
            return state.review
        return state.changes_since(self._state(set_id, since))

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
    ) -> None:
        """Record the verdicts as one step. A code that the set does not list yet is added to it.

        Saying the same again, as a double click does, records nothing.
        """
        if not verdicts:
            raise InputError("The decision names no code. Choose at least one.")
        name = stored.reviewer_name(reviewer)
        with self.writing() as transaction:
            history = transaction.open(set_id)
            state = transaction.state(history)
            marks = dict(
                zip(transaction.known(state, verdicts), map(Verdict, verdicts.values()), strict=True)
            )
            if note or not all(_is_decided_by(name, state.rows.get(c), v) for c, v in marks.items()):
                history.append("decide", name, marks=marks, seen=seen, note=note)

    def guidance(self, set_id: str, *, usage: Usage | None = None) -> Guidance:
        """The questions that would settle the most now. An imported set has none until it is drafted."""
        return self._state(set_id).guidance(usage)

    def answer(
        self, set_id: str, question: str, answer: Reply, *, reviewer: str, seen: int | None = None
    ) -> None:
        """Answer the question with this id. The codes that nobody has decided are then proposed afresh."""
        from clinvouch.valuesets.guidance.growth import whole_view

        given = Answer(question, answer, by=stored.reviewer_name(reviewer))
        # An index that has to be built must not keep other writers waiting.
        view = whole_view(self.workspace) if answer == "yes" else None
        with self.writing() as transaction:
            history = transaction.open(set_id)
            if seen is not None and history.latest(*stored.PROPOSALS, "answer", "undo") > seen:
                raise ConflictError("The questions have changed since you read them. Look at the new ones.")
            transaction.answer(history, given, view, seen=seen)

    def undo(self, set_id: str, *, reviewer: str) -> str:
        """Withdraw the reviewer's own last decision, answer, sheet, new draft or renaming.

        Returns a sentence on what that did. The history keeps both entries.
        """
        with self.writing() as transaction:
            history = transaction.open(set_id)
            if (revision := history.last_to_undo(reviewer)) is None:
                raise InputError(f"{reviewer} has no decision to undo in this set.")
            (entry,) = history.entries(limit=1, before=revision + 1)
            before = transaction.state(history)
            history.append("undo", reviewer, undoes=revision)
            transaction.infer(history)
            return f"Undid your {_UNDONE[entry.action]}. {_effect(before, transaction.state(history))}"

    def comment(self, set_id: str, text: str, *, reviewer: str, code: Code | None = None) -> None:
        """Comment on a code, or on the whole set."""
        if not text.strip():
            raise InputError("The comment is empty. Write something first.")
        with self.writing() as transaction:
            history = transaction.open(set_id)
            codes = transaction.known(transaction.state(history), [code]) if code else []
            history.append("comment", reviewer, marks=dict.fromkeys(codes), note=text)

    def archive(self, set_id: str, *, reviewer: str, archived: bool = True) -> None:
        """Put a set aside, or bring it back. Nothing is deleted, and its versions stay published."""
        with self.writing() as transaction:
            transaction.open(set_id).append("archive" if archived else "restore", reviewer)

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
        with self.writing() as transaction:
            history = transaction.open(set_id)
            if seen is not None and history.has_changed_since(seen):
                raise ConflictError("The set has changed since you read it. Check the changes, then publish.")
            review = transaction.state(history).review
            version = sign(history, review, self.workspace, reviewer, note, accept_pending=accept_pending)
        # Should this be interrupted, the next command to open the library completes it.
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
        return version.code_set(self._members(version.id, version.number))

    def _state(self, set_id: str, until: int | None = None) -> State:
        with self._database.reading() as sql:
            return self._states.at(History(sql, set_id, until=until))

    def _read_members(self, set_id: str, number: int) -> tuple[Code, ...]:
        with self._database.reading() as sql:
            return stored.read_members(sql, set_id, number)

    def _summarise(self, set_id: str, revision: int) -> Summary:
        with self._database.reading() as sql:
            return self._states.summary(History(sql, set_id, until=revision))


def _is_decided_by(reviewer: str, row: Row | None, verdict: Verdict) -> bool:
    decisions = row.decisions if row else ()
    return [(d.reviewer, d.action, d.verdict) for d in decisions] == [(reviewer, "decide", verdict)]


def _effect(before: State, after: State) -> str:
    def shown(state: State, code: Code) -> tuple[Verdict, bool]:
        row = state.rows.get(code)
        return (row.verdict, row.pending) if row else (Verdict.EXCLUDE, False)

    changed = [
        code.code for code in {**before.rows, **after.rows} if shown(before, code) != shown(after, code)
    ]
    if len(changed) > 1:
        return f"{len(changed):,} codes changed."
    if changed:
        return f"{changed[0]} changed."
    return "No code changed: other decisions or the proposal still give the same verdicts."
