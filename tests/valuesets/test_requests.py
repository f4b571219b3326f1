"""What holds for every request, whatever its subject."""

from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinvouch.valuesets import Drafter, Request
from clinvouch.valuesets.selection import parse

CONDITIONS = [
    "asthma",
    "gout",
    "stroke",
    "heart failure",
    "psoriasis",
    "COPD",
    "cirrhosis",
    "lung cancer",
    "migraine",
    "epilepsy",
]
EXCLUSIONS = [
    "acute",
    "chronic",
    "alcoholic",
    "unspecified",
    "left",
    "sequelae",
    "drug-induced",
    "asthma",
    "I50.1",
    "zebras",
]
few = settings(max_examples=8, derandomize=True, deadline=None)


@pytest.fixture(scope="module")
def drafter(first_run):
    return Drafter.open(workspace=first_run)


@pytest.fixture(scope="module")
def included(drafter):
    @cache
    def codes(title, scope=""):
        selection = drafter.select(Request(title, scope))
        return frozenset(drafter.view.index.catalog.codes.take(selection.pool.rows[selection.included]))

    return codes


@few
@given(st.sampled_from(CONDITIONS), st.sampled_from(CONDITIONS), st.sampled_from([" or ", " and/or ", "/"]))
def test_a_union_is_what_each_part_includes(included, one, other, conjunction):
    assert included(one)
    assert included(f"{one}{conjunction}{other}") == included(one) | included(other)


@few
@given(st.sampled_from(CONDITIONS), st.sampled_from(EXCLUSIONS), st.sampled_from(["Exclude {}", "Not {}."]))
def test_an_exclusion_never_adds_a_code(included, title, exclusion, scope):
    assert included(title, scope.format(exclusion)) <= included(title)


@pytest.mark.parametrize(
    "titles",
    [
        ("Acute pancreatitis", "PANCREATITIS, ACUTE", "pancreatitis (acute)", "Acute pancreatitis."),
        ("Left knee osteoarthritis", "Osteoarthritis, left knee", "osteoarthritis of the LEFT knee"),
        ("Type 2 diabetes complications", "Diabetes (type 2) complications"),
        ("Asthma or COPD", "copd or asthma", "Asthma/COPD", "Asthma, COPD"),
        ("CKD stage 3 or worse", "Stage 3+ CKD", "ckd, at least stage III"),
    ],
)
def test_order_case_and_punctuation_change_nothing(included, titles):
    assert included(titles[0])
    assert len(set(map(included, titles))) == 1


def test_an_exclusion_is_the_same_in_the_title_and_the_scope(included):
    wanted = included("Glaucoma", "Exclude suspect")
    assert wanted < included("Glaucoma")
    assert not [code for code in wanted if code.startswith(("H40.00", "H40.01", "H40.02"))]
    assert included("Glaucoma excluding suspect") == included("Glaucoma", "Suspect is left out") == wanted


@pytest.mark.parametrize(
    ("title", "ideas"),
    [
        ("Colon or rectal cancer", ["colon cancer", "rectal cancer"]),
        ("Asthma or chronic bronchitis", ["asthma", "chronic bronchitis"]),
        (
            "Liver, bile duct or gallbladder cancer",
            ["liver cancer", "bile duct cancer", "gallbladder cancer"],
        ),
        ("Hypo- or hyperkalemia", ["hypokalemia", "hyperkalemia"]),
        ("Nausea and vomiting", ["nausea", "vomiting"]),
        ("Hand, foot and mouth disease", ["hand foot and mouth disease"]),
        (
            "Family history of lung or colon cancer",
            [f"family history of {x} cancer" for x in ("lung", "colon")],
        ),
        ("Gastric ulcer without bleeding or perforation", ["gastric ulcer without bleeding or perforation"]),
        ("30-day readmission for heart failure", ["heart failure"]),
        ("Lead poisoning", ["lead poisoning"]),
        ("Scalp laceration or dental trauma", ["scalp laceration", "dental trauma"]),
        ("Alcohol or opioid withdrawal", ["alcohol withdrawal", "opioid withdrawal"]),
        ("Acute sinusitis or sinusitis", ["acute sinusitis", "sinusitis"]),
        ("Pancreas or bile duct cancer", ["pancreas cancer", "bile duct cancer"]),
        ("Prior hip or knee replacement", ["prior hip replacement", "prior knee replacement"]),
        ("Prior stroke or current smoking", ["prior stroke", "smoking"]),
        ("Anemia or lipid screening", ["anemia screening", "lipid screening"]),
        ("Measles and other viral infections", ["measles", "viral infections"]),
        ("Injury of liver, spleen or kidney", [f"injury of {x}" for x in ("liver", "spleen", "kidney")]),
        ("Carcinoid tumors, malignant", ["carcinoid tumors malignant"]),
        ("Cataract of both eyes", ["cataract of bilateral eyes"]),
    ],
)
def test_a_title_is_read_as_its_ideas(drafter, title, ideas):
    assert [each.text for each in parse(Request(title), drafter.view).ideas] == ideas


