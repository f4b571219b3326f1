"""What a code is, and what the request is like, whatever the two have in common."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from clinvouch.terminology import systems
from clinvouch.valuesets.index.arrays import Floats, Rows, ratio
from clinvouch.valuesets.index.catalog import Standing
from clinvouch.valuesets.index.kinds import DRUG_FORMS
from clinvouch.valuesets.ranking.features import Features
from clinvouch.valuesets.ranking.search import Search
from clinvouch.valuesets.wording.terms import terms

_SYSTEMS = {
    "icd10cm": systems.ICD10CM,
    "snomed": systems.SNOMED,
    "rxnorm": systems.RXNORM,
    "loinc": systems.LOINC,
}
_KIND_WORDS = ("branded", "combination", "disorder", "finding", "procedure", "panel", "category")
_CUES = {
    "generic": r"generic|\bSCDs?\b|semantic clinical",
    "brand": r"brand|\bSBDs?\b",
    "prescribable": r"prescribable",
    "ingredient": r"ingredient|component",
    "combination": r"combination|\bcombo",
    "descendants": r"descend[ae]nt|children|hierarchy|subtypes",
}
_CONTEXTS = {
    "history": "history",
    "family": "family",
    "contact": "screening counseling status carrier exposure susceptibility examination",
    "pregnancy": "pregnancy childbirth puerperium maternal abortion obstetric gestational trimester",
    "newborn": "newborn neonatal perinatal",
    "congenital": "congenital hereditary",
    "aftermath": "sequelae following",
    "procedure": "postprocedural intraoperative procedure device graft prosthetic",
    "secondary": "secondary",
    "not_malignant": "benign situ uncertain",
    "unspecified": "unspecified",
    "other": "other",
}
"""Words that put a condition in a setting, which a title that does not name it seldom means."""
_terms = lru_cache(1024)(terms)


def code_features(search: Search, rows: Rows) -> Features:
    catalog, query = search.catalog, search.query
    system, kind = catalog.system[rows], catalog.kind[rows]
    uris = np.array(catalog.systems)
    kinds = [label.split(" ", 1)[1] for label in catalog.kind_labels.tolist()]
    count = len(query.title.terms)
    matches = np.bincount(catalog.system[search.complete_matches], minlength=len(uris))

    def by_kind(values: Sequence[float]) -> Floats:
        return np.array(values, np.float32)[kind]

    def mentions(text: str) -> Floats:
        said = set(_terms(text))
        return by_kind([len(said.intersection(_terms(each))) for each in kinds])

    def cue(pattern: str) -> int:
        wanted, unwanted = (
            bool(re.search(pattern, t, re.I)) for t in (query.wanted_text, query.unwanted_text)
        )
        return wanted - 2 * unwanted

    displays = catalog.display_terms(rows)

    def context(words: str) -> Floats:
        """One if the display has any of these words, and two more if the request does."""
        numbers = catalog.term_numbers(_terms(words))
        flags = np.zeros(displays.shape[1], np.float32)
        flags[numbers] = 1
        return np.asarray((displays @ flags > 0) + 2 * search.term_roles.wanted[numbers].any(), np.float32)

    return {
        **{f"context_{name}": context(words) for name, words in _CONTEXTS.items()},
        "icd10cm_letter": catalog.codes.blob[catalog.codes.offsets[rows]] * (uris == systems.ICD10CM)[system],
        **{f"is_{name}": (uris == uri)[system] for name, uri in _SYSTEMS.items()},
        **{f"is_{word}": by_kind([word in each for each in kinds]) for word in _KIND_WORDS},
        "drug_form": by_kind([_position(each, DRUG_FORMS) for each in kinds]),
        "episode": by_kind([_position(each, ("initial", "subsequent", "sequela")) for each in kinds]),
        "kind_in_title": mentions(search.request.title),
        "kind_wanted": mentions(query.wanted_text),
        "kind_unwanted": mentions(query.unwanted_text),
        **{f"cue_{name}": cue(pattern) for name, pattern in _CUES.items()},
        "is_retired": catalog.standing[rows] == Standing.RETIRED,
        "depth": catalog.ancestors.indptr[rows + 1] - catalog.ancestors.indptr[rows],
        "system_named": np.isin(uris, list(query.named_systems))[system] if query.named_systems else 0.5,
        "systems_stated": len(search.request.systems) or search.sole_system,
        "system_best_cosine": search.best_cosines[system],
        "system_complete_matches": matches[system],
        "title_evidence": search.evidence,
        "title_terms": count,
        "title_parts": len(query.parts),
        "title_weight": search.weight[:count].sum(),
        "title_fidelity": ratio(search.weight[:count].sum(), search.idf[:count].sum()),
        "title_unknown": ratio((search.idf[:count] == 0).sum(), count),
        "inclusion_count": len(query.inclusions),
        "inclusion_novelty": search.weight[count : len(query.wanted_terms)].sum(),
        "exclusion_count": len(query.exclusions),
    }


def _position(kind: str, among: tuple[str, ...]) -> float:
    first = kind.split(" ")[0]
    return among.index(first) if first in among else -1
