"""Converting OMOP and FHIR to MEDS."""
