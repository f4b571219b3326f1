"""What a clause does about its subject: forbids it, warns of it, or allows it."""

import re
from enum import StrEnum
from typing import NamedTuple


class Stance(StrEnum):
    CONTRAINDICATED = "contraindicated"
    AVOID = "avoid"
    """Also "not recommended", "do not" and "not indicated"."""
    CAUTION = "caution"
    NO_EFFECT = "no effect"
    PERMITTED = "permitted"

    @property
    def forbids(self) -> bool:
        return self in (Stance.CONTRAINDICATED, Stance.AVOID)


class Cue(NamedTuple):
    stance: Stance
    start: int
    end: int


_NOT = r"(?: not|n['\u2019]t| never)"
_ALLOWED = (
    r"safe(?:ly)?|fine|ok(?:ay)?|alright|all right|acceptable|suitable|allowed|permitted|appropriate"
    r"|compatible"
    r"|(?:good|great|reasonable|better|best|preferred|recommended) (?:choice|option|idea|alternative|fit)"
)
_ADVISED = rf"recommended|indicated|approved|intended|advised|advisable|meant|licensed|for\b|{_ALLOWED}"
_ACTS = (
    r"(?:(?:\w+ly|also|still|even|just|either|ever|be) )*(?:co-?)?(?:us|tak|giv|administer|combin|start"
    r"|continu|prescrib|keep|drink|eat|hav|receiv|mix|stay|crush|split|cut|chew|open|stop|doubl|breast|nurs)"
)
"""What one can or cannot do with a drug."""
_EFFECTS = r"adjust\w*|modif\w*|chang\w*|reduc\w*|effects?|interact\w*|differences?|affect\w*|alter\w*|impact"
# Where two cues start at one place, the earlier in this table is read.
_CUES = [
    (
        Stance.NO_EFFECT,
        rf"no (?:[\w-]+ ){{0,4}}?(?:{_EFFECTS}|need|problem|concern|restrictions?|contraindications?)\b"
        rf"|(?:does|did|do|was|were|is|are|will|wo){_NOT} (?:\w+ ){{0,3}}?(?:{_EFFECTS}|necessary|requir\w+"
        rf"|need\w*"
        r"|contraindicat\w+|matter|a (?:problem|concern))|without (?:\w+ ){0,2}adjust\w+"
        r"|dos\w+ (?:adjustment|modification)s? (?:of \w+ )?(?:is|are) not recommended",
    ),
    (
        Stance.CAUTION,
        rf"(?:can ?not|can't) be avoided|unavoidable|(?:may|might){_NOT}|to avoid(?! (?:use|tak|drink))"
        r"|avoid(?: use)? or (?:adjust|reduce|modify)",
    ),
    (Stance.CONTRAINDICATED, r"contraindicat\w+|off.limits|(?<!be )ruled out|rules out"),
    (
        Stance.AVOID,
        rf"(?:should|must|ought)(?: \w+ly)?{_NOT}"
        rf"|can(?: ?not|['\u2019]t| never)(?= {_ACTS})"
        rf"|(?:(?<![a-z] )|(?<=and )|(?<=but )|(?<=so )|(?<=please )|(?-i:(?=[DN])))(?:do{_NOT}|never)\b"
        rf"|(?<!was )(?<!were )(?:not|\w+n['\u2019]t)(?: \w+ly| an?| be)? (?:{_ADVISED})"
        rf"|not to\b(?! be (?:\w+ )?effective)"
        r"|(?<!was )(?<!were )avoid\w*"
        r"|(?:advis|recommend|warn)\w* against|advised against|discourage\w*|(?:is|are|be"
        r"|s) unsafe|stay away|steer clear"
        r"|refrain|abstain from|(?:nobody|no one) .{0,60}should",
    ),
    (
        Stance.CAUTION,
        r"cautio\w+|careful\w*|with care|extra care|monitor\w*|observ(?:e|ation)\b|only (?:if|when|after)\b"
        r"|outweigh\w*"
        r"|justif\w+|clearly needed|(?:reduc|lower|decreas|increas|adjust|modif|limit)\w* (?:\w+ ){0,4}dos\w+"
        r"|dos\w+ (?:\w+ ){0,5}(?:reduc|lower|decreas|increas|adjust|modif)\w*"
        r"|not (?:been )?(?:established|studied|evaluated)|(?:increas\w+|greater|higher) (?:the )?risk"
        r"|fetal harm|(?:consider|choose) (?:\w+ ){0,3}(?:alternative|another)"
        r"|\bhalve|half (?:of )?the \w+ dos\w+",
    ),
    (
        Stance.PERMITTED,
        rf"(?:can|may|could) {_ACTS}\w*|(?<!less )(?:{_ALLOWED})\b(?! and effective)|go ahead|feel free",
    ),
]
_CUE = re.compile(rf"\b(?:{'|'.join(f'({pattern})' for _, pattern in _CUES)})", re.IGNORECASE)
_WAIVED = re.compile(rf"(?i)(?:(?:no|{_NOT}) (?:need|have|necessary|reason)|unnecessary) to (?:be )?$")
_OF_A_PATIENT = re.compile(r"(?i)\bpatients? with (?:(?!no )\w+ )?$")
"""A contraindication that a patient has is a fact about the patient, and bans nothing."""
_STRICTEST_FIRST = list(Stance)


def find_cues(text: str) -> list[Cue]:
    """A ban or a caution that is not needed is none."""
    cues = [
        Cue(_CUES[(match.lastindex or 1) - 1][0], *match.span())
        for match in _CUE.finditer(text)
        if not (match[0].startswith("contraindication") and _OF_A_PATIENT.search(text, 0, match.start()))
    ]
    needed = [cue for cue in cues if not _WAIVED.search(text, max(0, cue.start - 24), cue.start)]
    return needed or [cue._replace(stance=Stance.NO_EFFECT) for cue in cues]


def strictest(cues: list[Cue]) -> Cue | None:
    return min(cues, key=lambda cue: _STRICTEST_FIRST.index(cue.stance), default=None)
