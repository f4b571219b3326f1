"""A few codes of each open vocabulary, in the publishers' layouts. The RXCUIs and most NDCs are made up."""

from tests.terminology import open_files
from tests.terminology.downloads import tabular, write, zipped

ICD10CM = {
    "E10": "Type 1 diabetes mellitus",
    "E10.1": "Type 1 diabetes mellitus with ketoacidosis",
    "E10.10": "Type 1 diabetes mellitus with ketoacidosis without coma",
    "E10.9": "Type 1 diabetes mellitus without complications",
    "E11": "Type 2 diabetes mellitus",
    "E11.1": "Type 2 diabetes mellitus with ketoacidosis",
    "E11.10": "Type 2 diabetes mellitus with ketoacidosis without coma",
    "E11.9": "Type 2 diabetes mellitus without complications",
    "G20": "Parkinson's disease",
    "G20.B": "Parkinson's disease with dyskinesia",
    "G20.A": "Parkinson's disease without dyskinesia",
    "I10": "Essential (primary) hypertension",
    "I21": "Acute myocardial infarction",
    "I21.4": "Non-ST elevation (NSTEMI) myocardial infarction",
    "I21.9": "Acute myocardial infarction, unspecified",
    "I50": "Heart failure",
    "I50.1": "Left ventricular failure, unspecified",
    "I50.2": "Systolic (congestive) heart failure",
    "I50.22": "Chronic systolic (congestive) heart failure",
    "I50.9": "Heart failure, unspecified",
    "I63": "Cerebral infarction",
    "I63.9": "Cerebral infarction, unspecified",
    "N18": "Chronic kidney disease (CKD)",
    "N18.3": "Chronic kidney disease, stage 3 (moderate)",
    "N18.31": "Chronic kidney disease, stage 3a",
    "N18.32": "Chronic kidney disease, stage 3b",
    "N18.4": "Chronic kidney disease, stage 4 (severe)",
    "Z94": "Transplanted organ and tissue status",
    "Z94.0": "Kidney transplant status",
}
_ADDED_SINCE_2016 = ("E11.1", "G20.", "I21.9", "N18.31", "N18.32")