@pytest.mark.parametrize(
    "scope", ["Include emphysema", "Emphysema counts as COPD.", "Emphysema too", "Emphysema is included."]
)
def test_a_scope_adds_in_many_ways(included, scope):
    assert included("COPD", scope) == included("COPD or emphysema")


def test_a_list_of_stages_leaves_out_the_others(included):
    assert included("CKD", "Stages 1 and 2.") == included("CKD stage 1 or 2")


def test_a_scope_that_lists_defines_a_title_that_no_code_says(included):
    codes = included("Left-sided colon cancer", "Descending colon, sigmoid colon and splenic flexure.")
    assert {code for code in codes if code.startswith("C18")} == {"C18.5", "C18.6", "C18.7"}


@pytest.mark.parametrize(
    ("title", "wanted", "unwanted"),
    [
        ("Heart failure", "I11.0 I13.0 I13.2 I09.81", "I11.9 I13.1"),
        ("Chronic kidney disease stage 3 or worse", "N18.31 N18.4 N18.5 N18.6", "N18.1 N18.2"),
        ("Gout with tophi", "M1A.9XX1", "M1A.9XX0"),
        ("Atrial fibrillation", "I48.0", "I48.3 I48.92"),
        ("Intentional acetaminophen overdose", "T39.1X2A", "T39.1X1 T39.1X5"),
        ("Nontraumatic lower extremity amputation", "Z89.511", "S78 S88 S98"),
        ("Diabetes without complications", "E11.9", "E11.0 E11.2"),
        ("Gastritis, neither alcoholic nor acute", "K29.50", "K29.0 K29.2"),
        ("GCS 8 or less", "R40.2431", "R40.242"),
        ("Patients on Coumadin or insulin", "Z79.01 Z79.4", "T45 T38 Z79.1"),
        ("Dementia with anxiety", "F03.94", "F03.90 F01.50"),
        ("Bone cancer", "C41.9", "C79.5"),
        ("Bone metastases", "C79.51", "C41"),
        ("Glaucoma screening", "Z13.5", "H40"),
        ("Family history of COPD", "Z82.5", "J44"),
        ("Heroin overdose of undetermined intent", "T40.1X4A", "T40.1X1 T40.1X2"),
        ("Intentional antidepressant overdose", "T43.212A T43.222A", "T43.221"),
        ("Sepsis without shock", "A41.9 R65.20", "R65.21"),
        ("Migraine without aura", "G43.009", "G43.1"),
        ("Hip fracture, initial encounter", "S72.001A S72.141A", "S72.3 S72.4 S72.001D"),
        ("Primary liver cancer", "C22.0 C22.8", "C78.7"),
        ("CIN 3", "D06.9", "N87.0 N87.1"),
        ("Coal workers' pneumoconiosis", "J60", "J63"),
        ("Noninfectious gastroenteritis and colitis", "K52.9", "A09"),
        ("Thalassemia or sickle cell disease, not trait or thalassemia minor", "D57.1", "D57.3 D56.3"),
        ("Death of a family member", "Z63.4", "Z82.41"),
        ("Warfarin adverse effect or poisoning", "T45.515A T45.511A", "T45.7 T45.2 T39"),
        ("Opioid poisoning", "T40.2X1A", "T50.7"),
        ("Opioid antagonist poisoning", "T50.7X1A", "T39"),
        ("Psoriasis without arthritis", "L40.0", "L40.5"),
        ("Bilateral mastectomy", "Z90.13", "H70 Z90.11"),
        ("Hyperphosphatemia", "E83.39", "E83.31"),
    ],
)
def test_the_terminology_decides_what_qualifies(included, title, wanted, unwanted):
    assert included(title) >= set(wanted.split())
    assert not [code for code in included(title) if code.startswith(tuple(unwanted.split()))]


@pytest.mark.parametrize(
    ("title", "vocabulary"),
    [
        ("HbA1c", "LOINC"),
        ("SGLT2 inhibitors", "RxNorm"),
        ("Eliquis", "RxNorm"),
        ("Colonoscopy", "ICD-10-PCS"),
    ],
)
def test_what_is_no_diagnosis_gets_no_code_and_the_vocabulary_to_install(drafter, title, vocabulary):
    draft = drafter.draft(Request(title))
    assert not draft.included
    assert vocabulary in " ".join(draft.notices)


def test_the_reading_says_what_each_part_did(drafter):
    draft = drafter.draft(
        Request("Incident gout or zorblatt", "For our clinic. Exclude lead-induced, zebras and M10.999")
    )
    reading = draft.reading
    assert [(each.text, each.included) for each in reading.ideas] == [
        ("gout", len(draft.included)),
        ("zorblatt", 0),
    ]
    assert [(each.text, bool(each.removed)) for each in reading.exclusions] == [
        ("lead-induced", True),
        ("zebras", False),
    ]
    assert (reading.set_aside, reading.unknown_codes) == (("incident",), ("M10.999",))
    assert reading.described == ("For our clinic",)
    assert "Include zorblatt: no code matched." in reading.lines
