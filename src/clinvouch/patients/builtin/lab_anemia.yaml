name: lab_anemia
category: Laboratory result
question: A hemoglobin result is due in one minute. In which range will it be?
query: hemoglobin, hematocrit and red blood cells
query_for: anemia, bleeding, blood transfusion, iron deficiency, chemotherapy, kidney disease, surgery
query_against: normal blood count, no bleeding, healthy routine check
classes:
  - Normal (120 g/L or more)
  - Mild anemia (110 to under 120 g/L)
  - Moderate anemia (70 to under 110 g/L)
  - Severe anemia (under 70 g/L)
instructions: When the evidence does not settle the range, prefer mild or moderate anemia to either extreme.
label:
  kind: result
  test:
    codes: [LOINC/718-7, OMOP/3000963, LAB//51222//*, LAB//50811//*]
  units: {g/L: 1, g/dL: 10}
  below: [120, 110, 70]
