"""The sections of a label, by their openFDA field and their LOINC code in SPL."""

from dataclasses import dataclass

from clinvouch.drugs.documents import Topic


@dataclass(frozen=True, slots=True)
class Heading:
    field: str
    loinc: str
    topic: Topic
    title: str


# In reading order, with each section before those that it may contain.
HEADINGS = [
    Heading("boxed_warning", "34066-1", Topic.BOXED_WARNING, "Boxed Warning"),
    Heading("active_ingredient", "55106-9", Topic.PRODUCT, "Active Ingredient"),
    Heading("purpose", "55105-1", Topic.INDICATIONS, "Purpose"),
    Heading("indications_and_usage", "34067-9", Topic.INDICATIONS, "Indications and Usage"),
    Heading("dosage_and_administration", "34068-7", Topic.DOSAGE, "Dosage and Administration"),
    Heading("dosage_forms_and_strengths", "43678-2", Topic.PRODUCT, "Dosage Forms and Strengths"),
    Heading("contraindications", "34070-3", Topic.CONTRAINDICATIONS, "Contraindications"),
    Heading("warnings_and_cautions", "43685-7", Topic.WARNINGS, "Warnings and Precautions"),
    Heading("warnings", "34071-1", Topic.WARNINGS, "Warnings"),
    Heading("precautions", "42232-9", Topic.WARNINGS, "Precautions"),
    Heading("general_precautions", "34072-9", Topic.WARNINGS, "General Precautions"),
    Heading("laboratory_tests", "34075-2", Topic.WARNINGS, "Laboratory Tests"),
    Heading("do_not_use", "50570-1", Topic.CONTRAINDICATIONS, "Do Not Use"),
    Heading("ask_doctor", "50569-3", Topic.WARNINGS, "Ask a Doctor"),
    Heading("ask_doctor_or_pharmacist", "50568-5", Topic.INTERACTIONS, "Ask a Doctor or Pharmacist"),
    Heading("when_using", "50567-7", Topic.WARNINGS, "When Using"),
    Heading("stop_use", "50566-9", Topic.WARNINGS, "Stop Use"),
    Heading("pregnancy_or_breast_feeding", "53414-9", Topic.POPULATIONS, "Pregnancy or Breastfeeding"),
    Heading("adverse_reactions", "34084-4", Topic.ADVERSE_REACTIONS, "Adverse Reactions"),
    Heading("drug_interactions", "34073-7", Topic.INTERACTIONS, "Drug Interactions"),
    Heading("use_in_specific_populations", "43684-0", Topic.POPULATIONS, "Use in Specific Populations"),
    Heading("pregnancy", "42228-7", Topic.PREGNANCY, "Pregnancy"),
    Heading("teratogenic_effects", "34077-8", Topic.PREGNANCY, "Teratogenic Effects"),
    Heading("nonteratogenic_effects", "34078-6", Topic.PREGNANCY, "Nonteratogenic Effects"),
    Heading("labor_and_delivery", "34079-4", Topic.PREGNANCY, "Labor and Delivery"),
    Heading("lactation", "77290-5", Topic.LACTATION, "Lactation"),
    Heading("nursing_mothers", "34080-2", Topic.LACTATION, "Nursing Mothers"),
    Heading("pediatric_use", "34081-0", Topic.POPULATIONS, "Pediatric Use"),
    Heading("geriatric_use", "34082-8", Topic.POPULATIONS, "Geriatric Use"),
    Heading("drug_abuse_and_dependence", "42227-9", Topic.WARNINGS, "Drug Abuse and Dependence"),
    Heading("overdosage", "34088-5", Topic.OVERDOSE, "Overdosage"),
    Heading("description", "34089-3", Topic.PRODUCT, "Description"),
    Heading("clinical_pharmacology", "34090-1", Topic.PHARMACOLOGY, "Clinical Pharmacology"),
    Heading("mechanism_of_action", "43679-0", Topic.PHARMACOLOGY, "Mechanism of Action"),
    Heading("pharmacodynamics", "43681-6", Topic.PHARMACOLOGY, "Pharmacodynamics"),
    Heading("pharmacokinetics", "43682-4", Topic.PHARMACOLOGY, "Pharmacokinetics"),
    Heading("nonclinical_toxicology", "43680-8", Topic.ANIMAL_STUDIES, "Nonclinical Toxicology"),
    Heading(
        "carcinogenesis_and_mutagenesis_and_impairment_of_fertility",
        "34083-6",
        Topic.ANIMAL_STUDIES,
        "Carcinogenesis, Mutagenesis, Impairment of Fertility",
    ),
    Heading("animal_pharmacology_and_or_toxicology", "34091-9", Topic.ANIMAL_STUDIES, "Animal Toxicology"),
    Heading("clinical_studies", "34092-7", Topic.STUDIES, "Clinical Studies"),
    Heading("how_supplied", "34069-5", Topic.PRODUCT, "How Supplied"),
    Heading("storage_and_handling", "44425-7", Topic.PRODUCT, "Storage and Handling"),
    Heading("information_for_patients", "34076-0", Topic.PATIENT_ADVICE, "Patient Counseling Information"),
    Heading("spl_medguide", "42231-1", Topic.PATIENT_ADVICE, "Medication Guide"),
    Heading("spl_patient_package_insert", "42230-3", Topic.PATIENT_ADVICE, "Patient Information"),
    Heading("instructions_for_use", "59845-8", Topic.PATIENT_ADVICE, "Instructions for Use"),
    Heading("recent_major_changes", "43683-2", Topic.PACKAGING, "Recent Major Changes"),
    Heading("references", "34093-5", Topic.PACKAGING, "References"),
    Heading("package_label_principal_display_panel", "51945-4", Topic.PACKAGING, "Package Label"),
    Heading("spl_product_data_elements", "48780-1", Topic.PACKAGING, "Product Data"),
]
