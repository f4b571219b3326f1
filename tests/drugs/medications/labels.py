"""Small labels under real names. Their words and numbers are made up."""

from tests.drugs.labels import label, store

LABELS = [
    label(
        "simvastatin",
        "Zocor",
        indications_and_usage="ZOCOR is indicated to reduce cholesterol.",
        dosage_and_administration="The recommended dose is 20 mg once daily. "
        "The maximum dose is 40 mg per day. In patients taking amlodipine, do not exceed 20 mg per day.",
        contraindications="ZOCOR is contraindicated with strong CYP3A4 inhibitors.",
        drug_interactions="Monitor the INR closely when ZOCOR is given with warfarin.",
    ),
    label(
        "gabapentin",
        "Neurontin",
        indications_and_usage="NEURONTIN is indicated for neuralgia.",
        dosage_and_administration="The maximum dose is 3,600 mg per day. In patients with a creatinine "
        "clearance below 30 mL/min, the maximum dose is 700 mg per day.",
    ),
    label(
        "warfarin sodium",
        "Coumadin",
        indications_and_usage="COUMADIN is indicated for venous thrombosis.",
        contraindications="COUMADIN is contraindicated in pregnancy.",
        drug_interactions="Avoid concomitant use of COUMADIN with NSAIDs.",
    ),
    label(
        "carvedilol",
        "Coreg",
        indications_and_usage="COREG is indicated for hypertension.",
        contraindications="COREG is contraindicated in patients with: • Bronchial asthma "
        "• Respiratory depression • Severe hepatic impairment • A personal or family history of porphyria",
    ),
    label(
        "semaglutide",
        "Wegovy",
        route="SUBCUTANEOUS",
        indications_and_usage="WEGOVY is indicated for obesity.",
        dosage_and_administration="The recommended dose is 2.4 mg once weekly.",
    ),
    label(
        "sertraline",
        indications_and_usage="Sertraline is indicated for depression.",
        contraindications="Sertraline is contraindicated in patients taking MAOIs, "
        "or within 14 days of stopping them.",
    ),
]


def store_labels():
    store(*LABELS)
