import csv
import io
import json

import pytest
from fhir.resources.R4B.valueset import ValueSet

from clinvouch import terminology, valuesets
from clinvouch.terminology.store import Terminologies
from clinvouch.terminology.systems import ICD10CM
from clinvouch.valuesets import Method, Status


def codes(draft):
    return {candidate.code for candidate in draft.included}


def billable_under(workspace, *categories):
    release = Terminologies(workspace).release(ICD10CM)
    return {code for top in categories for code in release.descendants(top) if release.lookup(code).billable}


def test_heart_failure(draft, first_run):
    result = draft("Heart failure")
    assert codes(result) >= billable_under(first_run, "I50")
    assert not codes(result) & {"I11.9", "N17.9", "J96.00", "I50"}
    best = result.candidates[0]
    assert (best.group.code, best.standing, best.status) == ("I50", "valid", Status.INCLUDED)
    probabilities = [candidate.probability for candidate in result.candidates]
    assert probabilities == sorted(probabilities, reverse=True)
    assert all(candidate.sources and candidate.reason for candidate in result.candidates)


@pytest.mark.parametrize(
    ("title", "wanted", "unwanted"),
    [
        ("CKD", "N18.4", "N17.9"),
        ("T2DM", "E11.9", "E10.9"),
        ("copd", "J44.1", "J45.909"),
        ("Heart attack", "I21.4", "G45.9"),
        ("Breast cancer", "C50.911", "D24.9"),
        ("Hepatitis A", "B15.9", "B18.2"),
        ("Pnuemonia", "J18.9", "J45.909"),
    ],
)
def test_abbreviations_lay_words_and_slips(draft, title, wanted, unwanted):
    found = codes(draft(title))
    assert wanted in found
    assert unwanted not in found


@pytest.mark.parametrize(
    ("title", "wanted", "unwanted"),
    [
        ("type 1 diabetes with ketoacidosis", "E10.10", ("E11", "E08", "E10.9")),
        ("Type 2 diabetes", "E11.9", ("E10",)),
        ("Hepatitis C infection", "B18.2", ("B15", "B16")),
        ("Chronic hepatitis B", "B18.1", ("B16",)),
        ("CKD stage 3", "N18.31", ("N18.2", "N18.4", "N18.5", "I12.0")),
        ("Right knee osteoarthritis", "M17.11", ("M17.12", "M16")),
        ("Trisomy 21", "Q90.9", ("Q91",)),
        ("Psoriatic arthritis", "L40.50", ("L40.0", "L40.9")),
        ("HIV", "B20", ("D86",)),
        ("Eclampsia", "O15.9", ("O14",)),
        ("Third degree AV block", "I44.2", ("I44.0", "I44.1")),
        ("Influenza", "J10.1", ("J13", "J14", "J15", "J18", "A49")),
        ("History of stroke", "Z86.73", ("Z82",)),
        ("Family history of stroke", "Z82.3", ("I63",)),
        ("kidney stones", "N20.0", ("Z87",)),
    ],
)
def test_a_near_miss_is_not_included(draft, title, wanted, unwanted):
    found = codes(draft(title))
    assert wanted in found
    assert not [code for code in found if code.startswith(unwanted)]


def test_a_drug_class_is_not_its_poisoning(draft):
    result = draft("Loop diuretics")
    assert not result.included
    assert "has no drugs" in result.notices[-1]
    assert "T50.1X1A" in codes(draft("Loop diuretic overdose"))


def test_a_contradiction_is_explained_and_a_scope_can_lift_it(draft):
    def stage_4(result):
        return next(each for each in result.candidates if each.code == "N18.4")

    assert 'another value than "stage 3"' in stage_4(draft("CKD stage 3")).reason
    lifted = stage_4(draft("CKD stage 3", scope="Include stage 4 too."))
    assert "another value" not in lifted.reason
    assert lifted.status != Status.LEFT_OUT


