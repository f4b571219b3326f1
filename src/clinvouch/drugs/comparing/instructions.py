"""What a claim says of meals and the time of day, against the label's dosing instructions."""

import re
from collections.abc import Iterator

from clinvouch.drugs.comparing.doses import doses_for
from clinvouch.drugs.comparing.findings import Backing, Context, decided
from clinvouch.drugs.documents import Topic
from clinvouch.drugs.labels import Label
from clinvouch.drugs.parsing.contrasts import Contrast
from clinvouch.drugs.parsing.parsed import ParsedText
from clinvouch.drugs.parsing.regimens import find_regimens
from clinvouch.drugs.parsing.words import listed
from clinvouch.drugs.results import Status

EITHER = {"food": "with or without food", "time of day": "any time"}
"""For each axis, the value that leaves the patient free."""
_INSISTS = re.compile(r"(?i)\b(?:must|ha(?:s|ve) to|needs? to|should|only|always|requir\w+)\b")
_SUPPOSES = re.compile(r"(?i)\b(?:if|when|unless|than|instead of)\b[^,;]*$")


def against_instructions(claim: ParsedText, context: Context, label: Label) -> Backing:
    """A ruling against the claim's instruction, or the passages that give the same."""
    passages: list[int] = []
    for ours in _instructions(claim) if not claim.others() else ():
        dosed = [fit.dose.passage for fit in doses_for(label, context.patient, context.use) if not fit.unmet]
        for_this_use = _given(ours.axis, dosed, label)
        given = for_this_use or _given(ours.axis, label.about(Topic.DOSAGE), label)
        others = [(number, theirs) for number, theirs in given if theirs.value != ours.value]
        same = [number for number, theirs in given if theirs.value == ours.value]
        is_allowed = any(theirs.value == EITHER[ours.axis] for _, theirs in others)
        if others and not same and (not is_allowed or _INSISTS.search(claim.text)):
            number, theirs = others[0]
            said, claimed = _written(theirs, label.parsed(number)), _written(ours, claim)
            reason = f'The label says "{said}", not "{claimed}".'
            return Backing(decided(Status.CONFLICTING, reason, label, number))
        if same and others and for_this_use and not is_allowed and not find_regimens(claim):
            reason = "The label's instruction depends on the dose or the use."
            return Backing(decided(Status.LIMITED, reason, label, others[0][0], same[0]))
        passages += sorted(same, key=lambda number: len(label.passages[number].in_context))[:1]
    return Backing(among=tuple(passages))


def _given(axis: str, numbers: list[int], label: Label) -> list[tuple[int, Contrast]]:
    return [
        (number, found)
        for number in dict.fromkeys(numbers)
        for found in _instructions(label.parsed(number), is_a_label=True)
        if found.axis == axis
    ]


def _instructions(parsed: ParsedText, *, is_a_label: bool = False) -> Iterator[Contrast]:
    """A meal or a time that goes with taking the drug, and is neither forbidden nor only supposed."""
    if parsed.stance and parsed.stance.forbids:
        return
    takes = is_a_label or parsed.schedules or {term.stem for term in parsed.all_terms} & listed("taking")
    for found in parsed.contrasts:
        is_asserted = not (parsed.is_denied(found) or _SUPPOSES.search(parsed.text, 0, found.start))
        if found.axis in EITHER and is_asserted and (takes or found.value in EITHER.values()):
            yield found


def _written(found: Contrast, parsed: ParsedText) -> str:
    """ "After a meal" may be the end of "2 hours after a meal", which means the opposite."""
    return found.value if found.axis == "food" else parsed.text[found.start : found.end]
