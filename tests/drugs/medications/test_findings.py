import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from clinvouch import drugs

pytestmark = pytest.mark.usefixtures("formulary")


def serious(text):
    return [(f.kind, *f.drugs) for f in drugs.check(text).findings if f.severity == "serious"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Coumadin 5 mg daily, Advil 400 mg TID", ("interaction", "warfarin", "ibuprofen")),
        ("Zocor, voriconazole", ("interaction", "simvastatin", "voriconazole")),
        ("Zocor 40 mg daily, Norvasc 5 mg daily", ("interaction", "simvastatin", "amlodipine")),
        ("Zocor 40 mg BID", ("dose", "simvastatin")),
        ("ESRD on HD. gabapentin 300 mg TID", ("dose", "gabapentin")),
        ("CrCl 20\ngabapentin 400 mg qAM\ngabapentin 400 mg qHS", ("dose", "gabapentin")),
        ("Wegovy 2.4 mg daily", ("dose", "semaglutide")),
        ("29F, G2P1 at 14 weeks. warfarin", ("population", "warfarin")),
        ("PMH: asthma. Coreg", ("condition", "carvedilol")),
        ("Father had porphyria. Coreg", ("condition", "carvedilol")),
        ("PCN allergy. Augmentin", ("allergy", "amoxicillin and clavulanate")),
        ("Allergies: Zocor. simvastatin", ("allergy", "simvastatin")),
        ("Coumadin, warfarin, lisinopril", ("duplicate", "warfarin")),
        ("Percocet 5/325 q6h, Tylenol 1 g q6h", ("duplicate", "acetaminophen")),
        ("Zocor 20 mg daily, Crestor 10 mg daily", ("duplicate", "rosuvastatin", "simvastatin")),
        ("Allergies: Prevacid. Dexilant", ("allergy", "dexlansoprazole")),
        ("methotrexate 15 mg daily", ("dose", "methotrexate")),
        ("Duragesic 25 mcg/h, change every 12 hours", ("dose", "fentanyl")),
        ("Stopped phenelzine 5 days ago. Zoloft 50 mg daily", ("interaction", "sertraline", "phenelzine")),
    ],
)
def test_a_problem_is_found_once(text, expected):
    assert serious(text) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "60 y/o M, HTN, depression. eGFR 95. Allergies: none. Coreg 6.25 mg BID, Zocor 20 mg daily",
        "Zocor 20 mg daily, amlodipine 10 mg daily, diltiazem, ketoconazole shampoo",
        "No asthma. Mother has asthma. Coreg",
        "Not pregnant. History of ectopic pregnancy. warfarin",
        "Stopped Advil. warfarin",
        "Stopped phenelzine 2 months ago. Zoloft",
        "warfarin 5 mg Mon/Wed/Fri\nwarfarin 2.5 mg other days",
        "methotrexate 15 mg every Monday, Fosamax 70 mg weekly",
        "alendronate 10 mg daily, timolol eye drops, Coreg",
        "warfarin. Advil was weaned off in 2022.",
        "Mild hepatic impairment. Coreg",
    ],
)
def test_a_sound_list_has_nothing_serious(text):
    assert serious(text) == []


def test_a_finding_is_one_sentence_with_its_numbers_and_its_quote():
    (finding,) = drugs.check("CrCl 24. Neurontin 800 mg TID").findings
    assert finding.text == "Gabapentin: ordered 2,400 mg a day; the limit with CrCl 24 is 700 mg a day."
    (quote,) = finding.evidence
    assert drugs.read_document(quote.document).text[quote.start : quote.end] == quote.quote
    assert "700 mg" in quote.quote


def test_serious_findings_come_first_and_silence_is_counted():
    review = drugs.check("Zocor, Coumadin, Advil, gabapentin")
    assert [finding.severity for finding in review.findings] == ["serious", "caution"]
    assert (review.silent_pairs, [each.name for each in review.missing]) == (4, ["Advil"])
    assert "safe" not in review.summary


def test_ask_hands_a_list_over():
    answer = drugs.ask("1. Coumadin 5 mg daily 2. Advil 400 mg TID 3. Zocor 20 mg daily")
    assert (answer.action, answer.claims[0].asked) == ("conflict", "warfarin with ibuprofen")


ORDERS = [
    (("Zocor", "simvastatin", "SIMVASTATIN"), ("40 mg daily", "40mg PO qHS")),
    (("Norvasc", "amlodipine besylate"), ("5 mg once daily", "5 mg qAM")),
    (("Coumadin", "warfarin sodium", "Jantoven"), ("5 mg daily", "5 mg every evening")),
    (("Advil", "ibuprofen", "Motrin"), ("400 mg TID", "400 mg every 8 hours")),
    (("Neurontin", "gabapentin"), ("800 mg TID", "400 mg, 2 capsules three times a day")),
    (("Coreg", "carvedilol"), ("6.25 mg BID", "6.25 mg twice daily")),
]
LAYOUTS = [
    ("{n}. ", "\n"),
    ("{n}) ", " "),
    ("- ", "\r\n"),
    ("• ", "\n\n"),
    ("", "; "),
    ("", ", "),
    ("", " | "),
    ("", ". "),
    ("", " "),
]
PATIENT = "70 y/o M with asthma, CrCl 24."
EXPECTED = [
    ("condition", "carvedilol"),
    ("dose", "gabapentin"),
    ("interaction", "simvastatin", "amlodipine"),
    ("interaction", "warfarin", "ibuprofen"),
]


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_order_numbering_layout_and_brands_change_no_finding(data):
    marker, separator = data.draw(st.sampled_from(LAYOUTS))
    entries = [
        f"{marker.format(n=number)}{data.draw(st.sampled_from(names))} {data.draw(st.sampled_from(doses))}"
        for number, (names, doses) in enumerate(data.draw(st.permutations(ORDERS)), 1)
    ]
    listed = data.draw(st.sampled_from(["", "Meds: ", "Discharge medications:\n"])) + separator.join(entries)
    text = "\n".join(data.draw(st.permutations([PATIENT, listed])))
    assert (sorted(serious(text)), drugs.check(text).unread) == (EXPECTED, ())
