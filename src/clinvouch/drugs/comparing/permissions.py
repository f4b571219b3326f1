"""A claim that allows a use, or bans one, against the label's restrictions."""

from collections.abc import Sequence

from clinvouch.drugs.comparing.findings import Backing, Finding, decided
from clinvouch.drugs.comparing.restrictions import MetRestriction, restrictions_met
from clinvouch.drugs.conditions import Aspect, Condition, Patient
from clinvouch.drugs.documents import Topic
from clinvouch.drugs.facts.restrictions import triggers_of
from clinvouch.drugs.labels import Label
from clinvouch.drugs.parsing.parsed import ParsedText, positions
from clinvouch.drugs.parsing.regimens import find_regimens
from clinvouch.drugs.parsing.stances import Stance
from clinvouch.drugs.parsing.words import listed
from clinvouch.drugs.results import Status


def is_permission(claim: ParsedText) -> bool:
    """Whether a claim lets the drug be taken: in so many words, by giving a dose, or by saying that it is."""
    if claim.stance in (Stance.PERMITTED, Stance.NO_EFFECT):
        return not _keeps_apart(claim)
    if claim.stance and claim.stance.forbids:
        return False
    # "May be continued at a lower dose" allows it, on a condition.
    if any(cue.stance is Stance.PERMITTED for cue in claim.cues):
        return not _keeps_apart(claim)
    stems = {term.stem for term in claim.all_terms if not term.denied}
    says_use = (
        bool(stems & listed("using"))
        and not stems & listed("consequence")
        and not claim.contrasts_on("direction")
    )
    return bool(find_regimens(claim) or says_use) and not _keeps_apart(claim)


def against_restrictions(claim: ParsedText, met: Sequence[MetRestriction], label: Label) -> Finding | None:
    """What stands against a permission: a conflict, a condition that it leaves out, or nothing."""
    outright = claim.stance in (Stance.PERMITTED, Stance.NO_EFFECT)
    # Words alone are a weak match, but for a contraindication, a barred use or an act allowed outright.
    met = [
        m
        for m in met
        if not m.is_worded
        or m.strength is Stance.CONTRAINDICATED
        or (m.forbids and (outright or label.passages[m.restriction.passage].topic is Topic.INDICATIONS))
    ]
    if forbidding := [each for each in met if each.forbids]:
        return decided(
            Status.CONFLICTING, str(forbidding[0]), label, *(m.restriction.passage for m in forbidding[:2])
        )
    # A dose for "children" is not one for the newborns whom the label bars. Its own passage must show it.
    if not outright:
        return None
    cleared = {
        condition
        for each in met
        if each.strength is Stance.NO_EFFECT and not each.open
        for condition in each.grounds
    }
    for each in met:
        if each.strength.forbids or (each.strength is Stance.CAUTION and not cleared >= set(each.grounds)):
            return decided(Status.LIMITED, str(each), label, each.restriction.passage)
    return None


def backing_for_ban(claim: ParsedText, label: Label) -> Backing:
    """Each thing that a claim bans must be banned by the label, as firmly and at the same threshold."""
    passages: list[int] = []
    settled: set[int] = set()
    for banned in triggers_of(claim, claim.cues):
        typed = [condition for condition in banned if condition.aspect is not Aspect.OTHER]
        words = [known for known in claim.patient.conditions if known.aspect is Aspect.OTHER]
        met = restrictions_met(label, Patient((*typed, *words)))
        met = [
            each
            for each in met
            if all(condition in each.grounds for condition in typed if not condition.is_ordinary)
        ]
        firm = [each for each in met if each.forbids and claim.stance in (each.strength, Stance.AVOID)]
        if not firm:
            return Backing(_unbanned(typed, met, label) if typed else None)
        # Where the label gives the threshold in numbers, a grade such as "severe" does not stand in for it.
        firm = [each for each in firm if any(c.in_numbers for c in each.trigger)] or firm
        same = [each for each in firm if all(_same_threshold(condition, each.trigger) for condition in typed)]
        if not same:
            return Backing(decided(Status.CONFLICTING, str(firm[0]), label, firm[0].restriction.passage))
        best = max(same, key=lambda each: len(claim.stems & label.terms(each.restriction.passage)))
        passages.append(best.restriction.passage)
        settled |= positions(mark for mark in claim.marks if mark.condition in typed)
    return Backing(
        None,
        tuple(passages),
        frozenset(settled),
        tuple(number + 1 for number in passages if number + 1 < len(label.passages)),
    )


def _unbanned(typed: Sequence[Condition], met: Sequence[MetRestriction], label: Label) -> Finding | None:
    """The label speaks of it, but not as the claim does."""
    for each in met:
        if each.strength.forbids and each.open:
            wider = any(
                condition.in_numbers and not _same_threshold(condition, each.trigger) for condition in typed
            )
            status = Status.CONFLICTING if wider else Status.LIMITED
            return (
                decided(status, f"The label's ban is narrower. {each}", label, each.restriction.passage)
                if wider or each.grounds
                else None
            )
    return None


def _same_threshold(claimed: Condition, trigger: Sequence[Condition]) -> bool:
    if not claimed.in_numbers or claimed.range.is_point:
        return True
    given = [c.range for c in trigger if c.aspect is claimed.aspect]
    return not given or any(claimed.range.same_as(each, 0.01) for each in given)


def _keeps_apart(claim: ParsedText) -> bool:
    """Stopping, or waiting between two drugs, is no leave to take them together."""
    stems = {term.stem for term in claim.all_terms}
    waits = any(quantity.unit == "hours" for quantity in claim.quantities) and bool(
        claim.contrasts_on("order")
    )
    return bool(claim.marks) and (waits or bool(stems & listed("keeping apart")))
