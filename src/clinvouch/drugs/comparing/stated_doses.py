"""The doses that a claim states, against those that the label gives for the same use and patient."""

from collections.abc import Collection, Sequence
from itertools import pairwise

from clinvouch.drugs.comparing.doses import Fit, agrees, backing, deciding, doses_for, limit_for
from clinvouch.drugs.comparing.findings import Backing, Context, Finding, decided, quotes
from clinvouch.drugs.conditions import MEASURED, Aspect, Condition, Criteria, Match, Patient, describe
from clinvouch.drugs.documents import Topic
from clinvouch.drugs.facts.doses import FORM_AXES, patients_in, scopes_of
from clinvouch.drugs.labels import Label
from clinvouch.drugs.parsing.parsed import ParsedText, positions
from clinvouch.drugs.parsing.regimens import Regimen, Stage, find_regimens
from clinvouch.drugs.results import Status

_UNCLEAR = (Stage.UNSAID, Stage.RAISED, Stage.USUAL)


def against_doses(claim: ParsedText, context: Context, label: Label) -> Backing:
    """Every dose of the claim must be the label's, for every patient that the claim names."""
    regimens = find_regimens(claim)
    # In a list, "Amoxicillin: 1,000 mg" is amoxicillin's dose.
    is_anothers = any(not mark.start and claim.text.startswith(":", mark.end) for mark in claim.others())
    if is_anothers or not (regimens and label.facts.doses):
        return Backing()
    use = claim.stems & label.facts.uses
    named = {term for dose in label.facts.doses for term in dose.use.terms}
    use = use if use & named else context.use
    words = tuple(known for known in claim.patient.conditions if known.aspect is Aspect.OTHER)
    chosen: list[Fit] = []
    for regimen, levels in zip(regimens, scopes_of(claim, regimens, 0), strict=True):
        stated: Criteria = patients_in(claim, levels, label.facts.uses) or ((),)
        for conditions in stated:
            patient = context.patient + Patient((*conditions, *words), claim.patient.denied)
            found = _one_dose(regimen, patient, conditions, use, label, claim)
            if isinstance(found, Finding):
                return Backing(found)
            if not found:
                return Backing()
            chosen.append(found[0])
    if ruling := _out_of_order(chosen, regimens, label):
        return Backing(ruling)
    settled = positions(claim.marks) | positions(
        t for t in claim.terms if any(t.stem in f.dose.use.terms for f in chosen)
    )
    for regimen in regimens:
        fit = next((fit for fit in chosen if agrees(regimen, fit.regimen)), chosen[0])
        shown = (
            regimen.amount,
            fit.regimen.schedule and regimen.schedule,
            fit.regimen.duration and regimen.duration,
        )
        settled |= positions(filter(None, shown))
    settled |= positions(word for word in claim.stage_words if not claim.is_denied(word))
    passages = tuple(fit.dose.passage for fit in chosen)
    return Backing(None, passages, frozenset(settled), _may_complete(chosen, label))


def _one_dose(
    regimen: Regimen,
    patient: Patient,
    stated: Sequence[Condition],
    use: frozenset[str],
    label: Label,
    claim: ParsedText,
) -> Finding | list[Fit]:
    """A ruling against it, or the facts that back it, the best first. With none, the facts do not speak."""
    forms = {(found.axis, found.value) for found in claim.contrasts if found.axis in FORM_AXES}
    fits = [fit for fit in doses_for(label, patient, use) if _same_form(forms, fit.dose.forms)]
    fits = [fit for fit in fits if not _is_over(fit.regimen, claim)]
    answering = deciding(fits, regimen.stage)
    agreeing = backing(regimen, answering)
    if not agreeing and regimen.stage is not Stage.INCREMENT and (limit := limit_for(fits, regimen)):
        same_stage = answering and regimen.stage not in (*_UNCLEAR, Stage.MAXIMUM)
        return _conflict(answering[0] if same_stage else limit, label)
    if agreeing:
        agreeing.sort(
            key=lambda fit: (
                bool(regimen.duration and not fit.regimen.duration),
                -len(claim.stems & label.terms(fit.dose.passage)),
                fit.regimen.schedule is None,
            )
        )
        return _reservation(agreeing, answering, fits, patient, stated, use, label) or agreeing
    elsewhere = [fit for fit in fits if agrees(regimen, fit.regimen)]
    partly = [
        fit
        for fit in elsewhere
        if fit.unmet
        and (
            fit.met
            or all(_is_nearer(fit, other, regimen, use) for other in answering)
            or (claim.contrasts_on("direction") and regimen.stage is not Stage.MAXIMUM and not stated)
            or _may_hold(fit, patient, label)
        )
    ]
    if partly:
        reason = f"The label gives this dose only for: {describe(partly[0].dose.patients)}."
        return decided(Status.LIMITED, reason, label, partly[0].dose.passage)
    # The same dose under a vaguer name is a matter of wording, which the passages must settle.
    renamed = [
        fit
        for fit in elsewhere
        if not fit.unmet
        and (regimen.stage, fit.regimen.stage) != (Stage.START, Stage.RAISED)
        and len(fit.met) >= min((len(a.met) for a in answering), default=0)
    ]
    if not answering or any(regimen.stage in _UNCLEAR or fit.regimen.stage in _UNCLEAR for fit in renamed):
        return []
    # That the dose for such a patient is not the usual one is no conflict, if the label's was not read.
    is_special = any(
        c.aspect in MEASURED and not c.is_ordinary and not (c.aspect is Aspect.AGE and 18 <= c.range.low < 60)
        for c in patient.conditions
    )
    if is_special and not answering[0].met and not elsewhere:
        return []
    comparable = [fit for fit in answering if fit.regimen.amount.unit == regimen.amount.unit]
    return _conflict((comparable or answering)[0], label) if comparable or regimen.amount.is_dose else []


