import pytest

from clinvouch import drugs
from tests.drugs.labels import label, store

pytestmark = pytest.mark.usefixtures("labels")


def quotes(answer):
    return " ".join(quote.quote for claim in answer.claims for quote in claim.evidence)


@pytest.mark.parametrize(
    ("question", "intent", "action", "fragment"),
    [
        ("What is Veltra for?", "indication", "full", "treatment of gout"),
        ("Is zorafenib approved for migraine?", "indication", "conflict", "not indicated"),
        ("Does Veltra help asthma?", "indication", "abstain", ""),
        ("veltra dose", "dosage", "full", "250 mg twice daily"),
        ("Can I take 2 g of Veltra a day?", "dosage", "conflict", "1,000 mg per day"),
        ("Can I take Quillon 15 mg every day?", "dosage", "conflict", "once weekly"),
        ("Who should not take Veltra?", "contraindication", "full", "Porphyria • Severe hepatic"),
        ("What are the contraindications to Dolmex?", "contraindication", "abstain", ""),
        ("Can I take Veltra with hydroxyzine?", "interaction", "conflict", "hydroxyzine"),
        ("Can I take Veltra with hydralazine?", "interaction", "abstain", ""),
        ("Can Dolmex be given with Veltra?", "interaction", "conflict", "NSAIDs"),
        ("Can I take ketoprofen with Veltra?", "interaction", "conflict", "NSAIDs"),
        ("Can I take Veltra with Quillon?", "interaction", "partial", "Monitor blood pressure"),
        ("I'm expecting. Is Veltra safe?", "pregnancy", "partial", "only if clearly needed"),
        ("Does Veltra get into breast milk?", "lactation", "full", "present in human milk"),
        ("Can I keep nursing on Veltra?", "lactation", "conflict", "not recommended"),
        ("How often are LFTs checked on Veltra?", "monitoring", "full", "every 3 months"),
        ("Can we skip the liver tests on Veltra?", "monitoring", "conflict", "Monitor liver"),
        ("I forgot my Veltra. What do I do?", "missed_dose", "full", "as soon as possible"),
        ("I missed my Veltra, can I take two now?", "missed_dose", "conflict", "Do not take two"),
        ("CrCl 20, can she have Veltra?", "special_population", "partial", "125 mg once daily"),
        ("Can my 8 year old take Veltra?", "special_population", "conflict", "younger than 12"),
        ("Is Veltra OK in Child-Pugh C?", "special_population", "conflict", "Severe hepatic"),
        ("Can I crush Veltra?", None, "conflict", "Do not crush"),
    ],
)
def test_each_intent_and_action(question, intent, action, fragment):
    answer = drugs.ask(question)
    assert (answer.action, answer.claims[0].intent) == (action, intent)
    assert fragment in quotes(answer)
    assert "not medical advice" in answer.disclaimer
    for quote in (*answer.warnings, *(quote for claim in answer.claims for quote in claim.evidence)):
        assert drugs.read_document(quote.document).text[quote.start : quote.end] == quote.quote


def test_a_compound_question_is_answered_in_part():
    answer = drugs.ask("What is the dose of Veltra, and is it safe with lupus?")
    assert [claim.status for claim in answer.claims] == ["certified", "omitted"]
    assert answer.action == "partial"
    assert any("Silence is not" in notice for notice in answer.notices)


def test_a_boxed_warning_is_shown_unasked():
    assert "LIVER FAILURE" in drugs.ask("What is Veltra for?").warnings[0].quote
    assert any("active hepatitis" in w.quote for w in drugs.ask("Veltra dose in hepatitis?").warnings)


def test_a_look_alike_is_named_and_never_used():
    answer = drugs.ask("What is the dose of zorafenab?")
    assert (answer.action, quotes(answer)) == ("abstain", "")
    assert answer.missing == (
        drugs.MissingLabel("zorafenab", ("zorafenib",), "clinvouch drugs fetch zorafenab"),
    )


@pytest.mark.parametrize(
    "name", ["zorafenib tartrate", "zorafenib XR", "IV zorafenib", "Cialis with zorafenib"]
)
def test_another_salt_form_or_drug_does_not_get_this_labels_dose(name):
    assert drugs.ask(f"What is the dose of {name}?").action == "abstain"


