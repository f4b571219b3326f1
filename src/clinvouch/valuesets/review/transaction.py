"""Writing to the sets under review."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, count
from sqlite3 import Connection
from typing import TYPE_CHECKING

from clinvouch.errors import InputError
from clinvouch.terminology.codes import Code
from clinvouch.terminology.formats.verdicts import Verdict
from clinvouch.valuesets.guidance.records import MOST_ANSWERS, Answer, Answered
from clinvouch.valuesets.guidance.wording import FOUND_REASON
from clinvouch.valuesets.library import Library
from clinvouch.valuesets.request import Request
from clinvouch.valuesets.review.answers import Evidence
from clinvouch.valuesets.review.history import History, read_imports, read_titles
from clinvouch.valuesets.review.placement import spelled, vouched_for
from clinvouch.valuesets.review.records import MOST_CODES, ConflictError, Proposal, Suggestion
from clinvouch.valuesets.review.state import State, States
from clinvouch.workspace import Workspace, notify

if TYPE_CHECKING:
    from clinvouch.valuesets.ranking.view import View


class Transaction:
    """While it lasts, nobody else writes."""

    def __init__(self, sql: Connection, states: States, workspace: Workspace) -> None:
        self._sql, self._states, self.workspace = sql, states, workspace

    def open(self, set_id: str, *, until: int | None = None) -> History:
        return History(self._sql, set_id, until=until)

    def state(self, history: History) -> State:
        has_written = self._sql.total_changes > 0
        return self._states.derive(history) if has_written else self._states.at(history)

    def evidence(self, history: History) -> Evidence:
        return self._states.evidence(history)

    def titles(self) -> dict[str, str]:
        """Of every set, by id."""
        return read_titles(self._sql)

    def imported_from(self, file_id: str) -> list[str]:
        """The sets that began as a file's set with this id."""
        return read_imports(self._sql, file_id)

    def start(self, proposal: Proposal, reviewer: str) -> History:
        self.warn_of_twin(proposal.header.title)
        slug = id_for(proposal.header.title)
        # Publishing must not replace a library set that happens to have the same id.
        taken = {entry.id for entry in Library(self.workspace).entries()} | self.titles().keys()
        set_id = next(id for id in chain([slug], (f"{slug}-{n}" for n in count(2))) if id not in taken)
        history = History(self._sql, set_id, new=True)
        self.propose(history, proposal, reviewer)
        return history

    def propose(self, history: History, proposal: Proposal, reviewer: str) -> None:
        _check_size(proposal.suggestions)
        history.append_proposal(proposal, reviewer)
        self.infer(history)
        for answer in proposal.answers:
            self.answer(history, replace(answer, by=reviewer), None, seen=None)

    def answer(self, history: History, answer: Answer, view: "View | None", *, seen: int | None) -> None:
        """`view` is where to look for further codes: by default, the workspace's index."""
        from clinvouch.valuesets.guidance.growth import found_near, whole_view

        evidence = self.evidence(history)
        earlier = {each.answer.question: each.answer for each in evidence.stored}.get(answer.question)
        if earlier and earlier.answer == answer.answer:
            return
        if len(evidence.stored) >= MOST_ANSWERS:
            raise InputError(
                f"A set takes at most {MOST_ANSWERS} answers. Decide the remaining codes directly."
            )
        codes, text = evidence.covered_by(answer.question) if evidence.basis.is_scored else ((), "")
        if not codes:
            why = f"{earlier.by} has answered it {earlier.answer}" if earlier else "None of its codes is open"
            raise ConflictError(f"That question is settled. {why}. Undo that, or decide the codes directly.")
        found = []
        if answer.answer == "yes":
            near = found_near(view or whole_view(self.workspace), codes, evidence.guide)
            found = [Suggestion(each.code, Verdict.EXCLUDE, FOUND_REASON, each.probability) for each in near]
        given = Answered(replace(answer, text=text), codes)
        history.append_answer(given, evidence.basis.header.title, found, seen)
        self.infer(history)

    def infer(self, history: History) -> None:
        """Store what now follows from the answers, after an entry that may have changed it."""
        if history.latest("answer") or history.inferences():
            history.append_inferences(self.evidence(history).inferences())

    def warn_of_twin(self, title: str) -> None:
        if twins := [id for id, other in self.titles().items() if other.casefold() == title.casefold()]:
            notify(f"Another set is already called {title!r}: {twins[0]}. Rename or archive one of the two.")

    def known(self, state: State, given: Collection[Code]) -> list[Code]:
        """The codes in order, spelled and named as the set or their release has them."""
        _check_size(given)
        codes = list(map(spelled, given))
        known = {code: state.rows[code].as_code() for code in codes if code in state.rows}
        known |= {code: code for code in vouched_for([c for c in codes if c not in known], self.workspace)}
        return [known[code] for code in codes]

    @contextmanager
    def on_trial(self) -> Iterator[None]:
        """Take back what the block writes."""
        self._sql.execute("SAVEPOINT trial")
        yield
        self._sql.execute("ROLLBACK TO trial")


def id_for(title: str) -> str:
    return Request(title).id[:58].rstrip("-")


def _check_size(codes: Collection[object]) -> None:
    if len(codes) > MOST_CODES:
        raise InputError(f"That is {len(codes):,} codes; the limit is {MOST_CODES:,}. Take a narrower part.")
