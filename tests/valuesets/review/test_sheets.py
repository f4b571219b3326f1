import pytest

from clinvouch import valuesets
from clinvouch.errors import InputError
from clinvouch.files.sources import File
from tests.valuesets.review.samples import EXCLUDE, INCLUDE, icd, members, proposal, rows
from tests.valuesets.review.workbooks import Workbook

SET = "heart-failure"


def apply_list(reviews, *lines, reviewer="A", set_id=None):
    text = "\n".join(
        ["value_set_title,system,code,decision,comment", *(f"Ward list,icd10cm,{x}" for x in lines)]
    )
    file = File.from_bytes("list.csv", text.encode())
    (applied,) = valuesets.apply_sheet(reviews, file, reviewer=reviewer, set_id=set_id)
    return applied


@pytest.mark.parametrize("second", ["A", "B"])
@pytest.mark.parametrize("has_baseline", [True, False], ids=["current", "from 0.2.0"])
def test_two_copies_of_one_sheet_add_up(reviews, caplog, second, has_baseline):
    copies = [Workbook.exported(reviews) for _ in range(2)]
    for copy in copies * (not has_baseline):
        copy.page.delete_cols(copy.columns["As exported"])
    copies[0].mark("I50.21 I50.22", "exclude").apply(reviews, "A")
    applied = copies[1].mark("I11.0", "include").apply(reviews, second)
    assert (members(reviews), applied.decisions, applied.conflicts) == ("I11.0 I50.9", 1, 0)
    assert "those decisions hold: 2" in caplog.text


@pytest.mark.parametrize("second", ["A", "B"])
def test_so_do_two_copies_of_a_sheet_from_the_draft_command(indexed, cli, tmp_path, second):
    cli("valueset", "draft", "Asthma", "-o", path := tmp_path / "asthma.xlsx")
    reviews = valuesets.Reviews()
    Workbook(path.read_bytes()).mark("J45.20 J45.21", "exclude").apply(reviews, "A")
    applied = Workbook(path.read_bytes()).mark("J45.909", "exclude").apply(reviews, second)
    found = rows(reviews, "asthma")
    assert [found[code].verdict for code in ("J45.20", "J45.21", "J45.909", "J45.22")] == [
        *[EXCLUDE] * 3,
        INCLUDE,
    ]
    assert (applied.id, applied.conflicts) == ("asthma", 0)


def test_an_old_sheet_reverts_nothing_and_a_new_one_settles_its_disagreements(reviews, caplog):
    sheet = Workbook.exported(reviews)
    reviews.decide(SET, {icd("I50.9"): EXCLUDE, icd("I11.0"): INCLUDE}, reviewer="A")
    sheet.page.delete_rows(sheet.mark("I11.0", "exclude").lines["I50.21"])
    assert sheet.apply(reviews, "B").conflicts == 1
    assert (members(reviews), "not on the sheet stay in" in caplog.text) == ("I50.21 I50.22", True)
    assert Workbook.exported(reviews).mark("I11.0", "exclude").apply(reviews, "B").conflicts == 0


def test_a_row_that_was_added_by_copying_another_is_a_decision(reviews):
    sheet = Workbook.exported(reviews)
    sheet.page.append([cell.value for cell in sheet.page[sheet.lines["I50.9"]]])
    sheet.page.cell(sheet.page.max_row, sheet.columns["Code"]).value = "I50.1"
    sheet.apply(reviews)
    assert "I50.1" in members(reviews)


def test_a_second_list_from_one_person_changes_their_verdict_and_says_so(reviews, caplog):
    apply_list(reviews, "I50.9,include,", "I50.1,include,")
    applied = apply_list(reviews, "I50.9,exclude,", "I50.1,,")
    assert (applied.id, applied.conflicts, members(reviews, "ward-list")) == ("ward-list", 0, "I50.1")
    assert "this sheet reverses: 1, such as I50.9" in caplog.text


def test_a_list_from_another_person_shows_a_conflict(reviews):
    apply_list(reviews, "I50.9,include,")
    assert apply_list(reviews, "I50.9,exclude,", reviewer="B").conflicts == 1


def test_a_list_that_agrees_with_the_proposal_outlasts_a_new_draft(reviews):
    apply_list(reviews, "I50.9,include,", set_id=SET)
    reviews.propose(SET, proposal(include="I50.1"), reviewer="B")
    assert members(reviews) == "I50.1 I50.9"


def test_the_same_list_again_makes_no_second_set(reviews, caplog):
    first, second = (apply_list(reviews, "I50.9,include,Sure.") for _ in range(2))
    assert (second.id, second.decisions, second.comments) == (first.id, 0, 0)
    assert "nothing was recorded" in caplog.text


def test_a_comment_is_kept_although_another_contains_it(reviews):
    for reviewer, text in (("A", "I disagree"), ("A", "agree"), ("B", "agree")):
        apply_list(reviews, f"I50.9,include,{text}", reviewer=reviewer)
    Workbook.exported(reviews, "ward-list").remark("I50.9", "I").apply(reviews, "C")
    comments = rows(reviews, "ward-list")["I50.9"].comments
    assert [each.text for each in comments] == ["I disagree", "agree", "agree", "I"]


@pytest.mark.parametrize("last", ["I50.77,include,", f"I10,include,{'x' * 10_001}"], ids=["code", "comment"])
def test_a_sheet_is_recorded_whole_or_not_at_all(reviews, last):
    with pytest.raises(InputError):
        apply_list(reviews, "I50.9,exclude,Too vague.", last, set_id=SET)
    with pytest.raises(InputError):
        apply_list(reviews, "I50.9,exclude,Too vague.", last)
    assert reviews.revisions() == {SET: 1}


@pytest.mark.parametrize("at", ["draft", 1])
def test_a_sheet_is_not_applied_to_another_set(reviews, at):
    reviews.publish(SET, reviewer="A", accept_pending=True)
    other = reviews.start(proposal(title="Other", include="J45.20"), reviewer="A")
    with pytest.raises(InputError, match="was exported from heart-failure"):
        Workbook.exported(reviews, at=at).apply(reviews, set_id=other)


def test_a_suspect_member_is_confirmed_only_by_changing_its_row(reviews):
    file = File.from_bytes("Asthma.csv", b"system,code\nicd10cm,J45.20\nicd10cm,J45.999\n")
    (set_id,) = valuesets.import_for_review(reviews, file, reviewer="A")
    sheet = Workbook.exported(reviews, set_id)
    sheet.apply(reviews)
    assert (sheet.cell("J45.999").value, rows(reviews, set_id)["J45.999"].is_suspect) == ("suspect", True)
    sheet.mark("J45.999", "include").apply(reviews)
    assert not rows(reviews, set_id)["J45.999"].pending
