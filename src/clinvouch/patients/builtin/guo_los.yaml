name: guo_los
category: Hospital operations
question: Will the current hospital stay last 7 days or more, counted from admission?
query: severity of acute illness and expected length of hospital stay
query_for: critical illness, intensive care, sepsis, organ failure, ventilation, major surgery, complications
query_against: stable patient, observation, minor or elective procedure, quick recovery, discharge home
classes: [Shorter than 7 days, 7 days or more]
label:
  kind: stay
  at_least: 7 days
