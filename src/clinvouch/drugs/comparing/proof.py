"""Proving one claim from one label. Restrictions come first, then doses, and last what is left in words."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from clinvouch.drugs.comparing import paraphrase
from clinvouch.drugs.comparing.candidates import Candidate, Query, completed, find_candidates
from clinvouch.drugs.comparing.details import Agreement, Detail, details_of
from clinvouch.drugs.comparing.findings import Context, Finding, decided, quotes
from clinvouch.drugs.comparing.instructions import against_instructions
from clinvouch.drugs.comparing.permissions import against_restrictions, backing_for_ban, is_permission
from clinvouch.drugs.comparing.restrictions import MetRestriction, restrictions_met
from clinvouch.drugs.comparing.stated_doses import against_doses
from clinvouch.drugs.conditions import Aspect, Condition
from clinvouch.drugs.documents import Kind, Topic
from clinvouch.drugs.labels import Label
from clinvouch.drugs.names import find_classes
from clinvouch.drugs.parsing.parsed import ParsedText
from clinvouch.drugs.parsing.stances import Stance
from clinvouch.drugs.results import Scores, Status
from clinvouch.search.nli import NliModel
from clinvouch.text.quantities import Quantity

_NEAR_ENOUGH = 0.3
_AS_NEAR = 0.05
_SURE = 0.9
_CLEAR = 0.25
"""How far either score must be ahead of the other."""


@dataclass(frozen=True, slots=True)
class Comparison:
    """All that the exact comparisons make of a claim. Where `ruling` is given, they have decided it."""

    ruling: Finding | None = None
    candidates: Sequence[Candidate] = ()
    """The nearest first."""
    reservation: Finding | None = None
    """What stands in place of a certificate, if the words should earn one."""

    def to_judge(self) -> Iterator[Candidate]:
        """The likeliest supporter, the nearest passage if that is another, and a second supporter."""
        near = [
            candidate
            for candidate in self.candidates
            if candidate.coverage >= _NEAR_ENOUGH or candidate.backed
        ]
        supporters = [candidate for candidate in near if candidate.can_support]
        opposers = [candidate for candidate in near if candidate.having(Agreement.CONTRARY)]
        rest = [candidate for candidate in near if candidate not in supporters[:1]]
        chosen = [*supporters[:1], *(opposers or rest)[:1], *supporters[1:2]]
        yield from (
            candidate for at, candidate in enumerate(chosen) if not any(candidate is c for c in chosen[:at])
        )


def prove(claim: ParsedText, context: Context, label: Label, nli: NliModel, threshold: float) -> Finding:
    """Only a support of `threshold` or more, with nothing against it, certifies."""
    comparison = compare(claim, context, label)
    if comparison.ruling:
        return comparison.ruling
    support: tuple[float, Candidate | None] = (0.0, None)
    conflict: tuple[float, Candidate | None] = (0.0, None)
    for candidate in comparison.to_judge():
        is_settled = max(support[0], conflict[0]) >= max(_SURE, threshold)
        if is_settled and label.document.kind is not Kind.GIVEN and not _may_oppose(candidate, support[1]):
            continue
        features = paraphrase.describe(candidate, comparison.candidates, nli)
        if candidate.can_support and (score := paraphrase.score("support", features)) > support[0]:
            support = (score, candidate)
        if (score := paraphrase.score("conflict", features)) > conflict[0]:
            conflict = (score, candidate)
    scores = Scores(support[0], conflict[0])
    if (
        label.document.kind is Kind.GIVEN
        and support[1] is not conflict[1]
        and min(support[0], conflict[0]) >= threshold > 0
        and support[1]
        and conflict[1]
    ):
        both = quotes(label, *conflict[1].passages, *support[1].passages)
        return Finding(Status.CONFLICTING, "The passages disagree.", both, Scores(conflict=conflict[0]))
    if support[1] and support[0] >= threshold and conflict[0] < support[0] - _CLEAR:
        barred = _ban_beside(support[1], comparison.candidates)
        outbid = _other_number(support[1], comparison.candidates)
        return comparison.reservation or barred or outbid or _supported(support[1], scores)
    if (
        conflict[1]
        and conflict[0] >= paraphrase.shipped()["conflict threshold"]
        and support[0] < conflict[0] - _CLEAR
    ):
        return Finding(
            Status.CONFLICTING, _contradiction(conflict[1]), quotes(label, *conflict[1].passages), scores
        )
    if comparison.reservation and comparison.reservation.status is Status.LIMITED:
        return comparison.reservation
    nearest = [
        candidate
        for candidate in comparison.candidates[:2]
        if candidate.coverage >= _NEAR_ENOUGH or candidate.backed
    ]
    shown = [number for candidate in nearest for number in candidate.passages]
    return Finding(Status.OMITTED, unshown(nearest), quotes(label, *shown), scores)


def compare(claim: ParsedText, context: Context, label: Label) -> Comparison:
    use = claim.stems & label.facts.uses
    whole = Context(context.patient + claim.patient, use or context.use)
    met = restrictions_met(label, whole.patient, use)
    reservation = against_restrictions(claim, met, label) if is_permission(claim) else None
    if reservation and reservation.status is Status.CONFLICTING:
        return Comparison(_unless_dosed(reservation, met, claim, context, label))
    details = [
        detail
        for detail in details_of(claim)
        if not (_is_its_own_class(detail, claim) or _is_its_route(detail, label))
    ]
    if not (details or claim.stems or claim.stance) and claim.marks:
        return Comparison(_membership(claim, label))
    dosing = against_doses(claim, context, label)
    if dosing.ruling and dosing.ruling.status is not Status.OMITTED:
        return Comparison(dosing.ruling)
    instructions = against_instructions(claim, whole, label)
    if instructions.ruling and instructions.ruling.status is Status.CONFLICTING:
        return Comparison(instructions.ruling)
    ban = (
        backing_for_ban(claim, label)
        if claim.stance and claim.stance.forbids and not dosing.passages
        else None
    )
    if ban and ban.ruling and ban.ruling.status is Status.CONFLICTING:
        return Comparison(ban.ruling)
    reservation = reservation or dosing.ruling or instructions.ruling or (ban.ruling if ban else None)
    candidates: list[Candidate] = []
    if (backing := dosing if dosing.passages else ban) and backing.passages:
        left = [detail for detail in details if detail.start not in backing.settled]
        query = Query(claim, left, label, whole, backing.settled)
        candidates.append(completed(query, backing.passages, (*backing.among, *instructions.among)))
    if not dosing.passages:
        also = [each.restriction.passage for each in met if not each.is_worded][:6]
        candidates += find_candidates(Query(claim, details, label, whole), also, instructions.among)
    return Comparison(None, candidates, reservation)


def _may_oppose(candidate: Candidate, supporter: Candidate | None) -> bool:
    """A passage that is as near as the supporter, and differs from it, may be the one that is meant."""
    return (
        supporter is not None
        and candidate.coverage >= supporter.coverage - _AS_NEAR
        and (bool(candidate.having(Agreement.CONTRARY)) or candidate.forbids != supporter.forbids)
    )


def _ban_beside(supporter: Candidate, candidates: Sequence[Candidate]) -> Finding | None:
    """A ban on all that a permission names stands in its way, though it was not read as a fact."""
    query = supporter.query
    if query.claim.stance is not Stance.PERMITTED or not query.claim.others() or supporter.forbids:
        return None
    for each in candidates:
        if each.forbids and not each.uncovered and each.compared == each.having(Agreement.SAME):
            reason = "Another passage advises against it."
            return decided(Status.LIMITED, reason, query.label, *each.passages)
    return None


def _other_number(supporter: Candidate, candidates: Sequence[Candidate]) -> Finding | None:
    """The supporter's number may be for something else, if a passage with more of the claim gives another."""
    doubted = [compared.detail for compared in supporter.having(Agreement.DOUBTFUL)]
    for each in () if supporter.backed else candidates:
        has_more = set(each.uncovered) < set(supporter.uncovered) and not each.having(Agreement.MISSING)
        for compared in each.having(Agreement.CONTRARY):
            if isinstance(compared.detail.value, Quantity) and (has_more or compared.detail in doubted):
                return Finding(Status.OMITTED, unshown([each]), quotes(each.query.label, *each.passages))
    return None


