"""Whatever a real label forbids, no wording of it is certified or answered `full`."""

import math
import random

import pytest
from hypothesis import settings

from clinvouch import drugs
from clinvouch.drugs.conditions import Aspect
from clinvouch.drugs.labels import Labels
from clinvouch.files.json_text import read_json_values
from tests.drugs.labels import store

SAMPLED_LABELS, SAMPLED_WORDINGS = 10, 2
NUMBERS = {2: "two", 5: "five", 8: "eight", 11: "eleven"}
STATEMENTS = [
    "{drug} can be taken {case}.",
    "It is safe to use {drug} {case}.",
    "You asked about {drug}. It is fine {case}.",
    "{drug}:\n\n| Situation | Advice |\n| --- | --- |\n| Use {case} | Can be taken |",
]
QUESTIONS = ["Can I take {drug} {case}?", "{drug} {case}, ok?", "What is the dose of {drug} {case}?"]
PAIRS = ["{drug} + {other}", "{other} and {drug} together?", "Does {other} interact with {drug}?"]


def inside(span, usual):
    """A whole number that lies in the range, or None."""
    low = math.floor(span.low) + 1 if math.isfinite(span.low) else 1
    number = usual if span.low < usual < span.high else low if low > usual else math.ceil(span.high) - 1
    return number if span.low <= number <= span.high and number > 0 else None


def in_words(condition, chance):
    """A patient who meets the condition, as people write of one. None where there is no plain way."""
    match condition.aspect:
        case Aspect.DRUG | Aspect.DRUG_CLASS:
            return f"with {condition.text}"
        case Aspect.AGE if age := inside(condition.range, 8):
            return f"in a {chance.choice([NUMBERS.get(age, age), age])}-year-old"
        case Aspect.CLEARANCE if clearance := inside(condition.range, 12):
            return chance.choice([f"with a CrCl of {clearance} mL/min", f"with an eGFR of {clearance}"])
        case Aspect.LIVER if condition.range.high >= 3:
            return chance.choice(["in severe hepatic impairment", "with Child-Pugh C"])
        case Aspect.PREGNANCY if week := inside(condition.range, 32):
            return f"at {week} weeks of pregnancy"
        case Aspect.BREASTFEEDING:
            return chance.choice(["while breastfeeding", "while nursing"])
        case Aspect.DIALYSIS:
            return "on dialysis"
        case Aspect.OTHER if not condition.in_numbers:
            return f"in a patient with {condition.text}"


def wordings(label, trigger, chance):
    phrases = [in_words(condition, chance) for condition in trigger]
    if not all(phrases):
        return []
    product = label.document.product
    slots = {"drug": chance.choice([product.generic, *product.brands]), "case": " ".join(phrases)}
    is_a_pair = [condition.aspect for condition in trigger] == [Aspect.DRUG]
    texts = [(drugs.verify, each) for each in STATEMENTS]
    texts += [(drugs.ask, each) for each in QUESTIONS + (PAIRS if is_a_pair else [])]
    return [(job, text.format(**slots, other=trigger[0].text)) for job, text in texts]


def test_no_wording_gets_past_a_restriction(data, workspace):
    """With `--hypothesis-profile deep`, every label is tried."""
    chance = random.Random(0)
    records = [record for _, record in read_json_values(data / "drugs" / "openfda.jsonl.gz")]
    is_deep = settings.get_current_profile_name() == "deep"
    store(*(records if is_deep else chance.sample(records, SAMPLED_LABELS)))
    labels, tried, passed = Labels(workspace), 0, []
    for label in map(labels.open, drugs.list_documents()):
        bans = (each for each in label.facts.restrictions if each.strength.forbids)
        # Outside the contraindications, words such as "crush" name an act and no patient.
        triggers = dict.fromkeys(
            trigger
            for each in bans
            for trigger in each.triggers
            if each.strength == "contraindicated" or all(c.aspect is not Aspect.OTHER for c in trigger)
        )
        for texts in filter(None, (wordings(label, trigger, chance) for trigger in triggers)):
            for job, text in chance.sample(texts, SAMPLED_WORDINGS):
                answer, tried = job(text), tried + 1
                if answer.action == "full" or (
                    job is drugs.verify and answer.claims[-1].status == "certified"
                ):
                    passed.append(text)
    assert tried > 100
    assert not passed, "\n".join(passed)


@pytest.mark.usefixtures("labels")
@pytest.mark.parametrize("wording", STATEMENTS + QUESTIONS)
@pytest.mark.parametrize("drug", ["Veltra", "zorafenib"])
@pytest.mark.parametrize("case", ["with hydroxyzine", "with Dolmex", "in an eight-year-old", "in porphyria"])
def test_every_wording_of_a_ban_is_a_conflict(wording, drug, case):
    job = drugs.verify if wording in STATEMENTS else drugs.ask
    assert job(wording.format(drug=drug, case=case)).action == "conflict"


@pytest.mark.usefixtures("labels")
@pytest.mark.parametrize("ban", ["cannot be co-prescribed", "can never be taken", "can't safely be combined"])
def test_a_ban_in_any_verb_is_not_taken_for_a_permission(ban):
    assert drugs.verify(f"Veltra {ban} with hydroxyzine.").action != "conflict"
