"""What a ban is of: taking the drug at all, taking it for something, or doing something with it."""

import re

from clinvouch.drugs.documents import Topic
from clinvouch.drugs.facts.model import Barred
from clinvouch.drugs.parsing.parsed import ParsedText, positions
from clinvouch.drugs.parsing.stances import Cue, strictest
from clinvouch.drugs.parsing.words import listed
from clinvouch.drugs.passages import Passage

_PEOPLE = r"(?:patients?|women|men|people|persons?|individuals|those|anyone|children|adults|(?:fe)?males|you)"
_OF_PEOPLE = re.compile(rf"(?i)\b(?:{_PEOPLE}|history of|presence of)\b")
_IN_A_STATE = re.compile(r"(?i)(?: \w+){0,4}? (?:in|with|during|if)\b")
_FOR = re.compile(r"(?i)(?: be used| use)?(?: for use)?(?:(?<= for)| for| to treat)\b(?! use\b)(?: \S+){1,4}")
_TIMING = re.compile(r"(?i)\bsame time of day|\b(?:hours?|minutes) (?:before|after|of|prior)\b")
_OBJECT_WORDS = 3


def barred_by(parsed: ParsedText, passage: Passage) -> Barred:
    cue = strictest(parsed.cues)
    if passage.topic is Topic.CONTRAINDICATIONS or cue is None or not cue.stance.forbids:
        return Barred.PATIENT
    if _is_of_a_use(parsed, cue) or (passage.topic is Topic.INDICATIONS and parsed.text.count(": ")):
        return Barred.USE
    is_an_act = forbids_an_act(parsed) or _avoids_a_thing(parsed, cue) or _TIMING.search(parsed.text)
    return Barred.ACT if is_an_act else Barred.PATIENT


def describes_patients(parsed: ParsedText, passage: Passage) -> bool:
    """Whether a clause's own words say who is meant, as in "in patients with gout" or "avoid in gout"."""
    cue = strictest(parsed.cues)
    return bool(
        passage.topic is Topic.CONTRAINDICATIONS
        or _OF_PEOPLE.search(f"{passage.context} {parsed.text}")
        or (cue and cue.stance.forbids and _IN_A_STATE.match(parsed.text, cue.end))
    )


def forbids_an_act(parsed: ParsedText) -> bool:
    """ "Do not crush it for children" and "do not stop it in pregnancy" bar an act, and no patient."""
    cue = strictest(parsed.cues)
    if cue is None or not re.search(
        r"(?i)(?:not|n['\u2019]t|never|not to)$", parsed.text[cue.start : cue.end]
    ):
        return False
    following = (
        t for t in parsed.all_terms if t.start >= cue.end and not parsed.text[t.start : t.end].endswith("ly")
    )
    verb = next(following, None)
    return (
        verb is not None
        and verb.stem not in listed("using")
        and verb.start not in positions([*parsed.marks, *parsed.own])
    )


def _is_of_a_use(parsed: ParsedText, cue: Cue) -> bool:
    """ "Not indicated for hypertension" is, and "not indicated for patients with hypertension" is not."""
    purpose = _FOR.match(parsed.text, cue.end)
    if purpose is None or _OF_PEOPLE.search(purpose[0]):
        return False
    return not any(cue.end <= mark.start < purpose.end() for mark in parsed.marks)


def _avoids_a_thing(parsed: ParsedText, cue: Cue) -> bool:
    """ "Avoid driving", where what follows is no drug, no group and no word for taking one."""
    if parsed.text[cue.start : cue.end].lower() not in ("avoid", "avoiding"):
        return False
    if re.match(r"(?i) (?:in|with|during|if|unless)\b", parsed.text[cue.end :]):
        return False
    named = positions([*parsed.marks, *parsed.own])
    first = [term for term in parsed.all_terms if term.start >= cue.end][:_OBJECT_WORDS]
    return bool(first) and not any(term.stem in listed("using") or term.start in named for term in first)
