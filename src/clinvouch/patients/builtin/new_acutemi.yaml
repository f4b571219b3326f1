name: new_acutemi
category: New diagnosis
question: The patient left hospital today. Will they have a first acute myocardial infarction within a year?
query: cardiovascular risk and myocardial infarction
query_for: coronary artery disease, angina, raised troponin, diabetes, hypertension, high cholesterol, smoking
query_against: normal heart tests, controlled blood pressure and cholesterol, no cardiovascular disease
classes: [No infarction, Acute myocardial infarction]
instructions: A missed infarction costs more than a false alarm. Where risk factors are real, lean to infarction.
label:
  kind: outcome
  at: discharge
  outcome:
    codes:
      - SNOMED/57054005
      - SNOMED/22298006
      - SNOMED/401303003
      - SNOMED/401314000
      - OMOP/312327
      - OMOP/4329847
      - DIAGNOSIS//ICD//9//410*
      - DIAGNOSIS//ICD//10//I21*
      - DIAGNOSIS//ICD//10//I22*
      - ICD9CM/410*
      - ICD10CM/I21*
      - ICD10CM/I22*
    # Old myocardial infarction, which SNOMED CT places under myocardial infarction.
    excluding: [SNOMED/1755008, OMOP/314666]
  after: 1 day
  within: 365 days
  first_only: true
published:
  # With --as-published: EHRSHOT counts a record that ends early as negative, even after a death.
  keep_censored: true
  fingerprint: dd7249e2176426ba
