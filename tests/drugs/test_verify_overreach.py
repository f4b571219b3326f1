import pytest

from clinvouch import drugs
from tests.drugs.labels import label, store

MISSED = "Take a missed dose as soon as possible on the same day, and return to the schedule the next day."
MEALS = "Take it 1 hour before or 2 hours after eating."
APART = "Take it at least 1 hour before a meal or 2 hours after a meal."
STAGES = "Start at 5 mg, and increase to 10 mg. Do not exceed 20 mg."
IF_IT_FAILS = (
    "The dose is 100 mg once daily. 200 mg once daily is for patients who are not responding to 100 mg. "
    "Stop if there is no benefit with 200 mg once daily."
)
NIGHTLY = "Start at 4 g per night."
TWICE = "The dose is 250 mg twice daily."


@pytest.mark.parametrize(
    ("evidence", "faithful", "false"),
    [
        ("Nearly all patients itch.", "Almost all patients itch.", "Every patient itches."),
        ("Take with food. Rash occurs.", "Take it with food.", "Rash always occurs."),
        ("It may be taken with food.", "It can be taken with food.", "Always take it with food."),
        ("Do not crush it.", "Never crush it.", "Only swallow it."),
        ("For oral use only.", "It is for oral use only.", "It is for use regardless of age."),
        ("Take with or without food.", "Take it regardless of meals.", "Take it on an empty stomach."),
        ("It may relieve nausea.", "It may ease nausea.", "It prevents nausea."),
        ("It is not recommended in gout.", "It is not advised in gout.", "It is contraindicated in gout."),
        (APART, "Take it at least 1 hour before a meal.", "Take it at most 2 hours after food."),
        ("Levels rise by 48%.", "Levels increase by 48%.", "Levels rise to 48%."),
        ("Reduce the dose to 5 mg.", "Lower the dose to 5 mg.", "Lower the dose by 5 mg."),
        (MISSED, "Take a missed dose on the same day.", "Take a missed dose the next day."),
        (MEALS, "Take it 60 minutes before eating.", "Take it 1 hour after a meal."),
        (STAGES, "The starting dose is 5 mg.", "The starting dose is 20 mg."),
        (STAGES, "Start at 5 mg and go on to 10 mg.", "Begin with 10 mg."),
        (STAGES, "The maximum is 20 mg.", "The maximum is 5 mg."),
        (TWICE, "The dose is 250 mg bid, or 0.5 g a day.", "It is 250 mg twice daily, i.e. 250 mg a day."),
        (IF_IT_FAILS, "Start at 100 mg once a day.", "Start at 200 mg once a day."),
        (NIGHTLY, "Start at 4 g per night.", "Start at 4 g twice a night."),
        (
            "A total daily dose above 30 mcg (15 mcg twice daily) is not recommended.",
            "Do not exceed 30 mcg per day.",
            "Do not exceed 60 mcg per day.",
        ),
        ("Avoid grapefruit juice.", "Avoid grapefruit juice.", "There is no need to avoid grapefruit juice."),
        (
            "Take it at least one hour before or after a meal.",
            "Take it at least 1 hour before a meal.",
            "Take it with a meal.",
        ),
        (
            "Avoid it at 30 weeks of pregnancy and later.",
            "Avoid it from 30 weeks of pregnancy.",
            "Avoid it before 30 weeks of pregnancy.",
        ),
    ],
)
def test_a_claim_may_go_as_far_as_its_evidence_and_no_further(evidence, faithful, false):
    store(label("breloxan", "Brelox", dosage_and_administration=evidence))
    assert drugs.verify(f"# Brelox\n{faithful}").claims[-1].status == "certified"
    assert drugs.verify(f"# Brelox\n{false}").claims[-1].status != "certified"
