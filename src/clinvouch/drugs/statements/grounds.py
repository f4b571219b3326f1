"""A claim of a use, a harm or a permission needs a passage that gives one.

To an inference model, any passage that names a drug and a condition may entail that it treats the condition.
"""

import re
from collections.abc import Iterator, Sequence

from clinvouch.drugs.documents import SERIOUS, Topic
from clinvouch.drugs.language import cues
from clinvouch.drugs.language.terms import term_set
from clinvouch.drugs.passages import Passage
from clinvouch.drugs.reading import SUBJECT, Reading, Wording
from clinvouch.drugs.statements.checks import Mismatch, denies

_USE = re.compile(
    r"(?i)\b(?:treats|relieves|helps with|(?:used|indicated|approved|prescribed) (?:for|to)"
    rf"|(?:take {SUBJECT}|{SUBJECT} is good) for(?! [^,;]*\b(?:hour|day|week|month|year|long)))\b"
    r"(?: treat| relieve| the treatment of)?"
    r"(?P<purpose>.*?)(?=\b(?:in|from|with|when|that|who|after|at|as)\b|[,;.(]|$)"
)
_GIVES_USE = re.compile(
    r"(?i)(?<!not )(?<!not be )\b(?:treats?|used|indicated|approved|prescribed|established)\b"
)
_HARM = re.compile(r"(?i)\b(?:causes?|adverse reactions?)\b")
_SAFE = re.compile(r"(?i)\b(?:is|are) (?:safe|fine|ok(?:ay)?)\b")
_GIVES_LEAVE = re.compile(r"(?i)\b(?:can|may be|no|not|without|safe\w*|established)\b")
_OF_USE = frozenset({Topic.INDICATIONS, Topic.DOSAGE})
_OF_HARM = frozenset({*SERIOUS, Topic.WARNINGS, Topic.ADVERSE_REACTIONS})


def missing_grounds(
    claim: Wording, premise: Wording, passages: Sequence[Passage], reading: Reading
) -> Iterator[Mismatch]:
    if denies(claim):
        return
    if use := _USE.search(claim.text):
        if any(_warns(passage, reading) for passage in passages):
            yield Mismatch("it warns, and gives no use")
        elif _is_other_use(term_set(use["purpose"]), premise, passages, reading):
            yield Mismatch(f'it gives no use for "{use["purpose"].strip()}"')
    if _HARM.search(claim.text) and _is_indicated(term_set(_HARM.sub("", claim.text)) & claim.terms, reading):
        yield Mismatch("the label gives this as a use of the drug")
    if (cues.PERMITS.search(claim.text) or _SAFE.search(claim.text)) and not cues.PERMITS.search(
        premise.text
    ):
        if ban := cues.FORBIDS.search(premise.text):
            yield Mismatch(f'it says "{ban[0]}"')
        elif passages[0].topic not in _OF_USE and not _GIVES_LEAVE.search(premise.text):
            yield Mismatch("it does not say that this is allowed")


def _warns(passage: Passage, reading: Reading) -> bool:
    text = reading.premise_of(passage).text
    cautionary = passage.topic in {*_OF_HARM, Topic.PATIENT_ADVICE} or cues.FORBIDS.search(text)
    return bool(cautionary) and not _GIVES_USE.search(text)


def _is_other_use(
    purpose: frozenset[str], premise: Wording, passages: Sequence[Passage], reading: Reading
) -> bool:
    """Whether a purpose is foreign to the indications, or a harm with a name like one: urinary retention."""
    indications = reading.about(Topic.INDICATIONS)
    if not purpose or not indications or _is_indicated(purpose, reading):
        return False
    if len(purpose - premise.terms) == 1 < len(purpose) and reading.having(purpose) & reading.about(
        *_OF_HARM
    ):
        return True
    if passages[0].topic in _OF_USE:
        return False
    stated = term_set(" ".join(use["purpose"] for use in _USE.finditer(premise.text)))
    return not purpose & stated and not reading.having_any(purpose) & indications


def _is_indicated(condition: frozenset[str], reading: Reading) -> bool:
    return bool(reading.having(condition) & reading.about(Topic.INDICATIONS))
