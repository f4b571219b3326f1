"""Two reviewers do everything in any order, and nothing that was acknowledged is lost or reversed unseen."""

from contextlib import suppress
from dataclasses import dataclass, field

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from clinvouch.errors import InputError
from clinvouch.valuesets import ConflictError, Reviews
from tests.valuesets.review.samples import EXCLUDE, INCLUDE, UNDECIDED, icd, proposal, rows
from tests.valuesets.review.workbooks import Workbook

CODES = ["I50.21", "I50.22", "I50.31", "I50.9", "I11.0"]
people, codes = st.sampled_from("AB"), st.sampled_from(CODES)
verdicts, texts = st.sampled_from([INCLUDE, EXCLUDE]), st.sampled_from(["agree", "I disagree", "no", "a | b"])


@dataclass
class Step:
    """What a reviewer was told is saved, and may undo."""

    reviewer: str
    verdicts: dict = field(default_factory=dict)
    answers: dict = field(default_factory=dict)


class TwoReviewers(RuleBasedStateMachine):
    def __init__(self, reviews):
        super().__init__()
        self.reviews = reviews
        self.id = reviews.start(proposal(include="I50.21 I50.22 I50.9", review="I11.0 I50.31"), reviewer="A")
        self.seen, self.steps, self.comments = {"A": 1, "B": 1}, [], set()
        self.exports = [Workbook.exported(reviews, self.id).file()]
        self.window, self.window_revision = self.rows, 1

    @property
    def rows(self):
        return rows(self.reviews, self.id)

    @property
    def revision(self):
        return self.reviews.read(self.id).revision

    @rule(reviewer=people)
    def look(self, reviewer):
        self.seen[reviewer] = self.revision

    @rule(reviewer=people, code=codes, verdict=verdicts | st.just(UNDECIDED))
    def decide(self, reviewer, code, verdict):
        before = self.revision
        self.reviews.decide(self.id, {icd(code): verdict}, reviewer=reviewer, seen=self.seen[reviewer])
        if self.revision > before:
            self.steps.append(Step(reviewer, {code: verdict}))
        assert (reviewer, verdict) in [(each.reviewer, each.verdict) for each in self.rows[code].decisions]

    @rule(reviewer=people, reply=st.sampled_from(["yes", "no", "some"]))
    def answer(self, reviewer, reply):
        for question in self.reviews.guidance(self.id).questions[:1]:
            with suppress(ConflictError):
                self.reviews.answer(self.id, question.id, reply, reviewer=reviewer, seen=self.seen[reviewer])
                verdict = {"yes": INCLUDE, "no": EXCLUDE}.get(reply)
                self.steps.append(
                    Step(reviewer, answers={c.code: verdict for c in question.codes if verdict})
                )
                self.look(reviewer)

    @rule(reviewer=people, code=codes, text=texts)
    def comment(self, reviewer, code, text):
        self.reviews.comment(self.id, text, reviewer=reviewer, code=icd(code))
        self.comments.add((reviewer, code, text))

    @rule()
    def export(self):
        self.exports.append(Workbook.exported(self.reviews, self.id).file())

    @rule(reviewer=people, age=st.integers(1, 3), code=codes, verdict=verdicts, text=st.none() | texts)
    def apply_a_copy(self, reviewer, age, code, verdict, text):
        sheet = Workbook(self.exports[-min(age, len(self.exports))].read_bytes())
        if code not in sheet.lines:
            return
        is_edit, before = sheet.cell(code).value != verdict, self.rows
        sheet.mark(code, str(verdict))
        if text:
            sheet.remark(code, text)
            self.comments.add((reviewer, code, text))
        if sheet.apply(self.reviews, reviewer).decisions:
            self.steps.append(Step(reviewer, {code: verdict}))
        after = self.rows
        assert not is_edit or (reviewer, verdict) in [(d.reviewer, d.verdict) for d in after[code].decisions]
        untouched = [each for each in before if each != code or not is_edit]
        assert [after[each].verdict for each in untouched] == [before[each].verdict for each in untouched]

    @rule(reviewer=people, include=st.sets(codes, min_size=1))
    def draft_again(self, reviewer, include):
        again = proposal(include=" ".join(sorted(include)), review="I13.0")
        preview, before = (
            self.reviews.preview(self.id, again),
            set(self.reviews.read(self.id).code_set().codes),
        )
        self.reviews.propose(self.id, again, reviewer=reviewer, seen=preview.seen)
        self.steps.append(Step(reviewer))
        assert set(self.reviews.read(self.id).code_set().codes) == before - set(preview.removed) | set(
            preview.added
        )

    @rule(reviewer=people)
    def undo(self, reviewer):
        own = [number for number, step in enumerate(self.steps) if step.reviewer == reviewer]
        with suppress(InputError):
            self.reviews.undo(self.id, reviewer=reviewer)
            del self.steps[own.pop()]
            return
        assert not own

    @rule(reviewer=people)
    def sign(self, reviewer):
        shown = self.reviews.read(self.id, until=self.seen[reviewer]).code_set().codes
        with suppress(ConflictError, InputError):
            version = self.reviews.publish(
                self.id, reviewer=reviewer, seen=self.seen[reviewer], accept_pending=True
            )
            assert self.reviews.members(version).codes == shown

    @invariant()
    def each_reviewers_last_verdict_holds_or_is_shown_as_reversed(self):
        last = {(step.reviewer, code): v for step in self.steps for code, v in step.verdicts.items()}
        for (reviewer, code), verdict in last.items():
            row = self.rows[code]
            shown = [(each.reviewer, each.verdict) for each in (*row.decisions, *row.overruled)]
            assert verdict in (row.verdict, UNDECIDED) or (reviewer, verdict) in shown
            assert row.decisions
            assert row.conflict or {each.verdict for each in row.decisions} == {row.verdict}

    @invariant()
    def an_answer_holds_until_a_person_decides_its_code(self):
        for code, verdict in {code: v for step in self.steps for code, v in step.answers.items()}.items():
            assert self.rows[code].verdict == verdict or self.rows[code].decisions

    @invariant()
    def every_comment_is_there(self):
        stored = {(c.reviewer, code, c.text) for code, row in self.rows.items() for c in row.comments}
        assert stored == self.comments

    @invariant()
    def following_the_changes_gives_the_same_as_reading_it_all(self):
        changes = self.reviews.read(self.id, since=self.window_revision)
        self.window = (self.window if changes.partial else {}) | {row.code: row for row in changes.rows}
        self.window_revision = changes.revision
        assert self.window == self.rows

    def teardown(self):
        assert rows(Reviews(), self.id) == self.rows


def test_no_acknowledged_verdict_or_comment_is_lost_or_reversed_unseen(indexed, monkeypatch):
    # Every signature would otherwise change the library, and the next answer would index it again.
    monkeypatch.setattr("clinvouch.valuesets.library.Library.add", lambda self, sets: None)
    reviews = Reviews()
    run_state_machine_as_test(lambda: TwoReviewers(reviews), settings=settings(stateful_step_count=12))