@pytest.mark.parametrize(
    ("title", "categories"),
    [
        ("Fractures", ["S02", "S22", "S42", "S52", "S72", "S82", "S92"]),
        ("Malignant neoplasms", ["C18", "C34", "C50", "C71"]),
    ],
)
def test_a_large_concept_comes_out_whole(draft, first_run, title, categories):
    expected = billable_under(first_run, *categories)
    assert len(codes(draft(title)) & expected) >= 0.97 * len(expected)


def test_exclusions_in_words_and_by_code_are_obeyed(draft):
    assert any(code.startswith("I50.3") for code in codes(draft("Heart failure")))
    result = draft("Heart failure", scope="Exclude diastolic heart failure, and I50.8.")
    assert "I50.22" in codes(result)
    assert not [code for code in codes(result) if code.startswith(("I50.3", "I50.4", "I50.8"))]
    assert "excludes it" in next(each.reason for each in result.candidates if each.code == "I50.32")


@pytest.mark.parametrize(
    "title", ["asdf", "best pizza", "quarterly sales report", "qwerty 123", "the", "你好"]
)
def test_a_title_that_is_not_clinical_includes_nothing(draft, title):
    result = draft(title)
    assert not result.included
    assert not result.to_review
    assert "Nothing clinical" in result.notices[-1]


@pytest.mark.parametrize(
    ("title", "scope", "kept", "gone"),
    [
        ("Diabetes", "Exclude E08-E10", "E11.9", ("E08", "E09", "E10")),
        ("Diabetes", "Type 2 only", "E11.9", ("E08", "E09", "E10")),
        ("Heart failure", "Only systolic heart failure.", "I50.22", ("I50.3", "I50.9")),
        ("Stroke", "Limit to ischemic. Exclude sequelae.", "I63.9", ("I60", "I61", "I69")),
        ("Asthma", "Billable ICD-10 codes only", "J45.20", ("J44.9",)),
        ("Depression", "Current only", "F33.1", ("F31.1",)),
        ("Heart failure", "Only I50.2 and I11.0", "I11.0", ("I50.3", "I50.9")),
        ("Diabetes excluding E10", "", "E11.9", ("E10",)),
        ("Heart failure", "Exclude I50.8x", "I50.9", ("I50.8",)),
        ("Heart failure", "Exclude:\n- systolic\n- right heart failure", "I50.9", ("I50.2", "I50.81")),
        ("Stroke", "Do not include TIA or sequelae.", "I63.9", ("I69",)),
        ("Atrial fibrillation", "Exclude flutter.", "I48.0", ("I48.3", "I48.92")),
        ("Heart failure", "Include I11.0 and I42.0", "I42.0", ("I42.1",)),
    ],
)
def test_a_scope_is_obeyed_as_people_write_it(draft, title, scope, kept, gone):
    found = codes(draft(title, scope=scope))
    assert kept in found
    assert not [code for code in found if code.startswith(gone)]


def test_a_title_that_is_a_code_means_that_code_and_an_unknown_one_is_named(draft, first_run):
    assert codes(draft("I50")) == billable_under(first_run, "I50")
    assert "I50.99 names no usable code" in draft("Heart failure", scope="Exclude I50.99").notices[0]


def test_a_higher_recall_lengthens_only_the_review_list(draft):
    low, high, impossible = (draft("Asthma", method=Method(recall=recall)) for recall in (0.8, 0.95, 0.99999))
    assert codes(low) == codes(high)
    assert len(low.to_review) < len(high.to_review) < len(impossible.to_review)
    assert "95%" in high.recall.covers
    assert "outside the pool" in high.recall.does_not_cover
    assert not impossible.recall.guaranteed
    assert all(each.status != Status.LEFT_OUT for each in impossible.candidates)


def test_the_command_and_python_give_the_same_draft_every_time(indexed, cli, draft):
    first, second = (cli("valueset", "draft", "Gout", "--format", "json") for _ in range(2))
    assert first.out == second.out
    (result,) = first.json
    assert [each["code"] for each in result["candidates"]] == [each.code for each in draft("Gout").candidates]
    assert result["candidates"][0].keys() >= {
        "system",
        "code",
        "display",
        "probability",
        "included",
        "sources",
    }
    assert result["provenance"]["releases"][ICD10CM].startswith("2026")


