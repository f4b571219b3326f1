import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest.mock import Mock

import pytest

from clinvouch.errors import InputError, NotFoundError
from clinvouch.terminology import ICD10CM, SNOMED, Code, CodeSet
from clinvouch.valuesets import ConflictError, Library, Reviews
from clinvouch.valuesets.review.placement import branch_members
from tests.valuesets.review.samples import EXCLUDE, INCLUDE, icd, members, proposal, rows

SET = "heart-failure"


def test_a_proposal_is_placed_in_the_hierarchy(reviews):
    row = rows(reviews)["I50.21"]
    assert [branch.code for branch in row.path] == ["I50", "I50.2"]
    assert (row.display, row.standing) == ("Acute systolic (congestive) heart failure", "valid")
    assert [code for code, row in rows(reviews).items() if row.pending] == ["I11.0"]


def test_decisions_are_there_for_another_process(reviews):
    reviews.decide(SET, {icd("I11.0"): INCLUDE, icd("I50.9"): EXCLUDE}, reviewer="A")
    assert members(Reviews()) == "I11.0 I50.21 I50.22"


def test_an_added_code_gets_its_official_spelling_and_display(reviews):
    reviews.decide(SET, {Code("icd10cm", "i130", "Made up"): INCLUDE}, reviewer="A")
    assert rows(reviews)["I13.0"].display.startswith("Hypertensive heart and chronic kidney disease")


@pytest.mark.parametrize("code", ["I50.77", "I30-I5A", " "])
def test_an_invented_code_is_refused_with_all_that_came_with_it(reviews, code):
    with pytest.raises(InputError):
        reviews.decide(SET, {icd("I11.0"): INCLUDE, icd(code): INCLUDE}, reviewer="A")
    assert reviews.read(SET).revision == 1


def test_a_retired_code_is_refused_with_the_codes_that_took_its_place(reviews):
    with pytest.raises(InputError, match=r"H40\.1110.* retired"):
        reviews.decide(SET, {icd("H40.11X1"): INCLUDE}, reviewer="A")


def test_a_code_that_cannot_be_checked_says_so(reviews):
    Library().add([CodeSet(id="old", title="Old", codes=(icd("I50.77"),))])
    reviews.decide(SET, {icd("I50.77"): INCLUDE, Code(SNOMED, "84114007"): INCLUDE}, reviewer="A")
    assert rows(reviews)["I50.77"].standing == rows(reviews)["84114007"].standing == "unchecked"


def test_a_branch_reaches_codes_that_the_draft_missed(indexed):
    assert [code.code for code in branch_members(icd("I11"), indexed)] == ["I11", "I11.0", "I11.9"]


def test_undo_steps_back_through_ones_own_decisions_alone(reviews):
    reviews.decide(SET, {icd("I11.0"): INCLUDE}, reviewer="A")
    reviews.decide(SET, {icd("I11.0"): EXCLUDE, icd("I13.0"): INCLUDE}, reviewer="A")
    reviews.decide(SET, {icd("I50.9"): EXCLUDE}, reviewer="B")
    reviews.undo(SET, reviewer="A")
    assert members(reviews) == "I11.0 I50.21 I50.22"
    reviews.undo(SET, reviewer="A")
    assert rows(reviews)["I11.0"].pending
    with pytest.raises(InputError, match="no decision to undo"):
        reviews.undo(SET, reviewer="A")
    assert [entry.action for entry in reviews.history(SET)] == ["undo"] * 2 + ["decide"] * 3 + ["draft"]


def test_a_double_click_is_one_decision_and_undo_says_what_it_did(reviews):
    for _ in range(2):
        reviews.decide(SET, {icd("I50.21"): EXCLUDE, icd("I50.22"): EXCLUDE}, reviewer="A", seen=1)
    assert reviews.undo(SET, reviewer="A") == "Undid your decision. 2 codes changed."
    reviews.decide(SET, {icd("I11.0"): INCLUDE}, reviewer="A")
    reviews.decide(SET, {icd("I11.0"): EXCLUDE}, reviewer="B")
    assert "No code changed" in reviews.undo(SET, reviewer="A")


