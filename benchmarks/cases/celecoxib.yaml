question: The patient starts celecoxib today. Will they have a gastrointestinal bleed within a year?
query_for: peptic ulcer, esophagitis, earlier bleeding, anticoagulants, aspirin
query_against: healthy digestive tract
classes: [No bleed, Gastrointestinal bleed]
label:
  kind: outcome
  at: {codes: [RxNorm/140587]}
  outcome: {codes: [SNOMED/74474003]}
  within: 1 year
  eligible: {first: true}