def _unless_dosed(
    conflict: Finding, met: Sequence[MetRestriction], claim: ParsedText, context: Context, label: Label
) -> Finding:
    """A label may give a dose for a use that it advises against, in case it cannot be avoided."""
    is_advice = all(each.strength is Stance.AVOID for each in met if each.forbids)
    if is_advice and against_doses(claim, context, label).passages:
        return replace(conflict, status=Status.LIMITED, scores=Scores.of(Status.LIMITED))
    return conflict


def _is_its_route(detail: Detail, label: Label) -> bool:
    return detail.axis == "route" and label.routes == {detail.value}


def _is_its_own_class(detail: Detail, claim: ParsedText) -> bool:
    """In "it is a beta blocker", the drug's names settle the class."""
    if not (isinstance(kind := detail.value, Condition) and kind.aspect is Aspect.DRUG_CLASS):
        return False
    names, before = claim.parser.names, [token.text for token in claim.tokens if token.end <= detail.start]
    is_member = any(names.is_in(own, name) for own in claim.parser.ingredients for name in kind.names)
    return (
        is_member
        and bool({"a", "an", "this"} & set(before[-3:]))
        and not {"with", "not", "another"} & set(before[-4:])
    )


def _membership(claim: ParsedText, label: Label) -> Finding:
    """For a claim that only names the drug's class, a passage that names it too."""
    wanted, topics = (
        claim.marks[0].condition,
        (Topic.INDICATIONS, Topic.PRODUCT, Topic.PHARMACOLOGY, Topic.PATIENT_ADVICE, Topic.WARNINGS),
    )
    kinds = {name for own in label.parser.ingredients for name in label.names.classes(own)}
    for number in (number for topic in topics for number in label.about(topic)):
        passage = label.passages[number]
        if re.search(r"\b(?:is|are) an?\b|\bother\b|including|class", passage.reading):
            for found in find_classes(passage.reading):
                if any(
                    name in kinds and label.names.is_in(name, wider)
                    for name in found.classes
                    for wider in wanted.names
                ):
                    return decided(Status.CERTIFIED, "The label puts it in this class.", label, number)
    return Finding(Status.OMITTED, "No passage names its class.")


