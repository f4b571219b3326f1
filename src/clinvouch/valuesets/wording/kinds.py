"""Whether a phrase names a condition, a drug, a vaccine, a test or a procedure."""

import re
from enum import StrEnum

from clinvouch.text.tokens import PREPOSITIONS
from clinvouch.valuesets.wording.drugs import is_drug
from clinvouch.valuesets.wording.lexicon import ANY_BEGINNING
from clinvouch.valuesets.wording.terms import terms
from clinvouch.valuesets.wording.words import listed, listed_terms

_AMOUNT = re.compile(r"\b\d[\d.]* ?(?:mg|mcg|ml|units?|%)?(?![a-z\d])")


class Kind(StrEnum):
    CONDITION = "condition"
    """Or anything else that a diagnosis code can say: a finding, an injury, a circumstance."""
    DRUG = "drug"
    VACCINE = "vaccine"
    TEST = "test"
    PROCEDURE = "procedure"


def kind_of(phrase: str) -> Kind:
    """The head word decides: "warfarin" is a drug, and "warfarin overdose" a condition.

    >>> [kind_of(phrase).value for phrase in ("biopsy of liver", "troponin", "elevated troponin")]
    ['procedure', 'test', 'condition']
    """
    words = re.findall(r"[a-z\d]+", _AMOUNT.sub(" ", phrase.lower()))
    ends = (at for at, word in enumerate(words) if word in PREPOSITIONS)
    *modifiers, head = words[: next(ends, len(words))] or [""]
    kind = next((kind for kind in list(Kind)[1:] if _is_listed(head, kind)), Kind.CONDITION)
    if kind == Kind.CONDITION and (is_drug(head.removesuffix("s")) or is_drug(head)):
        kind = Kind.DRUG
    return kind if listed_terms("kinds", "states").isdisjoint(terms(" ".join(modifiers))) else Kind.CONDITION


def _is_listed(word: str, kind: Kind) -> bool:
    endings = tuple(each[1:] for each in listed("kinds", kind) if each.startswith(ANY_BEGINNING))
    singular = re.sub("ies$", "y", word).removesuffix("s")
    return singular in listed("kinds", kind) or word in listed("kinds", kind) or singular.endswith(endings)
