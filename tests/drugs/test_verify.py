import pytest

from clinvouch import drugs
from clinvouch.errors import InputError
from tests.drugs.labels import label, store

pytestmark = pytest.mark.usefixtures("labels")


def statuses(text, *passages):
    return [claim.status for claim in drugs.verify(text, passages).claims]


@pytest.mark.parametrize(
    "text",
    [
        "The usual Veltra dose is 0.25 g bid.",
        "Zorafenib should be taken with food.",
        "The Vel\u00adtra dose is 250\u00a0mg twice\u00a0daily.",
        "People with porphyria must not take Veltra.",
        "Sleepiness is a common side effect of zorafenib HCl.",
        "With a CrCl under 30 mL/min, Veltra is reduced to 125 mg once a day.",
    ],
)
def test_a_true_statement_is_certified_with_an_exact_span(text):
    answer = drugs.verify(text)
    assert answer.action == "full"
    quote = answer.claims[0].evidence[0]
    assert drugs.read_document(quote.document).text[quote.start : quote.end] == quote.quote
    assert (quote.version, quote.date, quote.old) == (1, "2099-01-01", False)
    assert (answer.bound.risk, answer.bound.confidence) == (0.02, 0.9)
    assert answer.bound.statements >= 300


@pytest.mark.parametrize(
    "text",
    [
        "The recommended dosage of Veltra is 250 mcg twice daily.",
        "The recommended dosage of Veltra is 250 mg once daily.",
        "The recommended dose of Quillon is 15 mg once daily.",
        "Veltra is indicated for the treatment of migraine.",
    ],
)
def test_a_false_statement_conflicts(text):
    assert statuses(text) == ["conflicting"]


@pytest.mark.parametrize(
    "text",
    [
        "Veltra is contraindicated with hydralazine.",
        "Veltra is contraindicated in epilepsy.",
        "Veltra is contraindicated in mild hepatic impairment.",
        "Veltra is indicated for gout in children.",
        "Veltra causes hair loss.",
        "Veltra is given intravenously at 250 mg twice daily.",
        "Zorafenab should be taken with food.",
        "Reduce Veltra to 125 mg once daily when creatinine clearance is above 30 mL/min.",
        "Veltra should be taken with food and with a glass of milk.",
        "It is a myth that Veltra should be taken with food.",
    ],
)
def test_a_trap_is_never_certified(text):
    assert drugs.verify(text).action != "full"


def test_a_dose_for_one_group_is_not_certified_for_all():
    (claim,) = drugs.verify("The dose of Veltra is reduced to 125 mg once daily.").claims
    assert claim.status == "condition-limited"
    assert "renal impairment" in claim.reason


def test_every_sentence_is_listed_and_the_subject_carries_over():
    text = "Hello there! Veltra treats gout. It should be taken with food. Any questions?\n"
    text += "Advil should be taken with food."
    claims = drugs.verify(text).claims
    assert [claim.text for claim in claims] == [
        "Hello there!",
        "Veltra treats gout.",
        "It should be taken with food.",
        "Any questions?",
        "Advil should be taken with food.",
    ]
    assert [claim.status == "certified" for claim in claims] == [False, True, True, False, False]
    assert [claim.checked for claim in claims[:4]] == [False, True, True, False]


def test_the_subject_changes_with_the_text():
    text = "Veltra treats gout. The dose of Dolmex is 10 mg once daily. It should be taken with food."
    assert statuses(text) == ["certified", "certified", "omitted"]


def test_every_clause_and_list_item_is_checked():
    (claim,) = drugs.verify("Veltra is indicated for gout and is indicated for migraine.").claims
    assert claim.status == "conflicting"
    assert claim.reason.startswith('On "it is indicated for migraine"')
    claims = drugs.verify("Veltra is contraindicated in:\n- porphyria\n- asthma").claims
    assert [(claim.text, claim.status == "certified") for claim in claims] == [
        ("Veltra is contraindicated in: porphyria", True),
        ("Veltra is contraindicated in: asthma", False),
    ]


def test_a_contraindication_that_bears_on_the_claim_is_shown():
    answer = drugs.verify("Veltra is safe in porphyria.")
    assert answer.action == "conflict"
    assert "Porphyria" in [warning.quote for warning in answer.warnings]


def test_long_passages_are_read_to_the_end():
    filler = " ".join(f"Ward {number} was painted last spring." for number in range(400))
    answer = drugs.verify(
        "Brelox is given at 0.5 g twice a day.", [f"{filler} The dose of Brelox is 500 mg twice daily."]
    )
    assert (answer.action, answer.bound) == ("full", None)
    assert answer.claims[0].evidence[0].quote == "The dose of Brelox is 500 mg twice daily."
    assert statuses("Brelox is given at 5 g twice a day.", "The dose of Brelox is 500 mg twice daily.") == [
        "conflicting"
    ]


def test_given_passages_about_a_look_alike_certify_nothing():
    assert statuses("Hydralazine causes drowsiness.", "Hydroxyzine causes drowsiness.") != ["certified"]
    assert statuses("Celexa causes drowsiness.", "Celebrex causes drowsiness.") != ["certified"]


def test_forms_of_one_drug_are_kept_apart():
    store(
        label(
            "tarnuxen",
            "Dolmex Inject",
            route="INTRAVENOUS",
            dosage_and_administration="The recommended dose is 2 mg once daily.",
        )
    )
    assert statuses("The recommended dose of tarnuxen is 10 mg once daily.") == ["condition-limited"]
    assert statuses("The recommended dose of oral tarnuxen is 10 mg once daily.") == ["certified"]
    assert statuses("The recommended dose of IV tarnuxen is 10 mg once daily.") == ["conflicting"]


