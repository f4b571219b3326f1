import json
from datetime import date

import pytest

from clinvouch import drugs
from clinvouch.errors import InputError


def taken(text):
    return [(each.name, each.dose) for each in drugs.check(text).medications if not each.stopped]


@pytest.mark.parametrize(
    ("entry", "dose", "daily"),
    [
        ("gabapentin 800 mg TID", "800 mg 3 times a day", "2,400 mg"),
        ("Neurontin 300mg caps, take 2 capsules by mouth every 8 hours", "600 mg 3 times a day", "1,800 mg"),
        ("gabapentin 600 mg (two 300 mg capsules) at bedtime", "600 mg once a day", "600 mg"),
        ("gabapentin 250 mg/5 mL, 10 mL twice daily", "500 mg twice a day", "1,000 mg"),
        ("300 mg of gabapentin nightly", "300 mg once a day", "300 mg"),
        ("gabapentin 100 mg qAM and 300 mg qHS", "100 mg once a day and 300 mg once a day", "400 mg"),
        ("gabapentin 0.6 g p.o. b.i.d. prn pain", "600 mg twice a day as needed", "1,200 mg"),
        ("gabapentin 300 mg capsule\n   Sig: 1 cap PO QID", "300 mg 4 times a day", "1,200 mg"),
        ("gabapentin 300 mg daily (decreased from 900 mg)", "300 mg once a day", "300 mg"),
        ("gabapentin 300 mg every Monday", "300 mg once a week", ""),
    ],
)
def test_directions(entry, dose, daily):
    (medication,) = drugs.check(entry).medications
    assert (medication.name, medication.dose, medication.daily) == ("gabapentin", dose, daily)


def test_each_dose_stays_with_its_own_drug():
    assert taken(
        "1. Coumadin 5 mg daily 2. Advil 400 mg q6h 3. lisinopril/HCTZ 20/25 qAM 4. KCl 20 mEq BID"
    ) == [
        ("warfarin", "5 mg once a day"),
        ("ibuprofen", "400 mg 4 times a day"),
        ("hydrochlorothiazide and lisinopril", "20/25 once a day"),
        ("potassium chloride", "20 mEq twice a day"),
    ]


@pytest.mark.parametrize(
    "other",
    [
        "Allergies: ibuprofen (hives), latex.",
        "Allergic to codeine, ibuprofen and sulfa.",
        "Stopped ibuprofen and aspirin last year.",
        "Ibuprofen 400 mg TID - discontinued.",
        "Not taking ibuprofen.",
        "Held:\n- ibuprofen 400 mg TID\n",
        "Digoxin level 1.1, heparin-induced thrombocytopenia, opioid use disorder.",
        "Her mother takes ibuprofen.",
        "Switched from apixaban to warfarin.",
    ],
)
def test_a_drug_that_is_named_but_not_taken_is_no_order(other):
    assert taken(f"{other}\nwarfarin 5 mg daily") == [("warfarin", "5 mg once a day")]


@pytest.mark.parametrize(
    "wording", ["No bleeding on warfarin", "warfarin, hold if INR > 3", "aspirin stopped, warfarin"]
)
def test_a_cue_that_is_about_something_else_stops_nothing(wording):
    assert [name for name, _ in taken(wording)] == ["warfarin"]


def test_a_discharge_list_replaces_the_home_list():
    assert taken("Home meds: Zocor 80 mg daily\nDischarge meds: Zocor 20 mg daily") == [
        ("simvastatin", "20 mg once a day")
    ]


def test_what_is_not_understood_is_reported_with_its_place():
    text = "1. warfrin 5 mg daily\n2. Zocor 20 mg qHS\n3. little blue pill\n4. Quobzatrel, 10 mg, BID"
    review = drugs.check(text)
    assert [part.text for part in review.unread] == [
        "warfrin 5 mg daily",
        "little blue pill",
        "Quobzatrel, 10 mg, BID",
    ]
    assert all(text[part.start : part.end] == part.text for part in review.unread)
    assert "Did you mean warfarin?" in review.unread[0].reason
    assert taken(text) == [("simvastatin", "20 mg once a day")]


def test_the_patient_is_read():
    patient = drugs.check(
        "78 y/o F, 128 lb. PMH: AFib, CKD 4 (eGFR 24), cirrhosis (Child-Pugh B). No asthma or gout.\n"
        "FH: porphyria. Allergies: PCN (rash), latex\nMeds: warfarin"
    ).patient
    assert (patient.age, patient.sex, round(patient.weight)) == (78, "female", 58)
    assert ("24" in patient.kidneys, "Child-Pugh B" in patient.liver) == (True, True)
    assert (patient.allergies, patient.family) == (("PCN (rash)", "latex"), ("porphyria",))
    assert ("AFib" in patient.conditions, patient.ruled_out) == (True, ("asthma or gout",))


