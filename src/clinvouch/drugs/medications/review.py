"""Checking a medication list against the stored labels. No model takes part. Nothing is stored or sent."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from clinvouch.drugs.answers import UnreadableTextError
from clinvouch.drugs.labels import Labels
from clinvouch.drugs.medications.allergies import allergy_findings
from clinvouch.drugs.medications.doses import dose_findings
from clinvouch.drugs.medications.duplicates import find_duplicates
from clinvouch.drugs.medications.entries import Listed, with_labels
from clinvouch.drugs.medications.intervals import interval_findings
from clinvouch.drugs.medications.note import Note, read_note
from clinvouch.drugs.medications.profile import Profile, read_profile
from clinvouch.drugs.medications.restrictions import interactions, patient_findings
from clinvouch.drugs.medications.results import (
    Finding,
    FindingKind,
    Medication,
    MedicationReview,
    Severity,
    Unread,
)
from clinvouch.drugs.medications.sources import MedicationList, as_note
from clinvouch.drugs.parsing.parsed import Parser
from clinvouch.errors import InputError
from clinvouch.workspace import Workspace, track

LONGEST_NOTE = 20_000
MOST_DRUGS = 100
_MOST_QUOTES = 2
_SILENCE = "A label's silence is no finding of safety."


def check(text: str, *, workspace: Workspace | None = None) -> MedicationReview:
    """Review a medication list, with what it says of the patient: a note, a pasted table or a FHIR Bundle."""
    return review_note(text, Labels(workspace))


def review_note(text: str, labels: Labels) -> MedicationReview:
    note = _read(text, labels)
    profile = read_profile(note, Parser(labels.names))
    listed = [with_labels(order, labels) for order in note.orders]
    taken = [drug for drug in listed if not drug.order.stopped]
    findings = _in_order(_merged(_findings(listed, note, profile, labels)))
    missing = {
        drug.name: labels.names.missing(drug.order.drug)
        for drug in taken
        if drug.ingredients and not drug.has_own_label
    }
    unknown = (each for each in note.unknown if each.name not in missing)
    missing |= {each.name: labels.names.missing(each) for each in unknown}
    return MedicationReview(
        text=note.text,
        summary=_summary(findings, taken, note),
        medications=tuple(_medication(drug, note.text) for drug in listed),
        patient=profile.summary,
        unread=tuple(note.unread),
        findings=findings,
        silent_pairs=sum(
            not any(_concerns(finding, pair) for finding in findings) for pair in combinations(taken, 2)
        ),
        missing=tuple(missing.values()),
        notices=(*_unknowns(profile), _SILENCE) if taken else (),
    )


def _read(text: str, labels: Labels) -> Note:
    if not text.strip():
        raise UnreadableTextError("There is no list. Give the medications, and what is known of the patient.")
    text = as_note(text, labels.workspace)
    if len(text) > LONGEST_NOTE:
        raise UnreadableTextError(
            f"The note is too long: the limit is {LONGEST_NOTE:,} characters. Give one patient's list."
        )
    note = read_note(text, labels.names)
    if len(note.orders) > MOST_DRUGS:
        raise UnreadableTextError(
            f"The note names too many drugs: the limit is {MOST_DRUGS}. Give one patient's list."
        )
    return note


def _findings(listed: Sequence[Listed], note: Note, profile: Profile, labels: Labels) -> Iterator[Finding]:
    # In the order of their names, so that the order of the list changes nothing.
    everything = sorted(listed, key=lambda drug: (drug.name, str(drug.order.directions)))
    taken = [drug for drug in everything if not drug.order.stopped]
    for drug in track(taken, "Reading labels", len(taken)):
        others = [
            other
            for other in everything
            if set(other.ingredients) != set(drug.ingredients) or other.order.classes
        ]
        beside = [other for other in taken if other is not drug]
        doses = list(dose_findings(drug, beside, profile))
        yield from doses
        yield from interval_findings(drug)
        yield from (each for each in patient_findings(drug, beside, profile) if not _is_said(each, doses))
        yield from allergy_findings(drug, note.allergens, labels.names)
        for other in others:
            yield from interactions(drug, other, profile)
    yield from find_duplicates(taken, labels.names)


def _is_said(finding: Finding, doses: Sequence[Finding]) -> bool:
    """A caution for a clearance adds nothing to the limit at that clearance."""
    cause = finding.text.partition(" with ")[2].rstrip(".")
    return finding.severity is Severity.CAUTION and any(f" with {cause} " in dose.text for dose in doses)


def _merged(findings: Iterable[Finding]) -> Iterator[Finding]:
    """One finding for a pair, a drug's allergies or its dose: the worst, with a quote from each label."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        is_single = len(finding.drugs) == 2 or finding.kind in (FindingKind.ALLERGY, FindingKind.DOSE)
        subject = frozenset(part for drug in finding.drugs for part in drug.split(" and ")[:1])
        groups.setdefault(
            subject if len(finding.drugs) == 2 else (finding.kind, finding.drugs, is_single or finding.text),
            [],
        ).append(finding)
    for group in groups.values():
        # Of two that are alike in severity, a duplicate says more than "calls for caution".
        group.sort(
            key=lambda each: (each.severity is not Severity.SERIOUS, each.kind is not FindingKind.DUPLICATE)
        )
        alike = [each for each in group if each.severity is group[0].severity]
        by_label = {quote.document: quote for each in reversed(alike) for quote in each.evidence}
        first = [*group[0].evidence, *by_label.values()]
        yield replace(group[0], evidence=tuple(dict.fromkeys(first))[:_MOST_QUOTES])


