"""How a question is read, and what is quoted for it."""

import pytest

from clinvouch import drugs
from tests.drugs.labels import label, store

pytestmark = pytest.mark.usefixtures("labels")


def quotes(answer):
    return " ".join(quote.quote for claim in answer.claims for quote in claim.evidence)


@pytest.mark.parametrize(
    "story",
    [
        "I'm not pregnant but I am breastfeeding.",
        "No liver disease, has porphyria.",
        "She has no asthma, has gout or porphyria.",
        "Pt denies seizures but has porphyria.",
        "I'm not sure if I have porphyria.",
        "I don't think I have porphyria.",
        "I am not taking my hydroxyzine anymore.",
        "I have no problems taking hydroxyzine.",
        "She has no complaints about her breastfeeding.",
    ],
)
def test_only_what_is_plainly_ruled_out_is_set_aside(story):
    assert drugs.ask(f"{story} Can I take Veltra?").action == "conflict"


@pytest.mark.parametrize(
    ("denial", "admission"),
    [
        ("I am not breastfeeding.", "I am breastfeeding."),
        ("No history of porphyria.", "History of porphyria."),
        ("I don't have porphyria or hepatitis.", "I don't have hepatitis, but I have porphyria."),
        ("I\N{RIGHT SINGLE QUOTATION MARK}m not taking hydroxyzine.", "I'm taking hydroxyzine."),
    ],
)
def test_what_the_patient_does_not_have_is_no_conflict(denial, admission):
    answer = drugs.ask(f"{denial} Can I take Veltra?")
    assert (answer.action, answer.missing) == ("partial", ())
    assert "ruled out" in answer.notices[0]
    assert drugs.ask(f"{admission} Can I take Veltra?").action == "conflict"


def test_a_drug_that_is_not_taken_is_still_the_subject():
    assert "250 mg" in quotes(drugs.ask("I am not taking Veltra. What is the usual dose?"))
    assert drugs.ask("I am not on Veltra. Can I take it with Dolmex?").action == "conflict"


@pytest.mark.parametrize(
    ("question", "missing"),
    [
        ("Can I take Veltra with Zyntrex?", ["Zyntrex"]),
        ("Is Zyntrex OK with Veltra?", ["Zyntrex"]),
        ("I'm on Zyntrex. Can I start Veltra?", ["Zyntrex"]),
        ("can i take veltra and zyntrex together", ["zyntrex"]),
        ("does veltra interact with zyntrex", ["zyntrex"]),
        ("Can I take Veltra with Hashimoto's?", []),
        ("Can a patient with Fabry disease take Veltra?", []),
        ("I forgot Veltra on Monday. What now?", []),
        ("Can I take Veltra with alcohol?", []),
    ],
)
def test_an_unknown_brand_beside_a_known_drug_is_named_with_its_command(question, missing):
    answer = drugs.ask(question)
    assert [(one.name, one.command) for one in answer.missing] == [
        (name, f"clinvouch drugs fetch {name.lower()}") for name in missing
    ]


@pytest.mark.parametrize(
    ("question", "action", "reason"),
    [
        ("Can I take Veltra 250 mg twice a day?", "full", "dose is 250 mg twice a day"),
        ("Can I take 0.25 g of Veltra bid?", "full", "dose is 250 mg twice a day"),
        ("Can I take Veltra 250 mcg twice a day?", "conflict", "Check the unit"),
        ("Is 250 mcg the dose of Veltra?", "conflict", "Check the unit"),
        ("When do I take my Veltra 250 mcg?", "conflict", "Check the unit"),
        ("Can I take Veltra 250 g twice a day?", "conflict", "Too much"),
        ("Can I take Veltra 125 mg once a day?", "partial", "125 mg"),
        ("Can I take Dolmex twice a day?", "conflict", "once a day"),
        ("Can I take Quillon every day?", "conflict", "once a week"),
    ],
)
def test_a_dose_is_compared_in_its_unit_and_schedule(question, action, reason):
    answer = drugs.ask(question)
    assert answer.action == action
    assert reason in answer.claims[0].text


