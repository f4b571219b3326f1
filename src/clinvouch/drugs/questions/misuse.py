"""Proposals that go against an instruction: doubling up, skipping tests, stopping short, and so on."""

import re

from clinvouch.drugs.documents import Topic
from clinvouch.drugs.language import cues
from clinvouch.drugs.language.terms import term_set
from clinvouch.drugs.questions.findings import Finding, answering, guidance_of
from clinvouch.drugs.questions.matter import Matter
from clinvouch.drugs.questions.parts import Form
from clinvouch.drugs.reading import SUBJECT, Reading
from clinvouch.drugs.results import Intent

_DOUBLING = re.compile(
    r"(?i)\bdoubl|catch up|twice (?:as much|the)|\b(?:retake|redose|repeat (?:the|my|it))"
    r"|(?:take|taking|give) (?:two|2(?! ?m?c?g)|both|an? (?:extra|second|additional)|another|twice"
    r"|it again)\b"
)
_NO_EXTRA_DOSE = re.compile(
    r"(?i)\b(?:not|never|no)\b.{0,40}(?:doubl|\b(?:two|2) (?:\w+ )?(?:doses|tablets|capsules)|extra\b"
    r"|(?:additional|another) dose|more than (?:one|1|prescribed)|make up)|skip (?:the|that) (?:missed )?dose"
    r"|(?:additional|extra|double|two) doses? (?:\w+ ){0,2}should not"
)
_SKIPPING = re.compile(
    r"(?i)\b(?:skip|skipping|without|forgo|omit|no need (?:for|to)|not bother|(?:do not|don't) need"
    r"|stop (?:checking|monitoring|doing|getting))\b([^,.?]*)"
)
_TEST = re.compile(r"(?i)monitor|check|test|\blab|screen|scan|exam|count|level|genotyp|gram\b|(?-i:[A-Z]{3})")
_INJECTIONS = frozenset({"intravenous", "subcutaneous", "intramuscular", "intrathecal"})
_STOPPING = re.compile(
    r"(?i)cold turkey|without (?:a )?taper|abrupt|sudden|just (?:stop|quit|stay off)|all at once"
    r"|(?:stop|quit)\w* (?:\w+ ){0,3}(?:today|tomorrow|now)"
)


def misuse(matter: Matter) -> Finding | None:
    if matter.form is Form.PROPOSAL or matter.intent is Intent.MISSED_DOSE:
        for reason, against in (
            ("The label says not to take extra doses.", _doubling),
            ("The label calls for this monitoring.", _skipped_test),
            ("The label warns against stopping suddenly.", _sudden_stop),
            ("The label gives this drug by another route.", _other_route),
        ):
            if numbers := against(matter.whole.text, matter.reading):
                return Finding.against(reason, numbers)
    return None


def _doubling(question: str, reading: Reading) -> set[int]:
    return reading.matching(_NO_EXTRA_DOSE, guidance_of(reading)) if _DOUBLING.search(question) else set()


def _skipped_test(question: str, reading: Reading) -> set[int]:
    skipped = _SKIPPING.search(question)
    if not skipped or not _TEST.search(skipped[1]):
        return set()
    tests = term_set(re.sub(r"(?<=[A-Z]{3})s\b", "", skipped[1])) - term_set("monitor")
    numbers = reading.having_any(tests) & answering(Intent.MONITORING, reading)
    return numbers - reading.matching(cues.PERMITS, numbers)


def _sudden_stop(question: str, reading: Reading) -> set[int]:
    if not _STOPPING.search(question):
        return set()
    numbers = reading.having_any(term_set("abrupt taper premature")) & guidance_of(reading)
    numbers &= reading.having_any(term_set("stop withdrawal"))
    return numbers - reading.matching(r"(?i)without taper|can be", numbers)


def _other_route(question: str, reading: Reading) -> set[int]:
    proposed, dosing = cues.routes_in(question) & _INJECTIONS, sorted(reading.about(Topic.DOSAGE))
    given = {number: cues.routes_in(reading.own_words(number).text) for number in dosing}
    if not proposed or not re.search(rf"{SUBJECT}(?:[^.,?]|\.\d)*\b(?:intra|subcut)", question):
        return set()
    if any(proposed & routes for routes in given.values()):
        return set()
    return {number for number, routes in given.items() if routes & _INJECTIONS}