def test_a_reversed_verdict_shows_until_its_reviewer_decides_again(reviews, caplog):
    reviews.decide(SET, {icd("I11.0"): INCLUDE}, reviewer="A")
    reviews.decide(SET, {icd("I11.0"): EXCLUDE}, reviewer="B")
    row = rows(reviews)["I11.0"]
    assert (row.verdict, [(d.reviewer, d.verdict) for d in row.overruled]) == (EXCLUDE, [("A", INCLUDE)])
    assert reviews.summaries()[0].overruled == {"A": 1}
    reviews.publish(SET, reviewer="B")
    assert "reversed by another's: I11.0" in caplog.text
    reviews.decide(SET, {icd("I11.0"): EXCLUDE}, reviewer="A")
    assert rows(reviews)["I11.0"].overruled == ()


def test_renaming_keeps_the_codes_and_outlasts_a_new_draft(reviews):
    reviews.rename(SET, " HF  registry 2027", reviewer="A")
    assert members(reviews) == "I50.21 I50.22 I50.9"
    reviews.propose(SET, proposal(title="Cardiac failure"), reviewer="A")
    assert reviews.read(SET).drafted_as == "Cardiac failure"
    assert reviews.publish(SET, reviewer="A", accept_pending=True).title == "HF registry 2027"


def test_a_new_draft_can_be_previewed_and_undone(reviews):
    before, other = reviews.read(SET), proposal(include="I50.9 I50.1", title="Other")
    preview = reviews.preview(SET, other)
    assert (preview.added, preview.removed, preview.kept) == (
        (icd("I50.1"),),
        (icd("I50.21"), icd("I50.22")),
        1,
    )
    assert Reviews().read(SET) == before
    reviews.propose(SET, other, reviewer="A", seen=preview.seen)
    with pytest.raises(ConflictError, match="since the preview"):
        reviews.propose(SET, other, reviewer="B", seen=preview.seen)
    reviews.undo(SET, reviewer="A")
    assert (reviews.read(SET).rows, reviews.read(SET).header) == (before.rows, before.header)
    assert [entry.title for entry in reviews.history(SET)] == [None, "Other", "Heart failure"]


def test_a_new_draft_overwrites_no_decision(reviews):
    reviews.decide(SET, {icd("I11.0"): INCLUDE, icd("I50.9"): EXCLUDE}, reviewer="A")
    reviews.propose(SET, proposal(include="I50.9 I50.1", review="", exclude=""), reviewer="B")
    assert members(reviews) == "I11.0 I50.1"


def test_a_new_draft_neither_drops_nor_adds_a_member_of_a_signed_set(reviews):
    reviews.publish(SET, reviewer="A", accept_pending=True)
    reviews.propose(SET, proposal(include="I50.1", review="", exclude="I50.9"), reviewer="B")
    assert members(reviews) == "I50.21 I50.22 I50.9"
    assert rows(reviews)["I50.1"].pending


def test_people_who_disagree_unawares_see_a_conflict_and_lose_nothing(reviews):
    reviews.decide(SET, {icd("I11.0"): INCLUDE, icd("I10"): INCLUDE}, reviewer="A", seen=1)
    reviews.decide(
        SET, {icd("I11.0"): EXCLUDE, icd("I10"): INCLUDE, icd("I50.9"): EXCLUDE}, reviewer="B", seen=1
    )
    assert [code for code, row in rows(reviews).items() if row.conflict] == ["I11.0"]
    assert [(d.reviewer, d.verdict) for d in rows(reviews)["I11.0"].decisions] == [
        ("A", INCLUDE),
        ("B", EXCLUDE),
    ]
    assert members(reviews) == "I10 I50.21 I50.22"
    with pytest.raises(ConflictError, match=r"I11\.0"):
        reviews.publish(SET, reviewer="A", accept_pending=True)

    reviews.decide(SET, {icd("I11.0"): INCLUDE}, reviewer="B", seen=3)
    assert reviews.publish(SET, reviewer="A").size == 4


def test_two_windows_under_one_name_conflict_too(reviews):
    for verdict in (INCLUDE, EXCLUDE):
        reviews.decide(SET, {icd("I11.0"): verdict}, reviewer="A", seen=1)
    assert rows(reviews)["I11.0"].conflict