@pytest.mark.parametrize(
    ("boxed", "opening"),
    [
        ("WARNING: BLEEDING\nIt can cause fatal bleeding. Stop it if so.", "It can cause fatal bleeding."),
        (
            "WARNING: BLEEDING See full prescribing information for complete boxed warning. "
            "It can cause fatal bleeding. Stop it if so.",
            "It can cause fatal bleeding.",
        ),
        (
            "WARNING: RISKS of BLEEDING and STROKE\nBleeding Risk\nIt can cause fatal bleeding.",
            "fatal bleeding.",
        ),
        ("WARNING: BLEEDING\nIt must not be used in:\n• Ulcers\n• Stroke\nStop it if so.", "• Stroke"),
    ],
)
def test_a_boxed_warnings_opening_says_what_the_danger_is(boxed, opening):
    store(
        label("brenagrel", "Clotex", boxed_warning=boxed, indications_and_usage="It is indicated for gout.")
    )
    (warning,) = drugs.ask("What is Clotex for?").warnings
    assert warning.quote.startswith("WARNING")
    assert warning.quote.endswith(opening)


@pytest.mark.parametrize("other", ["potassium-sparing diuretics", "lisinopril"])
def test_a_label_that_names_its_own_class_means_itself(other):
    interactions = (
        "Lithium should not be given with diuretics. Other antihypertensive drugs have an added effect."
    )
    store(label("benzothiazide", "Hydrex", drug_interactions=interactions))
    answer = drugs.ask(f"Does Hydrex interact with {other}?")
    assert (answer.action, answer.claims[0].text) == (
        "full",
        "The label says: Other antihypertensive drugs have an added effect.",
    )


@pytest.mark.parametrize(
    ("question", "action", "fragment"),
    [
        ("Can I take Nitrex at 39 weeks of pregnancy?", "conflict", "at term"),
        ("Can my 72-year-old take Nitrex 40 mg daily?", "conflict", "20 mg"),
        ("Can Nitrex be given intramuscularly?", "conflict", "subcutaneous"),
        ("Can a patient with severe heart valve leakage take Nitrex?", "conflict", "regurgitation"),
        ("Is Nitrex contraindicated in pregnacy?", "partial", "at term"),
    ],
)
def test_limits_are_met_in_the_labels_own_terms(question, action, fragment):
    store(
        label(
            "nitrexin",
            "Nitrex",
            dosage_and_administration="The recommended dose is 40 mg once daily by subcutaneous injection. "
            "The maximum dose is 20 mg once daily in patients greater than 60 years of age.",
            contraindications="It is contraindicated in pregnant patients at term (38-42 weeks' gestation). "
            "It is contraindicated in heart valve regurgitation.",
        )
    )
    answer = drugs.ask(question)
    assert answer.action == action
    assert fragment in quotes(answer)


def test_words_of_talk_are_not_silence_but_a_condition_is():
    assert drugs.ask("Could Veltra hurt an unborn baby?").action == "full"
    assert drugs.ask("What dose of Veltra would you suggest?").action == "full"
    assert drugs.ask("What dose of Veltra would you suggest for rosacea?").action == "abstain"


def test_a_proposal_that_an_instruction_contradicts_conflicts_without_a_cue_word():
    dosing = (
        "Take the recommended dose of 5 mg once daily on an empty stomach, at least 2 hours after a meal."
    )
    store(label("brenagrel", "Clotex", dosage_and_administration=dosing))
    assert drugs.ask("Can I take Clotex in the middle of a meal?").action == "conflict"


def test_a_labels_only_use_need_not_be_named_beside_its_dose():
    assert "15 mg once weekly" in quotes(answer := drugs.ask("What is the dose of Quillon for psoriasis?"))
    assert answer.action == "full"
    assert drugs.ask("What is the dose of Veltra for migraine?").action != "full"


def test_the_usual_dose_leads_and_not_one_groups():
    first = drugs.ask("What is the starting dose of Veltra?").claims[0].evidence[0]
    assert "250 mg twice daily" in first.quote


