"""What a passage does about a circumstance: permits it, restricts it, forbids it, or only mentions it."""

import re
from enum import IntEnum

from clinvouch.drugs.documents import Topic
from clinvouch.drugs.language import cues
from clinvouch.drugs.reading import Reading

_CLAUSE_BREAK = re.compile(r"(?<=[a-z)]); (?![^:;]{1,30}:|[A-Z][^:;.]{1,80}:)|, but |(?<!\bSt)\. ")
"""The cells of a table's row, each after its header, are one clause."""
_ALSO_FORBIDS = re.compile(
    r"(?i)\b(?:should|must) not be (?:performed|attempted|employed|instituted|undertaken)"
    r"|\bis a contraindication|\bnot for (?:treating|preventing)"
    r"|(?<!or )(?<!then )\bpermanently discontinue(?!.*\b(?:severity|grade|recur|unable|persist))"
)
_EXCEPTION = re.compile(
    r"(?i)\bunless|cannot be avoided|unavoidable|doses? (?:\w+ ){0,3}(?:greater|above|higher|exceeding)"
    r"|to avoid\b(?! (?:\w+ )?(?:use|concomitant|alcohol|drink|tak))"
)


class Stance(IntEnum):
    MENTIONS = 0
    PERMITS = 1
    RESTRICTS = 2
    FORBIDS = 3


def stance_on(anchor: str, reading: Reading, number: int) -> Stance:
    """Judged by the cues in the clause that has `anchor`, or else in the whole passage."""
    passage = reading.passages[number]
    if passage.topic is Topic.CONTRAINDICATIONS and not cues.PERMITS.search(passage.reading):
        return Stance.MENTIONS if passage.reading.startswith("None") else Stance.FORBIDS
    text = reading.word(f"{passage.lead_in}: {passage.reading}" if passage.lead_in else passage.reading).text
    if anchor:
        text = next(
            (clause for clause in _CLAUSE_BREAK.split(text) if anchor.lower() in clause.lower()), text
        )
    if cues.FORBIDS.search(text) or _ALSO_FORBIDS.search(text) or (anchor and _refuses(anchor, text)):
        return Stance.RESTRICTS if _EXCEPTION.search(text) else Stance.FORBIDS
    if cues.PERMITS.search(text) and not re.search(r"(?i)caution|monitor|however", text):
        return Stance.PERMITS
    return Stance.RESTRICTS if cues.RESTRICTS.search(text) else Stance.MENTIONS


def _refuses(anchor: str, text: str) -> bool:
    """As in "do not chew or crush". "Do not exceed" and "do not stop" leave the use open."""
    refusal = re.search(
        rf"(?i)\b(?:do|should|must) not (?:be )?(?:\w+,? (?:or )?){{0,3}}{re.escape(anchor)}", text
    )
    return refusal is not None and not re.search(r"exceed|discontinu|stop|withh|\blet\b", refusal[0])
