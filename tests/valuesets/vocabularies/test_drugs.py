import pytest

from clinvouch.terminology.systems import CVX, ICD10CM, RXNORM


@pytest.mark.parametrize(
    ("title", "scope", "expected"),
    [
        ("SGLT2 inhibitors", "", "1 2 3 4 6"),
        ("SGLT-2i", "", "1 2 3 4 6"),
        ("Sodium-glucose cotransporter 2 (SGLT2) inhibitors", "", "1 2 3 4 6"),
        ("SGLT2 inhibitors", "No combinations.", "1 2 4"),
        ("SGLT2 inhibitors, single ingredient only", "", "1 2 4"),
        ("SGLT2 inhibitors except empagliflozin", "", "4"),
        ("SGLT2 or DPP-4 inhibitors", "", "1 2 3 4 5 6"),
        ("SGLT2 inhibitor with metformin", "", "3"),
        ("Jardiance", "", "1 2"),
        ("Extended-release metformin", "", "8"),
        ("Metformin 500 mg", "Single ingredient only.", "7"),
        ("Beta blockers", "", "9"),
        ("Ophthalmic beta blockers", "", "10"),
        ("Statins", "", "13"),
        ("Empagliflozin and metformin combinations", "", "3"),
        ("Metformin (biguanides)", "No combinations.", "7 8"),
        (
            "Moderate statins",
            "(Inclusion Criteria: Statins.),(Exclusion Criteria: Other atorvastatin.)",
            "13",
        ),
        ("Non-DHP calcium channel blockers", "", ""),
        ("Antidiabetics (DPP-4 inhibitors)", "", "5 6"),
        ("Nonselective beta-adrenergic antagonists", "", "9"),
        ("Calcium channel blockers", "", "11"),
    ],
)
def test_drugs_are_found_by_relation(codes, title, scope, expected):
    assert codes(title, "rxnorm", scope=scope) == set(expected.split())


def test_the_reading_lists_the_ingredients(draft):
    drafted = draft("SGLT2 inhibitors")
    assert {each.system for each in drafted.candidates} == {RXNORM}
    assert "Its ingredients: empagliflozin, newagliflozin." in drafted.reading.lines


def test_a_product_counts_for_each_idea_that_means_it(draft):
    _, second = draft("SGLT2 inhibitors or Jardiance", "rxnorm").reading.ideas
    assert (second.included, second.members) == (2, ("empagliflozin",))


def test_a_title_can_ask_for_ingredients(draft):
    found = draft("SGLT2 ingredients", "rxnorm").included
    assert {each.display for each in found} == {"empagliflozin", "newagliflozin"}


def test_a_denial_that_changed_nothing_is_reported(draft):
    assert '"not statin" ruled out 0' in draft("Non-statin beta blockers", "rxnorm").reading.lines[0]


def test_ndcs_come_from_both_releases_with_their_printed_form(draft):
    printed = {each.code: each.printed for each in draft("SGLT2 inhibitors", "ndc").included}
    assert printed == {
        "00597015230": "0597-0152-30",
        "22222014030": "22222-140-30",
        "11111000401": None,
        "11111000601": None,
    }


def test_a_class_that_only_the_fda_names_is_found(codes):
    assert codes("Pyrimidine boosters", "ndc") == {"22222015030"}


def test_an_injection_has_its_billing_code(codes):
    assert codes("TNF inhibitors", "hcpcs") == {"J1745"}


def test_a_name_that_only_looks_like_a_drug_includes_nothing(draft):
    assert not draft("Amlodarones", "rxnorm").included


def test_a_drug_that_the_release_lacks_is_said_to_be_missing(draft):
    assert "have no code for it" in " ".join(draft("Paxlovid", "rxnorm").notices)
    assert "have no code for it" not in " ".join(draft("Jardiance", "rxnorm").notices)


@pytest.mark.parametrize("title", ["Metformin (ICD10CM)", "Appendectomy, ICD-10-CM"])
def test_a_title_that_names_icd10cm_is_drafted_in_it(draft, title):
    assert {each.system for each in draft(title).candidates} == {ICD10CM}


def test_words_that_changed_nothing_are_reported(draft):
    assert draft("Purple statins", "rxnorm").reading.no_effect == ("purple",)


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Hepatitis B vaccine", "08 104"),
        ("Flu vaccine", "111 150"),
        ("Influenza vaccine, excluding intranasal", "150"),
        ("Measles vaccine", "03"),
    ],
)
def test_a_vaccine_is_drafted_in_cvx(draft, title, expected):
    assert {(each.system, each.code) for each in draft(title).included} == {
        (CVX, c) for c in expected.split()
    }