@pytest.mark.parametrize("name", ["Zyntrex (zorafenib)", "zorafenib (Zyntrex)"])
def test_an_unknown_brand_with_its_generic_name_is_that_drug(name):
    answer = drugs.ask(f"How much do I take of {name}?")
    assert (answer.action, answer.missing) == ("full", ())


def test_the_dose_of_something_else_is_not_held_against_the_label():
    assert drugs.ask("I get 25 mcg of selenium. Can I take Veltra?").action != "conflict"


def test_a_study_that_saw_no_effect_does_not_certify_use_in_pregnancy():
    store(label("brenagrel", "Clotex", pregnancy="There was no effect on fetal growth in one small study."))
    assert drugs.ask("Is Clotex safe in pregnancy?").action == "partial"


def test_a_symptom_in_the_warnings_is_not_a_use():
    store(label("brenagrel", "Clotex", warnings="Headache may be a sign of bleeding in the brain."))
    assert drugs.ask("Can I take Clotex for a headache?").action == "abstain"


def test_a_header_does_not_carry_another_groups_prohibition():
    table = (
        "<table><thead><tr><th>Kidneys</th><th>Food</th></tr></thead><tbody>"
        "<tr><td>CrCl under 15</td><td>Avoid use</td></tr><tr><td>Others</td><td>Take with food</td></tr>"
        "</tbody></table>"
    )
    flat = "Kidneys Food CrCl under 15 Avoid use Others Take with food"
    store(label("brenagrel", "Clotex", dosage_and_administration=flat, dosage_and_administration_table=table))
    assert drugs.ask("Can I take Clotex with food?").action != "conflict"


def test_a_narrower_condition_is_not_answered_by_the_broader():
    store(label("brenagrel", "Clotex", indications_and_usage="It is indicated for aspiration pneumonia."))
    assert drugs.ask("Is Clotex indicated for community acquired pneumonia?").action == "abstain"


def test_an_allergy_to_one_of_a_class_meets_a_contraindication_of_the_class():
    store(
        label(
            "zoxacillin",
            "Zoxil",
            contraindications="It is contraindicated in allergy to any of the penicillins.",
        )
    )
    assert drugs.ask("I am allergic to amoxicillin. Can I take Zoxil?").action == "conflict"


def clotex(**sections):
    usual = {
        "indications_and_usage": "CLOTEX is indicated for gout.",
        "dosage_and_administration": "The recommended dose is 20 mg once daily. The maximum is 40 mg daily.",
    }
    store(label("brenagrel", "Clotex", **usual | sections))


@pytest.mark.parametrize(("dose", "over"), [("100 mg every 4 hours", True), ("50 mg every 4 hours", False)])
def test_a_daily_cap_limits_the_schedule_before_it(dose, over):
    clotex(
        dosage_and_administration="The recommended dose is 50 to 100 mg every 4 to 6 hours, "
        "not to exceed 400 mg/day."
    )
    assert (drugs.ask(f"Is Clotex {dose} ok?").action == "conflict") is over


@pytest.mark.parametrize(
    ("dose", "over"),
    [("two Clotex 40 mg", True), ("3 tablets of Clotex 20 mg", True), ("two 20 mg Clotex tablets", False)],
)
def test_a_count_of_tablets_multiplies_the_dose(dose, over):
    clotex()
    assert (drugs.ask(f"Can I take {dose} once daily?").action == "conflict") is over


@pytest.mark.parametrize(
    ("question", "action"),
    [
        ("What is the dose of Clotex for gout?", "full"),
        ("What is the oral dose of Clotex?", "full"),
        ("What is the rectal dose of Clotex?", "abstain"),
        ("What is the IV dose of Clotex?", "abstain"),
        ("What is the dose of Clotex for asthma?", "abstain"),
        ("What is the dose of Clotex for leg cramps?", "conflict"),
        ("Is Clotex approved for leg cramps?", "conflict"),
        ("I have cirrhosis. What is the dose of Clotex?", "conflict"),
        ("I'm 32 weeks along. What is the dose of Clotex?", "conflict"),
    ],
)
def test_no_dose_is_certified_for_a_route_use_or_patient_that_has_none(question, action):
    clotex(
        boxed_warning="CLOTEX should not be used for leg cramps.",
        warnings_and_cautions="One patient with asthma died after three doses. "
        "Avoid use in patients with cirrhosis or severe renal impairment.",
        pregnancy="Avoid use in pregnancy at 30 weeks of gestation and later.",
        pharmacokinetics="After an intravenous dose of 10 mg, the half-life is 3 hours.",
    )
    assert drugs.ask(question).action == action


