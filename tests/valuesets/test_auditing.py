from dataclasses import replace

from clinvouch import valuesets
from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.systems import ICD10CM, SNOMED

HEART_FAILURE = [f"I50.{end}" for end in (1, 20, 21, 23, 30, 31, 32, 40, 41, 42, 43, 9)]


def icd(*codes):
    return CodeSet(id="hf", title="Heart failure", codes=tuple(Code(ICD10CM, code) for code in codes))


def test_missing_siblings_come_first(first_run):
    result = valuesets.audit(icd(*HEART_FAILURE), workspace=first_run)
    assert {"I50.22", "I50.33"} <= {each.code for each in result.missing[:4]}
    assert "3 of its 3 siblings" in next(each.reason for each in result.missing if each.code == "I50.22")
    assert not {each.code for each in result.missing} & set(HEART_FAILURE)
    assert result.suspect == ()


def test_invalid_non_billable_and_stray_members_are_named(indexed, cli, tmp_path):
    (tmp_path / "Heart failure.csv").write_text(
        "\n".join(["icd10cm", *HEART_FAILURE, "I50.99", "I50.2", "L70.0"])
    )
    (result,) = cli("valueset", "audit", tmp_path / "Heart failure.csv", "--format", "json").json
    assert {each["code"]: each["problem"] for each in result["suspect"]} == {
        "I50.99": "invalid",
        "I50.2": "not billable",
        "L70.0": "out of place",
    }
    assert "I50.20, I50.21, I50.22 and 1 more." in " ".join(each["reason"] for each in result["suspect"])
    assert "Acne vulgaris" in cli("valueset", "audit", tmp_path / "Heart failure.csv").out


def test_the_librarys_copy_of_a_set_does_not_vouch_for_it(stocked):
    asthma = valuesets.Library().find("J45")
    mistaken = replace(asthma, codes=(*asthma.codes, Code(ICD10CM, "L70.0")))
    valuesets.Library().add([mistaken])
    assert [each.code for each in valuesets.audit(mistaken).suspect] == ["L70.0"]


def test_codes_that_cannot_be_checked_are_not_passed_in_silence(first_run):
    result = valuesets.audit(replace(icd(), codes=(Code(SNOMED, "84114007"),)), workspace=first_run)
    assert "not checked" in result.notices[0]
    assert result.missing == result.suspect == ()
    assert "no codes" in valuesets.audit(icd(), workspace=first_run).notices[0]