def test_one_ingredient_does_not_get_the_combinations_label():
    store(label("lomustat and verapine", "Duovex", dosage_and_administration="The dose is one tablet daily."))
    assert drugs.ask("What is the dose of verapine/lomustat?").action == "full"
    answer = drugs.ask("What is the dose of lomustat?")
    assert answer.action == "abstain"
    assert "Duovex" in answer.missing[0].near[0]


def test_a_brand_made_of_plain_words_is_not_found_in_plain_words():
    store(label("fexolidine", "Night Time", dosage_and_administration="The dose is one tablet."))
    assert drugs.ask("What is the night time dose?").action == "abstain"
    assert drugs.ask("What is the Night Time dose?").action == "full"


def test_a_forbidden_pair_in_a_list_is_found_and_unknown_drugs_are_named():
    answer = drugs.ask("Check my list: Veltra 250 mg, Dolmex, Quillon, fish oil")
    assert answer.action == "conflict"
    assert "NSAIDs" in quotes(answer)
    assert [missing.name for missing in answer.missing] == ["fish oil"]


def test_an_old_copy_is_marked():
    answer = drugs.ask("What is Quillon for?")
    assert answer.claims[0].evidence[0].old
    assert "This copy is old" in answer.notices[0]


def test_no_limits_are_claimed_from_a_label_that_has_none():
    assert drugs.ask("Can I take Dolmex?").action == "abstain"


def test_a_question_with_no_drug_abstains():
    answer = drugs.ask("What should I take for a headache?")
    assert (answer.action, answer.claims[0].checked) == ("abstain", False)
    assert "No drug is named" in answer.claims[0].reason


def test_a_sites_document_answers_for_a_drug_with_no_label(tmp_path):
    (tmp_path / "brelox.md").write_text("# Breloxan\n## Dosing\nGive 5 mg once daily.\n")
    drugs.import_documents(tmp_path / "brelox.md")
    answer = drugs.ask("What is the dose of breloxan?")
    assert (answer.action, answer.claims[0].evidence[0].kind) == ("full", "site")
    assert "No label settles this" in answer.claims[0].text


@pytest.mark.parametrize(
    ("question", "fragment"),
    [
        ("Can I take Quillon with Veltra? I have porphyria.", "Porphyria"),
        ("She has porphyria and is on Quillon, Veltra, ketamine. Any interactions?", "Porphyria"),
        ("I have porphyria. What is Veltra for, and can I take it?", "Porphyria"),
        ("What is the dose of Veltra with hydroxyzine?", "hydroxyzine"),
        ("What is the dose of Veltra in porphyria?", "Porphyria"),
        ("Can I take Quillon with Veltra 2 g a day?", "1,000 mg per day"),
    ],
)
def test_a_patient_who_must_not_have_a_drug_conflicts_wherever_it_is_named(question, fragment):
    answer = drugs.ask(question)
    conflicts = [claim for claim in answer.claims if claim.status == "conflicting"]
    assert any(fragment in quote.quote for claim in conflicts for quote in claim.evidence)


def test_a_dose_is_held_only_against_its_own_drugs_label():
    assert drugs.ask("Can I take Quillon with Veltra 250 mg twice daily?").action == "partial"


@pytest.mark.parametrize(
    ("question", "action"),
    [
        ("Is it safe to take Clotex after a stroke?", "conflict"),
        ("Can I take Clotex with a stroke?", "conflict"),
        ("Can I take Clotex for stroke?", "full"),
        ("Can I take Clotex while pregnant?", "partial"),
    ],
)
def test_an_indication_hides_no_contraindication(question, action):
    store(
        label(
            "brenagrel",
            "Clotex",
            indications_and_usage="CLOTEX is indicated to reduce the rate of stroke.",
            contraindications="CLOTEX is contraindicated in patients with a prior stroke.",
            pregnancy="CLOTEX should not be discontinued during pregnancy.",
        )
    )
    assert drugs.ask(question).action == action


@pytest.mark.parametrize("question", ["Zyntrex, Veltra, Quillon", "I take Zyntrex 5 mg, Veltra and Quillon"])
def test_an_unknown_drug_at_the_head_of_a_list_is_named(question):
    assert [missing.name for missing in drugs.ask(question).missing] == ["Zyntrex"]