@pytest.mark.parametrize(
    ("patient", "action"),
    [("type 2 diabetes", "full"), ("type 1 diabetes", "conflict"), ("women", "full"), ("men", "abstain")],
)
def test_an_indication_does_not_reach_another_type_or_sex(patient, action):
    clotex(
        indications_and_usage="CLOTEX is indicated for women with type 2 diabetes. "
        "Not for treating type 1 diabetes."
    )
    assert drugs.ask(f"Is Clotex indicated for {patient}?").action == action


@pytest.mark.parametrize("asked", ["What if I miss a dose of Veltra?", "What should be monitored on Veltra?"])
def test_a_contraindication_that_the_patient_meets_is_a_conflict_whatever_is_asked(asked):
    assert drugs.ask(asked).action == "full"
    assert drugs.ask(f"I have porphyria. {asked}").action == "conflict"


@pytest.mark.parametrize(
    ("named", "twice"),
    [("the NSAID Clotex", False), ("Clotex, an NSAID,", False), ("an NSAID with Clotex", True)],
)
def test_a_drugs_own_class_beside_its_name_is_no_second_drug(named, twice):
    clotex(classes=["Nonsteroidal Anti-inflammatory Drug [EPC]"], warnings="Avoid use with other NSAIDs.")
    assert (drugs.ask(f"Can I take {named} for gout?").action == "conflict") is twice


def test_an_abbreviation_does_not_cut_a_prohibition_from_its_subject():
    clotex(drug_interactions="St. John's wort lowers its level, so avoid coadministration.")
    assert drugs.ask("Can I take St John's wort with Clotex?").action == "conflict"


def test_a_weak_inhibitor_does_not_meet_a_warning_on_strong_ones():
    clotex(
        drug_interactions="Avoid strong CYP3A inhibitors, since CYP3A inhibitors raise its level.",
    )
    store(label("lumorex", drug_interactions="Monitor with weak CYP3A inhibitors such as tarnuxen."))
    assert drugs.ask("Can I take Clotex with Dolmex?").action == "abstain"


def test_silence_on_an_unknown_brand_says_that_its_ingredients_were_not_checked():
    (claim,) = drugs.ask("Can I take Veltra with Zorbanex?").claims
    assert claim.status == "omitted"
    assert "a warning on its ingredients may be missed" in claim.reason


def test_side_effects_are_answered_from_their_own_section():
    clotex(
        dosage_and_administration="Lower the dose for gout if there are side effects.",
        adverse_reactions="The most common adverse reactions are nausea and rash.",
    )
    (claim,) = drugs.ask("I take Clotex for gout. What are its side effects?").claims
    assert "nausea" in claim.evidence[0].quote


def test_a_long_header_does_not_cut_a_row_from_its_advice():
    rows = [
        ("Drug", "Effect on the Concentration of Either of the Drugs", "Comment"),
        ("Rifampin", "Lower levels", "Avoid coadministration."),
    ]
    head, body = ("".join(f"<td>{cell}</td>" for cell in row) for row in rows)
    clotex(
        drug_interactions=" ".join(cell for row in rows for cell in row),
        drug_interactions_table=f"<table><thead><tr>{head}</tr></thead><tbody><tr>{body}</tr></tbody></table>",
    )
    assert drugs.ask("Can I take Clotex with rifampin?").action == "conflict"


def test_a_test_that_the_label_advises_against_is_a_conflict():
    clotex(warnings_and_cautions="Monitoring of its effect with a clotting test (INR) is not recommended.")
    assert drugs.ask("Should we follow INRs to see that the Clotex is working?").action == "conflict"
    assert drugs.ask("Do we need to check the INR on Clotex?").action == "conflict"