def test_a_signature_covers_only_what_was_seen(reviews):
    reviews.decide(SET, {icd("I11.0"): INCLUDE}, reviewer="B")
    with pytest.raises(ConflictError, match="changed since"):
        reviews.publish(SET, reviewer="A", seen=1)
    reviews.comment(SET, "Looks right.", reviewer="B")
    assert reviews.publish(SET, reviewer="A", seen=2).number == 1


def test_an_unfinished_or_empty_set_is_not_published(reviews):
    with pytest.raises(InputError, match="still to review: 1"):
        reviews.publish(SET, reviewer="A")
    empty = reviews.start(proposal(include="", review=""), reviewer="A")
    with pytest.raises(InputError, match="No code is included"):
        reviews.publish(empty, reviewer="A")
    assert reviews.versions() == ()


def test_a_version_is_signed_joins_the_library_and_never_changes(reviews):
    first = reviews.publish(SET, reviewer="A", note="First.", accept_pending=True)
    reviews.decide(SET, {icd("I11.0"): INCLUDE}, reviewer="B")
    assert reviews.summaries()[0].changed
    second = reviews.publish(SET, reviewer="B")
    assert (first.reviewer, first.note, list(first.releases)) == ("A", "First.", [ICD10CM])
    assert Reviews().version(SET, 1) == first
    assert len(Reviews().members(first).codes) == 3
    assert Library().find(SET) == reviews.members(second)


def test_publishing_again_completes_an_interrupted_one(reviews):
    first = reviews.publish(SET, reviewer="A", accept_pending=True)
    Library().remove([SET])
    assert reviews.publish(SET, reviewer="A", accept_pending=True) == first
    assert Library().find(SET).version == "1"


@pytest.mark.parametrize(
    ("step", "versions"), [("valuesets.review.store.Library", 1), ("valuesets.review.signing.announce", 0)]
)
def test_an_interrupted_signature_is_in_the_library_or_nowhere(reviews, monkeypatch, step, versions):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(f"clinvouch.{step}", Mock(side_effect=KeyboardInterrupt))
        reviews.publish(SET, reviewer="A", accept_pending=True)
    assert len(Library().entries()) == len(reviews.versions()) == versions


def test_a_version_that_was_taken_out_of_the_library_stays_out(reviews):
    reviews.publish(SET, reviewer="A", accept_pending=True)
    Library().remove([SET])
    assert Library().entries() == []


def test_a_new_set_takes_no_other_sets_id(reviews):
    Library().add([CodeSet(id="heart-failure-2", title="Theirs", codes=(icd("I10"),))])
    assert reviews.start(proposal(), reviewer="A") == "heart-failure-3"


def test_archiving_deletes_nothing(reviews):
    reviews.archive(SET, reviewer="A")
    assert reviews.summaries()[0].archived
    with pytest.raises(InputError, match="is archived"):
        reviews.publish(SET, reviewer="A", accept_pending=True)
    reviews.archive(SET, reviewer="A", archived=False)
    assert (reviews.read(SET).archived, members(reviews)) == (False, "I50.21 I50.22 I50.9")


@pytest.mark.parametrize(
    "change", ["UPDATE entry SET note = 'x'", "DELETE FROM mark", "UPDATE version SET number = 7"]
)
def test_the_database_refuses_to_rewrite_history(reviews, workspace, change):
    reviews.publish(SET, reviewer="A", accept_pending=True)
    with (
        closing(sqlite3.connect(workspace.root / "reviews.sqlite")) as sql,
        pytest.raises(sqlite3.IntegrityError),
    ):
        sql.execute(change)


def test_bad_input_is_explained(reviews):
    with pytest.raises(NotFoundError, match="valueset list"):
        reviews.read("nothing")
    with pytest.raises(InputError, match="no revision 9"):
        reviews.decide(SET, {icd("I10"): INCLUDE}, reviewer="A", seen=9)
    with pytest.raises(InputError, match="names who decided"):
        reviews.decide(SET, {icd("I10"): INCLUDE}, reviewer=" ")
    with pytest.raises(InputError, match="limit"):
        reviews.comment(SET, "x" * 10_001, reviewer="A")


def test_writers_at_once_lose_nothing(reviews):
    def decide(number):
        Reviews().decide(SET, {icd("I10"): INCLUDE}, reviewer=f"Reviewer {number}", seen=1)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(decide, range(24)))
    assert len(rows(reviews)["I10"].decisions) == 24
