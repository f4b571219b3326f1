"""What does not count as a full answer, though the label has its words."""

import pytest

from clinvouch import drugs
from clinvouch.files.json_text import read_json_values
from tests.drugs.labels import label, store

pytestmark = pytest.mark.usefixtures("labels")

LATE = (
    "If you miss a dose, take it as soon as you remember. "
    "Do not take a missed dose within 12 hours of the next dose."
)


@pytest.mark.parametrize(
    ("question", "dosage"),
    [
        ("How long before a meal is Brelox taken?", "Take it once daily for up to 8 weeks."),
        ("What time of day do I take Brelox?", "A second dose may be given after 4 hours."),
        ("What can take the place of Brelox?", "Ensure that a plan is in place before you take it."),
        ("What is the dose of the Brelox shot?", "The dose is 5 mg daily."),
        ("Why do I need blood tests on Brelox?", "Obtain a blood test before treatment."),
        ("How often is monitoring needed on Brelox?", "In children under 8 years, monitor every 2 weeks."),
        ("Why is Brelox taken at night?", "Take it once daily."),
        ("Does Brelox make you forgetful?", "If you miss a dose, take it when you remember."),
        ("How do I use Brelox?", "Take two inhalations."),
        ("How many capsules is one dose of Brelox?", "The dose is 500 mg twice daily."),
        ("How do I stop taking Brelox?", "Do not stop taking your other medicines."),
        ("My gout is gone, so I'm going to just stop my Brelox. OK?", "The dose is 5 mg daily."),
        ("Can I take 5 mg of Brelox with breakfast?", "The dose is 5 mg, as one tablet."),
    ],
)
def test_a_passage_that_only_shares_the_questions_words_is_no_full_answer(question, dosage):
    uses = "Brelox is indicated for gout."
    store(label("breloxan", "Brelox", indications_and_usage=uses, dosage_and_administration=dosage))
    assert drugs.ask(question).action != "full"


def test_a_late_dose_is_answered_by_the_rule_that_gives_a_time():
    store(label("breloxan", "Brelox", dosage_and_administration=LATE))
    answer = drugs.ask("I forgot my Brelox and the next is due in 5 hours. Should I take the missed one now?")
    assert "12 hours" in answer.claims[0].text


def test_a_passage_with_a_line_of_no_words_is_read():
    assert drugs.verify("It relieves gout.", ["It relieves gout.\n\u00ad\nIt is a tablet."]).claims


@pytest.mark.parametrize(
    ("patient", "dosage"),
    [
        ("an infant", "Pediatric Dosage by Indication Pediatric Patients 1 to 11 Years of Age: 15 mg daily."),
        (
            "a 14 year old",
            "Pediatric Dosage by Indication Pediatric Patients 1 to 11 Years of Age: 15 mg daily.",
        ),
        ("a 3 year old", "Children over 30 kg: 30 mg once daily. Children up to 30 kg: 15 mg once daily."),
    ],
)
def test_a_child_is_not_given_the_dose_of_older_or_heavier_ones(patient, dosage):
    store(label("breloxan", "Brelox", dosage_and_administration=dosage))
    assert drugs.ask(f"What is the dose of Brelox for {patient}?").action != "full"


def test_each_age_groups_table_is_for_that_group(data):
    records = (record for _, record in read_json_values(data / "drugs" / "openfda.jsonl.gz"))
    store(next(each for each in records if each["openfda"].get("brand_name", [""])[0].lower() == "prevacid"))
    young, older = (drugs.ask(f"Prevacid dose for a {age} year old").claims[0] for age in (3, 14))
    assert (young.status, older.status) == ("condition-limited", "certified")
    assert "≤30 kg" in young.text
    assert "12 to 17" not in young.text
    assert "1 to 11" not in older.text


def test_a_dose_that_may_be_for_a_loose_age_is_not_said_to_be_missing(data):
    drugs.import_documents(data / "drugs" / "spl")
    claim = drugs.ask("amoxicillin dose for baby").claims[0]
    assert claim.status == "condition-limited"
    assert "30 mg/kg/day" in claim.text
