import pytest

from clinvouch.terminology.systems import ICD10CM, ICD10PCS


@pytest.mark.parametrize(
    ("title", "scope", "expected"),
    [
        ("Appendectomy", "", "0DTJ0ZZ 0DTJ4ZZ"),
        ("Laparoscopic appendectomy", "", "0DTJ4ZZ"),
        ("Lap appy", "", "0DTJ4ZZ"),
        ("Appendectomy", "Open only.", "0DTJ0ZZ"),
        ("Appendectomy", "Open only, any indication.", "0DTJ0ZZ"),
        ("Appendectomy", "Any laparoscopic approach.", "0DTJ4ZZ"),
        ("Appendectomy", "Laparoscopic or not.", "0DTJ0ZZ 0DTJ4ZZ"),
        ("Lower-limb amputation", "Exclude minor.", "0Y6H0Z1 0Y6J0Z1"),
        ("Open or laparoscopic appendectomy", "", "0DTJ0ZZ 0DTJ4ZZ"),
        ("Lower extremity amputation", "", "0Y6H0Z1 0Y6J0Z1 0Y6P0Z0"),
        ("Lower limb amputation", "Exclude toe amputation.", "0Y6H0Z1 0Y6J0Z1"),
        ("Left hip replacement", "", "0SRB0JZ"),
        ("Hip or knee arthroplasty", "", "0SR90JZ 0SRB0JZ 0SRC0JZ"),
        ("Drainage of pancreas", "", "0F9G0ZZ 0F9G3ZZ"),
        ("Liver biopsy", "", "0FB03ZX"),
    ],
)
def test_procedures_are_found_by_their_axes(codes, title, scope, expected):
    assert codes(title, "icd10pcs", scope=scope) == set(expected.split())


def test_a_procedure_that_is_not_recognised_includes_nothing(draft):
    assert not draft("Zorblat approach", "icd10pcs").included


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Lower extremity amputation", "84.11 84.15"),
        ("Laparoscopic appendectomy", "47.01"),
        ("Kidney transplant", "55.69"),
        ("Kidney transplant status", "V42.0"),
        ("Kidney transplant recipient", "V42.0"),
    ],
)
def test_icd9_keeps_diagnoses_and_procedures_apart(codes, title, expected):
    assert codes(title, "icd9cm") == set(expected.split())


@pytest.mark.parametrize(
    ("title", "system"),
    [
        ("Appendectomy", ICD10PCS),
        ("Lap appy", ICD10PCS),
        ("Heart failure, elevated CEA", ICD10CM),
        ("Heart failure", ICD10CM),
    ],
)
def test_a_request_without_a_system_gets_that_of_its_kind(draft, title, system):
    assert {each.system for each in draft(title).candidates} == {system}
