import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinvouch.terminology.systems import ICD10CM, SNOMED
from clinvouch.valuesets.wording.query import read_query
from clinvouch.valuesets.wording.terms import read_words, terms


def query(title, scope=""):
    return read_query(title, scope, set(terms("heart failure diabetes loop diuretic hba1c")))


def excluded(title, scope=""):
    return [phrase.terms for phrase in query(title, scope).exclusions]


def test_a_denial_lasts_to_the_end_of_its_clause():
    assert terms("Diabetes without coma, with ulcer") == ("diabet", "¬coma", "ulcer")
    assert terms("Non-Hodgkin lymphoma") == ("¬hodgkin", "lymphoma")
    assert terms("Viruses other than influenza") == ("virus", "¬influenza")
    assert "¬hiv" in terms("Immunodeficiency, except human immunodeficiency virus [HIV] disease")


@pytest.mark.parametrize(
    ("name", "denied"),
    [
        ("Laceration without foreign body of left hand", "foreign body"),
        ("Concussion without loss of consciousness", "loss consciousness"),
        ("Gout without tophus (tophi)", "tophus tophi"),
        ("Ulcer (without bleeding) of stomach", "bleeding"),
        ("Stenosis, not resulting in infarction", "resulting infarction"),
        ("Anemia not due to blood loss", "blood loss"),
    ],
)
def test_a_denial_holds_what_is_absent_and_not_its_site(name, denied):
    assert [word for word, is_denied in read_words(name) if is_denied] == denied.split()


def test_an_inflammation_is_not_its_organ():
    assert set(terms("hepatitis sinusitis pancreatitis")).isdisjoint(terms("hepatic sinus pancreatic"))


def test_pre_is_part_of_its_word():
    assert terms("Pre-eclampsia") == terms("pre eclampsia") == terms("Preeclampsia") != terms("Eclampsia")


def test_a_letter_is_kept_and_an_article_is_not():
    assert terms("A history of a hepatitis A infection") == terms("history hepatitis A, infection")
    assert "a" in terms("Hepatitis A virus")


def test_british_spellings_are_the_same_terms():
    assert terms("Anaemia, oedema, tumour, Ménière's") == terms("anemia edema tumor meniere")


@pytest.mark.parametrize(
    ("title", "subject"),
    [
        ("CKD stage 4", "chronic kidney disease stage 4"),
        ("t2dm", "type 2 diabetes mellitus"),
        ("LoopDiuretics", "Loop Diuretics"),
        ("Heart_Failure_ICD10", "Heart Failure"),
        ("Heart failure (Disorders) (SNOMED CT)", "Heart failure"),
        ("Diagnosis of heart failure value set", "heart failure"),
        ("Chronic obstructive pulmonary disease (COPD)", "Chronic obstructive pulmonary disease"),
        ("All fractures", "fractures"),
        ("Hearing aids", "Hearing aids"),
        ("ALL", "acute lymphoblastic leukemia"),
    ],
)
def test_a_title_is_reduced_to_its_subject(title, subject):
    assert query(title).title.text == subject


def test_systems_named_in_a_title_are_noticed():
    assert query("Asthma (ICD-10-CM and SNOMED)").named_systems == {ICD10CM, SNOMED}


@pytest.mark.parametrize(
    "scope",
    [
        "Exclude gestational diabetes.",
        "excluding gestational diabetes",
        "All types, but not gestational.",
        "Do not include gestational diabetes",
        "Not gestational.",
        "Exclude the following:\n- gestational\n",
        "Exclude:\n  1. gestational diabetes",
        "Gestational diabetes is excluded.",
        "Exclusions: gestational diabetes",
        "(Inclusion Criteria: Includes diabetes.),(Exclusion Criteria: Does not include gestational.)",
    ],
)
def test_exclusions_are_read_however_they_are_worded(scope):
    assert excluded("Diabetes", scope) == [terms("gestational")]


@pytest.mark.parametrize(
    "scope",
    [
        "(Exclusion Criteria: N/A)",
        "Exclusion criteria: No exclusions.",
        "Exclude codes that are not insulin-treated.",
    ],
)
def test_what_excludes_nothing_nameable(scope):
    assert excluded("Diabetes", scope) == []


def test_a_title_can_exclude():
    assert excluded("Coagulopathy excluding thrombocytopenia") == [terms("thrombocytopenia")]
    assert excluded("Osteoporosis without fracture") == [terms("fracture")]


def test_a_title_that_starts_with_non_can_exclude_too():
    assert excluded("Nonrheumatic valve disorders excluding mitral") == [terms("mitral")]


def test_only_codes_that_stand_alone_are_cited():
    read = query(
        "Vitamin B12 deficiency I10 excluding D51.0", "Include E53.8 and D52 to D53. Exclude codes D51.8x."
    )
    assert read.cited == (("E53.8", "E53.8"), ("D52", "D53"))
    assert read.cited_out == (("D51.0", "D51.0"), ("D51.8x", "D51.8x"))


def test_listed_items_get_the_words_that_they_share():
    assert [set(p.terms) for p in query("Acute or chronic hepatitis").options] == [
        set(terms("acute hepatitis")),
        set(terms("chronic hepatitis")),
    ]


@given(st.text(min_size=1), st.text())
def test_any_text_can_be_read_and_starts_with_the_title(title, scope):
    read = query(title, scope)
    assert read.terms[: len(read.title.terms)] == read.title.terms
    assert list(read.alternatives()) == list(read.terms)


def test_runs_of_spaces_in_a_scope_change_nothing():
    assert query("Heart failure", f"None.{' ' * 5000}Loop{' ' * 5000}only").title.text == "Loop Heart failure"
    assert query("Heart failure", f"None.{' ' * 5000}Loop").title.text == "Heart failure"