def _reservation(
    agreeing: Sequence[Fit],
    answering: Sequence[Fit],
    fits: Sequence[Fit],
    patient: Patient,
    stated: Sequence[Condition],
    use: frozenset[str],
    label: Label,
) -> Finding | None:
    """Why a dose that the label gives is still not certified for this patient and use."""
    best = agreeing[0]
    covered = patient.grounds((condition for fit in agreeing for condition in fit.met), label.names)
    special = [
        c
        for c in patient.conditions
        if c.aspect is not Aspect.OTHER and not c.is_ordinary and c not in covered
    ]
    for condition in special:
        adjusted = any(Patient((condition,)).grounds((*fit.met, *fit.unmet), label.names) for fit in fits)
        is_adult = condition.aspect is Aspect.AGE and condition.range.low >= 18 and condition.range.is_point
        if adjusted or (not is_adult and (condition in stated or condition.aspect in MEASURED)):
            reason = f"The label gives this dose, but not for: {condition.text}."
            return Finding(Status.OMITTED, reason, quotes(label, best.dose.passage))
    rivals = [
        f
        for f in answering
        if f.dose.use.terms and f not in agreeing and f.regimen.stage is best.regimen.stage
    ]
    if any(all(_is_plainer(rival, fit, use, answering) for fit in agreeing) for rival in rivals):
        return decided(Status.LIMITED, f"It depends on the use: {best}.", label, best.dose.passage)
    return None


def _is_plainer(rival: Fit, fit: Fit, use: frozenset[str], answering: Sequence[Fit]) -> bool:
    """Whether the claim more likely means the rival's use. With none named, it means the label's first."""
    ours, theirs = fit.dose.use.terms, rival.dose.use.terms
    if not use & theirs:
        first = next(each.dose.use.terms for each in answering if each.dose.use.terms)
        return bool(ours) and not ours & use and theirs == first and not ours & first
    if not ours & use or ours & use < theirs & use:
        return True
    return (theirs - use < ours - use and len(ours - theirs) > 0 and ours & use <= theirs) or len(
        theirs - use
    ) + 2 < len(ours - use)


def _is_nearer(fit: Fit, other: Fit, claimed: Regimen, use: frozenset[str]) -> bool:
    """Whether `fit` alone has the claim's unit, has more of its use or, with as much of it, its stage."""

    def nearness(each: Fit) -> tuple[int, bool]:
        return len(use & each.dose.use.terms), each.regimen.stage is claimed.stage

    if other.regimen.amount.unit != claimed.amount.unit:
        return True
    return bool(use & fit.dose.use.terms) and nearness(fit) > nearness(other)


def _is_over(given: Regimen, claim: ParsedText) -> bool:
    """A dose for the first year is none for after the first year."""
    ends = [q for q in claim.quantities if given.duration and q.range.same_as(given.duration.range)]
    is_after = any(claim.text[: q.start].lower().endswith(("after ", "after the ")) for q in ends)
    return is_after and len(find_regimens(claim)) == 1


def _same_form(ours: Collection[tuple[str, str]], theirs: Collection[tuple[str, str]]) -> bool:
    shared = {axis for axis, _ in ours} & {axis for axis, _ in theirs}
    return all(any(each in theirs for each in ours if each[0] == axis) for axis in shared)


def _may_hold(fit: Fit, patient: Patient, label: Label) -> bool:
    return any(patient.meets(condition, label.names) is Match.MAYBE for condition in fit.unmet)


def _conflict(right: Fit, label: Label) -> Finding:
    said = str(right)
    return decided(Status.CONFLICTING, f"{said[0].upper()}{said[1:]}.", label, right.dose.passage)


def _out_of_order(chosen: Sequence[Fit], regimens: Sequence[Regimen], label: Label) -> Finding | None:
    """ "A, then B" is not "B, then A"."""
    for (earlier, later), regimen in zip(pairwise(chosen), regimens[1:], strict=False):
        swapped = earlier.regimen.stage is Stage.RAISED and later.regimen.stage is not Stage.RAISED
        if regimen.stage is Stage.RAISED and swapped and later.regimen.stage is not Stage.MAXIMUM:
            return _conflict(later, label)
    return None


def _may_complete(chosen: Sequence[Fit], label: Label) -> tuple[int, ...]:
    """The instructions that give no dose of their own, and are not for another use."""
    headings = {label.passages[fit.dose.passage].heading for fit in chosen}
    dosed = {dose.passage for dose in label.facts.doses}
    uses = frozenset().union(*(fit.dose.use.terms for fit in chosen))

    def is_general(number: int) -> bool:
        other_use = label.parser(label.passages[number].heading).stems & label.facts.uses
        return not other_use or bool(other_use & uses)

    return tuple(
        number
        for number in label.about(Topic.DOSAGE)
        if number not in dosed
        and not label.passages[number].is_row
        and (label.passages[number].heading in headings or is_general(number))
    )
