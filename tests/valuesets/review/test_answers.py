import io
import json

import pytest

from clinvouch import valuesets
from clinvouch.valuesets import ConflictError
from tests.valuesets.review.samples import EXCLUDE, INCLUDE, icd, members, proposal, rows
from tests.valuesets.review.workbooks import Workbook

SET = "heart-failure"
SYSTOLIC = "under:ICD-10-CM:I50.2"


@pytest.fixture
def drafted(indexed):
    reviews = valuesets.Reviews()
    reviews.start(valuesets.propose_draft(valuesets.draft("Heart failure")), reviewer="A")
    return reviews


def test_a_review_asks_and_answers_as_a_draft_does(drafted):
    answers = []
    for reply in ("yes", "no", "yes"):
        draft = valuesets.draft("Heart failure", answers=answers)
        guidance = drafted.guidance(SET)
        assert (guidance.questions, guidance.expected_errors) == (draft.questions, draft.expected_errors)
        assert drafted.read(SET).code_set().codes == draft.code_set().codes
        drafted.answer(SET, draft.questions[0].id, reply, reviewer="A")
        answers.append(valuesets.Answer(draft.questions[0].id, reply))
    assert drafted.summaries()[0].included == len(members(drafted).split())


def test_what_follows_from_an_answer_is_shown_as_such_and_undone_with_it(drafted):
    before = drafted.read(SET).rows
    drafted.answer(SET, "says:systolic", "no", reviewer="A")
    found = rows(drafted)
    assert (found["I50.21"].verdict, found["I50.21"].source, found["I50.21"].decisions) == (
        EXCLUDE,
        "answer",
        (),
    )
    assert found["I50.21"].reason.startswith("A answered no to: Include the codes that mention “systolic")
    assert any(row.source == "inference" for row in found.values())
    assert "Undid your answer" in drafted.undo(SET, reviewer="A")
    assert valuesets.Reviews().read(SET).rows == before


def test_a_decision_scores_the_others_again_and_changes_no_other_verdict(drafted):
    before = rows(drafted)
    drafted.decide(SET, {icd("I50.21"): EXCLUDE}, reviewer="A")
    after = rows(drafted)
    assert after["I50.22"].probability < before["I50.22"].probability - 0.1
    assert [code for code in before if before[code].verdict != after[code].verdict] == ["I50.21"]


def test_no_answer_overrides_a_decision_and_a_decision_overrides_an_answer(reviews):
    reviews.decide(SET, {icd("I50.21"): INCLUDE}, reviewer="B")
    reviews.answer(SET, "under:ICD-10-CM:I50", "no", reviewer="A")
    reviews.decide(SET, {icd("I50.9"): INCLUDE}, reviewer="B")
    assert [rows(reviews)[code].verdict for code in ("I50.21", "I50.22", "I50.9")] == [
        INCLUDE,
        EXCLUDE,
        INCLUDE,
    ]


def test_a_second_answer_to_one_question_is_never_taken_silently(reviews):
    for _ in range(2):
        reviews.answer(SET, SYSTOLIC, "no", reviewer="A")
    with pytest.raises(ConflictError, match="questions have changed"):
        reviews.answer(SET, SYSTOLIC, "yes", reviewer="B", seen=1)
    with pytest.raises(ConflictError, match="A has answered it no"):
        reviews.answer(SET, SYSTOLIC, "yes", reviewer="B")
    assert [(entry.action, entry.answer) for entry in reviews.history(SET)] == [
        ("answer", "no"),
        ("draft", None),
    ]


def test_answers_are_applied_to_the_new_codes_of_a_new_draft(reviews):
    reviews.answer(SET, SYSTOLIC, "no", reviewer="A")
    reviews.propose(SET, proposal(include="I50.21 I50.23 I50.9", review=""), reviewer="A")
    found = rows(reviews)
    assert (found["I50.21"].verdict, found["I50.23"].verdict) == (EXCLUDE, EXCLUDE)
    assert found["I50.23"].reason.startswith("A answered no")


def test_a_yes_adds_members_to_a_signed_set_and_an_inference_only_proposes(reviews):
    reviews.publish(SET, reviewer="A", accept_pending=True)
    reviews.propose(SET, proposal(include="I50.9", review="I50.31 I50.32 I50.41"), reviewer="A")
    reviews.answer(SET, "under:ICD-10-CM:I50.3", "yes", reviewer="A")
    assert members(reviews) == "I50.21 I50.22 I50.31 I50.32 I50.9"
    assert rows(reviews)["I50.41"].pending


def test_answers_are_signed_and_exported_as_the_sets_intent(drafted, cli, tmp_path):
    drafted.answer(SET, SYSTOLIC, "no", reviewer="A")
    version = drafted.publish(SET, reviewer="A", accept_pending=True)
    assert [(each.question, each.by) for each in valuesets.Reviews().version(SET).answers] == [
        (SYSTOLIC, "A")
    ]
    said = "Include all of I50.2 Systolic (congestive) heart failure? No."
    for which in (1, "draft"):
        valuesets.export_review(drafted, SET, which, "fhir", content := io.BytesIO())
        assert said in json.loads(content.getvalue())["description"]
        sheet = Workbook.exported(drafted, at=which)
        assert ("Value set intent", said) in [row[:2] for row in sheet.page.values]
        assert sheet.apply(drafted).decisions == 0

    cli("valueset", "export", SET, "--format", "json", "-o", path := tmp_path / "signed.jsonl")
    valuesets.Library().remove([SET])
    (again,) = cli("valueset", "draft", "--from", path, "--format", "json").json
    assert {c["code"] for c in again["candidates"] if c["included"]} == {
        c.code for c in drafted.members(version).codes
    }
