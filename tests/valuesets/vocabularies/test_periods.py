import re

import pytest

from clinvouch.errors import NotFoundError
from clinvouch.terminology import import_terminology
from clinvouch.terminology.systems import ICD10PCS, RXNORM
from clinvouch.valuesets import Drafter, Request, build_appendix, find_lists
from tests.terminology import open_files
from tests.terminology.downloads import zipped


def dates(drafted):
    return {each.code: (each.valid_from, each.valid_to) for each in drafted.included}


def test_a_period_has_retired_codes_and_icd9_with_their_dates(draft):
    assert dates(draft("Parkinson's disease", period="2013-2025")) == {
        "332.0": (None, "2015-09-30"),
        "G20": ("2015-10-01", "2025-09-30"),
        "G20.A": ("2016-10-01", None),
        "G20.B": ("2016-10-01", None),
    }


def test_a_code_that_came_after_the_period_is_left_out(codes):
    assert codes("Parkinson's disease", period="2015-10-01/2016-06") == {"G20"}


def test_a_retired_code_is_to_review_if_only_some_of_its_successors_belong(draft):
    drafted = draft("N18.32", "icd10cm", period="2016-2025")
    assert [each.code for each in drafted.included] == ["N18.32"]
    assert "N18.3" in [each.code for each in drafted.to_review]


def test_missing_years_are_named_with_the_command(draft):
    notices = " ".join(draft("Parkinson's disease", period="2016-2025").notices)
    assert "2017 to 2025" in notices
    assert "fetch icd10cm-years" in notices


def test_a_doubtful_mapping_is_to_review(draft):
    drafted = draft("Heart failure", "icd9cm")
    assert {each.code for each in drafted.included} == {"428.0", "428.1", "428.22"}
    reasons = {each.code: each.reason for each in drafted.to_review}
    assert reasons["997.1"] == "The GEMs link it to I50.9, but also to I21.4"


def test_icd9_is_held_to_an_axis_that_icd10_dropped(codes):
    assert codes("Essential hypertension", "icd9cm") == {"401.0", "401.1"}
    assert codes("Malignant essential hypertension", "icd9cm") == {"401.0"}


def test_an_ndc_that_left_the_market_before_the_period_is_left_out(codes):
    assert "22222014030" in codes("SGLT2 inhibitors", "ndc", period="2013-2025")
    assert "22222014030" not in codes("SGLT2 inhibitors", "ndc", period="2020-2025")


def test_an_expired_release_is_named_with_the_command(draft):
    assert any("expired on 30 September 2026" in n and "fetch icd10cm`" in n for n in draft("Stroke").notices)


def test_a_missing_system_names_the_command():
    with pytest.raises(NotFoundError, match="clinvouch terminology fetch ndc"):
        Drafter.open().draft(Request("Statins", systems=("ndc",)))


def test_the_open_vocabularies_change_no_diagnosis_draft(draft):
    alone = Drafter.open().draft(Request("Heart failure"))
    assert alone.included
    assert draft("Heart failure").candidates == alone.candidates


def test_a_code_of_an_earlier_year_or_only_of_rxnorm_is_signed_with_its_release(cli, downloads, tmp_path):
    gone = open_files.order_file({"0Y6X0Z9": "Detachment, as it was once coded"}, 2016, "pcs")
    for source in (downloads, zipped(tmp_path / "icd10pcs-order-2016.zip", gone)):
        import_terminology(source)
    rows = [
        "icd10pcs,0Y6X0Z9",
        "icd10cm,G20",
        "icd10cm,I50",
        "icd9cm,332.0",
        "ndc,11111000401",
        "ndc,00597015230",
    ]
    (sheet := tmp_path / "old.csv").write_text(
        "\n".join(["decision,system,code", *(f"yes,{r}" for r in rows)])
    )
    assert cli("valueset", "apply", sheet).code == 0
    (signed,) = cli("valueset", "publish", "old", "--format", "json").json
    assert re.fullmatch(r"2026 \(\w+\), 2016 \(\w+\)", signed["releases"][ICD10PCS])
    assert RXNORM in signed["releases"]

    (section,) = build_appendix(find_lists("old")).sections
    columns = [section.members.header.index(name) for name in ("Standing", "Until", "As printed")]
    assert {row[1]: [row[at] for at in columns] for row in section.members.rows} == {
        "0Y6X0Z9": ["retired", None, None],
        "G20": ["retired", None, None],
        "332.0": ["valid", "2015-09-30", None],
        "I50": ["not billable", None, None],
        "11111000401": ["valid", None, None],
        "00597015230": ["valid", None, "0597-0152-30"],
    }