_OPERATIONS = {
    "0DTJ0ZZ": "Resection of Appendix, Open Approach",
    "0DTJ4ZZ": "Resection of Appendix, Percutaneous Endoscopic Approach",
    "0F9G0ZZ": "Drainage of Pancreas, Open Approach",
    "0F9G3ZX": "Drainage of Pancreas, Percutaneous Approach, Diagnostic",
    "0F9G3ZZ": "Drainage of Pancreas, Percutaneous Approach",
    "0F900ZZ": "Drainage of Liver, Open Approach",
    "0FB03ZX": "Excision of Liver, Percutaneous Approach, Diagnostic",
    "0SR90JZ": "Replacement of Right Hip Joint with Synthetic Substitute, Open Approach",
    "0SRB0JZ": "Replacement of Left Hip Joint with Synthetic Substitute, Open Approach",
    "0SRC0JZ": "Replacement of Right Knee Joint with Synthetic Substitute, Open Approach",
    "0TY00Z0": "Transplantation of Right Kidney, Allogeneic, Open Approach",
    "0X6J0Z0": "Detachment at Right Hand, Complete, Open Approach",
    "0Y6H0Z1": "Detachment at Right Lower Leg, High, Open Approach",
    "0Y6J0Z1": "Detachment at Left Lower Leg, High, Open Approach",
    "0Y6P0Z0": "Detachment at Right 1st Toe, Complete, Open Approach",
}
_ICD9_DIAGNOSES = {
    "250.00": "Diabetes mellitus without mention of complication, type II or unspecified type",
    "250.10": "Diabetes with ketoacidosis, type II or unspecified type",
    "332.0": "Paralysis agitans",
    "401.0": "Malignant essential hypertension",
    "401.1": "Benign essential hypertension",
    "410.71": "Subendocardial infarction, initial episode of care",
    "428.0": "Congestive heart failure, unspecified",
    "428.1": "Left heart failure",
    "428.22": "Chronic systolic heart failure",
    "434.91": "Cerebral artery occlusion, unspecified with cerebral infarction",
    "585.3": "Chronic kidney disease, Stage III (moderate)",
    "997.1": "Cardiac complications, not elsewhere classified",
    "V42.0": "Kidney replaced by transplant",
}
_ICD9_PROCEDURES = {
    "37.66": "Insertion of implantable heart assist system",
    "47.01": "Laparoscopic appendectomy",
    "47.09": "Other appendectomy",
    "55.69": "Other kidney transplantation",
    "84.03": "Amputation through hand",
    "84.11": "Amputation of toe",
    "84.15": "Other amputation below knee",
}
_GEMS = [
    *(("250.00", "E11.9"), ("250.10", "E11.9"), ("332.0", "G20"), ("410.71", "I21.4"), ("428.0", "I50.9")),
    *(("428.1", "I50.1"), ("428.22", "I50.22"), ("434.91", "I63.9"), ("585.3", "N18.3"), ("V42.0", "Z94.0")),
    *(("997.1", "I50.9"), ("997.1", "I21.4"), ("401.0", "I10"), ("401.1", "I10")),
]
_DRUGS = [
    ("1", "empagliflozin 10 MG Oral Tablet", ["empagliflozin"], "", []),
    ("2", "empagliflozin 10 MG Oral Tablet [Jardiance]", ["empagliflozin"], "Jardiance", ["00597015230"]),
    ("3", "empagliflozin 5 MG / metformin 500 MG Oral Tablet", ["empagliflozin", "metformin"], "", []),
    ("4", "newagliflozin 5 MG Oral Tablet", ["newagliflozin"], "", ["11111000401"]),
    ("5", "sitagliptin 100 MG Oral Tablet [Januvia]", ["sitagliptin"], "Januvia", ["00006027731"]),
    (
        "6",
        "empagliflozin 10 MG / linagliptin 5 MG Oral Tablet",
        ["empagliflozin", "linagliptin"],
        "",
        ["11111000601"],
    ),
    ("7", "metformin 500 MG Oral Tablet", ["metformin"], "", []),
    ("8", "24 HR metformin 750 MG Extended Release Oral Tablet", ["metformin"], "", []),
    ("9", "timolol 5 MG Oral Tablet", ["timolol"], "", []),
    ("10", "timolol 5 MG/ML Ophthalmic Solution", ["timolol"], "", []),
    ("11", "amlodipine 5 MG Oral Tablet", ["amlodipine"], "", []),
    ("12", "amiloride 5 MG Oral Tablet", ["amiloride"], "", []),
    ("13", "atorvastatin 40 MG Oral Tablet", ["atorvastatin"], "", []),
    ("14", "nystatin 500000 UNT Oral Tablet", ["nystatin"], "", []),
    ("15", "infliximab 100 MG Injection", ["infliximab"], "", []),
]
_SGLT2 = "Sodium-Glucose Cotransporter 2 Inhibitor [EPC]"
_PACKAGES = [
    ("0597-0152-30", "Jardiance", "EMPAGLIFLOZIN", "TABLET", "ORAL", _SGLT2, "20140801", ""),
    ("22222-140-30", "Invokana", "CANAGLIFLOZIN", "TABLET", "ORAL", _SGLT2, "20130329", "20160101"),
    ("22222-150-30", "Xuriden", "URIDINE", "GRANULE", "ORAL", "Pyrimidine Booster [EPC]", "20150904", ""),
]
_VACCINES = {
    "03": "MMR|measles, mumps and rubella virus vaccine",
    "08": "Hep B, pediatric|hepatitis B vaccine, pediatric dosage",
    "30": "HBIG|hepatitis B immune globulin",
    "104": "Hep A-Hep B|hepatitis A and hepatitis B vaccine",
    "111": "Influenza, live, intranasal|influenza virus vaccine, live, for intranasal use",
    "150": "Influenza, split virus|Influenza, split virus, injectable",
}


def bundled_tabular(folder):
    """To stand for the ICD-10-CM that comes with Clinvouch."""
    return write(folder, {"tabular.xml": tabular(2026, ICD10CM)}) / "tabular.xml"


def downloads(folder):
    in_2016 = {code: title for code, title in ICD10CM.items() if not code.startswith(_ADDED_SINCE_2016)}
    links = [(icd9, icd10, "10000") for icd9, icd10 in _GEMS]
    archives = {
        "icd10cm-order-2016.zip": open_files.order_file(in_2016, 2016),
        "icd10pcs-order-2026.zip": open_files.order_file(_OPERATIONS, 2026, "pcs"),
        "icd9cm.zip": open_files.icd9cm(_ICD9_DIAGNOSES, _ICD9_PROCEDURES),
        "gems.zip": open_files.gems(links, [(icd10, icd9, flags) for icd9, icd10, flags in links]),
        "hcpcs.zip": open_files.hcpcs([("J1745", "Injection, infliximab, 10 mg", "20000101", "")]),
        "RxNorm_full_prescribe_12072026.zip": open_files.rxnorm_products(_DRUGS),
        "ndctext.zip": open_files.ndc_directory(_PACKAGES),
    }
    vaccines = "".join(f"{code}|{names}||Active|False|2026/06/02\r\n" for code, names in _VACCINES.items())
    write(folder, {"cvx.txt": vaccines})
    for name, files in archives.items():
        zipped(folder / name, files)
    return folder
