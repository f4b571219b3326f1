"""The patient in a question, and whether a passage covers that age, clearance, stage or severity."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

from clinvouch.drugs.language import cues
from clinvouch.drugs.language.quantities import WEEK, YEAR, Quantity
from clinvouch.drugs.reading import Wording

_CIRRHOSIS = re.compile(r"(?i)\b(?:with|has|have|in|disease or) cirrhosis(?! ?\(| and| with)")


def groups_in(question: Wording) -> set[str]:
    groups = cues.populations_in(
        re.sub(
            r"(?i)contracep|(?:liver|kidney|renal) function (?:test|be (?:check|monitor))", "", question.text
        )
    )
    age = _age(question)
    if age is not None and not 18 * YEAR <= age < 65 * YEAR:
        groups.add("children" if age < 18 * YEAR else "older adults")
    if re.search(r"(?i)expecting|for a baby|conceiv|(?:weeks|months) along\b(?! with)", question.text):
        groups.add("pregnancy")
    return groups - {"children"} if groups & {"pregnancy", "breastfeeding"} else groups


def applies(group: str, question: Wording, passage: Wording) -> bool | None:
    """Whether a passage covers the question's severity, clearance or age; None if it gives none."""
    if group == "children":
        return _within(_age(question), _ages(passage))
    if group == "older adults" and is_about_the_old(passage):
        return _within(_age(question), _ages(passage))
    if group == "pregnancy":
        weeks = _weeks_of_gestation(passage)
        stage = [q.value for q in question.quantities if q.dimension == "time"] + [
            q.value * 13 * WEEK for q in question.quantities if q.dimension == "trimester"
        ]
        return (stage[0] >= min(weeks) if stage else None) if weeks else True
    # Plain cirrhosis has no grade, whatever grade the passage gives to something else.
    if group == "hepatic impairment" and all(_CIRRHOSIS.search(one.text) for one in (question, passage)):
        return True
    clearance = _clearance(question) if group == "renal impairment" else None
    limits = [q for q in passage.quantities if q.dimension == "clearance"]
    if clearance is not None and limits:
        return _within(clearance, limits)
    asked, stated = cues.severities_in(question.text), cues.severities_in(passage.text)
    if clearance is not None:
        asked = {"severe" if clearance < 30 else "moderate" if clearance < 60 else "mild"}
    if re.search(r"(?i)dialysis|end-stage", question.text):
        asked = {"severe"}
    if not stated and (limits or re.search(r"(?i)dialysis|end.stage", passage.text)):
        return None if asked != {"severe"} or clearance else True
    return (bool(asked & stated) if asked else None) if stated else True


def _within(value: float | None, limits: Sequence[Quantity]) -> bool | None:
    spans = [(-math.inf, q.value - 1e-9) if q.side < 0 else (q.value, math.inf) for q in limits if q.side]
    spans += [(low.value, high.value) for low, high in pairwise(limits) if low.ranged < 0 < high.ranged]
    if not spans:
        return True
    return None if value is None else any(low <= value <= high for low, high in spans)


def _weeks_of_gestation(passage: Wording) -> list[float]:
    """With the low end of a range, as in "38-42 weeks' gestation"."""
    weeks = []
    for before, time in pairwise([None, *passage.quantities]):
        if (
            time
            and time.dimension == "time"
            and re.match(r"\W*(?:of )?(?:gest|preg)", passage.text[time.end :])
        ):
            weeks.append(before.value if before and time.ranged > 0 else time.value)
    return weeks


def is_about_the_old(passage: Wording) -> bool:
    """As in "patients over 60 years of age", which names no group."""
    return any(age.side > 0 and age.value >= 55 * YEAR for age in _ages(passage))


def _ages(passage: Wording) -> list[Quantity]:
    return [q for q in passage.quantities if q.dimension == "time"] if "age" in passage.terms else []


def _age(question: Wording) -> float | None:
    units = {"d": 24, "w": WEEK, "m": YEAR / 12}
    said = re.search(
        r"(?i)\b(\d+)[- ]?(d|w|m|y)[a-z]*[- ]old|\b(\d+) ?(?:y/?o\b|(?-i:[MF])\b)"
        r"|(?:\b(?:aged?|i'm|i am|he's|she's|(?:dad|mom|son|daughter|mother|father|he|she|who) is"
        r"|over)) (\d+)\b(?! ?(?:week|month|day|mg|kg|h))",
        question.text,
    )
    return float(said[1] or said[3] or said[4]) * units.get((said[2] or "y").lower(), YEAR) if said else None


def _clearance(question: Wording) -> float | None:
    said = re.search(r"(?i)(?:creatinine clearance|gfr)\D{0,14}(\d+)", question.text)
    return float(said[1]) - bool(re.search(r"<|under|below|less", said[0])) if said else None