def _in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    def rank(finding: Finding) -> tuple[bool, bool, int, tuple[str, ...], str]:
        is_barred = finding.kind is FindingKind.ALLERGY or "contraindicated" in finding.text
        return (
            finding.severity is not Severity.SERIOUS,
            not is_barred,
            list(FindingKind).index(finding.kind),
            finding.drugs,
            finding.text,
        )

    return tuple(sorted(findings, key=rank))


def _concerns(finding: Finding, pair: tuple[Listed, Listed]) -> bool:
    named = {part for drug in finding.drugs for part in (drug, *drug.split(" and "))}
    is_of_two = len(finding.drugs) == 2 or finding.kind is FindingKind.DUPLICATE
    return is_of_two and all(not named.isdisjoint([drug.name, *drug.ingredients]) for drug in pair)


def _medication(drug: Listed, text: str) -> Medication:
    order, regimen = drug.order, drug.order.directions.regimen
    has_daily = regimen and regimen.daily and regimen.amount.unit != "items"
    return Medication(
        written=text[order.start : order.end],
        start=order.start,
        end=order.end,
        name=drug.name,
        ingredients=drug.ingredients,
        dose=str(order.directions),
        daily=str(replace(regimen.amount, range=regimen.daily))
        if regimen and regimen.daily and has_daily
        else "",
        route=order.drug.route,
        use=order.directions.use,
        stopped=order.stopped,
        labels=tuple(label.document.title for label in drug.labels),
        remark=_remark(drug),
    )


def _remark(drug: Listed) -> str:
    if drug.order.stopped:
        return "Stopped or held."
    if not drug.ingredients:
        return "Only a class is named. Checked from the other drugs' labels alone."
    if not drug.labels:
        return "No label is stored. Checked from the other drugs' labels alone."
    if not drug.has_own_label:
        return "Checked by the label of another product, and its dose not at all."
    regimen = drug.order.directions.regimen
    return (
        ""
        if regimen and regimen.amount.unit != "items"
        else "No amount was read, so the dose was not checked."
    )


def _summary(findings: Sequence[Finding], taken: Sequence[Listed], note: Note) -> str:
    if not taken:
        return "No medication was recognised, so nothing was checked."
    serious = sum(finding.severity is Severity.SERIOUS for finding in findings)
    found = f"{_count(serious, 'serious finding')} and {_count(len(findings) - serious, 'caution')}"
    unlabelled = sum(not drug.labels for drug in taken)
    gaps = [
        f" {_count(unlabelled, 'drug')} had no label." if unlabelled else "",
        f" {_count(len(note.unread), 'line')} could not be read." if note.unread else "",
    ]
    return f"{found[0].upper()}{found[1:]} for {_count(len(taken), 'medication')}.{''.join(gaps)}"


def _unknowns(profile: Profile) -> list[str]:
    summary = profile.summary
    absent = [
        name
        for name, value in (("age", summary.age), ("kidney function", summary.kidneys))
        if value in (None, "")
    ]
    return [f"The note gives no {' or '.join(absent)}, so a healthy adult's was assumed."] if absent else []


def _count(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'' if number == 1 else 's'}"


def check_all(
    lists: Iterable[MedicationList], *, workspace: Workspace | None = None
) -> Iterator[tuple[MedicationList, MedicationReview]]:
    """The review of each list, in order. One that is empty or too long says so, and stops nothing."""
    labels = Labels(workspace)
    for each in lists:
        try:
            yield each, review_note(each.text, labels)
        except InputError as error:
            unread = Unread(each.text[:200], 0, min(200, len(each.text)), str(error))
            yield each, MedicationReview(text=each.text[:200], summary=str(error), unread=(unread,))