def test_the_table_groups_codes_and_keeps_brackets(indexed, cli):
    out = cli("valueset", "draft", "Herpes zoster [bold]").out
    assert "Herpes zoster [bold]" in out
    assert out.index("Zoster [herpes zoster]") < out.index("B02.29")


@pytest.mark.parametrize("name", ["set.json", "set.csv", "set.xlsx"])
def test_a_saved_draft_reads_back_as_its_included_codes(indexed, cli, draft, tmp_path, name):
    assert cli("valueset", "draft", "Asthma", "-o", tmp_path / name).code == 0
    (saved,) = terminology.read_sets(tmp_path / name)
    assert {code.code for code in saved.codes} == codes(draft("Asthma"))
    assert saved.title == "Asthma"


def test_fhir_is_valid_and_records_its_origin(indexed, cli):
    resource = ValueSet.model_validate_json(cli("valueset", "draft", "Asthma", "--format", "fhir").out)
    assert resource.status == "draft"
    assert "clinvouch-words" in resource.description


def test_usage_counts_put_frequent_codes_first_to_review(indexed, cli, draft, tmp_path):
    last = draft("Heart failure").to_review[-1].code
    (tmp_path / "counts.csv").write_text(f"code,count\n{last},900\nI50.9,5\n")
    out = cli("valueset", "draft", "Heart failure", "--usage", tmp_path / "counts.csv", "--format", "csv").out
    rows = list(csv.DictReader(io.StringIO(out)))
    assert next((row["code"], row["records"]) for row in rows if row["decision"] == "review") == (last, "900")


def test_many_drafts_keep_their_order_and_ids(indexed, cli, tmp_path):
    (tmp_path / "a.csv").write_text(
        "Our list\n\nID;Title;Systems\n007;Gout;ICD-10-CM\n\n;Asthma;\n;Asthma;icd10cm\n"
    )
    lines = [{"id": "007", "title": "Gout", "systems": [ICD10CM]}, {"title": "Asthma"}, {"title": "Asthma"}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, lines)))
    for name in ("a.csv", "a.jsonl"):
        drafts = cli("valueset", "draft", "--from", tmp_path / name, "--format", "json").json
        assert [each["id"] for each in drafts] == ["007", "asthma", "asthma-2"]


def test_drafts_made_in_other_processes_are_the_same(first_run, monkeypatch):
    monkeypatch.setattr("clinvouch.parallel.mapping._WORTH_STARTING", 2)
    drafter, requests = (
        valuesets.Drafter.open(workspace=first_run),
        [*map(valuesets.Request, ["Gout", "Acne"])],
    )
    assert list(drafter.draft_all(requests)) == [drafter.draft(request) for request in requests]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" "], "title is empty"),
        ([], "either a title"),
        (["x" * 1001], "the limit is 1,000"),
        (["Gout", "--system", "klingon"], "Unknown code system"),
        (["Gout", "--system", "snomed"], "Nothing is installed for SNOMED CT"),
        (["Gout", "-o", "gout.xls"], "No format goes with .xls"),
        (["Gout", "--recall", "95"], "such as 0.95"),
        (["Gout", "--selector", "published"], "Add --llm"),
    ],
)
def test_bad_requests_are_refused_with_the_cause(indexed, cli, arguments, cause):
    outcome = cli("valueset", "draft", *arguments)
    assert outcome.code
    assert cause in outcome.err
    assert not outcome.out


@pytest.mark.parametrize("rows", ["title,systems\nGout,\nAsthma,klingon\n", "id,title\na,Gout\na,Asthma\n"])
def test_a_faulty_row_is_named_before_anything_is_drafted(indexed, cli, tmp_path, rows):
    (tmp_path / "a.csv").write_text(rows)
    outcome = cli("valueset", "draft", "--from", tmp_path / "a.csv")
    assert "row 3" in outcome.err
    assert not outcome.out
