"""OMOP's names for relations and drug classes, and the publishers' own, which every release uses."""

from clinvouch.terminology.concepts import IS_A, REPLACED_BY

RELATION_KINDS = {
    "Is a": IS_A,
    "Concept replaced by": REPLACED_BY,
    "Concept same_as to": REPLACED_BY,
    "Concept poss_eq to": REPLACED_BY,
    "Concept alt_to to": REPLACED_BY,
    "RxNorm is a": "isa",
    "RxNorm inverse is a": "inverse_isa",
    "RxNorm has ing": "has_ingredient",
    "RxNorm ing of": "ingredient_of",
    "Has precise ing": "has_precise_ingredient",
    "Precise ing of": "precise_ingredient_of",
    "RxNorm has dose form": "has_dose_form",
    "RxNorm dose form of": "dose_form_of",
    "Has tradename": "has_tradename",
    "Tradename of": "tradename_of",
    "Consists of": "consists_of",
    "Constitutes": "constitutes",
    "Contains": "contains",
    "Contained in": "contained_in",
    "Has form": "has_form",
    "Form of": "form_of",
    "Has quantified form": "has_quantified_form",
    "Quantified form of": "quantified_form_of",
}
BRAND_RELATIONS = {
    "Has brand name": ("has_tradename", "has_ingredient"),
    "Brand name of": ("tradename_of", "ingredient_of"),
}
"""OMOP has one name where RxNorm has two: for a brand's ingredient, and for its products."""
TERM_TYPES = {
    "Ingredient": "IN",
    "Precise Ingredient": "PIN",
    "Multiple Ingredients": "MIN",
    "Brand Name": "BN",
    "Dose Form": "DF",
    "Dose Form Group": "DFG",
    "Clinical Drug": "SCD",
    "Quant Clinical Drug": "SCD",
    "Clinical Drug Comp": "SCDC",
    "Clinical Drug Form": "SCDF",
    "Clinical Dose Group": "SCDG",
    "Clinical Pack": "GPCK",
    "Branded Drug": "SBD",
    "Quant Branded Drug": "SBD",
    "Branded Drug Comp": "SBDC",
    "Branded Drug Form": "SBDF",
    "Branded Dose Group": "SBDG",
    "Branded Pack": "BPCK",
}
