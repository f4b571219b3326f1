"""Claims that use a passage's own words to say something else, which an inference model often lets by."""

import re
from collections.abc import Iterator, Sequence

from clinvouch.drugs.language import cues
from clinvouch.drugs.language.terms import stem, term_set
from clinvouch.drugs.passages import Passage
from clinvouch.drugs.reading import SUBJECT, Wording
from clinvouch.drugs.statements.checks import Mismatch, Name

_MOMENT = r"(?:an? |the |each )?(\d+|meal|food)"
# Each pair says opposite things of whatever stands in its group.
_OPPOSITES = [
    (r"\bhyper(\w{5})\w*", r"\bhypo(\w{5})\w*"),
    (r"\bpre-?(\w{5})\w*", r"\bpost-?(\w{5})\w*"),
    (r"\bhomo(\w{3})\w*", r"\bhetero(\w{3})\w*"),
    (r"\btachy(\w{4})\w*", r"\bbrady(\w{4})\w*"),
    (r"\b(\w+)\)?[- ]positive", r"\b(\w+)\)?[- ]negative"),
    (rf"\b(?:before|prior to) {_MOMENT}", rf"\b(?:after|starting at) {_MOMENT}"),
    (r"\bbefore (\d+)", r"\b(\d+) (?:\w+ ){1,3}(?:and|or) later"),
    (r"(cyp ?\d[a-z])\w* inhibit\w*", r"(cyp ?\d[a-z])\w* induc\w*"),
    (r"\b(?:strong|potent) (cyp)\w*", r"\bweak (cyp)\w*"),
    (r"\b(?:intravenous push|bolus)\b()", r"\binfus\w*()"),
]

_ANY_NAME = r"(?!(?:the|an?|of|its|in|or|and|with|plasma|serum|blood|systemic|peak|trough|mean)\b)[\w-]+"
_LEVEL = r"(?:(?:plasma|serum|blood|systemic) )?(?:levels?|concentrations?|exposure|auc)"
_CHANGES = r"(?:increas|decreas|rais|lower|reduc|boost|elevat|doubl|tripl|diminish|enhanc)\w*"
# DRUG stands for a drug that the claim names. The firmer wordings take any name, such as a class's.
_ROLES = {
    "is affected": rf"{_CHANGES} (?:the |in )?(?:({_ANY_NAME})(?:'s)? {_LEVEL}"
    rf"|(?:{_LEVEL}|effects?) (?:of|to) (?:the )?({_ANY_NAME}))"
    rf"|\b({_ANY_NAME}) (?:{_LEVEL} (?:\w+ ){{0,2}}{_CHANGES}|less effective)",
    "is measured": rf"(DRUG)(?:'s)? {_LEVEL}|{_LEVEL} of (DRUG)",
    "is dosed": r"(DRUG) dos(?:e|age)\b(?!:)|\bdos(?:e|age) of (DRUG)",
    "comes first": r"\b(?:after|of|between) (?:stopping|discontinuing|discontinuation of) "
    rf"(?:an? |the |(?:treatment|therapy) with )?({_ANY_NAME})|\bafter (?:treatment with )?(DRUG)",
}

_ALLOWED = re.compile(r"(?i)\b(?:may|can) (?:be )?(\w+)")
_FORBIDDEN = re.compile(r"(?i)\bnot (?:be |to )?(\w+(?:(?:,? or|,) \w+)+)")
_PROMISE = re.compile(
    r"(?i)\b(?:guarantee\w*|cures?\b|foolproof|risk-free|(?:complete|total|perfect)ly safe)"
)
_AT_LEAST = re.compile(r"(?i)(?:at least|minimum of|no less than) $")


def reversals(
    claim: Wording, names: Sequence[Name], premise: Wording, passages: Sequence[Passage]
) -> list[Mismatch]:
    # A heading may name both sides of a contrast, so opposites are sought in each passage's own words.
    opposites = (_opposites(claim.text.lower(), passage.reading.lower()) for passage in passages)
    return [
        *(mismatch for found in opposites for mismatch in found),
        *_swapped_roles(claim, names, premise),
        *_forbidden_acts(claim, premise),
        *_promises(claim, premise),
        *_least_doses(claim, premise),
    ]


def _opposites(claim: str, passage: str) -> Iterator[Mismatch]:
    for own, other in (order for pair in _OPPOSITES for order in (pair, pair[::-1])):
        if claimed := set(re.findall(own, claim)):
            unstated = claimed - {*re.findall(own, passage), *re.findall(other, claim)}
            found = (match for match in re.finditer(other, passage) if match[1] in unstated)
            yield from (Mismatch(f'it says "{match[0]}"', contradicts=True) for match in found)


def _swapped_roles(claim: Wording, names: Sequence[Name], premise: Wording) -> Iterator[Mismatch]:
    """That A raises the level of B is no evidence that B raises the level of A."""
    drugs = "|".join([SUBJECT, *(re.escape(name.written) for name in names)])

    def cast(pattern: str, side: Wording) -> set[bool]:
        """Whether the label's own drug plays the role, and whether another does."""
        found = re.findall(pattern.replace("DRUG", drugs), side.text, re.IGNORECASE)
        return {"".join(groups) == SUBJECT for groups in found}

    for role, pattern in _ROLES.items():
        if (claimed := cast(pattern, claim)) and (stated := cast(pattern, premise)) and not claimed & stated:
            yield Mismatch(f"there, it is the other drug that {role}")


def _forbidden_acts(claim: Wording, premise: Wording) -> Iterator[Mismatch]:
    """The "not" of "do not crush, chew or cut" reaches the end of its list."""
    for act in _ALLOWED.findall(claim.text):
        for listed in _FORBIDDEN.finditer(premise.text):
            if stem(act) in map(stem, re.findall(r"\w+", listed[1])) and term_set(act):
                yield Mismatch(f'it says "{listed[0]}"', contradicts=True)


def _promises(claim: Wording, premise: Wording) -> Iterator[Mismatch]:
    promise = _PROMISE.search(claim.text)
    if (
        promise
        and not cues.NEGATION.search(claim.text, 0, promise.start())
        and not _PROMISE.search(premise.text)
    ):
        yield Mismatch(f'it does not say "{promise[0]}"')


def _least_doses(claim: Wording, premise: Wording) -> Iterator[Mismatch]:
    for own in claim.quantities:
        if own.dimension.startswith("mass") and _AT_LEAST.search(claim.text, 0, own.start):
            same = [other for other in premise.quantities if own.equals(other)]
            if not any(
                q.side > 0 or q.ranged < 0 or _AT_LEAST.search(premise.text, 0, q.start) for q in same
            ):
                yield Mismatch(f"it does not give {claim.text[own.start : own.end]} as the least")
