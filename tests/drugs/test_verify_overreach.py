import pytest

from clinvouch import drugs
from clinvouch.drugs.statements.overreach import overreach
from tests.drugs.labels import label, store

STRESS = "On any regimen, control may be lost after fever or surgery."
MISSED = "Take a missed dose as soon as possible on the same day, and return to the schedule the next day."
MEALS = "Take it 1 hour before or 2 hours after eating."
APART = "Take it at least 1 hour before a meal or 2 hours after a meal."
STAGES = "Start at 5 mg, and increase to 10 mg. Do not exceed 20 mg."
TWICE = "The dose is 250 mg twice daily."


@pytest.mark.parametrize(
    ("evidence", "faithful", "false", "reason"),
    [
        (STRESS, "Control may be lost on any regimen.", "Control is lost after any surgery.", "any surgery"),
        ("Nearly all patients itch.", "Almost all patients itch.", "Every patient itches.", "Every patient"),
        ("Nearly all patients itch.", "Nearly everyone itches.", "Everyone itches.", "Everyone"),
        ("Test all patients weekly.", "Test every patient every week.", "Test all organs.", "all organs"),
        ("Discard the rest.", "Discard any unused liquid.", "Discard all bottles.", "all bottles"),
        ("Take with food. Rash occurs.", "Always take it with food.", "Rash always occurs.", "always"),
        ("It may be taken with food.", "It can be taken with food.", "Always take it with food.", "Always"),
        ("Do not crush it.", "Never crush it.", "Only swallow it.", "Only"),
        ("It is not recommended in gout.", "It is not advised in gout.", "Never use it in gout.", "Never"),
        (
            "For oral use only.",
            "It is only taken by mouth.",
            "It is for use regardless of age.",
            "regardless",
        ),
        ("Take with or without food.", "Take regardless of meals.", "Stop it on your own.", "on your own"),
        ("Split doses above 5 mg.", "Split any dose above 5 mg.", "Split any dose.", "any dose"),
        ("Take it fasting.", "Take it without any food.", "Take it with any food.", "any food"),
        ("It may relieve nausea.", "It may ease nausea.", "It prevents nausea.", "prevents"),
        ("It is not recommended.", "It is not advised.", "It is contraindicated.", "not a contraindication"),
        ("Stop if ALT or AST rise.", "Stop if ALT or AST rise.", "Stop if AST and ALT rise.", "both"),
        (APART, "Do not take it within 2 hours after food.", "Take it at most 2 hours after food.", "sense"),
        ("Use within 1 hour.", "Discard it 1 hour after mixing.", "Use it 1 hour after mixing.", "sense"),
        ("Levels rise by 48%.", "Levels rise by up to 48%.", "Levels rise to 48%.", "sense"),
        ("Reduce the dose to 5 mg.", "Lower it to 5 mg.", "Lower it by 5 mg.", "sense"),
        ("Give 1 to 2 g daily.", "Give 1 to 2 g a day.", "Give 1 to 2 g per dose.", "sense"),
        ("Give 1 g daily or 7 g weekly.", "Give 7 g weekly.", "Give 1 g daily and 7 g weekly.", "sense"),
        (MISSED, "Take a missed dose that day.", "Take a missed dose the next day.", "next day"),
        (MISSED, "Return to the schedule the following day.", "Return to the schedule that day.", "that day"),
        ("Take it later that day.", "Take it the same day.", "Take it tomorrow.", "tomorrow"),
        (MEALS, "Take it 60 minutes before a meal.", "Take it 1 hour after a meal.", "1 hour after"),
        (STAGES, "The starting dose is 5 mg.", "The starting dose is 20 mg.", "starting dose"),
        (STAGES, "Start at 5 mg and go on to 10 mg.", "Begin with 10 mg.", "starting dose"),
        (STAGES, "The maximum is 20 mg.", "The maximum is 5 mg.", "highest dose"),
        (TWICE, "250 mg bid, i.e. 0.5 g a day.", "250 mg twice daily, i.e. 250 mg a day.", "twice"),
        (TWICE, "250 mg q12h (500 mg/day).", "250 mg q12h (250 mg/day).", "twice"),
        (TWICE, "250 mg bid (maximum 1 g a day).", "250 mg bid, for a total daily dose of 250 mg.", "twice"),
        (TWICE, "1 to 2 mg bid (2 to 4 mg a day).", "500 mg a day, that is, 500 mg twice daily.", "twice"),
    ],
)
def test_a_claim_may_go_as_far_as_its_evidence_and_no_further(evidence, faithful, false, reason):
    assert overreach(faithful, evidence) == ""
    assert reason in overreach(false, evidence)


@pytest.mark.usefixtures("labels")
def test_one_widening_word_costs_the_certificate_and_keeps_the_quote():
    passage = "Diarrhea occurs in nearly all patients who receive Brelox."
    store(label("breloxan", "Brelox", warnings_and_cautions=passage))
    assert drugs.verify("Nearly all patients on Brelox get diarrhea.").action == "full"
    (claim,) = drugs.verify("Every patient on Brelox gets diarrhea.").claims
    assert (claim.status, claim.reason) == ("omitted", 'The passage does not say "Every patient".')
    assert (claim.scores.support, claim.evidence[0].quote) == (0, passage)
