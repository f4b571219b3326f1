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


def test_members_are_held_to_the_title(first_run):
    members = ["E11.9", "E11.65", "E11.21", "E11.22", "E11.40", "E11.42", "E11.8", "E10.9", "E23.2"]
    result = valuesets.audit(replace(icd(*members), title="Type 2 diabetes"), workspace=first_run)
    reasons = {each.code: each.reason for each in result.suspect}
    assert reasons.keys() == {"E10.9", "E23.2"}
    assert "type 2" in reasons["E10.9"]
    assert not [each.code for each in result.missing if each.code.startswith("E10")]
    assert result.reading.ideas[0].text == "type 2 diabetes"


def test_members_are_held_to_the_scope(first_run):
    result = valuesets.audit(replace(icd(*HEART_FAILURE), scope="Exclude I50.1"), workspace=first_run)
    assert [(each.code, each.reason) for each in result.suspect] == [
        ("I50.1", "The title or scope excludes it.")
    ]


def test_a_code_of_another_category_that_states_the_condition_is_missed(first_run):
    missing = {each.code for each in valuesets.audit(icd(*HEART_FAILURE), workspace=first_run).missing}
    assert missing >= {"I11.0", "I13.0", "I13.2"}
    assert not missing & {"I11.9", "I13.10"}


def test_a_whole_set_gets_few_suggestions_unless_more_are_asked_for(first_run):
    whole = replace(
        icd("B26.0", "B26.1", "B26.2", "B26.3", *(f"B26.8{n}" for n in "123459"), "B26.9"), title="Mumps"
    )
    assert len(valuesets.audit(whole, workspace=first_run).missing) <= 3
    assert len(valuesets.audit(whole, limit=30, workspace=first_run).missing) > 20


def test_a_title_that_describes_nothing_condemns_no_member(first_run):
    result = valuesets.audit(replace(icd(*HEART_FAILURE), title="Left knee"), workspace=first_run)
    assert (result.suspect, result.reading) == ((), None)
    assert "does not describe" in result.notices[0]


def test_a_deleted_code_is_given_its_successors(first_run):
    (found,) = valuesets.audit(replace(icd("T40.4X1A"), title="Overdose"), workspace=first_run).suspect
    assert found.successors == ("T40.411A", "T40.421A", "T40.491A")
    assert "T40.411A" in found.reason