def test_a_clearance_is_estimated_from_creatinine_and_says_so():
    assert drugs.check("80F, 50 kg, SCr 2.0. warfarin").patient.kidneys.startswith("CrCl 18, estimated")
    assert drugs.check("Male, 60, creatinine 88 µmol/L. warfarin").patient.kidneys.startswith(
        "eGFR 87, estimated"
    )


@pytest.mark.parametrize(
    "table",
    [
        "Medication\tDose (mg)\tFrequency\tStatus\nZocor\t40\tdaily\tactive\nAdvil\t200\tTID\tdiscontinued",
        "| Drug | Dose | Frequency |\n|---|---|---|\n| Zocor | 40 mg | daily |",
        "dose;unit;drug;sig\n40;mg;Zocor;once daily",
        "Zocor | 40 mg | PO | daily",
    ],
)
def test_a_table_is_read_by_its_header(table):
    review = drugs.check(f"70 M\n{table}\n\nAllergies: none")
    assert (taken(review.text), review.unread, review.patient.age) == (
        [("simvastatin", "40 mg once a day")],
        (),
        70,
    )


def test_a_file_with_a_row_for_each_drug_is_grouped_by_patient(tmp_path):
    path = tmp_path / "orders.csv"
    path.write_text("Patient,Age,Medication,Dose\nA,70,Zocor,40 mg\n,,Coumadin,5 mg\nB,30,Advil,200 mg\n")
    reviews = {each.id: review for each, review in drugs.check_all(drugs.read_medication_lists(path))}
    assert {id: (r.patient.age, len(r.medications)) for id, r in reviews.items()} == {
        "A": (70, 2),
        "B": (30, 1),
    }


def coded(system, code):
    return {"coding": [{"system": system, "code": code}]}


def test_a_bundle_gives_its_coded_results_and_only_what_holds_now(formulary):
    def result(value, day):
        code = coded("http://loinc.org", "33914-3")
        return {
            "resourceType": "Observation",
            "code": code,
            "effectiveDateTime": day,
            "valueQuantity": {"value": value},
        }

    dosage = {
        "doseAndRate": [{"doseQuantity": {"value": 2}}],
        "timing": {"repeat": {"frequency": 3, "period": 1, "periodUnit": "d"}},
    }
    resources = [
        {"resourceType": "Patient", "gender": "female", "birthDate": f"{date.today().year - 40}-01-01"},
        result(24, "2026-03-01"),
        result(80, "2020-03-01"),
        {"resourceType": "Condition", "code": {"text": "Normal pregnancy"}, "abatementDateTime": "2019"},
        {"resourceType": "Medication", "id": "m", "code": {"text": "gabapentin 400 MG Oral Capsule"}},
        {
            "resourceType": "MedicationRequest",
            "status": "active",
            "medicationReference": {"reference": "Medication/m"},
            "dosageInstruction": [dosage],
        },
        {
            "resourceType": "MedicationStatement",
            "status": "active",
            "medicationCodeableConcept": {"text": "warfarin"},
        },
        {
            "resourceType": "MedicationRequest",
            "status": "stopped",
            "medicationCodeableConcept": {"text": "Advil"},
        },
        {
            "resourceType": "MedicationRequest",
            "status": "active",
            "medicationCodeableConcept": coded("urn:x", "77"),
        },
    ]
    review = drugs.check(
        json.dumps({"resourceType": "Bundle", "entry": [{"resource": r} for r in resources]})
    )
    assert [f.text for f in review.findings] == [
        "Gabapentin: ordered 2,400 mg a day; the limit with eGFR 24 is 700 mg a day."
    ]
    assert (review.patient.age, [part.text for part in review.unread]) == (40, ["Code 77"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" ", "There is no list"),
        ("warfarin " * 3000, "the limit is 20,000"),
        ('{"resourceType": "Patient"}', "not a FHIR Bundle"),
        ('{"resourceType": "Bundle", "entry": [{"resource": 3}]}', "not laid out as FHIR"),
    ],
)
def test_bad_input_names_its_cause_and_does_not_echo_the_list(text, cause):
    with pytest.raises(InputError, match=cause) as raised:
        drugs.check(text)
    assert "warfarin" not in str(raised.value)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("question", "Can I take Zocor with Coumadin?"),
        ("question", "sildenafil + isosorbide mononitrate"),
        ("question", "how long can i take raloxifene"),
        ("question", "I am 70 years old and take Zocor 40 mg daily. Is that too much?"),
        ("text", "Zocor is contraindicated with cyclosporine, danazol, gemfibrozil and amlodipine."),
        ("text", "Here is what you should avoid:\n- Advil 200 mg\n- Aleve 220 mg\n- aspirin"),
        ("text", "Viagra treats erectile dysfunction."),
        ("list", "warfarin, citalopram, tramadol, fish oil"),
        ("list", "Can I take warfarin, Advil and Zocor together?"),
        ("list", "Coumadin 5 mg daily\nAdvil 400 mg TID"),
        ("list", "78 y/o F. She is frail.\nMeds: Zocor"),
    ],
)
def test_the_three_kinds_of_input_are_told_apart(kind, text):
    assert drugs.input_kind(text) == kind
