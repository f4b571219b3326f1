"""Wordings of labels, each against a patient whom it bars and one whom it does not."""

import pytest

from clinvouch import drugs
from tests.drugs.labels import label, store

BANS = [
    ("Narrow Angle Glaucoma.", "narrow-angle glaucoma", "open-angle glaucoma"),
    ("Narrow-angle (angle-closure) glaucoma.", "narrow-angle glaucoma", "open-angle glaucoma"),
    ("Severe bradycardia Cardiogenic shock Hepatic impairment", "cardiogenic shock", "septic shock"),
    ("Bleeding associated with: \u2212 Pericarditis \u2212 Endocarditis", "endocarditis", "myocarditis"),
    (
        "Overt bleeding of the gastrointestinal or respiratory tract.",
        "active GI bleed",
        "respiratory tract infection",
    ),
    ("Active porphyria, or a history of it.", "history of porphyria", "no porphyria"),
    ("Rash and urticaria (e.g., hives) have been reported. Gout.", "gout", "urticaria"),
    ("As with other phenothiazines, BRELOX is contraindicated in gout.", "gout", "fluphenazine 5 mg daily"),
    ("BRELOX and BRELOX PD are contraindicated with dofetilide.", "dofetilide", "sotalol"),
    ("Do not use it with drugs for angina (nitrates).", "nitroglycerin", "angina"),
    ("Hypersensitivity to paliperidone, or to the excipients in BRELOX.", "Allergies: paliperidone", "NKDA"),
    ("Hypersensitivity to substituted benzimidazoles.", "Allergies: omeprazole", "omeprazole 20 mg daily"),
    ("Sick sinus syndrome (unless a permanent pacemaker is in place).", "SSS", "SSS s/p PPM"),
    ("BRELOX without a corticosteroid is contraindicated in asthma.", "asthma", "asthma. budesonide"),
    ("The acute recovery period after myocardial infarction.", "MI 2 weeks ago", "MI 5 years ago"),
    ("Drugs that are highly dependent on CYP3A for clearance.", "midazolam", "lorazepam"),
    ("Gout. BRELOX and ribavirin is contraindicated when ribavirin is contraindicated.", "gout", "ribavirin"),
    ("Type 1 diabetes mellitus or ketoacidosis, with or without coma.", "type 1 diabetes", "type 2 diabetes"),
    ("In the setting of CABG surgery.", "POD 5 after CABG", "s/p CABG 2012"),
    ("Women who are known to: • Have porphyria • Have gout", "gout", "asthma"),
    (
        "Gout. See the contraindications in the prescribing information for amoxicillin.",
        "gout",
        "amoxicillin",
    ),
    ("Abrupt discontinuation of alcohol or benzodiazepines.", "alcohol withdrawal", "lorazepam 1 mg BID"),
    ("Do not use on pregnant women, on premature infants, or on newborns.", "20 weeks pregnant", "gout"),
    ("Use with strong CYP3A4 inhibitors, as this can raise exposure.", "ketoconazole", "gout"),
    ("Patients taking, or have taken, disulfiram within 14 days.", "disulfiram", "gout"),
    ("Estrogen-dependent neoplasia.", "breast cancer", "estradiol 1 mg daily"),
    ("Triazolam should be avoided for most patients, including the elderly.", "30 M, triazolam", "80 M"),
    ("BRELOX can harm the marrow and is contraindicated in gout.", "gout", "asthma"),
    ("you are under 18 years of age", "15 y/o M", "30 y/o M"),
]
LIMITS = [
    ("The maximum 24-hour dose is 360 mg.", "100 mg QID", "90 mg QID"),
    ("The maximum is 20 mg/day (higher doses have not been studied).", "30 mg daily", "20 mg daily"),
    ("Doses above 200 mcg a day are seldom needed.", "50 mg daily", "300 mcg daily"),
    ("The maximum daily maintenance dose is 100 mg.", "60 mg BID", "50 mg BID"),
    ("Alone or with metformin, do not exceed 20 mg daily.", "30 mg daily", "20 mg daily"),
    ("Do not exceed 5 mg/lb.", "120 mg once, 10 kg", "100 mg once, 10 kg"),
    (
        "The dose is 50 mg daily. Do not exceed 25 mg daily in the following populations: "
        "• Patients with severe renal impairment • Patients with moderate hepatic impairment",
        "50 mg daily. CrCl 20",
        "50 mg daily. CrCl 70",
    ),
    (
        "The maximum is 40 mg daily. In the elderly, limit it to 2 mg twice daily initially.",
        "50 mg daily. 80 F",
        "10 mg daily. 80 F",
    ),
]


def is_serious(text):
    return any(finding.severity == "serious" for finding in drugs.check(text).findings)


@pytest.mark.parametrize(("wording", "barred", "allowed"), BANS)
def test_a_contraindication_bars_only_whom_it_names(wording, barred, allowed):
    store(label("breloxan", "Brelox", contraindications=wording))
    assert [is_serious(f"{patient}\nBrelox 5 mg daily") for patient in (barred, allowed)] == [True, False]


@pytest.mark.parametrize(("wording", "above", "within"), LIMITS)
def test_a_limit_bars_only_the_doses_above_it(wording, above, within):
    store(label("breloxan", "Brelox", dosage_and_administration=wording))
    assert [is_serious(f"Brelox {order}") for order in (above, within)] == [True, False]


def test_a_bare_ban_is_for_the_patients_of_the_sentence_before():
    warning = "It has not been studied in patients with gout. Use is not recommended in these patients."
    store(label("breloxan", "Brelox", warnings_and_cautions=warning))
    assert [is_serious(f"{patient}. Brelox") for patient in ("Gout", "Asthma")] == [True, False]


def test_a_dose_that_spans_rows_is_for_each_of_them():
    table = (
        "<table><tr><td>Group</td><td>Maximum daily dose</td></tr><tr><td>Adults</td><td>40 mg</td></tr>"
        '<tr><td>Severe hepatic impairment</td><td rowspan="2">20 mg</td></tr>'
        "<tr><td>Severe renal impairment</td></tr></table>"
    )
    text = "Group Maximum daily dose Adults 40 mg Severe hepatic impairment 20 mg Severe renal impairment"
    store(label("breloxan", "Brelox", dosage_and_administration=text, dosage_and_administration_table=table))
    assert [is_serious(f"CrCl {clearance}. Brelox 10 mg QID") for clearance in (20, 80)] == [True, False]


def test_a_drug_that_is_advised_unless_contraindicated_is_not_banned():
    warning = "For cramps, give atropine unless it is clinically contraindicated."
    store(label("breloxan", "Brelox", warnings_and_cautions=warning))
    assert not is_serious("Cramps. Brelox, atropine")


def test_a_ban_with_no_subject_is_of_the_drug_in_its_heading():
    store(label("chlorthalidone", "Brelox", drug_interactions="Lithium: Should not be given with diuretics."))
    assert [is_serious(f"Brelox, {other}") for other in ("lithium", "furosemide")] == [True, False]


def test_a_report_of_what_was_avoided_bans_nothing():
    store(label("breloxan", "Brelox", warnings_and_cautions="Reactions were avoided with prednisone."))
    assert not is_serious("Brelox, prednisone")
