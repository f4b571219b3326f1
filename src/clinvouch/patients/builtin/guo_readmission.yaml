name: guo_readmission
category: Hospital operations
question: The patient left hospital today. Will they be admitted again within 30 days?
query: risk of hospital readmission after discharge
query_for: repeated emergency admissions, cancer, heart, liver or kidney failure, unresolved illness
query_against: elective surgery, full recovery, stable chronic disease, routine discharge home
classes: [Not readmitted, Readmitted]
instructions: Most patients are not readmitted. Answer that they will be only on clear evidence.
label:
  kind: outcome
  at: discharge
  outcome: admission
  within: 30 days
