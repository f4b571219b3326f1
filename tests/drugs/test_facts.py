"""A label's doses and restrictions, as `drugs show` prints them and as claims are held to them."""

import pytest

from clinvouch import drugs
from tests.drugs.labels import label, store

pytestmark = pytest.mark.usefixtures("labels")


def brelox(dosage):
    uses = "BRELOX is indicated for gout. BRELOX is indicated for psoriasis."
    store(label("breloxan", "Brelox", indications_and_usage=uses, dosage_and_administration=dosage))


def status_of(text):
    return drugs.verify(text).claims[-1].status


def test_show_gives_each_fact_with_its_span(cli):
    (facts,) = drugs.show("zorafenib")
    assert [(dose.stage, dose.dose) for dose in facts.doses] == [
        ("", "250 mg twice a day"),
        ("maximum", "1,000 mg a day"),
        ("", "125 mg once a day"),
    ]
    assert "30 mL/min" in facts.doses[2].patients
    banned = [each.trigger.lower() for each in facts.restrictions if each.strength == "contraindicated"]
    assert banned == ["porphyria", "severe hepatic impairment", "hydroxyzine"]
    text = drugs.read_document(facts.document).text
    for fact in (*facts.doses, *facts.restrictions):
        assert text[fact.evidence.start : fact.evidence.end] == fact.evidence.quote
    assert "hydroxyzine" in cli("drugs", "show", "Veltra").out


def test_show_suggests_a_near_name_and_never_uses_it(cli):
    outcome = cli("drugs", "show", "zorafenob")
    assert (outcome.code, outcome.out) == (3, "")
    assert "Did you mean zorafenib" in outcome.err


def test_each_claim_has_its_place_in_the_input():
    text = "**Veltra** treats gout.\n\n- Take it with food.\n- The maximum is 2 g a day."
    assert [(text[claim.start : claim.end], claim.status) for claim in drugs.verify(text).claims] == [
        ("**Veltra** treats gout.", "certified"),
        ("Take it with food.", "certified"),
        ("The maximum is 2 g a day.", "conflicting"),
    ]


def test_a_conflict_gives_the_dose_for_that_use():
    brelox(
        "2.1 Gout The starting dose is 10 mg once daily. 2.2 Psoriasis The starting dose is 5 mg once daily."
    )
    claim = drugs.verify("Let's say you have psoriasis. Brelox starts at 10 mg once daily.").claims[-1]
    assert (claim.status, claim.reason) == (
        "conflicting",
        "The label's starting dose is 5 mg once a day (Psoriasis).",
    )


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("For gout, take Brelox with food.", "certified"),
        ("For gout, Brelox is best taken on an empty stomach.", "conflicting"),
        ("For gout, you can take Brelox with or without food.", "conflicting"),
        ("For psoriasis, you can take Brelox with or without food.", "certified"),
        ("For psoriasis, Brelox must be taken with food.", "conflicting"),
    ],
)
def test_a_meal_is_held_to_the_instruction_for_that_use(text, status):
    brelox(
        "2.1 Gout Take 20 mg once daily with food. 2.2 Psoriasis Take 10 mg once daily with or without food."
    )
    assert status_of(text) == status


@pytest.mark.parametrize(
    ("passage", "text"),
    [
        ("Wait a minimum of 14 days after stopping it.", "Wait at least 7 days after stopping Brelox."),
        ("Increase the dose at intervals of 2 weeks.", "The Brelox dose is increased every 3 days."),
        ("It is the usual second-line drug.", "Brelox is the usual first-line drug."),
        ("It increases the risk of hypertension.", "Brelox raises the risk of low blood pressure."),
        ("Swallow the tablets whole.", "Brelox tablets can be split."),
    ],
)
def test_a_neighbouring_value_is_not_the_labels(passage, text):
    brelox(passage)
    assert status_of(text) != "certified"


def test_an_overdose_is_answered_with_where_to_get_help():
    store(label("breloxan", "Brelox", overdosage="An overdose causes seizures. Give supportive care."))
    answer = drugs.ask("I took too much Brelox, what should I do?")
    assert "Poison Control" in answer.claims[0].text
    assert "seizures" in answer.claims[0].evidence[0].quote


def test_a_text_past_the_limit_is_refused_and_not_echoed(cli):
    outcome = cli("drugs", "verify", "Veltra treats gout. " * 11_000)
    assert (outcome.code, outcome.out) == (2, "")
    assert "past the limit of 200,000 characters" in outcome.err


def test_a_long_text_within_the_limit_is_read_from_a_cell(tmp_path):
    text = "Veltra treats gout. " * 9_000
    (tmp_path / "texts.csv").write_text(f'id,text\na,"{text}"\n')
    assert [request.text for request in drugs.read_requests(tmp_path / "texts.csv")] == [text.strip()]


@pytest.mark.parametrize(
    "advice",
    ["Do not take doses of aspirin higher than you are told.", "Do not take new medicines with aspirin."],
)
def test_a_leaflet_does_not_forbid_the_drug_that_the_label_prescribes_beside_its_own(advice):
    dosage = "The recommended dose is 90 mg twice daily. Use BRELOX with aspirin."
    store(label("breloxan", "Brelox", dosage_and_administration=dosage, spl_medguide=advice))
    assert drugs.ask("Can I take Brelox with aspirin?").action != "conflict"


def test_a_dose_by_weight_is_not_held_to_the_adult_dose():
    brelox("The maximum dose is 100 mg daily. In children, the maximum dose is 1.4 mg/kg daily.")
    assert status_of("The maximum dose of Brelox is 1.4 mg/kg daily.") == "condition-limited"


def test_a_limit_on_another_drug_is_said_with_its_dose():
    store(label("breloxan", "Brelox", drug_interactions="Avoid doses of aspirin above 100 mg daily."))
    assert "aspirin (over 100 mg a day)" in drugs.ask("Can I take Brelox with aspirin?").claims[0].text