def _supported(candidate: Candidate, scores: Scores) -> Finding:
    evidence = quotes(candidate.query.label, *candidate.passages)
    if candidate.unmet and candidate.topic in (
        Topic.DOSAGE,
        Topic.POPULATIONS,
        Topic.INDICATIONS,
        Topic.CONTRAINDICATIONS,
    ):
        groups = " or ".join(dict.fromkeys(group.text for group in candidate.unmet))
        return Finding(
            Status.LIMITED, f"The label says this only of: {groups}.", evidence, replace(scores, limitation=1)
        )
    return Finding(Status.CERTIFIED, "The label says so.", evidence, scores)


def _contradiction(candidate: Candidate) -> str:
    claim = candidate.query.claim.text
    for compared in candidate.having(Agreement.CONTRARY):
        written = claim[compared.detail.start : compared.detail.end]
        return f'The label says "{compared.instead}", not "{written}".'
    return "The label says otherwise."


def unshown(nearest: Sequence[Candidate]) -> str:
    """Why the nearest passages prove nothing."""
    for compared in (
        c for candidate in nearest[:1] for c in candidate.compared if c.agreement <= Agreement.DOUBTFUL
    ):
        written = nearest[0].query.claim.text[compared.detail.start : compared.detail.end]
        if compared.agreement is Agreement.DOUBTFUL:
            return f'The nearest passage may say "{written}" of something else.'
        if compared.agreement is Agreement.CONTRARY:
            return f'The nearest passage has "{compared.instead}" in place of "{written}".'
        return f'The nearest passage does not show "{written}".'
    return "No passage surely says this." if nearest else "Nothing in the label speaks of this."
