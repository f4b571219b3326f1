"""The OMOP concept ids that change how a row is read."""

RECORDED_AT_THE_TIME = (
    32818,  # EHR administration record
    32819,  # EHR admission note
    32822,  # EHR chief complaint
    32826,  # EHR emergency room note
    32829,  # EHR inpatient note
    32832,  # EHR nursing report
    32833,  # EHR order
    32834,  # EHR outpatient note
    32836,  # EHR physical examination
    32840,  # EHR problem list
    32856,  # Lab
    32865,  # Patient self-report
    38000245,  # EHR problem list entry (retired)
    38000275,  # EHR order list entry (retired)
    42894222,  # EHR chief complaint (retired)
)
"""Types that are written during care. A diagnosis or procedure of any other type waits for its visit."""

BILLED = (
    32019,  # EHR billing diagnosis (retired)
    *range(32810, 32813),  # Claim, its authorization and its discharge record
    32821,  # EHR billing record
    32823,  # EHR discharge record
    32824,  # EHR discharge summary
    *range(32844, 32847),  # Facility claim, its detail and its header
    *range(32853, 32856),  # Inpatient claim, likewise
    *range(32859, 32862),  # Outpatient claim
    *range(32871, 32874),  # Professional claim
    *range(38000183, 38000245),  # Positions of a diagnosis on a claim (retired)
    *range(38000248, 38000275),  # Positions of a procedure on a claim (retired)
)
"""Types that are written after care, in whichever table. They are hidden without a finished visit."""

DISCHARGE_DIAGNOSES = (32896, 32903, 32909, 4230359)
"""Statuses: a discharge diagnosis, a primary one, a secondary one, and the final diagnosis of CDM 5.3."""

FIRST_LOCAL_CONCEPT = 2_000_000_000

INPATIENT, OUTPATIENT, EMERGENCY, EMERGENCY_THEN_INPATIENT = 9201, 9202, 9203, 262

# Exports often leave out the vocabulary, and stays cannot be found without these.
VISITS = (
    (INPATIENT, "Visit/IP", "IP", "Inpatient Visit"),
    (OUTPATIENT, "Visit/OP", "OP", "Outpatient Visit"),
    (EMERGENCY, "Visit/ER", "ER", "Emergency Room Visit"),
    (EMERGENCY_THEN_INPATIENT, "Visit/ERIP", "ERIP", "Emergency Room and Inpatient Visit"),
)
KINDS_OF_INPATIENT = (8717, 32037, 581379, 581383)
"""Inpatient hospital, intensive care, and the critical and cardiac care facilities."""

OPERATORS = {4171756: "<", 4171754: "<=", 4172704: ">", 4171755: ">="}
