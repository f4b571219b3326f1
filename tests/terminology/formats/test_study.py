"""`valueset combine` and `valueset appendix`."""

import lxml.html
import pytest

from clinvouch.files.sheets import read_sheets
from clinvouch.files.sources import as_file
from clinvouch.terminology import ICD10CM, Code, read_sets
from clinvouch.terminology.formats import Verdict
from clinvouch.valuesets import Reviews
from clinvouch.valuesets.review.records import Header, Proposal, Suggestion

TITLE = "=Hypertension <script>"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("icd10cm\nI10\nI11.0\nI11.9\n")
    (tmp_path / "index.csv").write_text("category,icd10cm\nHeart,I11.0\nHeart,I50.9\nKidney,N18.6\n")
    (tmp_path / "counts.csv").write_text("code,count\nI110,7\nI10,100\n")


@pytest.fixture
def signed():
    """Version 1 has I10 and I11.0. The draft has since lost I10."""
    reviews, codes = Reviews(), [Code(ICD10CM, "I10"), Code(ICD10CM, "I11.0")]
    suggestions = tuple(Suggestion(code, Verdict.UNDECIDED) for code in codes)
    set_id = reviews.start(Proposal(Header(title=TITLE, origin="draft"), suggestions), reviewer="Author")
    reviews.decide(set_id, dict.fromkeys(codes, Verdict.INCLUDE), reviewer="First reviewer")
    reviews.publish(set_id, reviewer="Signer")
    reviews.decide(set_id, {codes[0]: Verdict.EXCLUDE}, reviewer="Later reviewer")
    return set_id


def combined(cli, *arguments):
    (found,) = cli("valueset", "combine", *arguments, "--format", "json").json
    return found["title"], [code["code"] for code in found["codes"]]


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        ("union", ("a or index", ["I10", "I11.0", "I11.9", "I50.9", "N18.6"])),
        ("difference", ("a without index", ["I10", "I11.9"])),
        ("overlap", ("a and index", ["I11.0"])),
    ],
)
def test_sets_combine(cli, operation, expected):
    assert combined(cli, operation, "a.csv", "index.csv") == expected


def test_a_set_under_review_is_named_by_its_id_and_version(cli, signed):
    assert combined(cli, "difference", f"{signed}@1", f"{signed}@draft", "--title", "Gone") == (
        "Gone",
        ["I10"],
    )
    assert "has changed since version 1" in cli("valueset", "combine", "union", signed).err
    assert "not a file, a set under review or" in cli("valueset", "combine", "union", "a.csv", "b.csv").err
    assert "at least two" in cli("valueset", "combine", "overlap", "a.csv").err
    assert "also the input" in cli("valueset", "combine", "union", "index.csv", "a.csv", "-o", "a.csv").err


def test_the_page_has_versions_releases_reviewers_overlaps_and_counts(cli, signed):
    page = lxml.html.fromstring(cli("valueset", "appendix", signed, "index.csv", "--usage", "counts.csv").out)
    contents, overlaps, members, *_ = (
        [[cell.text_content() for cell in row] for row in table.iter("tr")] for table in page.iter("table")
    )
    first = dict(zip(*contents[:2], strict=True))
    assert [first[name] for name in ("List", "Members", "Version", "Reviewers", "Records")] == [
        *(TITLE, "2", "1", "First reviewer, Signer", "107")
    ]
    assert first["Status"].startswith("Signed by Signer on 20")
    assert first["Releases"].startswith("ICD-10-CM 20")
    assert [row[1] for row in contents[2:]] == ["Heart", "Kidney"]
    assert overlaps[1:] == [[f"1. {TITLE}", "2. Heart", "1", "50.0%", "50.0%", "I11.0"]]
    assert members[2] == [
        "ICD-10-CM",
        "I11.0",
        "I110",
        "Hypertensive heart disease with heart failure",
        "valid",
        "7",
    ]
    assert not page.xpath("//script")


def test_the_workbook_reads_back_as_its_sets(cli, signed):
    outcome = cli("valueset", "appendix", f"{signed}@draft", "index.csv", "-o", "study.xlsx")
    assert "unsigned drafts" in outcome.err
    assert [sheet.tab for sheet in read_sheets(as_file("study.xlsx"))][:2] == ["Contents", "Overlaps"]
    assert [(s.id, s.title, [code.code for code in s.codes]) for s in read_sets("study.xlsx")] == [
        (signed, TITLE, ["I11.0"]),
        ("index-heart", "Heart", ["I11.0", "I50.9"]),
        ("index-kidney", "Kidney", ["N18.6"]),
    ]


def test_with_no_names_it_is_every_set_under_review_and_no_list_comes_twice(cli, signed):
    assert cli("valueset", "appendix", "--format", "sql").out.count("'I110'") == 1
    assert "Two lists have the id 'a'" in cli("valueset", "appendix", "a.csv", "a.csv").err