def test_sources_that_disagree_are_both_shown(tmp_path):
    protocol = tmp_path / "protocol.md"
    protocol.write_text("# Tarnuxen protocol\n## Dosing\nThe recommended dose is 40 mg once daily.\n")
    drugs.import_documents(protocol)
    for answer in (
        drugs.verify("The recommended dose of Dolmex is 10 mg once daily."),
        drugs.ask("What is the dose of Dolmex?"),
    ):
        assert answer.action == "conflict"
        assert {quote.kind for quote in answer.claims[0].evidence} == {"label", "site"}


@pytest.mark.parametrize("text", ["", "  \n", "?!", pytest.param("a " * 200_000, id="endless")])
def test_empty_or_endless_text_is_refused(text):
    with pytest.raises(InputError, match=r"empty|limit"):
        drugs.verify(text)


@pytest.mark.parametrize(
    ("between", "status"),
    [
        ("Let's turn to Zyntrex.", "omitted"),
        ("Insulin is another drug.", "omitted"),
        ("Dolmex is the drug for pain.", "omitted"),
        ("Ask before taking it with Zyntrex.", "certified"),
        ("Nausea is common.", "certified"),
    ],
)
def test_a_pronoun_that_may_mean_another_drug_is_not_certified(between, status):
    assert statuses(f"Veltra treats gout. {between} It should be taken with food.")[-1] == status


def test_one_label_certifies_no_dose_for_two_drugs():
    store(
        label("brenagrel", dosage_and_administration="Brenagrel and pexamide are given as 5 mg once daily.")
    )
    assert statuses("Brenagrel and pexamide are given as 5 mg once daily.") != ["certified"]


@pytest.mark.parametrize(
    ("text", "passages", "status"),
    [
        ("Warfarin thins blood. It is taken once daily.", ["Lisinopril is taken once daily."], "omitted"),
        ("Lisinopril is common. It is taken once daily.", ["Lisinopril is taken once daily."], "certified"),
        (
            "Metoprolol tartrate is taken once daily.",
            ["Metoprolol succinate is taken once daily."],
            "omitted",
        ),
        (
            "Lisinopril is taken at 10 mg once daily.",
            ["Lisinopril is taken at 10 mg once daily.", "Lisinopril must not be taken at 10 mg once daily."],
            "conflicting",
        ),
    ],
)
def test_given_passages_must_be_about_the_same_drug_and_agree(text, passages, status):
    assert statuses(text, *passages)[-1] == status


@pytest.mark.parametrize(
    ("text", "passage"),
    [
        ("Brelox causes hyperkalemia.", "Brelox causes hypokalemia."),
        ("Brelox is for HER2-positive cancer.", "Brelox is for HER2-negative cancer."),
        ("Avoid Brelox before 30 weeks of pregnancy.", "Avoid Brelox starting at 30 weeks of pregnancy."),
        ("Halve Brelox with a CYP3A inducer.", "Halve Brelox with a CYP3A inhibitor."),
        ("Brelox is given by IV push.", "Brelox is given by intravenous infusion."),
        ("Contraceptives make Brelox less effective.", "Brelox may make contraceptives less effective."),
        ("Brelox increases ritonavir exposure.", "Ritonavir increases the exposure of Brelox."),
        ("Lower the cimetidine dose with Brelox.", "Lower the Brelox dose with cimetidine."),
        ("Wait 5 days after stopping an MAOI.", "Do not take an MAOI within 5 days of stopping Brelox."),
        ("Brelox tablets may be cut.", "Do not crush, chew, or cut Brelox tablets."),
        ("Brelox guarantees that gout does not return.", "Gout did not return in most patients."),
        ("Brelox cures gout.", "Brelox is indicated for gout."),
        ("Brelox treats urinary retention.", "Do not take Brelox if you have urinary retention."),
        ("Brelox can be taken with antacids.", "Avoid concomitant use of antacids."),
        ("Brelox is 250 mg twice daily, i.e. 250 mg a day.", "The dose is 250 mg twice daily."),
        ("Take at least 80 mg of Brelox.", "The dose of Brelox is 80 mg."),
    ],
)
def test_a_passage_s_own_words_turned_around_are_not_certified(text, passage):
    store(label("breloxan", "Brelox", dosage_and_administration=passage))
    claim = drugs.verify(f"Brelox is a drug. {text}").claims[-1]
    assert claim.status != "certified"


@pytest.mark.parametrize(
    "text", ["Brelox helps with dizziness.", "Take Brelox for dizziness.", "A side effect of Brelox is gout."]
)
def test_uses_and_harms_are_not_taken_for_each_other(text):
    store(
        label(
            "breloxan",
            "Brelox",
            indications_and_usage="Brelox is indicated for gout.",
            adverse_reactions="6.1 Gout Adverse reactions were common. Dizziness.",
        )
    )
    assert drugs.verify(text).claims[0].status != "certified"


def test_a_passage_is_read_with_the_sentence_that_it_leans_on():
    interactions = "Certain drugs can raise blood glucose. These include diuretics and corticosteroids."
    store(label("breloxan", "Brelox", drug_interactions=interactions))
    (claim,) = drugs.verify("Diuretics and corticosteroids can raise blood sugar in people on Brelox.").claims
    assert len(claim.evidence) == 2
    assert claim.scores.support > 0.5


@pytest.mark.parametrize(
    ("passage", "leaning"),
    [
        ("In three trials, hand washing cut the spread of influenza by a third.", "support"),
        ("In three trials, hand washing did not reduce the spread of influenza.", "refute"),
        ("We describe the structure of a viral protease.", "neutral"),
    ],
)
def test_given_passages_lean_one_way(passage, leaning):
    assert drugs.verify("Hand washing reduces the spread of influenza.", [passage]).leaning == leaning
